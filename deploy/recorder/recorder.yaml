apiVersion: v1
kind: Namespace
metadata:
  name: watchkeeper-recorder
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: watchkeeper-recorder
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: watchkeeper-recorder
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: watchkeeper-recorder}
subjects:
- {kind: ServiceAccount, name: watchkeeper-recorder}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: watchkeeper-recorder
spec:
  # SQLite has one writer. For more replicas, give --state a PostgreSQL URL and allow the election.
  replicas: 1
  serviceName: watchkeeper-recorder
  selector:
    matchLabels:
      app.kubernetes.io/name: watchkeeper-recorder
  template:
    metadata:
      labels:
        app.kubernetes.io/name: watchkeeper-recorder
    spec:
      serviceAccountName: watchkeeper-recorder
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: recorder
        image: watchkeeper
        args: [record, --all-namespaces, --state=/data/state, --sink=stdout, "--listen=0.0.0.0:8080"]
        ports:
        - {name: http, containerPort: 8080}
        startupProbe:
          httpGet: {path: /healthz, port: http}
          periodSeconds: 2
          failureThreshold: 60
        livenessProbe:
          httpGet: {path: /healthz, port: http}
          timeoutSeconds: 5
        readinessProbe:
          httpGet: {path: /readyz, port: http}
          timeoutSeconds: 5
        resources:
          requests: {cpu: 100m, memory: 512Mi}
          limits: {memory: 512Mi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        volumeMounts:
        - {name: tmp, mountPath: /tmp}
        - {name: data, mountPath: /data}
      volumes:
      - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
  - metadata:
      name: data
    spec:
      accessModes: [ReadWriteOnce]
      resources:
        requests: {storage: 4Gi}    # the journal is kept to 1Gi, beside indexes and the live objects
