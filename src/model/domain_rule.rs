//! Rules by which a gang's members limit each other across groups of nodes, such as zones.

use std::sync::Arc;

use super::Fix;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct DomainRule {
    /// Each node's domain. The rule does not limit a node that is in none.
    pub domain_of: Arc<[Option<u32>]>,
    pub limit: DomainLimit,
    /// The subject of a sentence: "its spread over zones".
    pub name: String,
    /// The change that lifts it.
    pub remedy: Option<Fix>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum DomainLimit {
    /// As when all mount a claim that only one may use.
    OnlyOne,
    OneEach,
    AllInOne,
    /// No domain may get more than `most` ahead of the one that has fewest.
    Skew {
        most: u32,
        /// How many domains are compared. Any that has nothing and no room holds the fewest at zero.
        domains: usize,
        /// What each domain has already, for those that have any.
        counts: Vec<(u32, u32)>,
        /// The counts stay as they are when other work ends.
        is_lasting: bool,
    },
}
