kind: ConfigMap
apiVersion: v1
metadata:
  name: ensured
  namespace: fixture-home
  uid: 8dcaaf7f-03ae-4350-bff4-8f96777a8ddb
  resourceVersion: '232'
  creationTimestamp: '2026-12-31T12:01:28Z'
  labels:
    side: in
  annotations:
    watchkeeper.dev/mark: controller=mirror child=/ConfigMap/fixture-home/ensured
  ownerReferences:
  - apiVersion: networking.k8s.io/v1
    kind: Ingress
    name: site
    uid: 36102f2b-eff1-4370-b315-b397483101b6
    controller: true
    blockOwnerDeletion: true
  managedFields:
  - manager: mirror
    operation: Update
    apiVersion: v1
    time: '2026-12-31T12:01:28Z'
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        .: {}
        f:value: {}
      f:metadata:
        f:annotations:
          .: {}
          f:watchkeeper.dev/mark: {}
        f:labels:
          .: {}
          f:side: {}
        f:ownerReferences:
          .: {}
          k:{"uid":"36102f2b-eff1-4370-b315-b397483101b6"}: {}
data:
  value: ensured
