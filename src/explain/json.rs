//! JSON answers of all three systems, told apart by their keys while they stream past.

use std::fmt;
use std::io::Read;

use serde::Deserialize;
use serde::de::value::{MapAccessDeserializer, StrDeserializer};
use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::gathered::Gathered;
use crate::cluster::json_problem;
use crate::mesos::answers::{Metrics, State};
use crate::model::{SourceKind, System};
use crate::yarn::answers::Answer;

/// Each is the only key of its answer.
const YARN_KEYS: [&str; 8] =
    ["apps", "app", "nodes", "scheduler", "clusterInfo", "beans", "property", "properties"];
const MESOS_LISTS: [&str; 3] = ["slaves", "frameworks", "roles"];
const MESOS_METRICS: [&str; 4] = ["master/", "allocator/", "registrar/", "system/"];
const OBJECT_KEYS: [&str; 12] = [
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

/// Any number of documents, one after another.
pub fn read_stream(input: impl Read, gathered: &mut Gathered) {
    let mut documents = serde_json::Deserializer::from_reader(input);
    loop {
        if let Err(error) = documents.deserialize_any(Document(gathered)) {
            return complain(&error, 0, gathered);
        } else if documents.end().is_ok() {
            return;
        }
    }
}

/// Reads the document that opens `text`, which is on line `line`. Returns its length, if it was one of ours.
pub fn read_at(text: &str, line: u64, gathered: &mut Gathered) -> Option<usize> {
    let before = gathered.recognised;
    // Without its last newline, text that stops inside a string reads as cut short.
    let text = text.trim_end();
    let outcome = serde_json::Deserializer::from_str(text).deserialize_any(Document(gathered));
    let is_ours = gathered.recognised > before;
    match outcome {
        Ok(()) if is_ours => {
            let mut skipper = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
            skipper.next();
            Some(skipper.byte_offset())
        }
        Err(error) if is_ours || !error.is_data() && opens_like_ours(text) => {
            complain(&error, line - 1, gathered);
            // What follows the damage is more of the same document, as far as it looks like JSON.
            let is_json = |line: &&str| line.trim_start().starts_with(['{', '}', '[', ']', '"']);
            let (read, rest): (Vec<_>, Vec<_>) =
                text.split_inclusive('\n').enumerate().partition(|(at, _)| *at < error.line());
            let rest = rest.into_iter().map(|entry| entry.1).take_while(is_json);
            Some(read.into_iter().map(|entry| entry.1).chain(rest).map(str::len).sum())
        }
        _ => None,
    }
}

fn opens_like_ours(text: &str) -> bool {
    let first_key = text.split('"').nth(1).unwrap_or_default();
    [&YARN_KEYS[..], &MESOS_LISTS, &["apiVersion", "kind", "version", "hostname"]]
        .concat()
        .contains(&first_key)
        || MESOS_METRICS.iter().any(|start| first_key.starts_with(start))
}

fn complain(error: &serde_json::Error, earlier_lines: u64, gathered: &mut Gathered) {
    let problem = json_problem(error).replace(
        &format!("line {},", error.line()),
        &format!("line {},", error.line() as u64 + earlier_lines),
    );
    gathered.damaged(format!(
        "{}: the answer {problem}. Only what was whole before that is used.",
        gathered.source
    ));
}

pub fn take_yarn(mut answer: Answer, gathered: &mut Gathered) {
    answer.read_from(&gathered.source);
    if gathered.yarn_answers.merge(answer) {
        gathered.saw(System::Yarn, SourceKind::Api);
    }
}

struct Document<'a>(&'a mut Gathered);

impl<'de> Visitor<'de> for Document<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object or a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<(), A::Error> {
        Items(self.0, "").visit_seq(items)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let (gathered, mut object) = (self.0, Map::new());
        let (mut state, mut metrics, mut is_list, mut is_first) =
            (State::default(), Metrics::default(), false, true);
        let kind = |object: &Map<String, Value>| {
            object.get("kind").and_then(Value::as_str).unwrap_or_default().to_owned()
        };
        while let Some(key) = map.next_key::<String>()? {
            match key.as_str() {
                key if is_first && YARN_KEYS.contains(&key) => take_yarn(entry(key, &mut map)?, gathered),
                key if MESOS_LISTS.contains(&key) => state.merge(entry(key, &mut map)?),
                "pid" => state.pid = map.next_value::<Value>()?.as_str().map(Into::into),
                "leader" => state.leader = map.next_value::<Value>()?.as_str().map(Into::into),
                "items" => {
                    map.next_value_seed(Items(gathered, &kind(&object)))?;
                    is_list = true;
                }
                key if MESOS_METRICS.iter().any(|start| key.starts_with(start)) => {
                    metrics.note(key, map.next_value()?)
                }
                key if OBJECT_KEYS.contains(&key) => drop(object.insert(key.into(), map.next_value()?)),
                _ => drop(map.next_value::<IgnoredAny>()?),
            }
            is_first = false;
        }
        if is_list {
            let token = object.get("metadata").and_then(|metadata| metadata["continue"].as_str());
            gathered.list_ended(&kind(&object), token.is_some_and(|token| !token.is_empty()));
        } else if object.contains_key("kind") {
            gathered.object(&Value::Object(object).to_string(), "");
        }
        take_mesos(state, metrics, gathered);
        Ok(())
    }
}

fn take_mesos(state: State, metrics: Metrics, gathered: &mut Gathered) {
    if state.slaves.is_some() || state.frameworks.is_some() || state.roles.is_some() {
        if state.slaves.is_some() && gathered.mesos_answers.state.slaves.is_some() {
            gathered.note(
                "Several files list Mesos's agents. Where they differ, the last by name is used.".into(),
            );
        }
        gathered.mesos_answers.state.merge(state);
        gathered.saw(System::Mesos, SourceKind::Api);
    }
    if metrics.elected.is_some() {
        let earlier = gathered.mesos_answers.metrics.take().filter(|earlier| earlier.uptime > metrics.uptime);
        gathered.mesos_answers.metrics = earlier.or(Some(metrics));
        gathered.saw(System::Mesos, SourceKind::Api);
    }
}

/// Kubernetes objects, one at a time, with the kind of their list.
struct Items<'a>(&'a mut Gathered, &'a str);

impl<'de> DeserializeSeed<'de> for Items<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Items<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a list of objects")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while let Some(item) = items.next_element::<Box<RawValue>>()? {
            self.0.object(item.get(), self.1);
        }
        Ok(())
    }
}

/// Decodes the entry whose key has just been read, as if it were a whole map.
fn entry<'de, T: Deserialize<'de>, A: MapAccess<'de>>(key: &str, map: &mut A) -> Result<T, A::Error> {
    struct Single<'a, A>(Option<&'a str>, &'a mut A);

    impl<'de, A: MapAccess<'de>> MapAccess<'de> for Single<'_, A> {
        type Error = A::Error;

        fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, A::Error> {
            self.0.take().map(|key| seed.deserialize(StrDeserializer::new(key))).transpose()
        }

        fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, A::Error> {
            self.1.next_value_seed(seed)
        }
    }

    T::deserialize(MapAccessDeserializer::new(Single(Some(key), map)))
}
