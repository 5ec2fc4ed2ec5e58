# Scrapes Rollcall, and the instances that are registered with it. docs/monitoring.md explains the labels.
# If the server asks for credentials, add `authorization: {credentials_file: FILE}` to the first job and to each entry
# of http_sd_configs, or trust Prometheus's network.

global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: rollcall
    static_configs:
      # Every node of a cluster, not a load balancer.
      - targets: ["127.0.0.1:4171"]

  - job_name: services
    http_sd_configs:
      - url: http://127.0.0.1:4171/prometheus/services
        refresh_interval: 15s
    relabel_configs:
      # Only instances with the metadata prometheus.scrape=true. prometheus.path and prometheus.port may say where.
      - source_labels: [__meta_rollcall_metadata_prometheus_scrape]
        regex: "true"
        action: keep
      - source_labels: [__meta_rollcall_metadata_prometheus_path]
        regex: (/.*)
        target_label: __metrics_path__
      - source_labels: [__address__, __meta_rollcall_metadata_prometheus_port]
        regex: (.+):\d+;(\d+)
        replacement: $1:$2
        target_label: __address__
      - source_labels: [__meta_rollcall_service]
        target_label: service
      - source_labels: [__meta_rollcall_namespace]
        target_label: nacos_namespace
