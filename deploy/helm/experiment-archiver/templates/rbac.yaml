{{- $v := .Values }}
{{- range $suffix := ternary (list "" "-agent") (list "") $v.agent.enabled }}
{{- $name := printf "%s%s" (include "archiver.wideName" $) $suffix }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "archiver.metadata" (list $ $suffix) | nindent 2 }}
  {{- if and $v.serviceAccount.annotations (not $suffix) }}
  annotations: {{- toYaml $v.serviceAccount.annotations | nindent 4 }}
  {{- end }}
{{- if $v.rbac.create }}
{{- range $namespace := $v.namespaces | default (list "") }}
{{- $kind := ternary "ClusterRole" "Role" (empty $namespace) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ $name }}
  {{- with $namespace }}
  namespace: {{ . | quote }}
  {{- end }}
  labels: {{- include "archiver.labels" $ | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch]}
  {{- if not $suffix }}
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  - {apiGroups: [""], resources: [events], verbs: [list, watch]}
  {{- end }}
  {{- if not $namespace }}
  - {apiGroups: [""], resources: [namespaces], resourceNames: [kube-system], verbs: [get]}
  {{- if not $suffix }}
  - {apiGroups: [""], resources: [nodes], verbs: [list, watch]}
  {{- end }}
  {{- end }}
  {{- range $group, $resources := $v.rbac.owners }}
  {{- if $resources }}
  - {apiGroups: [{{ $group | quote }}], resources: {{ toJson $resources }}, verbs: [get{{ if not $suffix }}, list, watch{{ end }}]}
  {{- end }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: {{ $name }}
  {{- with $namespace }}
  namespace: {{ . | quote }}
  {{- end }}
  labels: {{- include "archiver.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "archiver.name" $ }}{{ $suffix }}, namespace: {{ $.Release.Namespace | quote }}}
{{- end }}
{{- end }}
{{- end }}
{{- if and $v.rbac.create (eq (lower $v.auth.mode) "kubernetes") }}
---
# Lets the API ask who a caller is and what they may do. Reviews have no namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "archiver.wideName" . }}-reviews
  labels: {{- include "archiver.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:auth-delegator"}
subjects:
  - {kind: ServiceAccount, name: {{ include "archiver.name" . }}, namespace: {{ .Release.Namespace | quote }}}
{{- end }}
