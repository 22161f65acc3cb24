//! Folds the log's events and the API's answers into one picture of the cluster.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};

use super::answers::Answers;
use super::history::{History, message};
use super::log::{self, Action, Event, MARKERS, Step};
use super::node_log::NodeLog;
use super::spark_memory::LoggedExecutor;
use crate::logline::{Line, Log, Read};
use crate::model::bounded::{self, LabelledCounters, Table, UNKNOWN};
use crate::model::clock::SourceClock;
use crate::model::{DualSourceCounter, Name, Names};
use crate::source::{ClusterState, View};

/// A job that holds its containers for days is in the log only at its start and end.
const FORGET_AFTER: SignedDuration = SignedDuration::from_hours(7 * 24);
const MAX_QUEUES: usize = 10_000;

#[derive(Default)]
pub struct Yarn {
    names: Names,
    /// By id, without `application_`.
    pub(super) apps: Table<History>,
    pub(super) answers: Option<Answers>,
    /// Containers allocated, and released unused, by queue.
    pub(super) totals: LabelledCounters<2>,
    pub(super) has_log: bool,
    /// For how many polls in a row the queues have held more applications than were listed.
    pub(super) hiding: u32,
    pub(super) failed_over: Option<Timestamp>,
    pub(super) last_allocation: Option<Timestamp>,
    pub(super) node_log: NodeLog,
    pub(super) clock: SourceClock,
    pub(super) first_poll: Option<Timestamp>,
    /// What saved Spark logs show of their executors' memory.
    pub(super) executors: Vec<LoggedExecutor>,
    /// Full paths of leaf queues.
    leaves: BTreeSet<Name>,
    /// Containers allocated, by leaf queue.
    counts: BTreeMap<Name, DualSourceCounter>,
    /// Another ResourceManager has taken over, and its first answers have yet to come.
    has_new_master: bool,
    standby: bool,
    jmx_up: bool,
    /// JMX failed before it had ever answered, so the log may have been counting alone.
    jmx_late: bool,
    /// Applications with events from the present block of the log that have yet to be counted.
    touched: Vec<Box<[u8]>>,
}

pub fn key(id: &str) -> &[u8] {
    id.strip_prefix("application_").unwrap_or(id).as_bytes()
}

impl Yarn {
    pub fn take_answers(&mut self, mut answers: Answers, now: Timestamp) {
        self.first_poll.get_or_insert(now);
        answers.share_names(&mut self.names);
        self.answers.iter().for_each(|earlier| answers.keep_node_sizes(earlier));
        if std::mem::take(&mut self.has_new_master) {
            self.rebase_counts(&answers);
        }
        let (mut queued, mut has_pending) = (0u32, false);
        for (_, queue) in answers.scheduler.iter().flat_map(|tree| tree.leaves()) {
            let counts = [queue.queue.num_active_applications, queue.queue.num_pending_applications];
            queued = counts.iter().filter_map(|count| count.count()).fold(queued, u32::saturating_add);
            has_pending |= queue.queue.num_pending_applications.count() > Some(0);
            self.learn_leaf(queue.path.clone());
        }
        let live = answers.apps.iter().filter(|app| app.is_live()).count();
        // The two answers are moments apart, so a small difference means nothing.
        let lacks_pending = has_pending && answers.apps.iter().all(|app| &*app.state != "ACCEPTED");
        self.hiding = if answers.all_apps && (lacks_pending || queued as usize > live * 2) {
            self.hiding + 1
        } else {
            0
        };
        if answers.all_apps {
            self.apps.values_mut().for_each(|history| history.ended |= history.progress.is_some());
        }
        answers.live_skew.into_iter().for_each(|skew| self.clock.observe(skew));
        for app in &answers.apps {
            self.apps.mention(key(&app.id)).list(app, &mut self.clock, self.answers.is_some(), now);
        }

        let beans = answers.beans.as_deref().unwrap_or_default();
        self.jmx_up = !beans.is_empty();
        let adopt = !(self.jmx_up && std::mem::take(&mut self.jmx_late)) || self.totals.is_empty();
        let parents: BTreeSet<_> =
            beans.iter().filter_map(|bean| Some(bean.queue.rsplit_once('.')?.0)).collect();
        for bean in beans.iter().filter(|bean| !parents.contains(&*bean.queue)) {
            let (Some(reading), true) =
                (bean.aggregate_containers_allocated.whole(), self.counts.len() < MAX_QUEUES)
            else {
                continue;
            };
            let added = self.counts.entry(bean.queue.0.clone()).or_default().poll(
                reading.max(0) as u64,
                adopt,
                false,
            );
            self.totals.add(&bean.queue.0, [added, 0]);
        }
        self.answers = Some(answers);
        self.names.sweep();
        if !self.jmx_up {
            self.lose_api();
        }
    }

