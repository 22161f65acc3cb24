use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::Router;
use axum::extract::Path;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Redirect;
use axum::routing::{get, post};
use flate2::write::GzEncoder;
use jiff::SignedDuration;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;

use super::*;
use crate::http::testing::{Files, Server};

fn client(settings: &str) -> Result<Client, SettingsError> {
    Client::new(&serde_saphyr::from_str(settings).unwrap())
}

/// Answers one request with `head`, then sends `filler` for ever, `pause` apart.
async fn misbehaving(head: &'static str, filler: &'static [u8], pause: Duration) -> Url {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap()).parse().unwrap();
    tokio::spawn(async move {
        let (mut stream, _) = listener.accept().await.unwrap();
        assert!(stream.read(&mut [0; 4096]).await.unwrap() > 0);
        stream.write_all(head.as_bytes()).await.unwrap();
        while !pause.is_zero() && stream.write_all(filler).await.is_ok() {
            tokio::time::sleep(pause).await;
        }
    });
    url
}

async fn echoing_header(name: &'static str) -> Server {
    let echo = move |headers: HeaderMap| async move { headers[name].as_bytes().to_vec() };
    Server::start(Router::new().route("/", get(echo))).await
}

#[test]
fn settings_default_to_ten_seconds_and_256_mib() {
    let settings: ClientSettings = serde_saphyr::from_str("{}").unwrap();
    assert_eq!((settings.timeout, settings.max_reply_bytes), (SignedDuration::from_secs(10), 256 << 20));
}

#[test]
fn an_unusable_setting_is_named() {
    let files = Files::new();
    files.issue("a");
    files.issue("b");
    files.write("empty", "\n");
    files.write("lines", "hunter2\nhunter2\n");
    for (settings, expected) in [
        ("timeout: -1s", "`timeout`: must be more"),
        ("max_reply_bytes: 0", "`max_reply_bytes`: must be more"),
        ("username: a", "`username`: needs `password_file`"),
        ("password_file: @lines", "`password_file`: needs `username`"),
        ("{username: 'a:b', password_file: @lines}", "colon"),
        ("{username: a, password_file: @lines, bearer_token_file: @lines}", "cannot be combined"),
        ("{kerberos: true, bearer_token_file: @lines}", "`kerberos`: cannot be combined"),
        ("bearer_token_file: @absent", "absent`: No such file"),
        ("bearer_token_file: @empty", "the file is empty"),
        ("bearer_token_file: @lines", "expected one line"),
        ("ca_file: @lines", "expected PEM certificates"),
        ("cert_file: @a.crt", "`cert_file`: needs `key_file`"),
        ("{cert_file: @a.crt, key_file: @lines}", "`key_file`: reading"),
        ("{cert_file: @a.crt, key_file: @b.key}", "`cert_file`: keys may not be consistent"),
    ] {
        let error = client(&settings.replace('@', files.path("").to_str().unwrap())).unwrap_err().to_string();
        assert!(error.contains(expected) && !error.contains("hunter2"), "{settings}: {error}");
    }
}

#[tokio::test]
async fn json_is_asked_for_and_posted() {
    let client = client("{}").unwrap();
    assert_eq!(client.get(&echoing_header("accept").await.url("/")).await.unwrap(), b"application/json");

    let server = Server::start(Router::new().route("/", post(async |body: String| body))).await;
    assert_eq!(client.post_json(&server.url("/"), &[1, 2]).await.unwrap(), b"[1,2]");
}

#[tokio::test]
async fn replaced_secrets_are_used_at_once_whatever_the_editor_added() {
    let (files, server) = (Files::new(), echoing_header("authorization").await);
    let path = files.write("secret", "first");
    let bearer = client(&format!("bearer_token_file: {}", path.display())).unwrap();
    let basic = client(&format!("{{username: me, password_file: {}}}", path.display())).unwrap();
    assert_eq!(bearer.get(&server.url("/")).await.unwrap(), b"Bearer first");

    for contents in ["next\n", "next\r\n", "\u{feff}next\r\n"] {
        files.write("secret", contents);
        assert_eq!(bearer.get(&server.url("/")).await.unwrap(), b"Bearer next");
        assert_eq!(basic.get(&server.url("/")).await.unwrap(), b"Basic bWU6bmV4dA==");
    }

    std::fs::remove_file(path).unwrap();
    assert!(matches!(bearer.get(&server.url("/")).await, Err(HttpError::Credentials { .. })));
}

