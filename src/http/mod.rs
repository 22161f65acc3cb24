//! HTTP in both directions: a careful client for masters and Alertmanagers, and the server that scrapers meet.

mod client;
mod files;
pub mod server;
#[cfg(test)]
pub(crate) mod testing;

pub use client::{Client, ClientSettings, HttpError, redact};
pub use files::SettingsError;
