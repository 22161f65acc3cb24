//! The cluster as a snapshot: nodes, and pods grouped into jobs.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::demand::Demands;
use super::events::{MAX_SUBJECTS, Notice};
use super::group::Group;
use super::kind::Unavailable;
use super::metrics::Pending;
use super::objects::Kind;
use super::placement::label;
use super::state::{Kubernetes, LOG_MEMORY, Objects, Settings};
use crate::cluster::{Cluster, View};
use crate::model::{DEFAULT_POOL, Holding, Job, JobList, Name, Node, Place, Role, Sight, Snapshot, System};

const EVERYTHING: &str =
    "give --kubernetes, or the output of `kubectl get nodes,pods,events,resourcequotas -A -o json`";

pub fn snapshot(cluster: &Kubernetes, settings: &Settings, view: &View) -> Snapshot {
    let nothing = Objects::default();
    let objects = if view.api { &cluster.objects } else { &nothing };
    let is_listed = |kind| view.api && cluster.listed.contains(&kind);
    let described = !objects.nodes.is_empty() && objects.nodes.values().all(|node| node.described.is_some());
    let sight = match (is_listed(Kind::Node), is_listed(Kind::Pod) || described) {
        (false, _) => Sight::NoNodes,
        (true, false) => Sight::Sizes,
        (true, true) => Sight::Full,
    };
    let mut snapshot = Snapshot::new(System::Kubernetes, sight);
    let default_pool = Name::from(DEFAULT_POOL);
    for (name, node) in &objects.nodes {
        let pool = settings
            .pool_label
            .as_ref()
            .and_then(|key| label(&node.labels, key))
            .unwrap_or(&default_pool)
            .clone();
        let (problem, allocatable) = (node.problem.clone(), node.allocatable.clone());
        snapshot.nodes.push(Node { name: name.clone(), pool, problem, allocatable, ..Node::default() });
    }

    let index: HashMap<&str, usize> =
        objects.nodes.keys().enumerate().map(|(at, name)| (&**name, at)).collect();
    let (mut groups, mut places) = (Vec::<Group>::new(), HashMap::default());
    let (mut ports, mut pending) = (vec![Vec::new(); index.len()], Pending::default());
    for (key, pod) in &objects.pods {
        let at = *places.entry(&*pod.owner.key).or_insert_with(|| {
            groups.push(Group::new(&pod.owner));
            groups.len() - 1
        });
        let node = pod.node.as_ref().and_then(|name| index.get(&**name).copied());
        if let Some(node) = node {
            snapshot.nodes[node].held += &pod.cost;
            ports[node].extend(pod.claims.iter().flat_map(|claims| &claims.ports));
        }
        pod.unbound().into_iter().for_each(|unbound| pending.add_pod(&pod.owner.namespace, unbound));
        groups[at].add(key, pod, node);
    }
    groups.sort_unstable_by_key(|group| &group.owner.key);
    let mut jobs = Vec::with_capacity(groups.len());
    if !is_listed(Kind::Pod) {
        snapshot.knows_residents = false;
        add_described_holdings(objects, &mut snapshot.nodes, &mut jobs);
    }

    // While there is an API, it has all that the log has.
    let by_log = view.log && cluster.log_is_active() && !cluster.listed.contains(&Kind::Pod);
    let logged = if by_log { cluster.logged.sorted() } else { Vec::new() };
    let current =
        |notice: &&Notice| notice.quote.time.is_none_or(|last| view.now.duration_since(last) < LOG_MEMORY);
    let logged: Vec<_> =
        logged.into_iter().filter_map(|(_, logged)| logged.0.as_deref()).filter(current).collect();
    for notice in logged.iter().filter(|notice| !objects.pods.contains_key(&notice.about)) {
        pending.add_logged(notice.about.split('/').next().unwrap_or_default(), notice.told.as_ref());
    }
    let mut notices: BTreeMap<&str, Vec<&Notice>> = BTreeMap::new();
    objects
        .events
        .iter()
        .chain(logged)
        .for_each(|notice| notices.entry(&notice.about).or_default().push(notice));

    let mut demands = Demands::new(cluster, objects, &snapshot, &groups, ports, notices, view);
    let of_groups: Vec<_> = groups.iter().map(|group| demands.of_group(group)).collect();
    let podless = demands.of_podless_jobs();
    jobs.extend(
        groups.into_iter().zip(of_groups).map(|(group, demand)| group.into_job(demand)).chain(podless),
    );
    snapshot.jobs = jobs;
    snapshot.job_list = if is_listed(Kind::Pod) { JobList::Whole } else { JobList::Absent };
    if is_listed(Kind::Pod) || by_log || view.once {
        snapshot.gauges = pending.samples();
    }
    note_gaps(&mut snapshot, cluster, objects, view);
    snapshot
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
                resources: resources.clone(),
                role: Role::Worker,
                asked: None,
                granted: None,
            };
            jobs.push(Job {
                id: key.clone(),
                name: name.into(),
                group: namespace.into(),
                holdings: vec![holding],
                workers: 1,
                ..Job::default()
            });
        }
    }
}

fn note_gaps(snapshot: &mut Snapshot, cluster: &Kubernetes, objects: &Objects, view: &View) {
    let all_pods = view.api && cluster.listed.contains(&Kind::Pod);
    snapshot.blind_spots.extend(match snapshot.sight {
        Sight::NoNodes => Some(format!("The nodes, and what they hold: {EVERYTHING}")),
        _ if !all_pods => Some(format!("Every pod in the cluster: {EVERYTHING}")),
        _ => None,
    });
    if let Some((kind, key)) = objects.unreadable.first() {
        snapshot.blind_spots.push(format!("{kind:?} {key}, which cannot be decoded"));
    }
    if cluster.described {
        snapshot.caveats.push("The pod as JSON, since `kubectl describe` does not show affinity or overhead: `kubectl get pod NAME -o json`".into());
    }
    if let Some(only) = (cluster.source.is_some() && all_pods).then(|| cluster.only_namespace()).flatten() {
        snapshot.caveats.push(format!("Pods of every namespace, with -A: these are all in {only}, and any others would leave less room than is shown"));
    }
    for (kind, why) in cluster.unavailable.iter().filter(|_| view.api) {
        let (plural, shows) = (kind.endpoint().plural, kind.endpoint().shows.unwrap_or_default());
        match why {
            Unavailable::Denied(answer) => {
                snapshot
                    .caveats
                    .push(format!("Permission to list and watch {plural}, which show {shows} ({answer})"));
                snapshot.notes.push(format!("schedwatch may not read {plural}, so it cannot see {shows}."));
            }
            Unavailable::Failing => snapshot.unreadable.push(kind.input()),
        }
    }
    for demand in snapshot.jobs.iter_mut().filter_map(|job| job.demand.as_mut()) {
        demand.lacks_input = !snapshot.unreadable.is_empty();
    }
    if view.once && cluster.events_lost > 0 {
        snapshot.blind_spots.push(format!(
            "Fewer events: these are about more than {MAX_SUBJECTS} objects, and the oldest are left out"
        ));
    }
    snapshot.notes.extend(cluster.clock.notes("the API server", view.now));
}
