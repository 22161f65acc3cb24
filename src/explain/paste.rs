//! Text as people pass it around: quoted, coloured, prefixed, folded or flattened, with prose between.

use std::borrow::Cow;
use std::sync::LazyLock;

use jiff::Timestamp;
use regex::Regex;

use super::readers::Readers;
use super::{json, xml, yaml};
use crate::logline::{Clock, pattern};
use crate::source::paste::{PasteContext, Record, spark};
use crate::systems;

/// Wrapping happens between these widths.
const NARROWEST: usize = 60;
const WIDEST: usize = 132;

static STAMP: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"[IWEF][0-9]{4} [0-9:]{8}\.[0-9]{6} ",
        r"|(?:[0-9]{4}-[0-9]{2}-[0-9]{2}[ T][0-9:]{8}(?:[,.][0-9]+)?|[0-9]{2}/[0-9]{2}/[0-9]{2} [0-9:]{8}) +(?:INFO|WARN|ERROR|DEBUG|FATAL)",
    ))
});

/// `earlier_lines` is how many lines of the input came before `text`.
pub fn read(text: &str, earlier_lines: u64, readers: &mut Readers) {
    let lines = text.lines().flat_map(|line| line.trim_end_matches('\r').split('\r'));
    let text: String = lines.flat_map(|line| [tidy(line), "\n".into()]).collect();
    let records = records(&read_documents(&text, earlier_lines, readers), readers.context.started);
    let block: String = records.iter().flat_map(|record| [&record.text, "\n"]).collect();
    let mut has_own_log = Vec::new();
    for system in 0..systems::ALL.len() {
        let mut log = readers.new_log(0).renumbered(records.iter().map(|record| record.line).collect());
        readers.read_log(system, block.as_bytes(), &mut log);
        readers.close_log(system, &log);
        has_own_log.push(log.recognised > 0);
    }
    let (before, mut has_own_log) = (readers.context.recognised, has_own_log.into_iter());
    records.iter().for_each(|record| read_driver_line(record, &mut readers.context));
    readers.each(|reader, context| reader.read_records(&records, has_own_log.next() == Some(true), context));
    if readers.context.recognised > before {
        // The last and not the latest: pasted logs may be from machines in different time zones.
        readers.context.newest =
            readers.context.newest.max(records.iter().rev().find_map(|record| record.time));
    }
}

fn read_driver_line(record: &Record, context: &mut PasteContext) {
    if let Some(warning) = spark::starvation_warning(&record.text) {
        let quote = context.quote(warning, record.line, record.time);
        context.driver.starved.get_or_insert(quote);
        context.recognised += 1;
    } else if spark::shows_work(&record.text) {
        context.driver.starved = None;
    }
}

/// Removes what a terminal, a mail program or a log collector has put around a line.
fn tidy(line: &str) -> Cow<'_, str> {
    static COLOUR: LazyLock<Regex> = LazyLock::new(|| pattern(r"\x1b\[[0-9;?]*[A-Za-z]"));
    static PREFIX: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"^(?:(?: ?>)+ ?)?",
            r"(?:(?:[A-Z][a-z]{2} [ 0-9][0-9] [0-9:]{8}|[0-9-]{10}T[0-9:.+Z-]+) [^ ]+ [^ \[:]+(?:\[[0-9]+\])?: ?",
            r"|[A-Za-z0-9_.-]+ +\| ?|\[pod/[^ \]]+\] )?",
        ))
    });
    let line = match COLOUR.replace_all(line, "") {
        line if line.is_ascii() => line,
        line => line.replace('\u{a0}', " ").replace(['‘', '’'], "'").into(),
    };
    let start = PREFIX.find(&line).map_or(0, |prefix| prefix.end());
    match line {
        Cow::Borrowed(line) => line[start..].into(),
        Cow::Owned(line) => line[start..].to_owned().into(),
    }
}

