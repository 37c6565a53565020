{{- $name := include "throng.name" . }}
{{- $tls := include "throng.tls" . | fromJson }}
{{- $gateway := .Values.gateway -}}
apiVersion: v1
kind: Service
metadata: {{- include "throng.metadata" (list . "director") | nindent 2 }}
spec:
  selector: {{- include "throng.selector" (list . "director") | nindent 4 }}
  ports:
    {{- if $tls.api }}
    - {name: grpc, port: 7700, targetPort: grpc, appProtocol: tls}
    - {name: http, port: 7780, targetPort: http, appProtocol: https}
    {{- else }}
    - {name: grpc, port: 7700, targetPort: grpc, appProtocol: grpc}
    - {name: http, port: 7780, targetPort: http}
    {{- end }}
---
apiVersion: v1
kind: Service
metadata: {{- include "throng.metadata" (list . "metrics") | nindent 2 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "throng.selector" (list . "") | nindent 4 }}
  ports:
    - {name: http, port: 7780, targetPort: http{{ if $tls.api }}, appProtocol: https{{ end }}}
{{- if ne $gateway.expose "hostPort" }}
{{- range until (int (ternary $gateway.autoscaling.maxReplicas $gateway.replicas $gateway.autoscaling.enabled)) }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-gateway-{{ . }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "throng.labels" (list $ "gateway") | nindent 4 }}
  annotations: {{ toJson $gateway.serviceAnnotations }}
spec:
  type: {{ $gateway.expose }}
  externalTrafficPolicy: Local
  # Tickets decide who comes here. Going by readiness would cut off the players of a draining gateway.
  publishNotReadyAddresses: true
  selector:
    statefulset.kubernetes.io/pod-name: {{ $name }}-gateway-{{ . }}
  ports:
    - name: game
      protocol: UDP
      port: {{ int $gateway.port }}
      {{- if $gateway.firstNodePort }}
      nodePort: {{ add $gateway.firstNodePort . }}
      {{- end }}
    {{- $pod := . }}
    {{- range $nth, $port := include "throng.browserPorts" $ | fromJsonArray }}
    - name: {{ .name }}
      protocol: {{ .protocol }}
      port: {{ int .port }}
      {{- with $gateway.browsers.firstNodePort }}
      nodePort: {{ add . (mul 2 $pod) $nth }}
      {{- end }}
    {{- end }}
{{- end }}
{{- end }}
