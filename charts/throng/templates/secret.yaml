{{- $tls := include "throng.tls" . | fromJson }}
{{- if or (not .Values.existingSecret) $tls.generates }}
{{- $name := include "throng.name" . }}
{{- $it := list . "keygen" }}
{{- $stored := lookup "v1" "Secret" .Release.Namespace $name }}
{{- /* Chart 0.1.0 made the Secret a part of the release. Helm would delete such a one if it were left out. */}}
{{- if and (not .Values.existingSecret) (eq (dig "metadata" "annotations" "meta.helm.sh/release-name" "" $stored) .Release.Name) }}
---
apiVersion: v1
kind: Secret
metadata: {{- include "throng.metadata" (list . "") | nindent 2 }}
data: {{ toJson $stored.data }}
{{- end }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "throng.keygenMetadata" (list . -3) | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "throng.keygenMetadata" (list . -3) | nindent 2 }}
rules:
  # Kubernetes cannot limit `create` to a name.
  - {apiGroups: [""], resources: [secrets], verbs: [create]}
  {{- if not .Values.existingSecret }}
  - {apiGroups: [""], resources: [secrets], verbs: [get, patch], resourceNames: [{{ $name }}]}
  {{- end }}
  {{- if $tls.generates }}
  - {apiGroups: [""], resources: [secrets], verbs: [get], resourceNames: [{{ $tls.secret }}]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "throng.keygenMetadata" (list . -2) | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}-keygen}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}-keygen, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: batch/v1
kind: Job
metadata: {{- include "throng.keygenMetadata" (list . -1) | nindent 2 }}
spec:
  backoffLimit: 3
  # `kubectl apply` knows no hooks, and cannot change a Job that is still there.
  ttlSecondsAfterFinished: 300
  template:
    metadata:
      # A mesh's sidecar would keep the Job from ending.
      labels: {{- include "throng.labels" $it | nindent 8 }}
        sidecar.istio.io/inject: "false"
      annotations: {linkerd.io/inject: disabled}
    spec: {{- include "throng.podSecurity" $it | nindent 6 }}
      serviceAccountName: {{ $name }}-keygen
      restartPolicy: Never
      nodeSelector: {{ toJson .Values.director.nodeSelector }}
      tolerations: {{ toJson .Values.director.tolerations }}
      containers:
        - {{ include "throng.container" $it | indent 10 | trim }}
          args:
            - keygen
            {{- if not .Values.existingSecret }}
            - --kubernetes-secret={{ $name }}
            {{- end }}
            {{- if $tls.generates }}
            - --kubernetes-tls-secret={{ $tls.secret }}
            - --certificate-names={{ include "throng.certificateNames" . }}
            {{- end }}
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 128Mi}
{{- end }}
