# Who is told, and when. Add these keys to any of the other examples.
kubernetes:
  enabled: true

# Only for alerting without Prometheus. List every peer, not a load balancer.
alertmanager:
  urls:
    - https://alertmanager-1.example.com:9093
    - https://alertmanager-2.example.com:9093
  http:
    bearer_token_file: alertmanager-token
labels:
  cluster: main
external_url: https://schedwatch.example.com

# TLS and passwords for the status page and /metrics.
web_config_file: web/config.yaml

# Reloaded when this file changes, or on SIGHUP.
policy:
  # The first rule that matches and sets a value supplies it.
  budgets:
    - group: "nightly-*"
      after: 2h
    - group: "dev-*"
      severity: warning
    - cause: coordinator_deadlock
      after: 3m

  teams:
    # A pod label, or a YARN tag written `team:data`. It wins over `groups`.
    label: team
    groups:
      "etl-*": data
    default: platform

  # An ignored job never alerts, but still shows and still counts as a holder.
  ignore:
    - group: load-test
      reason: It fills the cluster on purpose.
    - name: "gpu-trial-*"
      cause: resource_absent
      reason: The GPU nodes are on order.
      until: 2027-03-01
