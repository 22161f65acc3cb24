//! The kinds of object that are read. The code that lists and watches them knows only this table.

use crate::model::Input;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::EnumString, strum::EnumIter)]
pub enum Kind {
    Node,
    Pod,
    Event,
    ResourceQuota,
}

/// Where a kind is served, and why it is read.
pub struct Endpoint {
    /// The path up to the plural: `/api/v1`.
    pub prefix: &'static str,
    pub plural: &'static str,
    pub field_selector: Option<&'static str>,
    /// What cannot be told without it. None for a kind without which nothing can.
    pub shows: Option<&'static str>,
}

const UNFINISHED: &str = "status.phase!=Succeeded,status.phase!=Failed";
const NOT_ROUTINE: &str = "reason!=Scheduled,reason!=Pulling,reason!=Pulled,reason!=Created,reason!=Started,\
    reason!=Killing,reason!=SuccessfulCreate,reason!=SuccessfulDelete,reason!=Unhealthy,reason!=BackOff,reason!=FailedMount";

impl Kind {
    pub fn endpoint(self) -> Endpoint {
        let (prefix, plural, field_selector, shows) = match self {
            Self::Node => ("/api/v1", "nodes", None, None),
            Self::Pod => ("/api/v1", "pods", Some(UNFINISHED), None),
            Self::Event => ("/api/v1", "events", Some(NOT_ROUTINE), Some("scale-ups and quota refusals")),
            Self::ResourceQuota => ("/api/v1", "resourcequotas", None, Some("how full each quota is")),
        };
        Endpoint { prefix, plural, field_selector, shows }
    }

    pub fn is_required(self) -> bool {
        self.endpoint().shows.is_none()
    }

    pub fn input(self) -> Input {
        Input::api(self.endpoint().plural)
    }
}

/// Why an optional kind is not being read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unavailable {
    /// It was never permitted, or does not exist. The text is the server's answer.
    Denied(String),
    /// It should be readable, so a stall may be hiding in it.
    Failing,
}
