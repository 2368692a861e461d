# The least that `watchkeeper fleet agent` needs in the fleet's namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: watchkeeper-fleet-agent
rules:
- apiGroups: [fleet.watchkeeper.dev]
  resources: [hosts, workloads]
  verbs: [get, list, watch]
- apiGroups: [fleet.watchkeeper.dev]
  resources: [workloads/status]
  verbs: [patch]
# Delete is for the leftover Lease of an earlier Host of the same name.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, create, patch, delete]
