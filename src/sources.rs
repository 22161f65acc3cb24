//! From the config to each system's sources, ready to be read.

use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::cluster::{Api, Cluster};
use crate::config::{Address, Config};
use crate::http::Client;
use crate::{kubernetes, mesos, yarn};

pub type Settings<A> = <<A as Api>::Cluster as Cluster>::Settings;

pub struct Sources<A: Api> {
    pub api: Option<A>,
    pub log: Option<PathBuf>,
    /// Called for each diagnosis, since the config may have been reloaded.
    pub settings: fn(&Config) -> Settings<A>,
}

/// Something to be done for each system, whatever its types.
pub trait Visitor {
    fn visit<A: Api + Send>(&mut self, sources: Sources<A>) -> Result<()>;
}

impl<A: Api> Sources<A> {
    pub fn is_empty(&self) -> bool {
        self.api.is_none() && self.log.is_none()
    }
}

/// Reads credentials and certificates, but contacts nobody.
pub fn mesos(config: &Config) -> Result<Sources<mesos::Masters>> {
    let crate::config::Mesos { urls, log, http, .. } = &config.mesos;
    let client = (!urls.is_empty()).then(|| Client::new(http)).transpose().context("`mesos.http`")?;
    Ok(Sources {
        api: client.map(|client| mesos::Masters::new(client, Address::urls(urls))),
        log: log.clone(),
        settings: |config| mesos::Settings {
            services: config.mesos.services.clone(),
            needs: config.mesos.needs.clone(),
        },
    })
}

pub fn yarn(config: &Config) -> Result<Sources<yarn::ResourceManagers>> {
    let crate::config::Yarn { urls, log, http, user } = &config.yarn;
    let client = (!urls.is_empty()).then(|| Client::new(http)).transpose().context("`yarn.http`")?;
    Ok(Sources {
        api: client.map(|client| yarn::ResourceManagers::new(client, Address::urls(urls), user.clone())),
        log: log.clone(),
        settings: |_| (),
    })
}

pub fn kubernetes(config: &Config) -> Result<Sources<kubernetes::ApiServer>> {
    let settings = &config.kubernetes;
    let connect = || kubernetes::ApiServer::new(settings.kubeconfig.as_deref(), settings.context.as_deref());
    Ok(Sources {
        api: settings.uses_api().then(connect).transpose().context("`kubernetes`")?,
        log: settings.log.clone(),
        settings: |config| kubernetes::Settings { pool_label: config.kubernetes.pool_label.clone() },
    })
}

/// Visits the systems that have a source, once the settings of all have proved sound.
pub fn visit(config: &Config, visitor: &mut impl Visitor) -> Result<()> {
    fn unless_empty<A: Api + Send>(sources: Sources<A>, visitor: &mut impl Visitor) -> Result<()> {
        if sources.is_empty() { Ok(()) } else { visitor.visit(sources) }
    }
    let (mesos, yarn, kubernetes) = (mesos(config)?, yarn(config)?, kubernetes(config)?);
    unless_empty(mesos, visitor)?;
    unless_empty(yarn, visitor)?;
    unless_empty(kubernetes, visitor)
}
