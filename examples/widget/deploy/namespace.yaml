apiVersion: v1
kind: Namespace
metadata:
  name: widget-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: widget-operator
  namespace: widget-system
