//! Where the API server is, and how to authenticate to it. `kube` supplies kubeconfig, TLS and tokens.
//!
//! Its errors can quote a kubeconfig or a credential plugin's output, so they are never passed on whole.

use std::io::{IsTerminal, stderr, stdin};
use std::path::Path;

use anyhow::{Context, anyhow};
use futures_util::FutureExt;
use kube::config::{ExecInteractiveMode, KubeConfigOptions, Kubeconfig, KubeconfigError};

use super::connection::{Connection, REQUEST_TIMEOUT, failure};
use crate::cluster::ApiError;
use crate::http::HttpError;

pub struct Credentials(kube::Config);

impl Credentials {
    pub fn load(path: Option<&Path>, context: Option<&str>) -> anyhow::Result<Self> {
        let in_cluster =
            path.is_none() && context.is_none() && std::env::var_os("KUBERNETES_SERVICE_HOST").is_some();
        let mut config = if in_cluster {
            kube::Config::incluster().context("reading the pod's service account")?
        } else {
            let file = path.map_or_else(Kubeconfig::read, Kubeconfig::read_from).map_err(kubeconfig_error)?;
            let options =
                KubeConfigOptions { context: context.map(Into::into), ..KubeConfigOptions::default() };
            let loading = kube::Config::from_custom_kubeconfig(file, &options).now_or_never();
            loading.context("the kubeconfig could not be loaded at once")?.map_err(kubeconfig_error)?
        };
        (config.proxy_url, config.default_retry) = (None, false);
        // An interactive plugin shares our stderr. That suits a person at a terminal, and not a log.
        if let Some(plugin) = &mut config.auth_info.exec
            && !(stdin().is_terminal() && stderr().is_terminal())
        {
            plugin.interactive_mode = Some(ExecInteractiveMode::Never);
        }
        config.headers.push((
            http::header::USER_AGENT,
            http::HeaderValue::from_static(concat!("schedwatch/", env!("CARGO_PKG_VERSION"))),
        ));
        Ok(Self(config))
    }

    /// This may run a credential plugin.
    pub async fn connect(&self) -> Result<Connection, ApiError> {
        let url = &self.0.cluster_url;
        let host =
            url.authority().and_then(|authority| authority.as_str().rsplit('@').next()).unwrap_or_default();
        let server = format!("{}://{host}", url.scheme_str().unwrap_or("https"));
        let config = self.0.clone();
        crate::http::install_crypto();
        let building = tokio::task::spawn_blocking(|| kube::Client::try_from(config));
        match tokio::time::timeout(REQUEST_TIMEOUT, building).await {
            Ok(Ok(Ok(client))) => Ok(Connection::new(client, server)),
            Ok(Ok(Err(error))) => Err(failure(&server, &error).into()),
            _ => Err(HttpError::Credentials {
                url: server,
                cause: "the credential plugin did not finish".into(),
            }
            .into()),
        }
    }
}

fn kubeconfig_error(error: KubeconfigError) -> anyhow::Error {
    match error {
        KubeconfigError::Parse(_) => anyhow!("the kubeconfig is not valid YAML of the expected form"),
        other => anyhow!("{other}"),
    }
}
