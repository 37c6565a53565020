{{/* The gateways' ports for browsers, as a JSON list. It is empty while they take none. */}}
{{- define "throng.browserPorts" -}}
{{- $gateway := .Values.gateway }}
{{- /* `helm upgrade --reuse-values` from an older chart leaves all of these out. */}}
{{- $browsers := merge (dict) (omit ($gateway.browsers | default dict) "enabled") (dict "webSocketPort" 7778 "webTransportPort" 7443) }}
{{- $wish := toString (dig "browsers" "enabled" false $gateway) }}
{{- $webSocket := int $browsers.webSocketPort }}
{{- $webTransport := int $browsers.webTransportPort }}
{{- /* Helm tells ports apart by their numbers alone when it upgrades. */}}
{{- $numbers := list (int $gateway.port) 7780 $webSocket $webTransport }}
{{- $isClashing := or (has $webSocket (slice $numbers 0 2)) (has $webTransport (slice $numbers 0 3)) }}
{{- if and $isClashing (eq $wish "true") }}
{{- fail "gateway.browsers.webSocketPort and webTransportPort must differ from each other, from gateway.port and from 7780" }}
{{- end }}
{{- if or (eq $wish "true") (and (eq $wish "auto") (ne $gateway.expose "LoadBalancer") (not $isClashing)) }}
{{- list (dict "name" "websocket" "protocol" "TCP" "port" $webSocket) (dict "name" "webtransport" "protocol" "UDP" "port" $webTransport) | toJson }}
{{- else -}}
[]
{{- end }}
{{- end }}

{{/* The Secret that holds their certificate, if they have one. */}}
{{- define "throng.browserSecret" -}}
{{- if include "throng.browserPorts" . | fromJsonArray }}{{ .Values.gateway.browsers.tlsSecret | default "" }}{{ end }}
{{- end }}
