//! The API's objects, narrowed to what is used. Items of a list carry no kind, so one type reads them all.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Deserializer};

pub use super::kind::Kind;
use super::placement::{Expression, NodeTerm, Taint, Toleration};
use crate::lenient::{Many, Number, Text};
use crate::model::{Resource, Resources, quantity};

pub type Labels = BTreeMap<String, Text>;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Object {
    pub kind: Text,
    pub metadata: Metadata,
    pub spec: Spec,
    pub status: Status,

    #[serde(alias = "regarding")]
    pub involved_object: Reference,
    #[serde(alias = "note")]
    pub message: Text,
    #[serde(alias = "deprecatedFirstTimestamp")]
    pub first_timestamp: Option<Timestamp>,
    #[serde(alias = "deprecatedLastTimestamp")]
    pub last_timestamp: Option<Timestamp>,
    pub event_time: Option<Timestamp>,
    pub series: Option<Series>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata {
    pub name: Text,
    pub namespace: Text,
    pub uid: Text,
    pub resource_version: Text,
    pub creation_timestamp: Option<Timestamp>,
    pub deletion_timestamp: Option<Timestamp>,
    pub labels: Option<Labels>,
    pub annotations: Option<Annotations>,
    pub owner_references: Many<Reference>,
}

/// Other annotations may hold a whole manifest, passwords and all.
#[derive(Default, Deserialize)]
pub struct Annotations {
    #[serde(rename = "schedwatch/ignore")]
    pub ignore: Option<Text>,
    #[serde(rename = "kubernetes.io/config.mirror")]
    pub mirror: Option<Text>,
    /// Only Spark 2.3 has the name here.
    #[serde(rename = "spark-app-name")]
    pub spark_app_name: Option<Text>,
    #[serde(rename = "scheduling.k8s.io/group-name")]
    pub pod_group: Option<Text>,
    #[serde(rename = "yunikorn.apache.org/placeholder")]
    pub placeholder: Option<Text>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Reference {
    pub kind: Text,
    pub name: Text,
    pub namespace: Text,
    pub uid: Text,
    pub controller: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Series {
    pub last_observed_time: Option<Timestamp>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    pub node_name: Text,
    pub scheduler_name: Text,
    pub priority: Number,
    pub containers: Many<Container>,
    pub init_containers: Many<Container>,
    pub resources: Requirements,
    pub overhead: Quantities,
    pub host_network: bool,
    pub tolerations: Many<Toleration>,
    pub node_selector: Option<Labels>,
    pub affinity: Option<Affinity>,
    pub topology_spread_constraints: Many<Spread>,
    pub volumes: Many<Volume>,
    pub resource_claims: Many<Reference>,
    pub scheduling_gates: Many<Reference>,

    pub unschedulable: bool,
    pub taints: Many<Taint>,

    pub scopes: Many<Text>,
    pub scope_selector: Option<serde::de::IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Container {
    pub name: Text,
    pub resources: Requirements,
    pub image: Text,
    pub restart_policy: Text,
    pub ports: Many<Port>,
    /// Of the environment, only Spark's heap size is kept.
    #[serde(rename = "env", deserialize_with = "spark_heap")]
    pub spark_heap: Option<i64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Requirements {
    pub requests: Quantities,
    pub limits: Quantities,
}

/// Zeros are kept, as a request of zero is not the same as none.
#[derive(Clone, Default, Deserialize)]
#[serde(try_from = "Option<Labels>")]
pub struct Quantities(pub Vec<(Resource, i64)>);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Port {
    pub container_port: Number,
    pub host_port: Number,
    #[serde(rename = "hostIP")]
    pub host_ip: Text,
    pub protocol: Text,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Affinity {
    pub node_affinity: Option<Required<NodeTerms>>,
    pub pod_affinity: Option<Required<PodTerm>>,
    pub pod_anti_affinity: Option<Required<PodTerm>>,
}

#[derive(Deserialize)]
#[serde(bound = "T: Deserialize<'de>")]
pub struct Required<T> {
    #[serde(default, rename = "requiredDuringSchedulingIgnoredDuringExecution")]
    pub required: Many<T>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeTerms {
    pub node_selector_terms: Many<NodeTerm>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodTerm {
    pub label_selector: Option<LabelSelector>,
    pub namespaces: Many<Text>,
    pub namespace_selector: Option<serde::de::IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct LabelSelector {
    pub match_labels: Option<Labels>,
    pub match_expressions: Many<Expression>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spread {
    pub when_unsatisfiable: Text,
}

/// The kinds of volume that can bar a node.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Volume {
    #[serde(
        rename = "persistentVolumeClaim",
        alias = "ephemeral",
        alias = "awsElasticBlockStore",
        alias = "gcePersistentDisk",
        alias = "azureDisk",
        alias = "cinder",
        alias = "iscsi",
        alias = "rbd"
    )]
    pub attached: Option<serde::de::IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub phase: Text,
    pub conditions: Many<Condition>,
    pub nominated_node_name: Text,
    pub container_statuses: Many<ContainerStatus>,
    pub init_container_statuses: Many<ContainerStatus>,
    pub resources: Option<Requirements>,
    pub allocated_resources: Quantities,

    pub allocatable: Quantities,
    pub node_info: NodeInfo,

    pub hard: Option<Labels>,
    pub used: Option<Labels>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeInfo {
    pub kubelet_version: Text,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Condition {
    pub r#type: Text,
    pub status: Text,
    pub reason: Text,
    pub message: Text,
    pub last_transition_time: Option<Timestamp>,
    pub last_heartbeat_time: Option<Timestamp>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ContainerStatus {
    pub name: Text,
    pub allocated_resources: Quantities,
    pub resources: Option<Requirements>,
    pub state: ContainerState,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ContainerState {
    pub waiting: Option<Condition>,
}

impl Object {
    /// `namespace/name`, or a node's bare name.
    pub fn key(&self, kind: Kind) -> String {
        match kind {
            Kind::Node => self.metadata.name.to_string(),
            _ => format!("{}/{}", self.metadata.namespace(), &*self.metadata.name),
        }
    }

    /// The `namespace/name` of what an event is about.
    pub fn subject(&self) -> String {
        let about = &self.involved_object;
        let namespace = if about.namespace.is_empty() { self.metadata.namespace() } else { &about.namespace };
        format!("{namespace}/{}", &*about.name)
    }

    pub fn condition(&self, kind: &str) -> Option<&Condition> {
        self.status.conditions.iter().find(|condition| &*condition.r#type == kind)
    }

    /// The latest time that it mentions.
    pub fn newest(&self) -> Option<Timestamp> {
        let of_conditions = self
            .status
            .conditions
            .iter()
            .flat_map(|each| [each.last_transition_time, each.last_heartbeat_time]);
        of_conditions.chain([self.metadata.creation_timestamp, self.last_seen()]).flatten().max()
    }

    /// For an event. The scheduler's have only `eventTime` and a series.
    pub fn last_seen(&self) -> Option<Timestamp> {
        let repeated = self.series.as_ref().and_then(|series| series.last_observed_time);
        repeated.or(self.last_timestamp).or(self.event_time).or(self.first_timestamp)
    }
}

impl Metadata {
    /// A manifest that has not been applied may name none.
    pub fn namespace(&self) -> &str {
        if self.namespace.is_empty() { "default" } else { &self.namespace }
    }

    pub fn label(&self, key: &str) -> Option<&Text> {
        self.labels.as_ref()?.get(key)
    }
}

impl Quantities {
    pub fn resources(&self) -> Resources {
        self.0.iter().cloned().collect()
    }
}

impl Requirements {
    /// A limit with no request becomes the request when the pod is stored.
    pub fn effective(&self) -> Resources {
        let implied =
            self.limits.0.iter().filter(|limit| self.requests.0.iter().all(|request| request.0 != limit.0));
        self.requests.0.iter().chain(implied).cloned().collect()
    }
}

impl TryFrom<Option<Labels>> for Quantities {
    type Error = &'static str;

    fn try_from(written: Option<Labels>) -> Result<Self, Self::Error> {
        let parse = |(name, text): (String, Text)| {
            let resource = Resource::named(&name);
            quantity::parse(&resource, &text).map(|amount| (resource, amount))
        };
        written.into_iter().flatten().map(parse).collect::<Option<_>>().map(Self).ok_or("not a quantity")
    }
}

/// Spark's `1g` or `512m`, in MiB.
pub fn heap_mib(text: &str) -> Option<i64> {
    let text = text.trim().to_uppercase();
    let bytes = quantity::parse(&Resource::Memory, &format!("{}i", text.trim_end_matches('B')))?;
    Some(bytes / quantity::MIB)
}

fn spark_heap<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<i64>, D::Error> {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Variable {
        name: Text,
        value: Text,
    }
    let variables = Many::<Variable>::deserialize(deserializer)?;
    let heap = variables
        .iter()
        .find(|variable| matches!(&*variable.name, "SPARK_EXECUTOR_MEMORY" | "SPARK_DRIVER_MEMORY"));
    Ok(heap.and_then(|variable| heap_mib(&variable.value)))
}
