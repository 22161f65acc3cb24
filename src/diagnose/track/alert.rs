//! One stall, one page. An alert is identified by its labels, so a passing change of cause, pool or
//! severity must not open or close one, and a lasting change must open the new before it closes the old.

use jiff::{SignedDuration, Timestamp};

use super::clock::Clock;
use crate::model::Finding;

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
        mut earlier: Finding,
        fresh: Finding,
        clock: &Clock,
        hold: SignedDuration,
        now: Timestamp,
    ) -> (Finding, Self) {
        let has_held = |since: Timestamp| now.duration_since(since) >= hold;
        let changed = self.changed.filter(|changed| !has_held(*changed));
        earlier.former_alert.take_if(|_| changed.is_none());

        let (old, new) = (earlier.alert(), fresh.alert());
        if old == new {
            let former_alert = earlier.former_alert;
            return (Finding { former_alert, ..fresh }, Self { disputed_since: None, changed });
        }
        let needs_no_confirming = match new {
            Some(_) => earlier.cause == fresh.cause && fresh.severity > earlier.severity,
            None => clock.is_relieved || fresh.ignored.is_some(),
        };
        let disputed_since = self.disputed_since.unwrap_or(now);
        if !needs_no_confirming && !has_held(disputed_since) {
            let kept = Finding { stale: fresh.stale, ..earlier };
            return (kept, Self { disputed_since: Some(disputed_since), changed });
        }
        let former_alert = old.filter(|_| new.is_some()).map(Box::new);
        (Finding { former_alert, ..fresh }, Self { disputed_since: None, changed: Some(now) })
    }
}
