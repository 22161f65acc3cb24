//! The inputs that a finding can rest on. A finding is never resolved by the loss of one.

use serde::Serialize;
use smallvec::SmallVec;
use strum::{Display, IntoStaticStr};

/// A source as a whole, or one part of an API that can fail by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Input {
    pub source: SourceKind,
    /// Such as `events` or `/jmx`.
    pub part: Option<&'static str>,
}

/// Seldom more than two, and every finding has such a list.
pub type Inputs = SmallVec<[Input; 2]>;

impl Input {
    pub const API: Self = Self { source: SourceKind::Api, part: None };
    pub const LOG: Self = Self { source: SourceKind::Log, part: None };

    pub const fn api(part: &'static str) -> Self {
        Self { source: SourceKind::Api, part: Some(part) }
    }
}

/// What it means that a job is missing from a snapshot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JobList {
    /// No API has listed the jobs. Only those that a log mentions are known.
    Absent,
    /// The API leaves some jobs out, so the job may only be hidden.
    Partial,
    /// The job has ended.
    Whole,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Display, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum SourceKind {
    Api,
    Log,
}
