//! The tests that a PodGroup's `minResources` must pass before Volcano admits it.

use std::sync::Arc;

use super::objects::PodGroup;
use super::room;
use super::usage::Volcano;
use crate::fit::{caps, shortage};
use crate::model::Confidence::{Likely, Proven};
use crate::model::{
    Ask, Blocker, Cap, Cause, Demand, Eligibility, Evidence, Fix, JobRef, NodeDetail, NodeSet, Resource,
    Resources, SettingWriter, words,
};
use crate::systems::kubernetes::demand::Context;
use crate::systems::kubernetes::profile::SYSTEM;
use crate::systems::kubernetes::settings::UnseenPods;

/// Whether any test refuses it. If so, `demand` says which.
pub fn refuses(
    context: &mut Context,
    (volcano, all_caps): (&Volcano, &[Cap]),
    group: &PodGroup,
    demand: &mut Demand,
) -> bool {
    let (minimum, over) = (&group.min_resources, volcano.admission_caps(&group.queue));
    if group.is_admitted() || minimum.is_empty() {
        return false;
    }
    let too_large = volcano.total.as_ref().and_then(|total| larger_than_cluster(minimum, total));
    let is_capped =
        over.iter().any(|cap| caps::refuses(&all_caps[*cap], minimum, &all_caps[*cap].used).is_some());
    if let Some(blocker) = too_large {
        // With one shape of pod, the count that the nodes could hold is the summary, and this is beside it.
        demand.evidence.extend((demand.asks.len() == 1).then(|| Evidence::derived(&blocker.summary)));
        demand.blockers.push(blocker);
        return true;
    }
    let overused = overused(volcano, group).filter(|_| !is_capped);
    if is_capped || overused.is_some() && demand.asks.is_empty() {
        let lacks_room = context.node_detail == NodeDetail::Full
            && !(room::for_each_shape(context, &demand.asks) && room::may_pack(context, &demand.asks));
        let raise = over.iter().filter(|_| lacks_room).find_map(|at| raise_for(&all_caps[*at], minimum));
        let first = demand.asks.drain(..).next().unwrap_or_else(|| {
            let anywhere = context
                .eligibilities
                .share(Eligibility::new(&NodeSet::with_capacity(context.nodes.len()), Vec::new()));
            Ask::new(minimum.clone(), anywhere, Arc::new(UnseenPods { noun: "gang" }))
        });
        let settings = match raise {
            Some(raise) => Arc::new(WithoutRoom { pods: first.settings.clone(), raise }),
            None => first.settings.clone(),
        };
        demand.asks.push(Ask {
            settings,
            caps: over.into(),
            least: 1,
            charge: Some(Box::new(minimum.clone())),
            awaits_admission: true,
            ..first
        });
    }
    let is_refused = is_capped || overused.is_some();
    demand.blockers.extend(overused);
    is_refused
}

fn raise_for(cap: &Cap, minimum: &Resources) -> Option<Fix> {
    let resource = caps::refuses(cap, minimum, &cap.used)?;
    Some((cap.raise)(&resource, cap.used.get(&resource).saturating_add(minimum.get(&resource))))
}

/// For a gang that its queue refuses, and for which the nodes have no room either.
struct WithoutRoom {
    pods: Arc<dyn SettingWriter>,
    raise: Fix,
}

impl SettingWriter for WithoutRoom {
    fn noun(&self) -> &'static str {
        self.pods.noun()
    }

    fn lower(&self, resource: &Resource, amount: i64) -> Option<String> {
        self.pods.lower(resource, amount)
    }

    fn stop_jobs(&self, jobs: &[JobRef]) -> Option<String> {
        self.pods.stop_jobs(jobs)
    }

    fn raise_limits(&self) -> Option<Fix> {
        let text = format!("{} It will then still have to wait for room on the nodes.", self.raise.text);
        Some(Fix { text, ..self.raise.clone() })
    }
}

fn larger_than_cluster(minimum: &Resources, total: &Resources) -> Option<Blocker> {
    let resource = shortage(minimum, total)?;
    let (asked, all) = (minimum.get(&resource), total.get(&resource));
    let summary = format!(
        "Its gang needs {}, and all the nodes together have {}. Volcano does not admit it, so no autoscaler sees its pods.",
        words::amount(SYSTEM, &resource, asked),
        words::amount(SYSTEM, &resource, all)
    );
    let cause = if all == 0 && matches!(resource, Resource::Extended(_)) {
        Cause::ResourceAbsent
    } else {
        Cause::RequestTooLarge
    };
    let advice = "Submit it again with a lower minimum or smaller pods, or add nodes.";
    Some(Blocker::new(cause, Proven, summary).impossible().short(&resource, asked, all).advise(advice))
}

/// The cluster may be promised a fifth more than it has, and one queue all of it.
fn overused(volcano: &Volcano, group: &PodGroup) -> Option<Blocker> {
    let (total, minimum) = (volcano.total.as_ref()?, &group.min_resources);
    let stretched: Resources =
        total.iter().map(|(resource, amount)| (resource, amount.saturating_add(amount / 5))).collect();
    let in_cluster = stretched.less(&volcano.held).less(&volcano.promised);
    let in_queue = volcano.queues.get(&*group.queue).map(|queue| total.less(&queue.committed));
    let (resource, left) = [Some(in_cluster), in_queue]
        .into_iter()
        .flatten()
        .find_map(|left| Some((shortage(minimum, &left)?, left)))?;
    let say = |amounts: &Resources| words::amount(SYSTEM, &resource, amounts.get(&resource));
    let mut summary = format!(
        "Its gang needs {}. Of the cluster's {}, {} is in use and {} is promised to gangs that Volcano has admitted",
        say(minimum),
        say(total),
        say(&volcano.held),
        say(&volcano.promised)
    );
    let mut blocker = Blocker::new(Cause::ClusterFull, Likely, "").short(
        &resource,
        minimum.get(&resource),
        left.get(&resource),
    );
    if let Some(idle) = volcano.unplaced.get(&resource) {
        let idle = words::list(idle, idle.len());
        summary += &format!(", such as {idle}");
        blocker = blocker.advise(format!(
            "See whether {idle} can ever be placed. An admitted gang keeps its room until it is deleted."
        ));
    }
    Some(Blocker {
        summary: summary + ".",
        ..blocker.advise("Wait for other jobs to end, lower its minimum, or add nodes.")
    })
}
