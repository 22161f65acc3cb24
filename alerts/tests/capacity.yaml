rule_files: [../rules.yaml]

tests:
  - name: headroom warns after half an hour under a tenth, and not for GPUs or an empty pool
    interval: 1m
    input_series:
      - {series: 'schedwatch_allocatable{system="yarn",pool="a",resource="cpu"}', values: 100x50}
      - {series: 'schedwatch_headroom{system="yarn",pool="a",resource="cpu"}', values: 5x40 50x9}
      - {series: 'schedwatch_allocatable{system="yarn",pool="a",resource="gpus"}', values: 8x50}
      - {series: 'schedwatch_headroom{system="yarn",pool="a",resource="gpus"}', values: 0x50}
      - {series: 'schedwatch_allocatable{system="yarn",pool="empty",resource="cpu"}', values: 0x50}
      - {series: 'schedwatch_headroom{system="yarn",pool="empty",resource="cpu"}', values: 0x50}
    alert_rule_test:
      - {eval_time: 20m, alertname: SchedwatchHeadroomLow}
      - eval_time: 35m
        alertname: SchedwatchHeadroomLow
        exp_alerts:
          - exp_labels: {system: yarn, pool: a, resource: cpu, severity: info}
            exp_annotations:
              summary: Pool a on yarn is nearly out of cpu
              description: 5% is free, and it has been under 10% for half an hour.
              runbook_url: docs/runbooks.md#schedwatchheadroomlow
      - {eval_time: 45m, alertname: SchedwatchHeadroomLow}

  - name: two agents do not double the recorded figures, and no offers make no ratio
    interval: 1m
    input_series:
      - {series: 'schedwatch_mesos_offers_sent_total{framework="spark",instance="a"}', values: 0+120x10}
      - {series: 'schedwatch_mesos_offers_sent_total{framework="spark",instance="b"}', values: 900+120x10}
      - {series: 'schedwatch_mesos_offers_declined_total{framework="spark",instance="a"}', values: 0+60x10}
      - {series: 'schedwatch_mesos_offers_sent_total{framework="idle"}', values: 7x10}
      - {series: 'schedwatch_mesos_offers_declined_total{framework="idle"}', values: 7x10}
      - {series: 'schedwatch_yarn_containers_requested{queue="root.a",instance="a"}', values: 5x10}
      - {series: 'schedwatch_yarn_containers_requested{queue="root.a",instance="b"}', values: 5x10}
      - {series: 'schedwatch_yarn_containers_running{queue="root.a",instance="a"}', values: 2x10}
      - {series: 'schedwatch_yarn_containers_running{queue="root.a",instance="b"}', values: 2x10}
      - {series: 'schedwatch_yarn_containers_released_unused_total{queue="root.a",instance="a"}', values: 0+120x10}
      - {series: 'schedwatch_yarn_containers_released_unused_total{queue="root.a",instance="b"}', values: 0+120x10}
    promql_expr_test:
      - eval_time: 10m
        expr: round(100 * framework:schedwatch_mesos_offers_declined:ratio_rate5m)
        exp_samples: [{labels: '{framework="spark"}', value: 50}]
      - eval_time: 10m
        expr: round(queue:schedwatch_yarn_containers_shortfall:max)
        exp_samples: [{labels: '{queue="root.a"}', value: 3}]
      - eval_time: 10m
        expr: round(queue:schedwatch_yarn_containers_surplus:rate5m)
        exp_samples: [{labels: '{queue="root.a"}', value: 2}]
