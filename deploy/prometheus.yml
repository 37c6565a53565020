global:
  scrape_interval: 5s
  evaluation_interval: 15s
rule_files: [/etc/prometheus/rules/*.yaml]
scrape_configs:
  - job_name: throng
    # A stopped container stays on this list, and shows as down.
    static_configs:
      - targets: ["director:7780", "gateway1:7780", "gateway2:7780"]
    # A service's name resolves to its running containers only, so ThrongServiceDown counts them by `compose_service`.
    dns_sd_configs:
      - names: [zone]
        type: A
        port: 7780
        refresh_interval: 5s
    relabel_configs:
      - {source_labels: [__meta_dns_name], target_label: compose_service}
