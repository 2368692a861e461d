apiVersion: v1
kind: Service
metadata:
  name: PROJECT-webhooks
  namespace: NAMESPACE
spec:
  selector:
    app.kubernetes.io/name: PROJECT
  ports:
    - {port: 443, targetPort: 9443}
