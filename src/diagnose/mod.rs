//! From snapshots to a report, in two pure steps: [`diagnose`] says what blocks each job now,
//! and a [`Tracker`] owns the clocks.

mod blockers;
mod deadlock;
mod fit;
mod fixes;
pub mod headroom;
mod ledger;
pub mod policy;
mod report;
mod track;
mod workload;

use jiff::{SignedDuration, Timestamp};

pub use report::{SystemReport, assemble};
pub use track::{Change, Tracker, Transition, judge_once};

use crate::model::{
    Amounts, Ask, Blocker, Cause, Confidence, DEFAULT_POOL, Demand, Evidence, Finding, Holder, Input, Job,
    JobRef, Outlook, Severity, Sight, Snapshot, State, words,
};
use deadlock::Deadlock;
use ledger::{Grant, Ledger};
use policy::Policy;

const MOST_WAITING_NAMED: usize = 20;
/// Within this, an ask that nothing blocks is simply on its way through the scheduler.
const USUAL_WAIT: SignedDuration = SignedDuration::from_secs(30);

/// What blocks one job now. Its finding has no state until a clock has been read.
#[derive(Clone)]
pub struct Blocked {
    /// An index into the snapshot's jobs.
    job: usize,
    finding: Finding,
    outlook: Outlook,
    rests_on: Vec<Input>,
    lacks_input: bool,
    started: Option<Timestamp>,
    own_grant: Option<Timestamp>,
    /// When it joined the queue, and the latest grant to a job that had joined no later.
    place: Option<Timestamp>,
    grant_ahead: Option<Grant>,
    /// Nothing is in its way, and the scheduler should have placed it by then.
    starts_by: Option<Timestamp>,
    /// The wait is expected until then.
    excused_until: Option<Timestamp>,
    workers: u32,
    wanted: u32,
    budget: SignedDuration,
    impossible_after: SignedDuration,
    severity: Option<Severity>,
}

impl Blocked {
    fn is_under_half(&self) -> bool {
        self.workers > 0 && self.workers < self.wanted
    }

    fn is_about_to_start(&self, now: Timestamp) -> bool {
        self.starts_by.is_some_and(|by| now < by)
    }
}

pub fn diagnose(snapshot: &Snapshot, policy: &Policy, now: Timestamp) -> Vec<Blocked> {
    if snapshot.jobs.iter().all(|job| job.demand.is_none()) {
        return Vec::new();
    }
    let ledger = Ledger::new(snapshot);
    let deadlock = Deadlock::find(&ledger);
    let waiting =
        snapshot.jobs.iter().enumerate().filter_map(|(at, job)| Some((at, job, job.demand.as_deref()?)));
    waiting
        .map(|(at, job, demand)| {
            let mut case = Case {
                ledger: &ledger,
                job,
                demand,
                blockers: Vec::new(),
                notes: Vec::new(),
                unexplained: false,
            };
            case.gather(at, &deadlock);
            case.conclude(at, policy, now)
        })
        .collect()
}

/// Everything found against one job, before one cause is chosen.
struct Case<'a> {
    ledger: &'a Ledger<'a>,
    job: &'a Job,
    demand: &'a Demand,
    blockers: Vec<(Blocker, Option<&'a Ask>)>,
    notes: Vec<Evidence>,
    /// Nothing was found in its way.
    unexplained: bool,
}

