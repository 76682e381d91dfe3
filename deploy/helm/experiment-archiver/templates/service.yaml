{{- $v := .Values }}
apiVersion: v1
kind: Service
metadata:
  {{- include "archiver.metadata" (list . "") | nindent 2 }}
  {{- with $v.service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ $v.service.type }}
  {{- range $field := list "ipFamilyPolicy" "ipFamilies" }}
  {{- with get $v.service $field }}
  {{ $field }}: {{ toJson . }}
  {{- end }}
  {{- end }}
  selector:
    {{- include "archiver.selector" . | nindent 4 }}
    app.kubernetes.io/component: {{ ternary "server" "api" (empty $v.database.existingSecret) }}
  ports:
    - {name: http, port: {{ $v.service.port }}, targetPort: http}
{{- if $v.ingress.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "archiver.metadata" (list . "") | nindent 2 }}
  {{- with $v.ingress.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with $v.ingress.className }}
  ingressClassName: {{ . | quote }}
  {{- end }}
  {{- with $v.ingress.tlsSecret }}
  tls:
    - {hosts: [{{ $v.ingress.host | quote }}], secretName: {{ . | quote }}}
  {{- end }}
  rules:
    - host: {{ $v.ingress.host | quote }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: {{ include "archiver.name" . }}
                port: {name: http}
{{- end }}
