//! The cluster as a snapshot. A master has no job queue, so demand is either declared or inferred.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use super::answers::{Listed, Measured, State};
use super::framework::{Count, Framework};
use super::needs::{Need, TaskTerms};
use super::room::{self, Room, Verdict};
use super::{Mesos, Settings, agents, offers};
use crate::cluster::{Cluster, View};
use crate::model::{
    Ask, Blocker, Cause, Confidence, Demand, Eligibility, Holding, Job, Name, Resource, Resources, Role,
    Sight, Snapshot, System, words,
};

const INFERRED: &str = "A master is never told what a framework wants. This one appears to want work, but an idle one, such as an open Spark shell, looks the same.";

/// A framework, with all that each source says of it.
pub struct Member<'a> {
    id: Name,
    pub name: Name,
    pub known: &'a Framework,
    pub listed: Option<&'a Listed>,
    pub measured: Option<&'a Measured>,
    roles: Vec<Name>,
    need: Option<&'a Need>,
    is_service: bool,
}

impl Member<'_> {
    pub fn has_never_answered(&self) -> bool {
        let answers = [Count::Declined, Count::Accepted, Count::Rescinded];
        self.measured.is_some_and(|measured| answers.iter().all(|count| measured.counts[*count] == 0))
    }

    fn live_tasks(&self) -> u32 {
        self.listed.map_or(0, |listed| listed.task_counts().live())
    }

    /// How many more tasks its declaration calls for.
    fn owed(&self) -> Option<u32> {
        Some(self.need?.tasks.filter(|_| self.listed.is_some())?.saturating_sub(self.live_tasks()))
    }

    /// Whether the master would send it offers, and it is not expected to refuse them.
    fn is_listening(&self) -> bool {
        !self.known.disconnected && !self.known.suppressed && !self.is_service
    }

    fn wants_work(&self) -> bool {
        match self.owed() {
            Some(owed) => owed > 0 && !self.known.disconnected,
            None => self.is_listening() && self.known.wanting.is_some(),
        }
    }
}

pub fn snapshot(mesos: &Mesos, settings: &Settings, view: &View) -> Snapshot {
    let nothing = State::default();
    let answers = mesos.answers.as_ref().filter(|_| view.api);
    let state = answers.map_or(&nothing, |answers| &answers.state);
    let sight = match &state.slaves {
        None => Sight::NoNodes,
        Some(agents) if agents.iter().any(|agent| agent.used_resources.is_none()) => Sight::Sizes,
        Some(_) => Sight::Full,
    };
    let members = members(mesos, state, settings, view);
    let mut snapshot = Snapshot { failed_over: mesos.failed_over, ..Snapshot::new(System::Mesos, sight) };
    snapshot.nodes = state.slaves.iter().flatten().map(agents::node).collect();
    let (capped_roles, caps): (Vec<_>, Vec<_>) = room::caps(state).into_iter().unzip();
    snapshot.caps = caps;
    snapshot.jobs = members.iter().map(|member| job(member, &capped_roles)).collect();

    let mut judge = Judge {
        snapshot: &snapshot,
        state,
        members: &members,
        view,
        busy: agents::busy(state),
        rooms: HashMap::default(),
    };
    let mut demands: Vec<_> = (0..members.len()).map(|at| judge.demand(at)).collect();
    judge.exempt_starvers(&mut demands);
    judge.blame_largest_holder(&mut demands);
    for (job, demand) in snapshot.jobs.iter_mut().zip(demands) {
        // A framework's other tasks are no comfort to work that is never offered anything.
        let shut_out =
            |blocker: &Blocker| matches!(blocker.cause, Cause::OffersHoarded | Cause::OffersStarved);
        if demand.iter().any(|demand| demand.blockers.iter().any(shut_out)) {
            job.workers = 0;
        }
        job.demand = demand.map(Box::new);
    }
    note_gaps(&mut snapshot, mesos, state, &members, view);
    snapshot
}

