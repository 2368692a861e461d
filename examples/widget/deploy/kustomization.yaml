# All that an uninstall may delete. namespace.yaml and crds.yaml are applied by themselves, as deleting them deletes users' objects.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- role.yaml
- admission.yaml
- operator.yaml
# `watchkeeper add` writes above this line.
patches:
- path: pod-patch.yaml
images:
- name: widget-operator
  newTag: 0.1.0    # add newName to pull it from your registry
