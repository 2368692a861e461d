properties:
  image:
    type: object
    additionalProperties: false
    required: [repository, tag]
    properties:
      repository: {type: string, minLength: 1}
      tag: {type: [string, number]}
      digest: {type: string, pattern: "^(sha256:[0-9a-f]{64})?$"}
      pullPolicy: {enum: ["", Always, IfNotPresent, Never]}
  replicas: {type: integer, minimum: 0}
  resources: {type: object}
  imagePullSecrets: &named {type: array, items: {type: object, required: [name]}}
  watchNamespaces: {type: array, items: {type: string, pattern: "^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$"}}
  env: {type: array, items: {type: object, required: [name], properties: {value: {type: string}}}}
  envFrom: &objects {type: array, items: {type: object}}
  volumes: *named
  volumeMounts: *named
  nodeSelector: &strings {type: object, additionalProperties: {type: string}}
  affinity: {type: object}
  tolerations: *objects
  topologySpreadConstraints: *objects
  priorityClassName: {type: string}
  securityContext: {type: object}
  containerSecurityContext: {type: object}
  commonLabels: *strings
  podLabels: *strings
  podAnnotations: *strings
  deploymentAnnotations: *strings
  serviceAccount:
    type: object
    additionalProperties: false
    properties:
      annotations: *strings
  metrics:
    type: object
    additionalProperties: false
    properties:
      enabled: {type: boolean}
      serviceMonitor:
        type: object
        additionalProperties: false
        properties:
          enabled: {type: boolean}
          interval: {type: string}
          labels: *strings
  crds:
    type: object
    additionalProperties: false
    properties:
      enabled: {type: boolean}
  classPath: {type: string}
  global: {}
  # A parent chart's condition.
  enabled: {}
