//! Each way in which a path comes to hold different bytes.

use std::process::Command;
use std::time::Instant;

use super::*;
use crate::tail::{MAX_ROTATED_FILES, ROTATION_GRACE};

#[test]
fn late_writes_to_a_renamed_file_are_still_read() {
    let mut bench = Bench::after_reading("one\n");
    bench.rename("log", "log.1");
    bench.append("log", "new\n");
    bench.append("log.1", "two\n");
    assert_eq!(bench.live(), "two\nnew\n");

    bench.append("log.1", "late\n");
    assert_eq!(bench.live(), "late\n");
}

#[test]
fn rotated_files_are_closed_when_quiet_or_too_many() {
    let mut bench = Bench::after_reading("");
    for _ in 0..MAX_ROTATED_FILES + 5 {
        bench.rename("log", "old");
        bench.append("log", "line\n");
        assert_eq!(bench.live(), "line\n");
    }
    assert_eq!(bench.tailer.rotated.len(), MAX_ROTATED_FILES);

    bench.tailer.close_quiet_files(Instant::now() + ROTATION_GRACE);
    assert!(bench.tailer.rotated.is_empty());
}

#[test]
fn files_renamed_past_between_polls_are_read_in_order() {
    let mut bench = Bench::after_reading("one\n");
    bench.rename("log", "log.3");
    for (name, text) in [("log.4", "ancient\n"), ("log.2", "two\n"), ("log.1", "three\n"), ("log", "four\n")]
    {
        bench.append(name, text);
    }
    assert_eq!(bench.live(), "two\nthree\nfour\n");
}

#[test]
fn a_file_that_is_moved_back_is_not_read_twice() {
    let mut bench = Bench::after_reading("one\n");
    bench.rename("log", "aside");
    bench.append("log", "other\n");
    assert_eq!(bench.live(), "other\n");

    bench.rename("aside", "log");
    bench.append("log", "two\n");
    assert_eq!(bench.live(), "two\n");
}

#[test]
fn truncation_is_noticed_after_the_file_regrows_past_the_offset() {
    let banner = "the same banner\n".repeat(200);
    let mut bench = Bench::after_reading(&format!("{banner}old\n"));
    let regrown = format!("{banner}new\nand longer\n");
    fs::write(bench.path("log"), &regrown).unwrap();
    assert_eq!(bench.live(), regrown);
}

#[test]
fn lines_truncated_unread_are_recovered_from_the_copy() {
    let mut bench = Bench::after_reading("one\n");
    bench.append("log", "two\n");
    bench.append("log.2", "an older copy\n");
    fs::copy(bench.path("log"), bench.path("log.1")).unwrap();
    fs::write(bench.path("log"), "three\n").unwrap();
    assert_eq!(bench.live(), "two\nthree\n");
}

#[test]
fn the_hole_left_by_a_writer_that_does_not_append_is_skipped() {
    let mut bench = Bench::new();
    let mut writer = File::create(bench.path("log")).unwrap();
    writer.write_all("old\n".repeat(100_000).as_bytes()).unwrap();
    bench.live();

    writer.set_len(0).unwrap();
    writer.write_all(b"new\n").unwrap();
    assert_eq!(bench.live(), "new\n");
}

#[test]
fn a_symlink_swap_is_followed_through_the_files_in_between() {
    let mut bench = Bench::new();
    bench.append(&glog_name(1), "ancient\n");
    bench.append(&glog_name(2), "one\n");
    bench.link(&glog_name(2));
    assert_eq!(bench.live(), "one\n");

    for (second, text) in [(2, "two\n"), (3, "three\n"), (4, "four\n"), (5, "five\n")] {
        bench.append(&glog_name(second), text);
    }
    bench.append(&glog_name(3).replace("INFO", "WARNING"), "another series\n");
    bench.link(&glog_name(5));
    assert_eq!(bench.live(), "two\nthree\nfour\nfive\n");
}

/// To a reader, a reused inode is the same file with another head.
#[test]
fn a_reused_inode_is_read_from_its_start() {
    let ending = "the same ending\n".repeat(200);
    let mut bench = Bench::after_reading(&format!("old\n{ending}"));
    fs::write(bench.path("log"), format!("new\n{ending}")).unwrap();
    assert_eq!(bench.live(), format!("new\n{ending}"));
}

#[test]
fn two_files_with_equal_first_lines_are_both_read() {
    let mut bench = Bench::after_reading("Log file created\n");
    fs::remove_file(bench.path("log")).unwrap();
    bench.append("log", "Log file created\n");
    assert_eq!(bench.live(), "Log file created\n");
}

#[test]
fn a_deleted_file_is_read_to_its_end_and_reported_missing() {
    let mut bench = Bench::after_reading("one\n");
    bench.append("log", "two\n");
    fs::remove_file(bench.path("log")).unwrap();

    let seen = bench.drain();
    assert_eq!(seen.live, b"two\n");
    assert!(seen.error.is_some());
}

#[test]
#[ignore = "needs logrotate"]
fn real_logrotate_loses_nothing_in_either_mode() {
    for mode in ["create", "copytruncate"] {
        let mut bench = Bench::after_reading("");
        let log = bench.path("log");
        bench.append(
            "conf",
            format!("{} {{\n rotate 3\n compress\n delaycompress\n {mode}\n}}\n", log.display()),
        );

        for round in 0..5 {
            let mut writer = appender(&log);
            writeln!(writer, "{round} read").unwrap();
            assert_eq!(bench.live(), format!("{round} read\n"), "{mode}");

            writeln!(writer, "{round} unread").unwrap();
            let mut logrotate = Command::new("logrotate");
            logrotate.arg("--force").arg("--state").args([bench.path("state"), bench.path("conf")]);
            assert!(logrotate.status().unwrap().success());
            writeln!(writer, "{round} late").unwrap();
            assert_eq!(bench.live(), format!("{round} unread\n{round} late\n"), "{mode}");
        }
    }
}
