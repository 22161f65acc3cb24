//! The reference: places one copy at a time, with no index and nothing shared.

use schedwatch::model::{Admission, Role};

use super::cluster::{Ask, Cluster, Holding, Job, Size};

/// What each node has free and each cap has in use.
pub struct Usage<'a> {
    cluster: &'a Cluster,
    pub free: Vec<Size>,
    pub used: Vec<Size>,
}

pub fn fits_in(size: Size, room: Size) -> bool {
    (0..3).all(|axis| size[axis] == 0 || size[axis] <= room[axis])
}

pub fn plus(a: Size, b: Size, times: i64) -> Size {
    [0, 1, 2].map(|axis| a[axis] + b[axis] * times)
}

impl<'a> Usage<'a> {
    pub fn now(cluster: &'a Cluster) -> Self {
        Self::keeping(cluster, |_, _| true)
    }

    pub fn empty(cluster: &'a Cluster) -> Self {
        Self::keeping(cluster, |_, _| false)
    }

    /// Once everything has gone but the nodes' residents and the holdings that `stays` picks, given their job.
    pub fn keeping(cluster: &'a Cluster, stays: impl Fn(usize, &Holding) -> bool) -> Self {
        let mut free: Vec<_> = cluster.nodes.iter().map(|node| node.size).collect();
        let mut used = vec![[0; 3]; cluster.caps.len()];
        for (at, job) in cluster.jobs.iter().enumerate() {
            for held in job.holdings.iter().filter(|held| held.role == Role::Resident || stays(at, held)) {
                free[held.node] = plus(free[held.node], held.size, -1);
                cluster.caps_over(job).into_iter().for_each(|cap| used[cap] = plus(used[cap], held.size, 1));
            }
        }
        Self { cluster, free, used }
    }

    /// How many the nodes could take, up to `enough`.
    pub fn on_nodes(&self, ask: &Ask, enough: u32) -> u32 {
        let mut copies = 0;
        for (node, mut room) in self.cluster.nodes.iter().zip(self.free.iter().copied()) {
            while copies < enough && ask.may_use(node) && fits_in(ask.size, room) {
                (copies, room) = (copies + 1, plus(room, ask.size, -1));
                if ask.one_per_node {
                    break;
                }
            }
        }
        copies
    }

    pub fn nodes_hold(&self, ask: &Ask) -> bool {
        self.on_nodes(ask, ask.least) == ask.least
    }

    fn admits(&self, cap: usize, used: Size, size: Size) -> bool {
        let cap = &self.cluster.caps[cap];
        (0..3).filter(|axis| size[*axis] > 0).all(|axis| {
            cap.limit[axis].is_none_or(|limit| match cap.admission {
                Admission::Within => used[axis] + size[axis] <= limit,
                Admission::WithinOrFirst => used[axis] == 0 || used[axis] + size[axis] <= limit,
                Admission::UntilExceeded => used[axis] <= limit,
            })
        })
    }

    /// The caps that refuse the least that is of use, the nearest first.
    pub fn refusing(&self, job: &Job, ask: &Ask) -> Vec<usize> {
        let size = plus([0; 3], ask.size, ask.least.into());
        self.cluster
            .caps_over(job)
            .into_iter()
            .filter(|cap| !self.admits(*cap, self.used[*cap], size))
            .collect()
    }

    pub fn starts(&self, job: &Job, ask: &Ask) -> bool {
        self.nodes_hold(ask) && self.refusing(job, ask).is_empty()
    }

    /// How many of its count the nodes and every cap would take, one after another.
    pub fn copies(&self, job: &Job, ask: &Ask) -> u32 {
        let is_admitted = |earlier: &u32| {
            let admits = |cap| self.admits(cap, plus(self.used[cap], ask.size, (*earlier).into()), ask.size);
            self.cluster.caps_over(job).into_iter().all(admits)
        };
        (0..self.on_nodes(ask, ask.count)).take_while(is_admitted).count() as u32
    }
}

/// Whether it could start with the cluster to itself.
pub fn could_ever_start(cluster: &Cluster, job: &Job, ask: &Ask) -> bool {
    let (empty, whole) = (Usage::empty(cluster), ask.least + cluster.placed(job, ask));
    empty.on_nodes(ask, whole) == whole && empty.refusing(job, ask).is_empty()
}
