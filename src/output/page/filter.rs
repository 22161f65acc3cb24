//! The page's query string: a search, or the link in an alert.

use serde::Deserialize;
use url::form_urlencoded::byte_serialize;

use crate::model::{Finding, NodeReport};
use crate::output::headline;

/// The finding's stable link, relative to the page. Unlike an anchor, it works however long the list is.
pub fn link(finding: &Finding) -> String {
    format!("?id={}", byte_serialize(finding.id.as_bytes()).collect::<String>())
}

/// Rules know a finding's labels but not its id, so they link by `system`, `group` and `workload`.
#[derive(Debug, Default, Deserialize, PartialEq)]
#[serde(default)]
pub(super) struct Filter {
    q: String,
    id: String,
    system: String,
    group: String,
    workload: String,
}

impl Filter {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn text(&self) -> &str {
        self.q.trim()
    }

    pub fn admits(&self, finding: &Finding) -> bool {
        let system: &str = finding.system.into();
        let exact =
            [(&self.system, system), (&self.group, finding.group()), (&self.workload, &finding.workload)];
        let searched = [
            system,
            headline::subject(finding),
            finding.job.as_ref().map_or("", |job| &job.id),
            finding.group(),
            &finding.pool,
            finding.team.as_deref().unwrap_or_default(),
            finding.cause.into(),
            finding.state.into(),
        ];
        let is_linked = self.id.is_empty() || self.id == finding.id || finding.former_ids.contains(&self.id);
        is_linked
            && exact.iter().all(|(wanted, actual)| wanted.is_empty() || wanted == actual)
            && self.finds(&searched)
    }

    pub fn admits_node(&self, node: &NodeReport, pool: &str) -> bool {
        let system: &str = node.system.into();
        (self.system.is_empty() || self.system == system) && self.finds(&[system, &node.name, pool])
    }

    fn finds(&self, fields: &[&str]) -> bool {
        let text = self.text().to_lowercase();
        text.is_empty() || fields.iter().any(|field| field.to_lowercase().contains(&text))
    }
}
