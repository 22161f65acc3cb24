//! The master's log lines, from 0.19 to 1.11, as events.

use std::sync::LazyLock;

use memchr::{memchr, memchr_iter, memmem};

use crate::logline::{Markers, Read, after, number, split, word};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Marker {
    Sending,
    Decline,
    Accept,
    Reply,
    LateDecline,
    Launch,
    Recovered,
    Registered,
    Suppress,
    Revive,
    Deactivated,
    Connection,
    Removed,
    MasterStarted,
    OtherLeads,
    Elected,
    FileCreated,
}

pub static MARKERS: LazyLock<Markers<Marker>> = LazyLock::new(|| {
    Markers::new(&[
        ("] Sending ", Marker::Sending),
        ("] Processing DECLINE call for offers: ", Marker::Decline),
        ("] Processing ACCEPT call for offers: ", Marker::Accept),
        ("] Processing reply for offers: ", Marker::Reply),
        ("] Ignoring decline of offer ", Marker::LateDecline),
        ("] Launching task ", Marker::Launch),
        ("] Recovered ", Marker::Recovered),
        ("] Registering framework ", Marker::Registered),
        ("] Adding framework ", Marker::Registered),
        ("] Added framework ", Marker::Registered),
        ("] Processing SUPPRESS call for framework ", Marker::Suppress),
        ("] Processing REVIVE call for framework ", Marker::Revive),
        ("] Reviving offers for framework ", Marker::Revive),
        ("] Deactivating framework ", Marker::Deactivated),
        ("] Framework ", Marker::Connection),
        ("] Removed framework ", Marker::Removed),
        ("] Master ", Marker::MasterStarted),
        ("] The newly elected leader is ", Marker::OtherLeads),
        ("] Elected as the leading master", Marker::Elected),
        ("Log file created at: ", Marker::FileCreated),
    ])
});

#[derive(Debug, PartialEq, Eq)]
pub enum Event<'a> {
    Framework {
        id: &'a [u8],
        name: Option<&'a [u8]>,
        did: Action<'a>,
    },
    /// One offer of the last decline was no longer valid, and Mesos does not count it.
    LateDecline,
    Leading(bool),
    FileCreated(&'a [u8]),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action<'a> {
    Offered(u64),
    Declined(u64),
    Accepted(u64),
    /// Before 0.22, an accept if a launch follows and otherwise a decline.
    Replied(u64),
    Launched(u64),
    /// What a refused offer or a finished task held.
    Returned(&'a [u8]),
    Registered {
        suppressed: bool,
    },
    Suppressed,
    Revived,
    Connected(bool),
    Removed,
}

/// `head` is what precedes the marker, `rest` what follows it.
pub fn parse<'a>(marker: Marker, head: &[u8], rest: &'a [u8]) -> Result<Event<'a>, Read> {
    if marker == Marker::FileCreated {
        return if memchr(b']', head).is_none() {
            Ok(Event::FileCreated(rest))
        } else {
            Err(Read::Unrelated)
        };
    }
    if !opens_message(head) {
        return Err(Read::Unrelated);
    }
    let counted = |action: fn(u64) -> Action<'a>| {
        let (offers, rest) = split(rest, "]")?;
        Some(event(after(rest, " framework ")?, action(list_length(offers))))
    };
    let parsed = match marker {
        Marker::Sending => match word(rest) {
            (b"offers", _) => counted(Action::Offered),
            (count, rest) => {
                let (count, framework) =
                    number(count).zip(rest.strip_prefix(b"offers")).ok_or(Read::Unrelated)?;
                framework
                    .strip_prefix(b" to framework ")
                    .map(|framework| event(framework, Action::Offered(count)))
            }
        },
        Marker::Decline => counted(Action::Declined),
        Marker::Accept => counted(Action::Accepted),
        Marker::Reply => counted(Action::Replied),
        Marker::Launch => split(rest, " of framework ").map(|(tasks, framework)| {
            event(framework, Action::Launched(tasks.strip_prefix(b"group {").map_or(1, list_length)))
        }),
        Marker::Recovered => {
            let (held, rest) = split(rest, " (total").ok_or(Read::Unrelated)?;
            after(rest, " from framework ").map(|framework| event(framework, Action::Returned(held)))
        }
        Marker::Registered => {
            let suppressed = rest.ends_with(b"} suppressed") && !rest.ends_with(b"{  } suppressed");
            Some(event(rest, Action::Registered { suppressed }))
        }
        Marker::Suppress => Some(event(rest, Action::Suppressed)),
        Marker::Revive => Some(event(rest, Action::Revived)),
        Marker::Deactivated => Some(event(rest, Action::Connected(false))),
        Marker::Connection if rest.ends_with(b" failed over") => Some(event(rest, Action::Connected(true))),
        Marker::Removed => Some(event(rest, Action::Removed)),
        Marker::LateDecline => Some(Event::LateDecline),
        Marker::MasterStarted if after(rest, " started on ").is_some() => Some(Event::Leading(false)),
        Marker::OtherLeads => Some(Event::Leading(false)),
        Marker::Elected => Some(Event::Leading(true)),
        Marker::Connection | Marker::MasterStarted | Marker::FileCreated => return Err(Read::Unrelated),
    };
    // The master cuts messages at 30,000 bytes, and the framework comes last.
    let whole = |event: &Event| !matches!(event, Event::Framework { id, .. } if !is_id(id));
    parsed.filter(whole).ok_or(Read::Malformed)
}