    pub(super) fn lose_api(&mut self) {
        self.jmx_up = false;
        self.jmx_late |= self.counts.values().all(|counter| counter.reading().is_none());
    }

    pub(super) fn fail_over(&mut self, now: Timestamp) {
        self.failed_over = Some(now);
        self.has_new_master = true;
    }

    /// A new ResourceManager counts again the containers of the applications that it kept, as their nodes report in.
    fn rebase_counts(&mut self, new: &Answers) {
        let kept: BTreeSet<_> = new.apps.iter().filter(|app| app.is_live()).map(|app| &app.id.0).collect();
        let mut running = BTreeMap::<Name, u64>::new();
        for app in
            self.answers.iter().flat_map(|answers| &answers.apps).filter(|app| kept.contains(&app.id.0))
        {
            if let Some((queue, containers)) = self.path(&app.queue.0).zip(app.running()) {
                *running.entry(queue).or_default() += u64::from(containers);
            }
        }
        for (queue, counter) in &mut self.counts {
            counter.rebase(running.get(queue).copied().unwrap_or(0));
        }
    }

    /// A leaf queue's full path, from either of the names that YARN uses for it.
    pub(super) fn path(&self, queue: &Name) -> Option<Name> {
        if queue.starts_with("root.") {
            return Some(queue.clone());
        }
        let mut matching = self
            .leaves
            .iter()
            .filter(|path| path.strip_suffix(&**queue).is_some_and(|rest| rest.ends_with('.')));
        matching.next().filter(|_| matching.next().is_none()).cloned()
    }

    fn learn_leaf(&mut self, path: Name) {
        if self.leaves.len() >= MAX_QUEUES {
            self.leaves.clear();
        }
        self.leaves.insert(path);
    }

    fn read_event(&mut self, event: Event, line: &mut Line) {
        match event {
            Event::App { key, did } => {
                let history = self.apps.mention(key);
                let was_counted = history.logged == [0; 2];
                history.read(did, line);
                if was_counted && history.logged != [0; 2] {
                    self.touched.push(key.into());
                }
                if let Action::Container(_, Step::Allocated) = did {
                    (self.standby, self.last_allocation) = (false, history.last_grant);
                }
            }
            Event::QueuePath(path) if str::from_utf8(path).is_ok_and(|path| !self.leaves.contains(path)) => {
                self.learn_leaf(bounded::name(path));
            }
            Event::Node { id, state } => {
                self.node_log.enter(bounded::name(id), &bounded::name(state), message(line))
            }
            Event::Leading(leading) => {
                self.standby = !leading;
                self.node_log.change_role(leading);
                if !leading {
                    self.count_log();
                    self.apps.clear();
                }
            }
            Event::QueuePath(_) | Event::Nothing => {}
        }
    }

    fn count_log(&mut self) {
        let mut by_queue = BTreeMap::<Option<Name>, [u64; 2]>::new();
        for key in self.touched.drain(..) {
            let Some(history) = self.apps.get_mut(&key) else { continue };
            let totals = by_queue.entry(history.queue.clone()).or_default();
            totals
                .iter_mut()
                .zip(std::mem::take(&mut history.logged))
                .for_each(|(total, more)| *total += more);
        }
        for (queue, [allocated, released]) in by_queue {
            let path = queue.and_then(|queue| self.path(&queue));
            let allocated = match &path {
                Some(path) if self.counts.len() < MAX_QUEUES => {
                    self.counts.entry(path.clone()).or_default().log(allocated, self.jmx_up)
                }
                // JMX will count these under their real queue.
                _ if self.jmx_up => 0,
                _ => allocated,
            };
            if path.is_some() || [allocated, released] != [0; 2] {
                self.totals.add(&path.unwrap_or_else(|| UNKNOWN.into()), [allocated, released]);
            }
        }
    }
}

impl ClusterState for Yarn {
    fn read_log(&mut self, block: &[u8], log: &mut Log) {
        self.has_log = true;
        log.scan(block, &MARKERS, |marker, line| match log::parse(marker, line.head, line.rest) {
            Ok(event) => {
                self.read_event(event, line);
                Read::Understood
            }
            Err(outcome) => outcome,
        });
        self.count_log();
    }

    fn log_is_active(&self) -> bool {
        !self.standby
    }

    fn tick(&mut self, view: &View) {
        self.has_log |= view.log;
        self.apps.sweep(view.now, FORGET_AFTER);
        self.totals.sweep(view.now);
    }
}
