//! Quotas as caps. A pod that exists has been admitted, so they bear only on pods that are yet to be made.

use foldhash::HashMap;

use super::context::Context;
use crate::model::{Cap, CapList, Name};
use crate::systems::kubernetes::kind::Kind;
use crate::systems::kubernetes::pod::Template;
use crate::systems::kubernetes::quota;
use crate::systems::kubernetes::stored::limits::Quota;

#[derive(Default)]
pub struct Caps<'a> {
    pub made: Vec<Cap>,
    /// Each quota, with the indexes of its caps.
    by_namespace: HashMap<Name, Vec<(&'a Quota, std::ops::Range<usize>)>>,
}

impl<'a> Caps<'a> {
    /// Indexes of the caps that such a pod counts against.
    pub fn over(&mut self, context: &Context<'a>, pod: &Template) -> CapList {
        let quotas = self.by_namespace.entry(pod.namespace.clone()).or_insert_with(|| {
            let quotas =
                context.objects.in_namespace::<Quota>(Kind::ResourceQuota, &pod.namespace).into_iter();
            let with_caps = quotas.map(|(name, quota)| {
                let first = self.made.len();
                self.made.extend(quota::caps(&pod.namespace, name, quota));
                (quota, first..self.made.len())
            });
            with_caps.collect()
        });
        quotas.iter().filter(|(quota, _)| quota.covers(pod)).flat_map(|(_, caps)| caps.clone()).collect()
    }
}
