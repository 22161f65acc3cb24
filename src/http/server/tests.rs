use axum::routing::get;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::*;
use crate::http::testing::{Files, Server};
use crate::http::{Client, ClientSettings, HttpError};

const TLS: &str = "tls_server_config:\n  cert_file: server.crt\n  key_file: server.key\n";

fn load(files: &Files, yaml: &str) -> Result<WebConfig, WebConfigError> {
    WebConfig::load(Some(&files.write("web.yaml", yaml)))
}

async fn start(web: WebConfig) -> Server {
    let router = Router::new().route("/large", get(async || vec![0u8; 32 << 20])).fallback("ok");
    Server::start_with(router, web).await
}

/// A client that trusts `server.ca`, and shows the certificate called `identity`.
fn tls_client(files: &Files, identity: Option<&str>) -> Client {
    let settings = ClientSettings {
        ca_file: Some(files.path("server.ca")),
        cert_file: identity.map(|name| files.path(&format!("{name}.crt"))),
        key_file: identity.map(|name| files.path(&format!("{name}.key"))),
        ..ClientSettings::default()
    };
    Client::new(&settings).unwrap()
}

fn plain_client() -> Client {
    Client::new(&ClientSettings::default()).unwrap()
}

#[test]
fn an_unusable_web_config_is_refused_by_name_without_quoting_secrets() {
    let files = Files::new();
    files.issue("server");
    for (yaml, expected) in [
        ("basic_auth_users: {me: hunter2}".to_owned(), "`me` needs a bcrypt hash"),
        ("basic_auth_users: {me: hunter2}\nbasic_auth: 1".to_owned(), "basic_auth"),
        (format!("{TLS}  key: hunter2"), "`key`"),
        (format!("{TLS}  min_version: TLS10"), "TLS10"),
        (format!("{TLS}  client_auth_type: RequireAnyClientCert"), "RequireAnyClientCert"),
        (format!("{TLS}  client_auth_type: RequireAndVerifyClientCert"), "needs `client_ca_file`"),
        (format!("{TLS}  client_ca_file: server.ca"), "without `client_auth_type`"),
        (TLS.replace("server.key", "absent"), "`key_file`: reading"),
    ] {
        let error = load(&files, &yaml).unwrap_err().to_string();
        assert!(
            error.contains(expected) && error.contains("web.yaml") && !error.contains("hunter2"),
            "{error}"
        );
    }
}

#[test]
fn an_empty_web_config_is_plain_and_open() {
    let web = load(&Files::new(), "# nothing yet\n").unwrap();
    assert_eq!((web.scheme(), web.authenticates()), ("http", false));
}

#[tokio::test]
async fn every_path_but_the_probes_needs_the_password() {
    let files = Files::new();
    let web =
        load(&files, &format!("basic_auth_users: {{me: '{}'}}", bcrypt::hash("right", 4).unwrap())).unwrap();
    assert!(web.authenticates());
    let server = start(web).await;

    for (user, path, allowed) in [
        ("", "/metrics", false),
        ("me:right@", "/metrics", true),
        ("me:right@", "/", true),
        ("me:wrong@", "/metrics", false),
        ("you:right@", "/metrics", false),
        ("", "/-/healthy", true),
        ("", "/-/ready", true),
        ("", "/-/ready/more", false),
    ] {
        let url = format!("http://{user}{}{path}", server.address).parse().unwrap();
        match plain_client().get(&url).await {
            Ok(_) => assert!(allowed, "{url}"),
            Err(error) => {
                assert!(!allowed && matches!(error, HttpError::Status { status: 401, .. }), "{error}")
            }
        }
    }
}

#[tokio::test]
async fn tls_needs_a_trusted_authority() {
    let files = Files::new();
    files.issue("server");
    let web = load(&files, &format!("{TLS}  min_version: TLS13")).unwrap();
    assert!(!web.authenticates());
    let server = start(web).await;

    assert_eq!(tls_client(&files, None).get(&server.url("/")).await.unwrap(), b"ok");
    let error = plain_client().get(&server.url("/")).await.unwrap_err().to_string();
    assert!(error.contains("UnknownIssuer"), "{error}");
}

#[tokio::test]
async fn client_certificates_are_verified() {
    let files = Files::new();
    for name in ["server", "scraper", "stranger"] {
        files.issue(name);
    }
    for (mode, required) in [("RequireAndVerifyClientCert", true), ("VerifyClientCertIfGiven", false)] {
        let web =
            load(&files, &format!("{TLS}  client_ca_file: scraper.ca\n  client_auth_type: {mode}")).unwrap();
        assert_eq!(web.authenticates(), required);
        let server = start(web).await;

        for (identity, allowed) in [(Some("scraper"), true), (Some("stranger"), false), (None, !required)] {
            let reply = tls_client(&files, identity).get(&server.url("/")).await;
            assert_eq!(reply.is_ok(), allowed, "{mode} {identity:?}: {reply:?}");
        }
    }
}

#[tokio::test]
async fn both_ends_reload_certificates_and_outlast_a_broken_file() {
    let files = Files::new();
    files.issue("server");
    let server = start(load(&files, TLS).unwrap()).await;
    let from_before = tls_client(&files, None);

    files.issue("server");
    assert!(tls_client(&files, None).get(&server.url("/")).await.is_ok());
    assert!(from_before.get(&server.url("/")).await.is_ok());

    files.write("server.key", "half written");
    assert!(tls_client(&files, None).get(&server.url("/")).await.is_ok());
}

#[tokio::test]
async fn idle_and_slow_clients_give_way_to_a_scraper() {
    let server = start(WebConfig::default()).await;
    let mut dawdlers = Vec::new();
    for number in 0..MAX_CONNECTIONS + 8 {
        let request = match number {
            100 => "GET /large HTTP/1.1\r\nHost: never-reads\r\n\r\n",
            _ if number % 2 == 0 => "",
            _ => "GET / HT",
        };
        let mut stream = TcpStream::connect(server.address).await.unwrap();
        stream.write_all(request.as_bytes()).await.unwrap();
        dawdlers.push(stream);
    }

    assert_eq!(plain_client().get(&server.url("/")).await.unwrap(), b"ok");
    let closed = timeout(Duration::from_secs(30), dawdlers[0].read(&mut [0])).await;
    assert_eq!(closed.unwrap().unwrap(), 0);
}
