//! A line of a paste, with whatever was wrapped around it removed.

use jiff::Timestamp;

/// One line as its program wrote it.
pub struct Record {
    pub text: String,
    pub line: u64,
    pub time: Option<Timestamp>,
}
