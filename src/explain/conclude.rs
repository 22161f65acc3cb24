//! From what was gathered, and one poll of each live source, to a report.

use std::sync::{Arc, Mutex};

use jiff::Timestamp;

use super::events::Aged;
use super::gathered::Gathered;
use crate::cluster::{Api, Cluster, View, lock};
use crate::config::Config;
use crate::diagnose::{SystemReport, assemble, diagnose, judge_once};
use crate::kubernetes::objects::Kind;
use crate::model::{Report, Sample, Snapshot, SourceKind, SourceReport, System, words};
use crate::output::metrics::{self, families::LOG_LINES};
use crate::sources::Sources;
use crate::{kubernetes, mesos, yarn};

const READABLE: [&str; 4] = [
    "For Kubernetes: --kubernetes, or the output of `kubectl get nodes,pods,events,resourcequotas -A -o json`, `kubectl describe pod` or `describe node`, `kubectl get events`, a scheduler's message, or kube-scheduler's log",
    "For YARN: --yarn URL, or the ResourceManager's apps, nodes and scheduler answers or its log, `yarn application -status`, or an application's diagnostics",
    "For Mesos: --mesos URL, or the master's /state and /metrics/snapshot answers or its log, or Marathon's or Chronos's log",
    "For Spark: the driver's, client's or application master's log",
];

pub struct Explanation {
    pub report: Report,
    pub samples: Vec<Sample>,
}

type Live = (Sources<mesos::Masters>, Sources<yarn::ResourceManagers>, Sources<kubernetes::ApiServer>);

struct Conclusion<'a> {
    gathered: Gathered,
    config: &'a Config,
    now: Timestamp,
    parts: Vec<SystemReport>,
    samples: Vec<Sample>,
}

pub async fn conclude(mut gathered: Gathered, live: Live, config: &Config) -> Explanation {
    let is_live = [
        (System::Mesos, live.0.api.is_some()),
        (System::Yarn, live.1.api.is_some()),
        (System::Kubernetes, live.2.api.is_some()),
    ];
    let of_answers =
        gathered.mesos_answers.state.newest().and_then(mesos::time).max(gathered.yarn_answers.newest());
    let newest = gathered.newest.max(of_answers).filter(|_| is_live.iter().all(|live| !live.1));
    let now = newest.unwrap_or_else(Timestamp::now);
    gathered.seen.extend(is_live.iter().filter(|live| live.1).map(|live| (live.0, SourceKind::Api)));
    assign_drivers(&mut gathered);
    let clusters =
        (mesos_of(&mut gathered, now), yarn_of(&mut gathered, now), kubernetes_of(&mut gathered, now));

    let mut conclusion = Conclusion { gathered, config, now, parts: Vec::new(), samples: Vec::new() };
    conclusion.add(clusters.0, live.0).await;
    conclusion.add(clusters.1, live.1).await;
    conclusion.add(clusters.2, live.2).await;

    let Conclusion { gathered, parts, mut samples, .. } = conclusion;
    let mut report = assemble(parts, Some(now));
    report.notes.splice(0..0, gathered.notes);
    if !gathered.passed_over.is_empty() {
        report.notes.push(format!("Nothing was recognised in {}.", words::list(&gathered.passed_over, 8)));
    }
    if gathered.seen.is_empty() {
        report.missing.extend(READABLE.map(String::from));
    }
    samples.extend(metrics::of_report(&report));
    Explanation { report, samples }
}

/// Spark's warning is the same on every scheduler, so a log that names none goes with the other inputs.
fn assign_drivers(gathered: &mut Gathered) {
    let mut systems = gathered.seen.iter().map(|seen| seen.0);
    let only = systems.next().filter(|first| systems.all(|other| other == *first));
    gathered.drivers.done.iter_mut().for_each(|driver| driver.system = driver.system.or(only));
    let named: Vec<_> = gathered.drivers.done.iter().map(|driver| driver.system).collect();
    for system in named {
        match system {
            Some(system) if gathered.seen.iter().all(|seen| seen.0 != system) => {
                gathered.saw(system, SourceKind::Api)
            }
            Some(_) => {}
            None => gathered.damaged(
                "A Spark job has started no task, and its log does not say which scheduler it runs on."
                    .into(),
            ),
        }
    }
}

fn mesos_of(gathered: &mut Gathered, now: Timestamp) -> mesos::Mesos {
    let (mut cluster, answers) =
        (std::mem::take(&mut gathered.mesos), std::mem::take(&mut gathered.mesos_answers));
    cluster.take_answers(answers, now);
    cluster
}

