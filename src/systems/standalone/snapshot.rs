//! The cluster as a snapshot: workers as nodes, and applications and drivers as jobs.

use std::sync::Arc;

use foldhash::HashMap;
use jiff::Timestamp;

use super::answer::{Answer, App, Driver, Worker};
use super::demand::{Neighbours, Workers};
use super::history::History;
use super::profile::SYSTEM;
use super::settings::{APPLICATION, DRIVER};
use super::state::Standalone;
use super::{drivers, logged, metrics};
use crate::model::{
    Blocker, Evidence, Holding, Job, JobList, Name, Node, NodeDetail, PastGrant, Place, Resource, Resources,
    Role, Snapshot, bounded, default_pool, words,
};
use crate::source::snapshot::{held_by_each, largest_holders};
use crate::source::{ClusterState, View};

pub fn snapshot(cluster: &Standalone, view: &View) -> Snapshot {
    let answer = cluster.answer.as_ref().filter(|_| view.api);
    let mut snapshot = match answer.filter(|answer| answer.leads()) {
        Some(answer) => of_answer(cluster, answer, view),
        None => of_log(cluster, view),
    };
    snapshot.blind_spots.extend(match answer {
        None => Some(
            "The Spark master's answer: give --standalone URL, or the output of `curl $MASTER_UI/json/`"
                .into(),
        ),
        Some(answer) if answer.leads() => None,
        Some(answer) => Some(format!(
            "The leading Spark master's answer: this one is {}",
            words::clipped(&answer.status, 40)
        )),
    });
    snapshot.notes = cluster.clock.notes("the Spark master", view.now);
    Snapshot { failed_over: cluster.failed_over, ..snapshot }
}

fn of_log(cluster: &Standalone, view: &View) -> Snapshot {
    // While an API that has answered is down, its findings are kept, and the log's would only blur them.
    if !view.log || !cluster.log_is_active() || cluster.answer.as_ref().is_some_and(Answer::leads) {
        return Snapshot::new(SYSTEM, NodeDetail::NoNodes);
    }
    let detail = if cluster.logged_workers.is_some() { NodeDetail::Sizes } else { NodeDetail::NoNodes };
    let node = |(name, size): (&Name, &Resources)| Node {
        name: name.clone(),
        pool: default_pool(),
        allocatable: size.clone(),
        ..Node::default()
    };
    let nodes = cluster.logged_workers.iter().flatten().map(node).collect();
    let mut snapshot = Snapshot { nodes, ..Snapshot::new(SYSTEM, detail) };
    let workers = Workers::of(&mut snapshot, None);
    let live = cluster.jobs.sorted().into_iter().filter(|(_, history)| !history.ended);
    snapshot.jobs =
        live.filter_map(|(id, history)| logged::job(id, history, &snapshot, &workers, view.now)).collect();
    // The log does not show who could use the room, so any launch counts as the queue moving.
    let demands = snapshot.jobs.iter_mut().filter_map(|job| job.demand.as_mut());
    demands.for_each(|demand| demand.last_grant = cluster.last_launch);
    snapshot
}

fn of_answer(cluster: &Standalone, answer: &Answer, view: &View) -> Snapshot {
    let nodes = answer.workers.iter().map(Worker::node).collect();
    let mut snapshot =
        Snapshot { nodes, job_list: JobList::Whole, ..Snapshot::new(SYSTEM, NodeDetail::Full) };
    let pairs = drivers::pair(answer);
    let builder = Builder {
        cluster,
        unremembered: History::default(),
        workers: Workers::of(&mut snapshot, cluster.web_ui.clone()),
        places: answer.workers.iter().enumerate().map(|(at, worker)| (&*worker.id, at)).collect(),
        most_cores: snapshot.nodes.iter().map(|node| node.allocatable.get(&Resource::Cpu)).max().unwrap_or(0),
        working_apps: answer.activeapps.iter().filter(|app| app.cores > 0).count(),
        executor_memory: executor_memory(answer, &snapshot.nodes),
        drivers_are_guessed: !pairs.are_certain,
        now: view.now,
    };
    let apps = answer.activeapps.iter().zip(pairs.of_apps).map(|(app, driver)| builder.app(app, driver));
    let queued: Vec<_> = answer.activedrivers.iter().filter(|driver| driver.waits()).collect();
    let drivers = pairs.alone.iter().chain(&queued).map(|driver| builder.driver(driver));
    snapshot.jobs = apps.chain(drivers).collect();

    let confirm =
        cluster.web_ui.as_ref().map(|url| format!("curl {}", words::shell_word(&format!("{url}/json/"))));
    let holders = largest_holders(held_by_each(&snapshot.jobs), &Resource::Cpu);
    for job in &mut snapshot.jobs {
        let Some(demand) = &mut job.demand else { continue };
        demand.confirm = confirm.clone();
        let for_room =
            |blocker: &&mut Blocker| blocker.cause.is_lack_of_room() || blocker.cause.is_deadlock();
        demand.blockers.iter_mut().filter(for_room).for_each(|blocker| blocker.holders = holders.clone());
        if !queued.is_empty() && &*job.kind == APPLICATION && !demand.asks.is_empty() {
            demand.evidence.push(Evidence::derived(format!(
                "The master gives room to waiting drivers before executors, and has {}.",
                words::count(queued.len(), "waiting driver")
            )));
        }
    }
    let ended = cluster.jobs.sorted().into_iter().filter(|(_, history)| history.ended);
    snapshot.past_grants = ended
        .filter_map(|(_, history)| {
            Some(PastGrant { asked: history.since?, granted: history.granted()?, place: anywhere() })
        })
        .collect();
    snapshot.gauges = metrics::gauges(answer, &snapshot.jobs);

    let is_unseen = |app: &&App| app.cores == 0 && builder.history(&app.id).request.is_wanted.is_none();
    if !view.log && answer.activeapps.iter().any(|app| is_unseen(&app)) {
        snapshot.caveats.push(
            "The Spark master's log, which shows whether an application with no executor wants one: give --standalone-log PATH".into(),
        );
    }
    snapshot
}

