//! From snapshots to a report, in two pure steps: [`diagnose`] says what blocks each job now, and a
//! [`Tracker`] owns the clocks. No system is named here.

mod analysis;
mod deadlock;
mod explanation;
mod fixes;
mod obstacle;
pub mod policy;
mod priority;
mod report;
mod track;
mod waiting;
mod wording;
mod workload;

pub use report::{SystemReport, assemble};
pub use track::{Change, Tracker, Transition, judge_once};
pub use waiting::{WaitingJob, diagnose};
