//! How many members a rule over domains lets be placed, given what each node could take.

use std::collections::BTreeMap;

use crate::model::{DomainLimit, DomainRule};

/// `room` gives nodes with how many members each has room for.
pub fn copies(rule: &DomainRule, room: &[(usize, u32)]) -> u32 {
    let (mut by_domain, mut unlimited) = (BTreeMap::<u32, u64>::new(), 0);
    for &(node, copies) in room {
        *rule.domain_of[node].map_or(&mut unlimited, |domain| by_domain.entry(domain).or_default()) +=
            u64::from(copies);
    }
    let limited = match &rule.limit {
        DomainLimit::OnlyOne => return u32::from(!room.is_empty()),
        DomainLimit::OneEach => by_domain.len() as u64,
        DomainLimit::AllInOne => by_domain.into_values().max().unwrap_or(0),
        DomainLimit::Skew { most, domains, counts, .. } => {
            // Each domain's count now, and what it would be if all its room were used.
            let mut spans: BTreeMap<_, _> = by_domain.into_iter().map(|(at, room)| (at, (0, room))).collect();
            for &(domain, count) in counts {
                let span = spans.entry(domain).or_default();
                *span = (u64::from(count), span.1 + u64::from(count));
            }
            let fewest = spans.values().map(|span| span.1).min().filter(|_| spans.len() >= *domains);
            let ceiling = fewest.unwrap_or(0) + u64::from(*most);
            spans.values().map(|(now, full)| ceiling.min(*full).saturating_sub(*now)).sum()
        }
    };
    (limited + unlimited).try_into().unwrap_or(u32::MAX)
}
