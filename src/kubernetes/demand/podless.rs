//! Jobs in trouble that have no pending pod to look at.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};

use super::{Demands, SLOW_START, describe};
use crate::kubernetes::events::Notice;
use crate::kubernetes::group::Group;
use crate::kubernetes::messages::Told;
use crate::kubernetes::objects::Kind;
use crate::kubernetes::pod::{Pod, Stage, qualified_id};
use crate::kubernetes::{quota, told};
use crate::model::Confidence::{Likely, Proven};
use crate::model::{Blocker, Cause, Demand, Input, Job};

impl Demands<'_> {
    /// Jobs that only an event, a log line or a pasted message shows.
    pub fn of_podless_jobs(mut self) -> Vec<Job> {
        let all_pods = self.cluster.listed.contains(&Kind::Pod);
        let mut jobs = Vec::new();
        for (about, mut notices) in std::mem::take(&mut self.notices) {
            notices.retain(|notice| {
                &*notice.kind != "Pod" || !all_pods && !self.objects.pods.contains_key(about)
            });
            notices.sort_by_key(|notice| (notice.controller().cloned(), notice.quote.time));
            let kinds = notices.iter().filter_map(|notice| notice.controller()).collect::<BTreeSet<_>>();
            if kinds.len() > 1 {
                let of_each_kind = notices.chunk_by(|a, b| a.controller() == b.controller());
                jobs.extend(of_each_kind.filter_map(|notices| self.podless_job(about, notices.to_vec())));
            } else {
                jobs.extend(self.podless_job(about, notices));
            }
        }
        jobs
    }

    fn podless_job(&self, about: &str, mut notices: Vec<&Notice>) -> Option<Job> {
        notices.sort_by_key(|notice| notice.quote.time);
        drop_overtaken(&mut notices);
        let ((namespace, name), last) = (about.split_once('/').unwrap_or(("", about)), notices.last()?);
        let demand = match &*last.kind {
            "Pod" => self.of_hearsay(&notices),
            _ => self.of_controller(&notices, namespace, None)?,
        };
        // `Controller` stands for a kind that the input does not name.
        let kind = Some(&last.kind).filter(|kind| &***kind != "Controller");
        Some(Job {
            id: about.into(),
            qualified_id: kind.and_then(|kind| qualified_id(about, kind)),
            kind: kind.cloned().unwrap_or_default(),
            name: name.into(),
            group: namespace.into(),
            demand: Some(Box::new(demand)),
            ..Job::default()
        })
    }

    pub(super) fn is_current(&self, notice: &Notice) -> bool {
        self.view.once && notice.uid.is_empty()
            || notice.quote.time.is_none_or(|last| self.view.now.duration_since(last) < quota::REPEATS_WITHIN)
    }

    /// A controller or queue that cannot create pods. Its events outlive the trouble by an hour.
    pub(super) fn of_controller(
        &self,
        notices: &[&Notice],
        namespace: &str,
        last_created: Option<Timestamp>,
    ) -> Option<Demand> {
        // Times are whole seconds, and a controller creates pods until one is refused.
        let still_so = |notice: &&&Notice| {
            self.is_current(notice) && notice.quote.time.is_none_or(|last| Some(last) >= last_created)
        };
        let last = notices.iter().filter(|notice| notice.told != Some(Told::Succeeded)).rfind(still_so)?;
        let last = match self.cluster.unavailable.contains_key(&Kind::ResourceQuota) {
            true => (*last).clone(),
            false => {
                quota::brought_up_to_date(last, self.objects, self.cluster.knows_all(Kind::ResourceQuota))?
            }
        };
        let mut demand = Demand {
            since: notices
                .iter()
                .filter_map(|notice| notice.first)
                .min()
                .map(|first| first.max(last_created.unwrap_or(first))),
            wanted: 1,
            rests_on: vec![Kind::Event.input()],
            may_be_unlisted: true,
            returns_within: Some(SignedDuration::ZERO),
            // Nothing orders those who wait for a quota, so any admission counts as the queue moving.
            last_grant: self.admissions.get(namespace).copied().flatten(),
            confirm: describe(&last.kind.to_lowercase(), &last.about),
            ..Demand::default()
        };
        // A paste ends where it was cut, and a quota's own status shows whether it still refuses.
        let is_taken_as_given = self.view.once
            && !(self.cluster.listed.contains(&Kind::Pod)
                && matches!(last.told, Some(Told::Inadmissible(_))));
        if !is_taken_as_given && !quota::is_still_retried(demand.since, last.quote.time, self.view.now) {
            return None;
        }
        told::apply(&[&last], self.view.once, &mut demand);
        (!demand.blockers.is_empty()).then_some(demand)
    }

    /// A job whose pods all have nodes.
    pub(super) fn of_running(&self, group: &Group) -> Option<Demand> {
        let mut troubled: Vec<_> = group
            .troubled
            .iter()
            .filter_map(|(key, pod)| Some((*key, *pod, &pod.trouble.as_ref()?.stage)))
            .collect();
        troubled.sort_by_key(|entry| entry.0);
        let is_slow = |pod: &Pod| {
            self.view.once
                || pod.bound.or(pod.created).is_some_and(|at| self.view.now.duration_since(at) >= SLOW_START)
        };
        let late = troubled.iter().find_map(|(key, pod, stage)| match stage {
            Stage::NotStarted(reason) if reason.is_some() || is_slow(pod) => Some((key, pod, reason)),
            _ => None,
        });
        if let Some((key, pod, reason)) = late {
            let reason = reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
            let summary = format!(
                "It has a node, {}, so it does not lack resources. It has not started, or keeps failing{reason}.",
                pod.node.as_deref()?
            );
            let blocker = Blocker::new(Cause::NotResources, Proven, summary).advise(
                "Read the pod's events and logs: look at its image, its volumes and its init containers.",
            );
            return Some(Demand {
                blockers: vec![blocker],
                waiting: vec![(*key).clone()],
                since: pod.bound,
                ..Demand::default()
            });
        }
        let (key, driver, _) =
            troubled.first().filter(|(.., stage)| group.workers == 0 && matches!(stage, Stage::Running))?;
        let blocker = quota::lone_driver(
            self.objects,
            &group.owner.namespace,
            &driver.cost,
            driver.bound,
            self.view.now,
        )?;
        let last_grant = self.admissions.get(&*group.owner.namespace).copied().flatten();
        Some(Demand {
            blockers: vec![blocker],
            started: driver.bound,
            rests_on: vec![Kind::ResourceQuota.input()],
            last_grant,
            confirm: describe("pod", key),
            ..Demand::default()
        })
    }

    /// A pod that is known only from what was said of it.
    fn of_hearsay(&self, notices: &[&Notice]) -> Demand {
        let since = notices.iter().filter_map(|notice| notice.first).min();
        let about = notices.first().map(|notice| notice.about.clone()).filter(|about| !about.is_empty());
        let confirm = about.as_ref().and_then(|pod| describe("pod", pod));
        // The log does not show who is ahead of whom, so any binding counts as the queue moving.
        let mut demand = Demand {
            since,
            waiting: Vec::from_iter(about),
            confirm,
            last_grant: self.cluster.last_binding,
            ..Demand::default()
        };
        if let Some((notice, refusal)) = notices.iter().rev().find_map(|notice| match &notice.told {
            Some(Told::Refused(refusal)) => Some((notice, refusal)),
            _ => None,
        }) {
            let waited = since.zip(notice.quote.time).map(|(first, last)| last.duration_since(first));
            demand.blockers.extend(told::refused(refusal, None, waited));
            demand.evidence.push(notice.quote.clone());
        }
        told::apply(notices, self.view.once, &mut demand);
        if !self.view.once {
            demand.doubt = Some(
                "The log does not show whether the pod has since been deleted, or a node is on its way."
                    .into(),
            );
            if demand.blockers.is_empty() {
                demand.blockers.push(Blocker::new(Cause::Unknown, Likely, "The scheduler cannot place it."));
            }
            demand.blockers.iter_mut().for_each(|blocker| blocker.rests_on = vec![Input::LOG]);
        }
        demand
    }
}

/// Leaves what was said after the last success. A controller may be refused in the second in which it succeeds.
fn drop_overtaken(notices: &mut Vec<&Notice>) {
    let is_success = |notice: &Notice| notice.told == Some(Told::Succeeded);
    let Some(success) = notices.iter().rfind(|notice| is_success(notice)).map(|notice| notice.quote.time)
    else {
        return;
    };
    notices.retain(|notice| {
        !is_success(notice)
            && (notice.quote.time > success || notice.quote.time == success && &*notice.kind != "Pod")
    });
}
