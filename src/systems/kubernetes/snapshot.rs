//! The cluster as a snapshot: nodes, and pods grouped into jobs.

use std::sync::Arc;

use super::config::{Config, Fallback};
use super::demand::{self, Context};
use super::events::{MAX_SUBJECTS, SchedulingEvent};
use super::group::Groups;
use super::kind::{Kind, Unavailable};
use super::messages::SchedulerMessage;
use super::metrics::Pending;
use super::objects::label;
use super::profile::{EVERYTHING, SYSTEM};
use super::state::{Kubernetes, LOG_MEMORY};
use super::store::Objects;
use super::workloads;
use crate::model::{
    Holding, Job, JobList, Name, Node, NodeDetail, PastGrant, Place, Role, Snapshot, default_pool, words,
};
use crate::source::{ClusterState, View};

pub fn snapshot(cluster: &Kubernetes, config: &Config, view: &View) -> Snapshot {
    let nothing = Objects::default();
    let objects = if view.api { &cluster.objects } else { &nothing };
    let is_listed = |kind| view.api && cluster.listed.contains(&kind);
    let described = !objects.nodes.is_empty() && objects.nodes.values().all(|node| node.described.is_some());
    let node_detail = match (is_listed(Kind::Node), view.api && cluster.knows_every_pod() || described) {
        (false, _) => NodeDetail::NoNodes,
        (true, false) => NodeDetail::Sizes,
        (true, true) => NodeDetail::Full,
    };
    // The scheduler takes pods of one priority in the order of their last attempts, not of their arrival.
    let mut snapshot = Snapshot {
        nodes: nodes(objects, config),
        keeps_queue_order: false,
        ..Snapshot::new(SYSTEM, node_detail)
    };
    let table = workloads::table(&config.workloads);
    let (groups, holdings) = Groups::new(objects, &table);
    for holding in holdings.iter().flatten() {
        holding.place.node().into_iter().for_each(|node| snapshot.nodes[node].held += &holding.resources);
    }
    if is_listed(Kind::Pod) {
        snapshot.job_list = JobList::Whole;
        snapshot.knows_residents = cluster.knows_every_pod();
    } else {
        snapshot.knows_residents = false;
        add_described_holdings(objects, &mut snapshot.nodes, &mut snapshot.jobs);
    }

    // While there is an API, it has all that the log has.
    let by_log = view.log && cluster.log_is_active() && !cluster.listed.contains(&Kind::Pod);
    let logged = if by_log { cluster.logged.sorted() } else { Vec::new() };
    let current = |event: &&SchedulingEvent| {
        event.quote.time.is_none_or(|last| view.now.duration_since(last) < LOG_MEMORY)
    };
    let logged: Vec<_> =
        logged.into_iter().filter_map(|(_, logged)| logged.0.as_deref()).filter(current).collect();
    if is_listed(Kind::Pod) || by_log || view.once {
        let mut pending = Pending::default();
        for waiting in groups.waiting() {
            pending.add_pod(&waiting.pod.template.namespace, waiting.unbound);
        }
        for event in logged.iter().filter(|event| !objects.pods.contains_key(&event.about)) {
            pending.add_logged(event.about.split('/').next().unwrap_or_default(), event.meaning.as_ref());
        }
        snapshot.gauges = pending.samples();
    }

    let context = Context::new(
        (cluster, objects),
        &groups,
        (&snapshot.nodes, node_detail),
        objects.events.iter().chain(logged),
        view,
    );
    let on_node = |(granted, asked, node): &(_, _, Name)| {
        Some(PastGrant {
            asked: *asked,
            granted: *granted,
            place: Place::Node(context.evaluator.node_named(node)?),
        })
    };
    snapshot.past_grants = cluster.past_grants.iter().filter_map(on_node).collect();
    let described = demand::describe_jobs(context, holdings, &table);
    let without_objects = std::mem::replace(&mut snapshot.jobs, described.jobs);
    snapshot.jobs.splice(..0, without_objects);
    snapshot.notes.extend(described.notes);
    snapshot.caveats.extend(described.caveats);
    (snapshot.caps, snapshot.eligibilities, snapshot.queue_moves) =
        (described.caps, described.eligibilities, described.queue_moves);
    note_gaps(&mut snapshot, cluster, objects, view);
    // Nobody asked about that namespace alone, so its being clear is no answer.
    if config.only_namespaces.is_empty()
        && !cluster.only_namespaces.is_empty()
        && matches!(config.fallback, Fallback::CurrentNamespace)
    {
        snapshot
            .blind_spots
            .push("Permission to list pods in every namespace, or the one that you mean, with -n".into());
    }
    snapshot
}

fn nodes(objects: &Objects, config: &Config) -> Vec<Node> {
    let default_pool = default_pool();
    let nodes = objects.nodes.iter().map(|(name, node)| Node {
        name: name.clone(),
        pool: config
            .pool_label
            .as_ref()
            .and_then(|key| label(&node.labels, key))
            .unwrap_or(&default_pool)
            .clone(),
        problem: node.problem.clone(),
        allocatable: node.allocatable.clone(),
        ..Node::default()
    });
    nodes.collect()
}

