//! One waiting job as a finding, before any clock has been read.

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::fast::FixedState;
use jiff::{SignedDuration, Timestamp};

use super::analysis::Analysis;
use super::deadlock::Scope;
use super::obstacle::{self, Kind, Obstacle};
use super::policy::{self, Policy};
use super::{explanation, workload};
use crate::fit::{Grant, GrantIndex};
use crate::model::{
    Absence, Cause, Confidence, Demand, Finding, Input, Inputs, Job, LazyExplanation, Name, NodeDetail,
    Outlook, Resources, Scaling, Severity, Snapshot, State, Workers, default_pool,
};
use crate::prefetch::prefetch;

/// Within this, an ask that nothing blocks is simply on its way through the scheduler.
const USUAL_WAIT: SignedDuration = SignedDuration::from_secs(30);
/// With no more findings than this, all are explained at once, so that the snapshot can be freed.
const MOST_EXPLAINED_AT_ONCE: usize = 200;

/// What blocks one job now. Its finding has no state until a clock has been read.
#[derive(Clone)]
pub struct WaitingJob {
    /// An index into the snapshot's jobs.
    pub(super) job: usize,
    /// Nothing else has it yet. It is made in its final place, since a copy of thousands is megabytes.
    pub(super) finding: Arc<Finding>,
    pub(super) outlook: Outlook,
    pub(super) rests_on: Inputs,
    pub(super) lacks_input: bool,
    pub(super) absence: Absence,
    pub(super) started: Option<Timestamp>,
    pub(super) own_grant: Option<Timestamp>,
    /// When it joined the queue, and the latest grant to a job that had joined no later.
    pub(super) place: Option<Timestamp>,
    pub(super) grant_ahead: Option<Grant>,
    /// How much later a job may have joined, and still count as ahead of it.
    pub(super) order_slack: SignedDuration,
    /// Nothing is in its way, and the scheduler should have placed it by then.
    pub(super) starts_by: Option<Timestamp>,
    /// The wait is expected until then.
    pub(super) excused_until: Option<Timestamp>,
    /// It has the workers that it needs to do anything.
    pub(super) is_working: bool,
    /// It works, but with so few that it is degraded if that lasts.
    pub(super) is_short: bool,
    pub(super) is_replicated: bool,
    pub(super) budget: SignedDuration,
    pub(super) impossible_after: SignedDuration,
    pub(super) severity: Option<Severity>,
    /// Set while it is only queued: the line that it stands in, and its priority there.
    pub(super) line: Option<(Line, i32)>,
}

/// The jobs that wait for the same thing.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Line {
    Pool(Name),
    Group(Name),
    Queue(Name),
}

impl WaitingJob {
    pub(super) fn finding_mut(&mut self) -> &mut Finding {
        Arc::make_mut(&mut self.finding)
    }

    pub(super) fn is_about_to_start(&self, now: Timestamp) -> bool {
        self.starts_by.is_some_and(|by| now < by)
    }
}

/// What blocks each waiting job now.
pub fn diagnose(snapshot: &Arc<Snapshot>, policy: &Policy, now: Timestamp) -> Vec<WaitingJob> {
    let waiting: Vec<_> =
        snapshot.jobs.iter().enumerate().filter_map(|(at, job)| Some((at, job.demand.as_deref()?))).collect();
    if waiting.is_empty() {
        return Vec::new();
    }
    let analysis = Arc::new(Analysis::new(snapshot.clone()));
    let mut step = Step::new(&analysis, policy, now);
    let mut found = Vec::with_capacity(waiting.len());
    found.extend(waiting.iter().enumerate().filter_map(|(turn, &(at, demand))| {
        prefetch_coming(snapshot, &waiting[turn + 1..]);
        Some(step.conclude(at, demand, obstacle::of_job(&analysis, at, demand)))
            .filter(|found| !demand.only_if_impossible || found.outlook == Outlook::Never)
    }));
    if found.len() <= MOST_EXPLAINED_AT_ONCE {
        for finding in found.iter_mut().map(WaitingJob::finding_mut) {
            finding.explanation = finding.explanation.written();
        }
    }
    found
}

