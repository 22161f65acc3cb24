# The demo with Prometheus, Alertmanager and Grafana, on this machine's loopback only:
#   docker compose --file deploy/compose/compose.yaml up
name: schedwatch
services:
  schedwatch:
    build: {context: ../.., dockerfile: deploy/Dockerfile}
    command: [demo, --listen, "0.0.0.0:19750"]
    read_only: true
    tmpfs: ["/tmp:mode=1777"]
    cap_drop: [ALL]
    ports: ["127.0.0.1:19750:19750"]

  prometheus:
    image: prom/prometheus:v3.5.0
    volumes:
      - ./prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ../../alerts/rules.yaml:/etc/prometheus/rules.yaml:ro
    ports: ["127.0.0.1:9090:9090"]

  # The example's webhooks lead nowhere. Look at the alerts in its own page.
  alertmanager:
    image: prom/alertmanager:v0.28.1
    volumes:
      - ../../alerts/alertmanager.yaml:/etc/alertmanager/alertmanager.yml:ro
    ports: ["127.0.0.1:9093:9093"]

  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/dashboards/overview.json
    volumes:
      - ./grafana-datasource.yaml:/etc/grafana/provisioning/datasources/schedwatch.yaml:ro
      - ./grafana-dashboards.yaml:/etc/grafana/provisioning/dashboards/schedwatch.yaml:ro
      - ../../dashboards:/etc/dashboards:ro
    ports: ["127.0.0.1:3000:3000"]
