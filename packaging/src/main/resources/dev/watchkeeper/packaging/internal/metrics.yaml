{{- $monitor := (.Values.metrics).serviceMonitor | default dict }}
{{- $labels := merge (dict "app.kubernetes.io/name" "NAME") (.Values.commonLabels | default dict) }}
{{- if or (.Values.metrics).enabled $monitor.enabled }}
apiVersion: v1
kind: Service
metadata:
  name: NAME
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- toYaml $labels | nindent 4 }}
spec:
  selector: SELECTOR
  # A replica that is not ready has the metrics that say why.
  publishNotReadyAddresses: true
  ports:
  - {name: metrics, port: 8080, targetPort: PORT}
{{- end }}
{{- if $monitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: NAME
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge (dict) ($monitor.labels | default dict) $labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: NAME
  endpoints:
  - port: metrics
    path: PATH
    interval: {{ $monitor.interval | default "30s" | quote }}
{{- end }}
