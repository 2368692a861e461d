# The least that `watchkeeper fleet monitor` needs in the fleet's namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: watchkeeper-fleet-monitor
rules:
- apiGroups: [fleet.watchkeeper.dev]
  resources: [hosts]
  verbs: [get, list, watch]
- apiGroups: [fleet.watchkeeper.dev]
  resources: [workloads]
  verbs: [get, list, watch, update]
- apiGroups: [fleet.watchkeeper.dev]
  resources: [hosts/status]
  verbs: [patch]
- apiGroups: [fleet.watchkeeper.dev]
  resources: [workloads/status]
  verbs: [update]
# It reads heartbeats, and can change no Lease but its own.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, list, watch, create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [watchkeeper-fleet-monitor]
  verbs: [update]
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
