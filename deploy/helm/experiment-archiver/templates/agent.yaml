{{- if .Values.agent.enabled }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  {{- include "archiver.metadata" (list . "-agent") | nindent 2 }}
spec:
  updateStrategy:
    rollingUpdate: {maxUnavailable: 10%}
  {{- include "archiver.workload" (dict "root" . "component" "agent" "args" (list "agent" "--no-migrate") "place" .Values.agent) | nindent 2 }}
{{- end }}
