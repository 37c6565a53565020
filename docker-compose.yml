# A whole cluster with its monitoring. docs/deploy.md lists the variables.

x-throng: &throng
  image: ${THRONG_IMAGE:-throng:local}
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  volumes: ["secrets:/secrets:ro"]
  depends_on:
    secrets: {condition: service_completed_successfully}
    redis: {condition: service_healthy}
  healthcheck:
    test: [CMD, throng, ready, "http://127.0.0.1:7780"]
    interval: 2s
    start_period: 60s

x-environment: &environment
  THRONG_REDIS: redis://redis:6379
  THRONG_REDIS_PASSWORD_FILE: /secrets/redis-password
  THRONG_HTTP: 0.0.0.0:7780
  THRONG_TICKET_KEY_FILE: /secrets/ticket-key
  THRONG_CLUSTER_TOKEN_FILE: /secrets/cluster-token
  THRONG_API_TOKEN_FILE: /secrets/api-token
  THRONG_TRACE: ${THRONG_TRACE:-0.01%}
  OTEL_EXPORTER_OTLP_ENDPOINT: http://jaeger:4317
  OTEL_EXPORTER_OTLP_PROTOCOL: grpc
  OTEL_METRICS_EXPORTER: none

services:
  secrets:
    image: ${THRONG_IMAGE:-throng:local}
    build:
      context: .
      args: [BUILD_IMAGE, RUNTIME_IMAGE]
    command: [keygen, --folder, /secrets]
    environment: [THRONG_TICKET_KEY, THRONG_CLUSTER_TOKEN, THRONG_API_TOKEN]
    network_mode: none
    volumes: ["secrets:/secrets"]

  redis:
    image: ${REDIS_IMAGE:-redis:7.4-alpine}
    # The password goes in on standard input, where `ps` does not show it. The image's own script gives up root.
    command:
      - sh
      - -ec
      - |
        password=$$(cat /secrets/redis-password)
        exec $$(command -v docker-entrypoint.sh) redis-server - --appendonly yes --dir /data <<END
        requirepass $$password
        END
    restart: unless-stopped
    volumes: ["redis:/data", "secrets:/secrets:ro"]
    depends_on:
      secrets: {condition: service_completed_successfully}
    healthcheck:
      test: [CMD-SHELL, "REDISCLI_AUTH=$$(cat /secrets/redis-password) redis-cli ping | grep -q PONG"]
      interval: 2s
      start_period: 60s

  director:
    <<: *throng
    command: [director, --api, "0.0.0.0:7700"]
    environment:
      <<: *environment
      THRONG_LEVEL: ${THRONG_LEVEL:-}
      THRONG_MAX_VISIBLE:
    # The level is mounted where the same path finds it from here.
    working_dir: /
    volumes:
      - secrets:/secrets:ro
      - type: bind
        source: ${THRONG_LEVEL:-./deploy}
        target: /${THRONG_LEVEL:-unused}
        read_only: true
    ports: ["127.0.0.1:${THRONG_API_PORT:-7700}:7700", "127.0.0.1:${THRONG_CONSOLE_PORT:-7780}:7780"]

  zone:
    <<: *throng
    command: [zone, --grpc, "0.0.0.0:7701"]
    environment: *environment
    deploy: {replicas: 2}

  gateway1:
    <<: *throng
    command:
      - gateway
      - --udp=0.0.0.0:7777
      - --advertise=${THRONG_PUBLIC_HOST:-127.0.0.1}:${THRONG_UDP_PORT_1:-7777}
      - --webtransport=0.0.0.0:${THRONG_WEBTRANSPORT_PORT_1:-7443}
    environment: *environment
    ports:
      - ${THRONG_UDP_PORT_1:-7777}:7777/udp
      - ${THRONG_UDP_PORT_1:-7777}:7777/tcp
      - ${THRONG_WEBTRANSPORT_PORT_1:-7443}:${THRONG_WEBTRANSPORT_PORT_1:-7443}/udp

  gateway2:
    <<: *throng
    command:
      - gateway
      - --udp=0.0.0.0:7777
      - --advertise=${THRONG_PUBLIC_HOST:-127.0.0.1}:${THRONG_UDP_PORT_2:-7778}
      - --webtransport=0.0.0.0:${THRONG_WEBTRANSPORT_PORT_2:-7444}
    environment: *environment
    ports:
      - ${THRONG_UDP_PORT_2:-7778}:7777/udp
      - ${THRONG_UDP_PORT_2:-7778}:7777/tcp
      - ${THRONG_WEBTRANSPORT_PORT_2:-7444}:${THRONG_WEBTRANSPORT_PORT_2:-7444}/udp

  loadtest:
    <<: *throng
    profiles: [loadtest]
    restart: "no"
    entrypoint: [throng, loadtest]
    command: [--bots, "200", --duration, 60s]
    environment:
      <<: *environment
      THRONG_API: http://director:7700
      THRONG_DIRECT: "true"
      THRONG_TRACE: ${THRONG_TRACE:-1%}
    healthcheck: {disable: true}
    depends_on:
      director: {condition: service_healthy}
      zone: {condition: service_healthy}
      gateway1: {condition: service_healthy}
      gateway2: {condition: service_healthy}

  jaeger:
    image: ${JAEGER_IMAGE:-jaegertracing/jaeger:2.5.0}
    restart: unless-stopped
    # It keeps traces in memory.
    mem_limit: 2g
    ports: ["127.0.0.1:${JAEGER_PORT:-16686}:16686"]

  prometheus:
    image: ${PROMETHEUS_IMAGE:-prom/prometheus:v3.5.0}
    restart: unless-stopped
    volumes:
      - ./deploy/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./charts/throng/rules:/etc/prometheus/rules:ro
      - prometheus:/prometheus
    ports: ["127.0.0.1:${PROMETHEUS_PORT:-9090}:9090"]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]
      interval: 10s

  grafana:
    # The `move` dashboard needs a variable in a Jaeger query's trace id, which 12.1 does not fill in.
    image: ${GRAFANA_IMAGE:-grafana/grafana:12.4.3}
    restart: unless-stopped
    environment:
      # Anyone on this machine may look, and nobody may log in, so there is no password to ship.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/cluster.json
    volumes:
      - ./deploy/grafana-datasources.yml:/etc/grafana/provisioning/datasources/throng.yml:ro
      - ./deploy/grafana-dashboards.yml:/etc/grafana/provisioning/dashboards/throng.yml:ro
      - ./charts/throng/dashboards:/etc/grafana/dashboards:ro
    ports: ["127.0.0.1:${GRAFANA_PORT:-3000}:3000"]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]
      interval: 10s

volumes:
  secrets:
  redis:
  prometheus:
