//! The pods of one job: a Spark application, whatever one controller owns, or a pod by itself.

use jiff::Timestamp;

use super::pod::{Owner, Pod, Unbound};
use crate::model::{Demand, Holding, Job, Name, Place, Role};

pub struct Group<'a> {
    pub owner: &'a Owner,
    pub holdings: Vec<Holding>,
    pub workers: u32,
    /// Its pods that are not simply running.
    pub troubled: Vec<(&'a Name, &'a Pod)>,
    pub last_bound: Option<Timestamp>,
    pub last_created: Option<Timestamp>,
}

impl<'a> Group<'a> {
    pub fn new(owner: &'a Owner) -> Self {
        Self {
            owner,
            holdings: Vec::new(),
            workers: 0,
            troubled: Vec::new(),
            last_bound: None,
            last_created: None,
        }
    }

    /// `node` is the index of the pod's node, if that is known.
    pub fn add(&mut self, key: &'a Name, pod: &'a Pod, node: Option<usize>) {
        // Pods come in no order, and a Spark driver knows more of the job than its executors.
        if pod.role == Role::Coordinator || self.owner.driver.is_none() && pod.owner.driver.is_some() {
            self.owner = &pod.owner;
        }
        (self.last_bound, self.last_created) =
            (self.last_bound.max(pod.bound), self.last_created.max(pod.created));
        self.troubled.extend(pod.trouble.is_some().then_some((key, pod)));
        if pod.node.is_some() {
            // A pod that is terminating holds its room, but will give it back.
            let role = if pod.terminating { Role::Worker } else { pod.role };
            self.workers += u32::from(!pod.terminating && role != Role::Coordinator);
            self.holdings.push(Holding {
                place: node.map_or(Place::Unknown, Place::Node),
                resources: (*pod.cost).clone(),
                role,
                asked: pod.created,
                granted: pod.bound,
            });
        }
    }

    pub fn unbound(&self) -> impl Iterator<Item = (&'a Name, &'a Pod, &'a Unbound)> {
        self.troubled.iter().filter_map(|(key, pod)| Some((*key, *pod, pod.unbound()?)))
    }

    pub fn into_job(self, demand: Option<Demand>) -> Job {
        let Owner { key, kind, namespace, name, driver, .. } = self.owner;
        Job {
            qualified_id: (self.owner.subject() != &**key).then(|| key.clone()),
            kind: kind.clone(),
            id: driver
                .as_ref()
                .map_or_else(|| self.owner.subject().into(), |driver| format!("{namespace}/{driver}").into()),
            name: name.clone(),
            group: namespace.clone(),
            holdings: self.holdings,
            workers: self.workers,
            caps: Vec::new(),
            demand: demand.map(Box::new),
        }
    }
}
