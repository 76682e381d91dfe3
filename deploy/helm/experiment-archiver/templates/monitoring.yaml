{{- $v := .Values }}
{{- if $v.monitoring.serviceMonitor }}
# Reaches every process, also one that is waiting for the database.
apiVersion: v1
kind: Service
metadata:
  {{- include "archiver.metadata" (list . "-metrics") | nindent 2 }}
    app.kubernetes.io/component: metrics
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    {{- include "archiver.selector" . | nindent 4 }}
  ports:
    - {name: http, port: 8470, targetPort: http}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "archiver.metadata" (list . "") | nindent 2 }}
    {{- with $v.monitoring.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels:
      {{- include "archiver.selector" . | nindent 6 }}
      app.kubernetes.io/component: metrics
  podTargetLabels: [app.kubernetes.io/component]
  endpoints:
    - {port: http, path: /metrics}
{{- end }}
{{- if $v.monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "archiver.metadata" (list . "") | nindent 2 }}
    {{- with $v.monitoring.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  {{- /* Another release's archiver must not hide that this one is down. */}}
  {{- $own := printf "{resource=\"events\",namespace=%q,service=\"%s-metrics\"}" .Release.Namespace (include "archiver.name" .) }}
  {{- $any := "{resource=\"events\"}" }}
  {{- .Files.Get "files/alerts.yaml" | replace $any (ternary $own $any $v.monitoring.serviceMonitor) | fromYaml | toYaml | nindent 2 }}
{{- end }}
