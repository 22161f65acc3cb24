//! Input as people really save and pass it on gives what the clean input does, or says why not.

use std::io::Write;

use flate2::write::GzEncoder;

use super::{explain, fixture, paste};

const DOCUMENTS: [&str; 4] = [
    "explain/describe-pod.txt",
    "kubernetes/one-cpu-nodes/dump.json",
    "kubernetes/one-cpu-nodes/dump.yaml",
    "yarn/am-limit/apps.json",
];
const LOGS: [&str; 6] = [
    "explain/mesos-0.23.log",
    "explain/spark-starved.log",
    "explain/spark-quota.log",
    "explain/yarn-diagnostics.txt",
    "explain/chronos.log",
    "yarn/leaked-requests/rm.log",
];

fn each_line(text: &str, change: impl Fn(&str) -> String) -> Vec<u8> {
    text.lines().map(|line| change(line) + "\n").collect::<String>().into_bytes()
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

fn wrapped(line: &str) -> String {
    let mut lines = vec![String::new()];
    for word in line.split_inclusive(' ') {
        if lines.last().unwrap().len() + word.trim_end().len() > 72 {
            lines.push(String::new());
        }
        lines.last_mut().unwrap().push_str(word);
    }
    lines.iter().map(|line| line.trim_end()).filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
}

#[track_caller]
fn assert_same(paths: &[&str], how: &str, change: impl Fn(&str) -> Vec<u8>) {
    for path in paths {
        assert_eq!(paste(change(&fixture(path))).substance(), explain(&[path]).substance(), "{path}, {how}");
    }
}

#[test]
fn encodings_and_line_endings_make_no_difference() {
    let all = [&DOCUMENTS[..], &LOGS].concat();
    assert_same(&all, "CRLF and a byte-order mark", |text| {
        format!("\u{feff}{}", text.replace('\n', "\r\n")).into_bytes()
    });
    assert_same(&all, "UTF-16", |text| {
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
    });
    assert_same(&all, "CR", |text| text.replace('\n', "\r").into());
    assert_same(&["explain/get-events.txt"], "curly quotes", |text| text.replace('\'', "’").into());
    assert_same(&all, "gzip", gzip);
    assert_same(&all, "no last newline", |text| text.trim_end().into());
}

#[test]
fn what_surrounds_the_output_makes_no_difference() {
    let all = [&DOCUMENTS[..], &LOGS].concat();
    assert_same(&all, "prose", |text| {
        format!(
            "Hi all,\n\nmy job hangs: here is what I get.\n\n```\n{}\n```\n\nAny ideas (thanks)?\n",
            text.trim_end()
        )
        .into()
    });
    assert_same(&all, "mail quoting", |text| each_line(text, |line| format!("> > {line}")));
    assert_same(&all, "syslog", |text| {
        each_line(text, |line| format!("Mar  4 08:15:01 host-1 supervisord[812]: {line}"))
    });
    assert_same(&all, "compose", |text| each_line(text, |line| format!("master_1  | {line}")));
    assert_same(&all, "colour", |text| each_line(text, |line| format!("\x1b[32m{line}\x1b[0m")));
    assert_same(&all, "indented", |text| each_line(text, |line| format!("    {line}")));
}

#[test]
fn folded_and_flattened_lines_are_put_back() {
    assert_same(&LOGS, "wrapped by a mail program", |text| each_line(text, wrapped));
    assert_same(&DOCUMENTS[..1], "wrapped by a mail program", |text| {
        each_line(text, |line| if line.len() > 90 { wrapped(line) } else { line.into() })
    });
    let by_terminal =
        |line: &str| line.as_bytes().chunks(100).map(String::from_utf8_lossy).collect::<Vec<_>>().join("\n");
    assert_same(&LOGS, "folded by a terminal", |text| each_line(text, by_terminal));
    assert_same(&LOGS, "flattened", |text| text.replace('\n', " ").into());
}

#[test]
fn output_cut_short_is_said_to_be_and_is_never_clear() {
    for path in
        [&DOCUMENTS[..], &["yarn/starved-executor/nodes.xml", "mesos/healthy/state-summary.json"]].concat()
    {
        let text = fixture(path);
        let answer = paste(&text[..text.len() * 2 / 5]);
        answer.says("/notes", "cut short");
        assert_ne!(answer.0["verdict"], "clear", "{path}");
        assert!(!answer.0["findings"].to_string().contains("\"lower_to\":{"), "{path}");
    }
    let zipped = gzip(&fixture("mesos/healthy/master.log"));
    paste(&zipped[..zipped.len() / 2]).says("/notes", "could not be read to its end");
}

#[test]
fn a_rotated_set_is_read_in_the_order_of_its_stamps() {
    let (log, directory) = (fixture("mesos/healthy/master.log"), tempfile::tempdir().unwrap());
    let (early, late) = log.split_at(log[..log.find("Launching task").unwrap()].rfind('\n').unwrap() + 1);
    // Read in the order of their names, the frameworks would seem never to have launched anything.
    std::fs::write(directory.path().join("master.log"), late).unwrap();
    std::fs::write(directory.path().join("master.log.1.gz"), gzip(early)).unwrap();
    let counts = |path: &str| {
        String::from_utf8(super::run(&["explain", "--format", "metrics", path], b"").stdout).unwrap()
    };
    let offers = |page: String| {
        page.lines()
            .filter(|line| line.starts_with("schedwatch_mesos") || line.starts_with("schedwatch_find"))
            .map(String::from)
            .collect::<Vec<_>>()
    };
    assert_eq!(
        offers(counts(directory.path().to_str().unwrap())),
        offers(counts("mesos/healthy/master.log"))
    );
}

/// Past the size of a paste, input is streamed by other code.
#[test]
fn large_inputs_give_what_small_ones_do() {
    let padding = "x".repeat(3 << 20);
    assert_same(&DOCUMENTS[1..2], "padded", |text| {
        text.replacen('{', &format!("{{\"padding\":\"{padding}\","), 1).into()
    });
    assert_same(&DOCUMENTS[2..3], "padded", |text| {
        text.replacen('\n', &format!("\n{}", "# padding\n".repeat(300_000)), 1).into()
    });
    let noise = "I0312 09:14:00.000000 118784 http.cpp:1] HTTP GET for /master/health from 192.0.2.7:40000\n"
        .repeat(30_000);
    assert_same(&LOGS[..1], "among noise", |text| format!("{text}{noise}").into());
    let late = paste(noise + &fixture(LOGS[0]));
    assert_eq!(late.0["findings"][0]["evidence"][0]["line"], 30_001);
}
