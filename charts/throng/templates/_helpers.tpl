{{/* Short enough for the longest suffix that is added to it. */}}
{{- define "throng.name" -}}
{{- ternary .Release.Name (printf "%s-throng" .Release.Name) (contains "throng" .Release.Name) | trunc 40 | trimSuffix "-" -}}
{{- end }}

{{- define "throng.secret" -}}
{{- .Values.existingSecret | default (include "throng.name" .) -}}
{{- end }}

{{/* For what makes the Secrets, and is removed once it has. It takes a list of the root context and a place in the order. */}}
{{- define "throng.keygenMetadata" -}}
{{ include "throng.metadata" (list (first .) "keygen") }}
annotations:
  helm.sh/hook: pre-install,pre-upgrade
  helm.sh/hook-weight: {{ last . | quote }}
  helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end }}

{{/* This and all below take a list of the root context and a component. */}}
{{- define "throng.selector" -}}
app.kubernetes.io/name: throng
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
{{- with last . }}
app.kubernetes.io/component: {{ . }}
{{- end }}
{{- end }}

{{- define "throng.labels" -}}
{{ include "throng.selector" . }}
app.kubernetes.io/version: {{ (first .).Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end }}

{{- define "throng.metadata" -}}
name: {{ list (include "throng.name" (first .)) (last .) | compact | join "-" }}
namespace: {{ (first .).Release.Namespace | quote }}
labels: {{- include "throng.labels" . | nindent 2 }}
{{- end }}

{{- define "throng.podSecurity" -}}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
imagePullSecrets: {{ toJson (first .).Values.image.pullSecrets }}
{{- end }}

{{- define "throng.containerSecurity" -}}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{- define "throng.container" -}}
{{- $image := (first .).Values.image -}}
name: {{ last . }}
image: {{ printf "%s:%s" $image.repository ($image.tag | default (first .).Chart.AppVersion) | quote }}
imagePullPolicy: {{ $image.pullPolicy }}
{{ include "throng.containerSecurity" . }}
{{- end }}
