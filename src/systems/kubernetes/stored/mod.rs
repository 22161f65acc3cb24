//! Objects other than nodes, pods and events, each cut down to what is used.

pub mod devices;
pub mod limits;
pub mod storage;
pub mod workload;

use serde::Deserialize;

use super::kind::Kind;
use super::objects::{LabelSet, Metadata};
use super::pod::PodInterner;
use crate::lenient::{Number, Text};

pub enum Stored {
    Quota(limits::Quota),
    LimitRange(limits::LimitRange),
    Namespace(LabelSet),
    Workload(workload::Workload),
    Claim(storage::Claim),
    Volume(storage::Volume),
    StorageClass(storage::StorageClass),
    PriorityClass(PriorityClass),
    DeviceClaim(devices::DeviceClaim),
    DeviceSlice(devices::DeviceSlice),
    DeviceClass(devices::DeviceClass),
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PriorityClass {
    pub value: Number,
    pub preemption_policy: Text,
}

/// One kind of [`Stored`].
pub trait Variant {
    fn of(stored: &Stored) -> Option<&Self>;
}

macro_rules! variants {
    ($($variant:ident: $type:ty),* $(,)?) => {$(
        impl Variant for $type {
            fn of(stored: &Stored) -> Option<&Self> {
                if let Stored::$variant(inner) = stored { Some(inner) } else { None }
            }
        }
    )*};
}
variants! {
    Quota: limits::Quota,
    LimitRange: limits::LimitRange,
    Namespace: LabelSet,
    Workload: workload::Workload,
    Claim: storage::Claim,
    Volume: storage::Volume,
    StorageClass: storage::StorageClass,
    PriorityClass: PriorityClass,
    DeviceClaim: devices::DeviceClaim,
    DeviceSlice: devices::DeviceSlice,
    DeviceClass: devices::DeviceClass,
}

impl Stored {
    /// None for the kinds that are not stored this way.
    pub fn read(
        kind: Kind,
        json: &str,
        metadata: &Metadata,
        interner: &mut PodInterner,
    ) -> serde_json::Result<Option<Self>> {
        Ok(Some(match kind {
            Kind::Node | Kind::Pod | Kind::Event => return Ok(None),
            Kind::ResourceQuota | Kind::ClusterResourceQuota => Self::Quota(limits::Quota::read(json)?),
            Kind::LimitRange => Self::LimitRange(limits::LimitRange::read(json)?),
            Kind::Namespace => Self::Namespace(interner.names.label_set(metadata.labels.as_ref(), |_| true)),
            Kind::Deployment
            | Kind::ReplicaSet
            | Kind::StatefulSet
            | Kind::DaemonSet
            | Kind::Job
            | Kind::CronJob => Self::Workload(workload::Workload::read(kind, json, metadata, interner)?),
            Kind::PersistentVolumeClaim => Self::Claim(storage::Claim::read(json, metadata)?),
            Kind::PersistentVolume => {
                Self::Volume(storage::Volume::read(json, metadata, &mut interner.names)?)
            }
            Kind::StorageClass => Self::StorageClass(serde_json::from_str(json)?),
            Kind::PriorityClass => Self::PriorityClass(serde_json::from_str(json)?),
            Kind::ResourceClaim => Self::DeviceClaim(devices::DeviceClaim::read(json)?),
            Kind::ResourceSlice => Self::DeviceSlice(devices::DeviceSlice::read(json)?),
            Kind::DeviceClass => Self::DeviceClass(devices::DeviceClass::read(json)?),
        }))
    }
}
