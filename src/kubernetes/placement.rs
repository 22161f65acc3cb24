//! Which nodes a pod may use: taints, cordons, selectors, node affinity and host ports.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::objects::{Labels, Object, PodTerm, Spec};
use crate::lenient::{Many, Text};
use crate::model::{Eligibility, Name, Resources};

const CORDON: &str = "node.kubernetes.io/unschedulable";
/// Taints that say a node is unwell or leaving, as against set aside for something.
const HEALTH_TAINTS: [&str; 6] = [
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    "node.alpha.kubernetes.io/",
    "ToBeDeletedByClusterAutoscaler",
    "karpenter.sh/disrupt",
    "karpenter.sh/unregistered",
];

pub fn is_health_taint(key: &str) -> bool {
    HEALTH_TAINTS.iter().any(|prefix| key.starts_with(prefix)) || key.ends_with("not-ready")
}

/// Sorted by key.
pub type LabelSet = Box<[(Name, Name)]>;

pub struct Node {
    pub labels: LabelSet,
    /// Those that bar pods. A cordon is one.
    pub taints: Vec<Taint>,
    pub problem: Option<Name>,
    pub allocatable: Resources,
    /// What `kubectl describe` says that it holds, with the pods that it lists.
    pub described: Option<(Resources, Vec<(Name, Resources)>)>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default)]
pub struct Taint {
    pub key: Text,
    pub value: Text,
    pub effect: Text,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default)]
pub struct Toleration {
    pub key: Text,
    pub operator: Text,
    pub value: Text,
    pub effect: Text,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeTerm {
    match_expressions: Many<Expression>,
    match_fields: Many<Expression>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default)]
pub struct Expression {
    key: Text,
    operator: Text,
    values: Many<Text>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct HostPort {
    port: u32,
    protocol: Name,
    /// None for every address.
    address: Option<Name>,
}

/// The pods that a running pod's anti-affinity keeps away.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Repellent {
    /// Empty for any.
    namespaces: Vec<Name>,
    selector: Vec<Expression>,
}

#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub struct Placement {
    tolerations: Vec<Toleration>,
    selector: Labels,
    /// Any one must match.
    affinity: Option<Vec<NodeTerm>>,
    ports: Vec<HostPort>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Bar<'a> {
    Port(u32),
    Taint(&'a str, &'a str),
    Label(&'a str, &'a str),
    Affinity,
}

pub fn label<'a>(labels: &'a [(Name, Name)], key: &str) -> Option<&'a Name> {
    labels.binary_search_by(|label| (*label.0).cmp(key)).ok().map(|at| &labels[at].1)
}

impl Node {
    pub fn new(object: &Object, labels: LabelSet) -> Self {
        let bars = |taint: &&Taint| matches!(&*taint.effect, "NoSchedule" | "NoExecute");
        let mut taints: Vec<_> = object.spec.taints.iter().filter(bars).cloned().collect();
        if object.spec.unschedulable {
            taints.push(Taint { key: CORDON.into(), effect: "NoSchedule".into(), ..Taint::default() });
        }
        // Of a cordon and an illness, the illness is the news.
        let ill = taints
            .iter()
            .filter(|taint| is_health_taint(&taint.key))
            .min_by_key(|taint| &*taint.key == CORDON);
        let problem = match ill {
            Some(taint) if &*taint.key == CORDON => Some("cordoned".into()),
            Some(taint) => Some(format!("tainted {}", &*taint.key).into()),
            None => object
                .condition("Ready")
                .filter(|ready| !ready.status.eq_ignore_ascii_case("true"))
                .map(|_| "not ready".into()),
        };
        Self { labels, taints, problem, allocatable: object.status.allocatable.resources(), described: None }
    }
}

impl Toleration {
    fn tolerates(&self, taint: &Taint) -> bool {
        let numbers = || Some((taint.value.parse::<i64>().ok()?, self.value.parse::<i64>().ok()?));
        (self.effect.is_empty() || self.effect == taint.effect)
            && (self.key.is_empty() || self.key == taint.key)
            && match &*self.operator {
                "Exists" => true,
                "Gt" => numbers().is_some_and(|(taint, bound)| taint > bound),
                "Lt" => numbers().is_some_and(|(taint, bound)| taint < bound),
                _ => self.value == taint.value,
            }
    }
}

impl Expression {
    fn matches(&self, value: Option<&Name>) -> bool {
        let listed = || value.is_some_and(|value| self.values.iter().any(|listed| listed.0 == *value));
        let numbers = || Some((value?.parse::<i64>().ok()?, self.values.first()?.parse::<i64>().ok()?));
        match &*self.operator {
            "In" => listed(),
            "NotIn" => !listed(),
            "Exists" => value.is_some(),
            "DoesNotExist" => value.is_none(),
            "Gt" => numbers().is_some_and(|(value, bound)| value > bound),
            "Lt" => numbers().is_some_and(|(value, bound)| value < bound),
            _ => false,
        }
    }
}

impl NodeTerm {
    fn matches(&self, name: &Name, node: &Node) -> bool {
        !(self.match_expressions.is_empty() && self.match_fields.is_empty())
            && self.match_expressions.iter().all(|each| each.matches(label(&node.labels, &each.key)))
            && self.match_fields.iter().all(|each| each.matches(Some(name)))
    }
}