/// `kubectl describe node` gives each node's total, and the CPU and memory of each pod on it.
fn add_described_holdings(objects: &Objects, nodes: &mut [Node], jobs: &mut Vec<Job>) {
    for (at, (total, pods)) in
        objects.nodes.values().enumerate().filter_map(|(at, node)| Some((at, node.described.as_ref()?)))
    {
        nodes[at].held = total.clone();
        for (key, resources) in pods.iter().filter(|(key, _)| !objects.pods.contains_key(key)) {
            let (namespace, name) = key.split_once('/').unwrap_or_default();
            let holding = Holding {
                place: Place::Node(at),
                resources: Arc::new(resources.clone()),
                priority: 0,
                role: Role::Worker,
                asked: None.into(),
                granted: None.into(),
            };
            jobs.push(Job {
                id: key.clone(),
                name: name.into(),
                group: namespace.into(),
                holdings: vec![holding],
                workers: 1,
                kind: "Pod".into(),
                is_infrastructure: namespace == "kube-system",
                ..Job::default()
            });
        }
    }
}

fn note_gaps(snapshot: &mut Snapshot, cluster: &Kubernetes, objects: &Objects, view: &View) {
    let all_pods = view.api && cluster.listed.contains(&Kind::Pod);
    let is_narrow = all_pods && !cluster.only_namespaces.is_empty();
    if is_narrow {
        snapshot.notes.push(format!(
        "Only {} is read. Other namespaces' jobs, and what they hold of the nodes, are hidden, so the scheduler's \
         own messages stand in for part of the arithmetic.",
        words::list(&cluster.only_namespaces.iter().map(|name| format!("namespace {name}")).collect::<Vec<_>>(), 5)
    ));
    }
    snapshot.blind_spots.extend(match snapshot.node_detail {
        // Every pod that waits in those namespaces is seen.
        _ if is_narrow => None,
        NodeDetail::NoNodes => {
            Some(format!("The nodes, and what they hold: give --kubernetes, or the output of `{EVERYTHING}`"))
        }
        _ if !all_pods => {
            Some(format!("Every pod in the cluster: give --kubernetes, or the output of `{EVERYTHING}`"))
        }
        _ => None,
    });
    if view.once && snapshot.node_detail == NodeDetail::NoNodes {
        let speaker = |event: &SchedulingEvent| match &event.meaning {
            Some(SchedulerMessage::Queued(refusal)) => refusal.program(),
            _ => None,
        };
        let is_unread =
            [Kind::ClusterQueue, Kind::VolcanoQueue].iter().all(|kind| objects.keys(*kind).next().is_none());
        let program = objects.events.iter().find_map(speaker).filter(|_| is_unread);
        snapshot
            .blind_spots
            .extend(program.map(|program| format!("Its queue: the output of `{}`", program.listing())));
    }
    if let Some((kind, key)) = objects.unreadable.first() {
        snapshot.blind_spots.push(format!("{kind:?} {key}, which cannot be decoded"));
    }
    for (kind, version) in cluster.unknown_versions.iter().filter(|_| view.api) {
        snapshot.notes.push(format!(
            "{} are in version {version}, which schedwatch does not know. They are read as if it were the \
             nearest that it does, so what follows from them is only likely.",
            kind.resource()
        ));
    }
    for (kind, key) in objects.unreadable.iter().filter(|entry| entry.0.program().is_some()).take(3) {
        snapshot.notes.push(format!(
            "{kind:?} {key} has a shape that schedwatch does not know, so what follows from its program's \
             objects is only likely."
        ));
    }
    if cluster.described {
        snapshot.caveats.push(
            "The pod as JSON, since `kubectl describe` does not show affinity or overhead: `kubectl get pod \
             NAME -o json`"
                .into(),
        );
    }
    if let Some(only) = (cluster.source.is_some() && all_pods).then(|| cluster.only_namespace()).flatten() {
        snapshot.caveats.push(format!(
            "Pods of every namespace, with -A: these are all in {only}, and any others would leave less \
             room than is shown"
        ));
    }
    if view.api {
        note_unavailable(snapshot, cluster);
    }
    for demand in snapshot.jobs.iter_mut().filter_map(|job| job.demand.as_mut()) {
        demand.lacks_input = !snapshot.unreadable.is_empty();
    }
    if cluster
        .events_lost
        .is_some_and(|lost| view.once || view.now.duration_since(lost) < demand::REPEATS_WITHIN)
    {
        snapshot.blind_spots.push(format!(
            "Fewer events: these are about more than {MAX_SUBJECTS} objects, and the oldest are left out"
        ));
    }
    snapshot.notes.extend(cluster.clock.notes("the API server", view.now));
}

fn note_unavailable(snapshot: &mut Snapshot, cluster: &Kubernetes) {
    let (mut plurals, mut unseen, mut first_answer) = (Vec::new(), Vec::new(), None);
    for (kind, why) in &cluster.unavailable {
        match why {
            Unavailable::Failing => snapshot.unreadable.push(kind.input()),
            Unavailable::NotInstalled => {}
            Unavailable::Denied(_) if kind.is_rare() => {}
            Unavailable::Denied(answer) => {
                plurals.push(kind.resource());
                let shows = kind.endpoint().shows.unwrap_or("whether any node is large enough");
                unseen.extend(Some(shows).filter(|shows| !unseen.contains(shows)));
                first_answer.get_or_insert(answer);
            }
        }
    }
    if let Some(answer) = first_answer {
        let (plurals, unseen) = (words::list(&plurals, usize::MAX), words::list(&unseen, usize::MAX));
        snapshot.caveats.push(format!("Permission to list and watch {plurals} ({answer})"));
        snapshot.notes.push(format!("With access to {plurals}, schedwatch could also tell {unseen}."));
    }
}
