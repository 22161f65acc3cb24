//! An Alertmanager that remembers which stall alerts began and ended.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::Server;

pub struct Alertmanager(Server);

impl Alertmanager {
    pub fn start() -> Self {
        Self(Server::accepting_anything())
    }

    pub fn added_to(&self, mut config: Value) -> Value {
        config["alertmanager"] = json!({"urls": [self.0.url]});
        config
    }

    /// For each request that changed something, its changes: `+cause` for a new alert, `-cause` for one resolved.
    pub fn changes(&self) -> Vec<String> {
        let (mut firing, mut changes) = (Vec::new(), Vec::new());
        for request in self.0.requests_to("/api/v2/alerts") {
            let (alerts, mut changed): (Vec<Value>, _) =
                (serde_json::from_str(&request.body).unwrap(), Vec::new());
            for alert in alerts {
                let Some(cause) = alert["labels"]["cause"].as_str() else { continue };
                let ends: Timestamp = alert["endsAt"].as_str().unwrap().parse().unwrap();
                let fires = ends > Timestamp::now() + SignedDuration::from_mins(1);
                if fires != firing.contains(&alert["labels"]) {
                    changed.push(format!("{}{cause}", if fires { '+' } else { '-' }));
                    firing.retain(|labels| *labels != alert["labels"]);
                    firing.extend(fires.then(|| alert["labels"].clone()));
                }
            }
            changes.extend((!changed.is_empty()).then(|| changed.join(" ")));
        }
        changes
    }
}
