kind: ControllerRevision
apiVersion: apps/v1
metadata:
  name: watchkeeper-38f64b5f-3616-317b-a294-e83cf8083ccb
  namespace: fixture-home
  uid: f9946889-10a9-47f3-815a-7ec66b40c9b9
  resourceVersion: '230'
  creationTimestamp: '2026-12-31T12:01:28Z'
  annotations:
    watchkeeper.dev/mark: controller=mirror child=apps/ControllerRevision/fixture-home/watchkeeper-38f64b5f-3616-317b-a294-e83cf8083ccb
    watchkeeper.dev/witness-of: 36102f2b-eff1-4370-b315-b397483101b6
  ownerReferences:
  - apiVersion: networking.k8s.io/v1
    kind: Ingress
    name: site
    uid: 36102f2b-eff1-4370-b315-b397483101b6
    controller: true
    blockOwnerDeletion: true
  managedFields:
  - manager: mirror
    operation: Apply
    apiVersion: apps/v1
    time: '2026-12-31T12:01:28Z'
    fieldsType: FieldsV1
    fieldsV1:
      f:data: {}
      f:metadata:
        f:annotations:
          f:watchkeeper.dev/mark: {}
          f:watchkeeper.dev/witness-of: {}
        f:ownerReferences:
          k:{"uid":"36102f2b-eff1-4370-b315-b397483101b6"}: {}
      f:revision: {}
data:
  purpose: Tells mirror whether the owner was deleted with --cascade=orphan.
revision: 0
