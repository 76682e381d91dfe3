{{- if not .Values.database.existingSecret }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "archiver.metadata" (list . "") | nindent 2 }}
spec:
  replicas: 1
  strategy: {type: Recreate} # SQLite allows one capturing process
  {{- include "archiver.workload" (dict "root" . "component" "server" "args" (list "serve") "place" .Values.server) | nindent 2 }}
{{- if not .Values.persistence.existingClaim }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "archiver.metadata" (list . "") | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep # the archive outlives an uninstall
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.persistence.storageClass }}
  storageClassName: {{ . | quote }}
  {{- end }}
  resources:
    requests: {storage: {{ .Values.persistence.size | quote }}}
{{- end }}
{{- end }}
