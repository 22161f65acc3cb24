//! What each job waits for: its pending pods as asks, with what Kubernetes has said of them.

mod podless;
mod verdict;

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use jiff::{SignedDuration, Timestamp};

use super::events::Notice;
use super::group::Group;
use super::messages::Told;
use super::objects::Kind;
use super::placement::{self, HostPort, Placement};
use super::pod::{DEFAULT_SCHEDULER, Pod, Shared, Unbound};
use super::state::{Kubernetes, Objects};
use super::told;
use crate::cluster::View;
use crate::model::{Ask, Cause, Demand, Eligibility, Name, Resources, Role, Snapshot, words};

const MOST_ASKS: usize = 3;
/// An image can take this long to pull, and preempted pods to stop.
const SLOW_START: SignedDuration = SignedDuration::from_mins(5);

/// A controller replaces a deleted pod within this, however short a trial makes the budgets.
const REPLACEMENT: SignedDuration = SignedDuration::from_secs(10);

type Withheld = Vec<(usize, Resources)>;

pub struct Demands<'a> {
    cluster: &'a Kubernetes,
    objects: &'a Objects,
    snapshot: &'a Snapshot,
    view: &'a View,
    nodes: Vec<(&'a Name, &'a placement::Node)>,
    ports: Vec<Vec<&'a HostPort>>,
    /// By what they are about. Each is taken out when a job claims it.
    notices: BTreeMap<&'a str, Vec<&'a Notice>>,
    /// Room promised to pods by preemption: node, priority, pod and amount.
    nominations: Vec<(usize, i64, &'a Name, &'a Resources)>,
    eligibility: HashMap<(*const Placement, Withheld), Arc<Eligibility>>,
    /// Rules that differ often leave the same nodes, and then the fit is worked out once.
    distinct: Shared<Eligibility>,
    /// The placement rules of pods for which a node is being added, and until when that is believed.
    growing: HashMap<*const Placement, Timestamp>,
    /// For each scheduler that has shown signs of life, when it last bound a pod.
    schedulers: HashMap<&'a str, Option<Timestamp>>,
    /// For each namespace, when a pod was last admitted to it.
    admissions: HashMap<&'a str, Option<Timestamp>>,
}

impl<'a> Demands<'a> {
    pub fn new(
        cluster: &'a Kubernetes,
        objects: &'a Objects,
        snapshot: &'a Snapshot,
        groups: &[Group<'a>],
        ports: Vec<Vec<&'a HostPort>>,
        notices: BTreeMap<&'a str, Vec<&'a Notice>>,
        view: &'a View,
    ) -> Self {
        let nodes: Vec<_> = objects.nodes.iter().collect();
        let (mut nominations, mut schedulers, mut admissions) =
            (Vec::new(), HashMap::default(), HashMap::default());
        let mut growing = HashMap::default();
        for notice in notices.values().flatten().filter(|notice| notice.told == Some(Told::ScaleUp)) {
            let pod = objects.pods.get(&notice.about).and_then(Pod::unbound);
            if let Some((pod, until)) = pod.zip(notice.first.and_then(told::scale_up_deadline)) {
                let latest = growing.entry(Arc::as_ptr(&pod.placement)).or_insert(until);
                *latest = until.max(*latest);
            }
        }
        for group in groups {
            let admitted: &mut Option<_> = admissions.entry(&*group.owner.namespace).or_default();
            *admitted = group.last_created.max(*admitted);
            if !group.holdings.is_empty() || group.unbound().any(|(.., pod)| pod.refusal.is_some()) {
                let bound: &mut Option<_> = schedulers.entry(&*group.owner.scheduler).or_default();
                *bound = group.last_bound.max(*bound);
            }
            nominations.extend(group.unbound().filter_map(|(key, pod, unbound)| {
                let node = unbound.nominated.as_ref()?;
                Some((
                    nodes.binary_search_by_key(&node, |entry| entry.0).ok()?,
                    unbound.priority,
                    key,
                    &*pod.cost,
                ))
            }));
        }
        Self {
            cluster,
            objects,
            snapshot,
            view,
            nodes,
            ports,
            notices,
            nominations,
            eligibility: HashMap::default(),
            distinct: Shared::default(),
            growing,
            schedulers,
            admissions,
        }
    }

    pub fn of_group(&mut self, group: &Group<'a>) -> Option<Demand> {
        let mut unbound: Vec<_> = group.unbound().collect();
        // Pods that are held back on purpose must not excuse those that are not.
        unbound.sort_by_key(|(key, pod, unbound)| {
            (is_held_back(unbound), pod.role != Role::Coordinator, unbound.since, *key)
        });
        let of_controller = self.claim(group.owner.subject(), |notice| {
            &*notice.kind != "Pod" && notice.controller().is_none_or(|kind| *kind == group.owner.kind)
        });
        let mut demand = if unbound.is_empty() {
            let refused = self.of_controller(&of_controller, &group.owner.namespace, group.last_created);
            refused.or_else(|| self.of_running(group))?
        } else {
            self.of_unbound(group, &unbound)
        };
        demand.last_grant =
            [demand.last_grant, group.last_bound, self.cluster.grants.get(&group.owner.key).copied()]
                .into_iter()
                .max()?;
        let troubles = || group.troubled.iter().filter_map(|(key, pod)| Some((key, pod.trouble.as_ref()?)));
        demand.labels = troubles()
            .min_by_key(|entry| entry.0)
            .map(|(_, trouble)| trouble.labels.to_vec())
            .unwrap_or_default();
        demand.returns_within =
            Some(if &*group.owner.kind == "Pod" { SignedDuration::ZERO } else { REPLACEMENT });
        demand.opt_out = troubles().find_map(|(_, trouble)| trouble.opt_out.clone());
        demand.confirm =
            demand.confirm.or_else(|| demand.waiting.first().and_then(|pod| describe("pod", pod)));
        Some(demand)
    }

    fn claim(&mut self, about: &str, wanted: impl Fn(&Notice) -> bool) -> Vec<&'a Notice> {
        let Some(notices) = self.notices.get_mut(about) else { return Vec::new() };
        let mut claimed: Vec<_> = notices.extract_if(.., |notice| wanted(notice)).collect();
        claimed.sort_by_key(|notice| notice.quote.time);
        claimed
    }

