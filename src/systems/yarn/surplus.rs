//! Tells leaked requests from the harmless release race.
//!
//! A master that never removes a granted request is granted all of them again with each new one, so
//! it hands back as many containers as it has ever run. The race hands back about one heartbeat's worth.

use jiff::{SignedDuration, Timestamp};

use super::log::{Container, Step};
use crate::logline::Line;
use crate::model::{Blocker, Cause, Confidence, Evidence, Input, words};

/// A busy cluster spreads one round's grants over several heartbeats.
const ROUND_GAP: SignedDuration = SignedDuration::from_secs(30);

/// One attempt's containers.
#[derive(Default)]
pub struct Surplus {
    attempt: u64,
    master: Option<u64>,
    /// Workers that have run. Where the log began late, the most that can have.
    ran: u64,
    partial: bool,
    worker_ended: bool,
    last_grant: Option<Timestamp>,
    /// The round before the latest, whose containers may still be coming back, and the latest.
    rounds: [Round; 2],
    leak: Option<Box<Leak>>,
}

#[derive(Clone, Copy, Default)]
struct Round {
    first: u64,
    ran_before: u64,
    granted: u64,
    released: u64,
}

struct Leak {
    since: Option<Timestamp>,
    /// The first round that looked like a leak, and the largest later one.
    first: Round,
    larger: Option<Round>,
    /// Whether any of it was seen after the backlog.
    counts: bool,
    quote: Evidence,
}

impl Surplus {
    pub fn name_master(&mut self, master: Option<Container>) {
        self.master = master.map(|container| container.number);
    }

    pub fn read(&mut self, container: Container, step: Step, line: &mut Line) {
        if container.attempt < self.attempt {
            return;
        } else if container.attempt > self.attempt {
            let ran = container.number.saturating_sub(if step == Step::Allocated { 2 } else { 1 });
            let ran = if step == Step::Started { ran.saturating_sub(1) } else { ran };
            *self = Self {
                attempt: container.attempt,
                master: Some(1),
                ran,
                partial: ran > 0,
                ..Self::default()
            };
        }
        if Some(container.number) == self.master {
            return;
        }
        match step {
            Step::Allocated => {
                let (now, earlier) = (line.time(), self.last_grant);
                let after_a_pause = earlier.is_none()
                    || now.zip(earlier).is_some_and(|(now, last)| now.duration_since(last) >= ROUND_GAP);
                if std::mem::take(&mut self.worker_ended) || after_a_pause {
                    // A leak shows in every round, so a later one with no surplus disproves it.
                    let Round { first, released, .. } = self.rounds[1];
                    self.leak
                        .take_if(|leak| leak.larger.is_none() && leak.first.first < first && released == 0);
                    self.rounds = [
                        self.rounds[1],
                        Round { first: container.number, ran_before: self.ran, ..Round::default() },
                    ];
                }
                self.last_grant = now.or(earlier).or(Some(Timestamp::MIN));
                self.rounds[1].granted += 1;
            }
            Step::Started => self.ran = self.ran.saturating_add(1),
            Step::Ended => self.worker_ended = true,
            Step::ReleasedUnused => self.release(container.number, line),
        }
    }

    fn release(&mut self, number: u64, line: &mut Line) {
        let Some(round) =
            self.rounds.iter_mut().rev().find(|round| round.granted > 0 && round.first <= number)
        else {
            return;
        };
        round.released += 1;
        // Until a worker has run, no request can have leaked.
        if round.ran_before == 0 || round.released < round.ran_before.max(2) {
            return;
        }
        let quote = line.quote(line.head.len().saturating_sub(" Containe".len() + id_length(line.head)));
        let leak = self.leak.get_or_insert_with(|| {
            Box::new(Leak {
                since: quote.time,
                first: *round,
                larger: None,
                counts: false,
                quote: quote.clone(),
            })
        });
        if round.first == leak.first.first {
            leak.first = *round;
        } else if round.released > leak.larger.unwrap_or(leak.first).released {
            leak.larger = Some(*round);
        }
        (leak.counts, leak.quote) = (leak.counts || line.counts(), quote);
    }

    /// The leak, and when it began.
    pub fn blocker(&self) -> Option<(Blocker, Option<Timestamp>)> {
        let leak = self.leak.as_ref().filter(|leak| leak.counts)?;
        let Round { ran_before, granted, released, .. } = leak.first;
        let mut summary = format!(
            "After {} had run, it was granted {} in one round and handed {released} back unused",
            words::count(ran_before, "worker"),
            words::count(granted, "container")
        );
        summary += &match leak.larger {
            Some(later) => {
                format!("; later it handed back {} of {}. Its requests leak.", later.released, later.granted)
            }
            None => ". Its requests appear to leak; a later, larger round would prove it.".into(),
        };
        let confidence = if leak.larger.is_some() { Confidence::Proven } else { Confidence::Likely };
        let mut blocker = Blocker::new(Cause::OverAllocation, confidence, summary).advise(
            "Make the application master call AMRMClient.removeContainerRequest once for each container that it is granted. Spark does from 1.3.",
        );
        blocker.rests_on = vec![Input::LOG];
        blocker.evidence.push(leak.quote.clone());
        let late = "The log that was read begins after this attempt did, so its earlier workers are counted from container numbers.";
        blocker.evidence.extend(self.partial.then(|| Evidence::derived(late)));
        Some((blocker, leak.since))
    }
}

/// The length of the container id in a head that ends `ID Containe`.
fn id_length(head: &[u8]) -> usize {
    head.rsplit(|byte| *byte == b' ').nth(1).map_or(0, <[u8]>::len)
}
