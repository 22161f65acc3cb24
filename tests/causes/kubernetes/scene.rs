//! Builders for nodes, pods, events and quotas.

use jiff::{SignedDuration, Timestamp};
use schedwatch::config::Config;

use schedwatch::systems::kubernetes::{self, Decoded, Kind, Kubernetes, Unavailable};
use serde_json::{Value, json};
use strum::IntoEnumIterator;

use crate::watch::{Scene, at};

pub const INSUFFICIENT: &str = "0/2 nodes are available: 2 Insufficient cpu.";

#[derive(Clone)]
pub struct Object(Kind, Value);

#[derive(Default)]
pub struct Objects(pub Vec<Object>);

impl Scene for Objects {
    type Cluster = Kubernetes;

    fn show(&self, cluster: &mut Kubernetes, now: Timestamp) {
        *cluster = Kubernetes::default();
        cluster.listed.extend(Kind::iter());
        for object in &self.0 {
            object.put(cluster, now);
        }
    }

    fn section(config: &Config) -> &kubernetes::Config {
        &config.kubernetes
    }
}

impl Objects {
    /// Changes the cluster from these objects to `next`, as watches would. `failing` are the plurals of the
    /// kinds that cannot be read, and `skew` is what the `Date` header shows.
    pub fn update(
        &mut self,
        next: Self,
        failing: &[&str],
        skew: SignedDuration,
        cluster: &mut Kubernetes,
        now: Timestamp,
    ) {
        cluster.clock.observe(Some(skew));
        for kind in Kind::iter() {
            let fails = failing.contains(&kind.endpoint().plural);
            cluster.set_availability(kind, fails.then_some(Unavailable::Failing));
            if fails {
                continue;
            }
            let before: Vec<_> = self.0.extract_if(.., |object| object.0 == kind).collect();
            let after: Vec<_> = next.0.iter().filter(|object| object.0 == kind).cloned().collect();
            let is_kept = |old: &Object| after.iter().any(|new| new.1["metadata"] == old.1["metadata"]);
            for gone in before.iter().filter(|old| !is_kept(old)) {
                cluster.remove(kind, &Decoded::new(kind, &gone.1.to_string()).unwrap());
            }
            for changed in after.iter().filter(|new| before.iter().all(|old| old.1 != new.1)) {
                changed.put(cluster, now);
            }
            cluster.listed.insert(kind);
            self.0.extend(after);
        }
    }
}

/// Two nodes of 2 CPUs, and the rest.
pub fn two_nodes(rest: impl IntoIterator<Item = Object>) -> Objects {
    Objects([node("n1", "2"), node("n2", "2")].into_iter().chain(rest).collect())
}

pub fn node(name: &str, cpu: &str) -> Object {
    let allocatable = json!({"cpu": cpu, "memory": "8Gi", "pods": "110"});
    Object(Kind::Node, json!({"metadata": {"name": name}, "status": {"allocatable": allocatable}}))
}

/// Created at minute 0, and refused for CPU.
pub fn pod(name: &str, cpu: &str) -> Object {
    let containers = json!([{"name": "main", "resources": {"requests": {"cpu": cpu}}}]);
    let object = json!({"metadata": {"name": name, "namespace": "etl"}, "spec": {"containers": containers}});
    Object(Kind::Pod, object).created(0).refused(INSUFFICIENT)
}

pub fn spark(application: &str, role: &str, cpu: &str) -> Object {
    let labels = json!({"spark-role": role, "spark-app-selector": format!("spark-{application}"), "spark-app-name": application});
    let pod = pod(&format!("{application}-{role}"), cpu).with("metadata/labels", labels);
    if role == "driver" { pod } else { pod.owned_by("Pod", &format!("{application}-driver")) }
}

/// First said at minute 0, and last at `minute`.
pub fn event(kind: &str, name: &str, message: &str, minute: i64) -> Object {
    let object = json!({
        "metadata": {"name": format!("{name}.{}", message.len()), "namespace": "etl"},
        "involvedObject": {"kind": kind, "namespace": "etl", "name": name, "uid": "1"},
        "message": message,
        "firstTimestamp": at(0),
        "lastTimestamp": at(minute),
    });
    Object(Kind::Event, object)
}