fn members<'a>(mesos: &'a Mesos, state: &'a State, settings: &'a Settings, view: &View) -> Vec<Member<'a>> {
    let metrics = mesos.answers.as_ref().filter(|_| view.api).and_then(|answers| answers.metrics.as_ref());
    let listed: HashMap<_, _> =
        state.frameworks.iter().flatten().map(|listed| (&listed.id, listed)).collect();
    let mut roles: BTreeMap<&Name, Vec<Name>> = BTreeMap::new();
    for role in state.roles.iter().flatten() {
        role.frameworks.iter().for_each(|id| roles.entry(id).or_default().push(role.name.clone()));
    }
    let member = |(id, known): (Name, &'a Framework)| {
        let (listed, measured) =
            (listed.get(&id).copied(), metrics.and_then(|metrics| metrics.frameworks.get(&id)));
        let present = match state.frameworks {
            Some(_) => listed.is_some(),
            None => {
                !known.removed
                    && measured.map_or(view.log && mesos.log_is_active(), |measured| measured.subscribed)
            }
        };
        let name = known.name.clone().unwrap_or_else(|| id.clone());
        let roles = roles
            .remove(&id)
            .or_else(|| listed?.roles.clone().or_else(|| Some(vec![listed?.role.clone()?])))
            .or_else(|| Some(measured?.roles.iter().map(|role| role.0.clone()).collect()))
            .unwrap_or_default();
        let (need, is_service) = (settings.need_of(&name), present && settings.is_service(&name));
        present.then_some(Member { id, name, known, listed, measured, roles, need, is_service })
    };
    mesos.frameworks.sorted().into_iter().filter_map(member).collect()
}

fn job(member: &Member, capped_roles: &[Name]) -> Job {
    let held = member.listed.map(|listed| &listed.used_resources.0).filter(|held| !held.is_empty());
    let holding = |held: &Resources| Holding {
        node: None,
        resources: held.clone(),
        role: Role::Worker,
        asked: member.known.registered.or(member.known.first_listed),
        granted: member.known.last_launch,
    };
    // A framework in several roles is refused only if all are, so only a shared limit binds it.
    let binds = |capped: &Name| {
        !member.roles.is_empty() && member.roles.iter().all(|role| agents::is_within(role, capped))
    };
    Job {
        id: member.id.clone(),
        name: member.name.clone(),
        group: member.roles.iter().min().cloned().unwrap_or_else(|| "*".into()),
        holdings: held.map(holding).into_iter().collect(),
        workers: member.listed.map_or(0, |listed| listed.task_counts().running),
        caps: (0..capped_roles.len()).filter(|at| binds(&capped_roles[*at])).collect(),
        demand: None,
    }
}

struct Judge<'a> {
    snapshot: &'a Snapshot,
    state: &'a State,
    members: &'a [Member<'a>],
    view: &'a View,
    busy: Vec<Option<bool>>,
    rooms: HashMap<Profile, (Arc<Eligibility>, Arc<Verdict>)>,
}

/// Roles, sight of GPU agents, and declared need. Frameworks that agree in these find the same room.
type Profile = (Vec<Name>, bool, Option<Resources>);

