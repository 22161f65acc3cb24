# What release 0.1.0 (9569c2a) gave its users to depend on. Nothing here may go or change.
# Do not edit it to make a test pass. A later release gets a file of its own.

# Each must be accepted as a command line.
commands:
  - --version
  - -V
  - -h
  - help run
  - demo --listen 127.0.0.1:0
  - completions bash
  - completions elvish
  - completions fish
  - completions powershell
  - completions zsh
  - explain FILE DIR -
  - explain --format text
  - explain --format json
  - explain --format metrics
  - run --listen 127.0.0.1:0
  - run --interval 15s
  - run --stall-after 1h30m
  - run --from-start
  - run --alertmanager URL --alertmanager URL
  - run --label a=b --label c=d
  - run --web-config-file FILE
  - run --config FILE
  - run --mesos URL --mesos URL --mesos-log PATH
  - run --yarn URL --yarn URL --yarn-log PATH
  - run --kubernetes --kubeconfig FILE --kubernetes-log PATH
  - explain --config FILE
  - explain --mesos URL --mesos URL --mesos-log PATH
  - explain --yarn URL --yarn URL --yarn-log PATH
  - explain --kubernetes --kubeconfig FILE --kubernetes-log PATH
  - check --config FILE
  - check --mesos URL --mesos URL --mesos-log PATH
  - check --yarn URL --yarn URL --yarn-log PATH
  - check --kubernetes --kubeconfig FILE --kubernetes-log PATH

# Paths start at tests/fixtures.
exit_codes:
  explain yarn/healthy: 0
  explain agent/kubernetes/dump.json: 1
  explain yarn/leaked-requests: 1 # degraded
  explain absent.json: 2
  explain --format absent: 2
  explain agent/kubernetes/describe-nodes.txt: 3
  check --mesos-log agent/mesos/master.log: 0
  check --mesos-log absent.log: 1
  check --config absent.yaml: 2
  run --config absent.yaml: 2
exit_codes_on_signals: {TERM: 0, INT: 0}

# Every key. It must parse; none of its files or servers is opened.
config:
  listen: 127.0.0.1:0
  interval: 15s
  stall_after: 10m
  from_start: true
  labels: {cluster: main}
  external_url: https://schedwatch.invalid
  runbook_url: https://runbooks.invalid
  web_config_file: web.yaml
  mesos:
    urls: ["https://master.invalid:5050"]
    log: master.log
    services: ["marathon*"]
    needs:
      - {framework: "nightly-*", cpu: 4, memory: 6GB, disk: 512MB, gpus: 1, ports: 2, tasks: 8}
      - {framework: ingest, cpus: 0.5, mem: 1536MB}
    http:
      timeout: 10s
      max_reply_bytes: 1000000
      ca_file: ca.pem
      cert_file: client.pem
      key_file: client.key
      username: monitor
      password_file: password
      bearer_token_file: token
      kerberos: false
  yarn:
    urls: ["https://rm.invalid:8090"]
    log: rm.log
    user: monitor
    http:
      timeout: 10s
      max_reply_bytes: 1000000
      ca_file: ca.pem
      cert_file: client.pem
      key_file: client.key
      username: monitor
      password_file: password
      bearer_token_file: token
      kerberos: false
  kubernetes:
    enabled: true
    kubeconfig: kubeconfig
    context: main
    log: scheduler.log
    pool_label: pool
  alertmanager:
    urls: ["https://alertmanager.invalid:9093"]
    http:
      timeout: 10s
      max_reply_bytes: 1000000
      ca_file: ca.pem
      cert_file: client.pem
      key_file: client.key
      username: monitor
      password_file: password
      bearer_token_file: token
      kerberos: false
  metrics: {node_headroom: true}
  policy:
    budgets:
      - {system: mesos, group: "dev-*", after: 1h, severity: info}
      - {system: yarn, severity: warning}
      - {system: kubernetes, severity: critical}
      - {cause: no_scheduler, after: 5m}
      - {cause: no_usable_nodes, after: 5m}
      - {cause: volume, after: 5m}
      - {cause: placement, after: 5m}
      - {cause: resource_absent, after: 5m}
      - {cause: request_too_large, after: 5m}
      - {cause: quota, after: 5m}
      - {cause: am_limit, after: 5m}
      - {cause: coordinator_deadlock, after: 5m}
      - {cause: stranded_resources, after: 5m}
      - {cause: autoscaler_blocked, after: 5m}
      - {cause: offers_hoarded, after: 5m}
      - {cause: offers_starved, after: 5m}
      - {cause: offers_declined, after: 5m}
      - {cause: fragmented, after: 5m}
      - {cause: cluster_full, after: 5m}
      - {cause: insufficient_resources, after: 5m}
      - {cause: over_allocation, after: 5m}
      - {cause: not_resources, after: 5m}
      - {cause: unknown, after: 5m}
    teams: {label: team, groups: {"etl-*": data}, default: platform}
    ignore:
      - system: yarn
        group: root.test
        cause: quota
        name: "soak-*"
        user: alice
        labels: {tier: "test*"}
        reason: load tests
        until: "2027-01-31"

