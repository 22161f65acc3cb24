//! What a Spark driver, client or application master logs while it waits. It shows symptoms, rarely causes.

use std::sync::LazyLock;

use regex::Regex;

use super::gathered::Gathered;
use super::paste::Record;
use crate::logline::pattern;
use crate::model::Confidence::{Likely, Proven};
use crate::model::{Blocker, Cause, Demand, Evidence, Job, Name, Sight, Snapshot, System, words};
use crate::yarn;

/// One for each input that has Spark's lines.
#[derive(Default)]
pub struct Drivers {
    pub done: Vec<Driver>,
    current: Driver,
}

#[derive(Default)]
pub struct Driver {
    pub system: Option<System>,
    id: Option<Name>,
    /// The first warning that no task has started, unless one has since.
    starved: Option<Evidence>,
    no_nodes: Option<Evidence>,
    too_large: Option<Evidence>,
    /// Its request for executors, until any is granted.
    requested: Option<Evidence>,
    /// Executors launched, by each of the two lines that say so.
    launches: [u64; 2],
    /// Containers handed back since it last asked for any, and how many it had launched by then.
    round: (u64, u64),
    leak: Option<(u64, u64, Evidence)>,
}

impl Drivers {
    pub fn end_of_input(&mut self) {
        let driver = std::mem::take(&mut self.current);
        self.done.extend(driver.has_trouble().then_some(driver));
    }
}

pub fn read(record: &Record, gathered: &mut Gathered) {
    static LINE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"(?<starved>Initial job has not accepted\s+any resources)",
            r"|(?<no_nodes>Requesting a new application from cluster with 0 NodeManagers)",
            r"|(?<too_large>Required (?:executor|AM) memory .{0,200}is above the max threshold \(\d+ MB\))",
            r"|(?<requested>Will (?:request|[Aa]llocate) \d+ executor container(?:.{0,100}?\d+ (?:MB )?memory)?)",
            r"|Received (?<granted>\d+) containers from YARN, launching executors on (?<used>\d+) of them",
            r"|(?<cancelled>Cancell?ing requests for \d+ executor)",
            r"|(?<ignored>Ignoring container container_\S+)",
            r"|(?<launched>Launching container container_\S+ for on host)",
            r"|(?<working>(?:Starting|Finished) task \d|Successfully stopped SparkContext|Final app status: )",
        ))
    });
    static CONTEXT: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?<id>application_\d+_\d+)|(?<yarn>Yarn(?:Cluster|Client)?Scheduler|YarnAllocat)|(?<mesos>Mesos\w*SchedulerBackend|mesos://)|ExecutorPods\w+|KubernetesClusterScheduler|k8s://",
        )
    });
    if let Some(found) = CONTEXT.captures(&record.text) {
        let (driver, is) = (&mut gathered.drivers.current, |name| found.name(name).is_some());
        driver.id = found.name("id").map(|id| id.as_str().into()).or(driver.id.take());
        driver.system = Some(if is("id") || is("yarn") {
            System::Yarn
        } else if is("mesos") {
            System::Mesos
        } else {
            System::Kubernetes
        });
    }
    let Some(found) = LINE.captures(&record.text) else { return };
    let (quote, is) =
        (gathered.quote(&found[0], record.line, record.time), |name| found.name(name).is_some());
    let number =
        |name| found.name(name).and_then(|number| number.as_str().parse::<u32>().ok()).map(u64::from);
    gathered.recognised += u64::from(!is("working"));
    let driver = &mut gathered.drivers.current;
    if is("starved") {
        driver.starved.get_or_insert(quote);
        return;
    } else if is("working") {
        (driver.starved, driver.no_nodes, driver.requested) = (None, None, None);
        // Pods that a quota refused earlier no longer hold it up.
        return gathered.events.retain(|event| !event.is_refused_creation_in(&gathered.source));
    }
    driver.system = Some(System::Yarn);
    let (unused, used) = match (number("granted"), number("used")) {
        (Some(granted), Some(used)) => (granted.saturating_sub(used), used),
        _ => (is("ignored").into(), is("launched").into()),
    };
    // Some releases log a launch by itself and again in a summary.
    driver.launches[usize::from(is("launched"))] += used;
    let launched = driver.launches[0].max(driver.launches[1]);
    driver.round.0 += unused;
    match () {
        // Dynamic allocation hands back what was already on its way.
        () if is("cancelled") => (driver.round, driver.requested) = ((0, 0), None),
        () if is("no_nodes") => driver.no_nodes = Some(quote),
        () if is("too_large") => driver.too_large = Some(quote),
        () if is("requested") => {
            driver.round = (0, launched);
            driver.requested = driver.requested.take().or((launched == 0).then_some(quote));
        }
        () if unused > 0 && driver.round.1 > 0 && driver.round.0 >= driver.round.1.max(2) => {
            driver.leak = Some((driver.round.0, driver.round.1, quote))
        }
        () => driver.requested = None,
    }
    gathered.saw(System::Yarn, crate::model::SourceKind::Api);
}