/// Reads every JSON, XML, YAML and `describe` block. Returns the other lines, with their numbers.
fn read_documents<'a>(mut text: &'a str, earlier_lines: u64, readers: &mut Readers) -> Vec<(u64, &'a str)> {
    let (mut number, mut others) = (earlier_lines + 1, Vec::new());
    while let Some((line, _)) = text.split_once('\n') {
        let mut inline = |opener: &str, read: &mut dyn FnMut(&str, &mut Readers) -> Option<usize>| {
            let at = if line.trim_start().starts_with(&opener[..1]) {
                line.find(&opener[..1])
            } else {
                line.find(opener)
            }?;
            read(&text[at..], readers).map(|length| at + length)
        };
        let length = (inline("{\"", &mut |text, readers| json::read_at(text, number, readers)))
            .or_else(|| inline("<?xml", &mut xml::read_at))
            .or_else(|| yaml::read_at(text, number, readers))
            .or_else(|| readers.find(|reader, context| reader.read_block(text, number, context)))
            .filter(|length| *length > 0);
        others.push((number, if length.is_some() { "" } else { line }));
        let (read, rest) = text.split_at(length.unwrap_or(line.len() + 1));
        (number, text) = (number + read.matches('\n').count() as u64, rest);
    }
    others
}

/// Joins lines that were folded, and splits those that were run together.
fn records(lines: &[(u64, &str)], now: Timestamp) -> Vec<Record> {
    let folds: Vec<_> = lines.windows(2).map(|pair| continues(pair[0].1, pair[1].1)).collect();
    // A terminal folds at one width, even within a word. A mail program drops the space that it folds at.
    let widest = lines.iter().map(|line| line.1.chars().count()).max().filter(|width| *width >= NARROWEST);
    let is_full =
        |pair: &&[(u64, &str)]| Some(pair[0].1.chars().count()) == widest && !opens_record(pair[1].1);
    let full = lines.windows(2).filter(is_full).count();
    let is_hard = full >= 2 && full * 10 >= folds.iter().filter(|folded| **folded).count() * 7;
    let mut joined: Vec<(u64, String)> = Vec::new();
    for (at, (number, line)) in lines.iter().enumerate() {
        let at_the_edge = is_hard && at > 0 && Some(lines[at - 1].1.chars().count()) == widest;
        match joined.last_mut() {
            Some((_, text)) if at_the_edge && !opens_record(line) => text.push_str(line),
            Some((_, text)) if folds[at - 1] && !is_hard => *text = format!("{} {line}", text.trim_end()),
            _ => joined.push((*number, (*line).into())),
        }
    }
    let (mut clock, mut records) = (Clock::new(now), Vec::new());
    for (line, text) in joined {
        let later_stamps = STAMP.find_iter(&text).skip(1).map(|stamp| stamp.start());
        let mut start = 0;
        for end in later_stamps.filter(|at| text[..*at].ends_with(' ')).chain([text.len()]) {
            let text = text[std::mem::replace(&mut start, end)..end].trim_end();
            records.push(Record { text: text.into(), line, time: clock.read(text.as_bytes()) });
        }
    }
    records
}

fn opens_record(line: &str) -> bool {
    static OPENING: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"^(?:\$ |```|\{"|Log (?:file|line) |\[?[0-9]{4}-[0-9]{2}-[0-9]{2}[ T]|(?:[^ ]+ +){0,2}(?:Normal|Warning) +[A-Z])"#,
        )
    });
    line.is_empty() || OPENING.is_match(line) || STAMP.find(line).is_some_and(|stamp| stamp.start() == 0)
}

/// Whether `next` is the rest of `line`, because its first word would not have fitted.
fn continues(line: &str, next: &str) -> bool {
    let (width, first_word) = (line.chars().count(), next.split(' ').next().unwrap_or_default());
    (1..=WIDEST).contains(&width)
        && width + 1 + first_word.len() >= NARROWEST
        && !next.starts_with([' ', '\t'])
        && !opens_record(next)
}
