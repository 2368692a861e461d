# Written by the build. Change the Java code instead.
---
apiVersion: "rbac.authorization.k8s.io/v1"
kind: "ClusterRole"
metadata:
  name: "widget-operator"
rules:
- apiGroups:
  - ""
  resources:
  - "configmaps"
  verbs:
  - "create"
  - "delete"
  - "get"
  - "list"
  - "patch"
  - "update"
  - "watch"
- apiGroups:
  - ""
  resources:
  - "events"
  verbs:
  - "create"
  - "patch"
- apiGroups:
  - "coordination.k8s.io"
  resources:
  - "leases"
  verbs:
  - "create"
- apiGroups:
  - "coordination.k8s.io"
  resourceNames:
  - "widget-operator"
  resources:
  - "leases"
  verbs:
  - "get"
  - "update"
- apiGroups:
  - "example.com"
  resources:
  - "widgets"
  verbs:
  - "get"
  - "list"
  - "watch"
- apiGroups:
  - "example.com"
  resources:
  - "widgets/finalizers"
  verbs:
  - "update"
- apiGroups:
  - "example.com"
  resources:
  - "widgets/status"
  verbs:
  - "patch"
  - "update"
