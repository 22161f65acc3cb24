//! What an application holds, and the caps that count it.

use jiff::Timestamp;

use super::context::{Context, Tables, times};
use crate::model::{CapList, Holding, Name, Place, Resources, Role};
use crate::systems::yarn::answers::Usage;
use crate::systems::yarn::nodes;
use crate::systems::yarn::queues::caps::Caps;
use crate::systems::yarn::queues::member::Member;

/// Its workers in each partition, and its master, which has `role`.
pub fn of(context: &Context, tables: &mut Tables, member: &Member, role: Role) -> Vec<Holding> {
    let (app, master, mut holdings) = (member.app, master(context, member), Vec::new());
    let ((asked, launched), last_grant) = (times(member.history), context.last_grant(member, None));
    let in_partition = |usage: &Usage| Place::pool(nodes::pool(&usage.partition_name.0));
    let mut hold = |place, resources: Resources, role, granted: Option<Timestamp>| {
        if !resources.is_empty() {
            let (resources, asked, granted) = (tables.share(resources), asked.into(), granted.into());
            holdings.reserve_exact(1);
            holdings.push(Holding { place, resources, priority: 0, role, asked, granted });
        }
    };
    if app.usages().any(|usage| !usage.partition_name.is_empty()) {
        for usage in app.usages() {
            // Capacity counts a master's size before the master is placed.
            let workers = usage.used.0.less(&usage.am_used.0).positive();
            let granted = context.last_grant(member, Some(&usage.partition_name));
            hold(in_partition(usage), workers, Role::Worker, granted);
        }
    } else {
        let place = app.usages().next().map_or(Place::Unknown, in_partition);
        hold(place, app.allocated().less(&master), Role::Worker, last_grant);
    }
    let of_master = || app.usages().find(|usage| !usage.am_used.0.is_empty()).map(in_partition);
    let place = context.node_of_master(app).map(Place::Node).or_else(of_master).unwrap_or(Place::Unknown);
    hold(place, master, role, launched.or(last_grant));
    holdings
}

/// The size of its master, if that has a container.
pub fn master(context: &Context, member: &Member) -> Resources {
    let app = member.app;
    let only_one_in_queue = || {
        let queue = &context.limits.tree[member.leaf?].queue;
        (queue.num_active_applications.count() == Some(1)).then(|| queue.am_used.0.clone())
    };
    match app.running().unwrap_or(0) {
        0 => Resources::default(),
        _ if &*app.unmanaged_application == "true" => Resources::default(),
        1 => app.allocated(),
        _ if app.usages().next().is_some() => app.usages().map(|usage| &usage.am_used.0).sum(),
        // Only Capacity gives a master's size once there are workers.
        _ => member
            .history
            .and_then(|history| history.master.as_deref().cloned())
            .or_else(only_one_in_queue)
            .unwrap_or_default(),
    }
}

/// The partitions in which it holds something, or else the default one.
pub fn partitions(member: &Member) -> Vec<Name> {
    let held = member.app.usages().filter(|usage| !usage.used.0.is_empty());
    let held: Vec<_> = held.map(|usage| usage.partition_name.0.clone()).collect();
    if held.is_empty() { vec![Name::default()] } else { held }
}

pub fn caps_over(caps: &mut Caps, member: &Member) -> CapList {
    let (partitions, mut over) = (partitions(member), CapList::new());
    for partition in &partitions {
        over.extend(caps.on_containers(member, partition));
    }
    let of_master = member.app.usages().find(|usage| !usage.am_used.0.is_empty());
    over.extend(caps.on_master(member, of_master.map_or(&partitions[0], |usage| &usage.partition_name.0)));
    over
}
