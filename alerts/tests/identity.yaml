rule_files: [../rules.yaml]

tests:
  - name: two replicas give one alert, which outlives either
    interval: 1m
    input_series:
      - {series: 'schedwatch_settled{instance="a"}', values: 1x2 stale}
      - {series: 'schedwatch_settled{instance="b"}', values: 1x9}
      - {series: 'schedwatch_finding_since_timestamp_seconds{cause="quota",instance="a",pod="a"}', values: 0x2 stale}
      - {series: 'schedwatch_finding_since_timestamp_seconds{cause="quota",instance="b",pod="b"}', values: 9x9}
    promql_expr_test:
      - eval_time: 1m
        expr: &stalls ALERTS{cause!=""}
        exp_samples: &firing
          - {labels: 'ALERTS{alertname="SchedwatchQuota",alertstate="firing",cause="quota"}', value: 1}
      - {eval_time: 8m, expr: *stalls, exp_samples: *firing}

  - name: a restart under a new address, and a slow rediscovery, leave no gap
    interval: 1m
    input_series:
      - {series: 'schedwatch_settled{instance="old"}', values: 1x2 stale}
      - {series: 'schedwatch_settled{instance="new"}', values: _x10 0x14 1x9}
      - {series: 'schedwatch_finding_since_timestamp_seconds{cause="quota",instance="old"}', values: 0x2 stale}
      - {series: 'schedwatch_finding_since_timestamp_seconds{cause="quota",instance="new"}', values: _x25 600x9}
    promql_expr_test:
      - eval_time: 30m
        expr: count_over_time(ALERTS{cause!=""}[1h])
        exp_samples:
          - {labels: '{alertname="SchedwatchQuota",alertstate="firing",cause="quota"}', value: 31}

  - name: a stall that ended during a restart resolves when the agent has settled
    interval: 1m
    input_series:
      - {series: schedwatch_settled, values: 1x2 0x4 1x9}
      - {series: 'schedwatch_finding_since_timestamp_seconds{cause="quota"}', values: 0x2 stale}
    promql_expr_test:
      - {eval_time: 7m, expr: *stalls, exp_samples: *firing}
      - {eval_time: 8m, expr: *stalls, exp_samples: []}

  - name: a blind agent resolves nothing, however long, and whatever other systems and clusters see
    interval: 1m
    input_series:
      - {series: schedwatch_settled, values: 1x2 0x200}
      - {series: 'schedwatch_settled{system="other"}', values: 1x200}
      - {series: 'schedwatch_settled{cluster="other"}', values: 1x200}
      - {series: 'schedwatch_finding_since_timestamp_seconds{cause="quota"}', values: 0x2 stale}
    promql_expr_test:
      - {eval_time: 3h, expr: *stalls, exp_samples: *firing}

  - name: the stalls of an agent that is gone for good lapse after an hour
    interval: 1m
    input_series:
      - {series: schedwatch_settled, values: 1x2 stale}
      - {series: 'schedwatch_finding_since_timestamp_seconds{cause="quota"}', values: 0x2 stale}
    promql_expr_test:
      - {eval_time: 55m, expr: *stalls, exp_samples: *firing}
      - {eval_time: 65m, expr: *stalls, exp_samples: []}
