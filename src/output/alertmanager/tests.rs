use std::sync::Mutex;

use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use axum::{Json, Router};
use jiff::SignedDuration;
use serde_json::{Value, json};

use super::outbox::{BLIND_AFTER, HEARTBEAT_LEASE, LEASE, MAX_ALERTS};
use super::*;
use crate::http::ClientSettings;
use crate::http::server::WebConfig;
use crate::http::testing::{Files, Server, eventually};
use crate::output::samples::{blind_report, finding, report};

const STALL: &str = "SchedwatchRequestTooLarge";

fn minute(number: i64) -> Timestamp {
    Timestamp::UNIX_EPOCH + SignedDuration::from_mins(number)
}

fn stuck() -> Report {
    report(vec![finding("pi")])
}

/// The start and end of each alert called `name`.
fn spans(outbox: &mut Outbox, name: &str, now: Timestamp) -> Vec<(Timestamp, Timestamp)> {
    let named = outbox.batch(now).into_iter().filter(|posted| posted.alert.labels["alertname"] == name);
    named.map(|posted| (posted.starts_at, posted.ends_at)).collect()
}

#[test]
fn an_alert_has_the_labels_of_its_rule_and_the_whole_explanation() {
    let mut outbox = Outbox::new(Arc::new(Settings {
        labels: [("cluster".into(), "prod".into())].into(),
        external_url: "https://example.com/schedwatch".parse().ok(),
        ..Settings::default()
    }));
    outbox.observe(&stuck(), minute(0));
    let link = "https://example.com/schedwatch/?id=kubernetes-pi";
    let expected = json!({
        "labels": {
            "alertname": STALL, "cluster": "prod", "system": "kubernetes", "pool": "default", "group": "etl",
            "workload": "pi", "cause": "request_too_large", "severity": "critical",
        },
        "annotations": {
            "summary": "pi in etl, for 38 minutes: its request is too large for any node",
            "description": "pi asks for 1 CPU.\nState: impossible (proven).\napi: 3 Insufficient cpu\n\
                            Fix: Lower the request. `request.cores=592m`",
            "fix": "Lower the request. `request.cores=592m`",
            "confirm": "kubectl describe pod pi",
            "runbook_url": "docs/runbooks.md#schedwatchrequesttoolarge",
            "status_url": link,
        },
        "generatorURL": link,
        "startsAt": "1970-01-01T00:00:00Z",
        "endsAt": "1970-01-01T00:20:00Z",
    });
    assert_eq!(json!(outbox.batch(minute(0))[0]), expected);
}

#[test]
fn an_alert_keeps_its_start_and_resolves_only_once_its_system_is_settled() {
    let mut outbox = Outbox::new(Arc::default());
    assert!(outbox.observe(&stuck(), minute(0)));
    assert!(!outbox.observe(&stuck(), minute(1)));
    assert!(!outbox.observe(&blind_report(), minute(2)));
    assert_eq!(spans(&mut outbox, STALL, minute(2)), [(minute(0), minute(2) + LEASE)]);

    assert!(outbox.observe(&report(Vec::new()), minute(3)));
    assert_eq!(spans(&mut outbox, STALL, minute(9)), [(minute(0), minute(3))]);
    assert_eq!(spans(&mut outbox, STALL, minute(3) + LEASE), []);
}

#[test]
fn a_stall_that_returns_is_a_new_alert() {
    let mut outbox = Outbox::new(Arc::default());
    outbox.observe(&stuck(), minute(0));
    outbox.observe(&report(Vec::new()), minute(1));
    assert!(outbox.observe(&stuck(), minute(2)));
    assert_eq!(spans(&mut outbox, STALL, minute(2)), [(minute(2), minute(2) + LEASE)]);
}

#[test]
fn a_source_is_blind_after_a_while_and_not_for_a_blip() {
    let mut outbox = Outbox::new(Arc::default());
    outbox.observe(&blind_report(), minute(0));
    outbox.observe(&report(Vec::new()), minute(1));
    assert!(!outbox.observe(&blind_report(), minute(5)));

    let fired = minute(5) + BLIND_AFTER;
    assert!(outbox.observe(&blind_report(), fired));
    assert!(outbox.observe(&report(Vec::new()), minute(9)));
    assert_eq!(spans(&mut outbox, "SchedwatchSourceBlind", minute(9)), [(fired, minute(9))]);
}

#[test]
fn the_heartbeat_lapses_when_reports_stop() {
    let mut outbox = Outbox::new(Arc::default());
    outbox.observe(&stuck(), minute(0));
    outbox.observe(&stuck(), minute(1));
    assert_eq!(
        spans(&mut outbox, "SchedwatchHeartbeat", minute(60)),
        [(minute(0), minute(1) + HEARTBEAT_LEASE)]
    );
}

