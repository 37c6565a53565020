{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- include "throng.metadata" (list . "") | nindent 2 }}
  {{- with .Values.serviceMonitor.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels: {{- include "throng.selector" (list . "metrics") | nindent 6 }}
  endpoints:
    - port: http
      interval: 15s
      {{- $tls := include "throng.tls" . | fromJson }}
      {{- if $tls.api }}
      scheme: https
      tlsConfig:
        serverName: {{ quote $tls.serverName }}
        ca:
          secret: {name: {{ quote $tls.secret }}, key: ca.crt}
      {{- end }}
{{- end }}
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- include "throng.metadata" (list . "") | nindent 2 }}
  {{- with .Values.prometheusRule.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec: {{- .Files.Get "rules/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.dashboards.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "throng.metadata" (list . "dashboards") | nindent 2 }}
  {{- with .Values.dashboards.labels }}{{ toYaml . | nindent 4 }}{{ end }}
data:
  {{- range $path, $_ := .Files.Glob "dashboards/*.json" }}
  throng-{{ base $path }}: {{ $.Files.Get $path | toJson }}
  {{- end }}
{{- end }}
