//! One ask against every node that it may use. Totals mislead: only single nodes count.

use std::borrow::Cow;

use crate::model::{Eligibility, Resource, Resources};

const CLOSEST: usize = 5;

pub struct Fit {
    /// Nodes that could take it now.
    pub fitting: Vec<usize>,
    /// Whether some node could, with only its permanent residents.
    pub fits_when_empty: bool,
    pub closest: Vec<usize>,
    pub axes: Vec<Axis>,
}

/// One resource of the ask, across the eligible nodes.
pub struct Axis {
    pub resource: Resource,
    pub asked: i64,
    pub most_free: i64,
    pub most_when_empty: i64,
    pub total_free: i64,
    /// The most that is free on a node where everything else fits, and that node.
    pub most_alone: Option<(i64, usize)>,
}

/// What a node has free for this ask.
pub fn room<'a>(free: &'a [Resources], eligibility: &Eligibility, node: usize) -> Cow<'a, Resources> {
    match eligibility.withheld.binary_search_by_key(&node, |entry| entry.0) {
        Ok(at) => Cow::Owned(free[node].less(&eligibility.withheld[at].1)),
        Err(_) => Cow::Borrowed(&free[node]),
    }
}

impl Fit {
    pub fn new(ask: &Resources, eligibility: &Eligibility, free: &[Resources], empty: &[Resources]) -> Self {
        let axis = |(resource, asked)| Axis {
            resource,
            asked,
            most_free: 0,
            most_when_empty: 0,
            total_free: 0,
            most_alone: None,
        };
        let mut axes: Vec<_> = ask.iter().map(axis).collect();
        let (mut fitting, mut fits_when_empty) = (Vec::new(), false);
        let mut closest: Vec<(f64, usize)> = Vec::new();
        for &node in &eligibility.nodes {
            let room = room(free, eligibility, node);
            let short = axes.iter().filter(|axis| room.get(&axis.resource) < axis.asked).count();
            let mut unmet = 0.0;
            for axis in &mut axes {
                let free = room.get(&axis.resource).max(0);
                axis.most_free = axis.most_free.max(free);
                axis.most_when_empty = axis.most_when_empty.max(empty[node].get(&axis.resource));
                axis.total_free = axis.total_free.saturating_add(free);
                if short == usize::from(free < axis.asked) && axis.most_alone.is_none_or(|best| free > best.0)
                {
                    axis.most_alone = Some((free, node));
                }
                unmet += 1.0 - axis.share_of(free);
            }
            if short == 0 {
                fitting.push(node);
            }
            fits_when_empty = fits_when_empty || ask.fits_in(&empty[node]);
            if closest.get(CLOSEST - 1).is_none_or(|last| unmet < last.0) {
                closest.insert(closest.partition_point(|entry| entry.0 <= unmet), (unmet, node));
                closest.truncate(CLOSEST);
            }
        }
        Self { fitting, fits_when_empty, closest: closest.into_iter().map(|entry| entry.1).collect(), axes }
    }

    /// The resource to blame, and the most of it that is on offer. One that every node lacks
    /// comes first; otherwise each is free somewhere, and the closest node decides.
    pub fn scarcest(&self, closest_room: &Resources) -> Option<(&Axis, i64)> {
        let least = |amount: &dyn Fn(&Axis) -> i64| {
            let short = self.axes.iter().filter(|axis| amount(axis) < axis.asked);
            short.min_by(|a, b| a.share_of(amount(a)).total_cmp(&b.share_of(amount(b))))
        };
        let everywhere = least(&|axis| axis.most_when_empty).or_else(|| least(&|axis| axis.most_free));
        everywhere.map(|axis| (axis, axis.most_free)).or_else(|| {
            least(&|axis| closest_room.get(&axis.resource))
                .map(|axis| (axis, closest_room.get(&axis.resource).max(0)))
        })
    }
}

impl Axis {
    /// How much of the ask `amount` covers, from 0 to 1.
    fn share_of(&self, amount: i64) -> f64 {
        if amount >= self.asked { 1.0 } else { amount.max(0) as f64 / self.asked as f64 }
    }
}
