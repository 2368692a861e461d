apiVersion: v1
kind: Namespace
metadata:
  name: widget-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
