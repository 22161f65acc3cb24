use jiff::civil::{DateTime, datetime};
use jiff::tz::TimeZone;

use super::*;

fn now() -> Timestamp {
    "2027-01-10T12:00:00Z".parse().unwrap()
}

fn local(time: Option<Timestamp>) -> Option<DateTime> {
    time.map(|time| TimeZone::system().to_datetime(time))
}

fn rests(blocks: &[&str]) -> Vec<String> {
    let (mut log, mut found) = (Log::saved("test".into(), now()), Vec::new());
    for block in blocks {
        log.scan(block.as_bytes(), &Markers::new(&[("] Hello ", ())]), |(), line| {
            found.push(String::from_utf8_lossy(line.rest).into_owned());
            Read::Understood
        });
    }
    found
}

#[test]
fn stamps_are_read_under_any_prefix() {
    let christmas = Some(datetime(2026, 12, 25, 16, 26, 21, 0));
    for line in [
        "I1225 16:26:21.113739 23113 master.cpp:1] text",
        "Dec 25 09:00:00 host mesos-master[2015]: I1225 16:26:21.113739 23113 master.cpp:1] text",
        "2026-12-25T09:00:00.123456+00:00 host yarn[7]: 2026-12-25 16:26:21,557 INFO text",
        "mesos_1     | W1225 16:26:21.113739 7 master.cpp:1] text",
        "2026-12-25T16:26:21,557 INFO [main] text",
        "26/12/25 16:26:21 INFO rmcontainer.RMContainerImpl: text",
    ] {
        assert_eq!(local(Clock::new(now()).read(line.as_bytes())), christmas, "{line}");
    }
    assert_eq!(Clock::new(now()).read(b"I1345 16:26:21.1 no such month"), None);
}

#[test]
fn a_glog_header_supplies_the_year() {
    let mut clock = Clock::new(now());
    clock.file_created(b"2015/12/30 10:00:00");
    assert_eq!(local(clock.read(b"I1231 23:59:59.0")).unwrap().year(), 2015);
    assert_eq!(local(clock.read(b"I0101 00:00:01.0")).unwrap().year(), 2016);
}

#[test]
fn container_runtimes_are_unwrapped_and_split_lines_joined() {
    let docker = [
        "{\"log\":\"x] Hello \\u003cwor\",\"stream\":\"stderr\"}\n",
        "{\"log\":\"ld\\u003e\\n\",\"stream\":\"stderr\"}\n",
    ];
    let cri = ["2026-12-25T09:00:00.1Z stderr P x] Hello <wor\n", "2026-12-25T09:00:00.2Z stderr F ld>\n"];
    assert_eq!(rests(&docker), ["<world>"]);
    assert_eq!(rests(&cri), ["<world>"]);
    assert_eq!(rests(&["x] Hello <world>\r\nother\n"]), ["<world>"]);
}

#[test]
fn quotes_carry_their_line_number_across_blocks() {
    let (mut log, mut numbers) = (Log::saved("test".into(), now()), Vec::new());
    for block in ["a\nb\n", "c\nx] Hello you\nx] Hello again\n"] {
        log.scan(block.as_bytes(), &Markers::new(&[("] Hello ", ())]), |(), line| {
            numbers.push(line.quote(0).line);
            Read::Understood
        });
    }
    assert_eq!((numbers, log.lines), (vec![Some(4), Some(5)], 5));
}
