//! Lines that show the state of something other than a pod, such as the rows of `kubectl get`. Each gives a note.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use crate::logline::{Wording, Wordings, wording};
use crate::model::words;
use crate::source::paste::PasteContext;

const MAX_NAMES: usize = 1_000;
const NAME: &str = "${name}";

/// The words before the names, how each is shown, and the words after them.
type Meaning = (&'static str, &'static str, &'static str);

#[rustfmt::skip]
const ROWS: &[Wording<Meaning>] = &[
    wording("kubectl 1.8 and later", ("these nodes take no new pods", "${name} (${state})", ""),
        r"^\s*(?<name>[a-z0-9][a-z0-9.-]*)\s+(?<state>NotReady\S*|Ready,SchedulingDisabled)\s+(?:\S+\s+)?[0-9][0-9ydhms]+\s+v1\.",
        "worker-2   NotReady   <none>   41d   v1.31.4"),
    wording("kubectl 1.8 and later", ("these claims are Pending", NAME, " `kubectl describe pvc` says why."),
        r"^\s*(?:[a-z0-9-]+\s+)?(?:persistentvolumeclaim/)?(?<name>[a-z0-9][a-z0-9.-]*)\s+Pending\s{8,}(?:[a-z<][^ ]*\s+){0,2}[0-9][0-9ydhms]+\s*$",
        "data-0   Pending                                      gp3            12m"),
    wording("kubectl 1.30 and later", ("these Jobs are suspended", NAME, " If Kueue holds them, `kubectl describe workload` says why."),
        r"^\s*(?:[a-z0-9-]+\s+)?(?:job\.batch/)?(?<name>[a-z0-9][a-z0-9.-]*)\s+Suspended\s+[0-9]+/[0-9]+\s",
        "sweep-7   Suspended   0/4                      18m"),
    wording("Volcano 1.6 and later", ("these PodGroups do not run", "${name} (${state})", " `kubectl describe podgroup` says why."),
        r"^\s*(?:[a-z0-9-]+\s+)?(?<name>[a-z0-9][a-z0-9.-]*)\s+(?<state>Pending|Inqueue)\s+[0-9]+\s+(?:[0-9]+\s+)?[0-9][0-9ydhms]+(?:\s|$)",
        "train-5b0c   Inqueue   4                      25m"),
    // Only its empty columns show that it has not been admitted, so its name must show what it is.
    wording("Kueue 0.3 and later", ("Kueue has not admitted these Workloads", "${name} (queue ${queue})", " `kubectl describe workload` says why."),
        r"^\s*(?:[a-z0-9-]+\s+)?(?:workload\.kueue\.x-k8s\.io/)?(?<name>(?:[a-z]*job|jobset|pod|raycluster|appwrapper)-[a-z0-9.-]+-[0-9a-f]{5})\s+(?<queue>[a-z0-9][a-z0-9.-]*)\s{14,}(?:False\s+)?[0-9][0-9ydhms]+\s*$",
        "job-sweep-7-3fa1c   research                                       18m"),
    wording("Kueue 0.7 and later", ("Kueue has admitted these Workloads, so quota does not hold them", NAME, " If the job of one stays suspended, read Kueue's log."),
        r"^\s*(?:[a-z0-9-]+\s+)?(?:workload\.kueue\.x-k8s\.io/)?(?<name>(?:[a-z]*job|jobset|pod|raycluster|appwrapper)-[a-z0-9.-]+-[0-9a-f]{5})\s+(?:[a-z0-9][a-z0-9.-]*\s+){2}True\s{14,}[0-9][0-9ydhms]+\s*$",
        "job-sweep-7-3fa1c   research   team   True                  18m"),
    wording("Kueue 0.5 and later", ("a ClusterQueue admits nothing", "${reason}", " `kubectl get workloads -A` shows what waits."),
        r"Can't admit new workloads: (?<reason>.{0,300}[^.\s])",
        "Message: Can't admit new workloads: references missing ResourceFlavor(s): spot."),
    // It is also logged while all is well, so it is no cause by itself.
    wording("Karpenter 0.16 and later", ("a Karpenter pool's limits rule out instance types", "${excluded} of ${all}", " If it then finds none for a pod, raise that pool's spec.limits."),
        r"(?<excluded>[0-9]+) out of (?<all>[0-9]+) instance types were excluded because they would breach",
        "40 out of 610 instance types were excluded because they would breach limits"),
    wording("cluster-autoscaler 1.15 to 1.21", ("cluster-autoscaler is adding a node for these pods", NAME, " If that node never joins, read its boot log."),
        r"Pod (?<name>\S+) marked as unschedulable can be scheduled on (?:upcoming )?node template-node-for-",
        "Pod load-0 marked as unschedulable can be scheduled on upcoming node template-node-for-batch-a-41-0. Ignoring in scale up."),
];

static WORDINGS: LazyLock<Wordings<Meaning>> = LazyLock::new(|| Wordings::new(ROWS));

/// One input's worth.
#[derive(Default)]
pub struct Listed(BTreeMap<Meaning, Vec<String>>);

impl Listed {
    /// Whether `row` is worth a note.
    pub fn read(&mut self, row: &str) -> bool {
        let Some(found) = WORDINGS.find(row) else { return false };
        let names = self.0.entry(*found.meaning).or_default();
        let name = found.fill(found.meaning.1);
        names.extend((names.len() < MAX_NAMES && !names.contains(&name)).then_some(name));
        true
    }

    pub fn add_notes(self, context: &mut PasteContext) {
        for ((before, _, after), names) in self.0 {
            context.note(format!("{}: {before}: {}.{after}", context.source, words::list(&names, 10)));
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_row_reads_its_sample() {
        super::WORDINGS.assert_samples_match();
    }
}
