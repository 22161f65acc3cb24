//! Values for the metrics that only Mesos has.

use super::counts::Count;
use super::profile::{ACCEPTED, DECLINED, LAUNCHED, RESCINDED, SENT};
use super::state::Mesos;
use crate::model::{OVERFLOW, Sample};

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
            .totals
            .iter()
            .map(move |(name, counts)| family.sample([name.clone()], counts[count as usize] as f64))
    });
    let overflows =
        [("mesos_framework_names", mesos.totals.overflow), ("mesos_frameworks", mesos.frameworks.overflow)];
    by_name.chain(overflows.map(|(limit, count)| OVERFLOW.sample([limit], count as f64))).collect()
}
