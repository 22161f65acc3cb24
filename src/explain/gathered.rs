//! All that the inputs have yielded so far, held by each system's own state.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::Deserialize;

use super::events::Aged;
use super::frameworks::Mismatches;
use super::spark::Drivers;
use crate::cluster::{Cluster, json_problem};
use crate::kubernetes::Kubernetes;
use crate::kubernetes::objects::{Kind, Object};
use crate::lenient::Text;
use crate::logline::Log;
use crate::mesos::{self, Mesos};
use crate::model::{Evidence, Name, SourceKind, System, words};
use crate::yarn::{self, Yarn};

const MAX_NOTES: usize = 20;

#[derive(Default)]
pub struct Gathered {
    /// By the machine's clock.
    pub started: Timestamp,
    pub newest: Option<Timestamp>,
    pub mesos: Mesos,
    pub mesos_answers: mesos::answers::Answers,
    pub yarn: Yarn,
    pub yarn_answers: yarn::answers::Answers,
    /// Applications that only a client's report shows.
    pub reported_apps: Vec<yarn::answers::App>,
    pub kubernetes: Kubernetes,
    pub events: Vec<Aged>,
    /// Whether Kubernetes' nodes came as a list, and so are all of them.
    pub all_nodes: bool,
    /// Whether real kubelets run them, in which case there are system pods too.
    pub has_kubelets: bool,
    pub drivers: Drivers,
    pub mismatches: Mismatches,

    pub seen: BTreeSet<(System, SourceKind)>,
    pub log_lines: BTreeMap<System, u64>,
    pub notes: Vec<String>,
    /// Something was cut short or unreadable, so nothing can be called clear.
    pub incomplete: bool,
    pub passed_over: Vec<Name>,

    /// The input being read.
    pub source: Name,
    /// How many things have been recognised in it.
    pub recognised: u64,
    census: Census,
}

