//! Each metric's name, type and exact set of labels.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;
use serde_json::json;

use crate::harness::{Agent, ApiServer, File, Master, eventually, recording};
use crate::released;

static LABEL: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"(\w+)="(?:[^"\\]|\\.)*""#).unwrap());

#[derive(Deserialize)]
struct Metric {
    r#type: String,
    labels: BTreeSet<String>,
}

fn difference(exposition: &str, name: &str, metric: &Metric) -> Option<String> {
    if !exposition.contains(&format!("# TYPE {name} {}\n", metric.r#type)) {
        return Some(format!("{name}: no {} has this name", metric.r#type));
    }
    let series = exposition.lines().filter(|line| line.split(['{', ' ']).next() == Some(name));
    let labels = |line| LABEL.captures_iter(line).map(|found| found[1].to_owned()).collect();
    let found: BTreeSet<BTreeSet<String>> = series.map(labels).collect();
    (found != [metric.labels.clone()].into())
        .then(|| format!("{name}: labels {found:?}, not {:?}", metric.labels))
}

#[test]
fn released_metrics_keep_their_types_and_labels() {
    let mut metrics: BTreeMap<String, Metric> = released("metrics");
    if cfg!(target_os = "linux") {
        metrics.append(&mut released("metrics_on_linux"));
    }
    let (mesos, yarn, kubernetes) = (Master::stuck_mesos(), Master::stuck_yarn(), ApiServer::stuck());
    let yarn_log = File::with(recording("yarn/starved-executor/rm.log"));
    let agent = Agent::start(&json!({
        "mesos": {"urls": [mesos.server.url]},
        "yarn": {"urls": [yarn.server.url], "log": yarn_log.path},
        "kubernetes": {"kubeconfig": kubernetes.kubeconfig.path},
        "metrics": {"node_headroom": true},
        "from_start": true,
    }));
    // Some series appear only once a finding alerts.
    eventually(|| {
        let exposition = agent.get("/metrics").2;
        let lost = metrics.iter().filter_map(|(name, metric)| difference(&exposition, name, metric));
        lost.reduce(|all, next| format!("{all}\n{next}")).map_or(Ok(()), Err)
    });
}

#[test]
fn a_lost_metric_or_a_changed_type_or_label_is_noticed() {
    let metric = Metric { r#type: "gauge".into(), labels: ["a".into(), "b".into()].into() };
    let differs = |exposition| difference(exposition, "up", &metric).is_some();
    assert!(!differs("# TYPE up gauge\nup{b=\"c=\\\"\",a=\"\"} 1\n# TYPE up_new gauge\nup_new 1\n"));
    for changed in [
        "# TYPE renamed gauge\nrenamed{a=\"\",b=\"\"} 1\n",
        "# TYPE up counter\nup{a=\"\",b=\"\"} 1\n",
        "# TYPE up gauge\n",
        "# TYPE up gauge\nup{a=\"\"} 1\n",
        "# TYPE up gauge\nup{a=\"\",b=\"\"} 1\nup{a=\"\",b=\"\",c=\"\"} 1\n",
    ] {
        assert!(differs(changed), "{changed}");
    }
}
