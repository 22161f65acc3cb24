//! One object from JSON, as far as that can go without the cluster's state.

use jiff::Timestamp;
use serde::Deserialize;

use super::kind::Kind;
use super::objects::{Metadata, Object};

pub enum Decoded<'a> {
    /// A node, a pod or an event.
    Core(Box<Object>),
    /// Any other kind, whose body is read when it is stored.
    Other(Box<Metadata>, &'a str),
}

impl<'a> Decoded<'a> {
    pub fn new(kind: Kind, json: &'a str) -> serde_json::Result<Self> {
        #[derive(Deserialize)]
        struct Head {
            metadata: Box<Metadata>,
        }
        Ok(match kind {
            Kind::Node | Kind::Pod | Kind::Event => Self::Core(serde_json::from_str(json)?),
            _ => Self::Other(serde_json::from_str::<Head>(json)?.metadata, json),
        })
    }

    pub fn metadata(&self) -> &Metadata {
        match self {
            Self::Core(object) => &object.metadata,
            Self::Other(metadata, _) => metadata,
        }
    }

    /// The latest time that it mentions.
    pub fn newest(&self) -> Option<Timestamp> {
        match self {
            Self::Core(object) => object.newest(),
            Self::Other(metadata, _) => metadata.creation_timestamp,
        }
    }
}
