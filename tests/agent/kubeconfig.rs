//! Kubernetes is reached as kubectl would reach it.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::{fs, thread};

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::harness::{Agent, ApiServer, Fault, File, Server, command, run_to_end};

/// A home directory in a pod. The pod's port is no number, so no real service account is ever read.
struct Pod(TempDir);

impl Pod {
    fn new(kubeconfig: Option<&File>) -> Self {
        let home = TempDir::new().unwrap();
        if let Some(file) = kubeconfig {
            fs::create_dir(home.path().join(".kube")).unwrap();
            fs::copy(&file.path, home.path().join(".kube/config")).unwrap();
        }
        Self(home)
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = command(arguments);
        command.env("HOME", self.0.path());
        command.envs([("KUBERNETES_SERVICE_HOST", "127.0.0.1"), ("KUBERNETES_SERVICE_PORT", "none")]);
        command
    }

    fn check(&self) -> Command {
        self.command(&["check", "--kubernetes"])
    }
}

#[track_caller]
fn says(command: &mut Command, code: i32, part: &str) -> String {
    let output = command.output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(text.contains(part) && output.status.code() == Some(code), "no {part:?} or not {code}:\n{text}");
    text
}

fn edit(kubeconfig: &File, change: impl FnOnce(&mut Value)) {
    let mut document = serde_json::from_str(&kubeconfig.read()).unwrap();
    change(&mut document);
    kubeconfig.replace(document);
}

#[test]
fn the_flag_wins_then_the_variable_then_the_home_file_then_the_service_account() {
    let (flagged, listed, at_home) = (ApiServer::stuck(), ApiServer::stuck(), ApiServer::stuck());
    let (pod, variable) = (Pod::new(Some(&at_home.kubeconfig)), &listed.kubeconfig.path);
    let mut with_flag = pod.check();
    with_flag.arg("--kubeconfig").arg(&flagged.kubeconfig.path);
    says(with_flag.env("KUBECONFIG", variable), 0, &flagged.server.url);
    says(pod.check().env("KUBECONFIG", variable), 0, &listed.server.url);
    says(pod.check().env("KUBECONFIG", ""), 0, &at_home.server.url);
    says(&mut pod.check(), 0, &at_home.server.url);
    says(&mut Pod::new(None).check(), 2, "reading the pod's service account");
}

#[test]
fn the_service_account_serves_only_when_no_kubeconfig_names_a_context() {
    let (pod, api) = (Pod::new(None), ApiServer::stuck());
    let (absent, empty, broken) = (File::absent(), File::with(""), File::with("clusters: 7"));
    for file in [&absent, &empty] {
        says(pod.check().env("KUBECONFIG", &file.path), 2, "reading the pod's service account");
    }
    says(pod.check().env("KUBECONFIG", &broken.path), 2, "is not valid YAML");
    says(pod.check().arg("--kubeconfig").arg(&empty.path), 2, "has no current context");
    says(pod.check().env_remove("KUBERNETES_SERVICE_HOST"), 2, "there is no kubeconfig at ~/.kube/config");

    let list = std::env::join_paths([&absent.path, &empty.path, &api.kubeconfig.path]).unwrap();
    says(pod.check().env("KUBECONFIG", list), 0, &api.server.url);
}

#[test]
fn the_log_says_where_the_credentials_came_from() {
    let (pod, api) = (Pod::new(None), ApiServer::stuck());
    let mut run = pod.command(&["run", "--kubernetes"]);
    let agent = Agent::spawn(run.env("KUBECONFIG", &api.kubeconfig.path), File::absent(), "listening on ");
    agent.wait_for_log(&format!("context \"test\" of $KUBECONFIG ({})", api.kubeconfig.path.display()));
}

/// Carries every connection to one server, and keeps what each client said to open it.
struct Proxy {
    address: String,
    greetings: Arc<Mutex<Vec<String>>>,
}

impl Proxy {
    fn start(server: &Server, greet: fn(&mut TcpStream) -> io::Result<String>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = Self { address: listener.local_addr().unwrap().to_string(), greetings: Arc::default() };
        let (greetings, target) = (proxy.greetings.clone(), server.url.replace("http://", ""));
        thread::spawn(move || {
            for mut client in listener.incoming().flatten() {
                let Ok(greeting) = greet(&mut client) else { continue };
                greetings.lock().unwrap().push(greeting);
                let server = TcpStream::connect(&target).unwrap();
                let copies = (server.try_clone().unwrap(), client.try_clone().unwrap());
                for (mut from, mut to) in [(client, server), copies] {
                    thread::spawn(move || io::copy(&mut from, &mut to).and(to.shutdown(Shutdown::Write)));
                }
            }
        });
        proxy
    }

    fn greetings(&self) -> Vec<String> {
        self.greetings.lock().unwrap().clone()
    }
}

fn http_connect(client: &mut TcpStream) -> io::Result<String> {
    let lines = BufReader::new(&*client).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let head = lines.collect();
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").map(|()| head)
}

/// Without a password, to an IPv4 address.
fn socks5(client: &mut TcpStream) -> io::Result<String> {
    client.read_exact(&mut [0; 3])?;
    client.write_all(&[5, 0])?;
    let mut request = [0; 10];
    client.read_exact(&mut request)?;
    client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])?;
    Ok(format!("port {}", u16::from_be_bytes([request[8], request[9]])))
}