# Each must load, beside a certificate and its key.
web_configs:
  - tls_server_config: {cert_file: cert.pem, key_file: key.pem, client_auth_type: NoClientCert, min_version: TLS12}
    basic_auth_users: {prometheus: "$2b$04$abcdefghijklmnopqrstuuw84ri8rZhg76MlXdEfW3l8WxMZx6diS"}
  - tls_server_config:
      {cert_file: cert.pem, key_file: key.pem, client_ca_file: cert.pem, client_auth_type: VerifyClientCertIfGiven}
  - tls_server_config:
      cert_file: cert.pem
      key_file: key.pem
      client_ca_file: cert.pem
      client_auth_type: RequireAndVerifyClientCert
      min_version: TLS13

# Each answers 200 with this content type.
routes:
  /: text/html
  /metrics: text/plain; version=0.0.4
  /api/v1/report: application/json
  /-/healthy: text/plain
  /-/ready: text/plain
# Links in alerts narrow the status page by these.
page_parameters: [id, system, group, workload, q]

# The fields of the report. `[]` stands for each item of a list. The first type of each must occur.
report_fields:
  verdict: string
  time: string or null
  missing[]: string
  notes[]: string
  nodes[].system: string
  nodes[].name: string
  nodes[].pool: string
  nodes[].usable: boolean
  nodes[].problem: string or null
  nodes[].allocatable: object
  nodes[].allocatable.cpu: number or absent
  nodes[].allocatable.memory: number or absent
  nodes[].free: object or null
  nodes[].free.cpu: number or absent
  nodes[].free.memory: number or absent
  sources[].system: string
  sources[].source: string
  sources[].up: boolean
  sources[].active: boolean
  sources[].last_success: string or null
  sources[].error: string or null
  findings[].id: string
  findings[].system: string
  findings[].cause: string
  findings[].state: string
  findings[].confidence: string
  findings[].severity: string or null
  findings[].stale: boolean
  findings[].ignored: string or null
  findings[].pool: string
  findings[].team: string or null
  findings[].job: object or null
  findings[].job.id: string
  findings[].job.name: string
  findings[].job.group: string
  findings[].workload: string
  findings[].waiting[]: string
  findings[].since: string or null
  findings[].resource: string or null
  findings[].summary: string
  findings[].asked: object or null
  findings[].asked.cpu: number or absent
  findings[].asked.memory: number or absent
  findings[].closest[].system: string
  findings[].closest[].name: string
  findings[].closest[].pool: string
  findings[].closest[].usable: boolean
  findings[].closest[].problem: null or string # the closest nodes are usable ones
  findings[].closest[].allocatable: object
  findings[].closest[].allocatable.cpu: number or absent
  findings[].closest[].allocatable.memory: number or absent
  findings[].closest[].free: object or null
  findings[].closest[].free.cpu: number or absent
  findings[].closest[].free.memory: number or absent
  findings[].evidence[].text: string
  findings[].evidence[].source: string or null
  findings[].evidence[].line: number or null
  findings[].evidence[].time: string or null
  findings[].holders[].job: string
  findings[].holders[].name: string
  findings[].holders[].held: object
  findings[].holders[].held.cpu: number or absent
  findings[].holders[].held.memory: number or absent
  findings[].holders[].since: string or null
  findings[].fixes[].text: string
  findings[].fixes[].setting: string or null
  findings[].fixes[].lower_to: object or null
  findings[].fixes[].lower_to.cpu: number or absent
  findings[].fixes[].lower_to.memory: number or absent
  findings[].confirm: string or null

report_values:
  verdict: [stuck, degraded, cannot_tell, clear]
  nodes[].system: [mesos, yarn, kubernetes]
  sources[].system: [mesos, yarn, kubernetes]
  sources[].source: [api, log]
  findings[].system: [mesos, yarn, kubernetes]
  findings[].state: [waiting, degraded, stalled, impossible]
  findings[].confidence: [likely, proven]
  findings[].severity: [info, warning, critical]
  findings[].resource: [cpu, memory]
  findings[].cause:
    - no_scheduler
    - no_usable_nodes
    - volume
    - placement
    - resource_absent
    - request_too_large
    - quota
    - am_limit
    - coordinator_deadlock
    - stranded_resources
    - autoscaler_blocked
    - offers_hoarded
    - offers_starved
    - offers_declined
    - fragmented
    - cluster_full
    - insufficient_resources
    - over_allocation
    - not_resources
    - unknown

