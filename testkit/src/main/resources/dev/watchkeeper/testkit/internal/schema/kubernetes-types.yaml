# Values that Kubernetes accepts, for the types that CRDs embed. Each type is a list of alternatives: those of a list's
# type are its elements, and those of a single object are tried one after the other.
#
#   $        a word that no other field has        %        such a number
#   =Type    another type                          "<"      adds the fields of another type
#   name!    cannot change once it is set          null     refused or dropped in most workloads
#
# An object's first field, its name and its image are set whenever anything in it is.
PodSpec:
  - containers: =Container
    initContainers: =InitContainer
    volumes: =Volume
    affinity: =Affinity
    tolerations: =Toleration
    topologySpreadConstraints: =TopologySpreadConstraint
    securityContext: =PodSecurityContext
    dnsConfig: =PodDNSConfig
    automountServiceAccountToken: false
    dnsPolicy: ClusterFirstWithHostNet
    enableServiceLinks: false
    hostAliases: [{ip: 192.0.2.7, hostnames: [$]}]
    hostIPC: true
    hostPID: true
    hostUsers: true
    hostname: $
    imagePullSecrets: [{name: $}]
    nodeSelector: {$: $}
    priorityClassName: $
    readinessGates: [{conditionType: $}]
    resourceClaims: [{name: $, resourceClaimName: $}, {name: $, resourceClaimTemplateName: $}]
    runtimeClassName: $
    schedulerName: $
    serviceAccountName: $
    setHostnameAsFQDN: true
    subdomain: $
    terminationGracePeriodSeconds: "%"
    activeDeadlineSeconds: null
    ephemeralContainers: null
    hostnameOverride: null
    nodeName: null
    overhead: null
    preemptionPolicy: null
    priority: null
    resources: null
    restartPolicy: null
    schedulingGates: null
    schedulingGroup: null
    serviceAccount: null
    workloadRef: null
  - {shareProcessNamespace: true, hostNetwork: true, os: {name: linux}}
Container:
  - name: $
    image: example.com/$
    args: [$]
    command: [$]
    env: =EnvVar
    envFrom: =EnvFromSource
    imagePullPolicy: Never
    lifecycle: {postStart: =LifecycleHandler, preStop: =LifecycleHandler, stopSignal: null}
    livenessProbe: =Probe
    readinessProbe: =Probe
    startupProbe: =Probe
    ports: =ContainerPort
    resizePolicy: [{resourceName: cpu, restartPolicy: NotRequired}]
    resources: =ResourceRequirements
    securityContext: =SecurityContext
    stdin: true
    stdinOnce: true
    terminationMessagePath: /$
    terminationMessagePolicy: FallbackToLogsOnError
    tty: true
    volumeDevices: [{name: device, devicePath: /$}]
    volumeMounts: =VolumeMount
    workingDir: /$
    restartPolicy: null
    restartPolicyRules: null
InitContainer:
  - {restartPolicy: Always, "<": Container}
ContainerPort:
  - {containerPort: "%", name: $, protocol: UDP, hostIP: 192.0.2.8, hostPort: "%"}
EnvVar:
  - {name: $, value: $}
  - {name: $, valueFrom: {configMapKeyRef: {key: $, name: $, optional: true}, fileKeyRef: null}}
  - {name: $, valueFrom: {secretKeyRef: {key: $, name: $, optional: true}}}
  - {name: $, valueFrom: {fieldRef: {fieldPath: "metadata.labels['$']", apiVersion: v1}}}
  - {name: $, valueFrom: {resourceFieldRef: {resource: limits.cpu, containerName: $, divisor: 1m}}}
EnvFromSource:
  - {configMapRef: {name: $, optional: true}, prefix: $}
  - {secretRef: {name: $, optional: true}}
Probe:
  - exec: {command: [$]}
    failureThreshold: "%"
    initialDelaySeconds: "%"
    periodSeconds: "%"
    successThreshold: 1
    timeoutSeconds: "%"
    terminationGracePeriodSeconds: null
  - httpGet: {port: "%", host: $, path: /$, scheme: HTTPS, httpHeaders: [{name: $, value: $}]}
  - tcpSocket: {port: "%", host: $}
  - grpc: {port: "%", service: $}
LifecycleHandler:
  - exec: {command: [$]}
  - httpGet: {port: "%", host: $, path: /$, scheme: HTTPS, httpHeaders: [{name: $, value: $}]}
  - tcpSocket: {port: "%", host: $}
  - sleep: {seconds: 7}
ResourceRequirements:
  - {limits: {memory: "%Mi"}, requests: {memory: "%Ki"}, claims: null}
