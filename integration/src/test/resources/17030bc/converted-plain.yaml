apiVersion: released.watchkeeper.dev/v1
kind: Note
metadata:
  annotations:
    watchkeeper.dev/other-versions: '{"released.watchkeeper.dev/v1beta1":{"became":{"spec":{}},"was":{"spec":{"text":"kept"}}}}'
  creationTimestamp: '2026-12-31T12:01:36Z'
  generation: 1
  managedFields:
  - apiVersion: released.watchkeeper.dev/v1beta1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:text: {}
        f:title: {}
    manager: fabric8-kubernetes-client
    operation: Update
    time: '2026-12-31T12:01:36Z'
  name: plain
  namespace: fixture-home
  resourceVersion: '260'
  uid: 6c728c83-bbd4-494b-968b-029118b322e1
spec:
  title: Short
