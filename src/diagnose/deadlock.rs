//! Coordinators that hold the room their own workers need.
//!
//! Start from every job that has a coordinator, no worker, and an unmet ask. Suppose that all
//! else finishes. A job whose ask then fits will finish too, so drop it and look again. Those
//! left can never start a worker, on whichever pool or under whichever cap they wait.

use super::ledger::{Ledger, deduct};
use crate::model::{Ask, Confidence, Holding, Job, Resources, Role, Sight};

pub struct Deadlock {
    /// Holds even if long-running services end.
    certain: Knot,
    /// Holds for as long as they stay.
    lasting: Knot,
}

pub struct Knot {
    /// Indexes of the jobs that cannot finish, sorted.
    pub jobs: Vec<usize>,
    /// Each node's room if these jobs were the ones to go.
    room_without: Vec<Resources>,
    /// Each node's room once everything else has gone.
    room: Vec<Resources>,
    /// What these jobs use of each cap.
    pub cap_use: Vec<Resources>,
}

/// Where an ask is shut out.
#[derive(Clone, Copy)]
pub enum Scope {
    Nodes,
    Cap(usize),
}

impl Deadlock {
    pub fn find(ledger: &Ledger) -> Self {
        let jobs = &ledger.snapshot.jobs;
        let full_sight = ledger.snapshot.sight == Sight::Full;
        let starved: Vec<_> = (0..jobs.len()).filter(|at| full_sight && is_starved(&jobs[*at])).collect();
        let mut beside_services = ledger.empty.clone();
        deduct(
            &mut beside_services,
            jobs.iter().flat_map(|job| &job.holdings).filter(|h| h.role == Role::Service),
        );
        let mut with_launchers = [starved.clone(), idle_launchers(jobs)].concat();
        with_launchers.sort_unstable();
        Self {
            certain: Knot::tighten(ledger, starved, ledger.empty.clone()),
            lasting: Knot::tighten(ledger, with_launchers, beside_services),
        }
    }

    /// The deadlock that this job is in or, if its coordinator is still to start, behind.
    pub fn holding_back(&self, ledger: &Ledger, job: usize, ask: &Ask) -> Option<(&Knot, Scope, Confidence)> {
        [(&self.certain, Confidence::Proven), (&self.lasting, Confidence::Likely)].into_iter().find_map(
            |(knot, confidence)| {
                let involved = ask.role == Role::Coordinator || knot.jobs.binary_search(&job).is_ok();
                let scope = (involved && !knot.jobs.is_empty()).then(|| knot.shuts_out(ledger, ask))??;
                Some((knot, scope, confidence))
            },
        )
    }
}

impl Knot {
    fn tighten(ledger: &Ledger, jobs: Vec<usize>, room_without: Vec<Resources>) -> Self {
        let snapshot = ledger.snapshot;
        let mut knot = Self { jobs, room: Vec::new(), room_without, cap_use: Vec::new() };
        loop {
            knot.room.clone_from(&knot.room_without);
            knot.cap_use = vec![Resources::default(); snapshot.caps.len()];
            for job in knot.jobs.iter().map(|at| &snapshot.jobs[*at]) {
                deduct(&mut knot.room, coordinators(job));
                let held = coordinators(job).map(|holding| &holding.resources).sum();
                job.caps.iter().for_each(|cap| knot.cap_use[*cap] += &held);
            }
            let can_finish =
                |at: &usize| asks(&snapshot.jobs[*at]).iter().any(|ask| knot.admits(ledger, ask));
            let left: Vec<_> = knot.jobs.iter().copied().filter(|at| !can_finish(at)).collect();
            if left.len() == knot.jobs.len() {
                return knot;
            }
            knot.jobs = left;
        }
    }

    fn admits(&self, ledger: &Ledger, ask: &Ask) -> bool {
        fits_somewhere(ask, &self.room) && self.refusing_cap(ledger, ask).is_none()
    }

    fn refusing_cap(&self, ledger: &Ledger, ask: &Ask) -> Option<usize> {
        let caps = &ledger.snapshot.caps;
        ask.caps.iter().copied().find(|cap| caps[*cap].refuses(&ask.resources, &self.cap_use[*cap]).is_some())
    }

    /// Only where these jobs make the difference: an ask too large in any case has another cause.
    fn shuts_out(&self, ledger: &Ledger, ask: &Ask) -> Option<Scope> {
        if !fits_somewhere(ask, &self.room) {
            return fits_somewhere(ask, &self.room_without).then_some(Scope::Nodes);
        }
        let cap = self.refusing_cap(ledger, ask)?;
        ledger.snapshot.caps[cap]
            .refuses(&ask.resources, &Resources::default())
            .is_none()
            .then_some(Scope::Cap(cap))
    }

    /// The jobs that hold room in `scope`, each with its coordinator's size. The newest first.
    pub fn holders(&self, ledger: &Ledger, ask: &Ask, scope: Scope) -> Vec<(usize, Resources)> {
        let jobs = &ledger.snapshot.jobs;
        let eligible = |held: &Holding| {
            held.place.node().is_some_and(|node| ask.eligibility.nodes.binary_search(&node).is_ok())
        };
        let in_scope = |at: &usize| match scope {
            Scope::Nodes => coordinators(&jobs[*at]).any(eligible),
            Scope::Cap(cap) => jobs[*at].caps.contains(&cap),
        };
        let mut holders: Vec<_> = self.jobs.iter().copied().filter(in_scope).collect();
        holders.sort_by_key(|at| std::cmp::Reverse(coordinators(&jobs[*at]).map(|held| held.granted).max()));
        holders
            .into_iter()
            .map(|at| (at, coordinators(&jobs[at]).map(|held| &held.resources).sum()))
            .collect()
    }
}

fn fits_somewhere(ask: &Ask, room: &[Resources]) -> bool {
    ask.eligibility.nodes.iter().any(|node| ask.resources.fits_in(&room[*node]))
}

fn asks(job: &Job) -> &[Ask] {
    job.demand.as_ref().map_or(&[], |demand| &demand.asks)
}

pub fn coordinators(job: &Job) -> impl Iterator<Item = &Holding> {
    job.holdings.iter().filter(|holding| matches!(holding.role, Role::Coordinator | Role::Launcher))
}

fn is_starved(job: &Job) -> bool {
    !asks(job).is_empty() && job.workers == 0 && coordinators(job).next().is_some()
}

/// Launchers in groups where nothing else is at work, so that what they wait for is waiting too.
fn idle_launchers(jobs: &[Job]) -> Vec<usize> {
    let launches = |job: &Job| job.holdings.iter().any(|holding| holding.role == Role::Launcher);
    let at_work =
        |job: &Job| !launches(job) && (job.workers > 0 || asks(job).is_empty() && !job.holdings.is_empty());
    let idle = |job: &Job| !jobs.iter().any(|other| other.group == job.group && at_work(other));
    (0..jobs.len())
        .filter(|at| launches(&jobs[*at]) && asks(&jobs[*at]).is_empty() && idle(&jobs[*at]))
        .collect()
}
