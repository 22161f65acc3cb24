# A Prometheus config for one agent on the same machine.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [rules.yaml]

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["127.0.0.1:9093"]

scrape_configs:
  - job_name: schedwatch
    # Keeps schedwatch's `namespace` label where service discovery adds its own.
    honor_labels: true
    static_configs:
      - targets: ["127.0.0.1:19750"]
        labels:
          # If the agent also alerts directly, give it the same value with `--label`.
          cluster: main
