# The recorder for OpenShift, which gives each namespace its own range of groups and refuses a fixed one.
# Elsewhere nothing assigns a group, and without one the recorder could not write to a new volume.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../recorder
patches:
- target: {kind: StatefulSet}
  patch: |
    - {op: remove, path: /spec/template/spec/securityContext/fsGroup}