pub fn quota(hard: &str, used: &str) -> Object {
    let status = json!({"hard": {"requests.cpu": hard}, "used": {"requests.cpu": used}});
    Object(Kind::ResourceQuota, json!({"metadata": {"name": "team", "namespace": "etl"}, "status": status}))
}

impl Object {
    pub fn new(kind: Kind, object: Value) -> Self {
        Self(kind, object)
    }

    fn put(&self, cluster: &mut Kubernetes, now: Timestamp) {
        cluster.put(self.0, &Decoded::new(self.0, &self.1.to_string()).unwrap(), None, now).unwrap();
    }

    pub fn with(mut self, path: &str, value: Value) -> Self {
        *path.split('/').fold(&mut self.1, |parent, key| &mut parent[key]) = value;
        self
    }

    pub fn named(self, name: &str) -> Self {
        self.with("metadata/name", json!(name))
    }

    pub fn created(self, minute: i64) -> Self {
        self.with("metadata/creationTimestamp", json!(at(minute)))
    }

    pub fn refused(self, message: &str) -> Self {
        let condition =
            json!({"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": message});
        self.with("status", json!({"phase": "Pending", "conditions": [condition]}))
    }

    pub fn unattempted(self) -> Self {
        self.with("status", json!({"phase": "Pending"}))
    }

    pub fn on(self, node: &str) -> Self {
        self.bound(node, 0)
    }

    pub fn bound(self, node: &str, minute: i64) -> Self {
        self.bound_at(node, at(minute))
    }

    pub fn bound_at(self, node: &str, time: Timestamp) -> Self {
        let condition = json!({"type": "PodScheduled", "status": "True", "lastTransitionTime": time});
        self.with("spec/nodeName", json!(node))
            .with("status", json!({"phase": "Running", "conditions": [condition]}))
    }

    pub fn owned_by(self, kind: &str, name: &str) -> Self {
        self.with("metadata/ownerReferences", json!([{"kind": kind, "name": name, "controller": true}]))
    }

    pub fn tainted(self, key: &str) -> Self {
        self.with("spec/taints", json!([{"key": key, "effect": "NoSchedule"}]))
    }

    pub fn asking(self, requests: Value) -> Self {
        self.with("spec/containers", json!([{"name": "main", "resources": {"requests": requests}}]))
    }
}

/// Both nodes are full of `cpu`-sized pods that joined the queue an hour ago and take turns every five minutes.
pub fn draining(minute: i64, cpu: &str, rest: impl IntoIterator<Item = Object>) -> Objects {
    let turn = minute / 5;
    let holder = |node: &str| pod(&format!("batch-{node}-{turn}"), cpu).created(-60).bound(node, turn * 5);
    two_nodes([holder("n1"), holder("n2")].into_iter().chain(rest))
}

pub fn held(cpu: &str, rest: impl IntoIterator<Item = Object>) -> Objects {
    draining(0, cpu, rest)
}

pub fn bound_claim(name: &str, volume: &str) -> Object {
    let metadata =
        json!({"name": name, "namespace": "etl", "annotations": {"pv.kubernetes.io/bind-completed": "yes"}});
    let claim = json!({"metadata": metadata, "spec": {"volumeName": volume}, "status": {"phase": "Bound"}});
    Object(Kind::PersistentVolumeClaim, claim)
}

/// A volume that only the nodes of `zone` can mount.
pub fn volume_at(name: &str, zone: Option<&str>) -> Object {
    let volume =
        Object(Kind::PersistentVolume, json!({"metadata": {"name": name}, "status": {"phase": "Bound"}}));
    let Some(zone) = zone else { return volume };
    let in_zone = json!({"key": "zone", "operator": "In", "values": [zone]});
    volume.with("spec/nodeAffinity/required/nodeSelectorTerms", json!([{"matchExpressions": [in_zone]}]))
}
