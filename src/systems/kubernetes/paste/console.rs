//! GKE's console, which gives each of the scheduler's reasons a line of its own, and no count of nodes.

use std::sync::LazyLock;

use crate::logline::{Wording, Wordings, wording};
use crate::model::Confidence::Likely;
use crate::model::{Blocker, SourceKind, words};
use crate::source::paste::{PasteContext, Record};
use crate::systems::kubernetes::messages::mismatch;
use crate::systems::kubernetes::profile::SYSTEM;
use crate::systems::kubernetes::reported;

const MAX_REASONS: usize = 10;

#[rustfmt::skip]
const ROWS: &[Wording<()>] = &[
    wording("GKE's console, for kube-scheduler 1.9 and later", (),
        r"Cannot schedule pods: (?<reason>Insufficient [A-Za-z0-9./_-]*[A-Za-z0-9]|Too many pods|node\(s\) (?:[^.;]|\.[a-z]){1,200})",
        "Cannot schedule pods: Insufficient memory."),
];

static WORDINGS: LazyLock<Wordings<()>> = LazyLock::new(|| Wordings::new(ROWS));

pub fn read(records: &[Record], context: &mut PasteContext) -> Option<Blocker> {
    let (mut reasons, mut evidence) = (Vec::new(), Vec::new());
    for record in records {
        for found in WORDINGS.find_all(&record.text) {
            let reason = found.part("reason")?.trim_end();
            if reasons.len() < MAX_REASONS && !reasons.contains(&reason) {
                reasons.push(reason);
                evidence.push(context.quote(found.text(), record.line, record.time));
                context.saw(SYSTEM, SourceKind::Api);
            }
        }
    }
    let refusal = mismatch(&reasons.join("; "));
    let mut blocker = reported::refused(&refusal, None, None)?;
    reasons.retain(|reason| refusal.deciding().is_some_and(|deciding| deciding.2 != *reason));
    if !reasons.is_empty() {
        let others = words::list(&reasons, MAX_REASONS);
        blocker.summary += &format!(" GKE's console also gives, for some or all nodes: {others}.");
    }
    Some(Blocker { confidence: Likely, evidence, ..blocker })
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_row_reads_its_sample() {
        super::WORDINGS.assert_samples_match();
    }
}
