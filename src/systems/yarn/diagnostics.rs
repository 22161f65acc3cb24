//! What the scheduler writes of an ACCEPTED application. Spacing varies, so substrings are matched.

use super::size::size;
use crate::lenient::Number;
use crate::model::quantity::MIB;
use crate::model::{Resource, Resources};

#[derive(Clone, Copy)]
pub struct Diagnostics<'a>(pub &'a str);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    QueueAmLimit,
    UserAmLimit,
    NoNodes,
    QueueMaximum,
    TooManyApplications,
    Activated,
    MasterPlaced,
}

const REASONS: [(&str, Reason); 10] = [
    ("Queue's AM resource limit exceeded", Reason::QueueAmLimit),
    ("exceeds maximum AM resource allowed", Reason::QueueAmLimit),
    ("User's AM resource limit exceeded", Reason::UserAmLimit),
    ("cluster resource is empty", Reason::NoNodes),
    ("exceeds current queue or its parents maximum resource", Reason::QueueMaximum),
    ("maximum limit of runnable applications", Reason::TooManyApplications),
    ("reached the maximum limit of", Reason::TooManyApplications),
    ("Application is Activated, waiting for resources", Reason::Activated),
    ("waiting for AM container to be launched", Reason::MasterPlaced),
    ("waiting for AM container to Register", Reason::MasterPlaced),
];

impl Diagnostics<'_> {
    pub fn reason(self) -> Option<Reason> {
        REASONS.iter().find(|(text, _)| self.0.contains(text)).map(|entry| entry.1)
    }

    /// The scheduler's own words alone. After a failed attempt the rest may hold a command and its secrets.
    pub fn abridged(self) -> Option<String> {
        let reason = REASONS.iter().filter_map(|(text, _)| self.0.find(text)).min()?;
        let openings = ["Application is added", "AM container is launched", "Scheduler has assigned"];
        let start =
            openings.iter().filter_map(|opening| self.0[..reason].rfind(opening)).max().unwrap_or(reason);
        let text = self.0[start..].lines().next()?.trim_end();
        // The last node that was tried may have nothing to do with the cause.
        Some(
            match text
                .split_once("Last Node which")
                .and_then(|(start, rest)| Some((start, rest.split_once("Details")?.1)))
            {
                Some((start, details)) => format!("{start}… Details{details}"),
                None => text.into(),
            },
        )
    }

    pub fn master_size(self) -> Option<Resources> {
        self.size_after("AM Resource Request").or_else(|| self.size_after("Resource request"))
    }

    /// The limit that the reason names, and the queue's use of its share for masters.
    pub fn am_limit(self) -> Option<(Resources, Resources)> {
        let of_user = self.reason() == Some(Reason::UserAmLimit);
        let limit =
            if of_user { "User AM Resource Limit of the queue" } else { "Queue Resource Limit for AM" };
        self.size_after(limit).zip(self.size_after("Queue AM Resource Usage"))
    }

    /// The queue's maximum and its use, where the maximum is less than the partition.
    pub fn queue_maximum(self) -> Option<(Resources, Resources)> {
        let share = |label| {
            let percent = self.after(label)?.split('%').next()?.trim().parse::<f64>().ok()?;
            let whole = self.size_after("Partition Resource")?.get(&Resource::Memory) / MIB;
            Some((percent, size(Number(Some(whole as f64 * percent / 100.0)), Number(None))))
        };
        let (_, limit) = share("Absolute max capacity").filter(|(percent, _)| *percent < 100.0)?;
        Some((limit, share("Absolute used capacity")?.1))
    }

    fn after(&self, label: &str) -> Option<&str> {
        Some(self.0.split_once(label)?.1.trim_start_matches([' ', '=', ':']))
    }

    /// `<memory:2048, vCores:1>`.
    fn size_after(self, label: &str) -> Option<Resources> {
        let fields = self.after(label)?.strip_prefix('<')?.split_once('>')?.0;
        let field = |name| {
            let value =
                fields.split(',').find_map(|field| field.trim().strip_prefix(name)?.strip_prefix(':'));
            Number(value.and_then(|value| value.trim().parse().ok()))
        };
        field("memory").0.map(|_| size(field("memory"), field("vCores")))
    }
}
