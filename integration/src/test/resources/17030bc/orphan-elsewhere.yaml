kind: ConfigMap
apiVersion: v1
metadata:
  name: elsewhere
  namespace: fixture-elsewhere
  uid: 0d89a5fc-0658-47ff-aa01-d3a8af0a55b1
  resourceVersion: '248'
  creationTimestamp: '2026-12-31T12:01:28Z'
  labels:
    side: in
  annotations:
    watchkeeper.dev/mark: controller=mirror child=/ConfigMap/fixture-elsewhere/elsewhere
  managedFields:
  - manager: mirror
    operation: Apply
    apiVersion: v1
    time: '2026-12-31T12:01:28Z'
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:value: {}
      f:metadata:
        f:annotations:
          f:watchkeeper.dev/mark: {}
        f:labels:
          f:side: {}
data:
  value: elsewhere
