//! How long to wait before asking a master again.
//!
//! A refused connection or a quick error costs a master nothing, so it is retried within seconds and a
//! restart is noticed at once. Only a master that is slow, or names a delay, is left alone for longer.

use std::time::Duration;

use super::error::ApiError;
use crate::http::HttpError;

const QUICK_RETRY: Duration = Duration::from_secs(2);
/// An attempt that fails after this long has put a load on the master.
const SLOW: Duration = Duration::from_secs(5);
const LONGEST: Duration = Duration::from_secs(60);
/// A longer `Retry-After` is more likely a mistake than a need.
const LONGEST_NAMED: Duration = Duration::from_secs(600);
/// A master that has just returned is still learning of its nodes and jobs, so this many polls come sooner.
const POLLS_AFTER_RECOVERY: u32 = 4;

pub struct Backoff {
    interval: Duration,
    /// Failures in a row of the kinds that lengthen the wait.
    costly_failures: u32,
    quick_polls_left: u32,
}

impl Backoff {
    /// `interval` is the usual time from one poll to the next.
    pub fn new(interval: Duration) -> Self {
        Self { interval, costly_failures: 0, quick_polls_left: 0 }
    }

    pub fn after_success(&mut self, took: Duration) -> Duration {
        // A slow master gets a rest, however long the poll took.
        let usual = self.interval.saturating_sub(took).max(self.interval / 2);
        self.costly_failures = 0;
        match self.quick_polls_left.checked_sub(1) {
            Some(left) => {
                self.quick_polls_left = left;
                usual.min(QUICK_RETRY.max(took * 4))
            }
            None => usual,
        }
    }

    pub fn after_failure(&mut self, error: &ApiError, took: Duration) -> Duration {
        self.quick_polls_left = POLLS_AFTER_RECOVERY;
        let quick = self.interval.min(QUICK_RETRY);
        let first = match error {
            _ if error.retry_after().is_some() => {
                return error.retry_after().unwrap_or_default().clamp(quick / 2, LONGEST_NAMED);
            }
            ApiError::Interrupted(_) => return quick / 2,
            ApiError::Http(HttpError::Transport { .. }) => return quick,
            ApiError::Http(HttpError::Timeout { .. } | HttpError::TooLarge { .. })
            | ApiError::Overdue { .. }
            | ApiError::PastLimit { .. } => self.interval,
            _ if took >= SLOW => self.interval,
            // A starting API server refuses everyone for a moment, but a wrong password can lock an account.
            ApiError::Http(
                HttpError::Credentials { .. } | HttpError::Status { status: 401 | 403 | 429, .. },
            ) => quick / 2,
            _ => return quick.max(took * 2).min(self.interval),
        };
        self.costly_failures = (self.costly_failures + 1).min(16);
        (first * (1 << (self.costly_failures - 1))).min(self.interval * 4).min(LONGEST.max(self.interval))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const QUICK: Duration = Duration::from_millis(5);

    fn status(status: u16, retry_after: Option<u64>) -> ApiError {
        let retry_after = retry_after.map(Duration::from_secs);
        HttpError::Status { url: String::new(), status, location: None, retry_after }.into()
    }

    fn pauses(error: &ApiError, took: Duration) -> [u64; 8] {
        let mut backoff = Backoff::new(Duration::from_secs(15));
        [(); 8].map(|()| backoff.after_failure(error, took).as_secs())
    }

    #[test]
    fn cheap_failures_are_retried_within_seconds_however_long_they_last() {
        let refused = HttpError::Transport { url: String::new(), cause: String::new() }.into();
        for error in [refused, status(500, None), status(503, None), ApiError::NoLeader(String::new())] {
            assert_eq!(pauses(&error, QUICK), [2; 8], "{error}");
        }
    }

    #[test]
    fn a_slow_master_and_refused_credentials_get_longer_and_longer_rests() {
        assert_eq!(pauses(&status(500, None), Duration::from_secs(9))[..4], [15, 30, 60, 60]);
        assert_eq!(pauses(&status(401, None), QUICK), [1, 2, 4, 8, 16, 32, 60, 60]);
    }

    #[test]
    fn a_named_delay_is_kept_up_to_a_limit() {
        assert_eq!(pauses(&status(503, Some(90)), QUICK), [90; 8]);
        assert_eq!(pauses(&status(429, Some(u64::MAX)), QUICK), [600; 8]);
    }

    #[test]
    fn the_usual_interval_returns_soon_after_a_recovery() {
        let mut backoff = Backoff::new(Duration::from_secs(15));
        backoff.after_failure(&status(503, None), QUICK);
        assert_eq!([(); 6].map(|()| backoff.after_success(Duration::ZERO).as_secs()), [2, 2, 2, 2, 15, 15]);
    }
}
