//! How each system's API shows the simulated world.

use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::world::{Change, Fault, Obstacle, World};
use crate::kubernetes::scene::{Object, Objects, event, node, pod, quota};
use crate::watch::{Scene, Watch, at};
use crate::yarn::scene::{Replies, accepted, cluster, running, with};

const REFUSAL: &str = "Error creating: pods \"x\" is forbidden: exceeded quota: team, \
    requested: requests.cpu=1, used: requests.cpu=4, limited: requests.cpu=4";

/// Orders what happens in one tick: a refusal, then a pod's creation, then a grant.
const SECOND: SignedDuration = SignedDuration::from_secs(1);

pub trait System: Default {
    type Scene: Scene;
    const OBSTACLES: &[Obstacle];

    fn allows(change: Change) -> bool;

    fn poll(&mut self, world: &World, watch: &mut Watch<Self::Scene>);
}

/// Holds what the watches have sent so far.
#[derive(Default)]
pub struct Kubernetes(Objects);

#[derive(Default)]
pub struct Yarn;

fn created(pod: Object, time: Timestamp, world: &World) -> Object {
    pod.with("metadata/creationTimestamp", json!(world.stamp(time)))
}

fn objects(world: &World) -> Objects {
    let (size, held) = match world.obstacle {
        Some(Obstacle::Fragmented) => ("2", "1500m"),
        Some(Obstacle::SmallNodes) => ("500m", "500m"),
        _ => ("2", "2"),
    };
    let ahead = |name: &str, cpu, node, bound: Timestamp| {
        let pod =
            pod(&format!("{name}-{}", bound.as_second()), cpu).with("metadata/namespace", json!("other"));
        created(pod, at(-60), world).bound_at(node, world.stamp(bound))
    };
    let limit = if world.obstacle == Some(Obstacle::Quota) { "4" } else { "9" };
    let mut objects = vec![quota(limit, "4")];
    for name in ["n1", "n2"] {
        objects.extend([node(name, size), ahead(name, held, name, world.last_turn)]);
    }
    objects.extend(world.future_stamp.map(|stamp| ahead("skewed", "0", "n1", stamp)));
    let Some(job) = &world.job else { return Objects(objects) };
    objects.extend(job.refused.map(|(first, last)| {
        event("Job", &job.name, REFUSAL, 0)
            .with("firstTimestamp", json!(world.stamp(first) - SECOND * 2))
            .with("lastTimestamp", json!(world.stamp(last) - SECOND * 2))
    }));
    if world.has_pod() {
        let pod = pod(&format!("{}-{}", job.name, job.pod_created.as_second()), "1");
        let pod = created(pod, job.pod_created - SECOND, world).owned_by("Job", &job.name);
        objects.push(job.started.into_iter().fold(pod, |pod, time| pod.bound_at("n1", world.stamp(time))));
    }
    Objects(objects)
}

impl System for Kubernetes {
    type Scene = Objects;
    const OBSTACLES: &[Obstacle] =
        &[Obstacle::Full, Obstacle::Fragmented, Obstacle::SmallNodes, Obstacle::Quota];

    fn allows(change: Change) -> bool {
        !matches!(change, Change::FailOver)
    }

    fn poll(&mut self, world: &World, watch: &mut Watch<Objects>) {
        let optional = [(Fault::Events, "events"), (Fault::Quotas, "resourcequotas")];
        let failing: Vec<_> = optional.iter().filter(|kind| world.has(kind.0)).map(|kind| kind.1).collect();
        self.0.update(objects(world), &failing, world.skew, &mut watch.cluster, world.now);
    }
}

fn replies(world: &World) -> Replies {
    if world.master_is_empty() {
        return cluster(&[], []);
    }
    let stamp = |time| world.stamp(time).as_millisecond();
    let ahead = |series: u32, launched: Timestamp| {
        let id = format!("application_{series}_{}", launched.as_second());
        with(
            running(0, 0, 1),
            json!({"id": id, "startedTime": stamp(at(-60)), "launchTime": stamp(launched)}),
        )
    };
    let mut apps = vec![ahead(2, world.last_turn)];
    apps.extend(world.future_stamp.map(|stamp| ahead(3, stamp)));
    apps.extend(world.job.as_ref().map(|job| {
        let number = job.name.trim_start_matches("job").parse().unwrap();
        let app = match job.started {
            Some(started) => with(running(number, 1, 1), json!({"launchTime": stamp(started)})),
            None => accepted(number),
        };
        with(app, json!({"startedTime": stamp(job.submitted)}))
    }));
    let node = match world.obstacle {
        Some(Obstacle::Fragmented) => (4096, 3584),
        Some(Obstacle::SmallNodes) => (512, 512),
        _ => (4096, 4096),
    };
    cluster(&[node; 2], apps)
}

impl System for Yarn {
    type Scene = Replies;
    const OBSTACLES: &[Obstacle] = &[Obstacle::Full, Obstacle::Fragmented, Obstacle::SmallNodes];

    fn allows(change: Change) -> bool {
        !matches!(change, Change::ReplacePod(_) | Change::Fail(Fault::Events | Fault::Quotas))
    }

    fn poll(&mut self, world: &World, watch: &mut Watch<Replies>) {
        watch.failed_over = world.failed_over;
        replies(world).show_with_skew(Some(world.skew), &mut watch.cluster, world.now);
    }
}
