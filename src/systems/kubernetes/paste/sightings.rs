//! Pods and claims that a paste shows without their objects: in a table, or in the words of a kubelet or Karpenter.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use jiff::{SignedDuration, Timestamp};
use regex::Regex;

use super::circumstances::Circumstances;
use super::claims::Claims;
use super::kubelet::{self, Failure, Report};
use crate::logline::pattern;
use crate::model::Confidence::Likely;
use crate::model::{Blocker, Cause, Demand, Evidence, Fix, Job, JobList, Name, Snapshot, words};
use crate::systems::kubernetes::demand::MOST_NAMED;
use crate::systems::kubernetes::reported;
use crate::systems::kubernetes::state::Kubernetes;

const MAX_PODS: usize = 10_000;
/// A pod that is younger may only be on its way to a node.
const USUAL_WAIT: SignedDuration = SignedDuration::from_mins(2);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Status {
    /// With the reason, if the wait is expected, as for a scheduling gate.
    Pending(Option<&'static str>),
    Placed(Report),
}

struct Sighting {
    status: Status,
    blocker: Option<Blocker>,
    /// That of the pod in a table, or of the event.
    age: Option<SignedDuration>,
    quote: Evidence,
    is_from_table: bool,
}

#[derive(Default)]
pub struct Sightings {
    /// By `namespace/name`, either of which may be empty.
    pods: BTreeMap<String, Sighting>,
    /// The jobs of which a table shows a pod that waits for nothing.
    untroubled: BTreeSet<String>,
    pub claims: Claims,
    pub circumstances: Circumstances,
    /// An autoscaler's last word in its own log, or the reasons in GKE's console.
    pub about_no_pod: Option<Blocker>,
    /// The pod that the events being read are about, by the one that says that it was bound.
    last_assigned: String,
    /// The node selector, from a `kubectl describe pod` that was pasted without its start.
    selector: Option<String>,
    /// The keys in `pods` whose objects were read too.
    with_objects: BTreeSet<String>,
    /// Whether any pod's object was read.
    has_pod_objects: bool,
    /// Whether a kubelet's last word on any pod is that it has started.
    has_started_pods: bool,
    has_overflowed: bool,
    now: Timestamp,
}

impl Sightings {
    /// A row of a table. A later one replaces an earlier, as under `--watch`.
    pub fn list(&mut self, key: String, status: Status, age: Option<SignedDuration>, quote: Evidence) {
        let is_told =
            self.pods.get(&key).is_some_and(|known| !known.is_from_table && known.blocker.is_some());
        if is_told && status != Status::Placed(Report::Started) {
            return;
        }
        let blocker = if let Status::Placed(report) = status { report.blocker() } else { None };
        self.keep(key, Sighting { status, blocker, age, quote, is_from_table: true });
    }

    /// None if no table or kubelet has spoken of a pod of that name.
    pub fn shows_pending(&self, name: &str) -> Option<bool> {
        let is_named = |key: &str, name: &str| key.split_once('/').is_none_or(|key| key.1 == name);
        let sighting = self.pods.iter().find(|(key, _)| is_named(key, name));
        let is_untroubled =
            || self.untroubled.iter().any(|key| is_named(key, &job_key(name))).then_some(false);
        sighting.map(|(_, pod)| matches!(pod.status, Status::Pending(_))).or_else(is_untroubled)
    }

    fn keep(&mut self, key: String, sighting: Sighting) {
        if sighting.is_from_table && sighting.status == Status::Placed(Report::Started) {
            self.pods.remove(&key);
            self.untroubled.extend((self.untroubled.len() < MAX_PODS).then(|| job_key(&key)));
        } else if self.pods.len() < MAX_PODS || self.pods.contains_key(&key) {
            self.pods.insert(key, sighting);
        } else {
            self.has_overflowed |= sighting.is_from_table;
        }
    }

    /// Whether `text` is a kubelet's or a volume controller's word on the subject, and shows some trouble.
    pub fn hear(
        &mut self,
        (kind, about): (&str, &str),
        text: &str,
        age: Option<SignedDuration>,
        quote: Evidence,
    ) -> bool {
        static LOGGED_POD: LazyLock<Regex> = LazyLock::new(|| pattern(r#" pod="([a-z0-9-]+/[a-z0-9.-]+)""#));
        let is_claim = kind.eq_ignore_ascii_case("PersistentVolumeClaim");
        // A kubelet never speaks of a claim, so its words below a claim's events are about some pod.
        let Some(found) = kubelet::find(text).filter(|_| kind == "Pod" || is_claim) else {
            return (is_claim || about.is_empty()) && self.claims.hear(about, text, quote);
        };
        let key = match LOGGED_POD.captures(text) {
            _ if !about.is_empty() && !is_claim => about.into(),
            Some(logged) => logged[1].into(),
            None => self.last_assigned.clone(),
        };
        let blocker = kubelet::blocker_with_figures(&found);
        let (shows_trouble, status) = (blocker.is_some(), Status::Placed(*found.meaning));
        let sighting = Sighting { status, blocker, age, quote, is_from_table: false };
        if self.pods.get(&key).is_none_or(|known| sighting.replaces(known)) {
            self.keep(key, sighting);
        }
        shows_trouble
    }

    /// For events and fields that have been pasted without the name of their pod.
    pub fn note_surroundings(&mut self, text: &str) {
        if let Some((_, assigned)) = text.split_once("Successfully assigned ") {
            let pod = assigned.split(' ').next().unwrap_or_default();
            self.last_assigned = if pod.contains('/') { pod.into() } else { format!("/{pod}") };
        } else if text.trim_start().starts_with("Events:") {
            self.last_assigned.clear();
        } else if let Some((_, selector)) = text.split_once("Node-Selectors:") {
            self.selector =
                selector.split_whitespace().next().filter(|pair| pair.contains('=')).map(Into::into);
        }
    }

    /// Once every input has been read. A pod's own object outranks its row in a table.
    pub fn settle(&mut self, cluster: &Kubernetes, now: Timestamp) {
        let known = &cluster.objects.pods;
        let mut by_name = BTreeMap::<&str, &str>::new();
        let heard: Vec<_> = self.pods.keys().filter(|key| !key.starts_with('/')).cloned().collect();
        if self.pods.keys().any(|key| key.starts_with('/')) {
            let keys = heard.iter().map(String::as_str).chain(known.keys().map(|key| &**key));
            by_name.extend(keys.filter_map(|key| Some((&key[key.find('/')?..], key))));
        }
        for (key, sighting) in std::mem::take(&mut self.pods) {
            let key = by_name.get(&*key).map_or(key, |whole| (*whole).into());
            let is_superseded = sighting.is_from_table && known.contains_key(&*key);
            if !is_superseded && self.pods.get(&key).is_none_or(|other| sighting.replaces(other)) {
                self.pods.insert(key, sighting);
            }
        }
        let started =
            self.pods.extract_if(.., |_, sighting| sighting.status == Status::Placed(Report::Started));
        self.has_started_pods = started.count() > 0;
        self.has_pod_objects = !known.is_empty();
        self.now = now;
        self.with_objects =
            self.pods.keys().filter(|key| known.contains_key(key.as_str())).cloned().collect();
    }

    pub fn add_to(mut self, snapshot: &mut Snapshot) {
        let unnamed =
            snapshot.jobs.iter_mut().filter(|job| job.id.is_empty()).filter_map(|job| job.demand.as_mut());
        for blocker in unnamed.flat_map(|demand| &mut demand.blockers) {
            reported::name_required_labels(blocker, self.selector.as_deref().unwrap_or_default());
        }
        std::mem::take(&mut self.claims).add_to(snapshot, !self.has_pod_objects);
        snapshot.notes.extend(
            self.has_overflowed
                .then(|| format!("More than {MAX_PODS} of the listed pods wait. The rest are left out.")),
        );
        self.add_what_is_about_no_pod(snapshot);
        if self.has_started_pods && !self.has_pod_objects && self.pods.is_empty() && snapshot.jobs.is_empty()
        {
            snapshot
                .notes
                .push("The events end with a container that has started, so its pod no longer waits.".into());
        }
        self.complete_findings(snapshot);
        let (mut pending, mut placed): (BTreeMap<_, _>, BTreeMap<_, _>) =
            self.pods.into_iter().partition(|(_, pod)| matches!(pod.status, Status::Pending(_)));
        if snapshot.job_list == JobList::Whole {
            // A pod that a kubelet has rejected stays listed after its controller has replaced it.
            placed.retain(|_, pod| pod.is_rejected());
            let rejected: Vec<_> = placed.keys().map(|key| shown(key)).collect();
            let note = format!("A kubelet rejected {}, which no longer waits.", words::list(&rejected, 5));
            return snapshot.notes.extend((!rejected.is_empty()).then_some(note));
        }
        for (key, pod) in pending.iter_mut().filter(|(_, pod)| pod.status == Status::Pending(None)) {
            pod.blocker = self.circumstances.blocker(key, pod.age);
        }
        add_pending(pending, self.now, snapshot);
        let mut jobs = by_job(placed);
        // Events that name no pod are about the only job in the table that has not started.
        if jobs.len() == 2
            && jobs.values().flatten().any(|pod| pod.1.is_from_table)
            && let Some((_, told)) = jobs.remove("").and_then(|mut unnamed| unnamed.pop())
            && let Some((_, first)) = jobs.values_mut().flatten().next()
        {
            *first = told;
        }
        for (key, pods) in jobs {
            let mut job = job_of(&key, &pods, self.now);
            if let Some(demand) = job
                .demand
                .as_mut()
                .filter(|_| self.untroubled.contains(&key) && pods.iter().any(|pod| pod.1.is_rejected()))
            {
                demand.excuse =
                    Some(("Another pod of its job has started, and may have replaced it.".into(), None));
            }
            snapshot.jobs.push(job);
        }
    }

    fn add_what_is_about_no_pod(&mut self, snapshot: &mut Snapshot) {
        let Some(blocker) = self.about_no_pod.take() else { return };
        if snapshot
            .jobs
            .iter()
            .any(|job| job.demand.as_ref().is_some_and(|demand| !demand.blockers.is_empty()))
            || self.has_pod_objects
        {
            let quotes = blocker.evidence.iter().map(|quote| format!(" The input has: \"{}\"", quote.text));
            snapshot.notes.push(format!("{}{}", blocker.summary, quotes.collect::<String>()));
        } else {
            snapshot.jobs.retain(|job| !job.id.is_empty());
            let demand = Demand { blockers: vec![blocker], ..Demand::default() };
            snapshot.jobs.push(Job { demand: Some(Box::new(demand)), ..Job::default() });
        }
    }

    /// Gives a kubelet's reason to the finding that a pod has already, and forgets the pods that have one.
    fn complete_findings(&mut self, snapshot: &mut Snapshot) {
        if self.pods.is_empty() {
            return;
        }
        for demand in snapshot.jobs.iter_mut().filter_map(|job| job.demand.as_mut()) {
            for pod in &demand.waiting {
                let bare = format!("/{}", pod.rsplit('/').next().unwrap_or_default());
                let namesake = || self.pods.keys().find(|key| !pod.contains('/') && key.ends_with(&bare));
                let key = [&**pod, &bare]
                    .into_iter()
                    .find(|key| self.pods.contains_key(*key))
                    .or_else(|| Some(namesake()?));
                let Some(sighting) = key.map(String::from).and_then(|key| self.pods.remove(&key)) else {
                    continue;
                };
                let general = demand.blockers.iter_mut().find(|blocker| blocker.cause == Cause::NotResources);
                if let (Some(general), Status::Placed(Report::Failing(failure))) = (general, sighting.status)
                {
                    let (what, advice) = failure.words();
                    if !sighting.is_from_table && !general.summary.ends_with(what) {
                        general.summary += &format!(" {what}");
                        general.fixes = vec![Fix::advice(advice)];
                    }
                }
                demand.evidence.extend((!sighting.is_from_table).then_some(sighting.quote));
            }
        }
        self.pods.retain(|key, _| !self.with_objects.contains(key));
    }
}

impl Sighting {
    fn is_rejected(&self) -> bool {
        matches!(self.status, Status::Placed(Report::Rejected(..)))
    }

    /// A kubelet goes on trying to mount the volumes of a pod that it has rejected.
    fn may_follow_rejection(&self) -> bool {
        self.status == Status::Placed(Report::Failing(Failure::Volume))
            && self.quote.text.contains(" not registered")
    }

    /// Events are listed in no sure order, and a container that keeps failing also keeps being started.
    fn replaces(&self, known: &Self) -> bool {
        if self.is_from_table != known.is_from_table {
            return known.is_from_table == self.blocker.is_some();
        }
        let is_older = self.age.zip(known.age).is_some_and(|(own, other)| own > other)
            || self.quote.time.zip(known.quote.time).is_some_and(|(own, other)| own < other);
        match (self.status, known.status) {
            _ if self.is_rejected() && known.may_follow_rejection() => true,
            _ if known.is_rejected() && self.may_follow_rejection() => false,
            (Status::Placed(Report::Started), Status::Placed(Report::Failing(Failure::Crash))) => false,
            (Status::Placed(Report::Failing(Failure::Crash)), Status::Placed(Report::Started)) => true,
            (Status::Placed(Report::Failing(own)), Status::Placed(Report::Failing(other))) => {
                // "Unable to mount" and "Back-off" only follow a message that says why.
                let follows =
                    ["Unable to", "Back-off"].iter().any(|start| self.quote.text.starts_with(start));
                own > other || own == other && !follows
            }
            _ => !is_older,
        }
    }
}

fn shown(key: &str) -> &str {
    key.trim_start_matches('/')
}

/// The `namespace/name` of a pod's job, as far as its name shows it.
fn job_key(pod: &str) -> String {
    static SUFFIX: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"-(?:exec-[0-9]+|(?:[bcdf4-9]{8,10}-)?[bcdfghjklmnpqrstvwxz0-9]{5}|[0-9]{1,4})$")
    });
    SUFFIX.replace(pod, "").into()
}

