//! What every application's part of a snapshot is made from, and the tables that they share.

use std::cell::OnceCell;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use jiff::Timestamp;

use super::reservations::Reservations;
use crate::fit::RoomIndex;
use crate::model::{Eligibilities, EligibilityId, Name, Node, Resources};
use crate::source::View;
use crate::systems::yarn::answers::{Answers, App};
use crate::systems::yarn::history::History;
use crate::systems::yarn::nodes;
use crate::systems::yarn::queues::caps::Caps;
use crate::systems::yarn::queues::counts::{CountLimit, count_limits};
use crate::systems::yarn::queues::limits::Limits;
use crate::systems::yarn::queues::line::{Line, lines};
use crate::systems::yarn::queues::member::Member;
use crate::systems::yarn::state::{Yarn, key};

pub struct Context<'a> {
    pub yarn: &'a Yarn,
    pub answers: &'a Answers,
    pub nodes: &'a [Node],
    pub limits: &'a Arc<Limits>,
    pub members: &'a [Member<'a>],
    /// By partition.
    pub lines: HashMap<Name, Line>,
    pub counts: HashMap<usize, Vec<CountLimit>>,
    /// By partition.
    pub reservations: HashMap<Name, Reservations>,
    is_once: bool,
    addresses: HashMap<&'a str, usize>,
    sizes: OnceCell<RoomIndex>,
    free: OnceCell<RoomIndex>,
    /// For each queue and master's partition: each submission time, with the latest launch up to it.
    launches: OnceCell<HashMap<(&'a str, &'a str), Launches>>,
}

type Launches = Vec<(Option<i64>, Option<Timestamp>)>;

pub struct Tables<'a> {
    pub caps: Caps<'a>,
    pub eligibilities: Eligibilities,
    by_partitions: HashMap<Vec<Name>, EligibilityId>,
    held: HashSet<Arc<Resources>>,
    /// The largest holders under a queue, by its index.
    pub holders: HashMap<usize, Vec<(usize, Resources)>>,
}

impl<'a> Context<'a> {
    pub fn new(
        yarn: &'a Yarn,
        answers: &'a Answers,
        view: &View,
        nodes: &'a [Node],
        limits: &'a Arc<Limits>,
        members: &'a [Member<'a>],
    ) -> Self {
        let listed = answers.nodes.iter().flatten().enumerate();
        let addresses = listed.flat_map(|(at, node)| [(&*node.id, at), (&*node.http_address, at)]);
        let mut context = Self {
            yarn,
            answers,
            nodes,
            limits,
            members,
            lines: lines(limits, members),
            counts: count_limits(&limits.tree, members),
            reservations: HashMap::default(),
            is_once: view.once,
            addresses: addresses.filter(|(address, _)| !address.is_empty()).collect(),
            sizes: OnceCell::new(),
            free: OnceCell::new(),
            launches: OnceCell::new(),
        };
        for (at, member) in members.iter().enumerate() {
            let mut requests = member.app.resource_requests.iter();
            if let Some(request) = requests.find(|request| member.has_reserved(&request.capability.0)) {
                let (partition, last_grant) =
                    (member.partition_of(request).clone(), context.last_grant(member, None));
                context.reservations.entry(partition).or_default().add(at, member.app, last_grant);
            }
        }
        context
    }

    /// Its latest grant in one partition or, with none named, in any.
    pub fn last_grant(&self, member: &Member, partition: Option<&str>) -> Option<Timestamp> {
        let history = member.history?;
        let time = match partition {
            Some(partition) => history.progress.as_ref()?.last_grant_in(partition, history.last_grant),
            None => history.last_grant,
        };
        // An agent's first look takes a job at work to have just been served. A single look has seen no grant.
        if self.is_once && time == self.yarn.first_poll { times(member.history).1 } else { time }
    }

    pub fn node_of_master(&self, app: &App) -> Option<usize> {
        let addresses = [&app.master_node_id, &app.am_host_http_address];
        addresses.iter().find_map(|address| self.addresses.get(&***address)).copied()
    }

    pub fn sizes(&self) -> &RoomIndex {
        self.sizes
            .get_or_init(|| RoomIndex::new(self.nodes.iter().map(|node| node.allocatable.clone()).collect()))
    }

    pub fn free(&self) -> &RoomIndex {
        self.free.get_or_init(|| RoomIndex::present(self.nodes.iter().map(Node::free).collect()))
    }

    pub fn last_launch_ahead_of(&self, app: &App) -> Option<Timestamp> {
        let launches = self.launches.get_or_init(|| {
            let mut apps: Vec<_> = self.answers.apps.iter().collect();
            apps.sort_by_key(|app| app.started_time.whole());
            let mut launches: HashMap<_, Launches> = HashMap::default();
            for app in apps {
                let queue = launches.entry((&*app.queue, &*app.am_node_label_expression)).or_default();
                let latest =
                    queue.last().and_then(|last| last.1).max(times(self.yarn.apps.get(key(&app.id))).1);
                queue.push((app.started_time.whole(), latest));
            }
            launches
        });
        let queue = launches.get(&(&*app.queue, &*app.am_node_label_expression))?;
        queue[..queue.partition_point(|entry| entry.0 <= app.started_time.whole())].last()?.1
    }
}

/// When an application was submitted, and when its master was launched, by our clock.
pub fn times(history: Option<&History>) -> (Option<Timestamp>, Option<Timestamp>) {
    let progress = history.and_then(|history| history.progress.as_ref());
    progress.map_or((None, None), |progress| (progress.submitted.time, progress.launched.time))
}

impl<'a> Tables<'a> {
    pub fn new(limits: &'a Limits) -> Self {
        Self {
            caps: Caps::new(limits),
            eligibilities: Eligibilities::default(),
            by_partitions: HashMap::default(),
            held: HashSet::default(),
            holders: HashMap::default(),
        }
    }

    /// One copy of each amount, since most masters are of a few sizes.
    pub fn share(&mut self, held: Resources) -> Arc<Resources> {
        self.held.get(&held).cloned().unwrap_or_else(|| {
            let held = Arc::new(held);
            self.held.insert(held.clone());
            held
        })
    }

    pub fn eligibility(&mut self, nodes: &[Node], partitions: &[Name]) -> EligibilityId {
        if let Some(known) = self.by_partitions.get(partitions) {
            return *known;
        }
        let id = self.eligibilities.share(nodes::eligibility(nodes, partitions));
        self.by_partitions.insert(partitions.to_vec(), id);
        id
    }
}
