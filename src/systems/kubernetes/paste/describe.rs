//! `kubectl describe pod` and `describe node`, rebuilt as the objects that they describe.

use std::ops::Range;

use serde_json::{Map, Value, json};

use super::kubelet::{Failure, Report};
use super::objects::SavedObjects;
use super::sightings::Status;
use crate::model::{Name, Resource, Resources, SourceKind, quantity, words};
use crate::source::paste::PasteContext;
use crate::systems::kubernetes::identity::UNNAMED_KIND;
use crate::systems::kubernetes::profile::SYSTEM;

/// The events at the end of a description. They are read as any other lines are, and this says whose they are.
pub struct Section {
    pub lines: Range<u64>,
    pub kind: &'static str,
    pub about: String,
}

/// A line, and those indented under it.
#[derive(Clone, Copy)]
struct Field<'a> {
    key: &'a str,
    value: &'a str,
    below: &'a [Row<'a>],
}

struct Row<'a> {
    depth: usize,
    text: &'a str,
    line: u64,
}

/// Reads the block that opens `text`, which is on line `line`. Returns its length.
pub fn read_at(
    text: &str,
    line: u64,
    objects: &mut SavedObjects,
    sections: &mut Vec<Section>,
    context: &mut PasteContext,
) -> Option<usize> {
    text.trim_start_matches([' ', '\t']).strip_prefix("Name:")?;
    let (mut rows, mut length) = (Vec::<Row>::new(), 0);
    for (raw, line) in text.split_inclusive('\n').zip(line..) {
        let row = Row { depth: indentation(raw), text: raw.trim(), line };
        let at_margin = rows.first().is_some_and(|first| row.depth <= first.depth) && !row.text.is_empty();
        if at_margin && (row.text.starts_with("Name:") || row.text.starts_with("$ ")) {
            break;
        }
        // What a mail program has folded back to the margin belongs to the line above.
        let is_key = row
            .text
            .split_once(':')
            .is_some_and(|(key, _)| key.starts_with(char::is_uppercase) && key.split(' ').count() <= 3);
        if at_margin
            && !is_key
            && rows.last().is_some_and(|last| last.line + 1 < line)
            && row.text.contains(' ')
        {
            break;
        }
        let is_last = at_margin && row.text.starts_with("Events:");
        let depth = if at_margin && !is_key { usize::MAX } else { row.depth };
        rows.extend((!row.text.is_empty()).then_some(Row { depth, ..row }));
        if is_last {
            // A paste that has lost its line ends has the events on this very line.
            length += raw.find("Events:").unwrap_or(0) + "Events:".len();
            break;
        }
        length += raw.len();
    }
    let block = Field { key: "", value: "", below: &rows };
    let about = format!("{}/{}", block.value_of("Namespace"), block.value_of("Name"));
    let has = |key| block.get(key).is_some();
    let kind = if has("Namespace") && (has("Containers") || has("Node")) {
        read_pod(block, objects, context);
        "Pod"
    } else if has("Namespace") && has("StorageClass") && has("Volume") {
        let users = block.items_of("Used By").chain(block.items_of("Mounted By"));
        let class = block.value_of("StorageClass");
        objects.sightings.claims.describe(&about, class, block.value_of("Status") == "Pending", users);
        context.saw(SYSTEM, SourceKind::Api);
        "PersistentVolumeClaim"
    } else if has("Capacity") && !has("Access Modes") || has("Roles") {
        read_node(block, objects, context);
        "Node"
    } else if let Some(kind) =
        ["Workload", "PodGroup"].into_iter().find(|kind| block.value_of("Kind") == *kind)
    {
        // Its status has its queue's last word, which stays after the events have expired.
        let status = text[..length].rfind("Status:\n").unwrap_or(length);
        let first = line + text[..status].matches('\n').count() as u64;
        sections.push(Section { lines: first..events_end(&text[length..], &rows), kind, about });
        return Some(status);
    } else if block.value_of("Kind") == "ClusterQueue" {
        // Its status says why it admits nothing.
        return text[..length].find("\nStatus:\n").map(|status| status + 1).or(Some(length));
    } else if has("Events") && has("Namespace") {
        UNNAMED_KIND
    } else {
        return None;
    };
    if let Some(heading) = rows.last().filter(|_| has("Events")) {
        sections.push(Section { lines: heading.line..events_end(&text[length..], &rows), kind, about });
    }
    Some(length)
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// The number of the line after the events, which open `text` and follow `rows`.
fn events_end(text: &str, rows: &[Row]) -> u64 {
    let (margin, heading) = (rows.first().map_or(0, |row| row.depth), rows.last().map_or(0, |row| row.line));
    let mut is_after_blank = false;
    let is_an_event = |line: &&str| {
        let (content, was_after_blank) =
            (line.trim(), std::mem::replace(&mut is_after_blank, line.trim().is_empty()));
        let opens = |starts: &[&str]| starts.iter().any(|start| content.starts_with(start));
        let goes_on =
            content.is_empty() || indentation(line) > margin || opens(&["Normal", "Warning", "Type", "--"]);
        // The rest of a message may be at the margin, even after a blank line.
        !opens(&["Name:", "Events:", "$ ", "```"])
            && (goes_on
                || !was_after_blank
                || content.starts_with(char::is_lowercase) && !content.contains("kubectl"))
    };
    heading + 1 + text.lines().skip(1).take_while(is_an_event).count() as u64
}

impl<'a> Field<'a> {
    fn children(self) -> impl Iterator<Item = Field<'a>> {
        let mut rest = self.below;
        std::iter::from_fn(move || {
            let (first, after) = rest.split_first()?;
            let below;
            (below, rest) = after.split_at(after.iter().take_while(|row| row.depth > first.depth).count());
            let (key, value) = first.text.split_once(':').unwrap_or((first.text, ""));
            Some(Field { key, value: value.trim(), below })
        })
    }

    fn get(self, key: &str) -> Option<Self> {
        self.children().find(|field| field.key == key)
    }

    fn value_of(self, key: &str) -> &'a str {
        self.get(key).map_or("", |field| field.value).trim_start_matches("<none>")
    }

    /// A list that begins beside its key and goes on below it.
    fn items_of(self, key: &str) -> impl Iterator<Item = &'a str> {
        let below = self.get(key).into_iter().flat_map(|field| field.below).map(|row| row.text);
        [self.value_of(key)].into_iter().chain(below).filter(|item| !item.is_empty())
    }

    fn pairs_of(self, key: &str) -> Map<String, Value> {
        let pairs =
            self.items_of(key).filter_map(|item| item.split_once(": ").or_else(|| item.split_once('=')));
        pairs.map(|(key, value)| (key.into(), value.trim().into())).collect()
    }

    fn quantities_of(self, key: &str) -> Map<String, Value> {
        self.get(key)
            .into_iter()
            .flat_map(Field::children)
            .map(|field| (field.key.into(), field.value.into()))
            .collect()
    }

    /// The rows of a table, as their words.
    fn table_of(self, key: &str) -> impl Iterator<Item = Vec<&'a str>> {
        self.get(key)
            .into_iter()
            .flat_map(|field| field.below)
            .map(|row| row.text.split_whitespace().collect())
    }
}

