kind: Ingress
apiVersion: networking.k8s.io/v1
metadata:
  name: site
  namespace: fixture-home
  uid: 36102f2b-eff1-4370-b315-b397483101b6
  resourceVersion: '246'
  generation: 2
  creationTimestamp: '2026-12-31T12:01:27Z'
  deletionTimestamp: '2026-12-31T12:01:32Z'
  deletionGracePeriodSeconds: 0
  annotations:
    watchkeeper.dev/orphan-children: 36102f2b-eff1-4370-b315-b397483101b6
  finalizers:
  - watchkeeper.dev/mirror-children
  managedFields:
  - manager: fabric8-kubernetes-client
    operation: Update
    apiVersion: networking.k8s.io/v1
    time: '2026-12-31T12:01:27Z'
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        f:defaultBackend:
          .: {}
          f:service:
            .: {}
            f:name: {}
            f:port: {}
  - manager: mirror
    operation: Update
    apiVersion: networking.k8s.io/v1
    time: '2026-12-31T12:01:32Z'
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:watchkeeper.dev/orphan-children: {}
        f:finalizers:
          .: {}
          v:"watchkeeper.dev/mirror-children": {}
spec:
  defaultBackend:
    service:
      name: site
      port:
        number: 80
status:
  loadBalancer: {}
