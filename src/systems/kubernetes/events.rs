//! The events that can still matter, by what they are about.
//!
//! A busy cluster has hundreds of thousands, nearly all about pods that have since started or gone. Repeats
//! are merged, and those about pods that do not wait are the first to go.

use std::collections::BTreeMap;
use std::mem::discriminant;

use jiff::Timestamp;

use super::messages::{self, SchedulerMessage};
use crate::model::{Evidence, Name};

/// The most objects, other than waiting pods, whose events are kept.
pub const MAX_SUBJECTS: usize = 50_000;
/// An event can arrive before its pod, so some about unknown pods are kept.
const SPARE_PODS: usize = 5_000;
/// The kinds that create pods. Two of them can share a name.
const CONTROLLERS: [&str; 6] =
    ["CronJob", "ReplicaSet", "StatefulSet", "DaemonSet", "Job", "ReplicationController"];

/// An event, a log line or a pasted message that bears on scheduling.
#[derive(Clone)]
pub struct SchedulingEvent {
    /// `Pod`, `ReplicaSet`, `PodGroup` and so on.
    pub kind: Name,
    /// `namespace/name`, or empty.
    pub about: Name,
    pub uid: Name,
    /// The Event object's own name, if it was one.
    pub name: Name,
    pub meaning: Option<SchedulerMessage>,
    /// It is from the object's own status, which holds for as long as it is there.
    pub is_status: bool,
    pub first: Option<Timestamp>,
    /// Its time is when it was last said.
    pub quote: Evidence,
}

#[derive(Default)]
pub struct Events {
    /// By `namespace/name`, with one entry for each kind of subject and of message.
    subjects: BTreeMap<Name, Vec<SchedulingEvent>>,
    /// How many subjects the last pruning left.
    kept: usize,
}

impl SchedulingEvent {
    pub fn new(kind: &str, about: &str, quote: Evidence, message: &str) -> Self {
        Self {
            // `kubectl get events` writes kinds in lower case.
            kind: CONTROLLERS
                .into_iter()
                .find(|known| known.eq_ignore_ascii_case(kind))
                .unwrap_or(kind)
                .into(),
            about: about.into(),
            uid: Name::default(),
            name: Name::default(),
            is_status: false,
            meaning: messages::read(message),
            first: quote.time,
            quote,
        }
    }

    /// Its subject's kind, if that is known to create pods.
    pub fn controller(&self) -> Option<&Name> {
        CONTROLLERS.contains(&&*self.kind).then_some(&self.kind)
    }

    pub fn is_from_autoscaler(&self) -> bool {
        use SchedulerMessage::{NoPoolFits, ScaleUp, ScaleUpRefused};
        matches!(self.meaning, Some(ScaleUp | ScaleUpRefused(_) | NoPoolFits(_)))
    }

    /// Whether a batch queue says that it, or its gang, is held back.
    pub fn is_from_queue(&self) -> bool {
        matches!(self.meaning, Some(SchedulerMessage::Queued(_) | SchedulerMessage::Gang { .. }))
    }

    /// The scheduler's own refusal, or word of a success. Nearly every pod has these.
    pub fn is_routine(&self) -> bool {
        matches!(self.meaning, Some(SchedulerMessage::Refused(_) | SchedulerMessage::Succeeded))
    }
}

impl Events {
    pub fn iter(&self) -> impl Iterator<Item = &SchedulingEvent> {
        self.subjects.values().flatten()
    }

    /// A repeat replaces the earlier event, and keeps the time at which that was first said.
    pub fn add(&mut self, event: SchedulingEvent) {
        let known = self.subjects.entry(event.about.clone()).or_insert_with(|| Vec::with_capacity(1));
        let sort = |event: &SchedulingEvent| event.meaning.as_ref().map(discriminant);
        let Some(earlier) =
            known.iter_mut().find(|earlier| earlier.kind == event.kind && sort(earlier) == sort(&event))
        else {
            return known.push(event);
        };
        let is_same_subject = earlier.uid == event.uid || earlier.uid.is_empty() || event.uid.is_empty();
        let first = earlier.first.into_iter().chain(event.first).min();
        if earlier.quote.time <= event.quote.time {
            *earlier = event;
        }
        if is_same_subject {
            earlier.first = first;
        }
    }

    pub fn remove(&mut self, about: &str, is_gone: impl Fn(&SchedulingEvent) -> bool) {
        if let Some(known) = self.subjects.get_mut(about) {
            known.retain(|event| !is_gone(event));
            if known.is_empty() {
                self.subjects.remove(about);
            }
        }
    }

    /// Keeps the table bounded, at a constant cost for each event. `waits` says whether a pod is known to
    /// be waiting, and is None where events are all that shows pods. Returns how many subjects were
    /// dropped that could have mattered.
    pub fn prune(&mut self, waits: Option<impl Fn(&str) -> bool>) -> usize {
        if self.subjects.len() < (self.kept * 2).max(SPARE_PODS * 2) {
            return 0;
        }
        let (mut spare, mut others) = (Vec::new(), Vec::new());
        for (about, events) in &self.subjects {
            let latest = events.iter().map(|event| event.quote.time).max();
            let rank = (!events.iter().all(SchedulingEvent::is_routine), latest, about.clone());
            match waits.as_ref().filter(|_| events.iter().all(|event| &*event.kind == "Pod")) {
                Some(waits) if waits(about) => {}
                Some(_) => spare.push(rank),
                None => others.push(rank),
            }
        }
        let lost = others.len().saturating_sub(MAX_SUBJECTS);
        for (mut ranked, most) in [(spare, SPARE_PODS), (others, MAX_SUBJECTS)] {
            ranked.sort_unstable();
            ranked.iter().rev().skip(most).for_each(|(.., about)| drop(self.subjects.remove(about)));
        }
        self.kept = self.subjects.len();
        lost
    }
}
