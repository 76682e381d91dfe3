{{- $v := .Values }}
{{- if and $v.database.existingSecret (not $v.storage.url) }}
{{- fail "With PostgreSQL the replicas share their storage. Set storage.url to s3://BUCKET/PREFIX." }}
{{- end }}
{{- if and (or $v.agent.enabled $v.retention.cronJob) (not $v.database.existingSecret) }}
{{- fail "agent.enabled and retention.cronJob need PostgreSQL. Set database.existingSecret." }}
{{- end }}
{{- if and $v.agent.enabled (not $v.agent.database.existingSecret) }}
{{- fail "The agent has a database role of its own. Set agent.database.existingSecret." }}
{{- end }}
{{- if and (eq (lower $v.auth.mode) "token") (not $v.auth.existingSecret) }}
{{- fail "auth.mode token needs its tokens. Set auth.existingSecret." }}
{{- end }}
{{- if and $v.ingress.enabled (not $v.ingress.host) }}
{{- fail "An Ingress needs a name. Set ingress.host." }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "archiver.metadata" (list . "") | nindent 2 }}
data:
  config.yaml: |
    {{- include "archiver.config" . | nindent 4 }}
