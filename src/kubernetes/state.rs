//! Folds listed and watched objects, and the scheduler's log, into one picture of the cluster.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::swap;

use foldhash::HashMap;
use jiff::{SignedDuration, Timestamp};

use super::causes;
use super::events::{Events, Notice};
use super::kind::Unavailable;
use super::log::{self, Event, MARKERS};
use super::messages;
use super::objects::{Kind, Labels, Object};
use super::placement::Node;
use super::pod::{Commons, Pod};
use crate::cluster::{Cluster, View};
use crate::logline::{Line, Log, Read};
use crate::model::bounded::{Table, Tracked};
use crate::model::clock::SourceClock;
use crate::model::{Evidence, Name, OVERFLOW, Resources, Sample, Snapshot, System};

/// Twice the most that Kubernetes supports.
pub const MAX_PODS: usize = 300_000;
const MAX_OTHERS: usize = 50_000;
/// The scheduler retries a refused pod at least every five minutes, and logs nothing when one is deleted.
pub(super) const LOG_MEMORY: SignedDuration = SignedDuration::from_mins(6);

pub struct Settings {
    pub pool_label: Option<String>,
}

#[derive(Default)]
pub struct Kubernetes {
    pub(super) objects: Objects,
    /// The kinds of which every object is known.
    pub listed: BTreeSet<Kind>,
    /// Why an optional kind cannot be read.
    pub(super) unavailable: BTreeMap<Kind, Unavailable>,
    pub clock: SourceClock,
    /// Subjects whose events were dropped at the limit, and could have mattered.
    pub(super) events_lost: usize,
    /// What the scheduler's log says of each pod.
    pub(super) logged: Table<Logged>,
    /// When the log last showed a pod being bound.
    pub(super) last_binding: Option<Timestamp>,
    /// When each job last had a pod bound. That pod may since have finished.
    pub(super) grants: HashMap<Name, Timestamp>,
    /// Where pods that are not from the API were read.
    pub source: Option<Name>,
    /// Pods that came from `kubectl describe`, which leaves things out.
    pub described: bool,
    pub(super) commons: Commons,
    standby: bool,
    overflow: u64,
}

/// By `namespace/name`.
#[derive(Default)]
pub struct Objects {
    pub(super) nodes: BTreeMap<Name, Node>,
    pub(super) pods: HashMap<Name, Pod>,
    pub(super) events: Events,
    pub(super) quotas: BTreeMap<Name, Quota>,
    pub(super) unreadable: BTreeSet<(Kind, Name)>,
}

pub struct Quota {
    pub hard: Labels,
    pub used: Labels,
    /// It counts only some of the namespace's pods.
    pub scoped: bool,
}

#[derive(Default)]
pub struct Logged(pub Option<Box<Notice>>);

impl Tracked for Logged {
    fn is_over(&self) -> bool {
        self.0.is_none()
    }
}

impl Objects {
    pub(super) fn remove(&mut self, kind: Kind, key: &str) {
        match kind {
            Kind::Node => drop(self.nodes.remove(key)),
            Kind::Pod => drop(self.pods.remove(key)),
            Kind::Event => {}
            Kind::ResourceQuota => drop(self.quotas.remove(key)),
        }
        self.unreadable.retain(|entry| (entry.0, &*entry.1) != (kind, key));
    }

    fn is_waiting(&self, pod: &str) -> bool {
        self.pods.get(pod).is_some_and(|pod| pod.unbound().is_some())
    }

