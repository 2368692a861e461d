apiVersion: v1
kind: Service
metadata:
  name: PROJECT-webhooks
spec:
  selector:
    app.kubernetes.io/name: PROJECT
  ports:
    - {port: 443, targetPort: 9443}
  # The operator is ready once it has listed its resources, and that list may need its own conversion.
  publishNotReadyAddresses: true
