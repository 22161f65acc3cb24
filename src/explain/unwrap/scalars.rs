//! Values that a printer has spread over lines: a message in a piece of YAML, and a log's line that jq has indented.

use std::sync::LazyLock;

use regex::Regex;

use crate::logline::pattern;
use crate::model::words::single_spaced;

/// Far longer than any message that an object holds.
const MAX_LINES: usize = 500;

/// If `lines` open with such a value, gives it on one line, and how many lines it took.
pub fn unfold(lines: &[(u64, &str)]) -> Option<(String, usize)> {
    log_line(lines).or_else(|| message(lines))
}

fn log_line(lines: &[(u64, &str)]) -> Option<(String, usize)> {
    let (first, second) = (lines.first()?.1, lines.iter().skip(1).take(2).find(|line| !line.1.is_empty())?.1);
    let margin =
        first.trim_end().strip_suffix('{').filter(|_| second.trim_start().starts_with("\"level\":"))?;
    let is_last = |line: &(u64, &str)| line.1.strip_prefix(margin).is_some_and(|rest| rest.starts_with('}'));
    let length = lines.iter().take(MAX_LINES).position(is_last)? + 1;
    Some((lines[..length].iter().map(|line| line.1.trim()).collect(), length))
}

fn message(lines: &[(u64, &str)]) -> Option<(String, usize)> {
    static KEY: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?<margin> *(?:- )?)(?:message|note): +"));
    let first = lines.first()?.1;
    let key = KEY.captures(first)?;
    let (margin, opening) = (key["margin"].len(), first[key[0].len()..].trim_end());
    let is_below = |line: &str| line.trim().is_empty() || line.len() - line.trim_start().len() > margin;
    let below = lines[1..].iter().take(MAX_LINES).take_while(|line| is_below(line.1)).count();
    let mut scalar = format!("message: {opening}\n");
    scalar.extend(lines[1..=below].iter().flat_map(|line| [" ", line.1.trim(), "\n"]));
    let parsed = serde_saphyr::from_str::<serde_json::Value>(&scalar).ok();
    let message = match parsed.as_ref().and_then(|parsed| parsed["message"].as_str()) {
        Some(message) => message,
        // Its indentation was lost, so the rest of it is on the lines that follow.
        None if below == 0 && opening.starts_with(['\'', '"']) => return None,
        None => &scalar["message: ".len()..],
    };
    Some((format!("message: {}", single_spaced(message)), below + 1))
}
