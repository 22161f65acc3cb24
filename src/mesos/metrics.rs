//! The metrics that only Mesos has.

use super::Mesos;
use super::framework::Count;
use crate::model::{Family, OVERFLOW, Sample};

const BY_NAME: &[&str] = &["framework"];

pub static SENT: Family =
    Family::counter("schedwatch_mesos_offers_sent_total", BY_NAME, "Offers sent to frameworks of this name.");
pub static DECLINED: Family = Family::counter(
    "schedwatch_mesos_offers_declined_total",
    BY_NAME,
    "Offers declined. One call may decline many.",
);
pub static ACCEPTED: Family = Family::counter(
    "schedwatch_mesos_offers_accepted_total",
    BY_NAME,
    "Offers accepted, even by a call that launched nothing.",
);
pub static RESCINDED: Family = Family::counter(
    "schedwatch_mesos_offers_rescinded_total",
    BY_NAME,
    "Offers that the master took back. Only the API of 1.7 and later shows these.",
);
pub static LAUNCHED: Family =
    Family::counter("schedwatch_mesos_tasks_launched_total", BY_NAME, "Tasks launched.");

pub fn counters(mesos: &Mesos) -> Vec<Sample> {
    let known = [
        (&SENT, Count::Sent),
        (&DECLINED, Count::Declined),
        (&ACCEPTED, Count::Accepted),
        (&LAUNCHED, Count::Tasks),
    ];
    let known = known.into_iter().chain(mesos.api_counts.then_some((&RESCINDED, Count::Rescinded)));
    let by_name = known.flat_map(|(family, count)| {
        mesos
            .tally
            .iter()
            .map(move |(name, counts)| family.sample([name.clone()], counts[count as usize] as f64))
    });
    let overflows =
        [("mesos_framework_names", mesos.tally.overflow), ("mesos_frameworks", mesos.frameworks.overflow)];
    by_name.chain(overflows.map(|(limit, count)| OVERFLOW.sample([limit], count as f64))).collect()
}
