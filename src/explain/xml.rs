//! The XML that a ResourceManager sends to a browser. It has the same names as the JSON.

use roxmltree::{Document, Node, ParsingOptions};
use serde_json::{Map, Value, json};

use super::gathered::Gathered;
use super::json::take_yarn;

const ROOTS: [&str; 7] = ["apps", "app", "nodes", "scheduler", "clusterInfo", "property", "configuration"];
const MAX_DEPTH: usize = 64;
const MAX_NODES: u32 = 5_000_000;

/// Reads the document that opens `text`. Returns its length, if it was one of ours.
pub fn read_at(text: &str, gathered: &mut Gathered) -> Option<usize> {
    let body = if text.starts_with("<?xml") { text.split_once("?>")?.1.trim_start() } else { text };
    let root = body.strip_prefix('<')?.split(['>', ' ', '/']).next().filter(|name| ROOTS.contains(name))?;
    let (empty, closing) = (format!("<{root}/>"), format!("</{root}>"));
    let length = if body.starts_with(&empty) {
        Some(empty.len())
    } else {
        body.find(&closing).map(|at| at + closing.len())
    };
    let Some(length) = length else {
        gathered.damaged(format!("{}: the XML is cut short, and is not used.", gathered.source));
        return Some(text.len());
    };
    match convert(&body[..length]) {
        Ok(answer) => take_yarn(answer, gathered),
        Err(problem) => gathered.damaged(format!("{}: the XML {problem}, and is not used.", gathered.source)),
    }
    Some(text.len() - body.len() + length)
}

fn convert(text: &str) -> Result<crate::yarn::answers::Answer, String> {
    // The parser recurses, so the depth is bounded before it runs.
    let mut tags = text.split('<').skip(1).map(|tag| match tag.split('>').next().unwrap_or_default() {
        tag if tag.starts_with('/') => -1,
        tag => isize::from(!tag.ends_with('/') && !tag.starts_with(['!', '?'])),
    });
    tags.try_fold(0isize, |depth, step| {
        Some((depth + step).max(0)).filter(|depth| *depth <= MAX_DEPTH as isize)
    })
    .ok_or(format!("is nested more than {MAX_DEPTH} deep"))?;
    let options = ParsingOptions { nodes_limit: MAX_NODES, ..ParsingOptions::default() };
    let document = Document::parse_with_options(text, options)
        .map_err(|error| format!("is not well formed (at {})", error.pos()))?;
    let root = document.root_element();
    let answer = match root.tag_name().name() {
        "configuration" => value(root),
        name => json!({ name: value(root) }),
    };
    serde_json::from_value(answer).map_err(|_| "is not what a ResourceManager answers".into())
}

fn value(element: Node) -> Value {
    let mut fields = Map::new();
    for child in element.children().filter(Node::is_element) {
        let (name, new) = (child.tag_name().name(), value(child));
        match fields.get_mut(name) {
            Some(Value::Array(items)) => items.push(new),
            Some(first) => *first = json!([first.take(), new]),
            None => drop(fields.insert(name.into(), new)),
        }
    }
    if fields.is_empty() { element.text().unwrap_or_default().into() } else { fields.into() }
}
