//! What a terminal, a mail program, a log collector or Markdown puts at either end of a line.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use super::rows::FENCE;
use crate::logline::pattern;

/// What may follow the backticks that open a block of code. Any other word is the first of the code.
const LANGUAGES: [&str; 12] =
    ["bash", "console", "java", "json", "log", "plain", "sh", "shell", "text", "txt", "xml", "yaml"];

/// The same lines without it, each ended by a newline.
pub fn tidy(text: &str) -> String {
    static COLOUR: LazyLock<Regex> = LazyLock::new(|| pattern(r"\x1b\[[0-9;?]*[A-Za-z]"));
    let mut tidied = String::with_capacity(text.len() + 1);
    for line in text.lines().flat_map(|line| line.trim_end_matches('\r').split('\r')) {
        let line = match COLOUR.replace_all(line, "") {
            line if line.is_ascii() => line,
            line => Cow::from(
                line.replace('\u{a0}', " ").replace(['‘', '’'], "'").replace(['\u{feff}', '\u{200b}'], ""),
            ),
        };
        tidied.extend([without_table_quote(without_backticks(without_frame(without_prefix(&line)))), "\n"]);
    }
    tidied
}

fn without_prefix(line: &str) -> &str {
    static PREFIX: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"^(?:(?: ?>)+ ?)?",
            r"(?:(?:[A-Z][a-z]{2} [ 0-9][0-9] [0-9:]{8}|[0-9-]{10}T[0-9:.+Z-]+) [^ ]+ [^ \[:]+(?:\[[0-9]+\])?: ?",
            r"|[A-Za-z0-9_.-]+ +\| ?|\[pod/[^ \]]+\] )?",
        ))
    });
    &line[PREFIX.find(line).map_or(0, |prefix| prefix.end())..]
}

/// k9s and Terraform draw a box around what they show.
fn without_frame(line: &str) -> &str {
    const SIDES: [char; 3] = ['│', '┃', '║'];
    let inside =
        line.trim_start().strip_prefix(SIDES).map_or(line, |rest| rest.strip_prefix(' ').unwrap_or(rest));
    inside.trim_end().strip_suffix(SIDES).map_or(inside, str::trim_end)
}

/// One that opens a quoted table, and is closed some rows later.
fn without_table_quote(line: &str) -> &str {
    let is_row = |rest: &&str| !rest.contains(['"', '”']) && rest.trim().matches("   ").nth(1).is_some();
    line.strip_prefix(['"', '“']).filter(is_row).unwrap_or(line)
}

/// Those that open or close a span of code at the end of a line. A pair within the line is left.
fn without_backticks(line: &str) -> &str {
    if !line.contains('`') {
        return line;
    }
    let language = line.trim().strip_prefix('`').map(|rest| rest.trim_start_matches('`'));
    if language.is_some_and(|word| word.is_empty() || LANGUAGES.contains(&word)) {
        return FENCE;
    }
    let opened = line.trim_start().strip_prefix('`').map_or(line, |rest| rest.trim_start_matches('`'));
    let inside = opened.trim_end().strip_suffix('`').map_or(opened, |rest| rest.trim_end_matches('`'));
    if inside.contains('`') { line } else { inside }
}