#[tokio::test]
async fn a_refusal_gives_its_status_and_no_secret() {
    let refuse = async |Path(status): Path<u16>| (StatusCode::from_u16(status).unwrap(), "hunter2");
    let server = Server::start(Router::new().route("/{status}", get(refuse))).await;
    for code in [401, 403, 429, 500, 503] {
        let url = format!("http://me:hunter2@{}/{code}?token=hunter2", server.address).parse().unwrap();
        let error = client("{}").unwrap().get(&url).await.unwrap_err();
        assert!(matches!(error, HttpError::Status { status, .. } if status == code));
        assert!(
            error
                .to_string()
                .starts_with(&format!("requesting http://{}/{code}: HTTP {code}", server.address))
        );
        assert!(!format!("{error} {error:?}").contains("hunter2"));
    }
}

#[tokio::test]
async fn a_redirect_is_reported_and_not_followed() {
    static VISITS: AtomicUsize = AtomicUsize::new(0);
    let visit = async || VISITS.fetch_add(1, Ordering::Relaxed).to_string();
    let other = Server::start(Router::new().route("/", get(visit))).await;
    let redirect = Redirect::temporary(other.url("/?ticket=hunter2").as_str());
    let standby = Server::start(Router::new().route("/", get(redirect))).await;

    let error = client("{}").unwrap().get(&standby.url("/")).await.unwrap_err();
    assert!(
        error.to_string().ends_with(&format!("not following the redirect to {}", other.url("/"))),
        "{error}"
    );
    assert_eq!(VISITS.load(Ordering::Relaxed), 0);
}

#[tokio::test]
async fn a_hang_and_a_trickle_both_time_out() {
    for (head, filler) in [("", &b""[..]), ("HTTP/1.1 200 OK\r\n\r\n", b" ")] {
        let url = misbehaving(head, filler, Duration::from_millis(5)).await;
        let error = client("timeout: 200ms").unwrap().get(&url).await.unwrap_err();
        assert!(matches!(error, HttpError::Timeout { .. }), "{error}");
    }
}

#[tokio::test]
async fn an_endless_or_declared_huge_body_is_refused() {
    for (head, filler) in [
        ("HTTP/1.1 200 OK\r\n\r\n", &[b' '; 4096][..]),
        ("HTTP/1.1 200 OK\r\nContent-Length: 99999999999\r\n\r\n", b""),
    ] {
        let url = misbehaving(head, filler, Duration::from_millis(1)).await;
        let error = client("max_reply_bytes: 10000").unwrap().get(&url).await.unwrap_err();
        assert!(matches!(error, HttpError::TooLarge { .. }), "{error}");
    }
}

#[tokio::test]
async fn the_size_limit_applies_after_decompression() {
    let mut gzip = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(&vec![b' '; 100_000]).unwrap();
    let reply = ([("content-encoding", "gzip")], gzip.finish().unwrap());
    let server = Server::start(Router::new().route("/", get(reply))).await;

    let fetch = async |settings| client(settings).unwrap().get(&server.url("/")).await;
    assert_eq!(fetch("max_reply_bytes: 100000").await.unwrap().len(), 100_000);
    assert!(matches!(fetch("max_reply_bytes: 99999").await, Err(HttpError::TooLarge { .. })));
}

#[tokio::test]
async fn a_broken_reply_gives_its_root_cause() {
    for (head, cause) in [
        ("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n{", "end of file"),
        ("SSH-2.0-hunter2\r\n", "invalid HTTP version"),
    ] {
        let url = misbehaving(head, b"", Duration::ZERO).await;
        let error = client("{}").unwrap().get(&url).await.unwrap_err().to_string();
        assert!(
            error.contains(cause) && error.contains(url.as_str()) && !error.contains("hunter2"),
            "{error}"
        );
    }
}
