{{- if .Values.database.existingSecret }}
{{- range $component, $command := dict "api" "api" "watcher" "watch" }}
{{- $place := get $.Values $component }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "archiver.metadata" (list $ (printf "-%s" $component)) | nindent 2 }}
spec:
  replicas: {{ $place.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  {{- include "archiver.workload" (dict "root" $ "component" $component "args" (list $command "--no-migrate") "place" $place) | nindent 2 }}
{{- if gt (int $place.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "archiver.metadata" (list $ (printf "-%s" $component)) | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "archiver.selector" $ | nindent 6 }}
      app.kubernetes.io/component: {{ $component }}
{{- end }}
{{- end }}
{{- end }}
