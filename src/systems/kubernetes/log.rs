//! kube-scheduler's log at `-v=2`, as text or JSON.

use std::sync::LazyLock;

use crate::logline::{Line, Markers, Read};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Marker {
    Refused,
    Bound,
    Leading(bool),
}

pub static MARKERS: LazyLock<Markers<Marker>> = LazyLock::new(|| {
    Markers::new(&[
        ("Unable to schedule ", Marker::Refused),
        ("Error scheduling pod; retrying", Marker::Refused),
        ("Successfully bound pod to node", Marker::Bound),
        (" is bound successfully on node", Marker::Bound),
        ("ttempting to acquire leader lease", Marker::Leading(false)),
        ("uccessfully acquired lease", Marker::Leading(true)),
    ])
});

#[derive(Debug, PartialEq, Eq)]
pub enum Event {
    Refused { pod: String, message: String },
    Bound { pod: String },
    Leading(bool),
}

pub fn parse(marker: Marker, line: &Line) -> Result<Event, Read> {
    if let Marker::Leading(leading) = marker {
        return Ok(Event::Leading(leading));
    }
    let (head, rest) = (String::from_utf8_lossy(line.head), String::from_utf8_lossy(line.rest));
    let (pod, message) = if let Some(start) = head.find(r#"{"ts":"#) {
        // The `pod` key comes twice, which a derived struct would refuse.
        let fields: serde_json::Value = serde_json::from_slice(line.whole().get(start..).unwrap_or_default())
            .map_err(|_| Read::Malformed)?;
        let pod = match &fields["pod"] {
            serde_json::Value::String(pod) => Some(pod.clone()),
            pod => pod["namespace"]
                .as_str()
                .zip(pod["name"].as_str())
                .map(|(namespace, name)| format!("{namespace}/{name}")),
        };
        (pod, fields["err"].as_str().or(fields["msg"].as_str()).map(Into::into))
    } else if head.ends_with('"') {
        (quoted(&rest, " pod="), quoted(&rest, " err=").or_else(|| rest.split('"').next().map(Into::into)))
    } else if marker == Marker::Bound {
        (head.rsplit(' ').next().map(Into::into), None)
    } else if head.ends_with("] ") {
        let parts = rest.split_once(": ").zip(rest.ends_with("; waiting").then_some(()));
        let parts = parts.map(|((pod, why), ())| {
            (pod.into(), why.trim_start_matches("no fit: ").trim_end_matches("; waiting").into())
        });
        parts.unzip()
    } else {
        return Err(Read::Unrelated);
    };
    let pod = pod.filter(|pod: &String| pod.contains('/')).ok_or(Read::Malformed)?;
    match marker {
        Marker::Bound => Ok(Event::Bound { pod }),
        _ => message
            .filter(|_| !rest.contains(" err=") || quoted(&rest, " err=").is_some())
            .map(|message| Event::Refused { pod, message })
            .ok_or(Read::Malformed),
    }
}

/// The value after `key`. klog quotes it as Go does, which for these messages is as JSON does.
fn quoted(text: &str, key: &str) -> Option<String> {
    serde_json::Deserializer::from_str(text.split_once(key)?.1).into_iter().next()?.ok()
}