    fn of_unbound(&mut self, group: &Group<'a>, unbound: &[(&'a Name, &'a Pod, &'a Unbound)]) -> Demand {
        let (_, _, lead) = unbound[0];
        let alike = || unbound.iter().filter(|(.., pod)| is_held_back(pod) == is_held_back(lead));
        let mut demand = Demand {
            waiting: unbound.iter().take(20).map(|(key, ..)| (*key).clone()).collect(),
            wanted: alike().count() as u32,
            since: alike().filter_map(|(.., pod)| pod.since).min(),
            last_grant: lead.moved,
            ..Demand::default()
        };
        let mut shapes = Vec::new();
        for &(key, pod, unbound) in alike() {
            let shape = (Arc::as_ptr(&pod.cost), Arc::as_ptr(&unbound.placement));
            if shapes.len() < MOST_ASKS && !shapes.contains(&shape) {
                shapes.push(shape);
                demand.asks.push(self.ask(key, pod, unbound));
            }
        }
        let mut notices = Vec::new();
        for (key, pod, _) in unbound {
            let uid = pod.trouble.as_ref().map_or("", |trouble| &trouble.uid);
            notices.extend(self.claim(key, |notice| {
                &*notice.kind == "Pod" && (notice.uid.is_empty() || uid.is_empty() || *notice.uid == *uid)
            }));
        }
        if let Some(name) = &lead.pod_group {
            let of_group = self
                .claim(&format!("{}/{name}", group.owner.namespace), |notice| &*notice.kind == "PodGroup");
            notices.extend(of_group.into_iter().filter(|notice| self.is_current(notice)));
        }
        // A paste that names no pod is about the only one that waits.
        if self.notices.contains_key("")
            && self.objects.pods.values().filter(|pod| pod.unbound().is_some()).count() == 1
        {
            notices.extend(self.claim("", |notice| &*notice.kind == "Pod"));
        }
        notices.sort_by_key(|notice| notice.quote.time);
        demand.since = demand.since.or(notices.iter().filter_map(|notice| notice.first).min());
        self.add_verdict(group, lead, &notices, &mut demand);
        told::apply(&notices, self.view.once, &mut demand);
        demand.excuse = self.excuse(lead).or(demand.excuse);
        self.allow_for_growth(lead, &notices, &mut demand);
        if &*group.owner.scheduler != DEFAULT_SCHEDULER
            && !demand.blockers.iter().any(|blocker| blocker.cause == Cause::NoScheduler)
        {
            demand.doubt = Some(format!(
                "{} has rules of its own, which schedwatch does not model.",
                group.owner.scheduler
            ));
            let in_queue = demand
                .blockers
                .iter()
                .any(|blocker| matches!(blocker.cause, Cause::Quota | Cause::InsufficientResources));
            // Its order is unknown, so the queue is taken to move while that scheduler binds anything.
            demand.last_grant = demand
                .last_grant
                .max(self.schedulers.get(&*group.owner.scheduler).copied().flatten().filter(|_| in_queue));
        }
        demand
    }

    fn ask(&mut self, key: &Name, pod: &Pod, unbound: &Unbound) -> Ask {
        let mut withheld: BTreeMap<usize, Resources> = BTreeMap::new();
        for (node, _, _, cost) in self
            .nominations
            .iter()
            .filter(|(_, priority, other, _)| *priority >= unbound.priority && *other != key)
        {
            *withheld.entry(*node).or_default() += cost;
        }
        let eligibility =
            self.eligibility.entry((Arc::as_ptr(&unbound.placement), withheld.into_iter().collect()));
        let eligibility = eligibility.or_insert_with_key(|(_, withheld)| {
            self.distinct.share(Eligibility {
                withheld: withheld.clone(),
                ..unbound.placement.eligibility(&self.nodes, &self.ports)
            })
        });
        let labels = pod.trouble.as_ref().map_or(&[][..], |trouble| &trouble.labels);
        let mut repellents = self.cluster.commons.claims.iter().flat_map(|claims| &claims.repellents);
        let repelled = repellents.any(|repellent| repellent.repels(&pod.owner.namespace, labels));
        Ask {
            role: if pod.role == Role::Coordinator { Role::Coordinator } else { Role::Worker },
            resources: (*pod.cost).clone(),
            step: Resources::default(),
            eligibility: eligibility.clone(),
            caps: Vec::new(),
            unevaluated: unbound
                .unevaluated
                .iter()
                .copied()
                .chain(repelled.then_some("other pods' anti-affinity"))
                .collect(),
            terms: unbound.shape.clone(),
        }
    }

    /// The autoscaler says nothing of a pod that will fit on a node which is already on its way.
    fn allow_for_growth(&self, pod: &Unbound, notices: &[&Notice], demand: &mut Demand) {
        let fits_no_pool = notices.iter().any(|notice| matches!(notice.told, Some(Told::NoPoolFits(_))));
        if let Some(until) = self.growing.get(&Arc::as_ptr(&pod.placement)).filter(|_| !fits_no_pool) {
            let until = demand.since.and_then(told::scale_up_deadline).map_or(*until, |own| own.min(*until));
            demand
                .excuse
                .get_or_insert(("The autoscaler is adding a node that it may use.".into(), Some(until)));
        }
        let has_no_node = demand
            .asks
            .first()
            .is_some_and(|ask| ask.eligibility.nodes.is_empty() && !ask.eligibility.barred.is_empty());
        if has_no_node && self.cluster.unavailable.contains_key(&Kind::Event) {
            demand.doubt = Some("Without events, a pool that is growing from zero looks the same.".into());
            demand.may_clear = true;
        }
    }

    fn excuse(&self, pod: &Unbound) -> Option<(String, Option<Timestamp>)> {
        if !pod.gates.is_empty() {
            return Some((
                format!("The scheduling gate {} holds it back on purpose.", words::list(&pod.gates, 3)),
                None,
            ));
        } else if pod.is_placeholder {
            return Some(("It is a placeholder, which only keeps room for other pods.".into(), None));
        }
        let until = pod
            .moved
            .or(pod.since)
            .filter(|_| !self.view.once)
            .and_then(|since| since.checked_add(SLOW_START).ok());
        pod.nominated.as_ref().map(|node| (format!("Room is being made for it on {node}."), until))
    }
}

fn is_held_back(pod: &Unbound) -> bool {
    !pod.gates.is_empty() || pod.is_placeholder
}

fn describe(kind: &str, key: &str) -> Option<String> {
    let (namespace, name) = key.split_once('/')?;
    let [kind, namespace, name] = [kind, namespace, name].map(words::shell_word);
    Some(format!("kubectl describe --namespace={namespace} {kind}/{name}"))
}
