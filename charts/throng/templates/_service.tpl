{{/* The pod of a director, a zone host or a gateway. It takes a list of the root context and the component. */}}
{{- define "throng.servicePod" -}}
{{- $root := first . }}
{{- $component := last . }}
{{- $values := $root.Values }}
{{- $own := get $values $component }}
{{- $name := include "throng.name" $root }}
{{- $hasLevel := and (eq $component "director") $values.level.file }}
{{- $tls := include "throng.tls" $root | fromJson }}
{{- $servesPeers := and $tls.betweenServices (ne $component "gateway") }}
{{- $browserSecret := and (eq $component "gateway") (include "throng.browserSecret" $root) }}
{{- $scheme := "HTTP" }}
{{- if $tls.api }}{{ $scheme = "HTTPS" }}{{ end }}
{{- range concat $values.env $own.env }}
{{- if and (eq .name "THRONG_TLS_CERT_FILE") (or .value .valueFrom) }}{{ $scheme = "HTTPS" }}{{ end }}
{{- end }}
{{- $keys := get (dict
  "director" (list "ticket-key" "cluster-token" "api-token")
  "zone" (list "cluster-token")
  "gateway" (list "ticket-key" "cluster-token")) $component -}}
metadata:
  labels: {{- include "throng.labels" . | nindent 4 }}
  annotations:
    checksum/settings: {{ list $values.revision $values.config (ternary $values.level "" (eq $component "director")) | toJson | sha256sum }}
    {{- with $values.podAnnotations }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  {{- include "throng.podSecurity" . | nindent 2 }}
  {{- if eq $component "gateway" }}
  serviceAccountName: {{ $name }}-gateway
  {{- else }}
  automountServiceAccountToken: false
  {{- end }}
  # A drain takes up to 6 s, and the last export 3 s.
  terminationGracePeriodSeconds: 20
  nodeSelector: {{ toJson $own.nodeSelector }}
  tolerations: {{ toJson $own.tolerations }}
  affinity: {{ toJson $own.affinity }}
  topologySpreadConstraints:
    {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
    - topologyKey: {{ . }}
      maxSkew: 1
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels: {{- include "throng.selector" (list $root $component) | nindent 10 }}
    {{- end }}
  containers:
    - {{ include "throng.container" . | indent 6 | trim }}
      {{- include (printf "throng.%sCommand" $component) $root | nindent 6 }}
      env:
        - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
        - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
        - {name: THRONG_HTTP, value: "[::]:7780"}
        - {name: THRONG_CONFIG, value: /config/throng.toml}
        - name: THRONG_REDIS
          value: {{ $values.redis.url | default (printf "redis://%s-redis:6379" $name) | quote }}
        {{- /* The generated password is only for the chart's own Redis. */}}
        {{- if or $values.existingSecret (not $values.redis.url) }}
        - name: THRONG_REDIS_PASSWORD
          valueFrom:
            secretKeyRef: {name: {{ include "throng.secret" $root }}, key: redis-password, optional: true}
        {{- end }}
        {{- range $keys }}
        - {name: THRONG_{{ . | upper | replace "-" "_" }}_FILE, value: /secrets/{{ . }}}
        {{- end }}
        {{- if eq $component "director" }}
        - {name: THRONG_REVISION, value: {{ quote $root.Release.Revision }}}
        {{- end }}
        {{- /* Even with TLS off, so that a rollout which turns it on or off cuts no pod off from another. */}}
        {{- if $tls.secret }}
        - {name: THRONG_CLUSTER_TLS_CA_FILE, value: /throng-tls/ca.crt}
        - {name: THRONG_CLUSTER_TLS_SERVER_NAME, value: {{ quote $tls.serverName }}}
        {{- end }}
        {{- if $servesPeers }}
        - {name: THRONG_CLUSTER_TLS_CERT_FILE, value: /throng-tls/tls.crt}
        - {name: THRONG_CLUSTER_TLS_KEY_FILE, value: /throng-tls/tls.key}
        {{- end }}
        {{- if $tls.api }}
        - {name: THRONG_TLS_CERT_FILE, value: /throng-tls/tls.crt}
        - {name: THRONG_TLS_KEY_FILE, value: /throng-tls/tls.key}
        {{- end }}
        {{- range concat $values.env $own.env }}
        - {{ toJson . }}
        {{- end }}
      resources: {{ toJson $own.resources }}
      startupProbe:
        # A large level takes a while to load.
        httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
        periodSeconds: 1
        failureThreshold: 300
      livenessProbe:
        httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
        timeoutSeconds: 5
      readinessProbe:
        # Unlike /readyz, it outlasts the loss of Redis, which would empty the directors' Service and block evictions.
        httpGet: {path: /servingz, port: http, scheme: {{ $scheme }}}
        timeoutSeconds: 2
        {{- if eq $component "gateway" }}
        # In place of minReadySeconds, which a Parallel StatefulSet ignores. The kubelet may add a probe or two early.
        periodSeconds: 1
        successThreshold: 8
        failureThreshold: 6
        {{- else }}
        periodSeconds: 2
        {{- end }}
      volumeMounts:
        - {name: secrets, mountPath: /secrets, readOnly: true}
        - {name: config, mountPath: /config, readOnly: true}
        {{- if $tls.secret }}
        - {{ include "throng.tlsMount" . }}
        {{- end }}
        {{- if $browserSecret }}
        - {name: web-tls, mountPath: /web-tls, readOnly: true}
        {{- end }}
        {{- if $hasLevel }}
        - {name: level, mountPath: /level, readOnly: true}
        {{- end }}
        {{- range $values.extraVolumeMounts }}
        - {{ toJson . }}
        {{- end }}
  volumes:
    - name: secrets
      secret:
        secretName: {{ include "throng.secret" $root }}
        defaultMode: 288
        items:
          {{- range $keys }}
          - {key: {{ . }}, path: {{ . }}}
          {{- end }}
    - {name: config, configMap: {name: {{ $name }}}}
    {{- if $tls.secret }}
    - {{ include "throng.tlsVolume" (list $tls.secret (or $servesPeers $tls.api)) | indent 6 | trim }}
    {{- end }}
    {{- if $browserSecret }}
    - {name: web-tls, secret: {secretName: {{ quote $browserSecret }}, defaultMode: 288}}
    {{- end }}
    {{- if $hasLevel }}
    {{- if not $values.level.volume }}{{ fail "level.file needs level.volume" }}{{ end }}
    - {{ merge (dict "name" "level") $values.level.volume | toJson }}
    {{- end }}
    {{- range $values.extraVolumes }}
    - {{ toJson . }}
    {{- end }}
{{- end }}

{{- define "throng.directorCommand" -}}
{{- $hasClusterPort := (include "throng.tls" . | fromJson).secret -}}
args:
  - director
  - --api=[::]:7700
  {{- if $hasClusterPort }}
  - --cluster-grpc=[::]:7701
  - --advertise=[$(POD_IP)]:7701
  {{- else }}
  - --advertise=[$(POD_IP)]:7700
  {{- end }}
  {{- with .Values.level.file }}
  - {{ printf "--level=/level/%s" . | quote }}
  {{- end }}
ports:
  - {name: grpc, containerPort: 7700}
  {{- if $hasClusterPort }}
  - {name: cluster, containerPort: 7701}
  {{- end }}
  - {name: http, containerPort: 7780}
{{- end }}

{{- define "throng.zoneCommand" -}}
args:
  - zone
  - --grpc=[::]:7701
  - --advertise=[$(POD_IP)]:7701
  - --threads={{ int .Values.zone.threads }}
ports:
  - {name: grpc, containerPort: 7701}
  - {name: http, containerPort: 7780}
{{- end }}

{{- define "throng.gatewayCommand" -}}
{{- $gateway := .Values.gateway -}}
{{- $most := int (ternary $gateway.autoscaling.maxReplicas $gateway.replicas $gateway.autoscaling.enabled) -}}
{{- if and $gateway.publicHost (ne $gateway.expose "NodePort") (gt $most 1) -}}
{{- fail (printf "gateway.publicHost with gateway.expose=%s would give %d gateways one address. Set gateway.expose=NodePort for a port each, or leave gateway.publicHost empty" $gateway.expose $most) -}}
{{- end -}}
{{- $browserPorts := include "throng.browserPorts" . | fromJsonArray -}}
args:
  - gateway
  - --udp=[::]:{{ int $gateway.port }}
  - --max-players={{ int $gateway.maxPlayers }}
  {{- if $gateway.publicHost }}
  - {{ printf "--public-host=%s" $gateway.publicHost | quote }}
  {{- else if ne $gateway.expose "LoadBalancer" }}
  - --kubernetes-node=$(NODE_NAME)
  {{- end }}
  {{- if ne $gateway.expose "hostPort" }}
  - --kubernetes-service=$(POD_NAME)
  {{- end }}
  {{- range $browserPorts }}
  - --{{ .name }}=[::]:{{ int .port }}
  {{- else }}
  - --websocket=off
  - --webtransport=off
  {{- end }}
  {{- if $browserPorts }}
  {{- with $gateway.browsers.webSocketUrl }}
  - {{ printf "--websocket-url=%s" . | quote }}
  {{- end }}
  {{- with $gateway.browsers.webTransportUrl }}
  - {{ printf "--webtransport-url=%s" . | quote }}
  {{- end }}
  {{- end }}
  {{- if include "throng.browserSecret" . }}
  - --web-cert-file=/web-tls/tls.crt
  - --web-key-file=/web-tls/tls.key
  {{- end }}
ports:
  - name: game
    protocol: UDP
    containerPort: {{ int $gateway.port }}
    {{- if eq $gateway.expose "hostPort" }}
    hostPort: {{ int $gateway.port }}
    {{- end }}
  {{- range $browserPorts }}
  - name: {{ .name }}
    protocol: {{ .protocol }}
    containerPort: {{ int .port }}
    {{- if eq $gateway.expose "hostPort" }}
    hostPort: {{ int .port }}
    {{- end }}
  {{- end }}
  - {name: http, containerPort: 7780}
{{- end }}
