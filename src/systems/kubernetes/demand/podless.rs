//! Jobs that have no pod in the picture: those known only from messages, and those that make none for now.

use foldhash::HashMap;

use super::asks::AskBuilder;
use super::context::Context;
use super::standing::Standings;
use crate::model::Confidence::{Likely, Proven};
use crate::model::{Absence, Blocker, Cause, Demand, Evidence, Fix, Input, Name, Role};
use crate::systems::kubernetes::events::SchedulingEvent;
use crate::systems::kubernetes::group::Waiting;
use crate::systems::kubernetes::identity::Identity;
use crate::systems::kubernetes::kind::Kind;
use crate::systems::kubernetes::messages::SchedulerMessage;
use crate::systems::kubernetes::placement::Candidate;
use crate::systems::kubernetes::settings::{kubectl, kubectl_patch};
use crate::systems::kubernetes::stored::workload::{Suspension, Workload};
use crate::systems::kubernetes::{kueue, reported};

/// A pod that is known only from what was said of it.
pub fn of_messages_alone(context: &Context, events: &[&SchedulingEvent]) -> Demand {
    let since = events.iter().filter_map(|event| event.first).min();
    let about = events.first().map(|event| event.about.clone()).filter(|about| !about.is_empty());
    let confirm = about.as_ref().and_then(|pod| kubectl("describe", "pod", pod));
    // The log does not show who is ahead of whom, so any binding counts as the queue moving.
    let mut demand = Demand {
        since,
        waiting: about.into_iter().collect(),
        confirm,
        last_grant: context.cluster.last_binding,
        ..Demand::default()
    };
    let refusal = events.iter().rev().find_map(|event| match &event.meaning {
        Some(SchedulerMessage::Refused(refusal)) => Some((event, refusal)),
        _ => None,
    });
    if let Some((event, refusal)) = refusal {
        let waited = since.zip(event.quote.time).map(|(first, last)| last.duration_since(first));
        demand.blockers.extend(reported::refused(refusal, None, waited));
        demand.evidence.push(event.quote.clone());
    }
    reported::apply(events, context.view.once, &mut demand);
    if !context.view.once {
        demand.doubt = Some(
            "The log does not show whether the pod has since been deleted, or a node is on its way.".into(),
        );
        if demand.blockers.is_empty() {
            demand.blockers.push(Blocker::new(Cause::Unknown, Likely, "The scheduler cannot place it."));
        }
        demand.blockers.iter_mut().for_each(|blocker| blocker.rests_on = vec![Input::LOG]);
    }
    demand
}

/// Jobs and CronJobs that are suspended, or whose last run ran out of time. Each comes with whether it names a
/// Kueue queue. `notes` gets what is only history.
pub fn idle_workloads<'a>(
    context: &mut Context<'a>,
    builder: &mut AskBuilder,
    standings: &Standings,
    notes: &mut Vec<String>,
) -> Vec<(Identity, Demand, bool)> {
    let (objects, mut found) = (context.objects, Vec::new());
    let identify = |kind: Kind, key: &Name| {
        let (namespace, name) = key.split_once('/').unwrap_or_default();
        Identity::of_controller(kind.into(), &namespace.into(), &name.into(), None, objects)
    };
    let mut last_runs: HashMap<(&str, &str), (&Name, &Workload)> = HashMap::default();
    for (key, run) in objects.all::<Workload>(Kind::Job) {
        if let Some((_, cron_job)) = run.owner.as_ref().filter(|owner| &*owner.0 == "CronJob") {
            let last =
                last_runs.entry((key.split('/').next().unwrap_or_default(), cron_job)).or_insert((key, run));
            *last = if run.created >= last.1.created { (key, run) } else { *last };
        }
    }
    for kind in [Kind::Job, Kind::CronJob]
        .into_iter()
        .filter(|kind| context.cluster.is_available(*kind))
        .collect::<Vec<_>>()
    {
        for (key, workload) in objects.all::<Workload>(kind).filter(|entry| entry.1.special.is_some()) {
            let identity = identify(kind, key);
            let last_run = if kind == Kind::Job {
                Some((key, workload))
            } else {
                last_runs.get(&(&*identity.namespace, &*identity.name)).copied()
            };
            // A run's timeout is reported under its CronJob. A Job that has none is reported only in a single look.
            let may_time_out = *identity.kind == *kind.name() && (kind == Kind::CronJob || context.view.once);
            let queue = workload.suspension().and_then(|suspension| suspension.queue.as_ref());
            // Kueue suspends a JobSet, say, and that suspends its Jobs.
            let of_owner =
                || workload.owner.as_ref().map(|(kind, name)| [&*identity.namespace, name, kind].join("/"));
            let is_queued = standings.jobs.contains_key(&identity.key)
                || of_owner().is_some_and(|key| standings.jobs.contains_key(&*key));
            let demand = suspended(context, kind, key, workload).filter(|_| !is_queued).or_else(|| {
                timed_out(
                    context,
                    builder,
                    (&identity, kind, workload),
                    last_run.filter(|_| may_time_out)?,
                    notes,
                )
            });
            found.extend(demand.map(|demand| {
                (
                    identity,
                    Demand {
                        rests_on: [&demand.rests_on[..], &[kind.input(), Kind::Job.input()]].concat(),
                        absence: Absence::unlisted(),
                        ..demand
                    },
                    queue.is_some(),
                )
            }));
        }
    }
    found
}

