//! Anything that limits a group of jobs.

use smallvec::SmallVec;

use super::{Amounts, Cause, Fix, Input, Name, Resource, Resources};

/// Indexes into a snapshot's caps. Every job and ask has a few, so they are held inline.
pub type CapList = SmallVec<[usize; 4]>;

/// A quota, queue maximum, user limit or share for application masters.
pub struct Cap {
    /// Its label in the metrics: `root.etl`. None for one that is not exported, such as each user's limit.
    pub id: Option<Name>,
    pub cause: Cause,
    /// As it reads in a sentence: "the maximum of queue root.etl".
    pub name: String,
    /// An index into the snapshot's caps: the one that everything under this is also under.
    pub parent: Option<usize>,
    pub limit: Amounts,
    pub used: Resources,
    /// The unused part of a guarantee that it does not lend. No other cap under its ancestors may have that.
    pub kept: Resources,
    pub admission: Admission,
    /// Where its figures come from.
    pub input: Input,
    /// How to raise the limit on one resource to a given amount.
    pub raise: Raise,
}

type Raise = Box<dyn Fn(&Resource, i64) -> Fix + Send + Sync>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Admission {
    /// Usage with the ask must stay within the limit.
    Within,
    /// The same, but an ask is always let in when nothing is in use.
    WithinOrFirst,
    /// Anything is let in until usage has passed the limit.
    UntilExceeded,
}
