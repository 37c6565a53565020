{{- if not .Values.redis.url }}
{{- $it := list . "redis" }}
{{- $persistence := .Values.redis.persistence -}}
apiVersion: v1
kind: Service
metadata: {{- include "throng.metadata" $it | nindent 2 }}
spec:
  selector: {{- include "throng.selector" $it | nindent 4 }}
  ports:
    - {name: redis, port: 6379}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {{- include "throng.metadata" $it | nindent 2 }}
spec:
  serviceName: {{ include "throng.name" . }}-redis
  selector:
    matchLabels: {{- include "throng.selector" $it | nindent 6 }}
  template:
    metadata:
      # With no version among them, so that an upgrade of Throng does not restart it.
      labels: {{- include "throng.selector" $it | nindent 8 }}
    spec:
      {{- include "throng.podSecurity" $it | nindent 6 }}
      automountServiceAccountToken: false
      containers:
        - name: redis
          image: {{ .Values.redis.image | quote }}
          {{- include "throng.containerSecurity" $it | nindent 10 }}
          command: [redis-server, --appendonly, "yes", --dir, /data, --requirepass, $(REDISCLI_AUTH)]
          env:
            - name: REDISCLI_AUTH
              valueFrom:
                secretKeyRef: {name: {{ include "throng.secret" . }}, key: redis-password}
          ports:
            - {name: redis, containerPort: 6379}
          resources: {{ toJson .Values.redis.resources }}
          readinessProbe:
            exec: {command: [sh, -c, "redis-cli ping | grep -q PONG"]}
            periodSeconds: 3
            timeoutSeconds: 3
          livenessProbe:
            tcpSocket: {port: redis}
          volumeMounts:
            - {name: data, mountPath: /data}
  {{- if $persistence.enabled }}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: {{ $persistence.size | quote }}}}
        {{- with $persistence.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
  {{- else }}
      volumes:
        - {name: data, emptyDir: {}}
  {{- end }}
{{- end }}