impl Judge<'_> {
    fn room(&mut self, at: usize) -> (Arc<Eligibility>, Arc<Verdict>) {
        let (member, Snapshot { nodes, jobs, sight, .. }) = (&self.members[at], self.snapshot);
        let capable =
            member.listed.is_none_or(|listed| listed.capabilities.iter().any(|name| name == "GPU_RESOURCES"));
        // A master can be told not to hide GPU agents, and offers show that this one was.
        let sees_gpus = capable || member.known.last_offer.is_some() && nodes.iter().all(agents::has_gpus);
        let mut roles = member.roles.clone();
        if roles.is_empty() {
            // Its roles are unknown, so no reservation can be ruled out.
            roles.extend(nodes.iter().flat_map(agents::reservations).map(|share| share.pool.clone()));
            roles.sort_unstable();
            roles.dedup();
        }
        let key = (roles, sees_gpus, member.need.map(Need::resources));
        let room = self.rooms.entry(key).or_insert_with_key(|(roles, _, declared)| {
            let eligibility = agents::eligibility(nodes, roles, sees_gpus);
            let need = &declared.clone().unwrap_or_else(agents::any_task);
            let room = Room {
                state: self.state,
                nodes,
                busy: &self.busy,
                jobs,
                roles,
                eligibility: &eligibility,
                need,
            };
            let mut verdict =
                if *sight == Sight::Full { room.judge(declared.is_some()) } else { Verdict::default() };
            verdict
                .fitting
                .sort_by_cached_key(|node| std::cmp::Reverse(nodes[*node].free().get(&Resource::Memory)));
            (Arc::new(eligibility), Arc::new(verdict))
        });
        room.clone()
    }

    fn demand(&mut self, at: usize) -> Option<Demand> {
        let (member, job) = (&self.members[at], &self.snapshot.jobs[at]);
        let mut demand = Demand {
            last_grant: member.known.last_launch,
            started: member.known.registered,
            user: member.known.user.clone(),
            confirm: Some(format!(
                "curl \"$MESOS_MASTER\"/master/frameworks --get --data-urlencode framework_id={}",
                words::shell_word(&member.id)
            )),
            ..Demand::default()
        };
        let limit = job.caps.iter().find_map(|cap| room::at_limit(&self.snapshot.caps[*cap]));
        if member.wants_work() {
            self.fill(at, &mut demand, limit);
        } else if member.is_listening() && member.owed().is_none() {
            if member.known.takes_every_offer {
                let (_, room) = self.room(at);
                demand
                    .blockers
                    .extend(offers::starved(self.members, at, &room, self.view).filter(|_| limit.is_none()));
            }
            // It may want more, or have all it needs. With running tasks this never alerts.
            demand.blockers.extend(limit.filter(|_| job.workers > 0));
            demand.doubt = (!demand.blockers.is_empty()).then(|| INFERRED.into());
        }
        if demand.blockers.is_empty() {
            demand.blockers.extend(offers::not_resources(member, self.view));
        }
        (!demand.blockers.is_empty() || !demand.asks.is_empty()).then_some(demand)
    }

    fn fill(&mut self, at: usize, demand: &mut Demand, limit: Option<Blocker>) {
        let (member, snapshot, view) = (&self.members[at], self.snapshot, self.view);
        let (eligibility, room) = self.room(at);
        let (wanting, need) = (member.known.wanting.as_ref(), member.need.map(Need::resources));
        let nowhere = snapshot.sight > Sight::NoNodes && eligibility.nodes.is_empty();
        let declared = need.is_some();
        if nowhere && eligibility.unusable.is_empty() && !eligibility.barred.is_empty() {
            demand.blockers.push(agents::hidden_by_gpus());
        } else if declared && snapshot.sight > Sight::NoNodes || nowhere {
            demand.asks.push(Ask {
                role: Role::Worker,
                resources: need.unwrap_or_default(),
                step: Resources::from_iter(
                    [Resource::Memory, Resource::Disk].map(|size| (size, crate::model::quantity::MIB)),
                ),
                eligibility,
                caps: snapshot.jobs[at].caps.clone(),
                unevaluated: Vec::new(),
                terms: Arc::new(TaskTerms),
            });
        }
        let roomiest =
            room.fitting.first().map(|node| (&*room, room::say_size(&snapshot.nodes[*node].free())));
        let hoarded = offers::hoarded(self.members, at, &room, view);
        let starved = offers::starved(self.members, at, &room, view)
            .filter(|_| hoarded.is_none() && limit.is_none() && room.blocker.is_none());
        // Refusing offers that hold nothing usable is no news.
        let has_room = snapshot.sight != Sight::Full || roomiest.is_some();
        let declined = wanting
            .filter(|_| has_room)
            .and_then(|wanting| offers::declined(member, wanting, roomiest, declared));
        let suppressed = member.known.suppressed.then(|| {
            Blocker::new(
                Cause::OffersStarved,
                Confidence::Proven,
                "It runs fewer tasks than declared, and has told the master to send it no offers.",
            )
            .advise("Make the framework revive offers, or restart its scheduler.")
        });
        demand.blockers.extend(
            [room.blocker.clone(), limit.filter(|_| !declared), hoarded, suppressed.or(starved), declined]
                .into_iter()
                .flatten(),
        );

        let first = demand.blockers.iter().map(|blocker| blocker.cause).min();
        if matches!(first, Some(Cause::ClusterFull | Cause::StrandedResources)) && !declared {
            // While tasks turn over, a framework that holds little is soon first in line.
            demand.last_grant = self.members.iter().filter_map(|other| other.known.last_launch).max();
        }
        demand.doubt = (!declared && first != Some(Cause::StrandedResources)).then(|| INFERRED.into());
        demand.wanted = member.owed().unwrap_or(0);
        demand.since = wanting.and_then(|wanting| {
            if wanting.revived { wanting.since } else { member.known.registered.or(wanting.since) }
        });
        demand.evidence = wanting.map(|wanting| wanting.quotes.clone()).unwrap_or_default();
    }

    /// Frameworks that decline offers which another needs are the cause of that stall, and not stalled.
    fn exempt_starvers(&self, demands: &mut [Option<Demand>]) {
        let blockers = demands.iter_mut().flatten().flat_map(|demand| &mut demand.blockers);
        let starved = blockers.filter(|blocker| blocker.cause == Cause::OffersStarved);
        let starvers: Vec<_> =
            starved.flat_map(|blocker| std::mem::take(&mut blocker.holders)).map(|holder| holder.0).collect();
        for at in starvers.into_iter().filter(|at| self.members[*at].need.is_none()) {
            demands[at].take_if(|demand| {
                demand.blockers.iter().all(|blocker| blocker.cause == Cause::OffersDeclined)
            });
        }
    }

    /// Stranded resources are a fault whoever is waiting, so someone must carry the finding.
    fn blame_largest_holder(&mut self, demands: &mut [Option<Demand>]) {
        let is_stranded = |blocker: &Blocker| blocker.cause == Cause::StrandedResources;
        if self.snapshot.sight != Sight::Full
            || demands.iter().flatten().any(|demand| demand.blockers.iter().any(is_stranded))
        {
            return;
        }
        let Snapshot { nodes, jobs, .. } = self.snapshot;
        let eligibility = &Eligibility {
            nodes: (0..nodes.len()).filter(|node| nodes[*node].problem.is_none()).collect(),
            ..Eligibility::default()
        };
        let room = Room {
            state: self.state,
            nodes,
            busy: &self.busy,
            jobs,
            roles: &[],
            eligibility,
            need: &agents::any_task(),
        };
        let Some(blocker) = room.stranded() else { return };
        let Some(&(largest, _)) = blocker.holders.first() else { return };
        let last_grant = self.members.iter().filter_map(|member| member.known.last_launch).max();
        demands[largest] = Some(Demand { blockers: vec![blocker], last_grant, ..Demand::default() });
    }
}