fn anywhere() -> Place {
    Place::pool(default_pool())
}

/// What all executors hold together.
fn executor_memory(answer: &Answer, nodes: &[Node]) -> i64 {
    let held: Resources = nodes.iter().filter(|node| node.problem.is_none()).map(|node| &node.held).sum();
    let drivers = answer.activedrivers.iter().filter(|driver| !driver.waits());
    drivers.fold(held, |held, driver| held.less(&driver.size())).get(&Resource::Memory)
}

struct Builder<'a> {
    cluster: &'a Standalone,
    /// Stands in for one that the table had no room for.
    unremembered: History,
    workers: Workers,
    /// Indexes into the nodes, by the workers' ids.
    places: HashMap<&'a str, usize>,
    /// On any one worker, in millicores.
    most_cores: i64,
    working_apps: usize,
    executor_memory: i64,
    drivers_are_guessed: bool,
    now: Timestamp,
}

impl Builder<'_> {
    fn history(&self, id: &str) -> &History {
        self.cluster.jobs.get(id.as_bytes()).unwrap_or(&self.unremembered)
    }

    fn holding(&self, id: &str, place: Place, resources: Resources, role: Role) -> Holding {
        let history = self.history(id);
        let (asked, granted) = (history.since.into(), history.granted().or(history.since).into());
        Holding { place, resources: Arc::new(resources), role, priority: 0, asked, granted }
    }

    fn driver_holding(&self, driver: &Driver) -> Holding {
        let place = self.places.get(&*driver.worker).map_or_else(anywhere, |at| Place::Node(*at));
        self.holding(&driver.id, place, driver.size(), Role::Coordinator)
    }

    /// The master gives only their cores in all. Where nothing settles it, this is the fewest that could have those.
    fn executors(&self, app: &App) -> u32 {
        let (history, each) = (self.history(&app.id), app.executor_without_cores().get(&Resource::Memory));
        let by_memory = self.executor_memory.checked_div(each).filter(|_| self.working_apps == 1);
        let fewest = app.cores.div_ceil(u32::try_from(self.most_cores / 1000).unwrap_or(1).max(1));
        let known = by_memory.and_then(|count| u32::try_from(count).ok()).unwrap_or(history.logged.executors);
        known.clamp(fewest, app.cores)
    }

    fn app(&self, app: &App, driver: Option<&Driver>) -> Job {
        let (history, workers) = (self.history(&app.id), self.executors(app));
        let held =
            app.executor_without_cores().times(workers).with(&Resource::Cpu, i64::from(app.cores) * 1000);
        let executors = (workers > 0).then(|| self.holding(&app.id, anywhere(), held, Role::Worker));
        let neighbours = Neighbours {
            only_drivers_run: driver.is_some() && self.working_apps == 0,
            driver_is_guessed: driver.is_some() && self.drivers_are_guessed,
        };
        let demand = match workers {
            0 => self.workers.of_app(app, history, neighbours),
            _ => logged::failing_executors(history, self.now),
        };
        let user = bounded::name(app.user.as_bytes());
        Job {
            id: bounded::name(app.id.as_bytes()),
            name: bounded::name(app.name.as_bytes()),
            kind: APPLICATION.into(),
            group: user.clone(),
            holdings: executors.into_iter().chain(driver.map(|driver| self.driver_holding(driver))).collect(),
            workers,
            user: Some(user),
            demand: demand.map(Box::new),
            ..Job::default()
        }
    }

    fn driver(&self, driver: &Driver) -> Job {
        let name = if driver.mainclass.is_empty() { &driver.id } else { &driver.mainclass };
        Job {
            id: bounded::name(driver.id.as_bytes()),
            name: bounded::name(name.as_bytes()),
            kind: DRIVER.into(),
            holdings: Vec::from_iter((!driver.waits()).then(|| self.driver_holding(driver))),
            demand: driver
                .waits()
                .then(|| Box::new(self.workers.of_driver(driver, self.history(&driver.id)))),
            ..Job::default()
        }
    }
}
