//! Where reading begins, and what it delivers.

/// The longest line that is delivered, newline included, and so also the size of the largest block.
pub const MAX_LINE_BYTES: usize = 100 * 1024;

/// Where to begin in a file that already exists. One that appears later is always read whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    /// At its first line. Nothing is backlog.
    Beginning,
    /// At the first whole line within this many bytes of its end. What it already holds is backlog.
    Backlog(u64),
}

/// What a poll found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event<'a> {
    /// One or more whole lines.
    Lines {
        /// Ends with a newline. Not necessarily UTF-8.
        bytes: &'a [u8],
        /// The lines were complete before tailing began.
        backlog: bool,
    },
    /// A line longer than [`MAX_LINE_BYTES`] was skipped.
    LineTooLong,
}