/// A job's demand says where its other parts are, so that is loaded a turn before they are.
fn prefetch_coming(snapshot: &Snapshot, coming: &[(usize, &Demand)]) {
    let [(next, demand), (after, later_demand), ..] = *coming else { return };
    prefetch(&snapshot.jobs[after]);
    prefetch(later_demand);
    let job = &snapshot.jobs[next];
    [&job.id, &job.name].into_iter().chain(demand.waiting.first()).for_each(|name| prefetch(&**name));
    prefetch(&*job.holdings);
    prefetch(&*demand.asks);
    prefetch(&*demand.blockers);
}

/// On nodes, or set aside for it by a queue.
fn held_idle(job: &Job) -> Option<Resources> {
    if job.is_working() {
        return None;
    }
    let mut held = job.held();
    job.reservation.iter().for_each(|reserved| held.raise_to(&reserved.resources));
    (!held.is_empty()).then_some(held)
}

pub(super) struct Step<'a> {
    analysis: &'a Arc<Analysis>,
    grants: GrantIndex<'a>,
    hasher: FixedState,
    policy: &'a Policy,
    now: Timestamp,
}

impl<'a> Step<'a> {
    pub(super) fn new(analysis: &'a Arc<Analysis>, policy: &'a Policy, now: Timestamp) -> Self {
        let earliest = now.checked_sub(policy.longest_budget() + policy.hold()).unwrap_or(Timestamp::MIN);
        let grants = GrantIndex::new(&analysis.capacity, earliest);
        Self { analysis, grants, hasher: FixedState::default(), policy, now }
    }

    /// `obstacles` has the deciding one first.
    pub(super) fn conclude(&mut self, at: usize, demand: &Demand, obstacles: Vec<Obstacle>) -> WaitingJob {
        let (snapshot, policy, now) = (self.analysis.snapshot(), self.policy, self.now);
        let job = &snapshot.jobs[at];
        let Obstacle { kind, cause, confidence, outlook, ref shortfall, ask } = obstacles[0];
        let (ask, stated) = (
            demand.asks.get(ask),
            if let Kind::Stated(at) = kind { Some(&demand.blockers[at]) } else { None },
        );

        let is_outranked = cause.is_lack_of_room() && ask.is_some_and(|ask| ask.priority < 0);
        let excuse = demand
            .excuse
            .as_ref()
            .map(|(_, until)| until.unwrap_or(Timestamp::MAX))
            .filter(|until| now < *until);
        let began = demand
            .since
            .or(demand.started)
            .filter(|_| matches!(kind, Kind::Fits | Kind::Unexplained) && !demand.asks.is_empty());
        let subject = policy::Subject { system: snapshot.system, job, demand, cause };
        let (budget, severity) = policy.budget(&subject);
        let order_slack = if snapshot.keeps_queue_order { SignedDuration::ZERO } else { budget / 2 };
        let grant_ahead = self.grant_ahead(demand, &obstacles, order_slack);

        let own_inputs = match kind {
            Kind::Capped(cap) | Kind::Deadlocked { scope: Scope::Cap(cap), .. } => {
                &[snapshot.caps[cap].input][..]
            }
            _ => stated.map_or(&[Input::API][..], |blocker| &blocker.rests_on),
        };
        let former_keys = job.qualified_id.iter().map(|_| &job.id).chain(&demand.former_keys);
        let (analysis, is_excused) = (self.analysis.clone(), excuse.is_some());
        let pool = demand
            .pool
            .clone()
            .or_else(|| self.analysis.capacity.main_pool(ask?))
            .unwrap_or_else(default_pool);
        let is_only_queued =
            cause.is_queueing() && outlook == Outlook::MayClear && !job.is_working() && !is_excused;
        let line = match (&demand.queue, cause) {
            (Some(queue), _) => Line::Queue(queue.clone()),
            (None, Cause::Quota | Cause::AmLimit) => Line::Group(job.group.clone()),
            _ => Line::Pool(pool.clone()),
        };
        let obstacle = match (kind, stated) {
            (_, Some(blocker)) => self.hasher.hash_one(&blocker.summary),
            (Kind::Capped(cap) | Kind::Deadlocked { scope: Scope::Cap(cap), .. }, _) => {
                self.hasher.hash_one(cap)
            }
            (Kind::NoRoom | Kind::Deadlocked { .. }, _) => self.hasher.hash_one(&pool),
            _ => self.hasher.hash_one(ask.map(|ask| (ask.eligibility, &ask.resources, ask.least))),
        };
        let finding = Finding {
            id: workload::finding_id(snapshot.system, job.key()),
            former_ids: former_keys.map(|key| workload::finding_id(snapshot.system, key)).collect(),
            system: snapshot.system,
            cause,
            state: State::Waiting,
            confidence: if demand.doubt.is_some() { Confidence::Likely } else { confidence },
            severity: None,
            former_alert: None,
            stale: false,
            ignored: policy.ignores(&subject, now),
            pool,
            team: policy.team(&subject),
            job: (!job.id.is_empty()).then(|| job.reference()),
            workload: demand.workload.clone().unwrap_or_else(|| workload::of(&job.name)),
            since: demand.since,
            resource: shortfall
                .as_ref()
                .map(|short| short.resource.clone())
                .or_else(|| stated?.resource.clone()),
            // Without what the nodes hold, the room on them is unknown.
            shortfall: shortfall
                .clone()
                .filter(|_| kind != Kind::TooLarge || snapshot.node_detail == NodeDetail::Full),
            workers: (demand.wanted > 0).then(|| Workers {
                running: job.workers,
                wanted: job.workers.saturating_add(demand.wanted),
                minimum: demand.scaling.minimum(),
            }),
            queue: None,
            waiting: demand.waiting.iter().take(explanation::MOST_WAITING_NAMED).cloned().collect(),
            held_idle: held_idle(job).map(Box::new),
            obstacle,
            explanation: LazyExplanation::Deferred(Arc::new(move || {
                explanation::write(&analysis, at, &obstacles, is_excused, is_outranked)
            })),
        };
        let is_replicated = demand.scaling == Scaling::Replicated;
        WaitingJob {
            job: at,
            finding: Arc::new(finding),
            outlook: if demand.may_clear { Outlook::MayClear } else { outlook },
            rests_on: own_inputs.iter().chain(&demand.rests_on).copied().collect(),
            lacks_input: demand.lacks_input,
            absence: demand.absence,
            started: demand.started,
            own_grant: demand.last_grant,
            place: demand.queued.or(demand.since),
            grant_ahead,
            order_slack,
            starts_by: began.and_then(|began| began.checked_add(USUAL_WAIT).ok()),
            excused_until: is_outranked.then_some(Timestamp::MAX).or(excuse),
            is_working: job.is_working(),
            is_short: job.is_working()
                && if is_replicated { demand.wanted > 0 } else { self.has_under_half(job, demand) },
            is_replicated,
            budget,
            impossible_after: policy.impossible_after(&subject),
            severity,
            line: is_only_queued.then(|| (line, ask.map_or(0, |ask| ask.priority))),
        }
    }