/// Names are free text, so a marker counts only straight after glog's `file.cpp:line`.
fn opens_message(head: &[u8]) -> bool {
    let is_place = |text: &[u8]| {
        let digits = text.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
        digits > 0 && text[..text.len() - digits].ends_with(b"pp:")
    };
    is_place(head) && !memchr_iter(b']', head).any(|at| is_place(&head[..at]))
}

/// Reads `ID (name) ...` or a bare id.
fn event<'a>(framework: &'a [u8], did: Action<'a>) -> Event<'a> {
    let (id, rest) = word(framework);
    Event::Framework { id, name: rest.strip_prefix(b"("), did }
}

/// The name at the start of `text`, which runs on past its closing bracket. Names may hold brackets.
pub fn framework_name(text: &[u8]) -> Option<&[u8]> {
    const FOLLOWERS: [&str; 5] =
        [") at scheduler", ") with resources ", ") with roles ", ") with checkp", ") on "];
    let ends = FOLLOWERS.iter().filter_map(|follower| memmem::find(text, follower.as_bytes()));
    ends.min().or_else(|| memchr::memrchr(b')', text)).map(|end| &text[..end])
}

fn is_id(id: &[u8]) -> bool {
    !id.is_empty() && id.is_ascii()
}

fn list_length(list: &[u8]) -> u64 {
    memchr_iter(b',', list).count() as u64 + u64::from(list.iter().any(u8::is_ascii_alphanumeric))
}

#[cfg(test)]
mod tests {
    use super::Action::*;
    use super::*;

    fn read(message: &str) -> Result<(String, Option<String>, String), Read> {
        let line = format!("I0908 15:08:16.515960 301916160 master.cpp:1767] {message}");
        let mut outcome = Err(Read::Unrelated);
        crate::logline::Log::tailed(jiff::Timestamp::UNIX_EPOCH).scan(
            line.as_bytes(),
            &MARKERS,
            |marker, line| {
                let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
                outcome = parse(marker, line.head, line.rest).map(|event| match event {
                    Event::Framework { id, name, did } => {
                        (text(id), name.and_then(framework_name).map(text), format!("{did:?}"))
                    }
                    other => (String::new(), None, format!("{other:?}")),
                });
                Read::Understood
            },
        );
        outcome
    }

    #[test]
    fn each_release_s_shapes_are_read() {
        let named = Some("etl (v2)");
        for (message, name, action) in [
            ("Sending 2 offers to framework F-1", None, Offered(2)),
            ("Sending 1 offers to framework F-1 (etl (v2)) at scheduler-1@192.0.2.1:1", named, Offered(1)),
            ("Sending offers [ O1, O2, O3 ] to framework F-1 (etl (v2))", named, Offered(3)),
            (
                "Processing DECLINE call for offers: [ O1, O2 ] for framework F-1 (etl (v2)) with 5 seconds filter",
                named,
                Declined(2),
            ),
            ("Processing DECLINE call for offers: [  ] for framework F-1 (etl (v2))", named, Declined(0)),
            (
                "Processing reply for offers: [ O1 ] on slave S0 at slave(1)@192.0.2.2:1 (h) for framework F-1",
                None,
                Replied(1),
            ),
            (
                "Processing ACCEPT call for offers: [ O1 ] on agent S0 at slave(1)@192.0.2.2:1 (h) for framework F-1 (etl (v2))",
                named,
                Accepted(1),
            ),
            (
                "Launching task t 1 of framework F-1 (etl (v2)) with resources cpus(*):1 on slave S0 (h)",
                named,
                Launched(1),
            ),
            (
                "Launching task group { a, b } of framework F-1 (etl (v2)) with resources cpus:1 on agent S0 (h)",
                named,
                Launched(2),
            ),
            (
                "Recovered mem(*):8 (total allocatable: mem(*):9) on slave S0 from framework F-1",
                None,
                Returned(b"mem(*):8"),
            ),
            (
                "Adding framework F-1 (etl (v2)) with roles { a } suppressed",
                named,
                Registered { suppressed: true },
            ),
            ("Registering framework F-1 at scheduler(1)@192.0.2.1:1", None, Registered { suppressed: false }),
            ("Reviving offers for framework F-1", None, Revived),
            ("Framework F-1 (etl (v2)) failed over", named, Connected(true)),
        ] {
            assert_eq!(
                read(message),
                Ok(("F-1".into(), name.map(Into::into), format!("{action:?}"))),
                "{message}"
            );
        }
    }

    #[test]
    fn look_alikes_are_not_offers() {
        for message in [
            "Sending 2 inverse offers to framework F-1 (etl)",
            "Sending inverse offers [ O1 ] to framework F-1 (etl)",
            "Sending status update TASK_LOST for task t of framework F-1",
            "Processing DECLINE_INVERSE_OFFERS call for offers: [ O1 ] for framework F-1 (etl)",
            "Recovered 0 agents from the registry (131B); allowing 10mins for agents to reregister",
            "Received subscription request for HTTP framework 'a.cpp:1] Sending 9 offers to framework F-1'",
        ] {
            assert_eq!(read(message), Err(Read::Unrelated), "{message}");
        }
    }

    #[test]
    fn a_line_cut_short_is_an_error() {
        assert_eq!(read("Sending offers [ O1, O2, 1b5"), Err(Read::Malformed));
        assert_eq!(read("Processing DECLINE call for offers: [ O1 ] for fra"), Err(Read::Malformed));
    }
}