fn by_job(pods: BTreeMap<String, Sighting>) -> BTreeMap<String, Vec<(String, Sighting)>> {
    let mut jobs = BTreeMap::<String, Vec<_>>::new();
    for (key, pod) in pods {
        jobs.entry(job_key(&key)).or_default().push((key, pod));
    }
    jobs
}

/// A table cannot show why a pod is Pending. If anything else in the input does, the table only adds names.
fn add_pending(pods: BTreeMap<String, Sighting>, now: Timestamp, snapshot: &mut Snapshot) {
    let jobs = by_job(pods);
    let is_unplaced = |job: &&mut Job| {
        job.demand
            .as_ref()
            .is_some_and(|demand| demand.blockers.iter().any(|blocker| blocker.cause != Cause::NotResources))
    };
    let mut explained: Vec<_> = snapshot.jobs.iter_mut().filter(is_unplaced).collect();
    match (&mut explained[..], jobs.first_key_value()) {
        (_, None) => {}
        ([], _) => snapshot.jobs.extend(jobs.iter().map(|(job, pods)| job_of(job, pods, now))),
        ([only], Some((job, pods))) if only.id.is_empty() && jobs.len() == 1 => {
            let Job { id, name, group, demand: listed, .. } = job_of(job, pods, now);
            (only.id, only.name, only.group) = (id, name, group);
            if let Some((demand, listed)) = only.demand.as_mut().zip(listed) {
                (demand.waiting, demand.confirm) = (listed.waiting, listed.confirm);
                demand.evidence.extend(listed.evidence);
            }
        }
        _ => {
            let names: Vec<_> = jobs.values().flatten().map(|pod| shown(&pod.0)).collect();
            snapshot.notes.push(format!("Also Pending: {}. No message names them.", words::list(&names, 10)));
        }
    }
}

