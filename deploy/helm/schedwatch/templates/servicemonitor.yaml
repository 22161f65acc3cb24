{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "schedwatch.metadata" . | nindent 2 }}
    {{- with .Values.serviceMonitor.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels:
      {{- include "schedwatch.labels" . | nindent 6 }}
  endpoints:
    - port: http
      # Otherwise the agent's own namespace would replace that of each pending pod.
      honorLabels: true
      {{- with .Values.cluster }}
      relabelings:
        - targetLabel: cluster
          replacement: {{ quote . }}
      {{- end }}
      {{- with .Values.serviceMonitor.endpoint }}{{ toYaml . | nindent 6 }}{{ end }}
{{- end }}
