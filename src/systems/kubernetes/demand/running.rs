//! A job whose pods all have nodes, and that is in trouble all the same.

use std::sync::Arc;

use jiff::SignedDuration;

use super::context::{Context, SLOW_START};
use crate::fit::caps;
use crate::model::Confidence::{Likely, Proven};
use crate::model::{Ask, Blocker, Cap, Cause, Demand, Eligibility, words};
use crate::systems::kubernetes::group::Member;
use crate::systems::kubernetes::kind::Kind;
use crate::systems::kubernetes::pod::Stage;
use crate::systems::kubernetes::profile::SYSTEM;
use crate::systems::kubernetes::settings::{UnseenPods, kubectl};

/// A driver asks for its executors well within this.
const DRIVER_START: SignedDuration = SignedDuration::from_mins(2);

/// `over` are the indexes of the job's caps among `all_caps`.
pub fn demand(context: &mut Context, job: usize, over: &[usize], all_caps: &[Cap]) -> Option<Demand> {
    let group = Some(&context.groups.jobs[job]).filter(|group| group.has_detail)?;
    let mut staged: Vec<_> = context
        .groups
        .pods_of(job)
        .filter(|(_, member)| member.outline.has_detail)
        .filter_map(|(_, member)| Some((member, &member.pod.detail.as_ref()?.stage)))
        .collect();
    staged.sort_by_key(|entry| entry.0.key);
    if let Some(demand) = staged.iter().find_map(|(member, stage)| not_started(context, member, stage)) {
        return Some(demand);
    }
    let (driver, _) =
        staged.first().filter(|(_, stage)| group.workers == 0 && matches!(stage, Stage::Running))?;
    lone_driver(context, driver, over, all_caps)
}

fn not_started(context: &Context, Member { key, pod, .. }: &Member, stage: &Stage) -> Option<Demand> {
    let is_slow = context.view.once
        || pod.bound().or(pod.created()).is_some_and(|at| context.view.now.duration_since(at) >= SLOW_START);
    let Stage::NotStarted(reason) = stage else { return None };
    let reason = reason.as_ref().map(|reason| format!(": {reason}")).or(is_slow.then(String::new))?;
    let summary = format!(
        "It has a node, {}, so it does not lack resources. It has not started, or keeps failing{reason}.",
        pod.node.as_deref()?
    );
    let blocker = Blocker::new(Cause::NotResources, Proven, summary)
        .advise("Read the pod's events and logs: look at its image, its volumes and its init containers.");
    Some(Demand {
        blockers: vec![blocker],
        waiting: [(*key).clone()].into(),
        since: pod.bound(),
        ..Demand::default()
    })
}

/// Spark's driver is told when a quota refuses an executor, and nobody else is. All that shows is a driver
/// with no executor, under a quota with no room for another pod of its size.
fn lone_driver(context: &mut Context, driver: &Member, over: &[usize], all_caps: &[Cap]) -> Option<Demand> {
    let template = &driver.pod.template;
    if driver.pod.bound().is_some_and(|bound| context.view.now.duration_since(bound) < DRIVER_START) {
        return None;
    }
    let (cap, resource) = over
        .iter()
        .map(|at| &all_caps[*at])
        .find_map(|cap| Some((cap, caps::refuses(cap, &template.cost, &cap.used)?)))?;
    let left = words::amount(SYSTEM, &resource, caps::left(cap, &resource, &cap.used).max(0));
    let blocker = Blocker::new(
        Cause::Quota,
        Likely,
        format!("Its driver runs with no executor, and {} has {left} left.", cap.name),
    )
    .about(resource)
    .advise(
        "Look for `exceeded quota` in the driver's log, which gives the amount. An idle driver looks the \
         same from outside.",
    );
    let anywhere = context.eligibilities.share(Eligibility::default());
    let executor = Ask::new((*template.cost).clone(), anywhere, Arc::new(UnseenPods { noun: "executor" }));
    Some(Demand {
        asks: vec![Ask { caps: over.into(), is_presumed: true, priority: template.priority, ..executor }],
        blockers: vec![blocker],
        doubt: Some("No executor's request was seen, so one is taken to be the size of its driver.".into()),
        started: driver.pod.bound(),
        rests_on: vec![Kind::ResourceQuota.input()],
        last_grant: context.last_admission_to(&template.namespace),
        confirm: kubectl("describe", "pod", driver.key),
        ..Demand::default()
    })
}