    fn is_full(&self, kind: Kind) -> bool {
        match kind {
            Kind::Node => self.nodes.len() >= MAX_OTHERS,
            Kind::Pod => self.pods.len() >= MAX_PODS,
            Kind::Event => false,
            Kind::ResourceQuota => self.quotas.len() >= MAX_OTHERS,
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error(
    "the cluster has more objects of kind {0:?} than the limit ({MAX_PODS} pods, {MAX_OTHERS} of another kind)"
)]
pub struct TooMany(Kind);

impl Kubernetes {
    /// Adds or replaces an object: `aside` while a list is being read, and otherwise in place.
    pub fn put(
        &mut self,
        kind: Kind,
        object: &Object,
        aside: Option<&mut Objects>,
        now: Timestamp,
    ) -> Result<(), TooMany> {
        if kind == Kind::Event {
            self.put_event(object, aside, now);
            return Ok(());
        }
        let key = Name::from(object.key(kind));
        let mut pod = (kind == Kind::Pod).then(|| self.commons.pod(object)).flatten();
        if let Some(pod) = &mut pod {
            let earlier = self.objects.pods.get(&key);
            // With every pod listed before, one that is new was created just now.
            let created = self.listed.contains(&Kind::Pod).then_some(now);
            pod.date(earlier, created, now, |stamp| self.clock.past(stamp, &key, now));
            if pod.node.is_some() && earlier.is_some_and(|earlier| earlier.node.is_none()) {
                self.grants.insert(pod.owner.key.clone(), pod.bound.unwrap_or(now));
            }
        }
        let objects = aside.unwrap_or(&mut self.objects);
        objects.remove(kind, &key);
        if objects.is_full(kind) {
            self.overflow += 1;
            return Err(TooMany(kind));
        }
        match kind {
            Kind::Pod => objects.pods.extend(pod.map(|pod| (key, pod))),
            Kind::Node => {
                objects
                    .nodes
                    .insert(key, Node::new(object, self.commons.label_set(object.metadata.labels.as_ref())));
            }
            Kind::Event => {}
            Kind::ResourceQuota => {
                let [hard, used] = [&object.status.hard, &object.status.used]
                    .map(|amounts| amounts.clone().unwrap_or_default());
                let scoped = !object.spec.scopes.is_empty() || object.spec.scope_selector.is_some();
                objects.quotas.insert(key, Quota { hard, used, scoped });
            }
        }
        Ok(())
    }

    fn put_event(&mut self, object: &Object, aside: Option<&mut Objects>, now: Timestamp) {
        let (subject, about) = (&object.involved_object, object.subject());
        if aside.is_some() && &*subject.kind == "Pod" && !self.objects.is_waiting(&about) {
            return;
        }
        // Whenever it was really said, it had been said by now.
        let mut by_our_clock =
            |stamp: Option<Timestamp>| stamp.map(|_| self.clock.past(stamp, &about, now).unwrap_or(now));
        let (first, last) =
            (by_our_clock(object.first_timestamp.or(object.event_time)), by_our_clock(object.last_seen()));
        let quote = Evidence::quoted(&object.message, self.source.as_ref().unwrap_or(&"api".into()), last);
        let notice = Notice {
            uid: subject.uid.0.clone(),
            name: object.metadata.name.0.clone(),
            first: first.or(last),
            ..Notice::new(&subject.kind, &about, quote, &object.message)
        };
        if notice.told.is_some() {
            self.keep_event(notice, aside);
        }
    }

    fn keep_event(&mut self, notice: Notice, aside: Option<&mut Objects>) {
        let Objects { events, pods, .. } = &mut self.objects;
        let events = aside.map_or(events, |aside| &mut aside.events);
        events.add(notice);
        let knows_pods = self.listed.contains(&Kind::Pod) || !pods.is_empty();
        let lost = events.prune(
            knows_pods.then_some(|key: &str| pods.get(key).is_some_and(|pod| pod.unbound().is_some())),
        );
        (self.events_lost, self.overflow) = (self.events_lost + lost, self.overflow + lost as u64);
    }

    pub fn remove(&mut self, kind: Kind, object: &Object) {
        match kind {
            Kind::Event => self.objects.events.remove(&object.subject(), &object.metadata.name),
            _ => self.objects.remove(kind, &object.key(kind)),
        }
    }

    /// A failing kind keeps its objects: its watch may resume, and a scale-up that was announced still excuses its pod.
    pub fn set_availability(&mut self, kind: Kind, unavailable: Option<Unavailable>) {
        match unavailable {
            None => drop(self.unavailable.remove(&kind)),
            Some(why) => {
                if matches!(why, Unavailable::Denied(_)) {
                    self.replace(kind, Objects::default());
                    self.listed.remove(&kind);
                }
                self.unavailable.insert(kind, why);
            }
        }
    }

    /// Whether every object of the kind is known, as it is now.
    pub(super) fn knows_all(&self, kind: Kind) -> bool {
        self.listed.contains(&kind) && !self.unavailable.contains_key(&kind)
    }

    /// Keeps what was known of an object that cannot be decoded, and notes that the picture has a hole.
    pub fn put_unreadable(&mut self, kind: Kind, key: &str, aside: Option<&mut Objects>) {
        let unreadable = &mut aside.unwrap_or(&mut self.objects).unreadable;
        if matches!(kind, Kind::Node | Kind::Pod) && unreadable.len() < MAX_OTHERS {
            unreadable.insert((kind, key.into()));
        }
    }

    /// Swaps in a finished list, and returns what it replaces. What is missing from it has been deleted.
    pub(super) fn replace(&mut self, kind: Kind, mut listed: Objects) -> Objects {
        let objects = &mut self.objects;
        match kind {
            Kind::Node => swap(&mut objects.nodes, &mut listed.nodes),
            Kind::Pod => {
                listed
                    .pods
                    .extend(listed.unreadable.iter().filter_map(|entry| objects.pods.remove_entry(&entry.1)));
                swap(&mut objects.pods, &mut listed.pods);
            }
            Kind::Event => swap(&mut objects.events, &mut listed.events),
            Kind::ResourceQuota => swap(&mut objects.quotas, &mut listed.quotas),
        }
        objects.unreadable.retain(|entry| entry.0 != kind);
        objects.unreadable.append(&mut listed.unreadable);
        self.listed.insert(kind);
        listed
    }

    /// A message from somewhere other than the API. A repeat extends the first.
    pub fn hear(&mut self, mut notice: Notice) {
        if notice.about.starts_with('/') {
            // Its namespace was left out, so it is about the pod of that name.
            let namesake = self.objects.pods.keys().find(|key| key.ends_with(&*notice.about));
            notice.about = namesake.cloned().unwrap_or_else(|| notice.about[1..].into());
        }
        self.keep_event(notice, None);
    }

    /// What `kubectl describe node` says that a node holds.
    pub fn describe_holdings(&mut self, node: &str, total: Resources, pods: Vec<(Name, Resources)>) {
        if let Some(node) = self.objects.nodes.get_mut(node) {
            node.described = Some((total, pods));
        }
    }

    pub fn has_pod(&self, key: &str) -> bool {
        self.objects.pods.contains_key(key)
    }

    /// The namespace of every pod, if they all have the same.
    pub fn only_namespace(&self) -> Option<Name> {
        let mut namespaces = self.objects.pods.values().map(|pod| &pod.owner.namespace);
        namespaces.next().filter(|first| namespaces.all(|other| other == *first)).cloned()
    }

    pub fn node_count(&self) -> usize {
        self.objects.nodes.len()
    }

    /// The most nodes that the scheduler says it has tried for any pod.
    pub fn nodes_mentioned(&self) -> Option<u32> {
        let said: BTreeSet<_> =
            self.objects.pods.values().filter_map(|pod| Some(&pod.unbound()?.refusal.as_ref()?.1)).collect();
        said.into_iter().filter_map(|message| messages::read(message)?.nodes_tried()).max()
    }

    fn read_event(&mut self, event: Event, line: &mut Line) {
        let stamped = log::json_time(line.whole()).filter(|_| !line.is_live());
        stamped.into_iter().for_each(|time| line.clock().note(time));
        let stamped = line.unless_future(stamped);
        match event {
            Event::Leading(leading) => {
                self.standby = !leading;
                self.logged.clear();
            }
            Event::Bound { pod } => {
                self.last_binding = stamped.or(line.time());
                if let Some(logged) = self.logged.get_mut(pod.as_bytes()) {
                    logged.0 = None;
                }
            }
            Event::Refused { pod, message } if line.counts() => {
                self.standby = false;
                let quoted = line.quote(0);
                let quote = Evidence {
                    text: crate::model::words::clipped(&message, 600),
                    time: stamped.or(quoted.time),
                    ..quoted
                };
                let mut notice = Notice::new("Pod", &pod, quote, &message);
                let logged = self.logged.mention(pod.as_bytes());
                notice.first = logged.0.as_ref().and_then(|earlier| earlier.first).or(notice.first);
                logged.0 = Some(Box::new(notice));
            }
            Event::Refused { .. } => {}
        }
    }
}

impl Cluster for Kubernetes {
    const SYSTEM: System = System::Kubernetes;
    type Settings = Settings;

    fn read_log(&mut self, block: &[u8], log: &mut Log) {
        log.scan(block, &MARKERS, |marker, line| match log::parse(marker, line) {
            Ok(event) => {
                self.read_event(event, line);
                Read::Understood
            }
            Err(outcome) => outcome,
        });
    }

    fn log_is_active(&self) -> bool {
        !self.standby
    }

    fn snapshot(&mut self, settings: &Settings, view: &View) -> Snapshot {
        self.commons.sweep();
        self.logged.sweep(view.now, LOG_MEMORY);
        let snapshot = causes::snapshot(self, settings, view);
        // The clocks have the grants now, and keep them for jobs that still wait.
        self.grants.clear();
        snapshot
    }

    fn counters(&self) -> Vec<Sample> {
        vec![OVERFLOW.sample(["kubernetes_objects"], (self.overflow + self.logged.overflow) as f64)]
    }
}