impl HostPort {
    pub fn all_of(spec: &Spec) -> Vec<Self> {
        let sidecars = spec.init_containers.iter().filter(|container| &*container.restart_policy == "Always");
        let ports = spec.containers.iter().chain(sidecars).flat_map(|container| &*container.ports);
        ports
            .filter_map(|port| {
                Some(Self {
                    port: [port.host_port.count(), port.container_port.count().filter(|_| spec.host_network)]
                        .into_iter()
                        .flatten()
                        .find(|port| *port > 0)?,
                    protocol: if port.protocol.is_empty() { "TCP".into() } else { port.protocol.0.clone() },
                    address: (!matches!(&*port.host_ip, "" | "0.0.0.0")).then(|| port.host_ip.0.clone()),
                })
            })
            .collect()
    }

    fn clashes_with(&self, other: &Self) -> bool {
        (self.port, &self.protocol) == (other.port, &other.protocol)
            && (self.address.is_none() || other.address.is_none() || self.address == other.address)
    }
}

impl Repellent {
    pub fn new(term: &PodTerm, namespace: &str) -> Option<Self> {
        let selector = term.label_selector.as_ref()?;
        let equal = |(key, value): (&String, &Text)| Expression {
            key: key.as_str().into(),
            operator: "In".into(),
            values: Many(vec![value.clone()]),
        };
        let namespaces = match &*term.namespaces {
            _ if term.namespace_selector.is_some() => Vec::new(),
            [] => vec![namespace.into()],
            listed => listed.iter().map(|name| name.0.clone()).collect(),
        };
        let labels = selector.match_labels.iter().flatten().map(equal);
        Some(Self {
            namespaces,
            selector: labels.chain(selector.match_expressions.iter().cloned()).collect(),
        })
    }

    pub fn repels(&self, namespace: &Name, labels: &[(Name, Name)]) -> bool {
        (self.namespaces.is_empty() || self.namespaces.contains(namespace))
            && self.selector.iter().all(|each| each.matches(label(labels, &each.key)))
    }
}

impl Placement {
    pub fn of(spec: &Spec) -> Self {
        let affinity =
            spec.affinity.as_ref().and_then(|affinity| affinity.node_affinity.as_ref()?.required.first());
        Self {
            tolerations: spec.tolerations.to_vec(),
            selector: spec.node_selector.clone().unwrap_or_default(),
            affinity: affinity.map(|terms| terms.node_selector_terms.to_vec()),
            ports: HostPort::all_of(spec),
        }
    }

    /// `ports` are those in use, by node.
    pub fn eligibility(&self, nodes: &[(&Name, &Node)], ports: &[Vec<&HostPort>]) -> Eligibility {
        let (mut eligibility, mut barred) = (Eligibility::default(), BTreeMap::new());
        for (at, (name, node)) in nodes.iter().enumerate() {
            match self.bar(name, node, &ports[at]) {
                Some(bar) => *barred.entry(bar).or_insert(0) += 1,
                None if self.untolerated(node).next().is_some() => eligibility.unusable.push(at),
                None => eligibility.nodes.push(at),
            }
        }
        eligibility.may_change = barred.keys().any(|bar| matches!(bar, Bar::Port(_)));
        let describe = |bar| match bar {
            Bar::Port(port) => format!("with host port {port} in use"),
            Bar::Taint(key, "") => format!("with the taint {key}, which it does not tolerate"),
            Bar::Taint(key, value) => format!("with the taint {key}={value}, which it does not tolerate"),
            Bar::Label(key, value) => format!("without the label {key}={value}"),
            Bar::Affinity => "outside its node affinity".into(),
        };
        eligibility.barred = barred.into_iter().map(|(bar, count)| (describe(bar), count)).collect();
        eligibility
    }

    /// Selectors come first, so that a taint is blamed only on nodes that were meant for the pod.
    fn bar<'a>(&'a self, name: &Name, node: &'a Node, in_use: &[&HostPort]) -> Option<Bar<'a>> {
        let unmatched = self.selector.iter().find(|(key, value)| label(&node.labels, key) != Some(&value.0));
        let outside =
            || self.affinity.as_ref().is_some_and(|terms| !terms.iter().any(|term| term.matches(name, node)));
        let taint = || self.untolerated(node).find(|taint| !is_health_taint(&taint.key));
        let taken = || self.ports.iter().find(|port| in_use.iter().any(|used| used.clashes_with(port)));
        (unmatched.map(|(key, value)| Bar::Label(key, value)))
            .or_else(|| outside().then_some(Bar::Affinity))
            .or_else(|| taint().map(|taint| Bar::Taint(&taint.key, &taint.value)))
            .or_else(|| taken().map(|port| Bar::Port(port.port)))
    }

    fn untolerated<'a>(&self, node: &'a Node) -> impl Iterator<Item = &'a Taint> {
        node.taints
            .iter()
            .filter(|taint| !self.tolerations.iter().any(|toleration| toleration.tolerates(taint)))
    }
}
