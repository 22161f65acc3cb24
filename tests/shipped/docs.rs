//! The docs agree with the program.

use regex::Regex;
use schedwatch::config::Config;
use schedwatch::model::Cause;
use schedwatch::output::metrics;
use strum::IntoEnumIterator;

use super::{files_in, path, read};

#[test]
fn the_metrics_reference_is_generated_from_the_declarations() {
    let page = read("docs/metrics.md");
    let (start, rest) = page.split_once("<!-- generated -->\n").unwrap();
    let expected = format!(
        "{start}<!-- generated -->\n{}{}",
        metrics::reference(schedwatch::systems::ALL),
        &rest[rest.find("<!-- end -->").unwrap()..]
    );
    if std::env::var_os("UPDATE").is_some() {
        std::fs::write(path("docs/metrics.md"), &expected).unwrap();
    }
    assert_eq!(page, expected, "run again with UPDATE=1");
}

#[test]
fn the_causes_are_listed_in_their_order() {
    let page = read("docs/causes.md");
    let rows = page.lines().filter_map(|line| line.strip_prefix("| `")?.split('`').next());
    let causes: Vec<_> = Cause::iter().map(<&str>::from).collect();
    assert_eq!(rows.take(causes.len()).collect::<Vec<_>>(), causes);
}

#[test]
fn the_configuration_examples_load() {
    let page = read("docs/configuration.md");
    let examples: Vec<_> = page
        .split("```yaml\n")
        .skip(1)
        .map(|rest| Config::parse(rest.split("```").next().unwrap()).unwrap())
        .collect();
    assert!(!examples.is_empty());
}

#[test]
fn every_link_leads_somewhere() {
    let link = Regex::new(r"\]\(([^):#]*)(?:#([^)]*))?\)").unwrap();
    let pages = files_in("docs").into_iter().filter(|file| file.extension().unwrap() == "md");
    for page in pages.chain([path("README.md")]) {
        for found in link.captures_iter(&read(&page)) {
            let target = if found[1].is_empty() { page.clone() } else { page.with_file_name(&found[1]) };
            assert!(target.exists(), "{}: {}", page.display(), &found[0]);
            let Some(anchor) = found.get(2) else { continue };
            let heading = format!("# {}\n", anchor.as_str().replace('-', " "));
            assert!(
                read(&target).to_lowercase().replace('-', " ").contains(&heading),
                "{}: {}",
                page.display(),
                &found[0]
            );
        }
    }
}
