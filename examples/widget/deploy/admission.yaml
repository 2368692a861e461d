# Written by the build. Change the Java code instead.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: widget-operator-webhooks
  annotations:
    watchkeeper.dev/deployed: "true"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: widget-operator-webhooks
  annotations:
    watchkeeper.dev/deployed: "true"