fn yarn_of(gathered: &mut Gathered, now: Timestamp) -> yarn::Yarn {
    let (mut cluster, mut answers) =
        (std::mem::take(&mut gathered.yarn), std::mem::take(&mut gathered.yarn_answers));
    // The whole list is newer, or at least fuller, than any client's report.
    if !answers.all_apps {
        let mut reported = std::mem::take(&mut gathered.reported_apps);
        reported.retain(|report| {
            answers.apps.iter().all(|app| {
                app.id != report.id
                    && !(report.id.is_empty() && app.diagnostics.contains(&*report.diagnostics))
            })
        });
        answers.add_apps(reported);
    }
    if gathered.seen.contains(&(System::Yarn, SourceKind::Api)) {
        cluster.take_answers(answers, now);
    }
    cluster
}

fn kubernetes_of(gathered: &mut Gathered, now: Timestamp) -> kubernetes::Kubernetes {
    let (mut cluster, events) =
        (std::mem::take(&mut gathered.kubernetes), std::mem::take(&mut gathered.events));
    let mentioned = events.iter().filter_map(Aged::nodes_mentioned).next_back().or(cluster.nodes_mentioned());
    let known = cluster.node_count();
    if let Some(mentioned) =
        mentioned.filter(|mentioned| !gathered.all_nodes && (1..*mentioned as usize).contains(&known))
    {
        cluster.listed.remove(&Kind::Node);
        gathered.note(format!("The scheduler speaks of {mentioned} nodes, and the input has only {known}, so no fit is worked out."));
    }
    if let Some(only) =
        cluster.only_namespace().filter(|_| gathered.has_kubelets && cluster.listed.remove(&Kind::Pod))
    {
        gathered.note(format!("Every pod in the input is in namespace {only}, so what the nodes hold is not known. Was -A left out?"));
    }
    events.into_iter().for_each(|event| cluster.hear(event.at(now)));
    cluster
}

impl Conclusion<'_> {
    async fn add<A: Api>(&mut self, cluster: A::Cluster, sources: Sources<A>) {
        let (system, cluster) = (A::Cluster::SYSTEM, Arc::new(Mutex::new(cluster)));
        let kinds: Vec<_> =
            self.gathered.seen.iter().filter(|seen| seen.0 == system).map(|seen| seen.1).collect();
        if kinds.is_empty() {
            return;
        }
        let polled = match sources.api {
            Some(mut api) => Some(api.poll_once(&cluster).await.map_err(|error| error.to_string())),
            None => None,
        };
        let remarks = polled.iter().flatten().flat_map(|contact| contact.notes.clone()).collect::<Vec<_>>();
        let is_readable = !matches!(polled, Some(Err(_)));
        let error = polled.and_then(|polled| polled.map_or_else(Some, |contact| contact.partial));
        let view =
            View { now: self.now, api: is_readable, log: kinds.contains(&SourceKind::Log), once: true };
        let mut cluster = lock(&cluster);
        let mut snapshot = cluster.snapshot(&(sources.settings)(self.config), &view);
        self.add_job_logs(&mut snapshot);
        snapshot.notes.extend(remarks);

        let report = |source| {
            let error = error.clone().filter(|_| source == SourceKind::Api);
            let (up, leads) = (error.is_none(), source == SourceKind::Api || cluster.log_is_active());
            SourceReport {
                system,
                source,
                up,
                active: up && leads,
                last_success: up.then_some(self.now),
                error,
            }
        };
        let blocked = diagnose(&snapshot, &self.config.policy(), self.now);
        let findings = blocked.into_iter().map(|blocked| judge_once(blocked, self.now)).collect();
        self.parts.push(SystemReport::new(
            &snapshot,
            findings,
            kinds.into_iter().map(report).collect(),
            error.is_none(),
        ));
        self.samples.extend(
            cluster
                .counters()
                .into_iter()
                .chain(metrics::of_snapshot(&snapshot, self.config.metrics.node_headroom)),
        );
        self.samples.extend(
            self.gathered
                .log_lines
                .get(&system)
                .map(|lines| LOG_LINES.sample([<&str>::from(system)], *lines as f64)),
        );
    }

    fn add_job_logs(&mut self, snapshot: &mut Snapshot) {
        let system = snapshot.system;
        self.gathered
            .drivers
            .done
            .extract_if(.., |driver| driver.system == Some(system))
            .for_each(|driver| driver.add_to(snapshot));
        if system == System::Mesos {
            snapshot.jobs.extend(std::mem::take(&mut self.gathered.mismatches).into_jobs());
        }
        if self.gathered.incomplete && snapshot.blind_spots.is_empty() {
            snapshot.blind_spots.push("A whole copy of the input that the notes name".into());
        }
    }
}
