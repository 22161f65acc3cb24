//! Values as people type them in a flag or the config file.

use std::str::FromStr;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp};
use serde::Deserialize;
use wildmatch::WildMatch;

/// `15s`, `10m`, `1h30m` or `2d`, up to a year.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Duration(pub SignedDuration);

impl FromStr for Duration {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let span = text
            .trim()
            .parse::<Span>()
            .and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
        match span {
            Ok(span) if !span.is_negative() && span.as_hours() <= 366 * 24 => Ok(Self(span)),
            _ => Err(format!(
                "`{text}` is not a duration of up to a year, with its unit, such as 15s, 10m or 2h"
            )),
        }
    }
}

impl TryFrom<String> for Duration {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

/// `2027-01-31T18:00:00Z`, or a date, which means its start in UTC.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Moment(pub Timestamp);

impl TryFrom<String> for Moment {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let date = || Date::strptime("%F", &text)?.to_zoned(TimeZone::UTC).map(|start| start.timestamp());
        text.parse().or_else(|_| date()).map(Self).map_err(|_| {
            format!("`{text}` is neither a date (2027-01-31) nor a time with its zone (2027-01-31T18:00:00Z)")
        })
    }
}

/// A name in which `*` stands for any text and `?` for one character.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(from = "String")]
pub struct Pattern(String);

impl Pattern {
    pub fn matches(&self, name: &str) -> bool {
        WildMatch::new(&self.0).matches(name)
    }

    pub fn text(&self) -> &str {
        &self.0
    }
}

impl From<String> for Pattern {
    fn from(text: String) -> Self {
        Self(text)
    }
}