fn note_gaps(snapshot: &mut Snapshot, mesos: &Mesos, state: &State, members: &[Member], view: &View) {
    let metrics = mesos.answers.as_ref().filter(|_| view.api).and_then(|answers| answers.metrics.as_ref());
    let mut blind = |text: &str| snapshot.blind_spots.push(text.into());
    if state.slaves.is_none() || state.frameworks.is_none() {
        blind(
            "Mesos's agents and frameworks: give --mesos URL, or the output of `curl \"$MESOS_MASTER\"/master/state`",
        );
    } else if state.is_standby() {
        blind("The leading Mesos master's state: this answer is from a standby");
    } else if snapshot.sight != Sight::Full {
        blind("What Mesos's agents hold: masters before 0.22 do not say");
    }
    if !view.log && members.iter().any(|member| member.wants_work() && member.measured.is_none()) {
        blind("What becomes of Mesos's offers: give the master's log or, from 1.7, its /metrics/snapshot");
    }
    // One poll's surplus may be a framework that left between two requests.
    if let Some(metrics) = metrics.filter(|_| mesos.hiding > u32::from(!view.once && !members.is_empty())) {
        let hidden = (metrics.registered as usize).saturating_sub(members.len());
        blind(&format!(
            "{} that the master's ACLs hide: grant view_frameworks and view_roles",
            words::count(hidden, "Mesos framework")
        ));
        let known = mesos.frameworks.sorted().into_iter().map(|row| row.0);
        let unlisted = |id: &Name| {
            !members.iter().any(|member| member.id == *id)
                && metrics.frameworks.get(id).is_none_or(|measured| measured.subscribed)
        };
        snapshot.hidden = known.filter(unlisted).collect();
        snapshot.hidden_count = hidden;
    }
}
