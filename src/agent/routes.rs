//! The agent's HTTP routes. None calls a cluster.

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::{CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use axum::response::{IntoResponse, Response};
use axum::routing::get;

use super::board::Board;
use crate::output::page;

pub fn router(board: Arc<Board>) -> Router {
    let page = page::router(board.reports.subscribe());
    Router::new()
        .route("/metrics", get(metrics))
        .route("/api/v1/report", get(report))
        .route(
            "/-/healthy",
            get(async |State(board): State<Arc<Board>>| probe(board.is_healthy(), "healthy")),
        )
        .route("/-/ready", get(async |State(board): State<Arc<Board>>| probe(board.is_ready(), "ready")))
        .with_state(board)
        .merge(page)
}

async fn metrics(State(board): State<Arc<Board>>) -> Response {
    reply("text/plain; version=0.0.4; charset=utf-8", board.exposition())
}

async fn report(State(board): State<Arc<Board>>) -> Response {
    let report = board.reports.borrow().clone();
    // With thousands of nodes this takes long enough to hold up a scrape.
    match tokio::task::spawn_blocking(move || serde_json::to_string(&*report)).await {
        Ok(Ok(json)) => reply("application/json", json),
        _ => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}

fn reply(content_type: &'static str, body: String) -> Response {
    ([(CONTENT_TYPE, content_type), (X_CONTENT_TYPE_OPTIONS, "nosniff")], body).into_response()
}

fn probe(passes: bool, quality: &str) -> (StatusCode, String) {
    match passes {
        true => (StatusCode::OK, format!("schedwatch is {quality}.\n")),
        false => (StatusCode::SERVICE_UNAVAILABLE, format!("schedwatch is not {quality}.\n")),
    }
}
