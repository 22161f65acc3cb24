//! Takes a line apart without copying it.

use memchr::{memchr, memchr_iter};

/// What lies before and after the first `separator`.
pub fn split<'a>(text: &'a [u8], separator: &str) -> Option<(&'a [u8], &'a [u8])> {
    // Lines are short, so setting up a substring searcher would cost more than the search.
    let separator = separator.as_bytes();
    let anchor = usize::from(separator.len() > 1 && separator[0] == b' ');
    let at = memchr_iter(*separator.get(anchor)?, text)
        .filter_map(|at| at.checked_sub(anchor))
        .find(|at| text[*at..].starts_with(separator))?;
    Some((&text[..at], &text[at + separator.len()..]))
}

pub fn after<'a>(text: &'a [u8], separator: &str) -> Option<&'a [u8]> {
    split(text, separator).map(|parts| parts.1)
}

/// The first word, and what follows the space after it.
pub fn word(text: &[u8]) -> (&[u8], &[u8]) {
    memchr(b' ', text).map_or((text, &[]), |at| (&text[..at], &text[at + 1..]))
}

pub fn number<T: std::str::FromStr>(text: &[u8]) -> Option<T> {
    str::from_utf8(text).ok()?.parse().ok()
}
