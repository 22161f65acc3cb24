//! Container runtimes wrap each line, and split long ones. Plain prefixes such as syslog's need no undoing.

use std::borrow::Cow;

use memchr::memrchr;
use serde::Deserialize;

use super::fields::word;

/// Above any line that the tailer delivers.
const MAX_JOINED_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct Envelopes {
    text: Vec<u8>,
    /// How much of `text` was handed over last time. The rest is a line still to be completed.
    delivered: usize,
}

#[derive(Deserialize)]
struct DockerLine<'a> {
    #[serde(borrow)]
    log: Cow<'a, str>,
}

impl Envelopes {
    /// The whole lines inside `block`, and how many could not be unwrapped.
    pub fn open<'a>(&'a mut self, block: &'a [u8]) -> (&'a [u8], u64) {
        if !is_docker(block) && cri_payload(block).is_none() {
            return (block, 0);
        }
        self.text.drain(..self.delivered);
        let mut garbled = 0;
        if self.text.len() > MAX_JOINED_BYTES {
            self.text.clear();
            garbled += 1;
        }
        for line in block.split_inclusive(|byte| *byte == b'\n') {
            if is_docker(line) {
                match serde_json::from_slice::<DockerLine>(line) {
                    Ok(wrapped) => self.text.extend_from_slice(wrapped.log.as_bytes()),
                    Err(_) => garbled += 1,
                }
            } else {
                self.text.extend_from_slice(cri_payload(line).unwrap_or(line));
            }
        }
        self.delivered = memrchr(b'\n', &self.text).map_or(0, |at| at + 1);
        (&self.text[..self.delivered], garbled)
    }
}

fn is_docker(line: &[u8]) -> bool {
    line.starts_with(br#"{"log":""#)
}

/// `TIME STREAM F text` is a line or its last part; `P` marks an earlier part.
fn cri_payload(line: &[u8]) -> Option<&[u8]> {
    let (time, rest) = word(line);
    let rest = rest.strip_prefix(b"stderr ").or_else(|| rest.strip_prefix(b"stdout "))?;
    match (time.get(10), rest) {
        (Some(b'T'), [b'F', b' ', text @ ..]) => Some(text),
        (Some(b'T'), [b'P', b' ', text @ ..]) => Some(text.strip_suffix(b"\n").unwrap_or(text)),
        _ => None,
    }
}
