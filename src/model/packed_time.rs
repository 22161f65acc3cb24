//! A time or none in 8 bytes, where `Option<Timestamp>` takes 24. Every holding has two.

use std::num::NonZeroI64;

use jiff::Timestamp;

/// Exact from 1678 to 2262, and held to that range. The epoch itself counts as none.
#[derive(Clone, Copy, Debug, Default)]
pub struct PackedTime(Option<NonZeroI64>);

impl PackedTime {
    pub fn get(self) -> Option<Timestamp> {
        const NANOSECONDS: i64 = 1_000_000_000;
        let time = self.0?.get();
        Timestamp::new(time / NANOSECONDS, (time % NANOSECONDS) as i32).ok()
    }
}

impl From<Option<Timestamp>> for PackedTime {
    fn from(time: Option<Timestamp>) -> Self {
        let within = |time: Timestamp| time.as_nanosecond().clamp(i64::MIN.into(), i64::MAX.into()) as i64;
        Self(time.map(within).and_then(NonZeroI64::new))
    }
}
