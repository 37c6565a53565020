{{- $name := printf "%s-gateway" (include "throng.name" .) }}
{{- $gateway := .Values.gateway }}
{{- $metadata := include "throng.metadata" (list . "gateway") -}}
apiVersion: v1
kind: ServiceAccount
metadata: {{- $metadata | nindent 2 }}
automountServiceAccountToken: {{ or (not $gateway.publicHost) (ne $gateway.expose "hostPort") }}
{{- if ne $gateway.expose "hostPort" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- $metadata | nindent 2 }}
rules:
  - {apiGroups: [""], resources: [services], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}}
{{- end }}
{{- if and (not $gateway.publicHost) (ne $gateway.expose "LoadBalancer") }}
{{- range list "ClusterRole" "ClusterRoleBinding" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ . }}
metadata:
  name: {{ $name }}-{{ $.Release.Namespace }}
  labels: {{- include "throng.labels" (list $ "gateway") | nindent 4 }}
{{- if eq . "ClusterRole" }}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get]}
{{- else }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}-{{ $.Release.Namespace }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ $.Release.Namespace | quote }}}
{{- end }}
{{- end }}
{{- end }}
