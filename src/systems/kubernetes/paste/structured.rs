//! The logs of Karpenter and Kueue, as JSON or in the console form, whose fields are JSON too.
//!
//! Fields are picked out one by one, since a pasted line is often cut short.

use std::sync::LazyLock;

use regex::Regex;

use super::events::{self, AgedEvent, Row};
use super::sightings::Sightings;
use crate::logline::{Wording, Wordings, pattern, wording};
use crate::model::Confidence::Likely;
use crate::model::{Blocker, Cause, SourceKind};
use crate::source::paste::PasteContext;
use crate::systems::kubernetes::profile::SYSTEM;

/// What is wrong and what to do, or None if a node has been launched after all.
type Meaning = Option<(&'static str, &'static str)>;

/// Karpenter's lines that name no pod.
#[rustfmt::skip]
const ROWS: &[Wording<Meaning>] = &[
    wording("Karpenter 0.16 and later",
        Some(("Karpenter ordered a node, and the cloud did not deliver one.", "The error names the cloud's reason: most often its stock, a quota or a permission.")),
        r"failed launching nodeclaim|launching (?:nodeclaim|machine|node), |insufficient capacity, |creating (?:cloud provider )?instance, ",
        "failed launching nodeclaim, insufficient capacity, all requested instance types were unavailable during launch"),
    wording("Karpenter 0.16 and later",
        Some(("Karpenter has no node pool that is ready to launch a node.", "Run `kubectl describe nodepool`, and the same for its node class.")),
        r"no (?:dynamic )?(?:nodepools|provisioners) found|ignoring nodepool, not ready",
        "no nodepools found"),
    wording("Karpenter 0.32 and later",
        Some(("No instance type meets the requirements of one of Karpenter's node pools.", "Widen that pool's requirements, and check its node class's subnets and images.")),
        r"skipping, nodepool requirements filtered out all instance types|skipping, no resolved instance types found",
        "skipping, nodepool requirements filtered out all instance types"),
    wording("Karpenter 0.16 and later", None,
        r"^(?:[Ll]aunched|registered|initialized) (?:nodeclaim|machine|new instance|instance)",
        "launched nodeclaim"),
];

static WORDINGS: LazyLock<Wordings<Meaning>> = LazyLock::new(|| Wordings::new(ROWS));

pub struct Logged {
    /// Its message and then its error, as an event would have them.
    text: String,
    subject: Option<(&'static str, String)>,
}

pub fn read(line: &str) -> Option<Logged> {
    static CONSOLE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"(?:DEBUG|INFO|ERROR|LEVEL\(-[0-9]\))\s+(?:controller[a-z._-]*|scheduler)\s+(?:\S+\.go:[0-9]+\s+)?(?<message>.*?)(?:\s+\{"[A-Za-z-]+": |$)"#,
        )
    });
    static TEXT: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#""(?:message|msg|error|reason)": ?"((?:[^"\\]|\\.)*)"#));
    static SUBJECT: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#""(?<kind>[Pp]od|[Ww]orkload)": ?(?:"(?<key>[^"]+)"|\{"name": ?"(?<name>[^"]+)", ?"namespace": ?"(?<namespace>[^"]*)")"#,
        )
    });
    let console = CONSOLE.captures(line).and_then(|found| found.name("message"));
    if console.is_none() && !(line.contains(r#""level":"#) || line.contains(r#""logger":"#)) {
        return None;
    }
    let fields = TEXT
        .captures_iter(line)
        .map(|field| field[1].replace("\\\"", "\"").replace("\\u003e", ">").replace("\\u003c", "<"));
    let parts: Vec<_> = console.map(|message| message.as_str().into()).into_iter().chain(fields).collect();
    let subject = SUBJECT.captures(line).map(|found| {
        let kind = if found["kind"].ends_with("od") { "Pod" } else { "Workload" };
        let key = found
            .name("key")
            .map_or_else(|| [&found["namespace"], &found["name"]].join("/"), |key| key.as_str().into());
        (kind, if key.contains('/') { key } else { format!("/{key}") })
    });
    (!parts.is_empty()).then(|| Logged { text: parts.join(", "), subject })
}

impl Logged {
    /// `row` is the line that it was read from.
    pub fn add(
        &self,
        row: Row,
        events: &mut Vec<AgedEvent>,
        sightings: &mut Sightings,
        context: &mut PasteContext,
    ) {
        if let Some(found) = WORDINGS.find(&self.text).filter(|_| self.subject.is_none()) {
            sightings.about_no_pod = found.meaning.map(|(summary, advice)| Blocker {
                evidence: vec![context.quote(&self.text, row.line, row.time)],
                ..Blocker::new(Cause::AutoscalerBlocked, Likely, summary).advise(advice)
            });
            return context.saw(SYSTEM, SourceKind::Api);
        }
        let subject = self.subject.as_ref().map(|(kind, key)| (*kind, key.as_str()));
        // Kueue says why it passes over a Workload only when something has changed.
        let is_logged = subject.is_some_and(|subject| subject.0 == "Pod");
        events::read_row(Row { text: &self.text, subject, is_logged, ..row }, events, sightings, context);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_row_reads_its_sample() {
        super::WORDINGS.assert_samples_match();
    }
}
