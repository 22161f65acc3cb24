//! Far more names than the caps allow.

use serde_json::{Value, json};

use crate::harness::{Agent, ApiServer, File, Master, Server, eventually, mesos_lines, pending_pod};

const NAMES: u32 = 1000;

/// Digits would be taken for the suffix of one run of a workload.
fn name(number: u32) -> String {
    let letters = number.to_string().bytes().map(|digit| char::from(digit - b'0' + b'a')).collect::<String>();
    format!("name{letters}")
}

fn busy_yarn() -> Master {
    let master = Master::healthy_yarn();
    let queue = |at| json!({"queueName": name(at), "queuePath": format!("root.{}", name(at)), "type": "capacitySchedulerLeafQueueInfo"});
    master.edit("scheduler", |answer| {
        answer["scheduler"]["schedulerInfo"]["queues"]["queue"]
            .as_array_mut()
            .unwrap()
            .extend((0..NAMES).map(queue));
    });
    let bean = |at| {
        let bean_name = format!("Hadoop:service=ResourceManager,name=QueueMetrics,q0=root,q1={}", name(at));
        json!({"name": bean_name, "tag.Queue": format!("root.{}", name(at)), "AggregateContainersAllocated": 1})
    };
    master.edit("jmx", |jmx| jmx["beans"] = (0..NAMES).map(bean).collect());
    master
}

fn small_node(at: u32) -> Value {
    json!({
        "kind": "Node",
        "metadata": {"name": name(at), "labels": {"pool": name(at)}},
        "status": {
            "allocatable": {"cpu": "1", "memory": "1Gi", "pods": "110"},
            "conditions": [{"type": "Ready", "status": "True"}],
        },
    })
}

#[test]
fn series_stay_under_five_thousand_and_totals_stay_whole() {
    let (yarn, api) = (busy_yarn(), ApiServer::healthy());
    api.preload((0..NAMES).map(|at| pending_pod(&name(at), "job")).chain((0..60).map(small_node)));
    let offer = |at| mesos_lines(&[&format!("Sending offers [ O{at} ] to framework F-{at} ({})", name(at))]);
    let (mesos_log, yarn_log) = (File::with(String::from_iter((0..NAMES).map(offer))), File::with(""));
    let mesos = Master::stuck_mesos();
    let config = json!({
        "from_start": true,
        "mesos": {"urls": [mesos.server.url], "log": mesos_log.path},
        "yarn": {"urls": [yarn.server.url], "log": yarn_log.path},
        "kubernetes": {"kubeconfig": api.kubeconfig.path, "pool_label": "pool"},
    });
    let limits = [
        "mesos_framework_names",
        "yarn_queue_counters",
        "yarn_queue_gauges",
        "kubernetes_namespaces",
        "pools",
        "finding_groups",
        "alerts",
    ];
    let seen = Agent::start(&config).wait_until(|seen| {
        seen.sum("source_up") == 5.0 && limits.iter().all(|limit| seen.overflow(limit) > Some(0.0))
    });
    let series = seen.metrics.lines().filter(|line| !line.starts_with('#')).count();
    assert!(series < 5000, "{series}");
    let totals =
        ["yarn_containers_allocated_total", "kubernetes_pending_pods"].map(|metric| seen.sum(metric));
    assert_eq!(totals, [f64::from(NAMES); 2]);
    assert_eq!(seen.sum("mesos_offers_sent_total"), f64::from(NAMES) + 10.0);
}

#[test]
fn direct_alerts_past_their_cap_are_counted() {
    let (api, alertmanager) = (ApiServer::healthy(), Server::accepting_anything());
    api.preload((0..5100).map(|at| pending_pod("default", &name(at))));
    let config =
        json!({"kubernetes": api.config()["kubernetes"], "alertmanager": {"urls": [alertmanager.url]}});
    let agent = Agent::start(&config);
    // The report is too large to fetch at each look.
    let dropped = eventually(|| {
        let page = agent.get("/metrics").2;
        let line = page
            .lines()
            .find_map(|line| line.strip_prefix(r#"schedwatch_overflow_total{limit="direct_alerts"} "#));
        line.unwrap().parse::<u32>().ok().filter(|dropped| *dropped > 0).ok_or(page.clone())
    });
    assert_eq!(dropped % 100, 0, "each report leaves out the same hundred");
}
