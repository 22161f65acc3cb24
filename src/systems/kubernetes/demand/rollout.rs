//! A Deployment whose new revision waits for what the old one holds, while its strategy lets no old pod go.

use serde_json::json;

use super::asks::AskBuilder;
use super::context::Context;
use crate::fit::fits_in;
use crate::model::Confidence::{Likely, Proven};
use crate::model::{Blocker, Cause, Demand, Fix, Input, NodeDetail, Resources, words};
use crate::systems::kubernetes::group::{Member, Waiting};
use crate::systems::kubernetes::kind::Kind;
use crate::systems::kubernetes::messages::Overrun;
use crate::systems::kubernetes::placement::Candidate;
use crate::systems::kubernetes::profile::SYSTEM;
use crate::systems::kubernetes::settings::{kubectl, kubectl_patch};
use crate::systems::kubernetes::stored::workload::default_max_unavailable;

/// A rollout that may take no further pod away.
struct Rollout<'a> {
    job: usize,
    old: Vec<Member<'a>>,
    replicas: u32,
    max_unavailable: u32,
    /// Whether the Deployment itself was read. Otherwise its strategy is taken to be the default.
    is_known: bool,
}

impl<'a> Rollout<'a> {
    /// `new` is the name of the ReplicaSet that lacks pods.
    fn at_its_limit(context: &Context<'a>, job: usize, new: &str) -> Option<Self> {
        let (group, pods) = (&context.groups.jobs[job], context.groups.pods_of(job));
        // A pod that is on its way out may be all that the new one needs.
        if &*group.identity.kind != "Deployment"
            || pods.clone().any(|(_, member)| member.pod.is_terminating())
        {
            return None;
        }
        let is_old = |member: &Member| *member.pod.template.owner.1 != *new && member.node().is_some();
        let old: Vec<_> = pods.map(|entry| entry.1).filter(is_old).collect();
        let object = group.identity.object(context.objects);
        let (replicas, max_unavailable) = match object {
            Some(object) => object.wanted.zip(object.max_unavailable)?,
            None => (group.workers, default_max_unavailable(group.workers)),
        };
        let is_at_limit = !old.is_empty() && group.workers.saturating_add(max_unavailable) <= replicas;
        is_at_limit.then_some(Self { job, old, replicas, max_unavailable, is_known: object.is_some() })
    }

    /// `what` says what the old pods hold. `one_is_enough` says that the going of any one would let a new one start.
    fn blocker(&self, context: &Context, what: &str, one_is_enough: bool, otherwise: Fix) -> Blocker {
        let (id, serving) =
            (&context.groups.jobs[self.job].identity.id, context.groups.jobs[self.job].workers);
        let summary = format!(
            "Its rollout cannot go on. A pod of the new revision needs {what} that {} of the old one {}, \
             and maxUnavailable, which comes to {} of {}, lets none of them go first.",
            words::count(self.old.len(), "pod"),
            if self.old.len() == 1 { "holds" } else { "hold" },
            self.max_unavailable,
            words::count(self.replicas, "replica"),
        );
        let raised = self.replicas.saturating_sub(serving).saturating_add(1).max(self.max_unavailable + 1);
        let text = match serving {
            0 | 1 => "Let the old pod go first. With one replica that is an outage, until the new pod is \
                      ready."
                .into(),
            _ => format!(
                "Let one old pod go first. Only {} will then serve at a time, until the rollout ends.",
                serving - 1
            ),
        };
        let patch = kubectl_patch(
            "deployment",
            id,
            &json!({"spec": {"strategy": {"rollingUpdate": {"maxUnavailable": raised}}}}),
        );
        let let_one_go = Fix::setting(text, format!("spec.strategy.rollingUpdate.maxUnavailable={raised}"))
            .with_command(patch);
        let undo = Fix::advice("Give up the new revision, and keep the one that serves.")
            .with_command(kubectl("rollout undo", "deployment", id));
        let mut fixes = Vec::from_iter(one_is_enough.then_some(let_one_go));
        fixes.insert(if serving > 1 { fixes.len() } else { 0 }, otherwise);
        fixes.push(undo);
        let inputs = self.is_known.then(|| Kind::Deployment.input());
        Blocker {
            fixes,
            ..Blocker::new(Cause::RolloutBlocked, if self.is_known { Proven } else { Likely }, summary)
        }
        .resting_on(inputs.into_iter().chain([Input::API]))
    }
}

pub fn waiting_for_room<'a>(
    context: &mut Context<'a>,
    builder: &mut AskBuilder,
    job: usize,
    waiting: &[Waiting<'a>],
    demand: &Demand,
) -> Option<Blocker> {
    let newest = *waiting.iter().max_by_key(|each| each.pod.created())?;
    let rollout = Rollout::at_its_limit(context, job, &newest.pod.template.owner.1)?;
    // A waiting pod that is older than those which run is of the old revision, and is about to be removed.
    let is_new = rollout.old.iter().any(|old| old.pod.created() <= newest.pod.created());
    if !is_new
        || context.node_detail != NodeDetail::Full
        || !demand.blockers.is_empty()
        || demand.asks.iter().any(|ask| context.has_room(ask))
    {
        return None;
    }
    let identity = &context.groups.jobs[job].identity;
    let ask = builder
        .of_pod(context, identity, &Candidate { replaces_others: true, ..Candidate::new(newest, Some(job)) })
        .ask;
    let (eligible, free) = (&context.eligibilities[ask.eligibility].nodes, context.free());
    let fits_after = |node: usize, gone: &mut dyn Iterator<Item = &Member>| {
        eligible.contains(node)
            && fits_in(&ask.resources, &gone.map(|old| &*old.pod.template.cost).chain([free.on(node)]).sum())
    };
    let mut old = rollout.old.clone();
    old.sort_by_key(Member::node);
    let mut by_node = old.chunk_by(|a, b| a.node() == b.node());
    let is_for_a_place = !free.fitting(&ask.resources, eligible).is_clear();
    if !is_for_a_place
        && !by_node.any(|on_node| on_node[0].node().is_some_and(|node| fits_after(node, &mut on_node.iter())))
    {
        return None;
    }
    // The controller chooses which old pod goes, so it must hold for each.
    let one_is_enough =
        old.iter().all(|each| each.node().is_some_and(|node| fits_after(node, &mut [each].into_iter())));
    let size = words::amounts(SYSTEM, &ask.resources);
    let what =
        if is_for_a_place { "a place, under its own rules,".into() } else { format!("{size}, in room") };
    Some(rollout.blocker(
        context,
        &what,
        one_is_enough,
        Fix::advice(format!("Add an eligible node with at least {size} free, for the one extra pod.")),
    ))
}

/// For a ReplicaSet, `new`, that a quota refuses. `raise` is the fix that raises the quota.
pub fn waiting_for_quota(
    context: &Context,
    job: usize,
    new: &str,
    (quota, overruns): (&str, &[Overrun]),
    raise: Fix,
) -> Option<Blocker> {
    let rollout = Rollout::at_its_limit(context, job, new)?;
    let admits = |freed: &Resources| {
        overruns.iter().all(|each| {
            each.used.saturating_sub(freed.get(&each.resource)).saturating_add(each.requested) <= each.limit
        })
    };
    let costs = || rollout.old.iter().map(|old| &*old.pod.template.cost);
    (!overruns.is_empty() && admits(&costs().sum()))
        .then(|| rollout.blocker(context, &format!("the part of quota {quota}"), costs().all(admits), raise))
}
