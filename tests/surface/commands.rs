//! Subcommands, flags and exit codes.

use std::collections::BTreeMap;

use crate::harness::{Agent, Master, command, fixture_path};
use crate::{assert_none_lost, released};

/// Says how the command line ended, unless that was with `expected`.
fn wrong_exit(line: &str, expected: i32) -> Option<String> {
    let output = command(&Vec::from_iter(line.split(' '))).current_dir(fixture_path("")).output().unwrap();
    let (status, error) = (output.status, String::from_utf8_lossy(&output.stderr));
    (status.code() != Some(expected)).then(|| format!("`{line}`: {status}, not {expected}. {error}"))
}

/// Arguments are read in order, so `--help` is reached only if all before it are known. Nothing then runs.
fn refusal(line: &str) -> Option<String> {
    wrong_exit(&if line.starts_with("help ") { line.into() } else { format!("{line} --help") }, 0)
}

#[test]
fn released_command_lines_are_accepted() {
    assert_none_lost(released::<Vec<String>>("commands").iter().filter_map(|line| refusal(line)));
}

#[test]
fn a_lost_subcommand_flag_or_value_is_noticed() {
    for line in
        ["absent", "run --absent", "run --from-start VALUE", "explain --format absent", "completions absent"]
    {
        assert!(refusal(line).is_some(), "{line}");
    }
}

#[test]
fn exit_codes_are_as_released() {
    let codes: BTreeMap<String, i32> = released("exit_codes");
    assert_none_lost(codes.iter().filter_map(|(line, code)| wrong_exit(line, *code)));

    let master = Master::healthy_yarn();
    for (signal, code) in released::<BTreeMap<String, i32>>("exit_codes_on_signals") {
        let mut agent = Agent::start(&master.config());
        agent.signal(&signal);
        assert_eq!(agent.wait_for_exit().code(), Some(code), "after SIG{signal}");
    }
}
