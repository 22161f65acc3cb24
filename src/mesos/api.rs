//! Polls the leading master, with the cheapest requests that will do.

use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use url::Url;

use super::Mesos;
use super::answers::{Answers, Metrics, State};
use crate::cluster::{Api, ApiError, Contact, endpoint, get_json, lock};
use crate::http::{Client, redact};

/// How many frameworks one poll asks about by id. Each is asked about once.
const MAX_SUSPECTS: usize = 5;

pub struct Masters {
    client: Client,
    urls: Vec<Url>,
    /// The last to lead, which is asked first.
    leader: usize,
    version: Option<String>,
    uptime: Option<f64>,
}

#[derive(Deserialize)]
struct Version {
    version: String,
}

impl Masters {
    pub fn new(client: Client, urls: Vec<Url>) -> Self {
        Self { client, urls, leader: 0, version: None, uptime: None }
    }

    async fn get<T: DeserializeOwned>(&self, path: &str, query: &[(&str, &str)]) -> Result<T, ApiError> {
        get_json(&self.client, &endpoint(&self.urls[self.leader], path, query)).await
    }

    /// None if this release has no such endpoint, or this caller may not use it.
    async fn get_optional<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>, ApiError> {
        match self.get(path, &[]).await {
            Err(error) if matches!(error.status(), Some(403 | 404)) => Ok(None),
            answer => answer.map(Some),
        }
    }

    /// Every master answers `/metrics/snapshot` for itself, so it shows who leads.
    async fn find_leader(&self) -> Result<(usize, Metrics), ApiError> {
        let (mut failures, mut standbys) = (Vec::new(), Vec::new());
        for at in (0..self.urls.len()).map(|step| (self.leader + step) % self.urls.len()) {
            let url = endpoint(&self.urls[at], "metrics/snapshot", &[]);
            match get_json::<Metrics>(&self.client, &url).await {
                Ok(metrics) if metrics.elected == Some(true) => return Ok((at, metrics)),
                Ok(metrics) if metrics.elected.is_some() => standbys.push(&self.urls[at]),
                Ok(_) => failures.push(not_from_a_master(&url)),
                Err(error) => failures.push(error),
            }
        }
        Err(ApiError::no_leader(failures, &standbys))
    }

    async fn read_state(&self) -> Result<State, ApiError> {
        let mut state: State = match self.get("master/state-summary", &[]).await {
            Err(error) if error.status() == Some(404) => self.get("master/state.json", &[]).await?,
            answer => answer?,
        };
        let (Some(agents), Some(_)) = (&state.slaves, &state.frameworks) else {
            return Err(not_from_a_master(&endpoint(&self.urls[self.leader], "master/state-summary", &[])));
        };
        // Only this longer answer says whose reservation the resources in use belong to.
        if agents.iter().any(|agent| !agent.reserved_resources.is_empty()) {
            state.merge(self.get_optional("master/slaves").await?.unwrap_or_default());
        }
        state.merge(self.get_optional("master/roles").await?.unwrap_or_default());
        Ok(state)
    }

    /// Before 1.4 the filter is ignored, and the answer would hold every task in the cluster.
    fn can_filter(&self) -> bool {
        let numbers = self.version.iter().flat_map(|version| version.split('.'));
        numbers.map_while(|number| number.parse::<u32>().ok()).ge([1, 4])
    }

    async fn read(&mut self, cluster: &Mutex<Mesos>) -> Result<Contact, ApiError> {
        let (leader, metrics) = self.find_leader().await?;
        if self.uptime.is_some() && (leader != self.leader || metrics.uptime < self.uptime) {
            lock(cluster).fail_over(Timestamp::now());
            self.version = None;
        }
        (self.leader, self.uptime) = (leader, metrics.uptime);
        let mut state = self.read_state().await?;
        if self.version.is_none() {
            self.version = self.get_optional::<Version>("version").await?.map(|answer| answer.version);
        }
        let listed = state.frameworks.iter_mut().flatten().filter(|_| self.can_filter());
        for suspect in listed.filter(|listed| lock(cluster).is_undated_suspect(listed)).take(MAX_SUSPECTS) {
            let answer = self.get::<State>("master/frameworks", &[("framework_id", &suspect.id)]).await;
            // Only the finding's start time rests on this.
            let Ok(State { frameworks: Some(details), .. }) = answer else { break };
            if let Some(details) = details.into_iter().find(|details| details.id == suspect.id) {
                (suspect.registered_time, suspect.user) = (details.registered_time, details.user);
            }
        }
        lock(cluster).take_answers(Answers { metrics: Some(metrics), state }, Timestamp::now());
        Ok(Contact {
            leader: redact(&self.urls[leader]),
            version: self.version.clone(),
            ..Contact::default()
        })
    }
}

impl Api for Masters {
    type Cluster = Mesos;

    async fn poll(&mut self, cluster: &Arc<Mutex<Mesos>>) -> Result<Contact, ApiError> {
        self.read(cluster).await.inspect_err(|_| lock(cluster).lose_api())
    }
}

fn not_from_a_master(url: &Url) -> ApiError {
    ApiError::Reply { url: redact(url), problem: "is JSON, but not what a Mesos master answers".into() }
}
