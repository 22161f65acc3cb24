//! The operators and frameworks that are known from their pods' labels. A new one is a row.

use std::borrow::Cow;

use serde::Deserialize;

use super::objects::label;
use crate::model::Name;

/// One row, which the config can also give.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WorkloadKind {
    /// Empty to take the kind of the pod's owner.
    pub kind: Text,
    /// The label that names the job. Only pods that have it are of this kind.
    pub name_label: Text,
    /// A second label that is part of the name.
    #[serde(default)]
    pub part_label: Text,
    /// `key=value`, which such pods also have.
    #[serde(default)]
    pub requires: Text,
    /// `key=value`, on the pod that cannot finish without workers.
    #[serde(default)]
    pub coordinator: Text,
    /// What the coordinator is called.
    #[serde(skip)]
    pub coordinator_noun: Option<&'static str>,
    #[serde(default)]
    pub scaling: ScalingKind,
    /// Each try is a new pod, minutes after the last.
    #[serde(default)]
    pub retried: bool,
}

type Text = Cow<'static, str>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ScalingKind {
    #[default]
    Elastic,
    Gang,
    Replicated,
}

const fn row(kind: &'static str, name_label: &'static str, scaling: ScalingKind) -> Row {
    Row {
        kind,
        name_label,
        scaling,
        part_label: "",
        requires: "",
        coordinator: ("", "coordinator"),
        retried: false,
    }
}

/// [`WorkloadKind`], in a form that a constant can be built from.
struct Row {
    kind: &'static str,
    name_label: &'static str,
    part_label: &'static str,
    requires: &'static str,
    /// Its label, and what it is called.
    coordinator: (&'static str, &'static str),
    scaling: ScalingKind,
    retried: bool,
}

const LAUNCHER: (&str, &str) = ("training.kubeflow.org/job-role=launcher", "launcher");
const JOB_MANAGER: (&str, &str) = ("component=jobmanager", "job manager");

/// The first that matches applies. A Spark application is not here, because it is known by its driver.
#[rustfmt::skip]
const BUILT_IN: [Row; 11] = {
    use ScalingKind::{Elastic, Gang};
    [
        Row { coordinator: ("spark-role=master", "master"), ..row("SparkCluster", "spark.operator/spark-cluster-name", Elastic) },
        Row { requires: "training.kubeflow.org/operator-name=mpi-operator", coordinator: LAUNCHER, ..row("MPIJob", "training.kubeflow.org/job-name", Gang) },
        // PyTorchJob, TFJob and the rest. A master is a member of its gang.
        Row { coordinator: LAUNCHER, ..row("", "training.kubeflow.org/job-name", Gang) },
        Row { coordinator: ("jobset.sigs.k8s.io/replicatedjob-name=launcher", "launcher"), ..row("JobSet", "jobset.sigs.k8s.io/jobset-name", Gang) },
        Row { part_label: "leaderworkerset.sigs.k8s.io/group-index", ..row("LeaderWorkerSet", "leaderworkerset.sigs.k8s.io/name", Gang) },
        Row { requires: "ray.io/originated-from-crd=RayJob", coordinator: ("ray.io/node-type=head", "head"), ..row("RayJob", "ray.io/originated-from-cr-name", Elastic) },
        Row { coordinator: ("ray.io/node-type=head", "head"), ..row("RayCluster", "ray.io/cluster", Elastic) },
        Row { requires: "type=flink-native-kubernetes", coordinator: JOB_MANAGER, ..row("Flink", "app", Elastic) },
        Row { requires: "type=flink-standalone-kubernetes", coordinator: JOB_MANAGER, ..row("Flink", "app", Elastic) },
        Row { part_label: "task_id", retried: true, ..row("AirflowTask", "dag_id", Elastic) },
        row("Workflow", "workflows.argoproj.io/workflow", Elastic),
    ]
};

/// The config's rows, and then the built-in ones.
pub fn table(configured: &[WorkloadKind]) -> Vec<WorkloadKind> {
    let built_in = BUILT_IN.iter().map(|row| WorkloadKind {
        kind: row.kind.into(),
        name_label: row.name_label.into(),
        part_label: row.part_label.into(),
        requires: row.requires.into(),
        coordinator: row.coordinator.0.into(),
        coordinator_noun: Some(row.coordinator.1),
        scaling: row.scaling,
        retried: row.retried,
    });
    let configured =
        configured.iter().map(|row| WorkloadKind { coordinator_noun: Some("coordinator"), ..row.clone() });
    configured.chain(built_in).collect()
}

impl WorkloadKind {
    /// The name of the job that a pod with these labels belongs to, if it is of this kind.
    pub fn job_name(&self, labels: &[(Name, Name)]) -> Option<Name> {
        let name = label(labels, &self.name_label)
            .filter(|_| self.requires.is_empty() || has(labels, &self.requires))?;
        match &*self.part_label {
            "" => Some(name.clone()),
            part => Some(format!("{name}.{}", label(labels, part)?).into()),
        }
    }

    pub fn is_coordinator(&self, labels: &[(Name, Name)]) -> bool {
        has(labels, &self.coordinator)
    }

    /// What is wrong with a row from the config.
    pub fn fault(&self) -> Option<&'static str> {
        if self.kind.is_empty() || !self.kind.chars().all(|letter| letter.is_ascii_alphanumeric()) {
            return Some("`kind` must be a word, such as TrainingRun");
        } else if self.name_label.is_empty() {
            return Some("`name_label` is empty");
        }
        let is_pair =
            |text: &str| text.is_empty() || text.split_once('=').is_some_and(|(key, _)| !key.is_empty());
        (!is_pair(&self.requires) || !is_pair(&self.coordinator))
            .then_some("`requires` and `coordinator` are written KEY=VALUE")
    }
}

fn has(labels: &[(Name, Name)], pair: &str) -> bool {
    pair.split_once('=').is_some_and(|(key, value)| label(labels, key).is_some_and(|found| **found == *value))
}
