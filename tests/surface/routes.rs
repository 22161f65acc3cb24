//! The agent's routes, and the status page's query string.

use std::collections::BTreeMap;

use crate::harness::{Agent, ApiServer};
use crate::{assert_none_lost, released};

fn with_a_stall(test: impl FnOnce(&Agent)) {
    let api = ApiServer::stuck();
    let agent = Agent::start(&api.config());
    agent.wait_until(|seen| seen.verdict() == "stuck");
    test(&agent);
}

fn wrong_answer(agent: &Agent, path: &str, content_type: &str) -> Option<String> {
    let (status, head, _) = agent.get(path);
    let is_right = status == 200 && head.to_lowercase().contains(&format!("content-type: {content_type}"));
    (!is_right).then(|| format!("{path}, as {content_type}: {head}"))
}

fn ignored_parameter(agent: &Agent, name: &str) -> Option<String> {
    let shows_the_job = agent.get(&format!("/?{name}=matches-nothing")).2.contains("spark-pi");
    shows_the_job.then(|| format!("/?{name}= does not narrow the page"))
}

#[test]
fn released_routes_answer() {
    let (routes, parameters): (BTreeMap<String, String>, Vec<String>) =
        (released("routes"), released("page_parameters"));
    with_a_stall(|agent| {
        assert_none_lost(routes.iter().filter_map(|(path, kind)| wrong_answer(agent, path, kind)));
        assert_none_lost(parameters.iter().filter_map(|name| ignored_parameter(agent, name)));
    });
}

#[test]
fn a_lost_route_or_parameter_is_noticed() {
    with_a_stall(|agent| {
        assert!(wrong_answer(agent, "/absent", "text/plain").is_some());
        assert!(wrong_answer(agent, "/metrics", "application/json").is_some());
        assert!(ignored_parameter(agent, "absent").is_some());
    });
}