/// `key=value:Effect op=Exists for 300s`, of which any part may be missing.
fn taint(text: &str) -> Value {
    let rule = text.split(' ').next().filter(|rule| !rule.starts_with("op=")).unwrap_or_default();
    let (pair, effect) = rule.split_once(':').unwrap_or((rule, ""));
    let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
    let exists = text.contains("op=Exists") || key.is_empty();
    json!({"key": key, "value": value, "effect": effect, "operator": if exists { "Exists" } else { "Equal" }})
}

fn conditions(block: Field) -> Vec<Value> {
    block
        .table_of("Conditions")
        .filter(|row| row.len() >= 2)
        .map(|row| json!({"type": row[0], "status": row[1]}))
        .collect()
}

fn container(field: Field) -> Value {
    let heap = field
        .get("Environment")
        .into_iter()
        .flat_map(Field::children)
        .filter(|variable| variable.key.ends_with("_MEMORY"));
    let host_ports = [field.value_of("Host Port"), field.value_of("Host Ports")]
        .into_iter()
        .flat_map(|ports| ports.split(", "));
    let port = |text: &str| {
        let (number, protocol) = text.split(' ').next()?.split_once('/')?;
        Some(json!({"hostPort": number.parse::<u16>().ok()?, "protocol": protocol}))
    };
    json!({
        "name": field.key,
        "image": field.value_of("Image"),
        "resources": {"requests": field.quantities_of("Requests"), "limits": field.quantities_of("Limits")},
        "env": heap.map(|variable| json!({"name": variable.key, "value": variable.value})).collect::<Vec<_>>(),
        "ports": host_ports.filter_map(port).collect::<Vec<_>>(),
    })
}

