{{- if .Values.prometheusRule.enabled }}
{{- $rules := .Files.Get "files/rules.yaml" }}
{{- with .Values.runbookUrl }}{{ $rules = replace "docs/runbooks.md" . $rules }}{{ end }}
{{- with .Values.externalUrl }}
{{- $rules = replace "http://{{ (first .).Labels.instance }}" (trimSuffix "/" .) $rules }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "schedwatch.metadata" . | nindent 2 }}
    {{- with .Values.prometheusRule.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  {{- fromYaml $rules | toYaml | nindent 2 }}
{{- end }}