SecurityContext:
  - runAsUser: "%"
    runAsGroup: "%"
    runAsNonRoot: true
    allowPrivilegeEscalation: true
    privileged: true
    readOnlyRootFilesystem: true
    procMount: Default
    capabilities: {add: [$], drop: [$]}
    appArmorProfile: {localhostProfile: $, type: Localhost}
    seccompProfile: {localhostProfile: $, type: Localhost}
    seLinuxOptions: {level: $, role: $, type: $, user: $}
    windowsOptions: {runAsUserName: $, gmsaCredentialSpec: $, gmsaCredentialSpecName: $, hostProcess: false}
PodSecurityContext:
  - fsGroup: "%"
    runAsUser: "%"
    runAsGroup: "%"
    runAsNonRoot: true
    fsGroupChangePolicy: OnRootMismatch
    seLinuxChangePolicy: Recursive
    supplementalGroups: ["%"]
    supplementalGroupsPolicy: Strict
    sysctls: [{name: $, value: $}]
    appArmorProfile: {localhostProfile: $, type: Localhost}
    seccompProfile: {localhostProfile: $, type: Localhost}
    seLinuxOptions: {level: $, role: $, type: $, user: $}
    windowsOptions: {runAsUserName: $, gmsaCredentialSpec: $, gmsaCredentialSpecName: $, hostProcess: false}
PodDNSConfig:
  - {searches: [$], nameservers: [192.0.2.53], options: [{name: $, value: $}]}
VolumeMount:
  - {mountPath: /$, name: shared, subPath: $, readOnly: true, recursiveReadOnly: Disabled, mountPropagation: HostToContainer}
  - {mountPath: /$, name: shared, subPathExpr: $}
Volume:
  - {name: $, configMap: {name: $, defaultMode: 288, optional: true, items: [{key: $, path: $, mode: 289}]}}
  - {name: shared, emptyDir: {medium: Memory, sizeLimit: "%Ki"}}
  - {name: device, persistentVolumeClaim: {claimName: $, readOnly: true}}
  - {name: $, secret: {secretName: $, defaultMode: 288, optional: true, items: [{key: $, path: $, mode: 289}]}}
  - {name: $, downwardAPI: {defaultMode: 288, items: =DownwardAPIVolumeFile}}
  - name: $
    projected:
      defaultMode: 288
      sources:
        - {configMap: {name: $, optional: true, items: [{key: $, path: $, mode: 289}]}, clusterTrustBundle: null, podCertificate: null}
        - secret: {name: $, optional: true, items: [{key: $, path: $, mode: 289}]}
        - downwardAPI: {items: =DownwardAPIVolumeFile}
        - serviceAccountToken: null
  - {name: $, ephemeral: {volumeClaimTemplate: {spec: =PersistentVolumeClaimSpec, metadata: =ObjectMeta}}, image: null}
  - {name: $, hostPath: {path: /$, type: Directory}}
  - {name: $, csi: {driver: $, fsType: $, readOnly: true, nodePublishSecretRef: {name: $}, volumeAttributes: {$: $}}}
  - {name: $, nfs: {server: $, path: /$, readOnly: true}}
  - {name: $, awsElasticBlockStore: {volumeID: $, fsType: $, partition: 7, readOnly: true}}
  - {name: $, azureDisk: {diskName: $, diskURI: "https://$", cachingMode: ReadOnly, fsType: $, kind: Dedicated, readOnly: true}}
  - {name: $, azureFile: {secretName: $, shareName: $, readOnly: true}}
  - {name: $, cephfs: {monitors: [$], path: /$, readOnly: true, secretFile: /$, secretRef: {name: $}, user: $}}
  - {name: $, cinder: {volumeID: $, fsType: $, readOnly: true, secretRef: {name: $}}}
  - {name: $, fc: {targetWWNs: [$], lun: 7, fsType: $, readOnly: true, wwids: null}}
  - {name: $, flexVolume: {driver: $, fsType: $, options: {$: $}, readOnly: true, secretRef: {name: $}}}
  - {name: $, flocker: {datasetName: $}}
  - {name: $, flocker: {datasetUUID: $}}
  - {name: $, gcePersistentDisk: {pdName: $, fsType: $, partition: 7, readOnly: true}}
  - {name: $, gitRepo: {repository: $, directory: $, revision: $}}
  - {name: $, glusterfs: {endpoints: $, path: $, readOnly: true}}
  - name: $
    iscsi: {targetPortal: $, iqn: "iqn.2001-04.com.example:$", lun: 7, chapAuthDiscovery: true, chapAuthSession: true, fsType: $,
            initiatorName: "iqn.2001-04.com.example:$", iscsiInterface: $, portals: [$], readOnly: true, secretRef: {name: $}}
  - {name: $, photonPersistentDisk: {pdID: $, fsType: $}}
  - {name: $, portworxVolume: {volumeID: $, fsType: $, readOnly: true}}
  - {name: $, quobyte: {registry: "$:7861", volume: $, group: $, readOnly: true, tenant: $, user: $}}
  - {name: $, rbd: {monitors: [$], image: $, fsType: $, keyring: /$, pool: $, readOnly: true, secretRef: {name: $}, user: $}}
  - name: $
    scaleIO: {gateway: $, system: $, volumeName: $, secretRef: {name: $}, fsType: $, protectionDomain: $, readOnly: true,
              sslEnabled: true, storageMode: ThickProvisioned, storagePool: $}
  - {name: $, storageos: {volumeName: $, volumeNamespace: $, fsType: $, readOnly: true, secretRef: {name: $}}}
  - {name: $, vsphereVolume: {volumePath: /$, fsType: $, storagePolicyID: $, storagePolicyName: $}}
