{{/*
What the `tls` values come to, as JSON. It takes the root context.
`secret` is empty if the chart sets up no TLS, and `isOwn` says that the user does.
*/}}
{{- define "throng.tls" -}}
{{- $name := include "throng.name" . }}
{{- /* After `--reuse-values` from an older chart there are no such values, and the running pods trust no authority. */}}
{{- $tls := .Values.tls | default dict }}
{{- $generates := and (dig "generate" (not (empty $tls)) $tls) (not $tls.existingSecret) }}
{{- $isOwn := regexMatch "(?mi)^\\s*(\\w+\\.)?(cluster[-_])?tls[-_](cert[-_]file|ca[-_]file|server[-_]name)\\s*=" (.Values.config | default "") }}
{{- range concat .Values.env .Values.director.env .Values.zone.env .Values.gateway.env }}
{{- if and (regexMatch "^THRONG_(CLUSTER_)?TLS_" .name) (or .value .valueFrom) }}{{ $isOwn = true }}{{ end }}
{{- end }}
{{- if $isOwn }}
{{- if or $tls.api $tls.existingSecret }}
{{- fail "tls.api and tls.existingSecret cannot go with TLS settings in `env` or `config`. Remove one or the other" }}
{{- end }}
{{- dict "isOwn" true | toJson }}
{{- else }}
{{- $secret := $tls.existingSecret | default (ternary (printf "%s-cluster-tls" $name) "" $generates) }}
{{- if and $tls.betweenServices (not $secret) }}{{ fail "tls.betweenServices needs tls.generate or tls.existingSecret" }}{{ end }}
{{- if and $tls.api (not $tls.betweenServices) }}{{ fail "tls.api needs tls.betweenServices" }}{{ end }}
{{- if and $tls.serverName (not $tls.existingSecret) }}{{ fail "tls.serverName needs tls.existingSecret" }}{{ end }}
{{- dict
  "secret" $secret
  "generates" $generates
  "betweenServices" $tls.betweenServices
  "api" $tls.api
  "serverName" ($tls.serverName | default (printf "%s-director.%s.svc" $name .Release.Namespace))
  | toJson }}
{{- end }}
{{- end }}

{{/* The names in the certificate that the Job makes. The last two are for `kubectl port-forward`. */}}
{{- define "throng.certificateNames" -}}
{{- $service := printf "%s-director" (include "throng.name" .) }}
{{- $full := printf "%s.%s" $service .Release.Namespace }}
{{- list $service $full (printf "%s.svc" $full) (printf "%s.svc.cluster.local" $full) "localhost" "127.0.0.1" | join "," }}
{{- end }}

{{/* The volume of the certificate. It takes a list of the Secret's name and whether the pod serves the certificate. */}}
{{- define "throng.tlsVolume" -}}
name: throng-tls
secret:
  secretName: {{ first . | quote }}
  defaultMode: 288
  items:
    - {key: ca.crt, path: ca.crt}
    {{- if last . }}
    - {key: tls.crt, path: tls.crt}
    - {key: tls.key, path: tls.key}
    {{- end }}
{{- end }}

{{/* It has no subPath, which would keep renewals from the pod. */}}
{{- define "throng.tlsMount" -}}
{name: throng-tls, mountPath: /throng-tls, readOnly: true}
{{- end }}
