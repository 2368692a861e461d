# For Flux or Argo CD: deploy/ together with its namespace and its CRDs, which neither tool will ever delete.
# `kubectl delete -k .` does delete them, and with them your users' objects. To uninstall, use `kubectl delete -k deploy`.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- deploy/namespace.yaml
- deploy/crds.yaml
- deploy
patches:
- target: {kind: Namespace|CustomResourceDefinition}
  patch: |
    kind: any
    metadata:
      name: any
      annotations:
        kustomize.toolkit.fluxcd.io/prune: disabled
        argocd.argoproj.io/sync-options: Prune=false,Delete=false,ServerSideApply=true