impl Driver {
    fn has_trouble(&self) -> bool {
        [&self.starved, &self.no_nodes, &self.too_large, &self.requested].iter().any(|line| line.is_some())
            || self.leak.is_some()
    }

    /// Adds what it shows to its job, or as a job. What the cluster itself says comes first.
    pub fn add_to(self, snapshot: &mut Snapshot) {
        let waiting = || (0..snapshot.jobs.len()).filter(|at| snapshot.jobs[*at].demand.is_some());
        let known = match &self.id {
            Some(id) => snapshot.jobs.iter().position(|job| job.id == *id),
            None => waiting().next().filter(|_| waiting().count() == 1),
        };
        let at = known.unwrap_or_else(|| {
            let id = self.id.clone().unwrap_or_default();
            snapshot.jobs.push(Job { name: id.clone(), id, ..Job::default() });
            snapshot.jobs.len() - 1
        });
        let (system, sees_nodes, job) =
            (snapshot.system, snapshot.sight > Sight::NoNodes, &mut snapshot.jobs[at]);
        let mut blockers =
            Vec::from_iter(self.no_nodes.as_ref().filter(|_| !sees_nodes).map(|_| yarn::no_nodes()));
        blockers.extend(self.too_large.as_ref().map(|_| {
            Blocker::new(Cause::RequestTooLarge, Proven, "Spark refused to submit it: with its overhead, a container would be above YARN's maximum allocation.")
                .impossible()
                .advise("Ask for less memory, or raise yarn.scheduler.maximum-allocation-mb and the nodes' yarn.nodemanager.resource.memory-mb.")
        }));
        blockers.extend(self.leak.as_ref().map(|(unused, ran, _)| {
            let summary = format!("After {} had run, it handed back {unused} containers from one request. Its requests appear to leak.", words::count(ran, "executor"));
            Blocker::new(Cause::OverAllocation, Likely, summary).advise("Before 1.3, Spark never removes a granted request: upgrade it. On a later Spark, confirm this in the ResourceManager's log.")
        }));
        if job.demand.is_none() && blockers.is_empty() {
            let running = if system == System::Yarn && known.is_some() {
                "The application is RUNNING"
            } else {
                "The driver is running"
            };
            blockers.extend(match (&self.starved, job.workers) {
                (Some(_), 0) => Some(Blocker::new(Cause::Unknown, Likely, format!("{running}, and no task has started. Its log cannot show whether executors are refused, or start and fail to register."))),
                (Some(_), _) => Some(
                    Blocker::new(Cause::NotResources, Likely, "It has been given executors, and yet no task has started.")
                        .advise("Read an executor's log: most often it cannot reach the driver's address."),
                ),
                (None, 0) if self.requested.is_some() => Some(Blocker::new(Cause::Unknown, Likely, "It has asked for executors, and its log shows none being granted.")),
                (None, _) => None,
            });
        }
        if job.demand.is_none() && blockers.is_empty() {
            return;
        }
        let demand = job.demand.get_or_insert_with(|| {
            Box::new(Demand { since: self.starved.as_ref().and_then(|line| line.time), ..Demand::default() })
        });
        demand.blockers.extend(blockers);
        demand.evidence.extend(
            [self.too_large, self.no_nodes, self.requested, self.starved, self.leak.map(|leak| leak.2)]
                .into_iter()
                .flatten(),
        );
    }
}
