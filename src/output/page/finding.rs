//! One finding's card: what, why, the picture, and the fix.

use jiff::Timestamp;
use maud::{Markup, html};

use super::overview::{in_utc, system_name};
use super::{bars, link};
use crate::model::{DEFAULT_POOL, Evidence, Finding, State, System, words};
use crate::output::headline;

/// A finding that needs nobody starts folded, unless it is `alone` on the page.
pub(super) fn card(finding: &Finding, now: Option<Timestamp>, alone: bool) -> Markup {
    let quiet = finding.state == State::Waiting || finding.ignored.is_some();
    let age = |since: Option<Timestamp>| Some(words::duration(now?.duration_since(since?)));
    html! {
        details.card.finding.(finding.state).quiet[quiet] id=(finding.id) open[alone || !quiet] {
            summary {
                span.state { (finding.state) }
                h2 { b { (headline::subject(finding)) } span { ": " (headline::of(finding.cause)) } }
                p.facts {
                    @if finding.stale { span.flag { "stale: its source cannot be read" } }
                    @if let Some(reason) = &finding.ignored { span.flag { "ignored: " (reason) } }
                    span { (system_name(finding.system)) }
                    @if !finding.group().is_empty() { span { (group_noun(finding.system)) " " (finding.group()) } }
                    @if &*finding.pool != DEFAULT_POOL { span { "pool " (finding.pool) } }
                    @if let Some(team) = &finding.team { span { "team " (team) } }
                    @if let Some(age) = age(finding.since) { span { "for " (age) } }
                    span { (finding.confidence) }
                }
            }
            div.body {
                p.why { (finding.summary) }
                (bars::picture(finding))
                @if !finding.fixes.is_empty() {
                    ul.fixes {
                        @for (at, fix) in finding.fixes.iter().enumerate() {
                            li {
                                h3 { @if at == 0 { "Fix" } @else { "Or" } }
                                div { p { (fix.text) } @if let Some(setting) = &fix.setting { (typed(setting)) } }
                            }
                        }
                    }
                }
                details.proof id={ (finding.id) "-evidence" } open[alone] {
                    summary { "Evidence" }
                    dl {
                        @if !finding.evidence.is_empty() {
                            dt { "Seen" }
                            dd { @for each in &finding.evidence { (evidence(each)) } }
                        }
                        @if !finding.holders.is_empty() {
                            dt { "Held by" }
                            dd {
                                @for holder in &finding.holders {
                                    p data-key=(holder.job) {
                                        b title=(holder.job) { (holder.name) } " "
                                        (words::amounts(finding.system, &holder.held.0.iter().cloned().collect()))
                                        @if let Some(age) = age(holder.since) { ", for " (age) }
                                    }
                                }
                            }
                        }
                        @if !finding.waiting.is_empty() { dt { "Waiting" } dd { (words::list(&finding.waiting, 5)) } }
                        @if let Some(command) = &finding.confirm { dt { "Confirm" } dd { code { (command) } } }
                        @if let Some(job) = &finding.job { dt { "Job" } dd { (job.id) } }
                        dt { "Cause" } dd { (finding.cause) }
                    }
                }
                a.permalink href=(link(finding)) { "Link" }
            }
        }
    }
}

/// A narrow screen breaks a setting before its value, and not between the number and its unit.
fn typed(setting: &str) -> Markup {
    html! { code { @for part in setting.split_inclusive('=') { (part) wbr; } } }
}

fn group_noun(system: System) -> &'static str {
    match system {
        System::Mesos => "role",
        System::Yarn => "queue",
        System::Kubernetes => "namespace",
    }
}

fn evidence(evidence: &Evidence) -> Markup {
    html! {
        @match &evidence.source {
            None => p { (evidence.text) },
            Some(source) => blockquote {
                samp { (evidence.text) }
                cite {
                    (source)
                    @if let Some(line) = evidence.line { ":" (line) }
                    @if let Some(time) = evidence.time { ", " (in_utc(time)) }
                }
            },
        }
    }
}
