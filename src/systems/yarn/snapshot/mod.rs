//! The cluster as a snapshot: applications as jobs, with their asks and the caps on them.

mod asks;
mod blockers;
mod borrowing;
mod context;
mod demand;
mod diagnosed;
mod gaps;
mod holdings;
mod reservations;

use std::sync::Arc;

use super::answers::{Answers, App};
use super::logged::logged_job;
use super::profile::SYSTEM;
use super::queues::limits::Limits;
use super::queues::member::Member;
use super::state::{Yarn, key};
use super::{metrics, nodes};
use crate::model::{Job, JobList, NodeDetail, Role, Snapshot};
use crate::prefetch::prefetch;
use crate::source::{ClusterState, View};
pub use asks::OTHERS_CLAIMS;
use context::{Context, Tables};

pub fn snapshot(yarn: &Yarn, view: &View) -> Snapshot {
    let nothing = Answers::default();
    let answers = yarn.answers.as_ref().filter(|_| view.api).unwrap_or(&nothing);
    let node_detail = if answers.nodes.is_some() { NodeDetail::Full } else { NodeDetail::NoNodes };
    let mut snapshot = Snapshot { failed_over: yarn.failed_over, ..Snapshot::new(SYSTEM, node_detail) };
    snapshot.nodes = nodes::all(answers);

    let (hidden, visible): (Vec<_>, Vec<_>) =
        answers.apps.iter().filter(|app| app.is_live()).partition(|app| app.is_hidden());
    // A client's report has no figures at all, and is judged by its words.
    let (unreadable, visible): (Vec<_>, Vec<_>) =
        visible.into_iter().partition(|app| answers.all_apps && app.is_unreadable());
    let limits = Arc::new(Limits::new(answers, &snapshot.nodes));
    let members = members(yarn, &limits, &visible);
    let context = Context::new(yarn, answers, view, &snapshot.nodes, &limits, &members);
    let mut tables = Tables::new(&limits);
    // A job's index is that of its member, which is how blockers name their holders.
    snapshot.jobs = (0..members.len()).map(|at| job(&context, &mut tables, at)).collect();
    (snapshot.caps, snapshot.eligibilities) = (tables.caps.with_exported(), tables.eligibilities);

    if view.log && yarn.log_is_active() && (!answers.all_apps || !hidden.is_empty()) {
        let listed: foldhash::HashSet<_> = visible.iter().map(|app| &app.id.0).collect();
        let live = yarn.apps.sorted().into_iter().filter(|(_, history)| !history.ended);
        let logged = live.filter_map(|(key, history)| logged_job(yarn, &key, history));
        snapshot.jobs.extend(logged.filter(|job| !listed.contains(&job.id)));
    }
    snapshot.hidden = hidden.iter().chain(&unreadable).map(|app| app.id.0.clone()).collect();
    snapshot.job_list = match answers.all_apps {
        false => JobList::Absent,
        true if yarn.hiding > 0 => JobList::Partial,
        true => JobList::Whole,
    };
    snapshot.notes = yarn.clock.notes("the ResourceManager", view.now);
    if view.once && answers.nodes.is_none() {
        snapshot.notes.extend(yarn.node_log.describe());
    }
    gaps::note_unreadable_figures(&mut snapshot, answers, &unreadable);
    snapshot.hidden_count = hidden.len();
    if answers.all_apps {
        snapshot.gauges = metrics::gauges(yarn, answers);
    }
    gaps::note_gaps(&mut snapshot, yarn, answers, view);
    snapshot
}

fn members<'a>(yarn: &'a Yarn, limits: &Limits, apps: &[&'a App]) -> Vec<Member<'a>> {
    let (mut paths, mut next) = (foldhash::HashMap::default(), 0);
    let member = |app: &&'a App| {
        let path = paths.entry(&app.queue.0).or_insert_with(|| yarn.path(&app.queue.0));
        let path = path.as_ref().unwrap_or(&app.queue.0).clone();
        Member::new(app, yarn.apps.get_in_turn(key(&app.id), &mut next), path, &limits.tree)
    };
    apps.iter().map(member).collect()
}

/// An application and its history say where their other parts are, so they are loaded a turn before those are.
fn prefetch_coming(coming: &[Member]) {
    let [Member { app, history, .. }, after, ..] = coming else { return };
    prefetch(after.app);
    after.history.into_iter().for_each(prefetch);
    [&app.id, &app.name, &app.master_node_id, &app.diagnostics]
        .into_iter()
        .for_each(|text| prefetch(&**text));
    prefetch(&*app.resource_requests);
    prefetch(&*app.resource_info);
    history.and_then(|history| history.progress.as_deref()).into_iter().for_each(prefetch);
}

fn job(context: &Context, tables: &mut Tables, at: usize) -> Job {
    let (member, app) = (&context.members[at], context.members[at].app);
    prefetch_coming(&context.members[at + 1..]);
    let role = if app.name.starts_with("oozie:launcher") { Role::Launcher } else { Role::Coordinator };
    Job {
        id: app.id.0.clone(),
        kind: app.application_type.0.clone(),
        name: if app.name.is_empty() { app.id.0.clone() } else { app.name.0.clone() },
        group: member.path.clone(),
        user: (!app.user.is_empty()).then(|| app.user.0.clone()),
        holdings: holdings::of(context, tables, member, role),
        // A launcher of the old kind runs as one map task, which does no work of its own.
        workers: if role == Role::Launcher { 0 } else { app.workers().unwrap_or(0) },
        caps: holdings::caps_over(&mut tables.caps, member),
        demand: demand::of(context, tables, at).map(Box::new),
        ..Job::default()
    }
}
