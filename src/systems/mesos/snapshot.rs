//! The cluster as a snapshot: agents as nodes, and frameworks as jobs.

use super::answers::State;
use super::config::Config;
use super::member::{Member, members};
use super::profile::SYSTEM;
use super::state::Mesos;
use super::{agents, allocator, demand, offers};
use crate::model::{
    Cap, CapList, Holding, Job, JobList, Name, NodeDetail, Place, Resources, Role, Snapshot, words,
};
use crate::source::{ClusterState, View};

pub fn snapshot(mesos: &Mesos, config: &Config, view: &View) -> Snapshot {
    let nothing = State::default();
    let answers = mesos.answers.as_ref().filter(|_| view.api);
    let state = answers.map_or(&nothing, |answers| &answers.state);
    let node_detail = match &state.slaves {
        None => NodeDetail::NoNodes,
        Some(agents) if agents.iter().any(|agent| agent.used_resources.is_none()) => NodeDetail::Sizes,
        Some(_) => NodeDetail::Full,
    };
    let members = members(mesos, state, config, view);
    let mut snapshot = Snapshot { failed_over: mesos.failed_over, ..Snapshot::new(SYSTEM, node_detail) };
    snapshot.nodes = state.slaves.iter().flatten().map(agents::node).collect();
    snapshot.job_list = match state.frameworks {
        None => JobList::Absent,
        Some(_) if mesos.hiding > 0 => JobList::Partial,
        Some(_) => JobList::Whole,
    };
    snapshot.unreadable = answers.map(|answers| answers.unreadable.clone()).unwrap_or_default();
    snapshot.notes = mesos.clock.notes("the Mesos master", view.now);
    snapshot.caps = allocator::caps(state);
    snapshot.jobs = members.iter().map(|member| job(member, &snapshot.caps)).collect();

    let (demands, eligibilities) = demand::of_each(&members, &snapshot, state, view);
    snapshot.eligibilities = eligibilities;
    for (job, demand) in snapshot.jobs.iter_mut().zip(demands) {
        // Its running tasks do not count as progress while it is offered nothing for new ones.
        if demand.iter().flat_map(|demand| &demand.blockers).any(offers::shuts_out) {
            job.workers = 0;
        }
        job.demand = demand.map(Box::new);
    }
    note_gaps(&mut snapshot, mesos, state, &members, view);
    snapshot
}

fn job(member: &Member, caps: &[Cap]) -> Job {
    let held = member.listed.map(|listed| &listed.used_resources.0).filter(|held| !held.is_empty());
    let holding = |held: &Resources| Holding {
        place: Place::Unknown,
        resources: held.clone().into(),
        priority: 0,
        role: Role::Worker,
        asked: member.known.registered.or(member.known.first_listed).into(),
        granted: member.known.last_launch.into(),
    };
    // A framework in several roles is refused only if all are, so only a shared limit binds it.
    let binds = |capped: &str| {
        !member.roles.is_empty() && member.roles.iter().all(|role| agents::is_within(role, capped))
    };
    Job {
        id: member.id.clone(),
        kind: "Framework".into(),
        name: member.name.clone(),
        group: member.roles.iter().min().cloned().unwrap_or_else(|| "*".into()),
        user: member.known.user.clone(),
        holdings: held.map(holding).into_iter().collect(),
        workers: member.listed.map_or(0, |listed| listed.task_counts().running),
        caps: CapList::from_iter(allocator::nearest_cap(caps, binds)),
        ..Job::default()
    }
}

fn note_gaps(snapshot: &mut Snapshot, mesos: &Mesos, state: &State, members: &[Member], view: &View) {
    let metrics = mesos.metrics(view);
    let mut blind = |text: &str| snapshot.blind_spots.push(text.into());
    if state.slaves.is_none() || state.frameworks.is_none() {
        blind(
            "Mesos's agents and frameworks: give --mesos URL, or the output of `curl \"$MESOS_MASTER\"/master/state`",
        );
    } else if state.is_standby() {
        blind("The leading Mesos master's state: this answer is from a standby");
    } else if snapshot.node_detail != NodeDetail::Full {
        blind("What Mesos's agents hold: masters before 0.22 do not say");
    }
    if !(view.log && mesos.log_is_active())
        && members.iter().any(|member| member.wants_work() && member.measured.is_none())
    {
        blind(
            "What becomes of Mesos's offers: give the leading master's log or, from 1.7, its /metrics/snapshot",
        );
    }
    // One poll's surplus may be a framework that left between two requests.
    if let Some(metrics) = metrics.filter(|_| mesos.hiding > u32::from(!view.once && !members.is_empty())) {
        let hidden = (metrics.registered.unwrap_or(0) as usize).saturating_sub(members.len());
        blind(&format!(
            "{} that the master's ACLs hide: grant view_frameworks and view_roles",
            words::count(hidden, "Mesos framework")
        ));
        let known = mesos.frameworks.sorted().into_iter().map(|row| row.0);
        let unlisted = |id: &Name| {
            !members.iter().any(|member| member.id == *id)
                && metrics.frameworks.get(id).is_none_or(|measured| measured.subscribed)
        };
        snapshot.hidden = known.filter(unlisted).collect();
        snapshot.hidden_count = hidden;
    }
}
