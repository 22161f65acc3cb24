//! Runs the binary.

use std::io::{BufRead, BufReader, PipeReader, PipeWriter, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

use super::{File, PATIENCE, Seen, eventually};

const QUICK: [&str; 4] = ["--interval", "100ms", "--stall-after", "200ms"];

pub struct Agent {
    pub config: File,
    pub log: File,
    address: String,
    process: Process,
}

/// Killed when a test ends, however it ends.
struct Process(Child);

pub struct Outcome {
    pub code: Option<i32>,
    /// Standard output and error together.
    pub text: String,
}

/// At the most talkative level, and unable to find any cluster that the machine itself may know.
pub fn command(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_schedwatch"));
    command.args(arguments).env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    command.env("SCHEDWATCH_LOG", "trace").env("RUST_LOG", "trace").stdin(Stdio::null());
    command
}

pub fn run_to_end(arguments: &[&str], config: impl ToString) -> Outcome {
    let (config, output) = (File::with(config), File::absent());
    let status = Process::start(command(arguments).arg("--config").arg(&config.path), &output).wait();
    Outcome { code: status.code(), text: output.read() }
}

fn address_in(said: &str, announcement: &str) -> Option<String> {
    let (_, rest) = said.split_once(&format!("{announcement}http://127.0.0.1:"))?;
    let (port, _) = rest.split_once(|letter: char| !letter.is_ascii_digit())?;
    Some(format!("127.0.0.1:{port}"))
}

impl Process {
    fn start(command: &mut Command, output: &File) -> Self {
        let output = std::fs::File::create(&output.path).unwrap();
        Self(command.stdout(output.try_clone().unwrap()).stderr(output).spawn().unwrap())
    }

    fn wait(&mut self) -> ExitStatus {
        eventually(|| self.0.try_wait().unwrap().ok_or("it is still running".into()))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

impl Agent {
    pub fn start(config: &Value) -> Self {
        Self::with_flags(config, &[])
    }

    pub fn with_flags(config: &Value, flags: &[&str]) -> Self {
        Self::with_only_flags(config, &[&QUICK, flags].concat())
    }

    /// Up to a minute, `budget` is also how long a change must last to be believed.
    pub fn with_budget(config: &Value, budget: &str) -> Self {
        Self::with_only_flags(config, &["--interval", "100ms", "--stall-after", budget])
    }

    pub fn with_only_flags(config: &Value, flags: &[&str]) -> Self {
        let config = File::with(config);
        Self::spawn(command(&["run"]).args(flags).arg("--config").arg(&config.path), config, "listening on ")
    }

    /// Its standard error is a pipe, which is read as far as its address. Also returns both ends of that.
    pub fn logging_to_a_pipe(config: &Value) -> (Self, PipeReader, PipeWriter) {
        let (config, (reader, writer)) = (File::with(config), std::io::pipe().unwrap());
        let mut run = command(&["run", "--listen", "127.0.0.1:0"]);
        run.args(QUICK).arg("--config").arg(&config.path).stderr(writer.try_clone().unwrap());
        let process = Process(run.spawn().unwrap());
        let (sender, said) = std::sync::mpsc::channel();
        let lines = BufReader::new(reader.try_clone().unwrap()).lines();
        let reading = std::thread::spawn(move || {
            sender.send(
                lines.map_while(Result::ok).find_map(|line| address_in(&(line + "\n"), "listening on ")),
            )
        });
        let address = said.recv_timeout(PATIENCE).unwrap().unwrap();
        reading.join().unwrap().unwrap();
        (Self { config, log: File::with(""), address, process }, reader, writer)
    }

    /// Its output must give its URL after `announcement`.
    pub fn spawn(command: &mut Command, config: File, announcement: &str) -> Self {
        let log = File::absent();
        let mut process = Process::start(command.args(["--listen", "127.0.0.1:0"]), &log);
        let address = eventually(|| {
            assert!(process.0.try_wait().unwrap().is_none(), "it exited: {}", log.read());
            let said = log.read();
            address_in(&said, announcement).ok_or(format!("no address in {said:?}"))
        });
        Self { config, log, address, process }
    }

    /// The status, the head and the body.
    pub fn get(&self, path: &str) -> (u16, String, String) {
        let (mut stream, mut reply) = (TcpStream::connect(&self.address).unwrap(), String::new());
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes()).unwrap();
        stream.read_to_string(&mut reply).unwrap();
        let (head, body) = reply.split_once("\r\n\r\n").unwrap();
        (head.split(' ').nth(1).unwrap().parse().unwrap(), head.into(), body.into())
    }

    pub fn look(&self) -> Seen {
        Seen {
            report: serde_json::from_str(&self.get("/api/v1/report").2).unwrap(),
            metrics: self.get("/metrics").2,
        }
    }

    #[track_caller]
    pub fn wait_until(&self, mut holds: impl FnMut(&Seen) -> bool) -> Seen {
        eventually(|| {
            let seen = self.look();
            if holds(&seen) {
                return Ok(seen);
            }
            let samples =
                seen.series("").into_iter().take(200).map(|(series, value)| format!("{series} {value}\n"));
            Err(format!(
                "{:.4000}\n{}{}",
                seen.report.to_string(),
                String::from_iter(samples),
                self.log.read()
            ))
        })
    }

    /// Makes the assertions in `check` at every look for so long. Returns the last look.
    pub fn throughout(&self, span: Duration, mut check: impl FnMut(&Seen)) -> Seen {
        let began = Instant::now();
        self.wait_until(|seen| {
            check(seen);
            began.elapsed() >= span
        })
    }

    /// Returns a look at a report that was made wholly after this call.
    pub fn after_a_refresh(&self) -> Seen {
        let mut times = std::collections::BTreeSet::new();
        self.wait_until(|seen| times.insert(seen.report["time"].to_string()) && times.len() > 3)
    }

    #[track_caller]
    pub fn wait_for_log(&self, text: &str) {
        eventually(|| Some(self.log.read()).filter(|log| !log.contains(text)).map_or(Ok(()), Err));
    }

    pub fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.process.0.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    pub fn wait_for_exit(&mut self) -> ExitStatus {
        self.process.wait()
    }
}