DownwardAPIVolumeFile:
  - {fieldRef: {fieldPath: "metadata.labels['$']", apiVersion: v1}, path: $, mode: 289}
  - {resourceFieldRef: {containerName: $, resource: limits.cpu, divisor: 1m}, path: $}
PersistentVolumeClaimSpec:
  - resources: {requests: {storage: "%Gi"}, limits!: {storage: "%Ti"}, claims: null}
    accessModes!: [ReadWriteOnce]
    selector!: =LabelSelector
    storageClassName!: $
    volumeMode!: Block
    volumeName!: null
    volumeAttributesClassName: null
    dataSource: null
    dataSourceRef: null
PersistentVolumeClaim:
  - {metadata: {name: $, "<": ObjectMeta}, spec: =PersistentVolumeClaimSpec, apiVersion: null, kind: null, status: null}
ObjectMeta:
  - {labels: {$: $}, annotations: {$: $}, name: null, namespace: null, finalizers: null, generateName: null}
Affinity:
  - nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: =NodeSelectorTerm}
      preferredDuringSchedulingIgnoredDuringExecution: [{weight: 37, preference: =NodeSelectorTerm}]
    podAffinity: =PodAffinity
    podAntiAffinity: =PodAffinity
NodeAffinity:
  - requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: =NodeSelectorTerm}
    preferredDuringSchedulingIgnoredDuringExecution: [{weight: 37, preference: =NodeSelectorTerm}]
NodeSelectorTerm:
  - matchExpressions: [{values: [$], key: $, operator: NotIn}]
    matchFields: [{values: [$], key: metadata.name, operator: NotIn}]
PodAffinity:
  - requiredDuringSchedulingIgnoredDuringExecution: =PodAffinityTerm
    preferredDuringSchedulingIgnoredDuringExecution: [{weight: 37, podAffinityTerm: =PodAffinityTerm}]
PodAffinityTerm:
  - {labelSelector: =LabelSelector, topologyKey: $, namespaces: [$], namespaceSelector: =LabelSelector, matchLabelKeys: [$], mismatchLabelKeys: [$]}
LabelSelector:
  - {matchLabels: {$: $}, matchExpressions: [{values: [$], key: $, operator: NotIn}]}
Toleration:
  - {key: $, operator: Equal, value: $, effect: NoExecute, tolerationSeconds: "%"}
TopologySpreadConstraint:
  - topologyKey: $
    maxSkew: "%"
    whenUnsatisfiable: DoNotSchedule
    labelSelector: =LabelSelector
    matchLabelKeys: [$]
    minDomains: "%"
    nodeAffinityPolicy: Ignore
    nodeTaintsPolicy: Honor
StatefulSetSpec:
  - minReadySeconds: "%"
    replicas: 2
    revisionHistoryLimit: "%"
    template: {metadata: =ObjectMeta, spec: =PodSpec}
    updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 0, maxUnavailable: null}}
    persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete, whenScaled: Delete}
    podManagementPolicy!: Parallel
    serviceName!: $
    volumeClaimTemplates!: =PersistentVolumeClaim
    ordinals: null
    selector: null
DeploymentSpec:
  - minReadySeconds: 7
    replicas: 2
    revisionHistoryLimit: "%"
    progressDeadlineSeconds: "%"
    template: {metadata: =ObjectMeta, spec: =PodSpec}
    strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: "%", maxUnavailable: "%"}}
    paused: null
    selector: null
ServiceSpec:
  - type: LoadBalancer
    ports: =ServicePort
    selector: {$: $}
    allocateLoadBalancerNodePorts: false
    externalIPs: [192.0.2.9]
    externalTrafficPolicy: Local
    internalTrafficPolicy: Local
    ipFamilies: [IPv4]
    ipFamilyPolicy: PreferDualStack
    loadBalancerIP: 192.0.2.10
    loadBalancerSourceRanges: [192.0.2.0/24]
    publishNotReadyAddresses: true
    sessionAffinity: ClientIP
    sessionAffinityConfig: {clientIP: {timeoutSeconds: "%"}}
    trafficDistribution: PreferClose
    loadBalancerClass!: example.com/$
    clusterIP: null
    clusterIPs: null
    externalName: null
    healthCheckNodePort: null
ServicePort:
  - {port: "%", name: $, protocol: UDP, appProtocol: $, targetPort: "%", nodePort: null}
