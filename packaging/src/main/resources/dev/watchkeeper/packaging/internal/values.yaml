
# `image` also takes `digest` and `pullPolicy`.
imagePullSecrets: []

# The namespaces whose objects are reconciled. Empty means all.
watchNamespaces: []

# These are added after what deploy/ has.
env: []
envFrom: []
volumes: []
volumeMounts: []

# Each of these, if set, takes the place of what deploy/ has.
nodeSelector: {}
affinity: {}
tolerations: []
topologySpreadConstraints: []
priorityClassName: ""
securityContext: {}
containerSecurityContext: {}

# commonLabels go on every object and Pod.
commonLabels: {}
podLabels: {}
podAnnotations: {}
deploymentAnnotations: {}
serviceAccount:
  annotations: {}

metrics:
  # A Service for the operator's metrics.
  enabled: false
  serviceMonitor:
    # It needs the Prometheus operator, and brings the Service along.
    enabled: false
    interval: 30s
    labels: {}

crds:
  # Turn it off if someone else applies the CRDs. An uninstall never deletes them.
  enabled: true
