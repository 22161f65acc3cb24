//! What a reply's headers say about time.

use std::time::Duration;

use http::header::{DATE, HeaderMap, HeaderValue, RETRY_AFTER};
use jiff::fmt::rfc2822::DateTimeParser;
use jiff::{SignedDuration, Timestamp};

/// How far the server's clock is ahead of this machine's, to about a second. For a reply that has just come.
pub fn skew(headers: &HeaderMap) -> Option<SignedDuration> {
    Some(date(headers)?.duration_since(Timestamp::now()))
}

fn date(headers: &HeaderMap) -> Option<Timestamp> {
    http_date(headers.get(DATE)?)
}

/// How long the server asks to be left alone: `Retry-After: 7`, or a date by its own clock.
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let value = headers.get(RETRY_AFTER)?;
    if let Ok(seconds) = value.to_str().ok()?.trim().parse() {
        return Some(Duration::from_secs(seconds));
    }
    let delay = http_date(value)?.duration_since(date(headers).unwrap_or_else(Timestamp::now));
    Some(delay.try_into().unwrap_or_default())
}

fn http_date(value: &HeaderValue) -> Option<Timestamp> {
    DateTimeParser::new().parse_timestamp(value.as_bytes()).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_delay_is_read_in_seconds_or_against_the_server_s_own_date() {
        for (value, seconds) in [
            ("7", Some(7)),
            ("Thu, 01 Jan 2026 10:00:30 GMT", Some(30)),
            ("Thu, 01 Jan 2026 09:00:00 GMT", Some(0)),
            ("-1", None),
            ("soon", None),
        ] {
            let headers = [(DATE, "Thu, 01 Jan 2026 10:00:00 GMT"), (RETRY_AFTER, value)];
            let headers = headers.map(|(name, value)| (name, HeaderValue::from_static(value)));
            assert_eq!(
                retry_after(&headers.into_iter().collect()),
                seconds.map(Duration::from_secs),
                "{value}"
            );
        }
    }
}
