config: |
  view_radius = 120
env: [{name: OTEL_EXPORTER_OTLP_ENDPOINT, value: "http://collector:4318"}]
podAnnotations: {team: game}
extraVolumes: [{name: ca, secret: {secretName: ca}}]
extraVolumeMounts: [{name: ca, mountPath: /ca}]
tls: {api: true}
level: {file: town.glb, volume: {persistentVolumeClaim: {claimName: levels}}}
redis: {persistence: {storageClass: fast}}
zone: {autoscaling: {enabled: true}}
gateway:
  expose: NodePort
  firstNodePort: 30777
  autoscaling: {enabled: true, maxReplicas: 3}
  browsers: {firstNodePort: 31000, tlsSecret: public, webSocketUrl: "wss://$(POD_NAME).play.example"}
networkPolicy: {enabled: true, apiClients: [{namespaceSelector: {}}], scrapers: [{podSelector: {}}]}
serviceMonitor: {enabled: true, labels: {release: monitoring}}
prometheusRule: {enabled: true}
dashboards: {enabled: true}
loadtest: {enabled: true, shards: 4, args: [--scenario=border]}
