# The least that `watchkeeper record -A` needs. Add list and watch for each further resource that it records or enriches with.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: watchkeeper-recorder
rules:
- apiGroups: [""]
  resources: [events]
  verbs: [list, watch]
# Its UID ties the journal to this cluster.
- apiGroups: [""]
  resources: [namespaces]
  resourceNames: [kube-system]
  verbs: [get]
