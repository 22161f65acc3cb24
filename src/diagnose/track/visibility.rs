//! What one snapshot can and cannot say about an earlier finding.

use foldhash::HashSet;
use jiff::{SignedDuration, Timestamp};

use crate::diagnose::waiting::WaitingJob;
use crate::model::{Absence, Cause, Finding, Input, Inputs, Job, JobList, Name, Snapshot, SourceKind};

/// Airflow waits five minutes before it tries a task again.
const HOLDS_BETWEEN_RETRIES: i32 = 6;

pub struct Visibility<'a> {
    snapshot: &'a Snapshot,
    down: &'a [SourceKind],
    hidden: HashSet<&'a Name>,
    /// A new master has just taken over, and may not yet know every job and node.
    is_recovering: bool,
}

/// What a finding rested on when it was last confirmed.
#[derive(Clone)]
pub struct Basis {
    inputs: Inputs,
    job_list: JobList,
    absence: Absence,
    workers: u32,
    holdings: usize,
    is_admitted: bool,
}

impl Basis {
    /// Whether the job has since been given something.
    pub fn has_gained(&self, job: &Job) -> bool {
        job.workers > self.workers
            || job.holdings.len() > self.holdings
            || job.reservation.is_some() && !self.is_admitted
    }

    /// For how long its absence may only be a gap. None if its id is never used again.
    pub fn longest_gap(&self, hold: SignedDuration) -> Option<SignedDuration> {
        Some(self.absence.returns_within?.max(if self.absence.is_retried {
            hold * HOLDS_BETWEEN_RETRIES
        } else {
            hold
        }))
    }

    /// Whether the job has got its first worker. That ends any finding but one about wasted grants.
    pub fn has_started(&self, finding: &Finding, job: &Job) -> bool {
        self.workers == 0 && job.workers > 0 && finding.cause != Cause::OverAllocation
    }

    pub fn with_inputs_of(self, earlier: &Self) -> Self {
        let mut inputs = Inputs::from_iter(self.inputs.iter().chain(&earlier.inputs).copied());
        inputs.sort_unstable();
        inputs.dedup();
        Self { inputs, ..self }
    }
}

impl<'a> Visibility<'a> {
    pub fn new(snapshot: &'a Snapshot, down: &'a [SourceKind], hold: SignedDuration, now: Timestamp) -> Self {
        let is_recovering = snapshot.failed_over.is_some_and(|at| now.duration_since(at) < hold);
        Self { snapshot, down, hidden: snapshot.hidden.iter().collect(), is_recovering }
    }

    /// Whether the main source is readable: the API, or the log where there is no API.
    pub fn sees_cluster(&self) -> bool {
        let only_log_is_down = self.down == [SourceKind::Log] && self.snapshot.job_list != JobList::Absent;
        (self.down.is_empty() || only_log_is_down) && !self.is_recovering
    }

    pub fn sees_everything(&self) -> bool {
        self.down.is_empty() && self.snapshot.unreadable.is_empty() && !self.is_recovering
    }

    pub fn lacks_any(&self, inputs: &[Input]) -> bool {
        inputs
            .iter()
            .any(|input| self.down.contains(&input.source) || self.snapshot.unreadable.contains(input))
    }

    pub fn basis_of(&self, waiting: &WaitingJob, job: &Job) -> Basis {
        Basis {
            // The job's name and group, and so its alert's labels, come from the API if there is one.
            inputs: waiting
                .rests_on
                .iter()
                .copied()
                .chain((self.snapshot.job_list != JobList::Absent).then_some(Input::API))
                .collect(),
            job_list: self.snapshot.job_list,
            absence: waiting.absence,
            workers: job.workers,
            holdings: job.holdings.len(),
            is_admitted: job.reservation.is_some(),
        }
    }

    /// Whether the finding could still hold without this snapshot showing it. `job` is its job, if listed.
    pub fn cannot_confirm(&self, finding: &Finding, basis: &Basis, job: Option<&Job>) -> bool {
        let is_hidden = finding.job.as_ref().is_some_and(|job| self.hidden.contains(&job.id));
        // The API has begun to leave jobs out, so this one may only be hidden. A stall is kept for that, but
        // `over_allocation` is not.
        let dropped_from_list = job.is_none()
            && finding.cause != Cause::OverAllocation
            && (basis.job_list, self.snapshot.job_list) == (JobList::Whole, JobList::Partial);
        let is_between_pods = job.is_none_or(|job| job.demand.is_none() && !basis.has_gained(job));
        let successor_is_unseen =
            is_between_pods && self.lacks_any(basis.absence.successor_shown_by.as_slice());
        if self.is_recovering || is_hidden || dropped_from_list || successor_is_unseen {
            return true;
        }
        // If the API shows that the job has ended or started, its other inputs are not needed.
        let is_over = match job {
            None => self.snapshot.job_list != JobList::Absent && !basis.absence.may_be_unlisted,
            Some(job) => basis.has_started(finding, job),
        };
        !is_over && self.lacks_any(&basis.inputs)
    }
}