# A metric may gain no label: that would split the series that people's queries match.
metrics:
  schedwatch_mesos_offers_sent_total: {type: counter, labels: [framework]}
  schedwatch_mesos_offers_declined_total: {type: counter, labels: [framework]}
  schedwatch_mesos_offers_accepted_total: {type: counter, labels: [framework]}
  schedwatch_mesos_offers_rescinded_total: {type: counter, labels: [framework]}
  schedwatch_mesos_tasks_launched_total: {type: counter, labels: [framework]}
  schedwatch_yarn_containers_requested: {type: gauge, labels: [queue]}
  schedwatch_yarn_containers_running: {type: gauge, labels: [queue]}
  schedwatch_yarn_containers_pending: {type: gauge, labels: [queue]}
  schedwatch_yarn_containers_allocated_total: {type: counter, labels: [queue]}
  schedwatch_yarn_containers_released_unused_total: {type: counter, labels: [queue]}
  schedwatch_kubernetes_pending_pods: {type: gauge, labels: [namespace, reason]}
  schedwatch_allocatable: {type: gauge, labels: [system, pool, resource, unit]}
  schedwatch_headroom: {type: gauge, labels: [system, pool, resource, unit]}
  schedwatch_headroom_node_max: {type: gauge, labels: [system, pool, resource, unit]}
  schedwatch_node_headroom: {type: gauge, labels: [system, pool, resource, unit, node]}
  schedwatch_findings: {type: gauge, labels: [system, group, cause, state]}
  schedwatch_finding_since_timestamp_seconds: {type: gauge, labels: [system, pool, group, team, workload, cause, severity]}
  schedwatch_finding_asked: {type: gauge, labels: [system, pool, group, team, workload, cause, severity, resource, unit]}
  schedwatch_finding_best_free: {type: gauge, labels: [system, pool, group, team, workload, cause, severity, resource, unit]}
  schedwatch_hidden_jobs: {type: gauge, labels: [system]}
  schedwatch_settled: {type: gauge, labels: [system]}
  schedwatch_source_up: {type: gauge, labels: [system, source]}
  schedwatch_source_active: {type: gauge, labels: [system, source]}
  schedwatch_source_last_success_timestamp_seconds: {type: gauge, labels: [system, source]}
  schedwatch_source_errors_total: {type: counter, labels: [system, source]}
  schedwatch_log_lines_total: {type: counter, labels: [system]}
  schedwatch_overflow_total: {type: counter, labels: [limit]}
  schedwatch_diagnosis_duration_seconds: {type: gauge, labels: [system]}
  schedwatch_config_last_reload_successful: {type: gauge, labels: []}
  schedwatch_build_info: {type: gauge, labels: [version]}
metrics_on_linux:
  process_cpu_seconds_total: {type: counter, labels: []}
  process_max_fds: {type: gauge, labels: []}
  process_open_fds: {type: gauge, labels: []}
  process_resident_memory_bytes: {type: gauge, labels: []}
  process_start_time_seconds: {type: gauge, labels: []}
  process_threads: {type: gauge, labels: []}
  process_virtual_memory_bytes: {type: gauge, labels: []}

alerts:
  - SchedwatchNoScheduler
  - SchedwatchNoUsableNodes
  - SchedwatchVolume
  - SchedwatchPlacement
  - SchedwatchResourceAbsent
  - SchedwatchRequestTooLarge
  - SchedwatchQuota
  - SchedwatchAmLimit
  - SchedwatchCoordinatorDeadlock
  - SchedwatchStrandedResources
  - SchedwatchAutoscalerBlocked
  - SchedwatchOffersHoarded
  - SchedwatchOffersStarved
  - SchedwatchOffersDeclined
  - SchedwatchFragmented
  - SchedwatchClusterFull
  - SchedwatchInsufficientResources
  - SchedwatchOverAllocation
  - SchedwatchUnknown
  - SchedwatchSourceBlind
  - SchedwatchAbsent
  - SchedwatchJobsHidden
  - SchedwatchOverflow
  - SchedwatchConfigRejected
  - SchedwatchHeadroomLow

recording_rules:
  - workload:schedwatch_finding_since_timestamp_seconds:min
  - pool:schedwatch_headroom:ratio
  - framework:schedwatch_mesos_offers_declined:ratio_rate5m
  - queue:schedwatch_yarn_containers_shortfall:max
  - queue:schedwatch_yarn_containers_surplus:rate5m

dashboard_uids: [schedwatch-overview, schedwatch-mesos, schedwatch-yarn, schedwatch-kubernetes]
