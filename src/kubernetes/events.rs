//! The events that can still matter, by what they are about.
//!
//! A busy cluster has hundreds of thousands, nearly all about pods that have since started or gone. Repeats
//! are merged, and those about pods that do not wait are the first to go.

use std::collections::BTreeMap;
use std::mem::discriminant;

use jiff::Timestamp;

use super::messages::{self, Told};
use crate::model::{Evidence, Name};

/// Subjects other than waiting pods.
pub const MAX_SUBJECTS: usize = 50_000;
/// An event can arrive before its pod, so some about unknown pods are kept.
const SPARE_PODS: usize = 5_000;
/// The kinds that create pods. Two of them can share a name.
const CONTROLLERS: [&str; 5] = ["ReplicaSet", "StatefulSet", "DaemonSet", "Job", "ReplicationController"];

/// An event, a log line or a pasted message that bears on scheduling.
#[derive(Clone)]
pub struct Notice {
    /// `Pod`, `ReplicaSet`, `PodGroup` and so on.
    pub kind: Name,
    /// `namespace/name`, or empty.
    pub about: Name,
    pub uid: Name,
    /// The Event object's own name, if it was one.
    pub name: Name,
    pub told: Option<Told>,
    pub first: Option<Timestamp>,
    /// Its time is when it was last said.
    pub quote: Evidence,
}

#[derive(Default)]
pub struct Events {
    /// By `namespace/name`, with one entry for each kind of subject and of message.
    subjects: BTreeMap<Name, Vec<Notice>>,
    /// How many subjects the last pruning left.
    kept: usize,
}

impl Notice {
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
            told: messages::read(message),
            first: quote.time,
            quote,
        }
    }

    /// Its subject's kind, if that is known to create pods.
    pub fn controller(&self) -> Option<&Name> {
        CONTROLLERS.contains(&&*self.kind).then_some(&self.kind)
    }

    fn is_routine(&self) -> bool {
        matches!(self.told, Some(Told::Refused(_) | Told::Succeeded))
    }
}

impl Events {
    pub fn iter(&self) -> impl Iterator<Item = &Notice> {
        self.subjects.values().flatten()
    }

    /// A repeat extends what was said first.
    pub fn add(&mut self, notice: Notice) {
        let known = self.subjects.entry(notice.about.clone()).or_insert_with(|| Vec::with_capacity(1));
        let sort = |notice: &Notice| notice.told.as_ref().map(discriminant);
        let Some(earlier) =
            known.iter_mut().find(|earlier| earlier.kind == notice.kind && sort(earlier) == sort(&notice))
        else {
            return known.push(notice);
        };
        let is_same_subject = earlier.uid == notice.uid || earlier.uid.is_empty() || notice.uid.is_empty();
        let first = earlier.first.into_iter().chain(notice.first).min();
        if earlier.quote.time <= notice.quote.time {
            *earlier = notice;
        }
        if is_same_subject {
            earlier.first = first;
        }
    }

    pub fn remove(&mut self, about: &str, name: &str) {
        if let Some(known) = self.subjects.get_mut(about) {
            known.retain(|notice| *notice.name != *name);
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
        for (about, notices) in &self.subjects {
            let latest = notices.iter().map(|notice| notice.quote.time).max();
            let rank = (!notices.iter().all(Notice::is_routine), latest, about.clone());
            match waits.as_ref().filter(|_| notices.iter().all(|notice| &*notice.kind == "Pod")) {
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