#[test]
fn at_the_limit_resolutions_give_way_to_new_alerts() {
    let many = |prefix| report((0..MAX_ALERTS + 9).map(|at| finding(&format!("{prefix}{at}"))).collect());
    let mut outbox = Outbox::new(Arc::default());
    outbox.observe(&many("a"), minute(0));
    outbox.observe(&many("b"), minute(1));
    assert_eq!(spans(&mut outbox, STALL, minute(1)), [(minute(1), minute(1) + LEASE); MAX_ALERTS]);
    assert_eq!(outbox.overflow, 9 + 9);
}

type Request = (HeaderMap, Vec<Value>);

/// Serves under `/prefix`, fails its first `failures` requests, and keeps the alerts of the others.
struct Peer {
    server: Server,
    received: Arc<Mutex<Vec<Request>>>,
}

impl Peer {
    async fn start(failures: usize, web: WebConfig) -> Self {
        let (received, left) = (Arc::<Mutex<Vec<_>>>::default(), Arc::new(Mutex::new(0..failures)));
        let store = Arc::clone(&received);
        let receive = move |headers: HeaderMap, Json(alerts): Json<Vec<Value>>| async move {
            if left.lock().unwrap().next().is_some() {
                return StatusCode::SERVICE_UNAVAILABLE;
            }
            store.lock().unwrap().push((headers, alerts));
            StatusCode::OK
        };
        let router = Router::new().route("/prefix/api/v2/alerts", post(receive));
        Self { server: Server::start_with(router, web).await, received }
    }

    /// Whether the stall is firing, going by the last request.
    fn firing(&self) -> Option<bool> {
        let received = self.received.lock().unwrap();
        let alert = received.last()?.1.iter().find(|alert| alert["labels"]["alertname"] == STALL)?;
        Some(alert["endsAt"].as_str()?.parse::<Timestamp>().ok()? > Timestamp::now())
    }
}

#[tokio::test]
async fn every_peer_hears_of_a_stall_and_its_end_though_one_hangs_and_one_fails_at_first() {
    let hanging = Server::start(Router::new().fallback(std::future::pending::<()>)).await;
    let (flaky, sound) =
        (Peer::start(2, WebConfig::default()).await, Peer::start(0, WebConfig::default()).await);
    let settings = Settings {
        peers: vec![hanging.url("/"), flaky.server.url("/prefix/"), sound.server.url("/prefix")],
        client: ClientSettings { timeout: SignedDuration::from_hours(1), ..ClientSettings::default() },
        ..Settings::default()
    };
    let (reports, receiver) = watch::channel(Arc::new(stuck()));
    tokio::spawn(Sender::new(settings).unwrap().run(receiver));

    eventually("both fire", async || [flaky.firing(), sound.firing()] == [Some(true); 2]).await;
    reports.send(Arc::new(report(Vec::new()))).unwrap();
    eventually("both resolve", async || [flaky.firing(), sound.firing()] == [Some(false); 2]).await;
}

#[tokio::test]
async fn alerts_travel_over_tls_with_credentials_and_stopping_resolves_nothing() {
    let files = Files::new();
    files.issue("peer");
    let web = files.write("web.yaml", "tls_server_config: {cert_file: peer.crt, key_file: peer.key}");
    let peer = Peer::start(0, WebConfig::load(Some(&web)).unwrap()).await;
    let client = ClientSettings {
        ca_file: Some(files.path("peer.ca")),
        bearer_token_file: Some(files.write("token", "secret")),
        ..ClientSettings::default()
    };
    let settings = Settings { peers: vec![peer.server.url("/prefix")], client, ..Settings::default() };
    let (reports, receiver) = watch::channel(Arc::new(stuck()));
    let sender = tokio::spawn(Sender::new(settings).unwrap().run(receiver));

    eventually("it fires", async || peer.firing() == Some(true)).await;
    assert_eq!(peer.received.lock().unwrap()[0].0["authorization"], "Bearer secret");

    drop(reports);
    sender.await.unwrap();
    assert_eq!(peer.firing(), Some(true));
}

#[tokio::test]
async fn an_unchanged_alert_is_resent() {
    let peer = Peer::start(0, WebConfig::default()).await;
    let settings = Settings { peers: vec![peer.server.url("/prefix")], ..Settings::default() };
    let sender = Sender { resend: Duration::from_millis(20), ..Sender::new(settings).unwrap() };
    let (_reports, receiver) = watch::channel(Arc::new(stuck()));
    tokio::spawn(sender.run(receiver));

    eventually("it is sent thrice", async || peer.received.lock().unwrap().len() >= 3).await;
    assert_eq!(peer.firing(), Some(true));
}
