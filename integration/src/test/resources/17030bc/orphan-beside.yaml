kind: ConfigMap
apiVersion: v1
metadata:
  name: beside
  namespace: fixture-home
  uid: a6f429ec-95bc-4640-8cc0-739c19d97928
  resourceVersion: '238'
  creationTimestamp: '2026-12-31T12:01:28Z'
  labels:
    side: in
  annotations:
    watchkeeper.dev/mark: controller=mirror child=/ConfigMap/fixture-home/beside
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
  value: beside
