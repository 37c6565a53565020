{{- define "throng.botsPod" -}}
{{- $root := first . -}}
{{- $tls := include "throng.tls" $root | fromJson -}}
{{- $volumes := $root.Values.extraVolumes -}}
{{- $mounts := $root.Values.extraVolumeMounts -}}
{{- if $tls.api -}}
{{- $volumes = append $volumes (include "throng.tlsVolume" (list $tls.secret false) | fromYaml) -}}
{{- $mounts = append $mounts (include "throng.tlsMount" . | fromYaml) -}}
{{- end -}}
{{ include "throng.podSecurity" . }}
automountServiceAccountToken: false
restartPolicy: Never
volumes: {{ toJson $volumes }}
containers:
  - {{ include "throng.container" . | indent 4 | trim }}
    volumeMounts: {{ toJson $mounts }}
    env:
      - {name: THRONG_API, value: "{{ include "throng.name" $root }}-director:7700"}
      - {name: THRONG_DIRECT, value: {{ quote $root.Values.loadtest.direct }}}
      - name: THRONG_API_TOKEN
        valueFrom:
          secretKeyRef: {name: {{ include "throng.secret" $root }}, key: api-token}
      {{- if $tls.api }}
      - {name: THRONG_TLS_CA_FILE, value: /throng-tls/ca.crt}
      - {name: THRONG_TLS_SERVER_NAME, value: {{ quote $tls.serverName }}}
      {{- end }}
      {{- range $root.Values.env }}
      - {{ toJson . }}
      {{- end }}
{{- end -}}
apiVersion: v1
kind: Pod
metadata: {{- include "throng.metadata" (list . "test") | nindent 2 }}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation
spec: {{- include "throng.botsPod" (list . "test") | nindent 2 }}
      args:
        - loadtest
        - --bots=1
        - --duration=5s
        - --first-character=1999999
        - --threshold=disconnects<1
        - --threshold=ack_ms.max>0
      resources:
        requests: {cpu: 50m, memory: 128Mi}
        limits: {memory: 1Gi}
{{- with .Values.loadtest }}
{{- if .enabled }}
---
apiVersion: batch/v1
kind: Job
metadata:
  # A Job cannot be changed, so each revision has its own.
  name: {{ include "throng.name" $ }}-loadtest-{{ $.Release.Revision }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "throng.labels" (list $ "loadtest") | nindent 4 }}
spec:
  completionMode: Indexed
  completions: {{ int .shards }}
  parallelism: {{ int .shards }}
  backoffLimit: 0
  template:
    metadata:
      labels: {{- include "throng.labels" (list $ "loadtest") | nindent 8 }}
    spec: {{- include "throng.botsPod" (list $ "loadtest") | nindent 6 }}
          args:
            - loadtest
            - --bots={{ int .bots }}
            - {{ printf "--duration=%s" .duration | quote }}
            # Indexes count from 0, which stands for the last shard.
            - --shard=$(JOB_COMPLETION_INDEX)/{{ int .shards }}
            - --start-at={{ now | dateModify (printf "+%s" .startIn) | unixEpoch | printf "@%s" }}
            - --json=-
            {{- range .args }}
            - {{ quote . }}
            {{- end }}
          resources: {{ toJson .resources }}
{{- end }}
{{- end }}
