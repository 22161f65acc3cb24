//! The tables of `kubectl get`, with or without their headings.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::kubelet::{Failure, NO_DEVICE, OUT_OF_ROOM, Report, TOO_MANY_PODS, WRONG_NODE};
use super::listed::Listed;
use super::sightings::{Sightings, Status};
use crate::logline::pattern;
use crate::model::SourceKind;
use crate::model::typed::Duration;
use crate::model::words::single_spaced;
use crate::source::paste::PasteContext;
use crate::systems::kubernetes::profile::SYSTEM;
use crate::systems::kubernetes::reported::GATED;

/// By how the STATUS column begins, after any `Init:`. A pod with any other status waits for nothing.
const STATUSES: [(&str, Status); 19] = [
    ("Pending", Status::Pending(None)),
    ("SchedulingGated", Status::Pending(Some(GATED))),
    ("OutOfpods", Status::Placed(TOO_MANY_PODS)),
    ("OutOf", Status::Placed(OUT_OF_ROOM)),
    ("UnexpectedAdmissionError", Status::Placed(NO_DEVICE)),
    ("TopologyAffinityError", Status::Placed(NO_DEVICE)),
    ("NodeAffinity", Status::Placed(WRONG_NODE)),
    ("NodePorts", Status::Placed(WRONG_NODE)),
    ("ContainerCreating", failing(Failure::Unstated)),
    ("PodInitializing", failing(Failure::Unstated)),
    ("ImagePull", failing(Failure::Image)),
    ("ErrImage", failing(Failure::Image)),
    ("InvalidImageName", failing(Failure::Image)),
    ("CreateContainer", failing(Failure::Config)),
    ("RunContainerError", failing(Failure::Config)),
    ("CrashLoopBackOff", failing(Failure::Crash)),
    ("Error", failing(Failure::Crash)),
    ("OOMKilled", failing(Failure::Crash)),
    ("StartError", failing(Failure::Crash)),
];

const fn failing(failure: Failure) -> Status {
    Status::Placed(Report::Failing(failure))
}

/// One input's worth.
#[derive(Default)]
pub struct Tables {
    /// From the command above the table.
    namespace: String,
    /// None until a pod is listed, and then whether any listed pod is in trouble.
    pods: Option<bool>,
    others: Listed,
}

impl Tables {
    /// Reads the row that opens `text`, which is on line `line`. Returns its length.
    pub fn read_at(
        &mut self,
        text: &str,
        line: u64,
        sightings: &mut Sightings,
        context: &mut PasteContext,
    ) -> Option<usize> {
        static COMMAND: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"(?:^|[ $#>%])(?:kubectl|oc|k) (?:.* )?get "));
        static NAMESPACE: LazyLock<Regex> =
            LazyLock::new(|| pattern(r" (?:-n[ =]?|--namespace[ =])([a-z0-9][a-z0-9-]*)"));
        static HEADING: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"(NAMESPACE\s+)?NAME\s+READY\s+STATUS\s+RESTARTS\s+AGE"));
        static POD: LazyLock<Regex> = LazyLock::new(|| {
            pod_row(
                r"^\s*(?:(?:ADDED|MODIFIED|(?<deleted>DELETED))\s+)?(?:(?<namespace>[a-z0-9-]+)\s+)?",
                r"(?:\s+(?<ip>\S+)\s+(?<node>\S+)(?:\s+(?<nominated>\S+))?)?",
            )
        });
        static RUN_TOGETHER: LazyLock<[Regex; 2]> =
            LazyLock::new(|| [r"\s", r"\s(?<namespace>[a-z0-9-]+)\s+"].map(|start| pod_row(start, "")));
        let row = text.split('\n').next()?;
        if COMMAND.is_match(row) {
            self.namespace = NAMESPACE.captures(row).map(|found| found[1].into()).unwrap_or_default();
        }
        sightings.circumstances.read(row, &self.namespace, || context.quote(&single_spaced(row), line, None));
        if let Some(heading) = HEADING.captures(row) {
            for found in RUN_TOGETHER[usize::from(heading.get(1).is_some())].captures_iter(row) {
                self.read_pod(&found, line, sightings, context);
            }
            // More may have been run together with it.
            return heading
                .get(0)
                .filter(|heading| row[..heading.start()].trim().is_empty())
                .map(|heading| heading.end());
        } else if let Some(found) = POD.captures(row) {
            self.read_pod(&found, line, sightings, context);
        } else if self.others.read(row) {
            context.saw(SYSTEM, SourceKind::Api);
        } else {
            return None;
        }
        Some(row.len() + 1)
    }

    fn read_pod(&mut self, row: &Captures, line: u64, sightings: &mut Sightings, context: &mut PasteContext) {
        let part = |name| row.name(name).map(|part| part.as_str()).filter(|part| *part != "<none>");
        let (written, init) = (&row["status"], row["status"].strip_prefix("Init:"));
        let known =
            STATUSES.iter().find(|entry| init.unwrap_or(written).starts_with(entry.0)).map(|entry| entry.1);
        // Other columns may follow the age. Those of `-o wide` begin with an address.
        let is_wide =
            row.name("ip").is_some() && part("ip").is_none_or(|ip| ip.parse::<std::net::IpAddr>().is_ok());
        let status = match known {
            _ if part("deleted").is_some() => Status::Placed(Report::Started),
            Some(Status::Pending(None)) if is_wide && part("node").is_some() => failing(Failure::Unstated),
            Some(Status::Pending(None)) if is_wide && part("nominated").is_some() => {
                Status::Pending(Some("Room is being made for it on its nominated node."))
            }
            Some(status) => status,
            None if init.is_some() => failing(Failure::Unstated),
            None => Status::Placed(Report::Started),
        };
        *self.pods.get_or_insert(false) |= status != Status::Placed(Report::Started);
        let key = format!("{}/{}", part("namespace").unwrap_or(&self.namespace), &row["name"]);
        let age = row["age"].parse::<Duration>().ok().map(|age| age.0);
        let quote = context.quote(&single_spaced(&row[0]), line, None);
        if written == "Running" {
            sightings.circumstances.note_running(&key, age);
        }
        sightings.list(key, status, age, quote);
        context.saw(SYSTEM, SourceKind::Api);
    }

    pub fn add_notes(self, context: &mut PasteContext) {
        let source = context.source.clone();
        if self.pods == Some(false) {
            context.note(format!("{source}: no pod in the table waits. A pod that a quota or a queue holds back is never listed."));
        }
        self.others.add_notes(context);
    }
}

fn pod_row(before: &str, after: &str) -> Regex {
    const ROW: &str = concat!(
        r"(?:pod/|po/)?(?<name>[a-z0-9][a-z0-9.-]*)\s+[0-9]+/[0-9]+\s+(?<status>[A-Z][A-Za-z0-9:/._-]+)\s+",
        r"[0-9]+(?: \([^)]*\))?\s+(?<age>(?:[0-9]+[ydhms])+|<invalid>|<unknown>)",
    );
    pattern(&[before, ROW, after].concat())
}
