//! Room in each pool, and on some of its nodes.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use maud::{Markup, html};

use super::bars::{Bar, resource_name};
use super::overview::system_name;
use super::{Filter, left_out};
use crate::model::{NodeReport, Report, Resource, System, words};

const MOST_POOLS: usize = 30;
const MOST_NODES: usize = 20;
const MOST_RESOURCES: usize = 3;

pub(super) fn render(report: &Report, filter: &Filter) -> Markup {
    let mut pools: BTreeMap<(System, &str), Vec<&NodeReport>> = BTreeMap::new();
    for node in report.nodes.iter().filter(|node| filter.admits_node(node)) {
        pools.entry((node.system, &node.pool)).or_default().push(node);
    }
    let total = pools.len();
    html! {
        @if total > 0 {
            section {
                h2.section { "Capacity" @if !filter.text().is_empty() { " of the matching nodes" } }
                @for ((system, name), nodes) in pools.into_iter().take(MOST_POOLS) {
                    (pool(system, name, nodes, !filter.text().is_empty()))
                }
                (left_out(total, MOST_POOLS, "more pool"))
            }
        }
    }
}

fn pool(system: System, name: &str, mut nodes: Vec<&NodeReport>, open: bool) -> Markup {
    let resources = worth_showing(&nodes);
    let unusable = nodes.iter().filter(|node| !node.usable).count();
    nodes.sort_by_key(|node| (node.usable, Reverse(Bar::of_node(node, &Resource::Cpu, 0).free), &node.name));
    html! {
        details.card.pool id={ "pool-" (system) "-" (name) } open[open] {
            summary {
                div {
                    h3 { (system_name(system)) " " span { (name) } }
                    p.facts {
                        span { (words::count(nodes.len(), "node")) }
                        @if unusable > 0 { span.flag { (unusable) " unusable" } }
                    }
                }
                @for resource in &resources {
                    @let bar = sum(&nodes, resource);
                    div { h4 { (resource_name(resource)) } (bar.draw(bar.size)) (bar.caption(system, resource)) }
                }
            }
            div.body {
                table.bars {
                    tr { td {} @for resource in &resources { th scope="col" { (resource_name(resource)) } } }
                    @for node in nodes.iter().take(MOST_NODES) {
                        tr.unusable[!node.usable] {
                            th scope="row" { (node.name) @if let Some(problem) = &node.problem { span.flag { (problem) } } }
                            @for resource in &resources {
                                @let bar = Bar::of_node(node, resource, 0);
                                td { (bar.draw(bar.size)) (bar.caption(system, resource)) }
                            }
                        }
                    }
                }
                (left_out(nodes.len(), MOST_NODES, "more node"))
            }
        }
    }
}

/// CPU, memory, and then GPUs and the like.
fn worth_showing<'a>(nodes: &[&'a NodeReport]) -> Vec<&'a Resource> {
    let all: BTreeSet<_> =
        nodes.iter().flat_map(|node| &node.allocatable.0).map(|amount| &amount.0).collect();
    let minor = |resource: &Resource| matches!(resource, Resource::Disk | Resource::Ports | Resource::Pods);
    all.into_iter().filter(|resource| !minor(resource)).take(MOST_RESOURCES).collect()
}

fn sum(nodes: &[&NodeReport], resource: &Resource) -> Bar {
    let usable = nodes.iter().filter(|node| node.usable).map(|node| Bar::of_node(node, resource, 0));
    usable.fold(Bar { size: 0, free: Some(0), asked: 0 }, |total, bar| Bar {
        size: total.size.saturating_add(bar.size),
        free: total.free.zip(bar.free).map(|(total, free)| total.saturating_add(free)),
        asked: 0,
    })
}
