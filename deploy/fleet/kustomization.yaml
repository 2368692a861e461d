# A fleet in one namespace: the CRDs and two monitors. See docs/fleet.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: watchkeeper-fleet
resources:
- hosts-crd.yaml
- workloads-crd.yaml
- monitor-role.yaml
- monitor.yaml
images:
- name: watchkeeper
  newTag: 0.1.0    # add newName to pull it from your registry