/// Which of Kubernetes' objects one input has.
#[derive(Default)]
struct Census {
    kinds: BTreeSet<Kind>,
    namespaces: BTreeSet<Name>,
    /// The kinds that the API's own lists were of.
    api_lists: BTreeSet<Kind>,
    in_a_list: bool,
    partial: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Head {
    kind: Text,
    metadata: Named,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Named {
    name: Text,
}

impl Gathered {
    pub fn new(started: Timestamp) -> Self {
        Self { started, ..Self::default() }
    }

    pub fn begin(&mut self, source: &Name) {
        (self.source, self.kubernetes.source, self.recognised) = (source.clone(), Some(source.clone()), 0);
    }

    pub fn end(&mut self) {
        if self.recognised == 0 {
            self.passed_over.push(self.source.clone());
        }
        self.drivers.end_of_input();
        let Census { kinds, namespaces, api_lists, in_a_list, partial } = std::mem::take(&mut self.census);
        if partial {
            return;
        }
        // One namespace's pods, or those of one label, say little of what the nodes hold.
        let all_pods =
            kinds.contains(&Kind::Pod) && (kinds.contains(&Kind::Node) || in_a_list && namespaces.len() > 1);
        let listed = [(Kind::Node, kinds.contains(&Kind::Node)), (Kind::Pod, all_pods)];
        self.all_nodes |= in_a_list && (kinds.contains(&Kind::Node) || api_lists.contains(&Kind::Node));
        self.kubernetes
            .listed
            .extend(listed.into_iter().filter(|entry| entry.1).map(|entry| entry.0).chain(api_lists));
    }

    pub fn saw(&mut self, system: System, kind: SourceKind) {
        self.seen.insert((system, kind));
        self.recognised += 1;
    }

    pub fn note(&mut self, text: String) {
        if self.notes.len() < MAX_NOTES && !self.notes.contains(&text) {
            self.notes.push(text);
        }
    }

    pub fn damaged(&mut self, text: String) {
        (self.incomplete, self.census.partial) = (true, true);
        self.recognised += 1;
        self.note(text);
    }

    pub fn quote(&self, text: &str, line: u64, time: Option<Timestamp>) -> Evidence {
        Evidence { line: Some(line), ..Evidence::quoted(text.trim(), &self.source, time) }
    }

    /// One Kubernetes object as JSON. An item of the API's own lists has the list's kind and none of its own.
    pub fn object(&mut self, json: &str, list_kind: &str) {
        let head = || serde_json::from_str::<Head>(json).unwrap_or_default();
        let decoded = serde_json::from_str::<Object>(json);
        let named = decoded.as_ref().map_or_else(|_| head().kind, |object| object.kind.clone());
        let Ok(kind) =
            if named.is_empty() { list_kind.trim_end_matches("List") } else { &named }.parse::<Kind>()
        else {
            return;
        };
        self.saw(System::Kubernetes, SourceKind::Api);
        let object = match decoded {
            Ok(object) => object,
            Err(error) => {
                return self.damaged(format!(
                    "{}: {kind:?} {} {}.",
                    self.source,
                    &*head().metadata.name,
                    json_problem(&error)
                ));
            }
        };
        self.census.kinds.insert(kind);
        self.has_kubelets |= !object.status.node_info.kubelet_version.is_empty();
        if kind == Kind::Pod && self.census.namespaces.len() < 2 {
            self.census.namespaces.insert(object.metadata.namespace().into());
        }
        self.newest = self.newest.max(object.newest());
        if let Err(error) = self.kubernetes.put(kind, &object, None, self.started) {
            self.damaged(format!("{}: {error}.", self.source));
        }
    }

    /// An object rebuilt from `kubectl describe`. A few such pods are not all that their nodes hold.
    pub fn described_object(&mut self, json: &str) {
        let had_pods = self.census.kinds.contains(&Kind::Pod);
        self.object(json, "");
        self.census.kinds.retain(|kind| *kind != Kind::Pod || had_pods);
    }

    /// The end of a list of Kubernetes objects. `continues` says that it is one page of several.
    pub fn list_ended(&mut self, list_kind: &str, continues: bool) {
        let Some(of) = list_kind.strip_suffix("List") else { return };
        if of.is_empty() || of.parse::<Kind>().is_ok() {
            self.saw(System::Kubernetes, SourceKind::Api);
        }
        self.census.in_a_list = true;
        self.census
            .api_lists
            .extend(of.parse::<Kind>().ok().filter(|kind| matches!(kind, Kind::Node | Kind::Pod)));
        if continues {
            self.census.partial = true;
            self.note(format!("{} is one page of a longer list.", self.source));
        }
    }

    /// A log of the present input, of which `earlier_lines` have been read by other means.
    pub fn new_log(&self, earlier_lines: u64) -> Log {
        let mut log = Log::saved(self.source.clone(), self.started);
        log.lines = earlier_lines;
        log
    }

    /// Whose log this is, tried on states that are then thrown away.
    pub fn master_of(&self, block: &[u8]) -> Option<System> {
        fn recognised<C: Cluster>(block: &[u8], mut log: Log) -> (u64, System) {
            C::default().read_log(block, &mut log);
            (log.recognised, C::SYSTEM)
        }
        let tries = [recognised::<Mesos>, recognised::<Yarn>, recognised::<Kubernetes>]
            .map(|read| read(block, self.new_log(0)));
        tries.into_iter().max().filter(|best| best.0 > 0).map(|best| best.1)
    }

    pub fn read_log(&mut self, system: System, block: &[u8], log: &mut Log) {
        match system {
            System::Mesos => self.mesos.read_log(block, log),
            System::Yarn => self.yarn.read_log(block, log),
            System::Kubernetes => self.kubernetes.read_log(block, log),
        }
    }

    pub fn close_log(&mut self, system: System, log: &Log) {
        if log.recognised + log.malformed == 0 {
            return;
        }
        self.saw(system, SourceKind::Log);
        self.newest = self.newest.max(log.clock.newest);
        *self.log_lines.entry(system).or_default() += log.lines;
        if log.malformed > 0 {
            self.note(format!(
                "{}: skipped {} cut short or garbled.",
                self.source,
                words::count(log.malformed, "line")
            ));
        }
    }
}
