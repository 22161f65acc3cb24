//! The agent's HTTP routes. None calls a cluster.

use std::io::{self, BufWriter, Write};
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::{CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use tokio::runtime::Handle;
use tokio::sync::mpsc;

use super::publisher::ReportPublisher;
use crate::output::page;

const CHUNK_BYTES: usize = 64 << 10;
const SLOWEST_READER: Duration = Duration::from_secs(30);

pub fn router(publisher: Arc<ReportPublisher>) -> Router {
    let page = page::router(publisher.reports.subscribe());
    Router::new()
        .route("/metrics", get(metrics))
        .route("/api/v1/report", get(report))
        .route(
            "/-/healthy",
            get(async |State(publisher): State<Arc<ReportPublisher>>| {
                probe(publisher.is_healthy(), "healthy")
            }),
        )
        .route(
            "/-/ready",
            get(async |State(publisher): State<Arc<ReportPublisher>>| probe(publisher.is_ready(), "ready")),
        )
        .with_state(publisher)
        .merge(page)
}

async fn metrics(State(publisher): State<Arc<ReportPublisher>>) -> Response {
    reply("text/plain; version=0.0.4; charset=utf-8", publisher.exposition())
}

async fn report(State(publisher): State<Arc<ReportPublisher>>) -> Response {
    let report = publisher.reports.borrow().clone();
    let (chunks, mut written) = mpsc::channel(2);
    // It can be tens of megabytes, so it is written off the server's thread, and only as fast as it is read.
    tokio::task::spawn_blocking(move || {
        let mut out = BufWriter::with_capacity(CHUNK_BYTES, ChunkWriter(chunks));
        // An error is the reader going away.
        serde_json::to_writer(&mut out, &*report).ok().and_then(|()| out.flush().ok());
    });
    let chunks = futures_util::stream::poll_fn(move |context| {
        written.poll_recv(context).map(|chunk| chunk.map(Ok::<_, io::Error>))
    });
    reply("application/json", Body::from_stream(chunks))
}

struct ChunkWriter(mpsc::Sender<Vec<u8>>);

impl Write for ChunkWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // A reader that stalls must not keep an old report, and its snapshot, in memory.
        let sent = Handle::current().block_on(self.0.send_timeout(bytes.into(), SLOWEST_READER));
        sent.map(|()| bytes.len()).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn reply(content_type: &'static str, body: impl IntoResponse) -> Response {
    ([(CONTENT_TYPE, content_type), (X_CONTENT_TYPE_OPTIONS, "nosniff")], body).into_response()
}

fn probe(passes: bool, quality: &str) -> (StatusCode, String) {
    match passes {
        true => (StatusCode::OK, format!("schedwatch is {quality}.\n")),
        false => (StatusCode::SERVICE_UNAVAILABLE, format!("schedwatch is not {quality}.\n")),
    }
}
