//! Starts one system's threads: one follows its log, one polls its API and one diagnoses. None waits for
//! another, so a master that hangs delays no verdict, and a slow diagnosis delays no poll.

use std::sync::{Arc, Mutex};

use anyhow::Result;
use tokio::sync::{Notify, watch};

use super::desk::Desk;
use super::follow::Follower;
use super::judge::Judge;
use super::poll::keep_polling;
use crate::cluster::{Api, Cluster};
use crate::config::Config;
use crate::model::SourceKind;
use crate::sources::Sources;

pub fn start<A: Api + Send>(
    sources: Sources<A>,
    config: watch::Receiver<Arc<Config>>,
    changed: Arc<Notify>,
) -> Result<Arc<Desk>> {
    let Sources { api, log, settings } = sources;
    let kinds = [api.as_ref().map(|_| SourceKind::Api), log.as_ref().map(|_| SourceKind::Log)];
    let desk = Arc::new(Desk::new(A::Cluster::SYSTEM, kinds.into_iter().flatten()));
    let cluster = Arc::new(Mutex::new(A::Cluster::default()));
    let (from_start, interval) = (config.borrow().from_start, config.borrow().interval.0.unsigned_abs());
    let thread = |job: &str| std::thread::Builder::new().name(format!("{}-{job}", desk.system));

    if let Some(path) = log {
        let follower = Follower::new(path, from_start, cluster.clone(), desk.clone());
        thread("log").spawn(|| follower.run())?;
    }
    if let Some(api) = api {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let (cluster, desk) = (cluster.clone(), desk.clone());
        thread("api").spawn(move || runtime.block_on(keep_polling(api, &cluster, &desk, interval)))?;
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    let judge = Judge::new(cluster, desk.clone(), config, settings);
    thread("diagnose").spawn(move || runtime.block_on(judge.run(&changed)))?;
    Ok(desk)
}
