//! A pod as it is remembered: a few shared values, and more only while it waits.

use std::borrow::Borrow;
use std::hash::{BuildHasher, Hash};
use std::sync::Arc;

use foldhash::HashSet;
use foldhash::fast::FixedState;
use jiff::Timestamp;

use super::cost::Shape;
use super::objects::{Labels, Object};
use super::placement::{HostPort, LabelSet, Placement, Repellent};
use crate::model::{Name, Resources, Role, words};

pub const DEFAULT_SCHEDULER: &str = "default-scheduler";

const SPARK: &str = "Spark";

/// A Job and a StatefulSet can have the same name. A pod, and a Spark job by its driver, need no kind.
pub fn qualified_id(id: &str, kind: &str) -> Option<Name> {
    (!matches!(kind, "Pod" | SPARK)).then(|| format!("{id}/{kind}").into())
}

pub struct Pod {
    pub owner: Arc<Owner>,
    pub role: Role,
    pub cost: Arc<Resources>,
    pub node: Option<Name>,
    pub created: Option<Timestamp>,
    pub bound: Option<Timestamp>,
    pub terminating: bool,
    /// A hash of its uid and creation stamp, which tells it from an earlier pod of the same name.
    identity: u32,
    /// What it denies to other pods on its node, beyond room.
    pub claims: Option<Arc<Claims>>,
    pub trouble: Option<Box<Trouble>>,
}

/// The job that a pod belongs to.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Owner {
    /// `namespace/name`, and then `/Kind` for a controller. For Spark, the name is the application's id.
    pub key: Name,
    pub kind: Name,
    pub namespace: Name,
    pub name: Name,
    /// Spark's driver pod.
    pub driver: Option<Name>,
    pub scheduler: Name,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Claims {
    pub ports: Vec<HostPort>,
    pub repellents: Vec<Repellent>,
}

/// Kept for a pod that is not running, and for drivers, whose executors may never come to exist.
pub struct Trouble {
    pub uid: Name,
    pub labels: Arc<LabelSet>,
    pub opt_out: Option<Name>,
    pub stage: Stage,
}

pub enum Stage {
    Unbound(Unbound),
    /// It has a node. The reason is its container's, if that gives one.
    NotStarted(Option<Name>),
    Running,
}

pub struct Unbound {
    pub shape: Arc<Shape>,
    pub placement: Arc<Placement>,
    pub unevaluated: Vec<&'static str>,
    pub priority: i64,
    pub nominated: Option<Name>,
    pub gates: Vec<Name>,
    pub is_placeholder: bool,
    pub pod_group: Option<Name>,
    /// The reason and message of `PodScheduled=False`.
    pub refusal: Option<(Name, Name)>,
    pub since: Option<Timestamp>,
    /// When it was seen to lose its gates or gain a nomination. No timestamp of its own says.
    pub moved: Option<Timestamp>,
}

/// One copy of each value that pods have in common.
pub struct Shared<T: ?Sized>(HashSet<Arc<T>>);

#[derive(Default)]
pub struct Commons {
    names: Shared<str>,
    owners: Shared<Owner>,
    costs: Shared<Resources>,
    shapes: Shared<Shape>,
    placements: Shared<Placement>,
    labels: Shared<LabelSet>,
    pub claims: Shared<Claims>,
}

impl<T: ?Sized> Default for Shared<T> {
    fn default() -> Self {
        Self(HashSet::default())
    }
}

impl<T: ?Sized + Eq + Hash> Shared<T> {
    pub fn share(&mut self, value: impl Borrow<T> + Into<Arc<T>>) -> Arc<T> {
        self.0.get(value.borrow()).cloned().unwrap_or_else(|| {
            let shared: Arc<T> = value.into();
            self.0.insert(shared.clone());
            shared
        })
    }

    fn sweep(&mut self) {
        self.0.retain(|value| Arc::strong_count(value) > 1);
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.0.iter().map(|value| &**value)
    }
}

impl Commons {
    /// Drops what no pod or node has any more.
    pub fn sweep(&mut self) {
        self.owners.sweep();
        self.costs.sweep();
        self.shapes.sweep();
        self.placements.sweep();
        self.labels.sweep();
        self.claims.sweep();
        self.names.sweep();
    }

    fn name(&mut self, text: &str) -> Name {
        self.names.share(Name::from(text))
    }

    pub fn label_set(&mut self, labels: Option<&Labels>) -> LabelSet {
        labels.into_iter().flatten().map(|(key, value)| (self.name(key), self.name(value))).collect()
    }

