apiVersion: released.watchkeeper.dev/v1
kind: Note
metadata:
  annotations:
    watchkeeper.dev/other-versions: H4sIAAAAAAAA/+3IQQqCUBQF0K3EG4fhtN189UFggehHA3Hv2awdNDl3cO7l7jHnM8uSQ7OV2j/GzCnnZsj1trZd1tLGfY8u+/LK71qm7M8+jmtsZfl5oua7xj3GnOoFAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAPB34jjzASKgJ3x2TgAA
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
  name: gzipped
  namespace: fixture-home
  resourceVersion: '261'
  uid: 86d6c69b-d072-43e6-86b5-536cc8c7411c
spec:
  title: Long
