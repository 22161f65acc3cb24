//! What other rows of `kubectl get` suggest about a pod that a table shows only as Pending.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use jiff::SignedDuration;

use crate::logline::{Wording, Wordings, wording};
use crate::model::Confidence::Likely;
use crate::model::{Blocker, Cause, Evidence};

const MAX_CLAIMS: usize = 1_000;

#[derive(Clone, Copy)]
enum Row {
    NodesHeading,
    UnusableNode,
    /// A node is ready, or the list may leave some out.
    MayHaveUsableNode,
    Scheduler,
    Claim,
}

#[rustfmt::skip]
const ROWS: &[Wording<Row>] = &[
    wording("kubectl 1.6 and later", Row::NodesHeading,
        r"NAME\s+STATUS\s+(?:ROLES\s+)?AGE\s+VERSION",
        "NAME   STATUS   ROLES   AGE   VERSION"),
    wording("kubectl 1.6 and later", Row::UnusableNode,
        r"^\s*[a-z0-9]\S*\s+(?:NotReady\S*|Ready,SchedulingDisabled)\s.*\sv1\.",
        "worker-2   NotReady   <none>   41d   v1.31.4"),
    wording("kubectl 1.6 and later", Row::MayHaveUsableNode,
        r"\s\**Ready\**(?:\s|$)|^\W*(?:\.\.\.|…)|(?:kubectl|oc|\bk) (?:.* )?get no(?:des?)?(?:/| +[a-z0-9]\S*(?: +-.*|\s*$)| .*(?:-l|--selector|\|))",
        "worker-2   Ready   <none>   41d   v1.31.4"),
    wording("kubectl 1.2 and later", Row::Scheduler,
        r"(?:^|[\s/])(?<name>kube-scheduler-[a-z0-9.-]+)\s+[0-9]+/[0-9]+\s+(?<state>[A-Z]\S*)",
        "kube-system   kube-scheduler-main-1   0/1   CrashLoopBackOff   9   41d"),
    wording("kubectl 1.8 and later", Row::Claim,
        r"^\s*(?:(?<namespace>[a-z0-9-]+)\s+)?(?:persistentvolumeclaim/)?(?<name>[a-z0-9][a-z0-9.-]*)\s+(?:(?<classless>Pending\s{8,}(?:<unset>\s+)?[0-9][0-9ydhms]+\s*$)|Pending\s|Bound\s)",
        "data-db-0   Pending                                                     12m"),
];

static WORDINGS: LazyLock<Wordings<Row>> = LazyLock::new(|| Wordings::new(ROWS));

#[derive(Default)]
pub struct Circumstances {
    /// Without the heading, the rows may have been picked out of a longer list.
    has_nodes_heading: bool,
    may_have_usable_node: bool,
    unusable_node: Option<Evidence>,
    has_running_scheduler: bool,
    stopped_scheduler: Option<(String, Evidence)>,
    youngest_running: Option<SignedDuration>,
    /// By name and namespace: its row, if it is Pending and has no class. With a class, it may only be waiting for
    /// its pod to be placed.
    claims: BTreeMap<(String, String), Option<Evidence>>,
}

impl Circumstances {
    /// `namespace` is that of the command above the table, if any.
    pub fn read(&mut self, row: &str, namespace: &str, quote: impl FnOnce() -> Evidence) {
        let Some(found) = WORDINGS.find(row) else { return };
        let name = found.part("name").unwrap_or_default();
        match found.meaning {
            Row::NodesHeading => self.has_nodes_heading = true,
            Row::UnusableNode => self.unusable_node = Some(quote()),
            Row::MayHaveUsableNode => self.may_have_usable_node = true,
            Row::Scheduler if found.part("state") == Some("Running") => self.has_running_scheduler = true,
            Row::Scheduler if is_of_a_deployment(name) => {}
            Row::Scheduler => self.stopped_scheduler = Some((name.into(), quote())),
            Row::Claim => {
                let key = (name.into(), found.part("namespace").unwrap_or(namespace).into());
                if self.claims.len() < MAX_CLAIMS || self.claims.contains_key(&key) {
                    self.claims.insert(key, found.part("classless").map(|_| quote()));
                }
            }
        }
    }

    /// `key` is a `namespace/name`.
    pub fn note_running(&mut self, key: &str, age: Option<SignedDuration>) {
        // The cluster's own pods may need neither a scheduler nor a ready node.
        if !key.starts_with("kube-system/") {
            self.youngest_running = self.youngest_running.into_iter().chain(age).min();
        }
    }

    /// `key` is the pod's `namespace/name`.
    pub fn blocker(&self, key: &str, age: Option<SignedDuration>) -> Option<Blocker> {
        let was_overtaken = self.youngest_running.zip(age).is_some_and(|(running, own)| running < own);
        let of_cluster = (!was_overtaken).then(|| self.no_scheduler().or_else(|| self.no_usable_node()));
        of_cluster.flatten().or_else(|| self.unbound_claim(key))
    }

    fn no_scheduler(&self) -> Option<Blocker> {
        let (name, quote) = self.stopped_scheduler.as_ref().filter(|_| !self.has_running_scheduler)?;
        let summary = format!("The scheduler's pod {name} is not running, and no other is listed.");
        let advice = format!("Find why {name} does not run, from its description and its log.");
        Some(likely(Cause::NoScheduler, summary, quote).advise(advice))
    }

    fn no_usable_node(&self) -> Option<Blocker> {
        let quote =
            self.unusable_node.as_ref().filter(|_| self.has_nodes_heading && !self.may_have_usable_node)?;
        Some(likely(Cause::NoUsableNodes, "Every listed node is not ready, or is cordoned.".into(), quote).advise(
            "Run `kubectl describe node` for the reason, and repair or uncordon one. On a new cluster, the network \
             plugin is most often missing or failing.",
        ))
    }

    /// A StatefulSet's claims end with the name of their pod. The longer ones may be another pod's.
    fn unbound_claim(&self, key: &str) -> Option<Blocker> {
        let (namespace, pod) = key.split_once('/')?;
        let named_after_it = self.claims.iter().filter(|((name, its_namespace), _)| {
            its_namespace == namespace && name.strip_suffix(pod).is_some_and(|rest| rest.ends_with('-'))
        });
        let ((name, _), Some(quote)) = named_after_it.min_by_key(|((name, _), _)| name.len())? else {
            return None;
        };
        let summary =
            format!("The claim {name}, which is named after it, is Pending and has no storage class.");
        Some(likely(Cause::Volume, summary, quote).advise(super::claims::GIVE_A_CLASS))
    }
}

/// The cluster's own scheduler is a static pod, whose name ends with its node's and not with two hashes.
fn is_of_a_deployment(pod: &str) -> bool {
    let mut lengths = pod.rsplit('-').map(str::len);
    matches!((lengths.next(), lengths.next()), (Some(5), Some(8..=10))) && lengths.count() > 1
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
