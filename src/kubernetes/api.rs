//! Lists each kind in pages, and then watches it. A poll restarts whatever has stopped.

use std::convert::Infallible;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::task::JoinHandle;

use super::Kubernetes;
use super::connection::{Connection, Reply};
use super::credentials::Credentials;
use super::objects::{Kind, Object};
use super::state::Objects;
use crate::cluster::{Api, ApiError, Contact, lock};
use crate::model::words;

/// The server ends each watch after this long, which is how a dead connection shows.
const WATCH_SECONDS: u64 = 40;
const WATCH_DEADLINE: Duration = Duration::from_secs(WATCH_SECONDS + 15);
const PAGE_ITEMS: &str = "500";
/// At 500 to a page, far more than the objects that are kept.
const MAX_PAGES: usize = 4_000;
/// How often to ask again for an optional kind that was refused.
const RETRY_DENIED: Duration = Duration::from_secs(60);

const UNFINISHED: &str = "status.phase!=Succeeded,status.phase!=Failed";
const NOT_ROUTINE: &str = "reason!=Scheduled,reason!=Pulling,reason!=Pulled,reason!=Created,reason!=Started,\
    reason!=Killing,reason!=SuccessfulCreate,reason!=SuccessfulDelete,reason!=Unhealthy,reason!=BackOff,reason!=FailedMount";

pub struct ApiServer {
    credentials: Credentials,
    connection: Option<Connection>,
    streams: [Stream; 4],
    version: Option<String>,
    skipped: Arc<AtomicU64>,
}

struct Stream {
    kind: Kind,
    /// Where to resume. None calls for a list.
    position: Option<String>,
    watcher: Option<JoinHandle<(Option<String>, ApiError)>>,
    denied_at: Option<Instant>,
}

/// Reads one kind into the cluster's state.
#[derive(Clone)]
struct Reader {
    kind: Kind,
    connection: Connection,
    cluster: Arc<Mutex<Kubernetes>>,
    skipped: Arc<AtomicU64>,
}

#[derive(Deserialize)]
struct Page<'a> {
    metadata: Position,
    /// Some servers write none as `null`. Without the field it is no list, and must not pass for an empty one.
    #[serde(borrow, deserialize_with = "Option::deserialize")]
    items: Option<Vec<&'a RawValue>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Position {
    resource_version: String,
    r#continue: String,
    name: String,
    namespace: String,
}

/// The little that is needed of a bookmark, an error or an object that cannot be decoded.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Stub {
    metadata: Position,
    code: u16,
}

#[derive(Deserialize)]
struct Change<'a> {
    r#type: &'a str,
    #[serde(borrow)]
    object: &'a RawValue,
}

impl ApiServer {
    pub fn new(kubeconfig: Option<&std::path::Path>, context: Option<&str>) -> anyhow::Result<Self> {
        let stream = |kind| Stream { kind, position: None, watcher: None, denied_at: None };
        Ok(Self {
            credentials: Credentials::load(kubeconfig, context)?,
            connection: None,
            streams: [Kind::Node, Kind::Pod, Kind::Event, Kind::ResourceQuota].map(stream),
            version: None,
            skipped: Arc::default(),
        })
    }
}

impl Api for ApiServer {
    type Cluster = Kubernetes;

    async fn poll(&mut self, cluster: &Arc<Mutex<Kubernetes>>) -> Result<Contact, ApiError> {
        let connection = match self.connection.take().filter(Connection::is_valid) {
            Some(connection) => connection,
            None => self.credentials.connect().await?,
        };
        let mut interruption = None;
        for stream in &mut self.streams {
            interruption = interruption.or(stream.collect().await.filter(|_| stream.is_required()));
        }
        if let Some(error) = interruption {
            return Err(ApiError::Interrupted(error.to_string()));
        }
        for stream in self.streams.iter_mut().filter(|stream| stream.watcher.is_none()) {
            if stream.denied_at.is_some_and(|at| at.elapsed() < RETRY_DENIED) {
                continue;
            }
            let reader = Reader {
                kind: stream.kind,
                connection: connection.clone(),
                cluster: cluster.clone(),
                skipped: self.skipped.clone(),
            };
            match stream.start(reader).await {
                Ok(()) => drop(lock(cluster).denied.remove(&stream.kind)),
                Err(error) if stream.is_required() => return Err(error),
                Err(error) => {
                    stream.denied_at = (error.status() == Some(403)).then(Instant::now);
                    let mut cluster = lock(cluster);
                    cluster.replace(stream.kind, Objects::default());
                    cluster.listed.remove(&stream.kind);
                    cluster.denied.insert(stream.kind, error.to_string());
                }
            }
        }
        if self.version.is_none() {
            self.version = Some(connection.version().await.unwrap_or_default());
        }
        let unreadable: Vec<_> =
            lock(cluster).objects.unreadable.iter().map(|(kind, key)| format!("{kind:?} {key}")).collect();
        let contact = Contact {
            leader: connection.server(),
            version: self.version.clone().filter(|version| !version.is_empty()),
            skipped: self.skipped.swap(0, Ordering::Relaxed),
            partial: (!unreadable.is_empty())
                .then(|| format!("cannot decode {}", words::list(&unreadable, 3))),
        };
        // Kept only after a success, so that failing credentials are fetched anew.
        self.connection = Some(connection);
        Ok(contact)
    }
}

impl Stream {
    fn is_required(&self) -> bool {
        matches!(self.kind, Kind::Node | Kind::Pod)
    }

    /// Why its watch has stopped, if it has.
    async fn collect(&mut self) -> Option<ApiError> {
        let ended = self.watcher.take_if(|watcher| watcher.is_finished())?.await;
        let (position, error) = ended.unwrap_or_else(|_| (None, ApiError::Other("a watch panicked".into())));
        self.position = position;
        Some(error)
    }

