//! Jobs that hold the room which they, or others like them, need in order to work.
//!
//! Start from every job that holds something and cannot work: a coordinator with no worker, or a gang
//! below its minimum. Suppose that all else finishes. A job whose asks then fit will finish too, so drop
//! it and look again. Those left can never start, on whichever pool or under whichever cap they wait.

mod search;
mod set;

use foldhash::HashSet;
pub use set::{DeadlockedSet, Scope, stuck_holdings};

use crate::fit::{CapacityIndex, RoomIndex};
use crate::model::{Ask, Confidence, Job, NodeDetail, Role};

pub struct Deadlocks {
    /// The jobs that stay deadlocked even if long-running services end. These are `proven`.
    certain: Option<DeadlockedSet>,
    /// The jobs that are deadlocked while services and idle launchers keep their room. These are `likely`.
    lasting: Option<DeadlockedSet>,
}

impl Deadlocks {
    pub fn find(capacity: &CapacityIndex) -> Self {
        let jobs = &capacity.snapshot.jobs;
        let (mut starved, mut launchers, mut others) = (Vec::new(), Vec::new(), Vec::new());
        for (at, job) in jobs.iter().enumerate() {
            let asks = !job.asks().is_empty();
            if asks && !job.is_working() && stuck_holdings(job).next().is_some() {
                starved.push(at);
            } else {
                others.push(job);
                launchers.extend((!asks && only_launches(job)).then_some(at));
            }
        }
        keep_idle(&mut launchers, jobs);
        if capacity.snapshot.node_detail != NodeDetail::Full || starved.is_empty() && launchers.is_empty() {
            return Self { certain: None, lasting: None };
        }
        let (mut beside_services, mut has_services) = (capacity.empty.all().to_vec(), false);
        for service in others.iter().flat_map(|job| &job.holdings).filter(|held| held.role == Role::Service) {
            service.place.node().into_iter().for_each(|node| beside_services[node] -= &service.resources);
            has_services = true;
        }
        let lasting = (has_services || !launchers.is_empty()).then(|| {
            search::deadlocked(
                capacity,
                &[&starved[..], &launchers].concat(),
                RoomIndex::new(beside_services),
            )
        });
        let certain = search::deadlocked(capacity, &starved, RoomIndex::new(capacity.empty.all().to_vec()));
        Self { certain, lasting: lasting.flatten() }
    }

    pub fn set(&self, confidence: Confidence) -> Option<&DeadlockedSet> {
        match confidence {
            Confidence::Proven => self.certain.as_ref(),
            Confidence::Likely => self.lasting.as_ref(),
        }
    }

    /// Where a deadlock keeps `ask` waiting, and how sure that is. The job is either one of the deadlocked, or
    /// a pending coordinator or gang that needs the room which they hold.
    pub fn holding_back(
        &self,
        capacity: &CapacityIndex,
        job: usize,
        ask: &Ask,
    ) -> Option<(Scope, Confidence)> {
        [Confidence::Proven, Confidence::Likely].into_iter().find_map(|confidence| {
            let set = self
                .set(confidence)
                .filter(|set| ask.role == Role::Coordinator || ask.least > 1 || set.contains(job))?;
            Some((set.shuts_out(capacity, ask)?, confidence))
        })
    }
}

fn only_launches(job: &Job) -> bool {
    job.workers == 0 && job.holdings.iter().any(|holding| holding.role == Role::Launcher)
}

/// Keeps the launchers in groups where no other job is running. The jobs that they launched must then be
/// waiting, so the launchers will not end.
fn keep_idle(launchers: &mut Vec<usize>, jobs: &[Job]) {
    if !launchers.is_empty() {
        let at_work = |job: &&Job| {
            !only_launches(job) && (job.workers > 0 || job.asks().is_empty() && !job.holdings.is_empty())
        };
        let busy: HashSet<_> = jobs.iter().filter(at_work).map(|job| &job.group).collect();
        launchers.retain(|at| !busy.contains(&jobs[*at].group));
    }
}
