//! Every job of the snapshot, with its demand if it has one.

use std::collections::BTreeMap;

use foldhash::HashMap;
use jiff::SignedDuration;

use super::asks::AskBuilder;
use super::caps::Caps;
use super::context::Context;
use super::{pending, podless, refused, running};
use crate::model::{Cap, Demand, Eligibilities, Evidence, Holding, Job, Name, Role};
use crate::systems::kubernetes::events::SchedulingEvent;
use crate::systems::kubernetes::identity::{Identity, POD, SPARK, UNNAMED_KIND};
use crate::systems::kubernetes::kind::Kind;
use crate::systems::kubernetes::messages::SchedulerMessage;
use crate::systems::kubernetes::objects::{LabelSet, label};
use crate::systems::kubernetes::settings::kubectl;
use crate::systems::kubernetes::stored::workload::Workload;
use crate::systems::kubernetes::workloads::WorkloadKind;

/// A controller replaces a deleted pod within this, however short a trial makes the budgets.
const REPLACEMENT: SignedDuration = SignedDuration::from_secs(10);
const MOST_FORMER_NAMES: usize = 20;

/// `holdings` are those of each group of pods.
pub fn add_jobs(
    mut context: Context,
    holdings: Vec<Vec<Holding>>,
    table: &[WorkloadKind],
    jobs: &mut Vec<Job>,
    notes: &mut Vec<String>,
) -> (Vec<Cap>, Eligibilities) {
    let (groups, mut builder, mut caps) = (context.groups, AskBuilder::new(&context), Caps::default());
    let mut demands: Vec<_> = (0..groups.jobs.len())
        .map(|job| pending::demand(&mut context, &mut builder, job).map(Box::new))
        .collect();
    let mut without_pods = BTreeMap::new();
    let mut assign = |identity: Identity, demand: Demand| match groups
        .jobs
        .binary_search_by(|job| job.identity.key.cmp(&identity.key))
    {
        Ok(job) if demand.only_if_impossible && groups.jobs[job].is_placed => {}
        Ok(job) => drop(demands[job].get_or_insert(Box::new(demand))),
        Err(_) => drop(without_pods.entry(identity.key.clone()).or_insert((identity, demand))),
    };
    podless::idle_workloads(&mut context, &mut builder, notes)
        .into_iter()
        .for_each(|(identity, demand)| assign(identity, demand));
    let failures = replica_failures(&context);
    for (identity, job, events) in by_job(&mut context, &failures).into_values() {
        let demand = match events.last() {
            Some(last) if &*last.kind == POD => Some(podless::of_messages_alone(&context, &events)),
            _ => refused::demand(&context, &identity, job, &events),
        };
        demand.into_iter().for_each(|demand| assign(identity.clone(), demand));
    }

    let mut new_grants = HashMap::default();
    for (template, bound) in &context.cluster.grants {
        let latest =
            new_grants.entry(Identity::of_pod(template, table, context.objects).0.key).or_insert(*bound);
        *latest = (*bound).max(*latest);
    }
    jobs.reserve(groups.jobs.len() + without_pods.len());
    for (at, (demand, holdings)) in demands.into_iter().zip(holdings).enumerate() {
        let (group, lead) = (&groups.jobs[at], &groups.siblings[groups.jobs[at].siblings[0]]);
        let over = caps.over(&context, lead.template);
        let mut demand =
            demand.or_else(|| running::demand(&mut context, at, &over, &caps.made).map(Box::new));
        if let Some(demand) = &mut demand {
            demand.last_grant =
                demand.last_grant.max(group.last_bound).max(new_grants.get(&group.identity.key).copied());
            describe_pods(&context, at, demand);
            describe(&context, &group.identity, demand);
            demand.shrink_to_fit();
        }
        // Workers do nothing until their coordinator is placed.
        let awaits_coordinator = demand
            .as_ref()
            .is_some_and(|demand| demand.asks.first().is_some_and(|ask| ask.role == Role::Coordinator));
        jobs.push(Job {
            holdings,
            workers: if awaits_coordinator { 0 } else { group.workers },
            caps: over,
            demand,
            ..group.identity.job()
        });
    }
    for (identity, mut demand) in without_pods.into_values() {
        describe(&context, &identity, &mut demand);
        jobs.push(Job { demand: Some(Box::new(demand)), ..identity.job() });
    }
    (caps.made, context.eligibilities)
}

/// A ReplicaSet keeps its last refusal in its status, where it outlives the events.
fn replica_failures(context: &Context) -> Vec<SchedulingEvent> {
    let source = context.cluster.source.clone().unwrap_or_else(|| "api".into());
    let all = context
        .objects
        .all::<Workload>(Kind::ReplicaSet)
        .filter(|_| !context.cluster.unavailable.contains_key(&Kind::ReplicaSet));
    let failures = all.filter_map(|(key, replica_set)| {
        let (message, since) = replica_set.special.as_ref()?.failure.as_ref()?;
        let event =
            SchedulingEvent::new("ReplicaSet", key, Evidence::quoted(message, &source, None), message);
        Some(SchedulingEvent {
            is_status: true,
            first: since.filter(|since| *since <= context.view.now),
            ..event
        })
    });
    failures.filter(|event| event.meaning.is_some()).collect()
}