fn job_of(key: &str, pods: &[(String, Sighting)], now: Timestamp) -> Job {
    let Some((pod, lead)) =
        pods.iter().min_by_key(|(_, pod)| (pod.is_from_table, std::cmp::Reverse(pod.age)))
    else {
        return Job::default();
    };
    let key = if pods.len() == 1 { pod } else { key };
    let (namespace, name) = key.split_once('/').unwrap_or_default();
    let confirm = pod.split_once('/').map(|(namespace, name)| {
        let flag = if namespace.is_empty() {
            String::new()
        } else {
            format!("--namespace={} ", words::shell_word(namespace))
        };
        format!("kubectl describe {flag}pod/{}", words::shell_word(name))
    });
    let unknown = || {
        let lasting = lead.age.map(|age| format!(" for up to {}", words::duration(age))).unwrap_or_default();
        let subject =
            if pods.len() == 1 { "Its pod has".into() } else { format!("{} of its pods have", pods.len()) };
        Blocker::new(
            Cause::Unknown,
            Likely,
            format!("{subject} been Pending{lasting}. The input does not show why."),
        )
        .advise(format!("Run `{} | schedwatch explain`.", confirm.as_deref().unwrap_or_default()))
    };
    let excuse = match lead.status {
        Status::Pending(None) if lead.age.is_some_and(|age| age < USUAL_WAIT) => {
            Some("It has only just been created.")
        }
        Status::Pending(excuse) => excuse,
        Status::Placed(_) => None,
    };
    let demand = Demand {
        blockers: vec![lead.blocker.clone().unwrap_or_else(unknown)],
        waiting: pods
            .iter()
            .filter(|pod| !pod.0.is_empty())
            .take(MOST_NAMED)
            .map(|pod| Name::from(shown(&pod.0)))
            .collect(),
        since: lead.age.filter(|_| lead.is_from_table).and_then(|age| now.checked_sub(age).ok()),
        excuse: excuse.map(|why| (why.into(), None)),
        evidence: vec![lead.quote.clone()],
        confirm,
        ..Demand::default()
    };
    Job {
        id: shown(key).into(),
        name: name.into(),
        group: namespace.into(),
        demand: Some(Box::new(demand)),
        ..Job::default()
    }
}
