# Records the Events of all namespaces on a volume, and prints them. See docs/recorder.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: watchkeeper-recorder
resources:
- role.yaml
- recorder.yaml
images:
- name: watchkeeper
  newTag: 0.1.0    # add newName to pull it from your registry
