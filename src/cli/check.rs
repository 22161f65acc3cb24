//! `schedwatch check`: tries each source once, and says what to do about each failure.

use std::fmt::Write;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anstyle::AnsiColor;
use anyhow::{Context, Result};
use jiff::Timestamp;

use crate::agent::direct_alerts;
use crate::cluster::{Api, ApiError, Cluster, View, endpoint, lock};
use crate::config::Config;
use crate::http::server::WebConfig;
use crate::http::{Client, HttpError, redact};
use crate::logline::{Era, Log};
use crate::model::{System, words};
use crate::output::text::printable;
use crate::sources::{self, Sources};
use crate::tail::{Event, Progress, Start, Tailer};

const SAMPLED_LOG_BYTES: u64 = 4 << 20;

#[derive(Default)]
pub struct Checks {
    pub text: String,
    pub failed: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Grade {
    Ok,
    Note,
    Fail,
}

/// An error means that the config itself is wrong.
pub async fn check(config: &Config) -> Result<Checks> {
    WebConfig::load(config.web_config_file.as_deref()).context("`web_config_file`")?;
    direct_alerts(config)?;
    let systems = (sources::mesos(config)?, sources::yarn(config)?, sources::kubernetes(config)?);
    let mut checks = Checks::default();
    checks.add(Grade::Ok, "config", "valid");
    checks.system(systems.0, config).await;
    checks.system(systems.1, config).await;
    checks.system(systems.2, config).await;
    for peer in &config.alertmanager.urls {
        match Client::new(&config.alertmanager.http)?.get(&endpoint(&peer.0, "api/v2/status", &[])).await {
            Ok(_) => checks.add(Grade::Ok, "alertmanager", &format!("{} answers", redact(&peer.0))),
            Err(error) => checks.add(
                Grade::Fail,
                "alertmanager",
                &format!("{error}. Check `alertmanager.urls` and `alertmanager.http`."),
            ),
        }
    }
    Ok(checks)
}

impl Checks {
    fn add(&mut self, grade: Grade, subject: &str, text: &str) {
        let (colour, word) = match grade {
            Grade::Ok => (AnsiColor::Green, "ok"),
            Grade::Note => (AnsiColor::Yellow, "note"),
            Grade::Fail => (AnsiColor::Red, "FAIL"),
        };
        let style = colour.on_default().bold();
        writeln!(self.text, "{style}{word:4}{style:#}  {subject:14}  {}", printable(text)).ok();
        self.failed |= grade == Grade::Fail;
    }

    async fn system<A: Api>(&mut self, sources: Sources<A>, config: &Config) {
        let (system, cluster) = (A::Cluster::SYSTEM, Arc::new(Mutex::new(A::Cluster::default())));
        let (subject, log) = (format!("{system} api"), sources.log.is_some());
        if let Some(path) = sources.log {
            self.log::<A::Cluster>(path);
        }
        let Some(mut api) = sources.api else {
            if log {
                self.add(Grade::Note, &subject, "none is given, so the verdict can never be `clear`");
            }
            return;
        };
        let contact = match api.poll_once(&cluster).await {
            Ok(contact) => contact,
            Err(error) => {
                return self.add(Grade::Fail, &subject, &format!("{error}. {}", advice(system, &error)));
            }
        };
        let view = View { now: Timestamp::now(), api: true, log, once: true };
        let snapshot = lock(&cluster).snapshot(&(sources.settings)(config), &view);
        let version = contact.version.unwrap_or_else(|| "unknown".into());
        let sizes = [words::count(snapshot.nodes.len(), "node"), words::count(snapshot.jobs.len(), "job")];
        self.add(
            Grade::Ok,
            &subject,
            &format!("leader {}, version {version}; {} may be read", contact.leader, sizes.join(" and ")),
        );
        contact.partial.iter().for_each(|problem| self.add(Grade::Fail, &subject, problem));
        snapshot.notes.iter().chain(&contact.notes).for_each(|note| self.add(Grade::Note, &subject, note));
        snapshot
            .blind_spots
            .iter()
            .for_each(|gap| self.add(Grade::Fail, &subject, &format!("missing: {gap}")));
        snapshot.caveats.iter().for_each(|gap| self.add(Grade::Note, &subject, &format!("missing: {gap}")));
    }

