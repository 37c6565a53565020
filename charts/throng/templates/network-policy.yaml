{{- if .Values.networkPolicy.enabled }}
{{- $policy := .Values.networkPolicy -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "throng.metadata" (list . "") | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "throng.selector" (list . "") | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {{- include "throng.selector" (list . "") | nindent 14 }}
    - ports:
        - {protocol: UDP, port: {{ int .Values.gateway.port }}}
        {{- range include "throng.browserPorts" . | fromJsonArray }}
        - {protocol: {{ .protocol }}, port: {{ int .port }}}
        {{- end }}
    {{- if and (eq (toString $policy.enabled) "auto") (not $policy.apiClients) }}
    - ports: [{port: 7700}, {port: 7780}]
    {{- end }}
    {{- with $policy.apiClients }}
    - from: {{ toJson . }}
      ports: [{port: 7700}, {port: 7780}]
    {{- end }}
    {{- with $policy.scrapers }}
    - from: {{ toJson . }}
      ports: [{port: 7780}]
    {{- end }}
{{- end }}
