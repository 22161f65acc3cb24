//! One file: where reading starts, what counts as a line, and waiting.

use std::time::{Duration, Instant};

use super::*;
use crate::tail::MAX_LINE_BYTES;

#[test]
fn a_partial_line_is_held_until_its_newline() {
    let mut bench = Bench::after_reading("one\n");
    bench.append("log", "tw");
    assert_eq!(bench.live(), "");
    bench.append("log", "o\nthr");
    assert_eq!(bench.live(), "two\n");
}

#[test]
fn a_line_over_the_limit_is_counted_once_and_its_neighbours_survive() {
    let longest = "x".repeat(MAX_LINE_BYTES - 1);
    let mut bench = Bench::new();
    bench.append("log", format!("a\n{longest}\n{longest}y\nb\n{}", longest.repeat(5)));
    let seen = bench.drain();
    assert_eq!((seen.live, seen.too_long), (format!("a\n{longest}\nb\n").into_bytes(), 2));

    bench.append("log", "still the long line\nc\n");
    assert_eq!(bench.live(), "c\n");
}

#[test]
fn bytes_that_are_not_utf8_pass_through() {
    let mut bench = Bench::new();
    bench.append("log", b"\xff\xfe\0\r\n");
    assert_eq!(bench.drain().live, b"\xff\xfe\0\r\n");
}

#[test]
fn after_a_restart_history_is_a_bounded_backlog_of_whole_lines() {
    for (limit, backlog) in
        [(0, ""), (5, ""), (6, "two\n"), (9, "two\n"), (10, "one\ntwo\n"), (99, "one\ntwo\n")]
    {
        let mut bench = Bench::new();
        bench.append("log", "one\ntwo\nth");
        bench.restart(Start::Backlog(limit));
        bench.append("log", "ree\nfour\n");

        let seen = bench.drain();
        assert_eq!(seen.backlog, backlog.as_bytes(), "limit {limit}");
        assert_eq!(
            seen.live,
            if limit == 0 { "four\n" } else { "three\nfour\n" }.as_bytes(),
            "limit {limit}"
        );
    }
}

#[test]
fn from_the_beginning_the_whole_file_is_live() {
    let mut bench = Bench::after_reading("one\ntwo\n");
    bench.restart(Start::Beginning);
    assert_eq!(bench.live(), "one\ntwo\n");
}

#[test]
fn a_file_truncated_below_the_starting_offset_is_read_again() {
    let mut bench = Bench::after_reading("a long history\n");
    bench.restart(Start::Backlog(0));
    fs::write(bench.path("log"), "new\n").unwrap();
    assert_eq!(bench.live(), "new\n");
}

#[test]
fn a_missing_file_is_reported_until_it_appears_and_then_read_whole() {
    let mut bench = Bench::new();
    for _ in 0..3 {
        let error = bench.drain().error.unwrap().to_string();
        assert!(
            error.contains(bench.path("log").to_str().unwrap()) && error.contains("No such file"),
            "{error}"
        );
    }
    bench.append("log", "one\n");
    assert_eq!(bench.live(), "one\n");
}

#[test]
fn history_stays_backlog_if_the_path_was_unreadable_at_the_start() {
    let mut bench = Bench::new();
    fs::create_dir(bench.path("log")).unwrap();
    bench.restart(Start::Backlog(99));
    assert!(bench.drain().error.unwrap().to_string().ends_with("not a regular file"));

    fs::remove_dir(bench.path("log")).unwrap();
    bench.append("log", "old\n");
    assert_eq!(bench.drain().backlog, b"old\n");
}

#[test]
fn a_stale_handle_is_reopened_at_the_same_offset() {
    let mut bench = Bench::after_reading("one\n");
    bench.tailer.current.as_mut().unwrap().spoil_handle();
    bench.append("log", "two\n");
    assert_eq!(bench.live(), "two\n");
}

#[test]
fn one_poll_reads_a_bounded_amount() {
    let text = "0123456789abcde\n".repeat(1 << 19);
    let mut bench = Bench::new();
    bench.append("log", &text);

    let mut first = 0;
    let progress = bench.tailer.poll(&mut |event| {
        if let Event::Lines { bytes, .. } = event {
            first += bytes.len();
        }
    });
    assert_eq!(progress.unwrap(), Progress::More);
    assert!(first <= 4 << 20);
    assert_eq!(first + bench.live().len(), text.len());
}

#[test]
fn a_write_behind_a_symlink_ends_the_wait_early() {
    let mut bench = Bench::new();
    fs::create_dir(bench.path("elsewhere")).unwrap();
    bench.append("elsewhere/file", "");
    bench.link("elsewhere/file");
    assert_eq!(bench.live(), "");
    bench.tailer.wait(Duration::ZERO);

    bench.append("elsewhere/file", "one\n");
    let began = Instant::now();
    bench.tailer.wait(Duration::from_secs(60));
    assert!(began.elapsed() < Duration::from_secs(30));
    assert_eq!(bench.live(), "one\n");
}

#[test]
fn a_busy_log_does_not_make_the_caller_spin() {
    let mut bench = Bench::after_reading("");
    let began = Instant::now();
    for _ in 0..15 {
        bench.append("log", "line\n");
        bench.tailer.wait(Duration::from_secs(60));
        assert_eq!(bench.live(), "line\n");
    }
    assert!((Duration::from_millis(300)..Duration::from_secs(30)).contains(&began.elapsed()));
}

#[test]
fn polling_suffices_where_no_watch_can_be_set() {
    let mut bench = Bench::new();
    bench.tailer = Tailer::new(bench.path("later/log"), Start::Backlog(0));
    bench.tailer.wait(Duration::from_millis(1));

    fs::create_dir(bench.path("later")).unwrap();
    bench.append("later/log", "one\n");
    bench.tailer.wait(Duration::from_millis(1));
    assert_eq!(bench.live(), "one\n");
}