    /// None for a pod that has finished, and so holds nothing.
    pub fn pod(&mut self, object: &Object) -> Option<Pod> {
        let Object { metadata, spec, status, .. } = object;
        if matches!(&*status.phase, "Succeeded" | "Failed") {
            return None;
        }
        let shape = Shape::of(object);
        let (cost, (owner, role)) = (shape.cost(), self.owner(object));
        let node = (!spec.node_name.is_empty()).then(|| self.name(&spec.node_name));
        let statuses = status.init_container_statuses.iter().chain(&*status.container_statuses);
        let mut reasons =
            statuses.filter_map(|container| container.state.waiting.as_ref()).map(|waiting| &waiting.reason);
        let failing =
            reasons.find(|reason| !matches!(&***reason, "" | "PodInitializing" | "ContainerCreating"));
        let stage = match &node {
            None => Some(Stage::Unbound(self.unbound(object, shape))),
            Some(_) if failing.is_some() || &*status.phase == "Pending" => {
                Some(Stage::NotStarted(failing.map(|reason| self.name(reason))))
            }
            Some(_) => (role == Role::Coordinator).then_some(Stage::Running),
        };
        let trouble = stage.filter(|_| metadata.deletion_timestamp.is_none()).map(|stage| {
            let labels = self.label_set(metadata.labels.as_ref());
            let opt_out = metadata.annotations.as_ref().and_then(|annotations| annotations.ignore.as_ref());
            let opt_out = opt_out
                .filter(|reason| &***reason != "false")
                .map(|reason| self.name(&words::clipped(reason, 200)));
            Box::new(Trouble {
                uid: metadata.uid.0.clone(),
                labels: self.labels.share(labels),
                opt_out,
                stage,
            })
        });
        let repelling = spec
            .affinity
            .iter()
            .flat_map(|affinity| &affinity.pod_anti_affinity)
            .flat_map(|terms| &*terms.required);
        let claims = Claims {
            ports: HostPort::all_of(spec),
            repellents: repelling.filter_map(|term| Repellent::new(term, metadata.namespace())).collect(),
        };
        let has_claims = node.is_some() && !(claims.ports.is_empty() && claims.repellents.is_empty());
        Some(Pod {
            owner,
            role,
            cost: self.costs.share(cost),
            created: metadata.creation_timestamp,
            bound: object
                .condition("PodScheduled")
                .filter(|_| node.is_some())
                .and_then(|scheduled| scheduled.last_transition_time),
            node,
            terminating: metadata.deletion_timestamp.is_some(),
            identity: FixedState::default().hash_one((&metadata.uid, metadata.creation_timestamp)) as u32,
            claims: has_claims.then(|| self.claims.share(claims)),
            trouble,
        })
    }

    fn owner(&mut self, Object { metadata, spec, .. }: &Object) -> (Arc<Owner>, Role) {
        let owners = &metadata.owner_references;
        let controller = owners.iter().find(|owner| owner.controller == Some(true)).or(owners.first());
        let (kind, owner) = controller.map_or(("", &metadata.name), |owner| (&*owner.kind, &owner.name));
        let annotations = metadata.annotations.as_ref();
        let is_static = kind == "Node" || annotations.is_some_and(|annotations| annotations.mirror.is_some());
        let is_driver = metadata.label("spark-role").is_some_and(|role| &**role == "driver");
        let role = match kind {
            _ if is_driver => Role::Coordinator,
            _ if is_static => Role::Resident,
            "DaemonSet" => Role::Resident,
            "ReplicaSet" | "StatefulSet" | "ReplicationController" => Role::Service,
            _ if metadata.namespace() == "kube-system" => Role::Service,
            _ => Role::Worker,
        };
        let (id, name, driver) = match metadata.label("spark-app-selector") {
            Some(id) => {
                let driver =
                    if is_driver { Some(&metadata.name) } else { Some(owner).filter(|_| kind == "Pod") };
                let named = metadata
                    .label("spark-app-name")
                    .or(annotations.and_then(|annotations| annotations.spark_app_name.as_ref()));
                let pod = driver.unwrap_or(&metadata.name);
                let prefix =
                    pod.strip_suffix("-driver").or_else(|| Some(pod.rsplit_once("-exec-")?.0)).unwrap_or(pod);
                (&**id, named.map_or(prefix, |name| name), driver)
            }
            None if is_static => (&*metadata.name, &*metadata.name, None),
            None => (&**owner, &**owner, None),
        };
        let kind = match kind {
            _ if metadata.label("spark-app-selector").is_some() => SPARK,
            _ if is_static || kind.is_empty() => "Pod",
            kind => kind,
        };
        let id = format!("{}/{id}", metadata.namespace());
        let owner = Owner {
            key: qualified_id(&id, kind).unwrap_or_else(|| id.into()),
            kind: self.name(kind),
            namespace: self.name(metadata.namespace()),
            name: name.into(),
            driver: driver.map(|driver| driver.0.clone()),
            scheduler: self.name(if spec.scheduler_name.is_empty() {
                DEFAULT_SCHEDULER
            } else {
                &spec.scheduler_name
            }),
        };
        (self.owners.share(owner), role)
    }

