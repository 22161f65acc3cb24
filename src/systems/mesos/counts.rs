//! The events that are counted for each framework.

use std::ops::{Index, IndexMut};

#[derive(Clone, Copy, Debug)]
pub enum Count {
    Sent,
    Declined,
    Accepted,
    Rescinded,
    Tasks,
    /// Launch operations. Unlike tasks, these never include what ran under an earlier master.
    Launches,
}

pub const COUNTS: usize = 6;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts(pub [u64; COUNTS]);

impl Index<Count> for Counts {
    type Output = u64;

    fn index(&self, count: Count) -> &u64 {
        &self.0[count as usize]
    }
}

impl IndexMut<Count> for Counts {
    fn index_mut(&mut self, count: Count) -> &mut u64 {
        &mut self.0[count as usize]
    }
}
