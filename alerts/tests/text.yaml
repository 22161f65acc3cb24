rule_files: [../rules.yaml]

tests:
  - name: an alert gives the job, the wait, the numbers and a link
    interval: 1m
    input_series:
      - series: schedwatch_finding_since_timestamp_seconds{cluster="prod",system="kubernetes",pool="default",group="etl",team="data",workload="spark-pi",cause="request_too_large",severity="critical",job="schedwatch",instance="agent:19750"}
        values: 0x40
      - series: schedwatch_finding_asked{cluster="prod",system="kubernetes",pool="default",group="etl",team="data",workload="spark-pi",cause="request_too_large",resource="cpu",unit="cores"}
        values: 1x40
      - series: schedwatch_finding_best_free{cluster="prod",system="kubernetes",pool="default",group="etl",team="data",workload="spark-pi",cause="request_too_large",resource="cpu",unit="cores"}
        values: 0.592x40
    alert_rule_test:
      - eval_time: 38m
        alertname: SchedwatchRequestTooLarge
        exp_alerts:
          - exp_labels:
              {cluster: prod, system: kubernetes, pool: default, group: etl, team: data, workload: spark-pi,
               cause: request_too_large, severity: critical}
            exp_annotations:
              summary: "spark-pi in etl: its request is too large for any node"
              description: >-
                spark-pi on kubernetes, pool default, has been in this state for 38m 0s.
                It asks 1 CPU; the roomiest node has 0.592 free.
              status_url: http://agent:19750/?system=kubernetes&group=etl&workload=spark-pi
              runbook_url: docs/runbooks.md#schedwatchrequesttoolarge

  - name: bytes are readable, a cap is called a cap, and an awkward name breaks nothing
    interval: 1m
    input_series:
      - series: schedwatch_finding_since_timestamp_seconds{system="yarn",pool="default",group="root.a",workload="a \"b\" & c",cause="quota",severity="warning",instance="agent:19750"}
        values: 0x5
      - series: schedwatch_finding_asked{system="yarn",pool="default",group="root.a",workload="a \"b\" & c",cause="quota",resource="memory",unit="bytes"}
        values: 2147483648x5
      - series: schedwatch_finding_best_free{system="yarn",pool="default",group="root.a",workload="a \"b\" & c",cause="quota",resource="memory",unit="bytes"}
        values: 536870912x5
    alert_rule_test:
      - eval_time: 5m
        alertname: SchedwatchQuota
        exp_alerts:
          - exp_labels: {system: yarn, pool: default, group: root.a, workload: a "b" & c, cause: quota, severity: warning}
            exp_annotations:
              summary: 'a "b" & c in root.a: a quota or limit refuses it'
              description: >-
                a "b" & c on yarn, pool default, has been in this state for 5m 0s.
                It asks 2GiB memory; the cap has 512MiB free.
              status_url: http://agent:19750/?system=yarn&group=root.a&workload=a+%22b%22+%26+c
              runbook_url: docs/runbooks.md#schedwatchquota

  - name: where the ask is unknown, no number is made up
    interval: 1m
    input_series:
      - series: schedwatch_finding_since_timestamp_seconds{system="mesos",pool="default",group="*",workload="Spark shell",cause="offers_declined",severity="warning",instance="agent:19750"}
        values: 0x20
    alert_rule_test:
      - eval_time: 20m
        alertname: SchedwatchOffersDeclined
        exp_alerts:
          - exp_labels:
              {system: mesos, pool: default, group: "*", workload: Spark shell, cause: offers_declined, severity: warning}
            exp_annotations:
              summary: "Spark shell in *: it declines every offer"
              description: Spark shell on mesos, pool default, has been in this state for 20m 0s.
              status_url: http://agent:19750/?system=mesos&group=%2A&workload=Spark+shell
              runbook_url: docs/runbooks.md#schedwatchoffersdeclined