fn suspended(context: &Context, kind: Kind, key: &str, workload: &Workload) -> Option<Demand> {
    let Suspension { since, queue } = workload.suspension()?;
    // A CronJob's label is for its Jobs, and only its owner suspends it.
    let (queue, kind) = (queue.as_ref().filter(|_| kind == Kind::Job), kind.name());
    let blocker = match queue {
        Some(queue) => Blocker::new(
            Cause::Suspended,
            Proven,
            format!("It is suspended until Kueue admits it from the queue {queue}, so it has no pod."),
        )
        .advise("Run `kubectl get workloads,localqueues` in its namespace to see what it waits for."),
        None => Blocker::new(Cause::Suspended, Proven, "It is suspended on purpose, so it makes no pod.")
            .fix(
                Fix::setting("Resume it when it should run.", "spec.suspend=false")
                    .with_command(kubectl_patch(kind, key, &serde_json::json!({"spec": {"suspend": false}}))),
            ),
    };
    // An excuse keeps its budget from running meanwhile.
    let excuse = Some((blocker.summary.clone(), None));
    let mut demand = Demand {
        blockers: vec![blocker],
        excuse,
        since: *since,
        confirm: kubectl("describe", kind, key),
        ..Demand::default()
    };
    if queue.is_some()
        && workload.owner.as_ref().is_none_or(|owner| &*owner.0 == "CronJob")
        && context.has_every(Kind::KueueWorkload)
    {
        kueue::without_workload(context, since.or(workload.created), &mut demand);
    }
    Some(demand)
}

/// A run that reaches its deadline takes its waiting pod with it, so the template is tried in its place.
fn timed_out<'a>(
    context: &mut Context<'a>,
    builder: &mut AskBuilder,
    (identity, kind, workload): (&Identity, Kind, &'a Workload),
    (run_key, run): (&'a Name, &Workload),
    notes: &mut Vec<String>,
) -> Option<Demand> {
    let (ended, pod) = (run.special.as_ref()?.deadline_passed?, workload.special.as_ref()?.pod.as_ref()?);
    let prefix = format!("{run_key}-");
    let of_its_pods = context
        .events
        .range(&*prefix..)
        .take_while(|entry| entry.0.starts_with(&prefix))
        .flat_map(|entry| entry.1);
    let said: Vec<_> = of_its_pods.filter(|event| &*event.kind == "Pod").collect();
    let refusal = said.iter().find(|event| matches!(event.meaning, Some(SchedulerMessage::Refused(_))));
    let seen_placed = context.cluster.runs.get(run_key.as_bytes()).map(|run| run.was_placed);
    if seen_placed == Some(true)
        || said.iter().any(|event| event.meaning == Some(SchedulerMessage::Succeeded))
    {
        return None;
    }
    let history = format!("Job {run_key} reached its deadline at {ended}");
    if let Some(refusal) = refusal.filter(|_| context.view.once) {
        notes.push(format!(
            "{history}, and no pod of it is known to have been placed. The scheduler said: \"{}\"",
            refusal.quote.text
        ));
    }
    let is_witnessed = seen_placed.is_some() || refusal.is_some();
    let waiting = Waiting { key: run_key, pod, unbound: pod.unbound()?, role: Role::Worker };
    let ask = builder.of_pod(context, identity, &Candidate::new(waiting, None)).ask;
    // With no sight of its pod, it may have run on a node that has since been removed.
    (is_witnessed || context.view.once).then(|| Demand {
        asks: vec![ask],
        only_if_impossible: true,
        since: run.created,
        excuse: (kind == Kind::Job).then(|| {
            (format!("{history}, and no longer waits. It would not start if it were submitted again."), None)
        }),
        evidence: Vec::from_iter(
            (kind == Kind::CronJob)
                .then(|| Evidence::derived(format!("{history}. The next run will ask for the same."))),
        ),
        doubt: (!is_witnessed).then(|| "Its pod is gone, so this is worked out from its template.".into()),
        confirm: kubectl("describe", "job", run_key),
        ..Demand::default()
    })
}
