{{- range $component := list "director" "zone" "gateway" }}
{{- $own := get $.Values $component }}
{{- $it := list $ $component }}
{{- $name := printf "%s-%s" (include "throng.name" $) $component }}
{{- $kind := ternary "StatefulSet" "Deployment" (eq $component "gateway") }}
{{- $scales := dig "autoscaling" "enabled" false $own }}
---
apiVersion: apps/v1
kind: {{ $kind }}
metadata: {{- include "throng.metadata" $it | nindent 2 }}
spec:
  {{- if not $scales }}
  replicas: {{ int $own.replicas }}
  {{- end }}
  {{- if eq $kind "StatefulSet" }}
  serviceName: {{ include "throng.name" $ }}-metrics
  podManagementPolicy: Parallel
  {{- else }}
  # Time for the others to hear of a new pod before the next one goes. A gateway's readiness probe does the same.
  minReadySeconds: 5
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  {{- end }}
  selector:
    matchLabels: {{- include "throng.selector" $it | nindent 6 }}
  template: {{- include "throng.servicePod" $it | nindent 4 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "throng.metadata" $it | nindent 2 }}
spec:
  maxUnavailable: 1
  # A pod that is not ready, such as one that started while Redis was down, has no players to protect.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "throng.selector" $it | nindent 6 }}
{{- if $scales }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {{- include "throng.metadata" $it | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: {{ $kind }}, name: {{ $name }}}
  minReplicas: {{ int $own.replicas }}
  maxReplicas: {{ int $own.autoscaling.maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: {{ int $own.autoscaling.targetCpuPercent }}}
  behavior:
    scaleDown:
      policies: [{type: Pods, value: 1, periodSeconds: 60}]
{{- end }}
{{- end }}
