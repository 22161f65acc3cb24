{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "schedwatch.serviceAccount" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "schedwatch.labels" . | nindent 4 }}
{{- end }}
{{- if .Values.rbac.create }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "schedwatch.name" . }}
  labels:
    {{- include "schedwatch.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [nodes, pods, events, resourcequotas]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "schedwatch.name" . }}
  labels:
    {{- include "schedwatch.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ include "schedwatch.name" . }}
subjects:
  - kind: ServiceAccount
    name: {{ include "schedwatch.serviceAccount" . }}
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
