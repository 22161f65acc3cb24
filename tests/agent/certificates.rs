//! A refused certificate comes with advice, whichever server shows it.

use std::io::Read;
use std::net::TcpListener;
use std::sync::Arc;
use std::thread;

use rcgen::{BasicConstraints, CertificateParams, IsCa, KeyPair, date_time_ymd};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig, ServerConnection, StreamOwned};
use serde_json::{Value, json};

use crate::harness::{Agent, File, run_to_end};

/// Shakes hands with a self-signed certificate, and answers nothing.
struct TlsServer {
    url: String,
    certificate: File,
}

impl TlsServer {
    fn start(params: &CertificateParams, wants_client_certificate: bool) -> Self {
        schedwatch::http::install_crypto();
        let crypto = CryptoProvider::get_default().unwrap();
        let key = KeyPair::generate().unwrap();
        let certificate = params.self_signed(&key).unwrap();
        let mut roots = RootCertStore::empty();
        roots.add(certificate.der().clone()).unwrap();
        let clients = match wants_client_certificate {
            true => {
                WebPkiClientVerifier::builder_with_provider(roots.into(), crypto.clone()).build().unwrap()
            }
            false => WebPkiClientVerifier::no_client_auth(),
        };
        let key = PrivatePkcs8KeyDer::from(key.serialize_der()).into();
        let config =
            ServerConfig::builder_with_provider(crypto.clone()).with_safe_default_protocol_versions();
        let config = config.unwrap().with_client_cert_verifier(clients);
        let config = Arc::new(config.with_single_cert(vec![certificate.der().clone()], key).unwrap());
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("https://{}", listener.local_addr().unwrap());
        thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let mut stream = StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), socket);
                thread::spawn(move || {
                    stream.read_exact(&mut [0]).ok();
                    // Closing with bytes unread would reset the connection, and could lose the alert.
                    stream.sock.read_to_end(&mut Vec::new()).ok();
                });
            }
        });
        Self { url, certificate: File::with(certificate.pem()) }
    }

    /// A config in which every client is sent here, and the kubeconfig that it names.
    fn for_every_client(&self, trusted: &File) -> (Value, File) {
        let kubeconfig = File::with(json!({
            "current-context": "test",
            "contexts": [{"name": "test", "context": {"cluster": "test"}}],
            "clusters": [{"name": "test", "cluster": {"server": self.url, "certificate-authority": trusted.path}}],
        }));
        let client = json!({"urls": [self.url], "http": {"ca_file": trusted.path}});
        let kubernetes = json!({"kubeconfig": kubeconfig.path});
        (
            json!({"mesos": client, "yarn": client, "alertmanager": client, "kubernetes": kubernetes}),
            kubeconfig,
        )
    }
}

fn naming(names: &[&str]) -> CertificateParams {
    CertificateParams::new(Vec::from_iter(names.iter().map(|name| name.to_string()))).unwrap()
}

#[track_caller]
fn check_advises(server: &TlsServer, trusted: &File, advice: &str) {
    let (config, _kubeconfig) = server.for_every_client(trusted);
    let text = run_to_end(&["check"], config).text;
    for subject in ["mesos api", "yarn api", "kubernetes api", "alertmanager"] {
        let line = text.lines().find(|line| line.starts_with(&format!("FAIL  {subject}")));
        assert!(line.is_some_and(|line| line.contains(advice)), "no {advice:?} for {subject} in:\n{text}");
    }
    assert!(!text.contains("Check the address") && !text.contains("Name the CA"), "{text}");
}

#[test]
fn each_fault_of_a_trusted_certificate_has_its_advice() {
    let (mut authority, mut expired) = (naming(&["127.0.0.1"]), naming(&["127.0.0.1"]));
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    expired.not_after = date_time_ymd(2001, 1, 1);
    for (params, advice) in [
        (authority, "reissue it with `CA:FALSE`"),
        (naming(&[]), "reissue the certificate with a subjectAltName"),
        (naming(&["rm.example.com"]), "put one of the certificate's names in the URL"),
        (expired, "renew the server's certificate"),
    ] {
        let server = TlsServer::start(&params, false);
        check_advises(&server, &server.certificate, advice);
    }
}

#[test]
fn a_server_that_wants_a_client_certificate_is_told_apart() {
    let server = TlsServer::start(&naming(&["127.0.0.1"]), true);
    check_advises(&server, &server.certificate, "set `cert_file` and `key_file`");
}

#[test]
fn an_unknown_issuer_is_explained_by_check_and_by_a_running_agent() {
    let advice = "set `ca_file` (`certificate-authority` in a kubeconfig) to the issuer's certificate";
    let server = TlsServer::start(&naming(&["127.0.0.1"]), false);
    let mut other = naming(&["127.0.0.1"]);
    other.distinguished_name.push(rcgen::DnType::CommonName, "another");
    let trusted = File::with(other.self_signed(&KeyPair::generate().unwrap()).unwrap().pem());
    check_advises(&server, &trusted, advice);

    let (config, _kubeconfig) = server.for_every_client(&trusted);
    let agent = Agent::start(&config);
    agent.wait_until(|seen| {
        let log = agent.log.read();
        seen.report["sources"].to_string().matches(advice).count() == 3
            && log.lines().any(|line| line.contains("could not deliver alerts") && line.contains(advice))
    });
}