fn check_through(api: &ApiServer, proxy_url: &str) -> Command {
    edit(&api.kubeconfig, |file| file["clusters"][0]["cluster"]["proxy-url"] = json!(proxy_url));
    command(&["check", "--kubeconfig", api.kubeconfig.path.to_str().unwrap()])
}

#[test]
fn a_kubeconfig_s_proxy_is_used_whatever_no_proxy_says() {
    let api = ApiServer::stuck();
    let port = api.server.url.rsplit(':').next().unwrap();
    let password = BASE64_STANDARD.encode("me:planted");
    for (prefix, greet, expected) in [
        ("http://", http_connect as fn(&mut TcpStream) -> _, format!("CONNECT 127.0.0.1:{port}")),
        ("http://me:planted@", http_connect, format!("Basic {password}")),
        ("socks5://", socks5, format!("port {port}")),
    ] {
        let proxy = Proxy::start(&api.server, greet);
        let mut check = check_through(&api, &format!("{prefix}{}", proxy.address));
        says(check.env("NO_PROXY", "127.0.0.1,,"), 0, "3 nodes");
        let greetings = proxy.greetings();
        assert!(
            !greetings.is_empty() && greetings.iter().all(|each| each.contains(&expected)),
            "{greetings:?}"
        );
    }
}

#[test]
fn a_proxy_that_fails_is_named_without_its_password() {
    let (api, refusing) = (ApiServer::stuck(), Server::accepting_anything());
    refusing.fail(Fault::Status(407));
    let address = refusing.url.replace("http://", "");
    for (scheme, code, expected) in [
        ("http", 1, format!("through the kubeconfig's proxy {}", refusing.url)),
        ("ftp", 2, "`proxy-url`: the URL must begin with".into()),
        ("socks5", 2, "needs a password is not supported".into()),
    ] {
        let text =
            says(&mut check_through(&api, &format!("{scheme}://me:planted@{address}")), code, &expected);
        assert!(!text.contains("planted"), "{text}");
    }
}

#[test]
fn the_environment_s_proxies_are_unused_even_if_malformed() {
    let api = ApiServer::stuck();
    let proxy = Proxy::start(&api.server, http_connect);
    for value in [format!("http://{}", proxy.address), "http://not a url".into()] {
        let variables = ["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "ALL_PROXY"].map(|name| (name, &value));
        says(check_through(&api, "").envs(variables).env("NO_PROXY", ","), 0, "3 nodes");
    }
    assert_eq!(proxy.greetings(), [""; 0]);
}

const IN_2001: i64 = 1_000_000_000;
const IN_2096: i64 = 4_000_000_000;

/// Returns the `Authorization` header that carries it.
fn set_oidc_token(api: &ApiServer, expiry: i64) -> Option<String> {
    let token = format!("e30.{}.planted", BASE64_URL_SAFE_NO_PAD.encode(json!({"exp": expiry}).to_string()));
    api.set_user(json!({"auth-provider": {"name": "oidc", "config": {"id-token": token}}}));
    Some(format!("Bearer {token}"))
}

#[test]
fn an_expired_oidc_token_gets_advice_and_a_refreshed_one_is_used_without_a_restart() {
    let (api, advice) = (ApiServer::stuck(), "expired at 2001-09-09T01:46:40Z; run any kubectl command");
    set_oidc_token(&api, IN_2001);
    api.server.fail(Fault::Status(401));
    let agent = Agent::start(&api.config());
    agent.wait_until(|seen| seen.is_down("api", advice));
    let checked = run_to_end(&["check"], api.config()).text;
    assert!(checked.contains(advice) && !checked.contains("planted"), "{checked}");

    let refreshed = set_oidc_token(&api, IN_2096);
    agent.wait_until(|_| api.server.requests().last().unwrap().authorization == refreshed);
    api.server.recover();
    agent.wait_until(|seen| seen.sum("source_up") == 1.0);
    assert_eq!(api.pod_lists().last().unwrap().authorization, refreshed);
}

#[test]
fn a_token_that_only_this_machine_s_clock_calls_expired_still_works() {
    let api = ApiServer::stuck();
    set_oidc_token(&api, IN_2001);
    assert_eq!(run_to_end(&["check"], api.config()).code, Some(0));
}

#[test]
fn reading_the_kubeconfig_again_never_changes_the_cluster() {
    let (api, other) = (ApiServer::stuck(), ApiServer::healthy());
    let agent = Agent::start(&api.config());
    let reconnects = || {
        agent.wait_until(|seen| seen.sum("source_up") == 1.0);
        api.server.fail(Fault::Status(401));
        agent.wait_until(|seen| seen.is_down("api", "401"));
        api.server.recover();
        agent.wait_until(|seen| seen.sum("source_up") == 1.0);
        assert!(other.server.requests().is_empty());
    };
    reconnects();

    edit(&api.kubeconfig, |file| {
        let cluster = json!({"name": "other", "cluster": {"server": other.server.url}});
        file["clusters"].as_array_mut().unwrap().push(cluster);
        file["contexts"]
            .as_array_mut()
            .unwrap()
            .push(json!({"name": "other", "context": {"cluster": "other"}}));
        file["current-context"] = json!("other");
    });
    reconnects();

    api.kubeconfig.replace(other.kubeconfig.read());
    reconnects();
    agent.wait_for_log("it now names another server");

    api.kubeconfig.replace("clusters: [");
    reconnects();
    agent.wait_for_log("is not valid YAML");
}
