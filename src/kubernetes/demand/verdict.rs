//! What the scheduler's own verdict on a pod, or the lack of one, adds to the arithmetic.

use jiff::SignedDuration;

use super::{Demands, is_held_back};
use crate::kubernetes::events::Notice;
use crate::kubernetes::group::Group;
use crate::kubernetes::messages::{self, Reason, Refusal, Told};
use crate::kubernetes::pod::{DEFAULT_SCHEDULER, Unbound};
use crate::kubernetes::told;
use crate::model::Confidence::{Likely, Proven};
use crate::model::{Ask, Blocker, Cause, Demand, Evidence, Sight};

/// A scheduler gives its first verdict within seconds.
const FIRST_ATTEMPT: SignedDuration = SignedDuration::from_secs(30);

impl Demands<'_> {
    /// What the scheduler made of the pod, or that none has looked at it.
    pub(super) fn add_verdict(&self, group: &Group, pod: &Unbound, notices: &[&Notice], demand: &mut Demand) {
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
            demand.blockers.extend(
                self.unattempted(group, pod, demand.asks.first())
                    .filter(|_| pod.refusal.is_none() && notices.is_empty()),
            );
            if self.cluster.described
                && notices.is_empty()
                && demand.asks.iter().all(|ask| self.snapshot.sight != Sight::Full || self.has_room(ask))
            {
                demand.excuse = Some((
                    "Its description has no event. It may be gated, or its events may have expired.".into(),
                    None,
                ));
                demand.asks.iter_mut().for_each(|ask| ask.unevaluated.push("what describe does not show"));
            }
            return;
        };
        demand.evidence.push(quote);
        let skipped = pod.refusal.as_ref().is_some_and(|(reason, _)| &**reason == "SchedulingSkipped");
        match told {
            _ if skipped => {
                told::apply_told(&Told::Queued { by_kueue: false, never: false }, self.view.once, demand)
            }
            Some(Told::Refused(refusal)) => {
                let blocker = self.beyond_arithmetic(refusal, demand);
                demand.blockers.extend(blocker);
            }
            Some(other) => told::apply_told(&other, self.view.once, demand),
            None => {}
        }
    }

    /// The message is partial and may be minutes old, so it decides only what the nodes cannot.
    fn beyond_arithmetic(&self, mut refusal: Refusal, demand: &mut Demand) -> Option<Blocker> {
        let ask = demand.asks.first_mut()?;
        let barred: usize = ask.eligibility.barred.iter().map(|entry| entry.1).sum();
        let bars_more = |entry: &(Reason, Option<u32>, String)| {
            entry.0 == Reason::NodeAffinity && entry.1.is_some_and(|nodes| nodes as usize > barred)
        };
        let unseen_affinity = self.cluster.described && refusal.reasons.iter().any(bars_more);
        ask.unevaluated.extend(unseen_affinity.then_some("its node affinity, which describe does not show"));
        let waited = demand.since.map(|since| self.view.now.duration_since(since));
        let unmodelled = |reason: &Reason| {
            matches!(reason, Reason::Volume | Reason::Spread | Reason::PodAffinity | Reason::DeviceClaim)
        };
        if self.snapshot.sight != Sight::Full {
            return told::refused(&refusal, Some(ask), waited);
        }

        let is_short = refusal.reasons.iter().any(|entry| matches!(entry.0, Reason::Insufficient(_)));
        refusal
            .reasons
            .retain(|entry| unmodelled(&entry.0) || unseen_affinity && entry.0 == Reason::NodeAffinity);
        let whole_pod = refusal.reasons.iter().any(|entry| entry.1.is_none() || entry.1 == refusal.nodes);
        let blocker =
            told::refused(&refusal, Some(ask), waited).filter(|_| whole_pod || self.has_room(ask))?;
        if whole_pod || !is_short {
            return Some(blocker);
        }
        let summary = format!(
            "The nodes that its other rules allow are short of room, and those with room are ruled out. {}",
            blocker.summary
        );
        Some(Blocker { cause: Cause::InsufficientResources, confidence: Likely, summary, ..blocker })
    }

    fn has_room(&self, ask: &Ask) -> bool {
        ask.eligibility.nodes.iter().any(|node| ask.resources.fits_in(&self.snapshot.nodes[*node].free()))
    }

    fn unattempted(&self, group: &Group, pod: &Unbound, ask: Option<&Ask>) -> Option<Blocker> {
        let scheduler = &*group.owner.scheduler;
        let is_known = scheduler == DEFAULT_SCHEDULER || self.schedulers.contains_key(scheduler);
        let age = pod.moved.or(pod.since).map(|since| self.view.now.duration_since(since));
        // YuniKorn writes nothing on a pod that is queued for room.
        let may_be_queued =
            is_known && scheduler != DEFAULT_SCHEDULER && ask.is_some_and(|ask| !self.has_room(ask));
        if is_held_back(pod) || may_be_queued || is_known && age.is_none_or(|age| age < FIRST_ATTEMPT) {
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
}
