{{- define "schedwatch.name" -}}
{{ ternary .Release.Name (print .Release.Name "-schedwatch") (contains "schedwatch" .Release.Name) | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "schedwatch.serviceAccount" -}}
{{ .Values.serviceAccount.name | default (include "schedwatch.name" .) }}
{{- end }}

{{- define "schedwatch.labels" -}}
app.kubernetes.io/name: schedwatch
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Ends in the labels, so that a template can add its own. */}}
{{- define "schedwatch.metadata" -}}
name: {{ include "schedwatch.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "schedwatch.labels" . | nindent 2 }}
{{- end }}

{{- define "schedwatch.config" -}}
{{- $own := dict "listen" "0.0.0.0:19750" }}
{{- with .Values.cluster }}{{ $_ := set $own "labels" (dict "cluster" .) }}{{ end }}
{{- with .Values.externalUrl }}{{ $_ := set $own "external_url" . }}{{ end }}
{{- with .Values.runbookUrl }}{{ $_ := set $own "runbook_url" . }}{{ end }}
{{- mergeOverwrite (deepCopy .Values.config) $own | toYaml }}
{{- end }}
