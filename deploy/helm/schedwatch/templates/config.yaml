apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "schedwatch.metadata" . | nindent 2 }}
data:
  config.yaml: |
    {{- include "schedwatch.config" . | nindent 4 }}
