kind: ConfigMap
apiVersion: v1
metadata:
  name: in-member
  namespace: fixture-member
  uid: aed88c27-1d98-47ec-a188-e54379675582
  resourceVersion: '234'
  creationTimestamp: '2026-12-31T12:01:28Z'
  labels:
    side: in
    watchkeeper.dev/owner-uid: 36102f2b-eff1-4370-b315-b397483101b6
  annotations:
    watchkeeper.dev/mark: controller=mirror home=a78d689f-ea4e-4de8-b595-8903555197f0 in=eu child=/ConfigMap/fixture-member/in-member
    watchkeeper.dev/owner: networking.k8s.io/Ingress/fixture-home/site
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
          f:watchkeeper.dev/owner: {}
        f:labels:
          f:side: {}
          f:watchkeeper.dev/owner-uid: {}
data:
  value: in-member
