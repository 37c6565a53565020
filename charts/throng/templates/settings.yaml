apiVersion: v1
kind: ConfigMap
metadata: {{- include "throng.metadata" (list . "") | nindent 2 }}
data:
  throng.toml: {{ toJson .Values.config }}
