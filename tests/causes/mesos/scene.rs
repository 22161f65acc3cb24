//! Builders for a Mesos master's answers.

use jiff::Timestamp;
use schedwatch::config::Config;
use schedwatch::systems::mesos::answers::Answers;
use schedwatch::systems::mesos::{self, Mesos};
use serde_json::{Map, Value, json};

use crate::watch::Scene;

#[derive(Default)]
pub struct Master {
    pub agents: Vec<Value>,
    pub frameworks: Vec<Framework>,
    /// Each role's quota.
    pub quotas: Vec<(&'static str, Value)>,
    /// ACLs keep the frameworks from being listed.
    pub hides: bool,
}

#[derive(Clone, Default)]
pub struct Framework {
    pub name: &'static str,
    pub role: &'static str,
    pub declined: i64,
    pub rescinded: i64,
    pub launched: i64,
    pub revives: i64,
    pub running: i64,
    pub failed: i64,
    pub suppressed: bool,
    /// CPUs and MB.
    pub used: (i64, i64),
    pub offered: (i64, i64),
}

fn amounts((cpus, mem): (i64, i64)) -> Value {
    json!({"cpus": cpus, "mem": mem})
}

/// Of 8 CPUs and 8192 MB.
pub fn agent(used: (i64, i64), tasks: i64) -> Value {
    json!({"id": "S0", "hostname": "agent", "active": true, "resources": amounts((8, 8192)), "used_resources": amounts(used), "TASK_RUNNING": tasks})
}

pub fn with(mut agent: Value, key: &str, value: Value) -> Value {
    agent[key] = value;
    agent
}

pub fn framework(name: &'static str) -> Framework {
    Framework { name, role: "dev", ..Framework::default() }
}

pub fn declining(name: &'static str, minute: i64) -> Framework {
    Framework { declined: 12 * (minute + 1), ..framework(name) }
}

pub fn working(name: &'static str, launched: i64, used: (i64, i64)) -> Framework {
    Framework { launched, running: 1, used, ..framework(name) }
}

pub fn master(agent: Value, frameworks: impl IntoIterator<Item = Framework>) -> Master {
    Master { agents: vec![agent], frameworks: frameworks.into_iter().collect(), ..Master::default() }
}

impl Scene for Master {
    type Cluster = Mesos;

    fn show(&self, cluster: &mut Mesos, now: Timestamp) {
        let mut metrics = Map::from_iter([
            ("master/elected".into(), json!(1)),
            ("master/frameworks_active".into(), json!(self.frameworks.len())),
        ]);
        let mut listed = Vec::new();
        for each in &self.frameworks {
            let sent = each.declined + each.rescinded + each.launched + i64::from(each.offered != (0, 0));
            let suppressed = format!("roles/{}/suppressed", each.role);
            let counts = [
                ("offers/sent", sent),
                ("offers/declined", each.declined),
                ("offers/accepted", each.launched),
                ("offers/rescinded", each.rescinded),
                ("operations/launch", each.launched),
                ("calls/revive", each.revives),
                ("subscribed", 1),
                (&suppressed, each.suppressed.into()),
            ];
            metrics.extend(
                counts.map(|(key, count)| {
                    (format!("master/frameworks/{0}/{0}/{key}", each.name), json!(count))
                }),
            );
            listed.extend((!self.hides).then(|| {
                json!({
                    "id": each.name, "name": each.name, "active": true, "used_resources": amounts(each.used), "offered_resources": amounts(each.offered),
                    "TASK_RUNNING": each.running, "TASK_FAILED": each.failed, "TASK_FINISHED": (each.launched - each.running - each.failed).max(0),
                })
            }));
        }
        let roles: Vec<_> =
            self.quotas.iter().map(|(name, quota)| json!({"name": name, "quota": quota})).collect();
        let state =
            serde_json::from_value(json!({"slaves": self.agents, "frameworks": listed, "roles": roles}))
                .unwrap();
        cluster.take_answers(
            Answers { metrics: serde_json::from_value(metrics.into()).unwrap(), state, ..Answers::default() },
            now,
        );
    }

    fn section(config: &Config) -> &mesos::Config {
        &config.mesos
    }
}
