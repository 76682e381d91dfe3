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
  {{- $own := ternary (printf ",namespace=%q,service=\"%s-metrics\"}" .Release.Namespace (include "archiver.name" .)) "}" $v.monitoring.serviceMonitor }}
  {{- $rules := .Files.Get "files/alerts.yaml" }}
  {{- range list "{resource=\"events\"" "{archive!=\"\"" }}
  {{- $rules = replace (printf "%s}" .) (printf "%s%s" . $own) $rules }}
  {{- end }}
  {{- $rules | fromYaml | toYaml | nindent 2 }}
{{- end }}
