//! The agent goes on watching whatever becomes of its own log.

use std::io::Write;

use crate::harness::{Agent, Fault, Master, Seen};

/// Each change of the source is logged.
fn follows_outages(agent: &Agent, master: &Master) {
    for _ in 0..3 {
        agent.wait_until(Seen::is_freshly_stuck);
        master.server.fail(Fault::Status(500));
        agent.wait_until(|seen| seen.is_down("api", "HTTP 500"));
        master.server.recover();
    }
    agent.wait_until(Seen::is_freshly_stuck);
}

#[test]
fn polling_outlasts_a_log_reader_that_has_died() {
    let master = Master::stuck_yarn();
    let (agent, reader, _) = Agent::logging_to_a_pipe(&master.config());
    drop(reader);
    follows_outages(&agent, &master);
}

#[test]
fn polling_outlasts_a_log_that_nobody_reads() {
    let master = Master::stuck_yarn();
    let (agent, reader, mut writer) = Agent::logging_to_a_pipe(&master.config());
    // Byte by byte, so that no room is left for even a short line.
    let filling = std::thread::spawn(move || while writer.write_all(b" ").is_ok() {});
    agent.after_a_refresh();
    follows_outages(&agent, &master);
    assert!(!filling.is_finished(), "the pipe was closed, not full");
    drop(reader);
}
