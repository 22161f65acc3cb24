//! Why a PersistentVolumeClaim is not bound, from its description and its events.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use crate::logline::{Wording, Wordings, wording};
use crate::model::Confidence::Likely;
use crate::model::{Blocker, Cause, Demand, Evidence, Fix, Job, Name, Snapshot};
use crate::systems::kubernetes::reported::points_to_claims;

const MAX_CLAIMS: usize = 1_000;
pub const GIVE_A_CLASS: &str =
    "Create the claim again with a storageClassName, mark a class as the default, or create a volume for it.";

/// What is wrong with the claim, and what to do.
type Meaning = (&'static str, &'static str);

#[rustfmt::skip]
const ROWS: &[Wording<Meaning>] = &[
    wording("kube-controller-manager 1.6 and later",
        ("names the storage class ${class}, which does not exist", "Create the storage class ${class}, or create the claim again with one that `kubectl get storageclass` lists."),
        r#"storageclass\.storage\.k8s\.io "(?<class>[^"]+)" not found"#,
        r#"storageclass.storage.k8s.io "fast-nvme" not found"#),
    wording("kube-controller-manager 1.6 and later",
        ("has no storage class, and no free volume suits it", GIVE_A_CLASS),
        r"no persistent volumes available for this claim and no storage class is set",
        "no persistent volumes available for this claim and no storage class is set"),
    wording("kube-controller-manager 1.6 and later, and CSI provisioners",
        ("cannot be provisioned by the storage class ${class}", "Read the error in the claim's events, and the log of the provisioner of ${class}."),
        r#"[Ff]ailed to provision volume with StorageClass "(?<class>[^"]+)""#,
        r#"failed to provision volume with StorageClass "standard": rpc error: code = ResourceExhausted desc = disk quota reached"#),
    wording("kube-controller-manager 1.7 and later", WAITS_FOR_PROVISIONER,
        r#"[Ww]aiting for a volume to be created,? either by (?:the )?external provisioner ["'](?<provisioner>[^"']+)"#,
        "Waiting for a volume to be created either by the external provisioner 'disk.csi.example.com' or manually by the system administrator."),
];

const WAITS_FOR_PROVISIONER: Meaning = (
    "waits for the provisioner ${provisioner}",
    "Check that ${provisioner} is installed and running, and read its log.",
);

pub static WORDINGS: LazyLock<Wordings<Meaning>> = LazyLock::new(|| Wordings::new(ROWS));

/// By `namespace/name`, which is empty where the input does not give it.
#[derive(Default)]
pub struct Claims(BTreeMap<String, Claim>);

#[derive(Default)]
struct Claim {
    is_bound: bool,
    class: String,
    /// The `namespace/name` of each pod that mounts it.
    users: Vec<String>,
    problem: Option<(String, String, Evidence)>,
}

impl Claims {
    fn entry(&mut self, key: &str) -> Option<&mut Claim> {
        (self.0.len() < MAX_CLAIMS || self.0.contains_key(key)).then(|| self.0.entry(key.into()).or_default())
    }

    pub fn describe<'a>(
        &mut self,
        key: &str,
        class: &str,
        is_pending: bool,
        users: impl Iterator<Item = &'a str>,
    ) {
        let (namespace, _) = key.split_once('/').unwrap_or_default();
        if let Some(claim) = self.entry(key) {
            claim.users = users.map(|pod| format!("{namespace}/{pod}")).collect();
            (claim.class, claim.is_bound) = (class.into(), !is_pending);
        }
    }

    /// Whether `text` has a message about the claim `key`.
    pub fn hear(&mut self, key: &str, text: &str, quote: Evidence) -> bool {
        let Some(found) = WORDINGS.find(text) else { return false };
        // It waits for its provisioner whether or not that has said why.
        if let Some(claim) =
            self.entry(key).filter(|claim| claim.problem.is_none() || *found.meaning != WAITS_FOR_PROVISIONER)
        {
            claim.problem = Some((found.fill(found.meaning.0), found.fill(found.meaning.1), quote));
        }
        true
    }

    /// Completes what the scheduler has said of the pods. `is_all_there_is` says that no pod's object was read.
    pub fn add_to(self, snapshot: &mut Snapshot, is_all_there_is: bool) {
        let is_vague = |blocker: &Blocker| {
            blocker.fixes.iter().any(points_to_claims)
                && ["bound", "bind"].iter().any(|word| blocker.summary.contains(word))
        };
        let demands =
            snapshot.jobs.iter().enumerate().filter_map(|(at, job)| Some((at, job.demand.as_ref()?)));
        let vague: Vec<_> = demands
            .filter(|(_, demand)| demand.blockers.iter().any(is_vague))
            .map(|(at, demand)| (at, demand.waiting.clone()))
            .collect();
        for (key, claim) in self.0.into_iter().filter(|entry| !entry.1.is_bound) {
            let name = key
                .rsplit('/')
                .next()
                .filter(|name| !name.is_empty())
                .map_or(String::new(), |name| format!(" {name}"));
            let is_user =
                |pods: &[_]| pods.iter().any(|pod: &Name| claim.users.iter().any(|user| **user == **pod));
            let namespace = key.find('/').filter(|at| *at > 0).map_or("", |at| &key[..=at]);
            let is_near = |pod: &Name| pod.starts_with(namespace) || !pod.contains('/');
            let is_only_candidate = |pods: &[_]| {
                vague.len() == 1 && (pods.is_empty() || claim.users.is_empty() && pods.iter().all(is_near))
            };
            let jobs: Vec<_> =
                vague.iter().filter(|(_, pods)| is_user(pods) || is_only_candidate(pods)).collect();
            let sentence = match &claim.problem {
                Some((problem, ..)) => format!("The claim{name} {problem}."),
                None if claim.class.is_empty() => {
                    format!("The claim{name} is Pending, and names no storage class.")
                }
                None => format!("The claim{name}, of the storage class {}, is Pending.", claim.class),
            };
            for (at, _) in &jobs {
                let blockers = snapshot.jobs[*at].demand.iter_mut().flat_map(|demand| &mut demand.blockers);
                for blocker in blockers.filter(|blocker| blocker.cause == Cause::Volume) {
                    blocker.summary += &format!(" {sentence}");
                    if let Some((_, advice, quote)) = &claim.problem {
                        blocker.fixes.retain(|fix| !points_to_claims(fix));
                        blocker.fixes.push(Fix::advice(advice));
                        blocker.evidence.push(quote.clone());
                    }
                }
            }
            match claim.problem {
                _ if !jobs.is_empty() || !is_all_there_is => {}
                Some((_, advice, quote)) => {
                    let blocker = Blocker::new(
                        Cause::Volume,
                        Likely,
                        format!("{sentence} No pod that mounts it can be placed."),
                    );
                    let demand = Demand {
                        blockers: vec![blocker.advise(advice)],
                        waiting: claim.users.iter().map(|pod| pod.as_str().into()).collect(),
                        evidence: vec![quote],
                        ..Demand::default()
                    };
                    let (id, name) = (key.trim_start_matches('/').into(), name.trim_start().into());
                    snapshot.jobs.push(Job {
                        id,
                        name,
                        kind: "PersistentVolumeClaim".into(),
                        demand: Some(Box::new(demand)),
                        ..Job::default()
                    });
                }
                None => snapshot.notes.push(sentence),
            }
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
