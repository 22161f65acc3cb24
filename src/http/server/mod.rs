//! Serves a router, with the TLS and passwords of a Prometheus exporter-toolkit web config.
//!
//! Connections are capped, and at the cap the oldest gives way, so clients that idle or dawdle keep nobody out.

mod config;
mod passwords;
#[cfg(test)]
mod tests;
mod tls;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use axum::{Router, middleware};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;

use super::files::Reloading;
pub use config::{WebConfig, WebConfigError};

/// Well under the usual limit of 1,024 descriptors, which logs and API clients also need.
const MAX_CONNECTIONS: usize = 256;

/// Allowed for a TLS handshake and for each request's head. Over a minute, so that scrapers keep their connection.
const IDLE_TIMEOUT: Duration = Duration::from_secs(75);

const MAX_REQUEST_HEAD_BYTES: usize = 64 * 1024;

/// Serves until the future is dropped, which closes every connection.
pub async fn serve(listener: TcpListener, mut router: Router, web: WebConfig) {
    if let Some(passwords) = web.passwords {
        router = router.layer(middleware::from_fn_with_state(passwords, passwords::require));
    }
    let mut tasks = JoinSet::new();
    let mut oldest_first = VecDeque::<AbortHandle>::new();
    loop {
        let stream = match listener.accept().await {
            Ok((stream, _)) => stream,
            Err(error) => {
                // Most likely out of descriptors, which retrying at once would not cure.
                tracing::warn!(%error, "could not accept a connection");
                sleep(Duration::from_millis(250)).await;
                continue;
            }
        };

        while tasks.try_join_next().is_some() {}
        oldest_first.retain(|task| !task.is_finished());
        if oldest_first.len() >= MAX_CONNECTIONS
            && let Some(oldest) = oldest_first.pop_front()
        {
            oldest.abort();
        }
        oldest_first.push_back(tasks.spawn(connect(stream, router.clone(), web.tls.clone())));
    }
}

async fn connect(stream: TcpStream, router: Router, tls: Option<Arc<Reloading<TlsAcceptor>>>) {
    stream.set_nodelay(true).ok();
    let Some(tls) = tls else { return answer(stream, router).await };
    match timeout(IDLE_TIMEOUT, tls.current().await.accept(stream)).await {
        Ok(Ok(stream)) => answer(stream, router).await,
        Ok(Err(error)) => tracing::debug!(%error, "TLS handshake failed"),
        Err(_) => tracing::debug!("TLS handshake timed out"),
    }
}

async fn answer(stream: impl AsyncRead + AsyncWrite + Unpin, router: Router) {
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(IDLE_TIMEOUT)
        .max_buf_size(MAX_REQUEST_HEAD_BYTES)
        .serve_connection(TokioIo::new(stream), TowerToHyperService::new(router));
    if let Err(error) = connection.await {
        tracing::debug!(%error, "connection ended early");
    }
}