impl Case<'_> {
    fn gather(&mut self, at: usize, deadlock: &Deadlock) {
        for ask in &self.demand.asks {
            let found = blockers::of_ask(self.ledger, deadlock, at, ask);
            if found.is_empty() {
                self.notes.extend(blockers::room_for(self.ledger, ask));
            }
            self.blockers.extend(found.into_iter().map(|blocker| (blocker, Some(ask))));
        }
        let first_ask = self.demand.asks.first();
        self.blockers.extend(self.demand.blockers.iter().map(|blocker| (blocker.clone(), first_ask)));
        // A working job that wants more is ordinary; that it wastes grants is the news.
        let working = self.job.workers > 0;
        self.blockers.sort_by_key(|(blocker, _)| {
            (!(working && blocker.cause == Cause::OverAllocation), blocker.cause)
        });
        self.blockers.dedup_by_key(|(blocker, _)| blocker.cause);
        if self.blockers.is_empty() {
            self.unexplained = true;
            let summary = match &self.demand.excuse {
                Some((excuse, _)) => excuse.as_str(),
                None => "It waits, and nothing that schedwatch can see explains why.",
            };
            self.blockers.push((Blocker::new(Cause::Unknown, Confidence::Likely, summary), first_ask));
        }
    }

    fn conclude(mut self, at: usize, policy: &Policy, now: Timestamp) -> Blocked {
        let Self { ledger, job, demand, .. } = self;
        let snapshot = ledger.snapshot;
        let (blocker, ask) = self.blockers.remove(0);
        // A pool that cannot grow may still be draining its queue.
        let queueing = blocker.cause.is_queueing()
            || blocker.cause == Cause::AutoscalerBlocked
                && self.blockers.iter().any(|(b, _)| b.cause.is_queueing());
        let ahead = ask.filter(|_| queueing).and_then(|ask| ledger.last_grant_ahead(ask, &blocker, demand));
        let fit = ask.filter(|_| snapshot.sight > Sight::NoNodes).map(|ask| ledger.fit(ask));
        let closest = fit.as_ref().map_or(&blocker.nodes, |fit| &fit.closest);
        let pool = demand.pool.clone().or_else(|| ledger.pool(ask?));

        let excuse = demand.excuse.as_ref().filter(|(_, until)| until.is_none_or(|until| now < until));
        let began = demand.since.or(demand.started).filter(|_| self.unexplained && !demand.asks.is_empty());
        let about_to_start = began.and_then(|began| began.checked_add(USUAL_WAIT).ok());
        let mut evidence = blocker.evidence;
        evidence
            .extend(excuse.filter(|(why, _)| *why != blocker.summary).map(|(why, _)| Evidence::derived(why)));
        evidence.append(&mut self.notes);
        evidence.extend(demand.evidence.iter().cloned());
        evidence.extend(demand.doubt.iter().map(Evidence::derived));
        // "Insufficient" only repeats, less exactly, what the chosen cause says.
        let others = self.blockers.iter().filter(|(other, _)| other.cause != Cause::InsufficientResources);
        evidence.extend(
            others.map(|(other, _)| Evidence::derived(format!("Also {}: {}", other.cause, other.summary))),
        );

        let subject = policy::Subject { system: snapshot.system, job, demand, cause: blocker.cause };
        let (budget, severity) = policy.budget(&subject);
        let finding = Finding {
            id: workload::finding_id(snapshot.system, job.key()),
            former_ids: job
                .qualified_id
                .iter()
                .map(|_| workload::finding_id(snapshot.system, &job.id))
                .collect(),
            former_alert: None,
            system: snapshot.system,
            cause: blocker.cause,
            state: State::Waiting,
            confidence: if demand.doubt.is_some() { Confidence::Likely } else { blocker.confidence },
            severity: None,
            stale: false,
            ignored: policy.ignores(&subject, now),
            pool: pool.unwrap_or_else(|| DEFAULT_POOL.into()),
            team: policy.team(&subject),
            job: (!job.id.is_empty()).then(|| JobRef {
                id: job.id.clone(),
                name: job.name.clone(),
                group: job.group.clone(),
                kind: (!job.kind.is_empty()).then(|| job.kind.clone()),
            }),
            workload: workload::of(&job.name),
            waiting: demand.waiting.iter().take(MOST_WAITING_NAMED).cloned().collect(),
            since: demand.since,
            resource: blocker.resource,
            summary: words::clipped(&blocker.summary, 1000),
            asked: ask.map(|ask| Amounts::from(&ask.resources)),
            shortfall: blocker.shortfall,
            closest: closest.iter().map(|node| report::node(snapshot, &snapshot.nodes[*node])).collect(),
            evidence,
            holders: blocker
                .holders
                .iter()
                .map(|(at, held)| holder(&snapshot.jobs[*at], held.into()))
                .collect(),
            fixes: blocker.fixes,
            confirm: demand.confirm.clone(),
        };
        Blocked {
            finding,
            outlook: if demand.may_clear { Outlook::MayClear } else { blocker.outlook },
            job: at,
            rests_on: [blocker.rests_on, demand.rests_on.clone()].concat(),
            lacks_input: demand.lacks_input,
            started: demand.started,
            own_grant: demand.last_grant,
            place: demand.queued.or(demand.since),
            grant_ahead: ahead,
            starts_by: about_to_start,
            excused_until: excuse.map(|(_, until)| until.unwrap_or(Timestamp::MAX)),
            workers: job.workers,
            wanted: demand.wanted,
            budget,
            impossible_after: policy.impossible_after(&subject),
            severity,
        }
    }
}

fn holder(job: &Job, held: Amounts) -> Holder {
    let since = job.holdings.iter().filter_map(|holding| holding.granted).min();
    Holder { job: job.id.clone(), name: job.name.clone(), held, since }
}
