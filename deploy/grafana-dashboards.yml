apiVersion: 1
providers:
  - name: Throng
    type: file
    options: {path: /etc/grafana/dashboards}
