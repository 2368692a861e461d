apiVersion: v1
kind: Namespace
metadata:
  name: watchkeeper-fleet
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: watchkeeper-fleet-monitor
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: watchkeeper-fleet-monitor
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: watchkeeper-fleet-monitor}
subjects:
- {kind: ServiceAccount, name: watchkeeper-fleet-monitor}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: watchkeeper-fleet-monitor
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: watchkeeper-fleet-monitor
  template:
    metadata:
      labels:
        app.kubernetes.io/name: watchkeeper-fleet-monitor
    spec:
      serviceAccountName: watchkeeper-fleet-monitor
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: monitor
        image: watchkeeper
        args: [fleet, monitor, "--listen=0.0.0.0:8080"]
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
          requests: {cpu: 100m, memory: 384Mi}
          limits: {memory: 384Mi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        volumeMounts:
        - {name: tmp, mountPath: /tmp}
      volumes:
      - {name: tmp, emptyDir: {}}
