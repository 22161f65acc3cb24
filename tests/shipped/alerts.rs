use std::collections::BTreeSet;

use schedwatch::model::{AlertKey, Cause};
use schedwatch::output::headline;
use serde_json::Value;
use strum::IntoEnumIterator;

use crate::promql::Catalogue;
use crate::{captures, files_in, items, read, text, yaml};

pub fn rules() -> Vec<Value> {
    items(&yaml("alerts/rules.yaml")["groups"])
        .iter()
        .flat_map(|group| items(&group["rules"]))
        .cloned()
        .collect()
}

fn alerts() -> Vec<Value> {
    rules().into_iter().filter(|rule| rule["alert"].is_string()).collect()
}

#[test]
fn every_cause_that_can_alert_has_one_rule_that_matches_the_direct_alert() {
    let alerts = alerts();
    for cause in Cause::iter() {
        let named: Vec<_> = alerts.iter().filter(|rule| rule["alert"] == cause.alert_name()).collect();
        assert_eq!(named.len(), usize::from(cause.can_alert()), "{cause}");
        for rule in named {
            assert!(text(&rule["expr"]).contains(&format!(r#"{{cause="{cause}"}}"#)), "{cause}");
            assert!(text(&rule["annotations"]["summary"]).ends_with(headline::of(cause)), "{cause}");
            assert!(
                rule["for"].is_null() && rule["labels"].is_null(),
                "{cause}: those are the agent's to set"
            );
        }
    }
    let identity = format!("min by (cluster, {})", AlertKey::LABELS.join(", "));
    assert!(text(&rules()[0]["expr"]).starts_with(&identity));
}

#[test]
fn every_alert_has_a_whole_runbook_and_every_runbook_an_alert() {
    let page = read("docs/runbooks.md");
    let mut documented = BTreeSet::new();
    for section in page.split("\n## ").skip(1) {
        assert_eq!(
            captures(r"- \*\*(\w+)\.\*\*", section),
            ["Meaning", "Impact", "Confirm", "Fix"],
            "{section}"
        );
        documented.insert(section.lines().next().unwrap().to_owned());
    }

    let mut shipped = BTreeSet::from(["SchedwatchHeartbeat".to_owned()]);
    for rule in alerts() {
        let name = text(&rule["alert"]);
        assert_eq!(rule["annotations"]["runbook_url"], format!("docs/runbooks.md#{}", name.to_lowercase()));
        shipped.insert(name.to_owned());
    }
    assert_eq!(documented, shipped);
}

#[test]
fn every_alert_has_a_promtool_case() {
    let cases: String = files_in("alerts/tests").iter().map(read).collect();
    for rule in alerts() {
        assert!(cases.contains(text(&rule["alert"])), "{rule}");
    }
}

#[test]
fn rules_name_only_metrics_and_labels_that_exist() {
    let catalogue = Catalogue::new();
    for rule in rules() {
        let unknown = catalogue.unknown_in(text(&rule["expr"]), &rule["annotations"].to_string());
        assert!(unknown.is_empty(), "{unknown:?} in {rule}");
    }
}

#[test]
fn the_alertmanager_example_names_only_causes_that_exist() {
    let example = read("alerts/alertmanager.yaml");
    let named: Vec<_> =
        captures(r#"cause=~"([^"]+)""#, &example).into_iter().flat_map(|list| list.split('|')).collect();
    assert!(!named.is_empty());
    for name in named {
        assert!(Cause::iter().any(|cause| cause.to_string() == name), "{name}");
    }
}
