//! Tasks of a plain size, for a framework that has yet to register.

use anyhow::{Result, bail};

use super::config::Config;
use super::needs::task_ask;
use super::profile::SYSTEM;
use super::resources::gpus;
use super::state::Mesos;
use super::{agents, allocator, offers, snapshot};
use crate::model::{Ask, CapList, Eligibility, Name, Resources};
use crate::source::View;
use crate::source::trial::{self, Step, Submission, Trial, UNNAMED, Work};

pub struct Tasks<'a> {
    mesos: &'a Mesos,
    config: Config,
    view: View,
    role: Name,
    each: Resources,
    count: u32,
}

pub fn new<'a>(mesos: &'a Mesos, config: &Config, view: &View, submission: &Submission) -> Result<Tasks<'a>> {
    let Work::Size(size) = &submission.work else {
        bail!("on Mesos only a plain size can be tried: give --cpu and --memory for one task");
    };
    let role = submission.group.as_deref().unwrap_or("*").into();
    Ok(Tasks {
        mesos,
        config: config.clone(),
        view: *view,
        role,
        each: size.each(SYSTEM)?,
        count: size.count,
    })
}

impl Trial for Tasks<'_> {
    fn coordinator(&mut self) -> Option<Step> {
        None
    }

    fn workers(&mut self, _: Option<usize>) -> Step {
        let mut step = Step::new(snapshot::snapshot(self.mesos, &self.config, &self.view));
        let snapshot = &mut step.snapshot;
        // Only a framework that uses GPUs is likely to have the capability that shows it their agents.
        let sees_gpus = self.each.get(&gpus()) > 0;
        let (eligibility, reserved) =
            agents::eligibility(&snapshot.nodes, std::slice::from_ref(&self.role), sees_gpus);
        let withheld = snapshot.eligibilities.withhold(reserved);
        let eligibility = snapshot.eligibilities.share(Eligibility { withheld, ..eligibility });
        let cap = allocator::nearest_cap(&snapshot.caps, |capped| agents::is_within(&self.role, capped));
        let ask = task_ask(self.each.clone(), eligibility, CapList::from_iter(cap));
        let ask = Ask { count: self.count, least: self.count, ..ask };
        let mut blockers =
            snapshot.jobs.iter().flat_map(|job| &job.demand).flat_map(|demand| &demand.blockers);
        if blockers.any(offers::shuts_out) {
            step.unseen
                .push("A real framework, since others get no offers now: see `schedwatch explain`".into());
        }
        snapshot.jobs.push(trial::job(UNNAMED, self.role.clone(), ask));
        step
    }
}
