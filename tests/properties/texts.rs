//! What people type and paste: scheduler messages, quantities, the config, and anything given to `explain`.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use schedwatch::model::{Resource, Verdict, quantity};

use crate::{damage, fixture, read, readers, seeded};

const CONFIGS: [&str; 4] = ["mesos", "yarn", "kubernetes", "on-call"];
const SAVED: [&str; 12] = [
    "agent/kubernetes/dump.json",
    "agent/kubernetes/dump.yaml",
    "agent/kubernetes/describe-nodes.txt",
    "agent/kubernetes/describe-pod.txt",
    "agent/kubernetes/events.json",
    "agent/kubernetes/scheduler.log",
    "agent/mesos/master.log",
    "agent/mesos/state-summary.json",
    "yarn/am-limit/apps.json",
    "yarn/leaked-requests/rm.log",
    "yarn/starved-executor/application-status.txt",
    "yarn/starved-executor/apps.xml",
];

fn messages() -> Vec<String> {
    let table = String::from_utf8(fixture("kubernetes/messages.tsv")).unwrap();
    let apps: serde_json::Value = serde_json::from_slice(&fixture("yarn/am-limit/apps.json")).unwrap();
    let of_yarn =
        apps["apps"]["app"].as_array().unwrap().iter().filter_map(|app| app["diagnostics"].as_str());
    table.lines().filter_map(|row| row.rsplit('\t').next()).chain(of_yarn).map(Into::into).collect()
}

fn config(name: &str) -> Vec<u8> {
    read(&format!("deploy/config/{name}.yaml"))
}

#[test]
fn undamaged_texts_are_understood() {
    for name in CONFIGS {
        assert!(readers::config(&config(name)), "{name}");
    }
    for name in SAVED {
        assert!(readers::explain(&fixture(name)).is_some(), "{name}");
    }
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn scheduler_messages(at in any::<Index>(), edits in damage::text_edits(4)) {
        let message = damage::text(at.get(&messages()).as_bytes(), &edits);
        readers::scheduler_message(&message);
        // A message alone can never show that all is well.
        prop_assert_ne!(readers::explain(&message).map(|report| report.verdict), Some(Verdict::Clear));
    }

    #[test]
    fn quantities(text in r"[+-]?[0-9]{0,42}(\.[0-9]{0,42})?([numkMGTPE]|[KMGTPE]i|[eE][+-]?[0-9]{1,6}|\PC)?") {
        readers::quantity(text.as_bytes());
    }

    #[test]
    fn an_amount_reads_back_as_written(amount in 0..i64::MAX, zeros in 0..50) {
        let amount = amount >> zeros << zeros;
        for resource in [Resource::Cpu, Resource::Memory] {
            prop_assert_eq!(quantity::parse(&resource, &quantity::format(&resource, amount)), Some(amount));
        }
    }

    #[test]
    fn configs(name in select(&CONFIGS[..]), edits in damage::text_edits(3)) {
        readers::config(&damage::text(&config(name), &edits));
    }

    #[test]
    fn saved_files(name in select(&SAVED[..]), edits in damage::text_edits(8)) {
        readers::explain(&damage::text(&fixture(name), &edits));
    }

    #[test]
    fn noise_is_never_clear(bytes in any::<Vec<u8>>()) {
        prop_assert_ne!(readers::explain(&bytes).map(|report| report.verdict), Some(Verdict::Clear));
    }
}
