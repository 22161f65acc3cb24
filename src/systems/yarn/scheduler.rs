//! The `/scheduler` answer, of Capacity and of Fair.

use serde::Deserialize;

use super::size::{Size, Usages};
use crate::lenient::{Many, Number, Text};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Scheduler {
    pub scheduler_info: Queue,
}

/// A queue of either scheduler, or the scheduler itself.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Queue {
    pub queue_name: Text,
    /// The children, and the wrappers that some releases put around them.
    #[serde(alias = "childQueues")]
    pub queues: Many<Queue>,
    pub queue: Many<Queue>,
    pub root_queue: Many<Queue>,
    #[serde(alias = "usedResources")]
    pub resources_used: Size,
    #[serde(alias = "numActiveApps")]
    pub num_active_applications: Number,
    #[serde(alias = "numPendingApps")]
    pub num_pending_applications: Number,
    #[serde(rename = "AMResourceLimit", alias = "amMaxResources")]
    pub am_limit: Option<Size>,
    #[serde(rename = "usedAMResource", alias = "amUsedResources")]
    pub am_used: Size,

    pub absolute_capacity: Number,
    pub absolute_max_capacity: Number,
    pub capacities: Many<Capacities>,
    pub resources: Many<Usages>,
    pub user_limit_factor: Number,
    #[serde(rename = "userAMResourceLimit")]
    pub user_am_limit: Option<Size>,
    pub users: Many<Users>,
    pub mode: Text,

    pub max_resources: Option<Size>,
    pub fair_resources: Size,
    pub cluster_resources: Size,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Capacities {
    pub queue_capacities_by_partition: Many<Capacity>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Capacity {
    pub partition_name: Text,
    pub absolute_capacity: Number,
    pub absolute_max_capacity: Number,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Users {
    pub user: Many<User>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct User {
    pub username: Text,
    pub resources_used: Size,
    #[serde(rename = "AMResourceUsed")]
    pub am_used: Size,
    pub user_resource_limit: Option<Size>,
}