    async fn start(&mut self, reader: Reader) -> Result<(), ApiError> {
        let resumed = self.position.is_some();
        let mut position = match self.position.take() {
            Some(position) => position,
            None => reader.list().await?,
        };
        let reply = reader.open_watch(&position).await?;
        let watcher = self.watcher.insert(tokio::spawn(async move {
            let Err(error) = reader.keep_watching(reply, &mut position).await;
            (matches!(error, ApiError::Interrupted(_)).then_some(position), error)
        }));
        if resumed {
            // Missed changes, or a refusal to resume, arrive in the first moments.
            tokio::time::sleep(Duration::from_millis(250)).await;
            if watcher.is_finished() {
                return self.collect().await.map_or(Ok(()), Err);
            }
        }
        Ok(())
    }
}

impl Reader {
    async fn get(&self, query: &[(&str, &str)], deadline: Option<Duration>) -> Result<Reply, ApiError> {
        let (path, selector) = match self.kind {
            Kind::Node => ("/api/v1/nodes", None),
            Kind::Pod => ("/api/v1/pods", Some(UNFINISHED)),
            Kind::Event => ("/api/v1/events", Some(NOT_ROUTINE)),
            Kind::ResourceQuota => ("/api/v1/resourcequotas", None),
        };
        let query: Vec<_> =
            query.iter().copied().chain(selector.map(|selector| ("fieldSelector", selector))).collect();
        self.connection.get(path, &query, deadline).await
    }

    /// Returns the position from which to watch.
    async fn list(&self) -> Result<String, ApiError> {
        let (mut listed, mut token, mut body) = (Objects::default(), String::new(), Vec::new());
        for _ in 0..MAX_PAGES {
            let query = [("limit", PAGE_ITEMS), ("continue", &token)];
            let mut reply = self.get(&query[..if token.is_empty() { 1 } else { 2 }], None).await?;
            body.clear();
            while reply.read_more(&mut body).await? {}
            let page: Page = reply.decode(&body)?;
            for item in page.items.unwrap_or_default() {
                self.apply(item, false, Some(&mut listed))?;
            }
            if page.metadata.r#continue.is_empty() {
                lock(&self.cluster).replace(self.kind, listed);
                return Ok(page.metadata.resource_version);
            }
            token = page.metadata.r#continue;
        }
        Err(ApiError::PastLimit {
            limit: "kubernetes_objects",
            message: format!("the list has more than {MAX_PAGES} pages"),
        })
    }

    async fn open_watch(&self, position: &str) -> Result<Reply, ApiError> {
        let seconds = WATCH_SECONDS.to_string();
        let query = [
            ("watch", "1"),
            ("resourceVersion", position),
            ("allowWatchBookmarks", "true"),
            ("timeoutSeconds", &seconds),
        ];
        self.get(&query, Some(WATCH_DEADLINE)).await
    }

    /// Opens the next watch whenever the server ends one.
    async fn keep_watching(&self, mut reply: Reply, position: &mut String) -> Result<Infallible, ApiError> {
        loop {
            let began = Instant::now();
            self.follow(reply, position).await?;
            // A server that ends every watch at once must not be hammered.
            tokio::time::sleep(Duration::from_secs(1).saturating_sub(began.elapsed())).await;
            reply = self.open_watch(position).await?;
        }
    }

    /// Applies one watch's changes until the server ends it.
    async fn follow(&self, mut reply: Reply, position: &mut String) -> Result<(), ApiError> {
        let (mut pending, mut searched) = (Vec::new(), 0);
        while reply.read_more(&mut pending).await? {
            let whole = memchr::memrchr(b'\n', &pending[searched..]).map_or(0, |end| searched + end + 1);
            for line in pending[..whole].split(|byte| *byte == b'\n').filter(|line| !line.is_empty()) {
                let change: Change = reply.decode(line)?;
                let stub = || serde_json::from_str::<Stub>(change.object.get()).unwrap_or_default();
                *position = match change.r#type {
                    "ERROR" => {
                        return Err(reply.problem(format!("ended the watch with status {}", stub().code)));
                    }
                    "BOOKMARK" => stub().metadata.resource_version,
                    kind => self.apply(change.object, kind == "DELETED", None)?,
                };
            }
            pending.drain(..whole);
            searched = pending.len();
        }
        if pending.is_empty() { Ok(()) } else { Err(reply.problem("is cut short".into())) }
    }

    /// Returns the object's resource version.
    fn apply(&self, text: &RawValue, deleted: bool, aside: Option<&mut Objects>) -> Result<String, ApiError> {
        let decoded = serde_json::from_str::<Object>(text.get());
        let mut cluster = lock(&self.cluster);
        let Some(object) = decoded.ok().filter(|object| !object.metadata.name.is_empty()) else {
            let Position { name, namespace, resource_version, .. } =
                serde_json::from_str::<Stub>(text.get()).unwrap_or_default().metadata;
            let key = if self.kind == Kind::Node { name } else { format!("{namespace}/{name}") };
            if deleted {
                cluster.objects.remove(self.kind, &key);
            } else {
                cluster.put_unreadable(self.kind, &key, aside);
                self.skipped.fetch_add(1, Ordering::Relaxed);
            }
            return Ok(resource_version);
        };
        if deleted {
            cluster.objects.remove(self.kind, &object.key(self.kind));
        } else {
            cluster
                .put(self.kind, &object, aside, Timestamp::now())
                .map_err(|error| ApiError::Other(error.to_string()))?;
        }
        Ok(object.metadata.resource_version.to_string())
    }
}
