//! The ResourceManager's log lines, from 2.4 to 3.5, as events. Messages are matched, never loggers.

use std::sync::LazyLock;

use memchr::memrchr;

use crate::logline::{Markers, Read, after, split, word};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Marker {
    Container,
    State,
    Accepted,
    Added,
    Activated,
    Master,
    InvalidAsk,
    QueuePath,
    Unhealthy,
    Node,
    Active,
    Standby,
}

pub static MARKERS: LazyLock<Markers<Marker>> = LazyLock::new(|| {
    Markers::new(&[
        ("r Transitioned from ", Marker::Container),
        ("State change from ", Marker::State),
        ("Accepted application application_", Marker::Accepted),
        ("dded - appId: application_", Marker::Added),
        ("vated in queue: ", Marker::Activated),
        ("Storing attempt: AppId: application_", Marker::Master),
        ("Invalid resource ask by application appattempt_", Marker::InvalidAsk),
        ("-sorting assigned queue: ", Marker::QueuePath),
        ("UNHEALTHY with details: ", Marker::Unhealthy),
        ("de Transitioned from ", Marker::Node),
        ("Transitioned to active state", Marker::Active),
        ("Transitioned to standby state", Marker::Standby),
    ])
});

#[derive(Debug, PartialEq, Eq)]
pub enum Event<'a> {
    /// `key` is the application's id without `application_`.
    App {
        key: &'a [u8],
        did: Action<'a>,
    },
    QueuePath(&'a [u8]),
    /// It has entered `state`, as the REST API would name that.
    Node {
        id: &'a [u8],
        state: &'a [u8],
    },
    Leading(bool),
    /// Understood, and of no consequence.
    Nothing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action<'a> {
    Container(Container, Step),
    /// Waiting for its application master, for the first time or after a failed attempt.
    Accepted,
    Ended,
    Queued {
        queue: &'a [u8],
        user: Option<&'a [u8]>,
    },
    /// Capacity has put it in a queue's line for activation.
    Added {
        queue: &'a [u8],
    },
    Activated,
    /// None for an unmanaged application master.
    Master(Option<Container>),
    InvalidAsk,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Container {
    pub attempt: u64,
    pub number: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Allocated,
    Started,
    Ended,
    ReleasedUnused,
}

/// `head` is what precedes the marker, `rest` what follows it.
pub fn parse<'a>(marker: Marker, head: &'a [u8], rest: &'a [u8]) -> Result<Event<'a>, Read> {
    let app = |key: &'a [u8], did| is_key(key).then_some(Event::App { key, did });
    let queue = |text: &'a [u8]| text.split(|byte| matches!(byte, b',' | b' ')).next();
    let parsed = match marker {
        Marker::Container => {
            let head = head.strip_suffix(b" Containe").ok_or(Read::Unrelated)?;
            let Some(step) = step(rest)? else { return Ok(Event::Nothing) };
            container(last_word(head))
                .and_then(|(key, container)| app(key, Action::Container(container, step)))
        }
        Marker::State => {
            let Some(key) = last_word(head.trim_ascii_end()).strip_prefix(b"application_") else {
                return Ok(Event::Nothing);
            };
            match after(rest, " to ").map(|state| word(state).0) {
                Some(b"ACCEPTED") => app(key, Action::Accepted),
                Some(b"FINISHING" | b"FINISHED" | b"FAILED" | b"KILLING" | b"KILLED") => {
                    app(key, Action::Ended)
                }
                state => state.map(|_| Event::Nothing),
            }
        }
        Marker::Accepted => split(rest, ", in queue: ").and_then(|(first, name)| {
            app(word(first).0, Action::Queued { queue: queue(name)?, user: after(first, "user: ") })
        }),
        Marker::Added => match after(rest, "leaf-queue") {
            Some([b':', b' ', name @ ..]) => {
                queue(name).and_then(|queue| app(word(rest).0, Action::Added { queue }))
            }
            _ => Some(Event::Nothing),
        },
        Marker::Activated => {
            let key = after(head, "Application application_").ok_or(Read::Unrelated)?;
            app(word(key).0, Action::Activated)
        }
        Marker::Master => {
            let id = after(rest, "[ContainerId: ").and_then(queue);
            app(word(rest).0, Action::Master(id.and_then(container).map(|parts| parts.1)))
        }
        Marker::InvalidAsk => {
            let attempt = word(rest).0;
            memrchr(b'_', attempt).and_then(|end| app(&attempt[..end], Action::InvalidAsk))
        }
        Marker::QueuePath => Some(Event::QueuePath(word(rest).0)),
        Marker::Unhealthy => head
            .strip_suffix(b" reported ")
            .map(|head| Event::Node { id: last_word(head), state: b"UNHEALTHY" }),
        Marker::Node => {
            let id = last_word(head.strip_suffix(b" No").ok_or(Read::Unrelated)?);
            after(rest, " to ").map(|state| Event::Node { id, state: word(state).0 })
        }
        Marker::Active | Marker::Standby if !rest.is_empty() => return Err(Read::Unrelated),
        Marker::Active | Marker::Standby => Some(Event::Leading(marker == Marker::Active)),
    };
    parsed.ok_or(Read::Malformed)
}

/// For `NEW to ALLOCATED` and the like. None if the change is of no consequence.
fn step(change: &[u8]) -> Result<Option<Step>, Read> {
    // Every container goes through these, and comparing them whole spares splitting them.
    let (from, to): (&[u8], &[u8]) = match change {
        b"NEW to ALLOCATED" => return Ok(Some(Step::Allocated)),
        b"ALLOCATED to ACQUIRED" => return Ok(None),
        b"ACQUIRED to RUNNING" => return Ok(Some(Step::Started)),
        b"RUNNING to COMPLETED" | b"RUNNING to KILLED" => return Ok(Some(Step::Ended)),
        _ => {
            let (from, rest) = word(change);
            (from, word(rest.strip_prefix(b"to ").ok_or(Read::Malformed)?).0)
        }
    };
    Ok(Some(match (from, to) {
        (_, b"ALLOCATED") => Step::Allocated,
        (b"ACQUIRED", b"RUNNING") => Step::Started,
        (b"ACQUIRED", b"RELEASED") => Step::ReleasedUnused,
        (b"RUNNING" | b"ACQUIRED", b"COMPLETED" | b"KILLED") | (b"RUNNING", b"RELEASED") => Step::Ended,
        (_, to) if is_container_state(to) => return Ok(None),
        _ => return Err(Read::Malformed),
    }))
}

fn last_word(text: &[u8]) -> &[u8] {
    memrchr(b' ', text).map_or(text, |at| &text[at + 1..])
}

fn is_key(key: &[u8]) -> bool {
    (3..64).contains(&key.len()) && key.iter().all(|byte| byte.is_ascii_digit() || *byte == b'_')
}

fn is_container_state(to: &[u8]) -> bool {
    let states = ["ACQUIRED", "RESERVED", "RUNNING", "COMPLETED", "EXPIRED", "RELEASED", "KILLED"];
    states.iter().any(|known| known.as_bytes() == to)
}

/// `container_[eEE_]TS_NNNN_AA_CCCCCC`, where every width is only a minimum.
fn container(id: &[u8]) -> Option<(&[u8], Container)> {
    let id = id.strip_prefix(b"container_")?;
    let id = if id.starts_with(b"e") { after(id, "_")? } else { id };
    let (id, number) = last_number(id)?;
    let (key, attempt) = last_number(id)?;
    Some((key, Container { attempt, number }))
}

/// The number after the last `_`, and what precedes that.
fn last_number(id: &[u8]) -> Option<(&[u8], u64)> {
    let start = id.iter().rposition(|byte| !byte.is_ascii_digit())? + 1;
    let (before, digits) = id.split_at(start);
    // Any 19 digits fit in a u64.
    let value = || digits.iter().fold(0, |value, digit| value * 10 + u64::from(digit - b'0'));
    Some((before.strip_suffix(b"_").filter(|_| digits.len() <= 19)?, value()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::logline::Log;

    fn read(line: &str) -> String {
        let mut outcome = String::new();
        Log::tailed(jiff::Timestamp::UNIX_EPOCH).scan(line.as_bytes(), &MARKERS, |marker, line| {
            outcome = format!("{:?}", parse(marker, line.head, line.rest));
            Read::Understood
        });
        outcome
    }

    fn event(did: Action) -> String {
        format!("{:?}", Ok::<_, Read>(Event::App { key: b"1400000000000_10482", did }))
    }

    #[test]
    fn every_layout_gives_the_same_event() {
        let message =
            "container_e117_1400000000000_10482_02_1000003 Container Transitioned from ACQUIRED to RELEASED";
        for prefix in [
            "2018-11-14 13:42:15,557 INFO org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainerImpl: ",
            "18/11/14 13:42:15 INFO rmcontainer.RMContainerImpl: ",
            "2018-11-14 13:42:15,557 INFO [IPC Server handler 3 on 8030] rmcontainer.RMContainerImpl: ",
            "2018-11-14 13:42:15,557 INFO  rmcontainer.RMContainerImpl (RMContainerImpl.java:handle(481)) - ",
            "Nov 14 13:42:15 rm-1 yarn[812]: 2018-11-14 13:42:15,557 INFO rmcontainer.RMContainerImpl: ",
        ] {
            let container = Container { attempt: 2, number: 1_000_003 };
            assert_eq!(
                read(&format!("{prefix}{message}")),
                event(Action::Container(container, Step::ReleasedUnused))
            );
        }
    }

    #[test]
    fn state_changes_are_read_with_or_without_their_event() {
        for suffix in ["", " on event=KILL", " on event = KILL"] {
            let line = format!(
                "RMAppImpl: application_1400000000000_10482 State change from FINAL_SAVING to KILLED{suffix}"
            );
            assert_eq!(read(&line), event(Action::Ended));
        }
    }

    #[test]
    fn a_container_s_number_is_digits_that_fit() {
        let number = |text: &str| Some(container(format!("container_1_0001_01_{text}").as_bytes())?.1.number);
        assert_eq!(number(&"9".repeat(19)), Some(9_999_999_999_999_999_999));
        assert_eq!([number(&"9".repeat(20)), number("12x"), number("x12")], [None; 3]);
    }

    #[test]
    fn reservations_and_recoveries_are_not_allocations() {
        for change in ["NEW to RESERVED", "NEW to RUNNING"] {
            assert_eq!(
                read(&format!("X: container_1_0001_01_000002 Container Transitioned from {change}")),
                "Ok(Nothing)"
            );
        }
        assert_eq!(
            read("X: container_1_0001_01_000002 Container Transitioned from NEW to ALLOC"),
            "Err(Malformed)"
        );
    }
}
