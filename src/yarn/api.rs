//! Polls the active ResourceManager. No request is made for any one application.

use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use url::Url;

use super::Yarn;
use super::answers::{Answers, CALCULATOR_KEY, Conf, INCREMENT_KEY, MINIMUM_KEY};
use crate::cluster::{Api, ApiError, Contact, endpoint, get_json, lock};
use crate::http::{Client, redact};

pub struct ResourceManagers {
    client: Client,
    urls: Vec<Url>,
    user: Option<String>,
    /// The last to be active, which is asked first.
    active: usize,
    /// Its start time, once it has answered.
    incarnation: Option<Option<i64>>,
    /// Its settings, which are read once for each start.
    conf: Option<Conf>,
}

impl ResourceManagers {
    pub fn new(client: Client, urls: Vec<Url>, user: Option<String>) -> Self {
        Self { client, urls, user, active: 0, incarnation: None, conf: None }
    }

    fn url(&self, server: usize, path: &str, query: &[(&str, &str)]) -> Url {
        let user = self.user.as_deref().map(|user| ("user.name", user));
        endpoint(&self.urls[server], path, &query.iter().copied().chain(user).collect::<Vec<_>>())
    }

    /// Knox serves the REST API under `.../resourcemanager`, without `/ws`, and nothing else.
    fn is_knox(&self, server: usize) -> bool {
        self.urls[server].path().trim_end_matches('/').ends_with("/resourcemanager")
    }

    async fn rest(
        &self,
        server: usize,
        path: &str,
        query: &[(&str, &str)],
        into: &mut Answers,
    ) -> Result<(), ApiError> {
        let root = if self.is_knox(server) { "v1/cluster" } else { "ws/v1/cluster" };
        let url = self.url(server, &format!("{root}/{path}"), query);
        into.merge(get_json(&self.client, &url).await?);
        let answered = match path {
            "info" => into.info.is_some(),
            "apps" => into.all_apps,
            "nodes" => into.nodes.is_some(),
            _ => into.scheduler.is_some(),
        };
        if answered {
            return Ok(());
        }
        Err(ApiError::Reply {
            url: redact(&url),
            problem: "is JSON, but not what a ResourceManager answers".into(),
        })
    }

    /// `/jmx` and `/conf` are often closed to ordinary users, and the diagnosis can do without them.
    /// False after an error that may pass.
    async fn servlet(&self, path: &str, query: (&str, &str), into: &mut Answers) -> Result<bool, ApiError> {
        if self.is_knox(self.active) {
            return Ok(true);
        }
        match get_json(&self.client, &self.url(self.active, path, &[query])).await {
            Ok(answer) => drop(into.merge(answer)),
            Err(ApiError::Reply { .. }) => {}
            Err(error) if error.status().is_some_and(|status| status >= 500) => return Ok(false),
            Err(error) if error.status().is_some_and(|status| status != 429) => {}
            Err(error) => return Err(error),
        }
        Ok(true)
    }

    /// `/info` is the one answer that a standby does not redirect.
    async fn find_active(&self) -> Result<(usize, Answers), ApiError> {
        let (mut failures, mut standbys) = (Vec::new(), Vec::new());
        for at in (0..self.urls.len()).map(|step| (self.active + step) % self.urls.len()) {
            let mut answers = Answers::default();
            match self.rest(at, "info", &[], &mut answers).await {
                Ok(()) if answers.is_standby() => standbys.push(&self.urls[at]),
                Ok(()) => return Ok((at, answers)),
                Err(error) => failures.push(error),
            }
        }
        Err(ApiError::no_leader(failures, &standbys))
    }

    async fn read(&mut self, cluster: &Mutex<Yarn>) -> Result<Contact, ApiError> {
        let (active, mut answers) = self.find_active().await?;
        let info = answers.info.clone().unwrap_or_default();
        let moved = std::mem::replace(&mut self.active, active) != active;
        let started = info.started_on.whole();
        if self.incarnation.replace(started).is_some_and(|known| moved || known != started) {
            self.conf = None;
            lock(cluster).fail_over(Timestamp::now());
        }
        self.rest(active, "apps", &[("states", "ACCEPTED,RUNNING")], &mut answers).await?;
        self.rest(active, "nodes", &[], &mut answers).await?;
        self.rest(active, "scheduler", &[], &mut answers).await?;
        self.servlet("jmx", ("qry", "Hadoop:service=ResourceManager,name=QueueMetrics,*"), &mut answers)
            .await?;
        if let Some(conf) = &self.conf {
            answers.conf = conf.clone();
        } else {
            let mut settled = true;
            for key in [MINIMUM_KEY, INCREMENT_KEY, CALCULATOR_KEY] {
                settled &= self.servlet("conf", ("name", key), &mut answers).await?;
            }
            self.conf = settled.then(|| answers.conf.clone());
        }
        lock(cluster).take_answers(answers, Timestamp::now());
        let version = Some(info.resource_manager_version.to_string());
        Ok(Contact { leader: redact(&self.urls[active]), version, ..Contact::default() })
    }
}

impl Api for ResourceManagers {
    type Cluster = Yarn;

    async fn poll(&mut self, cluster: &Arc<Mutex<Yarn>>) -> Result<Contact, ApiError> {
        self.read(cluster).await.inspect_err(|_| lock(cluster).lose_api())
    }
}
