//! What each framework waits for. A master has no job queue, so demand is either declared or inferred.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;

use super::allocator::{self, Agents, AgentsFor, Verdict};
use super::answers::{SLAVES, State};
use super::member::Member;
use super::needs::{Need, task_ask};
use super::{agents, offers};
use crate::fit::RoomIndex;
use crate::model::{
    Ask, Blocker, Cause, Confidence, Demand, Eligibilities, Eligibility, EligibilityId, Name, NodeDetail,
    Resources, Snapshot, default_pool, words,
};
use crate::source::View;
use crate::source::snapshot::nodes_where;

const INFERRED: &str = "A master is never told what a framework wants. This one appears to want work, but an idle one, such as an open Spark shell, looks the same.";

struct DemandReader<'a> {
    snapshot: &'a Snapshot,
    agents: Agents<'a>,
    members: &'a [Member<'a>],
    view: &'a View,
    eligibilities: Eligibilities,
    /// The latest launch by any framework.
    last_launch: Option<jiff::Timestamp>,
    /// The roles that have a reservation.
    reserving: BTreeSet<&'a Name>,
    rooms: HashMap<FrameworkKind, (EligibilityId, Arc<Verdict>)>,
}

/// A framework's roles, whether it is offered GPU agents, and its declared need. Frameworks that agree in these
/// find the same room.
type FrameworkKind = (Vec<Name>, bool, Option<Resources>);

/// In the order of `members`, which is that of the snapshot's jobs.
pub fn of_each(
    members: &[Member],
    snapshot: &Snapshot,
    state: &State,
    view: &View,
) -> (Vec<Option<Demand>>, Eligibilities) {
    let reserving = snapshot.nodes.iter().flat_map(agents::reservations).map(|share| &share.pool).collect();
    let mut reader = DemandReader {
        snapshot,
        agents: Agents {
            state,
            nodes: &snapshot.nodes,
            jobs: &snapshot.jobs,
            busy: agents::busy(state),
            sizes: RoomIndex::new(snapshot.nodes.iter().map(|node| node.allocatable.clone()).collect()),
            free: RoomIndex::new(snapshot.nodes.iter().map(|node| node.free()).collect()),
        },
        members,
        view,
        eligibilities: Eligibilities::default(),
        last_launch: members.iter().filter_map(|member| member.known.last_launch).max(),
        reserving,
        rooms: HashMap::default(),
    };
    let mut demands: Vec<_> = (0..members.len()).map(|at| reader.demand(at)).collect();
    reader.exempt_starvers(&mut demands);
    reader.blame_largest_holder(&mut demands);
    (demands, reader.eligibilities)
}

impl DemandReader<'_> {
    fn room(&mut self, at: usize) -> (EligibilityId, Arc<Verdict>) {
        let (member, Snapshot { nodes, node_detail, .. }) = (&self.members[at], self.snapshot);
        let capable =
            member.listed.is_none_or(|listed| listed.capabilities.iter().any(|name| name == "GPU_RESOURCES"));
        // A master can be told not to hide GPU agents, and offers show that this one was.
        let sees_gpus = capable || member.known.last_offer.is_some() && nodes.iter().all(agents::has_gpus);
        let mut roles = member.roles.clone();
        if roles.is_empty() {
            // Its roles are unknown, so no reservation can be ruled out.
            roles.extend(self.reserving.iter().copied().cloned());
        }
        let key = (roles, sees_gpus, member.need.map(Need::resources));
        let room = self.rooms.entry(key).or_insert_with_key(|(roles, _, declared)| {
            let (eligibility, reserved) = agents::eligibility(nodes, roles, sees_gpus);
            let need = &declared.clone().unwrap_or_else(agents::any_task);
            let less_reserved = (!reserved.is_empty()).then(|| self.agents.free.less(&reserved));
            let open = less_reserved.as_ref().unwrap_or(&self.agents.free);
            let agents = AgentsFor { agents: &self.agents, roles, eligible: &eligibility.nodes, open, need };
            let verdict = if *node_detail == NodeDetail::Full {
                agents.judge(declared.is_some())
            } else {
                Verdict::default()
            };
            let withheld = self.eligibilities.withhold(reserved);
            (self.eligibilities.share(Eligibility { withheld, ..eligibility }), Arc::new(verdict))
        });
        room.clone()
    }

    fn demand(&mut self, at: usize) -> Option<Demand> {
        let (member, job) = (&self.members[at], &self.snapshot.jobs[at]);
        let mut demand = Demand {
            last_grant: member.known.last_launch,
            started: member.known.registered,
            pool: Some(
                member
                    .roles
                    .iter()
                    .find(|role| self.reserving.contains(role))
                    .cloned()
                    .unwrap_or_else(default_pool),
            ),
            confirm: Some(format!(
                "curl \"$MESOS_MASTER\"/master/frameworks --get --data-urlencode framework_id={}",
                words::shell_word(&member.id)
            )),
            ..Demand::default()
        };
        let limit = self
            .snapshot
            .caps_over(&job.caps)
            .into_iter()
            .find_map(|cap| allocator::at_limit(&self.snapshot.caps[cap]));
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
        let (id, room) = self.room(at);
        let eligibility = &self.eligibilities[id];
        let (wanting, need) = (member.known.wanting.as_ref(), member.need.map(Need::resources));
        let nowhere = snapshot.node_detail > NodeDetail::NoNodes && eligibility.nodes.is_clear();
        let declared = need.is_some();
        if nowhere && eligibility.unusable.is_clear() && !eligibility.exclusions.is_empty() {
            demand.blockers.push(agents::hidden_by_gpus());
        } else if declared && snapshot.node_detail > NodeDetail::NoNodes || nowhere {
            demand.asks.push(Ask {
                count: member.owed().unwrap_or(1),
                ..task_ask(need.unwrap_or_default(), id, snapshot.jobs[at].caps.clone())
            });
        }
        let roomiest =
            room.fitting.first().map(|node| (&*room, allocator::say_size(&snapshot.nodes[*node].free())));
        let hoarded = offers::hoarded(self.members, at, &room, view);
        let starved = offers::starved(self.members, at, &room, view)
            .filter(|_| hoarded.is_none() && limit.is_none() && room.blocker.is_none());
        // Where no agent has room, declined offers are expected, and are not the cause.
        let has_room = snapshot.node_detail != NodeDetail::Full || roomiest.is_some();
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
            demand.last_grant = self.last_launch;
        }
        demand.doubt = (!declared && first != Some(Cause::StrandedResources)).then(|| INFERRED.into());
        demand.rests_on.extend((declared && !self.reserving.is_empty()).then_some(SLAVES));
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

    /// Stranded resources are a fault even if no framework waits. The finding then goes to the largest holder.
    fn blame_largest_holder(&mut self, demands: &mut [Option<Demand>]) {
        let is_stranded = |blocker: &Blocker| blocker.cause == Cause::StrandedResources;
        if self.snapshot.node_detail != NodeDetail::Full
            || demands.iter().flatten().any(|demand| demand.blockers.iter().any(is_stranded))
        {
            return;
        }
        let eligible = &nodes_where(&self.snapshot.nodes, |node| node.problem.is_none());
        let agents = AgentsFor {
            agents: &self.agents,
            roles: &[],
            eligible,
            open: &self.agents.free,
            need: &agents::any_task(),
        };
        let Some(blocker) = agents.stranded() else { return };
        let Some(&(largest, _)) = blocker.holders.first() else { return };
        let last_grant = self.last_launch;
        demands[largest] = Some(Demand { blockers: vec![blocker], last_grant, ..Demand::default() });
    }
}
