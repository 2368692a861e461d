apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: widget-system
resources:
- crds.yaml
- role.yaml
- operator.yaml
# `watchkeeper add` writes above this line.
images:
- name: widget-operator
  newTag: 0.1.0    # add newName to pull it from your registry