    /// Half is of what it wants, or of what its pool and caps could hold if that is less: dynamic allocation
    /// asks without bound. If they could hold none of what it asks for, they are no measure of it.
    fn has_under_half(&self, job: &Job, demand: &Demand) -> bool {
        let double = job.workers.saturating_mul(2);
        let could_hold = |ask| self.analysis.capacity.copies_when_alone(job, ask, double.saturating_add(1));
        job.workers < demand.wanted
            && demand.asks.iter().map(could_hold).max().is_none_or(|most| most == 0 || most > double)
    }

    /// For a job that stands in a queue, the latest grant to one ahead of it.
    fn grant_ahead(
        &mut self,
        demand: &Demand,
        obstacles: &[Obstacle],
        slack: SignedDuration,
    ) -> Option<Grant> {
        // A pool that cannot grow may still be draining its queue, and so may one that a rollout waits for.
        let may_also_queue = matches!(obstacles[0].cause, Cause::AutoscalerBlocked | Cause::RolloutBlocked);
        let queue = obstacles
            .iter()
            .take(if may_also_queue { usize::MAX } else { 1 })
            .find(|obstacle| obstacle.cause.is_queueing())?;
        let (ask, place) =
            (demand.asks.get(queue.ask)?, demand.queued.or(demand.since)?.checked_add(slack).ok()?);
        match queue.cause {
            Cause::Quota | Cause::AmLimit => self.grants.ahead_under_caps(ask, place),
            _ => self.grants.ahead_on_nodes(ask, place),
        }
    }
}