type Said<'e> = (Identity, Option<usize>, Vec<&'e SchedulingEvent>);

/// The events that no waiting pod has claimed, by the key of the job that they are about, with its index if
/// it has pods. The oldest come first.
fn by_job<'a: 'e, 'e>(
    context: &mut Context<'a>,
    failures: &'e [SchedulingEvent],
) -> BTreeMap<Name, Said<'e>> {
    let (groups, objects, all_pods) =
        (context.groups, context.objects, context.cluster.listed.contains(&Kind::Pod));
    let unclaimed = std::mem::take(&mut context.events).into_values().flatten();
    let unclaimed = unclaimed
        .filter(|event| &*event.kind != POD || !all_pods && !objects.pods.contains_key(&event.about));
    let events: Vec<_> = failures.iter().chain(unclaimed).collect();

    let mut owners: HashMap<(&str, &str), Vec<(&str, usize)>> = HashMap::default();
    for siblings in groups.siblings.iter().filter(|_| !events.is_empty()) {
        let (kind, name) = &siblings.template.owner;
        owners.entry((&siblings.template.namespace, name)).or_default().push((kind, siblings.job));
    }
    let mut by_job = BTreeMap::<Name, Said>::new();
    for event in events {
        let (namespace, name) = event.about.split_once('/').unwrap_or(("", &event.about));
        let is_its_owner = |owner: &&(&str, usize)| {
            event.controller().is_none_or(|kind| **kind == *owner.0) && &*event.kind != POD
        };
        let owner =
            owners.get(&(namespace, name)).into_iter().flatten().find(is_its_owner).map(|owner| owner.1);
        let identity = owner.map(|job| groups.jobs[job].identity.clone()).unwrap_or_else(|| {
            let named = Identity::of_controller(&event.kind, &namespace.into(), &name.into(), None, objects);
            // A paste may name no namespace, or nothing at all.
            if namespace.is_empty() {
                Identity {
                    id: event.about.clone(),
                    ..Identity::of_controller(UNNAMED_KIND, &named.namespace, &named.name, None, objects)
                }
            } else {
                named
            }
        });
        let job = groups.jobs.binary_search_by(|job| job.identity.key.cmp(&identity.key)).ok();
        by_job.entry(identity.key.clone()).or_insert((identity, job, Vec::new())).2.push(event);
    }
    for (_, job, events) in by_job.values_mut() {
        events.sort_by_key(|event| event.quote.time);
        if job.is_none() {
            drop_overtaken(events);
        }
    }
    by_job
}

/// Leaves what was said after the last success. A controller may be refused in the second in which it succeeds.
fn drop_overtaken(events: &mut Vec<&SchedulingEvent>) {
    let is_success = |event: &SchedulingEvent| event.meaning == Some(SchedulerMessage::Succeeded);
    let Some(success) = events.iter().rfind(|event| is_success(event)).map(|event| event.quote.time) else {
        return;
    };
    events.retain(|event| {
        event.is_status
            || !is_success(event)
                && (event.quote.time > success || event.quote.time == success && &*event.kind != POD)
    });
}

/// What rules and links may know the job by, from its pods.
fn describe_pods(context: &Context, job: usize, demand: &mut Demand) {
    let (identity, pods) =
        (&context.groups.jobs[job].identity, context.groups.pods_of(job).map(|entry| entry.1));
    demand.labels = pods
        .clone()
        .min_by_key(|member| (member.pod.detail.is_none(), member.key))
        .map(|member| member.pod.labels())
        .unwrap_or_default();
    demand.opt_out =
        pods.filter_map(|member| member.pod.detail.as_ref()).find_map(|detail| detail.opt_out.clone());
    demand.confirm = demand.confirm.take().or_else(|| kubectl("describe", POD, demand.waiting.first()?));
    demand.returns_within = Some(if &*identity.kind == POD { SignedDuration::ZERO } else { REPLACEMENT });
    if &*identity.kind != POD {
        demand.successor_shown_by = (&*identity.kind != SPARK).then(|| Kind::Event.input());
        for siblings in context.groups.siblings_of(job).take(MOST_FORMER_NAMES) {
            let template = siblings.template;
            let by_spark = label(&template.labels, "spark-app-name");
            demand.former_names.extend(
                [&template.owner.1]
                    .into_iter()
                    .chain(by_spark)
                    .filter(|name| **name != identity.name)
                    .cloned(),
            );
            demand.former_keys.extend(
                (template.owner.1 != identity.name)
                    .then(|| [&*template.namespace, &template.owner.1].join("/").into()),
            );
        }
    }
}

fn describe(context: &Context, identity: &Identity, demand: &mut Demand) {
    demand.opt_out = demand.opt_out.take().or_else(|| identity.object(context.objects)?.opt_out.clone());
    demand.group_labels =
        context.objects.get::<LabelSet>(Kind::Namespace, &identity.namespace).cloned().unwrap_or_default();
    (demand.workload, demand.is_retried) = (identity.workload.clone(), identity.is_retried);
}
