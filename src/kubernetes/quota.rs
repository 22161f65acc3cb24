//! Jobs that a quota stalls. They have no pending pod, since the pod is never created.

use jiff::{SignedDuration, Timestamp};

use super::events::Notice;
use super::messages::{Overrun, Told, quota_resource};
use super::state::{Objects, Quota};
use crate::model::{Blocker, Cause, Confidence, Resource, Resources, System, quantity, words};

/// A controller that is still being refused says so again within this.
pub const REPEATS_WITHIN: SignedDuration = SignedDuration::from_mins(20);
const RETRY_SLACK: SignedDuration = SignedDuration::from_secs(30);
/// A driver asks for its executors well within this.
const DRIVER_START: SignedDuration = SignedDuration::from_mins(2);

impl Quota {
    /// In use, and the limit.
    fn amounts(&self, key: &str) -> Option<(i64, i64)> {
        let resource = quota_resource(key);
        quantity::parse(&resource, self.used.get(key)?).zip(quantity::parse(&resource, self.hard.get(key)?))
    }
}

/// A controller doubles its pause between tries. A longer silence means that it has been changed or deleted.
pub fn is_still_retried(first: Option<Timestamp>, last: Option<Timestamp>, now: Timestamp) -> bool {
    first.zip(last).is_none_or(|(first, last)| {
        now.duration_since(last) <= last.duration_since(first) / 4 * 5 + RETRY_SLACK
    })
}

/// A refusal with the quota's present figures. None if the pod would now be admitted.
pub fn brought_up_to_date(notice: &Notice, objects: &Objects, all_quotas: bool) -> Option<Notice> {
    let Some(Told::OverQuota { quota: name, overruns }) = &notice.told else { return Some(notice.clone()) };
    let namespace = notice.about.split('/').next().unwrap_or_default();
    let Some(quota) = objects.quotas.get(&*format!("{namespace}/{name}")).filter(|_| !overruns.is_empty())
    else {
        return (!all_quotas || overruns.is_empty()).then(|| notice.clone());
    };
    let present = |overrun: &Overrun| {
        quota.amounts(&overrun.key).map(|(used, limit)| Overrun { used, limit, ..overrun.clone() })
    };
    let overruns: Vec<_> = overruns
        .iter()
        .filter_map(present)
        .filter(|each| each.used.saturating_add(each.requested) > each.limit)
        .collect();
    (!overruns.is_empty())
        .then(|| Notice { told: Some(Told::OverQuota { quota: name.clone(), overruns }), ..notice.clone() })
}

/// Spark's driver is told of a refusal and nobody else is. All that shows is a driver with no
/// executors, under a quota with no room for another pod of its size.
pub fn lone_driver(
    objects: &Objects,
    namespace: &str,
    cost: &Resources,
    bound: Option<Timestamp>,
    now: Timestamp,
) -> Option<Blocker> {
    if bound.is_some_and(|bound| now.duration_since(bound) < DRIVER_START) {
        return None;
    }
    let prefix = format!("{namespace}/");
    let quotas = objects
        .quotas
        .range(crate::model::Name::from(&*prefix)..)
        .take_while(|(key, _)| key.starts_with(&prefix));
    quotas.filter(|(_, quota)| !quota.scoped).find_map(|(name, quota)| {
        quota.hard.keys().find_map(|key| {
            let (resource, (used, limit)) = (quota_resource(key), quota.amounts(key)?);
            let left = limit.saturating_sub(used).max(0);
            let say = |resource: &Resource| words::amount(System::Kubernetes, resource, left);
            (left < cost.get(&resource)).then(|| {
                let summary = format!("Its driver runs with no executor, and quota {} has {} left under {key}.", &name[prefix.len()..], say(&resource));
                Blocker::new(Cause::Quota, Confidence::Likely, summary)
                    .about(resource)
                    .advise("Look for `exceeded quota` in the driver's log, which gives the amount. An idle driver looks the same from outside.")
            })
        })
    })
}
