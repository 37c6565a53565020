global:
  scrape_interval: 5s
  evaluation_interval: 15s
rule_files: [/etc/prometheus/rules/*.yaml]
scrape_configs:
  - job_name: throng
    # A service's name resolves to all of its containers.
    dns_sd_configs:
      - names: [director, zone, gateway1, gateway2]
        type: A
        port: 7780
        refresh_interval: 5s
