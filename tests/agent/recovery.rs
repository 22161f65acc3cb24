//! A master that returns is read again within seconds, and one that names a delay gets it.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::harness::{Agent, ApiServer, Fault, Master, Reply, Seen, Server, pending_pod, recorded_json};

/// A healthy cluster, in which `stall` makes a job stuck.
struct Cluster<'a> {
    server: &'a Server,
    config: Value,
    stall: &'a dyn Fn(),
}

impl Cluster<'_> {
    fn at_the_default_interval(&self) -> Agent {
        Agent::with_only_flags(&self.config, &["--stall-after", "200ms"])
    }

    fn shows_a_new_stall_after(&self, outage: Duration, agent: &Agent) {
        agent.wait_until(|seen| seen.of_source("errors_total", "api") > 0.0 && seen.verdict() != "clear");
        agent.throughout(outage, |seen| assert_eq!(seen.verdict(), "cannot_tell"));
        (self.stall)();
        self.server.recover();
        let returned = Instant::now();
        agent.wait_until(Seen::is_freshly_stuck);
        assert!(returned.elapsed() < Duration::from_secs(10), "it took {:?}", returned.elapsed());
    }
}

macro_rules! recovers_within_10_seconds {
    () => {
        #[test]
        fn from_errors_at_its_start() {
            with_cluster(|cluster| {
                cluster.server.fail(Fault::Status(503));
                cluster.shows_a_new_stall_after(Duration::from_secs(1), &cluster.at_the_default_interval());
            });
        }

        #[test]
        #[ignore = "slow"]
        fn from_a_long_outage() {
            with_cluster(|cluster| {
                let agent = cluster.at_the_default_interval();
                agent.wait_until(|seen| seen.verdict() == "clear");
                cluster.server.fail(Fault::Disconnect);
                cluster.shows_a_new_stall_after(Duration::from_secs(35), &agent);
            });
        }
    };
}

mod kubernetes_recovers_within_10_seconds {
    use super::*;

    fn with_cluster(test: impl Fn(Cluster)) {
        let api = ApiServer::healthy();
        test(Cluster {
            server: &api.server,
            config: api.config(),
            stall: &|| api.put(pending_pod("etl", "new")),
        });
    }

    recovers_within_10_seconds!();
}

mod yarn_recovers_within_10_seconds {
    use super::*;

    fn with_cluster(test: impl Fn(Cluster)) {
        let master = Master::stuck_yarn();
        master.edit("apps", |apps| apps["apps"]["app"][0]["resourceRequests"] = json!([]));
        let stall = || master.edit("apps", |apps| *apps = recorded_json("yarn/starved-executor/apps.json"));
        test(Cluster { server: &master.server, config: master.config(), stall: &stall });
    }

    recovers_within_10_seconds!();
}

mod mesos_recovers_within_10_seconds {
    use super::*;

    fn with_cluster(test: impl Fn(Cluster)) {
        let master = Master::healthy_mesos();
        let stall =
            || master.edit("state-summary", |state| state["frameworks"][0]["name"] = json!("Spark shell"));
        test(Cluster { server: &master.server, config: master.config(), stall: &stall });
    }

    recovers_within_10_seconds!();
}

#[test]
fn a_throttled_list_waits_as_told_and_goes_on_from_the_same_page() {
    let api = ApiServer::healthy();
    api.preload((0..1200).map(|at| pending_pod("many", &format!("pod-{at}"))));
    let mut throttle = Some(Fault::RetryAfter(429, 2));
    api.server.intercept(move |request| {
        throttle.take_if(|_| request.query.contains_key("continue")).map(Reply::Fault)
    });
    let seen = Agent::start(&api.config()).wait_until(|seen| seen.sum("kubernetes_pending_pods") == 1200.0);
    let lists = api.pod_lists();
    let pages: Vec<_> =
        lists.iter().map(|request| request.query.get("continue").map_or("0", String::as_str)).collect();
    assert_eq!(pages, ["0", "500", "500", "1000"]);
    assert!(lists[2].arrived - lists[1].arrived >= Duration::from_secs(2));
    assert_eq!(seen.of_source("errors_total", "api"), 0.0);
}

#[test]
fn a_master_that_names_a_delay_is_left_alone_for_that_long() {
    for (master, status) in [(Master::stuck_yarn(), 503), (Master::stuck_mesos(), 429)] {
        master.server.fail(Fault::RetryAfter(status, 2));
        let agent = Agent::start(&master.config());
        agent.wait_until(|seen| seen.is_down("api", &format!("HTTP {status}")));
        master.server.recover();
        agent.wait_until(Seen::is_freshly_stuck);
        let requests = master.server.requests();
        assert!(requests[1].arrived - requests[0].arrived >= Duration::from_secs(2), "{}", master.system);
    }
}

#[test]
fn a_busy_mesos_allocator_does_not_hold_up_the_metrics() {
    let master = Master::stuck_mesos();
    master.server.intercept(|request| {
        let waits_for_ever = request.path.ends_with("/snapshot") && !request.query.contains_key("timeout");
        waits_for_ever.then_some(Reply::Fault(Fault::Hang))
    });
    Agent::start(&master.config()).wait_until(Seen::is_freshly_stuck);
    // Mesos knows `secs` but not `s`, and the client's own deadline is 10 seconds.
    assert_eq!(master.server.requests_to("/snapshot")[0].query["timeout"], "5secs");
}

#[test]
fn a_mesos_master_too_busy_to_say_that_it_leads_is_neither_down_nor_new() {
    let master = Master::stuck_mesos();
    let agent = Agent::start(&master.config());
    agent.wait_until(Seen::is_freshly_stuck);
    let whole = recorded_json("agent/mesos/metrics-snapshot.json");
    let mut late = whole.clone();
    late.as_object_mut().unwrap().retain(|key, _| key != "master/elected" && key != "master/uptime_secs");
    for answer in [late, whole] {
        master.edit("snapshot", |metrics| *metrics = answer);
        let polls = master.polls();
        agent.wait_until(|seen| {
            assert!(seen.is_freshly_stuck(), "{}", seen.report);
            master.polls() > polls + 4
        });
    }
    assert_eq!(master.server.requests_to("/version").len(), 1, "only a new master is asked again");
}
