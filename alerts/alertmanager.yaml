# An Alertmanager config for schedwatch's alerts. Replace the webhooks with your own receivers.
route:
  receiver: platform-ticket
  # Never by workload: the jobs that share a cause and a queue make one notification.
  group_by: [cluster, alertname, system, group]
  group_wait: 30s
  group_interval: 5m
  repeat_interval: 4h
  routes:
    # Sent by the direct path only. Point it at a service that complains when the calls stop.
    - matchers: ['alertname="SchedwatchHeartbeat"']
      receiver: heartbeat
      group_interval: 1m
      repeat_interval: 1m

    - matchers: ['severity="info"']
      receiver: nobody

    # Only the platform can fix these. Fifty jobs behind one dead pool make one page, whoever owns them.
    # So do the gangs in one deadlock, which may belong to different teams.
    - matchers:
        - cause=~"no_scheduler|no_usable_nodes|am_limit|gang_deadlock|autoscaler_blocked|stranded_resources|offers_hoarded|offers_starved|fragmented|cluster_full"
      group_by: [cluster, alertname, system, pool]
      routes:
        - matchers: ['severity="critical"']
          receiver: platform-page

    # The rest go to the job's owner. Repeat this route for each team.
    - matchers: ['team="data"']
      receiver: data-ticket
      routes:
        - matchers: ['severity="critical"']
          receiver: data-page

    - matchers: ['severity="critical"']
      receiver: platform-page

inhibit_rules:
  # A pool that is dead or cannot grow explains why it is full. A warning must not mute a page.
  - source_matchers: ['cause=~"no_usable_nodes|autoscaler_blocked"', 'severity="critical"']
    target_matchers: ['cause=~"cluster_full|fragmented|insufficient_resources|offers_starved|unknown"']
    equal: [cluster, system, pool]

  # One job needs one alert while its severity changes.
  - source_matchers: ['severity="critical"', 'cause!=""']
    target_matchers: ['severity="warning"', 'cause!=""']
    equal: [cluster, system, pool, group, workload, cause]

receivers:
  - name: nobody
  - name: heartbeat
    webhook_configs: [{url: "http://127.0.0.1:5001/heartbeat", send_resolved: false}]
  - name: platform-page
    webhook_configs: [{url: "http://127.0.0.1:5001/platform-page"}]
  - name: platform-ticket
    webhook_configs: [{url: "http://127.0.0.1:5001/platform-ticket"}]
  - name: data-page
    webhook_configs: [{url: "http://127.0.0.1:5001/data-page"}]
  - name: data-ticket
    webhook_configs: [{url: "http://127.0.0.1:5001/data-ticket"}]
