//! What other rows of `kubectl get` suggest about a pod that a table shows only as Pending.

use std::sync::LazyLock;

use crate::logline::{Wording, Wordings, wording};
use crate::model::Confidence::Likely;
use crate::model::{Blocker, Cause, Evidence};

const MAX_CLAIMS: usize = 1_000;

#[derive(Clone, Copy)]
enum Row {
    NodesHeading,
    Node,
    Scheduler,
    /// With a class, it may only be waiting for its pod to be placed.
    ClaimWithoutClass,
}

#[rustfmt::skip]
const ROWS: &[Wording<Row>] = &[
    wording("kubectl 1.6 and later", Row::NodesHeading,
        r"NAME\s+STATUS\s+(?:ROLES\s+)?AGE\s+VERSION",
        "NAME   STATUS   ROLES   AGE   VERSION"),
    wording("kubectl 1.6 and later", Row::Node,
        r"^\s*[a-z0-9]\S*\s+(?<state>(?:Not)?Ready\S*)\s.*\sv1\.",
        "worker-2   NotReady   <none>   41d   v1.31.4"),
    wording("kubectl 1.2 and later", Row::Scheduler,
        r"(?:^|[\s/])(?<name>kube-scheduler-[a-z0-9.-]+)\s+[0-9]+/[0-9]+\s+(?<state>[A-Z]\S*)",
        "kube-system   kube-scheduler-main-1   0/1   CrashLoopBackOff   9   41d"),
    wording("kubectl 1.8 and later", Row::ClaimWithoutClass,
        r"(?:^|[\s/])(?<name>[a-z0-9][a-z0-9.-]*)\s+Pending\s{8,}(?:<unset>\s+)?[0-9][0-9ydhms]+\s*$",
        "data-db-0   Pending                                                     12m"),
];

static WORDINGS: LazyLock<Wordings<Row>> = LazyLock::new(|| Wordings::new(ROWS));

#[derive(Default)]
pub struct Circumstances {
    /// Without the heading, the rows may have been picked out of a longer list.
    has_nodes_heading: bool,
    has_usable_node: bool,
    unusable_node: Option<Evidence>,
    has_running_scheduler: bool,
    stopped_scheduler: Option<(String, Evidence)>,
    claims_without_class: Vec<(String, Evidence)>,
}

impl Circumstances {
    pub fn read(&mut self, row: &str, quote: impl FnOnce() -> Evidence) {
        let Some(found) = WORDINGS.find(row) else { return };
        let name = || found.part("name").unwrap_or_default().to_owned();
        match (found.meaning, found.part("state")) {
            (Row::NodesHeading, _) => self.has_nodes_heading = true,
            (Row::Node, Some("Ready")) => self.has_usable_node = true,
            (Row::Node, _) => self.unusable_node = Some(quote()),
            (Row::Scheduler, Some("Running")) => self.has_running_scheduler = true,
            (Row::Scheduler, _) => self.stopped_scheduler = Some((name(), quote())),
            (Row::ClaimWithoutClass, _) => {
                let has_room = self.claims_without_class.len() < MAX_CLAIMS;
                self.claims_without_class.extend(has_room.then(|| (name(), quote())));
            }
        }
    }

    /// `pod` is a name, with no namespace.
    pub fn blocker(&self, pod: &str) -> Option<Blocker> {
        self.no_scheduler().or_else(|| self.no_usable_node()).or_else(|| self.unbound_claim(pod))
    }

    fn no_scheduler(&self) -> Option<Blocker> {
        let (name, quote) = self.stopped_scheduler.as_ref().filter(|_| !self.has_running_scheduler)?;
        let summary = format!("The scheduler's pod {name} is not running, and no other is listed.");
        let advice = format!("Find why {name} does not run, from its description and its log.");
        Some(likely(Cause::NoScheduler, summary, quote).advise(advice))
    }

    fn no_usable_node(&self) -> Option<Blocker> {
        let quote =
            self.unusable_node.as_ref().filter(|_| self.has_nodes_heading && !self.has_usable_node)?;
        Some(likely(Cause::NoUsableNodes, "Every listed node is not ready, or is cordoned.".into(), quote).advise(
            "Run `kubectl describe node` for the reason, and repair or uncordon one. On a new cluster, the network \
             plugin is most often missing or failing.",
        ))
    }

    /// A StatefulSet names each claim after its pod.
    fn unbound_claim(&self, pod: &str) -> Option<Blocker> {
        let is_its_own = |claim: &str| claim.strip_suffix(pod).is_some_and(|rest| rest.ends_with('-'));
        let (name, quote) = self.claims_without_class.iter().find(|claim| is_its_own(&claim.0))?;
        let summary =
            format!("The claim {name}, which is named after it, is Pending and has no storage class.");
        Some(likely(Cause::Volume, summary, quote).advise(super::claims::GIVE_A_CLASS))
    }
}

fn likely(cause: Cause, summary: String, quote: &Evidence) -> Blocker {
    Blocker { evidence: vec![quote.clone()], ..Blocker::new(cause, Likely, summary) }
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_row_reads_its_sample() {
        super::WORDINGS.assert_samples_match();
    }
}
