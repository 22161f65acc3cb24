use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use super::*;
use crate::cluster::{ApiError, Cluster, Contact, View};
use crate::http::testing::{Files, eventually};
use crate::logline::Log;
use crate::model::{Sample, Sight, Snapshot, System, Verdict};

/// Panics while `broken`, and holds the cluster's lock as it does.
struct FragileApi {
    broken: Arc<AtomicBool>,
}

/// Panics at a line that says so.
#[derive(Default)]
struct FragileCluster;

impl Api for FragileApi {
    type Cluster = FragileCluster;

    async fn poll(&mut self, cluster: &Arc<Mutex<FragileCluster>>) -> Result<Contact, ApiError> {
        let _held = cluster.lock();
        assert!(!self.broken.load(Ordering::SeqCst));
        Ok(Contact::default())
    }
}

impl Cluster for FragileCluster {
    const SYSTEM: System = System::Yarn;
    type Settings = ();

    fn read_log(&mut self, block: &[u8], log: &mut Log) {
        assert!(!block.starts_with(b"panic"));
        log.lines += 1;
    }

    fn log_is_active(&self) -> bool {
        true
    }

    fn snapshot(&mut self, (): &(), _: &View) -> Snapshot {
        Snapshot::new(System::Yarn, Sight::Full)
    }

    fn counters(&self) -> Vec<Sample> {
        Vec::new()
    }
}

fn start(api: Option<FragileApi>, log: Option<PathBuf>) -> Arc<Board> {
    let config = watch::channel(Arc::new(Config::parse("interval: 100ms").unwrap())).1;
    let changed = Arc::<tokio::sync::Notify>::default();
    let desk = system::start(Sources { api, log, settings: |_| () }, config, changed.clone()).unwrap();
    let board = Arc::new(Board::new(vec![desk], None));
    tokio::spawn(board.clone().keep_current(changed));
    board
}

async fn reaches(board: &Board, verdict: Verdict, error: Option<&str>) {
    eventually("the verdict comes", async || {
        let report = board.reports.borrow().clone();
        report.verdict == verdict && report.sources[0].error.as_deref() == error
    })
    .await;
}

#[tokio::test]
async fn a_poll_that_panics_is_a_source_that_is_down() {
    let broken = Arc::<AtomicBool>::default();
    let board = start(Some(FragileApi { broken: broken.clone() }), None);
    reaches(&board, Verdict::Clear, None).await;
    broken.store(true, Ordering::SeqCst);
    reaches(&board, Verdict::CannotTell, Some("its reader panicked")).await;
    broken.store(false, Ordering::SeqCst);
    reaches(&board, Verdict::Clear, None).await;
}

#[tokio::test]
async fn a_line_that_panics_is_counted_and_passed_over() {
    let files = Files::new();
    let path = files.write("log", "");
    let append = |line: &str| {
        let mut file = std::fs::File::options().append(true).open(&path).unwrap();
        std::io::Write::write_all(&mut file, line.as_bytes()).unwrap();
    };
    let board = start(None, Some(path.clone()));
    reaches(&board, Verdict::Clear, None).await;
    append("panic\n");
    eventually("it is counted", async || {
        board.exposition().contains(r#"errors_total{system="yarn",source="log"} 1"#)
    })
    .await;
    append("calm\n");
    eventually("the next is read", async || {
        board.exposition().contains(r#"log_lines_total{system="yarn"} 1"#)
    })
    .await;
    reaches(&board, Verdict::Clear, None).await;
}

#[test]
fn only_listening_beyond_loopback_without_authentication_is_warned_of() {
    let files = Files::new();
    let users = format!("basic_auth_users: {{alice: '{}'}}", bcrypt::hash("secret", 4).unwrap());
    let guarded = WebConfig::load(Some(&files.write("web.yaml", &users))).unwrap();
    let open = WebConfig::load(None).unwrap();
    for (address, exposed) in [
        ("127.0.0.1:1", false),
        ("[::1]:1", false),
        ("0.0.0.0:1", true),
        ("[::]:1", true),
        ("192.0.2.1:1", true),
    ] {
        assert_eq!(is_exposed(address.parse().unwrap(), &open), exposed, "{address}");
        assert!(!is_exposed(address.parse().unwrap(), &guarded), "{address}");
    }
}

#[tokio::test]
async fn a_slow_diagnosis_holds_up_no_poll() {
    static POLLS: AtomicU32 = AtomicU32::new(0);
    struct CountingApi;
    impl Api for CountingApi {
        type Cluster = FragileCluster;

        async fn poll(&mut self, _: &Arc<Mutex<FragileCluster>>) -> Result<Contact, ApiError> {
            POLLS.fetch_add(1, Ordering::SeqCst);
            Ok(Contact::default())
        }
    }
    let config = watch::channel(Arc::new(Config::parse("interval: 100ms").unwrap())).1;
    let never_ending = |_: &Config| std::thread::sleep(std::time::Duration::MAX);
    let sources = Sources { api: Some(CountingApi), log: None, settings: never_ending };
    let desk = system::start(sources, config, Arc::default()).unwrap();
    eventually("polls go on", async || POLLS.load(Ordering::SeqCst) > 3).await;
    assert!(desk.judged().is_none());
}
