//! HTTP in both directions: a careful client for masters and Alertmanagers, and the server that scrapers meet.

mod client;
mod crypto;
mod files;
pub mod headers;
pub mod server;
#[cfg(test)]
pub(crate) mod testing;

pub use client::{Client, ClientSettings, HttpError, redact};
pub use crypto::install_crypto;
pub use files::SettingsError;