    fn unbound(&mut self, object: &Object, shape: Shape) -> Unbound {
        let Object { metadata, spec, status, .. } = object;
        let affinities =
            spec.affinity.iter().flat_map(|affinity| [&affinity.pod_affinity, &affinity.pod_anti_affinity]);
        let uses = [
            ("its pod affinity", affinities.flatten().any(|terms| !terms.required.is_empty())),
            (
                "its topology spread",
                spec.topology_spread_constraints
                    .iter()
                    .any(|spread| &*spread.when_unsatisfiable != "ScheduleAnyway"),
            ),
            ("its volumes", spec.volumes.iter().any(|volume| volume.attached.is_some())),
            ("its device claims", !spec.resource_claims.is_empty()),
            ("its scheduler's own rules", !matches!(&*spec.scheduler_name, "" | DEFAULT_SCHEDULER)),
        ];
        let refusal = object
            .condition("PodScheduled")
            .filter(|scheduled| scheduled.status.eq_ignore_ascii_case("false"));
        let annotations = metadata.annotations.as_ref();
        let marked = [
            metadata.label("placeholder"),
            annotations.and_then(|annotations| annotations.placeholder.as_ref()),
        ];
        let priority = spec.priority.whole().unwrap_or(0);
        Unbound {
            shape: self.shapes.share(shape),
            placement: self.placements.share(Placement::of(spec)),
            unevaluated: uses.into_iter().filter(|entry| entry.1).map(|entry| entry.0).collect(),
            priority,
            nominated: (!status.nominated_node_name.is_empty())
                .then(|| self.name(&status.nominated_node_name)),
            gates: spec.scheduling_gates.iter().map(|gate| self.name(&gate.name)).collect(),
            // Overprovisioning runs pods that do nothing, below everyone else's priority.
            is_placeholder: marked.into_iter().flatten().any(|value| &**value == "true")
                || priority < 0
                    && !spec.containers.is_empty()
                    && spec.containers.iter().all(|container| container.image.contains("pause")),
            pod_group: annotations
                .and_then(|annotations| annotations.pod_group.as_ref())
                .map(|group| self.name(group)),
            refusal: refusal.map(|refusal| {
                (self.name(&refusal.reason), self.name(&words::clipped(&refusal.message, 4000)))
            }),
            since: refusal.and_then(|refusal| refusal.last_transition_time).or(metadata.creation_timestamp),
            moved: None,
        }
    }
}

impl Owner {
    /// `namespace/name`, without the kind.
    pub fn subject(&self) -> &str {
        self.key.match_indices('/').nth(1).map_or(&self.key, |(end, _)| &self.key[..end])
    }
}

impl Pod {
    pub fn unbound(&self) -> Option<&Unbound> {
        match &self.trouble.as_ref()?.stage {
            Stage::Unbound(unbound) => Some(unbound),
            _ => None,
        }
    }

    /// Puts its stamps on our clock, and carries over what only a comparison with its earlier self can show.
    /// `past` gives None for a stamp in the future. The moment at which the change was seen then stands in,
    /// if it was seen: `arrived` is that for a pod that is new.
    pub fn date(
        &mut self,
        earlier: Option<&Self>,
        arrived: Option<Timestamp>,
        now: Timestamp,
        mut past: impl FnMut(Option<Timestamp>) -> Option<Timestamp>,
    ) {
        let earlier = earlier.filter(|earlier| earlier.identity == self.identity);
        self.created = match earlier {
            Some(earlier) => earlier.created,
            None => self.created.and_then(|stamp| past(Some(stamp)).or(arrived)),
        };
        self.bound = match earlier {
            Some(earlier) if earlier.node.is_some() && earlier.node == self.node => earlier.bound,
            Some(_) if self.node.is_some() => past(self.bound).or(Some(now)),
            _ => past(self.bound),
        };
        if let Some(Stage::Unbound(later)) = self.trouble.as_mut().map(|trouble| &mut trouble.stage) {
            // The scheduler dates a refusal by its own clock, which may be behind.
            later.since = past(later.since).max(self.created);
            if let Some(earlier) = earlier.and_then(Self::unbound) {
                let moved = later.gates.is_empty() && !earlier.gates.is_empty()
                    || later.nominated.is_some() && earlier.nominated.is_none();
                later.moved = if moved { Some(now) } else { earlier.moved };
            }
        }
    }
}
