//! Numbers and names as they read in a sentence.

use std::borrow::Cow;
use std::fmt::{Display, Write};

use jiff::SignedDuration;

use super::quantity::{self, MIB};
use super::{Notation, Resource, Resources, System};

/// A bare amount in the unit that the system's users type: `592m`, `4Gi`, `2048 MB`.
pub fn number(system: System, resource: &Resource, amount: i64) -> String {
    match (system.notation, resource) {
        (Notation::Quantity, _) => {
            let exact = quantity::format(resource, amount);
            // Nodes report sizes in KiB, which nobody can read at a glance.
            let unwieldy = resource.is_bytes() && amount > 10 * MIB && amount % MIB != 0;
            if unwieldy { format!("{:.1}Mi", amount as f64 / MIB as f64) } else { exact }
        }
        (_, Resource::Cpu) => resource.exported(amount).to_string(),
        _ if resource.is_bytes() => format!("{} MB", amount / MIB),
        _ => amount.to_string(),
    }
}

/// An amount with what it is of: `1 CPU`, `2 vcores`, `1408Mi memory`.
pub fn amount(system: System, resource: &Resource, amount: i64) -> String {
    let plural = if amount > 1000 || amount == 0 { "s" } else { "" };
    let number = number(system, resource, amount);
    match (system.notation, resource) {
        (Notation::Megabytes { cpu }, Resource::Cpu) => format!("{number} {cpu}{plural}"),
        (_, Resource::Cpu) if number.ends_with('m') => format!("{number} CPU"),
        (_, Resource::Cpu) => format!("{number} CPU{plural}"),
        (Notation::Megabytes { .. }, Resource::Memory) => number,
        (_, Resource::Pods) => count(amount, "pod slot"),
        _ => format!("{number} {}", resource.name()),
    }
}

/// `8 CPUs and 15360 MB`. The pod slot that every pod takes goes without saying.
pub fn amounts(system: System, resources: &Resources) -> String {
    let worth_saying = resources.iter().filter(|(resource, _)| *resource != Resource::Pods);
    let parts: Vec<_> = worth_saying.map(|(resource, held)| amount(system, &resource, held)).collect();
    if parts.is_empty() { "no resources".into() } else { list(&parts, usize::MAX) }
}

/// `1 node`, `3 nodes`.
pub fn count(number: impl Display, noun: &str) -> String {
    let number = number.to_string();
    format!("{number} {noun}{}", if number == "1" { "" } else { "s" })
}

/// `a, b and c`, or `a, b and 7 more`.
pub fn list(items: &[impl Display], most: usize) -> String {
    some_of(items.iter().take(most), items.len())
}

/// The same, where only the `named` are at hand, out of `total`.
pub fn some_of(named: impl IntoIterator<Item = impl Display>, total: usize) -> String {
    let (mut text, mut written) = (String::new(), 0);
    for item in named.into_iter().take(total) {
        let joint = match written {
            0 => "",
            _ if written + 1 == total => " and ",
            _ => ", ",
        };
        write!(text, "{joint}{item}").ok();
        written += 1;
    }
    if written < total {
        write!(text, "{}{} more", if written == 0 { "" } else { " and " }, total - written).ok();
    }
    text
}

/// `a, b or c`.
pub fn alternatives(items: &[impl Display]) -> String {
    match items.split_last() {
        Some((last, rest)) if !rest.is_empty() => {
            format!("{} or {last}", rest.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "))
        }
        _ => list(items, 1),
    }
}

/// `45 seconds`, `38 minutes`, `3 hours`.
pub fn duration(span: SignedDuration) -> String {
    match span.as_secs().max(0) {
        seconds @ ..120 => count(seconds, "second"),
        seconds @ ..7200 => count(seconds / 60, "minute"),
        seconds @ ..172_800 => count(seconds / 3600, "hour"),
        seconds => count(seconds / 86_400, "day"),
    }
}

/// At most `most` bytes of the text, marked if cut.
pub fn clipped(text: &str, most: usize) -> String {
    if text.len() <= most {
        text.to_owned()
    } else {
        format!("{}…", &text[..text.floor_char_boundary(most)])
    }
}

/// A name from a cluster as one word of a suggested command.
pub fn shell_word(name: &str) -> Cow<'_, str> {
    if !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte)) {
        return name.into();
    }
    let printable: String = name.chars().filter(|c| !c.is_control()).collect();
    shlex::try_quote(&printable).map(Cow::into_owned).unwrap_or_default().into()
}

pub fn single_spaced(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
