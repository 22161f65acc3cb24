//! Keeps one stall from paging twice. An alert is identified by its labels, so a brief change of cause, pool
//! or severity must not open or close one, and a lasting change must open the new before it closes the old.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::clock::Clock;
use crate::model::{Finding, LazyExplanation};

#[derive(Clone, Copy, Default)]
pub struct Steadiness {
    /// Since when the diagnosis has called for another alert than the one reported.
    disputed_since: Option<Timestamp>,
    /// When the labels last changed. The former alert fires for one hold from then.
    changed: Option<Timestamp>,
}

impl Steadiness {
    pub fn keeps_earlier_finding(self) -> bool {
        self.disputed_since.is_some()
    }

    /// Which of two findings for one job to report.
    pub fn next(
        self,
        mut earlier: Arc<Finding>,
        mut fresh: Arc<Finding>,
        clock: &Clock,
        hold: SignedDuration,
        now: Timestamp,
    ) -> (Arc<Finding>, Self) {
        let has_held = |since: Timestamp| now.duration_since(since) >= hold;
        let changed = self.changed.filter(|changed| !has_held(*changed));
        if changed.is_none() && earlier.former_alert.is_some() {
            Arc::make_mut(&mut earlier).former_alert = None;
        }

        let (old, new) = (earlier.alert(), fresh.alert());
        if old == new {
            Arc::make_mut(&mut fresh).former_alert = earlier.former_alert.clone();
            return (fresh, Self { disputed_since: None, changed });
        }
        let needs_no_confirming = match new {
            Some(_) if old.is_none() && clock.is_past_every_budget(now) => true,
            Some(_) => earlier.cause == fresh.cause && fresh.severity > earlier.severity,
            None => clock.is_relieved || fresh.ignored.is_some(),
        };
        let disputed_since = self.disputed_since.unwrap_or(now);
        if !needs_no_confirming && !has_held(disputed_since) {
            return (kept(earlier, fresh.stale), Self { disputed_since: Some(disputed_since), changed });
        }
        Arc::make_mut(&mut fresh).former_alert = old.filter(|_| new.is_some()).map(Box::new);
        (fresh, Self { disputed_since: None, changed: Some(now) })
    }
}

/// A finding that is reported again. Its explanation is written now, so that its snapshot can be freed.
pub fn kept(finding: Arc<Finding>, stale: bool) -> Arc<Finding> {
    if finding.stale == stale && matches!(finding.explanation, LazyExplanation::Written(_)) {
        return finding;
    }
    Arc::new(Finding { stale, explanation: finding.explanation.written(), ..Arc::unwrap_or_clone(finding) })
}