    fn log<C: Cluster>(&mut self, path: PathBuf) {
        let (subject, shown) = (format!("{} log", C::SYSTEM), path.display().to_string());
        let (mut cluster, mut log) = (C::default(), Log::tailed(Timestamp::now()));
        let mut tailer = Tailer::new(path, Start::Backlog(SAMPLED_LOG_BYTES));
        log.era = Era::Past;
        // A few polls cover the sample, however fast the log grows.
        for _ in 0..4 {
            let read = &mut |event: Event| {
                if let Event::Lines { bytes, .. } = event {
                    cluster.read_log(bytes, &mut log);
                }
            };
            match tailer.poll(read) {
                Ok(Progress::More) => {}
                Ok(Progress::CaughtUp) => break,
                Err(error) => {
                    return self.add(
                        Grade::Fail,
                        &subject,
                        &format!("{error}. Check the path, and that this user may read it."),
                    );
                }
            }
        }
        let needs = match C::SYSTEM {
            System::Mesos => "the master's INFO log, such as mesos-master.INFO under --log_dir",
            System::Yarn => "the ResourceManager's log, at level INFO",
            System::Kubernetes => "kube-scheduler's log, at -v=2 or more",
        };
        let sampled =
            format!("{shown}: {} of its last {} recognised", log.recognised, words::count(log.lines, "line"));
        match (log.lines, log.recognised) {
            (0, _) => self.add(Grade::Note, &subject, &format!("{shown} is empty. It must be {needs}.")),
            (_, 0) => self.add(
                Grade::Fail,
                &subject,
                &format!("{sampled}. Unless the cluster has been idle, this is not {needs}."),
            ),
            _ if !cluster.log_is_active() => {
                self.add(Grade::Ok, &subject, &format!("{sampled}; this master is a standby"))
            }
            _ => self.add(Grade::Ok, &subject, &sampled),
        }
        log.skew_note(&shown, Timestamp::now()).iter().for_each(|note| self.add(Grade::Note, &subject, note));
        if log.malformed > 0 {
            self.add(
                Grade::Note,
                &subject,
                &format!(
                    "{} cut short or garbled, which counts from the log will miss",
                    words::count(log.malformed, "line")
                ),
            );
        }
    }
}

fn advice(system: System, error: &ApiError) -> String {
    let is_kubernetes = system == System::Kubernetes;
    match (error, error.status()) {
        (_, Some(403)) if is_kubernetes => {
            "Grant list and watch on nodes and pods, and if you can on events and resourcequotas.".into()
        }
        (ApiError::Http(HttpError::Credentials { .. }), _) | (_, Some(401)) if is_kubernetes => {
            "See whether `kubectl get nodes` works with the same kubeconfig.".into()
        }
        (ApiError::Http(HttpError::Credentials { .. }), _) | (_, Some(401 | 403)) => {
            format!("Give credentials that may view everything, under `{system}.http`.")
        }
        (_, Some(300..=404)) | (ApiError::Reply { .. }, _) => {
            "Give the master's own base URL, with no page after it.".into()
        }
        (ApiError::NoLeader(_), _) => "If they are all listed, an election may be under way.".into(),
        (ApiError::Http(HttpError::TooLarge { .. } | HttpError::Timeout { .. }), _) if !is_kubernetes => {
            format!("If the master is healthy, raise that limit under `{system}.http`.")
        }
        // The error itself says what to do about the certificate.
        (ApiError::Http(error), _) if error.is_about_a_certificate() && is_kubernetes => {
            "kubectl accepts some certificates that schedwatch refuses.".into()
        }
        (ApiError::Http(error), _) if error.is_about_a_certificate() => {
            format!("TLS settings go under `{system}.http`.")
        }
        (ApiError::Http(HttpError::Transport { .. }), _) => {
            "Check the address, the port and the scheme, and that the master is running.".into()
        }
        _ => "Look at the master's health and load, and try again.".into(),
    }
}
