//! What each job waits for: its pending pods as asks, with what Kubernetes has said of them.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use jiff::{SignedDuration, Timestamp};

use super::group::Group;
use super::messages::{self, Reason, Refusal, Told};
use super::objects::Kind;
use super::placement::{self, HostPort, Placement};
use super::pod::{DEFAULT_SCHEDULER, Pod, Stage, Unbound};
use super::state::{Kubernetes, Notice, Objects};
use super::{quota, told};
use crate::cluster::View;
use crate::model::Confidence::{Likely, Proven};
use crate::model::{
    Ask, Blocker, Cause, Demand, Eligibility, Evidence, Job, Name, Resources, Role, Sight, Snapshot,
    SourceKind, words,
};

const MOST_ASKS: usize = 3;
/// A scheduler gives its first verdict within seconds.
const FIRST_ATTEMPT: SignedDuration = SignedDuration::from_secs(30);
/// An image can take this long to pull, and preempted pods to stop.
const SLOW_START: SignedDuration = SignedDuration::from_mins(5);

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
        let of_controller = self.claim(&group.owner.key, |notice| &*notice.kind != "Pod");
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
        demand.opt_out = troubles().find_map(|(_, trouble)| trouble.opt_out.clone());
        demand.confirm =
            demand.confirm.or_else(|| demand.waiting.first().and_then(|pod| describe("pod", pod)));
        Some(demand)
    }

    /// Jobs that only an event, a log line or a pasted message shows.
    pub fn of_podless_jobs(mut self) -> Vec<Job> {
        let all_pods = self.cluster.listed.contains(&Kind::Pod);
        let mut jobs = Vec::new();
        for (about, mut notices) in std::mem::take(&mut self.notices) {
            notices.retain(|notice| {
                &*notice.kind != "Pod" || !all_pods && !self.objects.pods.contains_key(about)
            });
            notices.sort_by_key(|notice| notice.quote.time);
            let (namespace, name) = about.split_once('/').unwrap_or(("", about));
            let demand = match notices.last() {
                None => None,
                Some(last) if &*last.kind == "Pod" => Some(self.of_hearsay(&notices)),
                Some(_) => self.of_controller(&notices, namespace, None),
            };
            let job = |demand| Job {
                id: about.into(),
                name: name.into(),
                group: namespace.into(),
                demand: Some(Box::new(demand)),
                ..Job::default()
            };
            jobs.extend(demand.map(job));
        }
        jobs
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
        if self
            .objects
            .pods
            .values()
            .filter(|_| self.notices.contains_key(""))
            .filter(|pod| pod.unbound().is_some())
            .count()
            == 1
        {
            notices.extend(self.claim("", |notice| &*notice.kind == "Pod"));
        }
        notices.sort_by_key(|notice| notice.quote.time);
        demand.since = demand.since.or(notices.iter().filter_map(|notice| notice.first).min());
        self.add_verdict(group, lead, &notices, &mut demand);
        told::apply(&notices, self.view.once, &mut demand);
        demand.excuse = self.excuse(lead).or(demand.excuse);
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
            Arc::new(Eligibility {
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

    /// What the scheduler made of the pod, or that none has looked at it.
    fn add_verdict(&self, group: &Group, pod: &Unbound, notices: &[&Notice], demand: &mut Demand) {
        let source = self.cluster.source.clone().unwrap_or_else(|| "api".into());
        let said = pod.refusal.as_ref().filter(|(_, message)| !message.is_empty());
        let said =
            said.map(|(_, message)| (messages::read(message), Evidence::quoted(message, &source, None)));
        let heard = || {
            notices
                .iter()
                .rfind(|notice| matches!(notice.told, Some(Told::Refused(_))))
                .map(|notice| (notice.told.clone(), notice.quote.clone()))
        };
        let Some((told, quote)) = said.or_else(heard) else {
            demand
                .blockers
                .extend(self.unattempted(group, pod).filter(|_| pod.refusal.is_none() && notices.is_empty()));
            return;
        };
        demand.evidence.push(quote);
        let skipped = pod.refusal.as_ref().is_some_and(|(reason, _)| &**reason == "SchedulingSkipped");
        match told {
            _ if skipped => {
                told::apply_told(&Told::Queued { by_kueue: false, never: false }, self.view.once, demand)
            }
            Some(Told::Refused(refusal)) => demand.blockers.extend(self.beyond_arithmetic(refusal, demand)),
            Some(other) => told::apply_told(&other, self.view.once, demand),
            None => {}
        }
    }

    /// The message is partial and may be minutes old, so it decides only what the nodes cannot.
    fn beyond_arithmetic(&self, mut refusal: Refusal, demand: &Demand) -> Option<Blocker> {
        let ask = demand.asks.first()?;
        let waited = demand.since.map(|since| self.view.now.duration_since(since));
        let unmodelled = |reason: &Reason| {
            matches!(reason, Reason::Volume | Reason::Spread | Reason::PodAffinity | Reason::DeviceClaim)
        };
        if self.snapshot.sight != Sight::Full {
            return told::refused(&refusal, Some(ask), waited);
        }
        let has_room = ask
            .eligibility
            .nodes
            .iter()
            .any(|node| ask.resources.fits_in(&self.snapshot.nodes[*node].free()));
        let is_short = refusal.reasons.iter().any(|entry| matches!(entry.0, Reason::Insufficient(_)));
        refusal.reasons.retain(|entry| unmodelled(&entry.0));
        let whole_pod = refusal.reasons.iter().any(|entry| entry.1.is_none() || entry.1 == refusal.nodes);
        let blocker = told::refused(&refusal, Some(ask), waited).filter(|_| has_room || whole_pod)?;
        if whole_pod || !is_short {
            return Some(blocker);
        }
        let summary = format!(
            "The nodes that its other rules allow are short of room, and those with room are ruled out. {}",
            blocker.summary
        );
        Some(Blocker { cause: Cause::InsufficientResources, confidence: Likely, summary, ..blocker })
    }

    fn unattempted(&self, group: &Group, pod: &Unbound) -> Option<Blocker> {
        let scheduler = &*group.owner.scheduler;
        let is_known = scheduler == DEFAULT_SCHEDULER || self.schedulers.contains_key(scheduler);
        let age = pod.moved.or(pod.since).map(|since| self.view.now.duration_since(since));
        if is_held_back(pod) || is_known && age.is_none_or(|age| age < FIRST_ATTEMPT) {
            return None;
        } else if pod.unevaluated.contains(&"its device claims") {
            let summary = "The scheduler has not looked at it, as happens while a resource claim that it names does not exist.";
            return Some(
                Blocker::new(Cause::ResourceAbsent, Likely, summary)
                    .advise("Run `kubectl get resourceclaims` in its namespace."),
            );
        }
        // A scheduler that has bound pods may only be far behind.
        let summary = format!("No scheduler has looked at it. It names {scheduler}.");
        let blocker = Blocker::new(Cause::NoScheduler, if is_known { Likely } else { Proven }, summary);
        Some(
            blocker.advise(format!(
                "Start or repair {scheduler}, or submit it again with another schedulerName."
            )),
        )
    }

    fn is_current(&self, notice: &Notice) -> bool {
        self.view.once && notice.uid.is_empty()
            || notice.quote.time.is_none_or(|last| self.view.now.duration_since(last) < quota::REPEATS_WITHIN)
    }

    /// A controller or queue that cannot create pods. Its events outlive the trouble by an hour.
    fn of_controller(
        &self,
        notices: &[&Notice],
        namespace: &str,
        last_created: Option<Timestamp>,
    ) -> Option<Demand> {
        // Times are whole seconds, and a controller creates pods until one is refused.
        let still_so = |notice: &&&Notice| {
            self.is_current(notice) && notice.quote.time.is_none_or(|last| Some(last) >= last_created)
        };
        let last = notices.iter().rfind(still_so)?;
        let last = quota::brought_up_to_date(
            last,
            self.objects,
            self.cluster.listed.contains(&Kind::ResourceQuota),
        )?;
        let mut demand = Demand {
            since: notices
                .iter()
                .filter_map(|notice| notice.first)
                .min()
                .map(|first| first.max(last_created.unwrap_or(first))),
            wanted: 1,
            // Nothing orders those who wait for a quota, so any admission counts as the queue moving.
            last_grant: self.admissions.get(namespace).copied().flatten(),
            confirm: describe(&last.kind.to_lowercase(), &last.about),
            ..Demand::default()
        };
        if last.quote.time.is_some_and(|time| self.view.now.duration_since(time) > quota::DOUBTED_AFTER)
            && !self.view.once
        {
            demand.doubt = Some(
                "The last refusal is some minutes old, and whatever was refused may since have been deleted."
                    .into(),
            );
        }
        told::apply(&[&last], self.view.once, &mut demand);
        (!demand.blockers.is_empty()).then_some(demand)
    }

    /// A job whose pods all have nodes.
    fn of_running(&self, group: &Group) -> Option<Demand> {
        let mut troubled: Vec<_> = group
            .troubled
            .iter()
            .filter_map(|(key, pod)| Some((*key, *pod, &pod.trouble.as_ref()?.stage)))
            .collect();
        troubled.sort_by_key(|entry| entry.0);
        let is_slow = |pod: &Pod| {
            self.view.once
                || pod.bound.or(pod.created).is_some_and(|at| self.view.now.duration_since(at) >= SLOW_START)
        };
        let late = troubled.iter().find_map(|(key, pod, stage)| match stage {
            Stage::NotStarted(reason) if reason.is_some() || is_slow(pod) => Some((key, pod, reason)),
            _ => None,
        });
        if let Some((key, pod, reason)) = late {
            let reason = reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
            let summary = format!(
                "It has a node, {}, so it does not lack resources. It has not started, or keeps failing{reason}.",
                pod.node.as_deref()?
            );
            let blocker = Blocker::new(Cause::NotResources, Proven, summary).advise(
                "Read the pod's events and logs: look at its image, its volumes and its init containers.",
            );
            return Some(Demand {
                blockers: vec![blocker],
                waiting: vec![(*key).clone()],
                since: pod.bound,
                ..Demand::default()
            });
        }
        let (key, driver, _) =
            troubled.first().filter(|(.., stage)| group.workers == 0 && matches!(stage, Stage::Running))?;
        let blocker = quota::lone_driver(
            self.objects,
            &group.owner.namespace,
            &driver.cost,
            driver.bound,
            self.view.now,
        )?;
        let last_grant = self.admissions.get(&*group.owner.namespace).copied().flatten();
        Some(Demand {
            blockers: vec![blocker],
            started: driver.bound,
            last_grant,
            confirm: describe("pod", key),
            ..Demand::default()
        })
    }

    /// A pod that is known only from what was said of it.
    fn of_hearsay(&self, notices: &[&Notice]) -> Demand {
        let since = notices.iter().filter_map(|notice| notice.first).min();
        let about = notices.first().map(|notice| notice.about.clone()).filter(|about| !about.is_empty());
        let confirm = about.as_ref().and_then(|pod| describe("pod", pod));
        // The log does not show who is ahead of whom, so any binding counts as the queue moving.
        let mut demand = Demand {
            since,
            waiting: Vec::from_iter(about),
            confirm,
            last_grant: self.cluster.last_binding,
            ..Demand::default()
        };
        if let Some((notice, refusal)) = notices.iter().rev().find_map(|notice| match &notice.told {
            Some(Told::Refused(refusal)) => Some((notice, refusal)),
            _ => None,
        }) {
            let waited = since.zip(notice.quote.time).map(|(first, last)| last.duration_since(first));
            demand.blockers.extend(told::refused(refusal, None, waited));
            demand.evidence.push(notice.quote.clone());
        }
        told::apply(notices, self.view.once, &mut demand);
        if !self.view.once {
            demand.doubt = Some(
                "The log does not show whether the pod has since been deleted, or a node is on its way."
                    .into(),
            );
            if demand.blockers.is_empty() {
                demand.blockers.push(Blocker::new(Cause::Unknown, Likely, "The scheduler cannot place it."));
            }
            demand.blockers.iter_mut().for_each(|blocker| blocker.origin = SourceKind::Log);
        }
        demand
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
