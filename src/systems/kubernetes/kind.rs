//! The kinds of object that are read. The code that lists and watches them knows only this table.

use crate::model::Input;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    strum::EnumString,
    strum::EnumIter,
    strum::IntoStaticStr,
)]
pub enum Kind {
    Node,
    Pod,
    Event,
    ResourceQuota,
    LimitRange,
    Namespace,
    Deployment,
    ReplicaSet,
    StatefulSet,
    DaemonSet,
    Job,
    CronJob,
    PersistentVolumeClaim,
    PersistentVolume,
    StorageClass,
    PriorityClass,
    ResourceClaim,
    ResourceSlice,
    DeviceClass,
    ClusterResourceQuota,
}

/// Where a kind is served, and why it is read.
pub struct Endpoint {
    /// The path up to the plural: `/api/v1`.
    pub prefix: &'static str,
    pub plural: &'static str,
    /// What cannot be told without it. None for a kind without which nothing can.
    pub shows: Option<&'static str>,
}

const UNFINISHED: &str = "status.phase!=Succeeded,status.phase!=Failed";
const NOT_ROUTINE: &str = "reason!=Scheduled,reason!=Pulling,reason!=Pulled,reason!=Created,reason!=Started,\
    reason!=Killing,reason!=SuccessfulCreate,reason!=SuccessfulDelete,reason!=Unhealthy,reason!=BackOff,reason!=FailedMount";

const CORE: &str = "/api/v1";
const APPS: &str = "/apis/apps/v1";
const BATCH: &str = "/apis/batch/v1";
const DEVICES: &str = "/apis/resource.k8s.io/v1";

impl Kind {
    pub fn endpoint(self) -> Endpoint {
        let (workloads, volumes, devices) =
            ("what each workload wants", "where volumes are", "which devices are in use");
        let (prefix, plural, shows) = match self {
            Self::Node => (CORE, "nodes", ""),
            Self::Pod => (CORE, "pods", ""),
            Self::Event => (CORE, "events", "scale-ups and refused pods"),
            Self::ResourceQuota => (CORE, "resourcequotas", "how full each quota is"),
            Self::LimitRange => (CORE, "limitranges", "the least that a pod may ask for"),
            Self::Namespace => (CORE, "namespaces", "the labels of namespaces"),
            Self::Deployment => (APPS, "deployments", workloads),
            Self::ReplicaSet => (APPS, "replicasets", workloads),
            Self::StatefulSet => (APPS, "statefulsets", workloads),
            Self::DaemonSet => (APPS, "daemonsets", workloads),
            Self::Job => (BATCH, "jobs", workloads),
            Self::CronJob => (BATCH, "cronjobs", workloads),
            Self::PersistentVolumeClaim => (CORE, "persistentvolumeclaims", volumes),
            Self::PersistentVolume => (CORE, "persistentvolumes", volumes),
            Self::StorageClass => ("/apis/storage.k8s.io/v1", "storageclasses", volumes),
            Self::PriorityClass => {
                ("/apis/scheduling.k8s.io/v1", "priorityclasses", "which priorities exist")
            }
            Self::ResourceClaim => (DEVICES, "resourceclaims", devices),
            Self::ResourceSlice => (DEVICES, "resourceslices", devices),
            Self::DeviceClass => (DEVICES, "deviceclasses", devices),
            Self::ClusterResourceQuota => {
                ("/apis/quota.openshift.io/v1", "clusterresourcequotas", "how full each quota is")
            }
        };
        Endpoint { prefix, plural, shows: Some(shows).filter(|shows| !shows.is_empty()) }
    }

    /// With one look, finished pods are all that can show that a queue of short jobs is moving.
    pub fn field_selector(self, once: bool) -> Option<&'static str> {
        match self {
            Self::Pod if !once => Some(UNFINISHED),
            Self::Event => Some(NOT_ROUTINE),
            _ => None,
        }
    }

    pub fn is_required(self) -> bool {
        self.endpoint().shows.is_none()
    }

    /// Whether most clusters lack it, so that its absence is not worth a note.
    pub fn is_rare(self) -> bool {
        matches!(
            self,
            Self::ResourceClaim | Self::ResourceSlice | Self::DeviceClass | Self::ClusterResourceQuota
        )
    }

    pub fn is_namespaced(self) -> bool {
        use Kind::*;
        !matches!(
            self,
            Node | Namespace
                | PersistentVolume
                | StorageClass
                | PriorityClass
                | ResourceSlice
                | DeviceClass
                | ClusterResourceQuota
        )
    }

    pub fn input(self) -> Input {
        Input::api(self.endpoint().plural)
    }
}

/// Why an optional kind is not being read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unavailable {
    /// It was never permitted, or does not exist. The text is the server's answer.
    Denied(String),
    /// It should be readable, so a stall may be hiding in it.
    Failing,
}
