apiVersion: v1
kind: Service
metadata:
  {{- include "schedwatch.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "schedwatch.labels" . | nindent 4 }}
  ports:
    - name: http
      port: 19750
      targetPort: http
