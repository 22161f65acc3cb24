//! YARN nodes and applications. Sizes are in gigabytes, and each container has one.

use serde_json::{Value, json};

/// In 2020, in milliseconds.
const LONG_AGO: u64 = 1_600_000_000_000;

/// The default partition is "".
pub fn node(partition: &str, size: u32, used: u32) -> Value {
    json!({
        "id": format!("node-{partition}:1"), "nodeHTTPAddress": format!("node-{partition}:2"), "state": "RUNNING",
        "nodeLabels": Vec::from_iter((!partition.is_empty()).then_some(partition)),
        "usedMemoryMB": used * 1024, "availMemoryMB": (size - used) * 1024,
        "usedVirtualCores": used, "availableVirtualCores": size - used,
    })
}

/// `held` is its containers in each partition. The very first is its master. A lower `number` was submitted earlier.
pub fn running(number: u64, held: &[(&str, u32)]) -> Value {
    let size = |containers: u32| json!({"memory": containers * 1024, "vCores": containers});
    let usage = |(at, (partition, containers)): (usize, &(&str, u32))| json!({"partitionName": partition, "used": size(*containers), "amUsed": size(u32::from(at == 0))});
    let total: u32 = held.iter().map(|entry| entry.1).sum();
    json!({
        "id": format!("application_1_{number:04}"), "name": format!("job{number}"), "queue": "default",
        "state": "RUNNING", "applicationType": "SPARK", "startedTime": LONG_AGO + number, "launchTime": LONG_AGO + number,
        "allocatedMB": total * 1024, "allocatedVCores": total, "runningContainers": total,
        "resourceInfo": {"resourceUsagesByPartition": Vec::from_iter(held.iter().enumerate().map(usage))},
    })
}

/// It waits for its master.
pub fn accepted(number: u64, partition: &str) -> Value {
    let mut app = asking(running(number, &[]), partition, 1);
    (app["state"], app["launchTime"]) = (json!("ACCEPTED"), json!(0));
    app
}

pub fn asking(mut app: Value, partition: &str, containers: u32) -> Value {
    app["resourceRequests"] = json!([{
        "resourceName": "*", "nodeLabelExpression": partition, "numContainers": containers,
        "capability": {"memory": 1024, "vCores": 1},
    }]);
    app
}
