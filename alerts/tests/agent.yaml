rule_files: [../rules.yaml]

tests:
  - name: a source is blind after two minutes, not for a blip, and recovers
    interval: 1m
    input_series:
      - {series: 'schedwatch_source_up{system="yarn",source="api",instance="a"}', values: 1 0 1 0x4 1x3}
      - {series: 'schedwatch_source_up{system="yarn",source="api",instance="b"}', values: 1x11}
    alert_rule_test:
      - {eval_time: 1m, alertname: SchedwatchSourceBlind}
      - eval_time: 6m
        alertname: SchedwatchSourceBlind
        exp_alerts:
          - exp_labels: {system: yarn, source: api, severity: warning}
            exp_annotations:
              summary: schedwatch cannot read the yarn api
              description: New stalls may go unseen, and known ones will not resolve. The status page has the error.
              runbook_url: docs/runbooks.md#schedwatchsourceblind
      - {eval_time: 8m, alertname: SchedwatchSourceBlind}

  - name: the quiet log of a standby master is not blind
    interval: 1m
    input_series:
      - {series: 'schedwatch_source_up{system="yarn",source="log"}', values: 1x10}
      - {series: 'schedwatch_source_active{system="yarn",source="log"}', values: 0x10}
    promql_expr_test:
      - {eval_time: 10m, expr: &firing 'ALERTS{alertstate="firing"}', exp_samples: []}

  - name: a cluster is absent when its last agent goes, until one returns
    interval: 1m
    input_series:
      - {series: 'schedwatch_source_up{cluster="prod",instance="a"}', values: 1 stale}
      - {series: 'schedwatch_source_up{cluster="prod",instance="b"}', values: 1x9 stale _x9 1x5}
      - {series: 'schedwatch_source_up{cluster="test"}', values: 1x25}
    promql_expr_test:
      - {eval_time: 13m, expr: *firing, exp_samples: []}
      - eval_time: 17m
        expr: *firing
        exp_samples:
          - {labels: 'ALERTS{alertname="SchedwatchAbsent",alertstate="firing",cluster="prod",severity="critical"}', value: 1}
      - {eval_time: 22m, expr: *firing, exp_samples: []}

  - name: an agent that was never scraped is absent
    interval: 1m
    promql_expr_test:
      - eval_time: 6m
        expr: *firing
        exp_samples:
          - {labels: 'ALERTS{alertname="SchedwatchAbsent",alertstate="firing",severity="critical"}', value: 1}

  - name: hidden jobs alert if they last
    interval: 1m
    input_series:
      - {series: schedwatch_source_up, values: 1x25}
      - {series: 'schedwatch_hidden_jobs{system="mesos"}', values: 0 2x19 0x5}
    promql_expr_test:
      - {eval_time: 10m, expr: *firing, exp_samples: []}
      - eval_time: 18m
        expr: *firing
        exp_samples:
          - {labels: 'ALERTS{alertname="SchedwatchJobsHidden",alertstate="firing",system="mesos",severity="warning"}', value: 1}
      - {eval_time: 22m, expr: *firing, exp_samples: []}

  - name: one overflow alerts for a quarter of an hour
    interval: 1m
    input_series:
      - {series: schedwatch_source_up, values: 1x30}
      - {series: 'schedwatch_overflow_total{limit="series"}', values: 0x5 1x25}
    promql_expr_test:
      - {eval_time: 5m, expr: *firing, exp_samples: []}
      - eval_time: 7m
        expr: *firing
        exp_samples:
          - {labels: 'ALERTS{alertname="SchedwatchOverflow",alertstate="firing",limit="series",severity="warning"}', value: 1}
      - {eval_time: 25m, expr: *firing, exp_samples: []}

  - name: a rejected config alerts unless it is soon mended
    interval: 1m
    input_series:
      - {series: schedwatch_source_up, values: 1x15}
      - {series: schedwatch_config_last_reload_successful, values: 1 0x9 1x5}
    promql_expr_test:
      - {eval_time: 3m, expr: *firing, exp_samples: []}
      - eval_time: 8m
        expr: *firing
        exp_samples:
          - {labels: 'ALERTS{alertname="SchedwatchConfigRejected",alertstate="firing",severity="warning"}', value: 1}
      - {eval_time: 12m, expr: *firing, exp_samples: []}
