apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "schedwatch.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "schedwatch.labels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "schedwatch.labels" . | nindent 8 }}
      annotations:
        # The agent reloads its policy by itself. Any other change needs new pods.
        checksum/config: {{ omit (include "schedwatch.config" . | fromYaml) "policy" | toYaml | sha256sum }}
        {{- with .Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      serviceAccountName: {{ include "schedwatch.serviceAccount" . }}
      {{- range $key := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" }}
      {{- with get $.Values $key }}{{ dict $key . | toYaml | nindent 6 }}{{ end }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "schedwatch.labels" . | nindent 14 }}
      containers:
        - name: schedwatch
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [run, --config, /etc/schedwatch/config.yaml]
          ports:
            - name: http
              containerPort: 19750
          {{- range $key := list "env" "resources" "livenessProbe" "readinessProbe" }}
          {{- with get $.Values $key }}{{ dict $key . | toYaml | nindent 10 }}{{ end }}
          {{- end }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: config
              mountPath: /etc/schedwatch
              readOnly: true
            {{- with .Values.volumeMounts }}{{ toYaml . | nindent 12 }}{{ end }}
      volumes:
        - name: config
          configMap:
            name: {{ include "schedwatch.name" . }}
        {{- with .Values.volumes }}{{ toYaml . | nindent 8 }}{{ end }}
