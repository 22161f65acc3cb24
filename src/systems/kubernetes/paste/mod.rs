//! Kubernetes in saved inputs: objects as JSON or YAML, `kubectl describe`, and messages in any text.

mod autoscaler_log;
mod circumstances;
mod claims;
mod console;
mod describe;
mod events;
mod kubelet;
mod listed;
mod objects;
mod sightings;
mod structured;
mod tables;

use jiff::Timestamp;
use serde::de::MapAccess;
use serde_json::{Map, Value};

use super::messages;
use super::profile::SYSTEM;
use super::state::Kubernetes;
use crate::model::Snapshot;
use crate::source::paste::spark::shows_work;
use crate::source::paste::{EachItem, MessagePart, PasteContext, PasteReader, Record, SavedInputs};
use describe::Section;
use events::{AgedEvent, Row};
use objects::SavedObjects;
use tables::Tables;

const OBJECT_KEYS: [&str; 18] = [
    "apiVersion",
    "provisioner",
    "volumeBindingMode",
    "allowedTopologies",
    "value",
    "preemptionPolicy",
    "kind",
    "metadata",
    "spec",
    "status",
    "involvedObject",
    "regarding",
    "message",
    "note",
    "firstTimestamp",
    "lastTimestamp",
    "eventTime",
    "series",
];
const IN_SPARK_LOG: [&str; 4] =
    ["ExecutorPods", "KubernetesTaskScheduler", "KubernetesClusterScheduler", "k8s://"];

#[derive(Default)]
pub struct Pastes {
    objects: SavedObjects,
    events: Vec<AgedEvent>,
    /// The events of each `describe` in the text being read.
    sections: Vec<Section>,
    tables: Tables,
    /// The entries of the JSON document being read, less its items.
    document: Map<String, Value>,
    document_has_items: bool,
}

fn kind_of(document: &Map<String, Value>) -> &str {
    document.get("kind").and_then(Value::as_str).unwrap_or_default()
}

impl PasteReader for Pastes {
    fn begin_input(&mut self, context: &mut PasteContext) {
        self.objects.cluster.source = Some(context.source.clone());
    }

    fn end_input(&mut self, context: &mut PasteContext) {
        self.objects.end_input(context);
        std::mem::take(&mut self.tables).add_notes(context);
    }

    fn opens_json(&self, first_key: &str) -> bool {
        matches!(first_key, "apiVersion" | "kind")
    }

    fn end_json(&mut self, whole: bool, context: &mut PasteContext) {
        let document = std::mem::take(&mut self.document);
        if std::mem::take(&mut self.document_has_items) && whole {
            let token = document.get("metadata").and_then(|metadata| metadata["continue"].as_str());
            self.objects.list_ended(
                kind_of(&document),
                token.is_some_and(|token| !token.is_empty()),
                context,
            );
        } else if whole && document.contains_key("kind") {
            self.objects.object(&Value::Object(document).to_string(), "", context);
        }
    }

    fn read_object(&mut self, json: &str, list_kind: &str, context: &mut PasteContext) {
        self.objects.object(json, list_kind, context);
    }

    fn end_list(&mut self, list_kind: &str, continues: bool, context: &mut PasteContext) {
        self.objects.list_ended(list_kind, continues, context);
    }

    fn read_block(&mut self, text: &str, line: u64, context: &mut PasteContext) -> Option<usize> {
        describe::read_at(text, line, &mut self.objects, &mut self.sections, context)
            .or_else(|| self.tables.read_at(text, line, &mut self.objects.sightings, context))
    }

    fn message_in(&self, text: &str) -> Option<MessagePart> {
        if [" is forbidden:", "failed to fit in any node"].iter().any(|lead| text.contains(lead)) {
            Some(MessagePart::Opening)
        } else if text.contains("fit failure on node (") {
            Some(MessagePart::Detail)
        } else {
            let is_known = kubelet::WORDINGS.is_in(text) || claims::WORDINGS.is_in(text);
            is_known.then_some(MessagePart::Opening).or_else(|| messages::part_in(text))
        }
    }

    fn read_records(&mut self, records: &[Record], has_own_log: bool, context: &mut PasteContext) {
        let sections = std::mem::take(&mut self.sections);
        if let Some(blocker) =
            autoscaler_log::read(records, context).or_else(|| console::read(records, context))
        {
            self.objects.sightings.about_no_pod = Some(blocker);
        }
        for Record { text, line, time } in records {
            if IN_SPARK_LOG.iter().any(|mark| text.contains(mark)) {
                context.driver.system = Some(SYSTEM);
            }
            if !self.events.is_empty() && shows_work(text) {
                // Pods that a quota refused earlier no longer hold it up.
                self.events.retain(|event| !event.is_refused_creation_in(&context.source));
            }
            let section = sections.get(sections.partition_point(|section| section.lines.end <= *line));
            let subject = section
                .filter(|section| section.lines.contains(line))
                .map(|section| (section.kind, &*section.about));
            let row = Row { text, line: *line, time: *time, subject, is_logged: false };
            if let Some(logged) = structured::read(text) {
                logged.add(row, &mut self.events, &mut self.objects.sightings, context);
            } else if !(has_own_log && (time.is_some() || text.starts_with('{'))) {
                // The scheduler's own log has been read already, and knows which pods it went on to bind.
                events::read_row(row, &mut self.events, &mut self.objects.sightings, context);
            }
        }
    }
}

impl SavedInputs for Pastes {
    type Cluster = Kubernetes;

    fn cluster(&mut self) -> &mut Kubernetes {
        &mut self.objects.cluster
    }

    fn read_entry<'de, A: MapAccess<'de>>(
        &mut self,
        key: &str,
        _: bool,
        map: &mut A,
        context: &mut PasteContext,
    ) -> Result<bool, A::Error> {
        if key == "items" {
            map.next_value_seed(EachItem(|json: &str| {
                self.objects.object(json, kind_of(&self.document), context)
            }))?;
            self.document_has_items = true;
        } else if OBJECT_KEYS.contains(&key) {
            self.document.insert(key.into(), map.next_value()?);
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn finish(&mut self, now: Timestamp, context: &mut PasteContext) {
        self.objects.settle_manifests(&self.events, context);
        self.objects
            .drop_partial_lists(self.events.iter().rev().find_map(AgedEvent::nodes_mentioned), context);
        let current = self.events.drain(..).filter_map(|event| event.at(now));
        current.for_each(|event| self.objects.cluster.add_message(event, now));
        self.objects.sightings.settle(&self.objects.cluster, now);
    }

    fn add_jobs(&mut self, snapshot: &mut Snapshot) {
        std::mem::take(&mut self.objects.sightings).add_to(snapshot);
    }
}
