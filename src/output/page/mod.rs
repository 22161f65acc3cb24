//! The status page: one self-contained, read-only document, rendered from the latest report.
//!
//! Its size is bounded whatever the cluster's; a search reaches what is left out.

mod bars;
mod capacity;
mod filter;
mod finding;
mod overflow;
mod overview;
#[cfg(test)]
mod tests;

use std::sync::{Arc, LazyLock};

use axum::Router;
use axum::extract::{Query, State};
use axum::http::header;
use axum::response::{Html, IntoResponse};
use axum::routing::get;
use base64::prelude::{BASE64_STANDARD, Engine};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use ring::digest::{SHA256, digest};
use tokio::sync::watch;

use crate::model::{Report, words};
use filter::Filter;
pub use filter::link;
use overflow::left_out;

const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("refresh.js");
const MOST_FINDINGS: usize = 50;

/// Only this style and this script may run, should a name ever escape being text.
static POLICY: LazyLock<String> = LazyLock::new(|| {
    let hash = |text: &str| BASE64_STANDARD.encode(digest(&SHA256, text.as_bytes()));
    format!(
        "default-src 'none'; style-src 'sha256-{}'; script-src 'sha256-{}'; connect-src 'self'; img-src data:; \
         form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
        hash(STYLE),
        hash(SCRIPT)
    )
});

/// Serves `/`.
pub fn router(reports: watch::Receiver<Arc<Report>>) -> Router {
    Router::new().route("/", get(serve)).with_state(reports)
}

async fn serve(
    State(reports): State<watch::Receiver<Arc<Report>>>,
    Query(filter): Query<Filter>,
) -> impl IntoResponse {
    let report = Arc::clone(&reports.borrow());
    let headers = [
        (header::CONTENT_SECURITY_POLICY, POLICY.as_str()),
        (header::CACHE_CONTROL, "no-store"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
    ];
    (headers, Html(render(&report, &filter).into_string()))
}

/// Links are relative, so that the page works behind a proxy that adds a prefix.
fn render(report: &Report, filter: &Filter) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (overview::title(report)) " · schedwatch" }
                link rel="icon" href="data:,";
                style { (PreEscaped(STYLE)) }
                noscript { meta http-equiv="refresh" content="15"; }
            }
            body {
                header {
                    a.brand href="./" { "schedwatch" }
                    form role="search" {
                        input type="search" name="q" value=(filter.text())
                            placeholder="Search" aria-label="Search jobs, causes and nodes";
                    }
                    nav { a href="api/v1/report" { "JSON" } a href="metrics" { "Metrics" } }
                }
                p #offline role="alert" hidden { "The agent does not answer. What follows is out of date." }
                main #report {
                    (overview::render(report))
                    (findings(report, filter))
                    (capacity::render(report, filter))
                }
                footer { "schedwatch " (env!("CARGO_PKG_VERSION")) }
                script { (PreEscaped(SCRIPT)) }
            }
        }
    }
}

fn findings(report: &Report, filter: &Filter) -> Markup {
    let matching: Vec<_> = report.findings.iter().filter(|finding| filter.admits(finding)).collect();
    html! {
        section #findings aria-label="Findings" {
            @if !filter.is_empty() {
                p.event {
                    @if matching.is_empty() {
                        "No finding matches. "
                        @if filter.text().is_empty() { "The job has since started, ended or gone out of sight. " }
                    } @else {
                        "Showing " (matching.len()) " of " (words::count(report.findings.len(), "finding")) ". "
                    }
                    a href="./" { "Show all" }
                }
            }
            @for each in matching.iter().take(MOST_FINDINGS) {
                (finding::card(each, report.time, matching.len() == 1))
            }
            (left_out(matching.len(), MOST_FINDINGS, "more finding"))
        }
    }
}
