image:
  repository: throng
  # The chart's appVersion if empty.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# A Secret with the keys ticket-key, cluster-token, api-token and, if Redis has a password, redis-password.
# If empty, a Job makes one in the cluster at the first install. Upgrades keep its values.
existingSecret: ""
# Change it to restart every service, one pod at a time, as after changing that Secret.
revision: ""

# The chart sets up no TLS if `env` or `config` has TLS settings of its own.
tls:
  # Encrypts the calls between directors, zone hosts and gateways. Services trust the certificate's authority even
  # while this is false, so changing it disconnects nobody.
  betweenServices: true
  # Also encrypts the API, the console, the probes and the metrics, with the same certificate.
  api: false
  # A Secret with the keys tls.crt, tls.key and ca.crt, as cert-manager writes it. A renewal needs no restart.
  existingSecret: ""
  # A DNS name that its certificate holds. If empty, that of the directors' Service: NAME-director.NAMESPACE.svc.
  serverName: ""
  # Without such a Secret, a Job makes an authority and a certificate in the cluster. Upgrades keep them.
  generate: true

# The text of a config file, for every service. Changing it changes the world only if it has movement settings.
config: ""
# Variables for every service, such as OTEL_EXPORTER_OTLP_ENDPOINT.
env: []
podAnnotations: {}
# For files that `env` names, such as certificates.
extraVolumes: []
extraVolumeMounts: []

level:
  # A path within the volume. The built-in level if empty.
  file: ""
  # Any volume source, such as {persistentVolumeClaim: {claimName: levels}}.
  volume: {}

redis:
  # An external Redis. If empty, the chart runs one. Its password goes in existingSecret.
  #   One server:      redis://redis:6379
  #   Sentinel:        redis+sentinel://sentinel-0:26379,sentinel-1:26379/mymaster
  #   A Redis Cluster: redis+cluster://redis-0.redis:6379,redis-1.redis:6379
  url: ""
  image: redis:7.4-alpine
  persistence:
    enabled: true
    size: 2Gi
    storageClass: ""
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {memory: 1Gi}

director:
  replicas: 2
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {memory: 1Gi}
  env: []
  nodeSelector: {}
  tolerations: []
  affinity: {}

zone:
  replicas: 2
  # One for each core that `resources` requests.
  threads: 1
  autoscaling:
    enabled: false
    maxReplicas: 10
    targetCpuPercent: 60
  resources:
    requests: {cpu: 500m, memory: 256Mi}
    limits: {memory: 2Gi}
  env: []
  nodeSelector: {}
  tolerations: []
  affinity: {}

gateway:
  replicas: 2
  maxPlayers: 10000
  # hostPort: `port` on the pod's node, so one gateway for each node.
  # NodePort or LoadBalancer: a Service of that type for each pod.
  expose: hostPort
  port: 7777
  # The first pod's NodePort; the others count up from it. Kubernetes chooses if it is 0.
  firstNodePort: 0
  # Replaces the address of the node or the load balancer, for every pod. Several gateways then need NodePort.
  publicHost: ""
  serviceAnnotations: {}
  # WebSocket and WebTransport, exposed in the same way as `port`.
  browsers:
    # auto: on, except with LoadBalancer, since not every cloud takes TCP and UDP on one Service.
    enabled: auto
    # TCP.
    webSocketPort: 7778
    # UDP.
    webTransportPort: 7443
    # The first pod's NodePort for WebSocket. The next is its WebTransport's, and so on. Kubernetes chooses if it is 0.
    firstNodePort: 0
    # A Secret with the keys tls.crt and tls.key, for the gateways' public names. HTTPS pages need it for WebSocket.
    tlsSecret: ""
    # Replace the URLs in tickets, such as wss://$(POD_NAME).play.example:7778.
    webSocketUrl: ""
    webTransportUrl: ""
  autoscaling:
    enabled: false
    maxReplicas: 10
    targetCpuPercent: 60
  resources:
    requests: {cpu: 500m, memory: 128Mi}
    limits: {memory: 1Gi}
  env: []
  nodeSelector: {}
  tolerations: []
  affinity: {}

networkPolicy:
  # The policy closes Redis and the ports between services to other pods, and leaves the players' ports open.
  # auto: the API, the console and the metrics are open too, as long as `apiClients` is empty.
  # true: those are open only to the peers below. false: no policy.
  enabled: auto
  # Peers that may reach the directors' API and console, besides this release's own pods.
  apiClients: []
  # Peers that may scrape metrics.
  scrapers: []

# These three need the Prometheus Operator, and Grafana's dashboard sidecar.
serviceMonitor:
  enabled: false
  labels: {}
prometheusRule:
  enabled: false
  labels: {}
dashboards:
  enabled: false
  labels: {grafana_dashboard: "1"}

loadtest:
  # Runs a Job at each install or upgrade.
  enabled: false
  # Over all shards.
  bots: 1000
  shards: 1
  duration: 5m
  # The shards start together, this long after the release. One that is later starts at once.
  startIn: 60s
  # Bots go to the gateways' pods, and not to their public addresses.
  direct: true
  args: []
  resources:
    requests: {cpu: "1", memory: 256Mi}
    limits: {memory: 2Gi}
