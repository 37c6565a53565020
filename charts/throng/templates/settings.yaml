apiVersion: v1
kind: ConfigMap
metadata: {{- include "throng.metadata" (list . "") | nindent 2 }}
data:
  throng.toml: {{ toJson .Values.config }}
{{- if not .Values.existingSecret }}
{{- $kept := dig "data" dict (lookup "v1" "Secret" .Release.Namespace (include "throng.name" .)) }}
---
apiVersion: v1
kind: Secret
metadata: {{- include "throng.metadata" (list . "") | nindent 2 }}
data:
  {{- range list "ticket-key" "cluster-token" "api-token" (ternary "redis-password" "" (not .Values.redis.url)) | compact }}
  {{ . }}: {{ get $kept . | default (randBytes 32 | sha256sum | b64enc) | quote }}
  {{- end }}
{{- end }}