fn read_pod(pod: Field, objects: &mut SavedObjects, context: &mut PasteContext) {
    let key = format!("{}/{}", pod.value_of("Namespace"), pod.value_of("Name"));
    let message = pod.items_of("Message").collect::<Vec<_>>().join(" ");
    let first_line = pod.below.first().map_or(0, |row| row.line);
    let quote = context.quote(&message, first_line, None);
    if objects.sightings.hear(("Pod", &key), &message, None, quote) {
        return context.saw(SYSTEM, SourceKind::Api);
    }
    // Tolerations are the last thing before the events, and without them no node can be ruled in or out.
    if pod.get("Tolerations").is_none() && pod.get("Events").is_none() {
        if let Some((status, shown)) = pending_status(pod) {
            objects.sightings.list(key.clone(), status, None, context.quote(&shown, first_line, None));
            context.saw(SYSTEM, SourceKind::Api);
        }
        return context.damaged(format!(
            "{}: the description of pod {key} is cut short, and is not used.",
            context.source
        ));
    }
    if objects.cluster.has_pod(&key) {
        return context.saw(SYSTEM, SourceKind::Api);
    }
    let containers = |key| pod.get(key).into_iter().flat_map(Field::children);
    let status = |field: Field| {
        let reason = field
            .get("State")
            .filter(|state| state.value == "Waiting")
            .map(|state| json!({"reason": state.value_of("Reason")}));
        json!({"name": field.key, "state": {"waiting": reason}})
    };
    let is_claim = |volume: &Field| {
        ["PersistentVolumeClaim", "EphemeralVolume"]
            .iter()
            .any(|kind| volume.value_of("Type").starts_with(kind))
    };
    let spread = pod.items_of("Topology Spread Constraints").filter(|rule| rule.contains("DoNotSchedule"));
    let object = json!({
        "kind": "Pod",
        "metadata": {
            "name": pod.value_of("Name"),
            "namespace": pod.value_of("Namespace"),
            "labels": pod.pairs_of("Labels"),
            "annotations": pod.pairs_of("Annotations"),
            "ownerReferences": pod.value_of("Controlled By").split_once('/').map(|(kind, name)| json!({"kind": kind, "name": name})),
        },
        "spec": {
            "nodeName": pod.value_of("Node").split('/').next(),
            "priority": pod.value_of("Priority").parse::<i64>().ok(),
            "containers": containers("Containers").map(container).collect::<Vec<_>>(),
            "initContainers": containers("Init Containers").map(container).collect::<Vec<_>>(),
            "resources": {"requests": pod.get("Resources").map(|resources| resources.quantities_of("Requests"))},
            "nodeSelector": pod.pairs_of("Node-Selectors"),
            "tolerations": pod.items_of("Tolerations").filter(|rule| rule.contains([':', '=', '/'])).map(taint).collect::<Vec<_>>(),
            "volumes": containers("Volumes").filter(is_claim).map(|_| json!({"persistentVolumeClaim": {}})).collect::<Vec<_>>(),
            "topologySpreadConstraints": spread.map(|_| json!({})).collect::<Vec<_>>(),
        },
        "status": {
            "phase": pod.value_of("Status"),
            "conditions": conditions(pod),
            "nominatedNodeName": pod.value_of("NominatedNodeName"),
            "containerStatuses": containers("Containers").map(status).collect::<Vec<_>>(),
        },
    });
    objects.cluster.described = true;
    objects.described_object(&object.to_string(), context);
}

/// What the first lines of a Pending pod's description show, and the line that shows it.
fn pending_status(pod: Field) -> Option<(Status, String)> {
    let node = pod.value_of("Node");
    let is_unscheduled = pod.table_of("Conditions").any(|row| row.starts_with(&["PodScheduled", "False"]));
    if pod.value_of("Status") != "Pending" {
        None
    } else if is_unscheduled || matches!(node, "" | "/") {
        Some((Status::Pending(None), "Status: Pending".into()))
    } else {
        // Anything but `name/address` may be an escaped or redacted `<none>`.
        let is_named = node.starts_with(|first: char| first.is_ascii_lowercase()) && node.contains('/');
        is_named.then(|| (Status::Placed(Report::Failing(Failure::Unstated)), format!("Node: {node}")))
    }
}

fn read_node(node: Field, objects: &mut SavedObjects, context: &mut PasteContext) {
    let name = node.value_of("Name");
    // The section after it shows that the list of sizes is whole.
    if node.get("Allocatable").is_none()
        || node.get("System Info").or(node.get("Non-terminated Pods")).is_none()
    {
        let taints: Vec<_> = node.items_of("Taints").collect();
        let shown = match taints[..] {
            [] => String::new(),
            _ => format!(" It shows the node as tainted with {}.", words::list(&taints, 5)),
        };
        return context.damaged(format!(
            "{}: the description of node {name} is cut short, and is not used.{shown}",
            context.source
        ));
    }
    let object = json!({
        "kind": "Node",
        "metadata": {"name": name, "labels": node.pairs_of("Labels")},
        "spec": {"unschedulable": node.value_of("Unschedulable") == "true", "taints": node.items_of("Taints").map(taint).collect::<Vec<_>>()},
        "status": {"allocatable": node.quantities_of("Allocatable"), "conditions": conditions(node)},
    });
    objects.described_object(&object.to_string(), context);

    let amount = |resource: Resource, text: Option<&&str>| {
        quantity::parse(&resource, text?).map(|amount| (resource, amount))
    };
    let pod = |row: Vec<&str>| {
        let held: Resources =
            [amount(Resource::Cpu, row.get(2))?, amount(Resource::Memory, row.get(6))?, (Resource::Pods, 1)]
                .into_iter()
                .collect();
        Some((Name::from(format!("{}/{}", row[0], row[1])), held))
    };
    let pods: Vec<_> = node.table_of("Non-terminated Pods").filter_map(pod).collect();
    let mut total: Resources = pods.iter().map(|pod| &pod.1).sum();
    let totals = node
        .table_of("Allocated resources")
        .filter(|row| row.first().is_some_and(|name| name.starts_with(char::is_lowercase)));
    total.raise_to(&totals.filter_map(|row| amount(Resource::named(row[0]), row.get(1))).collect());
    if node.get("Allocated resources").is_some() {
        objects.cluster.describe_holdings(name, total, pods);
    } else {
        context
            .note(format!("{}: the description of node {name} ends before what it holds.", context.source));
    }
}
