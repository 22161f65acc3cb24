use super::*;

fn error(text: &str) -> String {
    format!("{:#}", Config::parse(text).unwrap_err())
}

#[test]
fn errors_name_the_setting() {
    for (text, setting) in [
        ("interval: 15", "interval"),
        ("interval: 0s", "interval"),
        ("intervall: 15s", "intervall"),
        ("listen: 19750", "listen"),
        ("mesos: {urls: [master:5050]}", "mesos.urls[0]"),
        ("mesos: {needs: [{framework: etl}]}", "mesos.needs[0]"),
        ("mesos: {needs: [{framework: etl, memory: 4096}]}", "mesos.needs[0].memory"),
        ("labels: {severity: page}", "severity"),
        ("policy: {budgets: [{cause: full, after: 1h}]}", "policy.budgets[0].cause"),
        ("policy: {ignore: [{reason: noisy}]}", "policy.ignore[0]"),
        ("policy: {ignore: [{group: dev}]}", "reason"),
        ("policy: {ignore: [{group: dev, reason: trial, until: soon}]}", "policy.ignore[0].until"),
    ] {
        assert!(error(text).contains(setting), "{text}: {}", error(text));
    }
}

#[test]
fn errors_do_not_repeat_a_password() {
    for text in ["yarn: {urls: ['http://me:hunter2@rm:8088']}", "yarn:\n  http:\n    password: hunter2\n"] {
        assert!(!error(text).contains("hunter2"), "{}", error(text));
    }
}

#[test]
fn a_file_of_comments_gives_the_defaults() {
    assert_eq!(Config::parse("# nothing yet\n").unwrap().listen, Config::default().listen);
}

#[test]
fn files_as_editors_save_them_load_alike() {
    let text = "interval: 30s\r\nyarn:\r\n  log: logs/rm.log\r\n";
    let utf16: Vec<u8> =
        "\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    for bytes in [
        text.as_bytes().to_vec(),
        text.replace(' ', "\u{a0}").into_bytes(),
        format!("\u{feff}{text}").into_bytes(),
        utf16,
    ] {
        let directory = tempfile::tempdir().unwrap();
        std::fs::write(directory.path().join("config.yaml"), bytes).unwrap();
        let config = Config::load(&directory.path().join("config.yaml")).unwrap();
        assert_eq!(config.interval.0.as_secs(), 30);
        assert_eq!(config.yarn.log, Some(directory.path().join("logs/rm.log")));
    }
}
