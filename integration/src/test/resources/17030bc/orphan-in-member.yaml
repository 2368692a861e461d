kind: ConfigMap
apiVersion: v1
metadata:
  name: in-member
  namespace: fixture-member
  uid: aed88c27-1d98-47ec-a188-e54379675582
  resourceVersion: '249'
  creationTimestamp: '2026-12-31T12:01:28Z'
  labels:
    side: in
  annotations:
    watchkeeper.dev/mark: controller=mirror home=a78d689f-ea4e-4de8-b595-8903555197f0 in=eu child=/ConfigMap/fixture-member/in-member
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
  value: in-member
