//! One look at an agent's report and metrics. The two are fetched in turn, so they may be a moment apart.

use serde_json::Value;

pub struct Seen {
    pub report: Value,
    pub metrics: String,
}

impl Seen {
    pub fn verdict(&self) -> &str {
        self.report["verdict"].as_str().unwrap()
    }

    pub fn findings(&self) -> &[Value] {
        self.report["findings"].as_array().unwrap()
    }

    /// Series and their values. `prefix` leaves out `schedwatch_`.
    pub fn series(&self, prefix: &str) -> Vec<(&str, f64)> {
        let lines = self.metrics.lines().filter_map(|line| line.strip_prefix("schedwatch_"));
        let samples =
            lines.filter(|line| line.starts_with(prefix)).map(|line| line.rsplit_once(' ').unwrap());
        samples.map(|(series, value)| (series, value.parse().unwrap())).collect()
    }

    pub fn sum(&self, prefix: &str) -> f64 {
        self.series(prefix).iter().map(|sample| sample.1).sum()
    }

    pub fn value(&self, series: &str) -> Option<f64> {
        self.series(series).iter().find(|sample| sample.0 == series).map(|sample| sample.1)
    }

    pub fn overflow(&self, limit: &str) -> Option<f64> {
        self.value(&format!(r#"overflow_total{{limit="{limit}"}}"#))
    }

    /// The next few are for an agent that watches one system.
    pub fn of_source(&self, metric: &str, source: &str) -> f64 {
        let label = format!(r#"source="{source}""#);
        let series = self.series(&format!("source_{metric}{{"));
        series.iter().find(|sample| sample.0.contains(&label)).unwrap().1
    }

    pub fn is_up(&self, source: &str) -> bool {
        self.source(source)["up"] == true && self.of_source("up", source) == 1.0
    }

    pub fn is_down(&self, source: &str, error: &str) -> bool {
        let said = self.source(source)["error"].as_str();
        said.is_some_and(|said| said.contains(error)) && self.of_source("up", source) == 0.0
    }

    fn source(&self, source: &str) -> &Value {
        self.report["sources"].as_array().unwrap().iter().find(|entry| entry["source"] == source).unwrap()
    }

    pub fn alerts(&self) -> Vec<(&str, f64)> {
        self.series("finding_since_timestamp_seconds")
    }

    /// Whether a finding has this cause, and one alerts with it.
    pub fn pages_for(&self, cause: &str) -> bool {
        let label = format!(r#"cause="{cause}""#);
        self.findings().iter().any(|finding| finding["cause"] == cause && !finding["severity"].is_null())
            && self.alerts().iter().any(|alert| alert.0.contains(&label))
    }

    pub fn has_note(&self, text: &str) -> bool {
        self.report["notes"].as_array().unwrap().iter().any(|note| note.as_str().unwrap().contains(text))
    }

    /// It sees, and its one finding alerts.
    pub fn is_freshly_stuck(&self) -> bool {
        let fresh = matches!(self.findings(), [finding] if finding["stale"] == false);
        fresh
            && self.verdict() == "stuck"
            && self.is_up("api")
            && self.alerts().len() == 1
            && self.has_capacity()
    }

    pub fn has_capacity(&self) -> bool {
        let gauges = ["allocatable", "headroom", "yarn_containers_running", "kubernetes_pending_pods"];
        gauges.iter().any(|gauge| !self.series(gauge).is_empty())
    }
}
