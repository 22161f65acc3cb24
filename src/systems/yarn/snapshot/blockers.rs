//! What holds an ask in its queue, and is neither a cap nor a want of room on the nodes.

use super::context::{Context, Tables};
use crate::fit::fits_in;
use crate::model::Confidence::{Likely, Proven};
use crate::model::{Ask, Blocker, Cause, Demand, Fix, Resource, Resources, words};
use crate::source::snapshot::largest_holders;
use crate::systems::yarn::answers::App;
use crate::systems::yarn::nodes;
use crate::systems::yarn::profile::SYSTEM;
use crate::systems::yarn::queues::limits::{Limits, megabytes};
use crate::systems::yarn::queues::member::Stage;
use crate::systems::yarn::queues::raise::Queued;
use crate::systems::yarn::queues::users::UserLimit;
use crate::systems::yarn::settings::kill_command;
use crate::systems::yarn::size::only_memory;

/// `at` is an index into the members. `is_hopeless` says that the ask has a cause which no waiting would cure.
pub fn add(
    context: &Context,
    tables: &mut Tables,
    (at, queued): (usize, &Queued),
    is_hopeless: bool,
    ask: &mut Ask,
    demand: &mut Demand,
) {
    let mut queued_ask = QueuedAsk { context, tables, at, queued, limits: context.limits };
    if let Some(blocker) = queued_ask.label_not_allowed() {
        return demand.blockers.push(blocker);
    }
    let blocker = match queued.stage {
        _ if is_hopeless => None,
        Stage::Held => Some(queued_ask.too_many_running(ask).leading()),
        Stage::Inactive => queued_ask.momentary_share(ask).or_else(|| queued_ask.momentary_vcores(ask)),
        Stage::Active => queued_ask
            .behind_a_large_ask(ask, demand)
            .or_else(|| queued_ask.past_users_share(ask))
            .or_else(|| queued_ask.reserved_for_others(ask, demand)),
    };
    demand.blockers.extend(blocker);
}

/// The applications under `queue` that hold most.
pub fn holders(context: &Context, tables: &mut Tables, queue: usize) -> Vec<(usize, Resources)> {
    let largest = || {
        let is_under = |leaf: usize| context.limits.tree.is_within(leaf, queue);
        let under =
            context.members.iter().enumerate().filter(|(_, member)| member.leaf.is_some_and(is_under));
        largest_holders(under.map(|(at, member)| (at, member.app.allocated())), &Resource::Memory)
    };
    tables.holders.entry(queue).or_insert_with(largest).clone()
}

fn named(app: &App) -> String {
    format!("{} ({})", &*app.name, &*app.id)
}

struct QueuedAsk<'a, 'b, 'c> {
    context: &'a Context<'c>,
    tables: &'a mut Tables<'b>,
    limits: &'a Limits,
    at: usize,
    queued: &'a Queued,
}

impl QueuedAsk<'_, '_, '_> {
    /// A submission for such a label is refused, so the queue has lost the label since.
    fn label_not_allowed(&self) -> Option<Blocker> {
        let Queued { leaf, partition: label, .. } = self.queued;
        let (path, queue) = (&self.limits.tree[*leaf].path, &self.limits.tree[*leaf].queue);
        let is_allowed = queue.node_labels.iter().any(|allowed| &**allowed == "*" || allowed.0 == *label);
        let is_refused = !label.is_empty() && !is_allowed && queue.capacity_in("").is_some();
        is_refused.then(|| nodes::label_not_allowed(path, label))
    }

    fn too_many_running(&mut self, ask: &Ask) -> Blocker {
        let Queued { leaf, user, counts, .. } = self.queued;
        let key = self.limits.tree.count_limit_key();
        let Some(limit) = counts.first() else {
            let summary = format!(
                "As many applications run as {}, a parent or its user may have.",
                self.limits.called(*leaf, "")
            );
            return Blocker::new(Cause::Quota, Proven, summary)
                .advise(format!("Raise {key} for whichever of those it is."));
        };
        let whose = limit.whose(self.limits, user);
        let summary = format!(
            "It is held because {whose} already runs {}, which is all that its {key} allows.",
            words::count(limit.running, "application")
        );
        // A user's limit is in no answer, and Capacity does not say that it is the reason.
        let confidence = if limit.queue.is_some() || self.limits.tree.is_fair { Proven } else { Likely };
        self.with_holders_and_fix(
            Blocker::new(Cause::Quota, confidence, summary),
            limit.queue.unwrap_or(*leaf),
            ask,
        )
    }

    /// Fair's share for masters is a fraction of the fair share, which grows as other queues fall idle. The cap
    /// would call such a master impossible, so this takes its place.
    fn momentary_share(&mut self, ask: &mut Ask) -> Option<Blocker> {
        let (limits, leaf) = (self.limits, self.queued.leaf);
        let limit = limits.am_limit(leaf, "").filter(|_| limits.tree.is_fair)?;
        let share = limits.guarantee(leaf, "")?;
        let [asked, now] = [&ask.resources, &limit].map(|size| size.get(&Resource::Memory));
        if asked <= now {
            return None;
        }
        ask.caps.retain(|cap| self.tables.caps.made[*cap].cause != Cause::AmLimit);
        let mut blocker = self.with_holders_and_fix(Blocker::new(Cause::AmLimit, Proven, ""), 0, ask);
        let mut busy: Vec<_> =
            blocker.holders.iter().map(|holder| &self.context.members[holder.0].path).collect();
        busy.retain(|path| **path != limits.tree[leaf].path);
        busy.sort_unstable();
        busy.dedup();
        let others = if busy.is_empty() { "other queues".into() } else { words::list(&busy, 3) };
        blocker.summary = format!(
            "The application master asks for {}, but the share of {} for application masters is {} for now. That \
             follows the queue's fair share of {}, which grows when the work in {others} ends.",
            megabytes(&ask.resources),
            limits.called(leaf, ""),
            megabytes(&limit),
            megabytes(&share)
        );
        Some(blocker.short(&Resource::Memory, asked, now))
    }

    /// A fair share is most often of memory alone. The masters' share of vcores is then of those that are free.
    fn momentary_vcores(&mut self, ask: &Ask) -> Option<Blocker> {
        let (limits, leaf) = (self.limits, self.queued.leaf);
        let limit = limits.am_limit(leaf, "").filter(|_| limits.tree.is_fair)?;
        let used = limits.tree[leaf].queue.am_used_in("");
        let [asked, limit, used] = [&ask.resources, &limit, &used].map(|size| size.get(&Resource::Cpu));
        let say = |amount| words::amount(SYSTEM, &Resource::Cpu, amount);
        let summary = format!(
            "The application master asks for {}, but the share of {} for application masters is {} for now, with {} \
             in use. That grows as the cluster's vcores come free.",
            say(asked),
            limits.called(leaf, ""),
            say(limit),
            say(used)
        );
        let left = Some(limit.saturating_sub(used)).filter(|left| asked > *left)?;
        Some(self.with_holders_and_fix(
            Blocker::new(Cause::AmLimit, Proven, summary).short(&Resource::Cpu, asked, left),
            leaf,
            ask,
        ))
    }

    fn behind_a_large_ask(&mut self, ask: &Ask, demand: &mut Demand) -> Option<Blocker> {
        let (context, Queued { leaf, partition, user, .. }) = (self.context, self.queued);
        let (line, standing) =
            context.lines.get(partition).and_then(|line| Some((line, line.standing(self.at)?)))?;
        let head = &line.heads[standing.stopped_by?];
        if self.fits_no_node(ask) {
            return None;
        }
        let (other, is_full) = (&context.members[head.member], head.bound_by == 0);
        let order = match other.leaf == Some(*leaf) {
            true => "is ahead of it in its queue".into(),
            false => format!("is in {}, which is served first", other.path),
        };
        let bound = match is_full {
            true => "the partition has".into(),
            false => format!("the maximum of {} leaves", self.limits.called(head.bound_by, partition)),
        };
        let limited = if standing.is_user_limited {
            format!(" User {user} is also past its limit there.")
        } else {
            String::new()
        };
        let summary = format!(
            "{} {order}, and asks for {} where {bound} only {}. The scheduler keeps that room for it, so this {} of {} \
             waits too.{limited}",
            named(other.app),
            words::amounts(SYSTEM, &head.size),
            words::amounts(SYSTEM, &head.room.positive()),
            ask.settings.noun(),
            words::amounts(SYSTEM, &ask.resources),
        );
        demand.last_grant = demand.last_grant.max(context.last_grant(other, None));
        let confidence = if other.leaf == Some(*leaf) { Proven } else { Likely };
        let blocker =
            Blocker::new(if is_full { Cause::ClusterFull } else { Cause::Quota }, confidence, summary);
        let mut blocker =
            self.with_holders_and_fix(blocker.leading().about(Resource::Memory), head.bound_by, ask);
        blocker.fixes.retain(|_| !is_full && other.leaf == Some(*leaf));
        let text = format!(
            "Have {} ask for smaller containers, move it to another queue, or stop it, which ends its work.",
            &*other.app.name
        );
        Some(blocker.fix(Fix::advice(text).with_command(Some(kill_command([&*other.app.id].into_iter())))))
    }

    fn past_users_share(&mut self, ask: &Ask) -> Option<Blocker> {
        let Queued { leaf, partition, user, .. } = self.queued;
        self.context.lines.get(partition)?.standing(self.at).filter(|each| each.is_user_limited)?;
        let limit = UserLimit::new(self.limits, *leaf, partition, user).filter(UserLimit::is_past_share)?;
        let share = only_memory(limit.share(0)?);
        let summary = format!(
            "User {user} holds {} in {}, which is past its share of {} while {} there ask for more.",
            megabytes(&limit.used()),
            self.limits.called(*leaf, partition),
            megabytes(&share),
            words::count(limit.active().count(), "user")
        );
        Some(self.with_holders_and_fix(
            Blocker::new(Cause::Quota, Proven, summary).about(Resource::Memory),
            *leaf,
            ask,
        ))
    }

    /// A reserved node serves nobody else, though the list of nodes shows its room as free.
    fn reserved_for_others(&mut self, ask: &Ask, demand: &mut Demand) -> Option<Blocker> {
        let (context, partition) = (self.context, &self.queued.partition);
        let reservations = context.reservations.get(partition)?;
        let with_room = Some(self.nodes_with_room(ask)).filter(|nodes| *nodes > 0)?;
        let apps = || reservations.others(self.at).map(|other| context.members[other].app);
        let (nodes, reserved) = reservations.held_for_others(self.at, &context.members[self.at]);
        // Capacity also counts the whole of a reserved container as used.
        let is_counted_full = !context.members[self.at].has_reserved(&ask.resources)
            && self.limits.spare(0, partition).is_some_and(|spare| !fits_in(&ask.resources, &spare));
        if nodes == 0 || with_room as i64 > nodes && !is_counted_full {
            return None;
        }
        let summary = format!(
            "The {} asks for {}. Nodes show room for that, but {} is reserved on {} for {}, and counts as used. A \
             reserved node serves nobody else. It can start when other work ends.",
            ask.settings.noun(),
            words::amounts(SYSTEM, &ask.resources),
            megabytes(&only_memory(reserved)),
            words::count(nodes, "node"),
            words::list(&apps().take(4).map(named).collect::<Vec<_>>(), 3)
        );
        demand.last_grant = demand.last_grant.max(reservations.last_grant_to_others(self.at));
        let blocker =
            Blocker::new(Cause::ClusterFull, if is_counted_full { Proven } else { Likely }, summary);
        let advice = format!(
            "Have {} ask for fewer or smaller containers, so that it needs no reservation, or add a node.",
            &*apps().next()?.name
        );
        Some(Blocker {
            holders: holders(context, self.tables, 0),
            ..blocker.about(Resource::Memory).advise(advice)
        })
    }

    /// False if the nodes are not known.
    fn fits_no_node(&self, ask: &Ask) -> bool {
        self.context.answers.nodes.is_some() && self.nodes_with_room(ask) == 0
    }

    fn nodes_with_room(&self, ask: &Ask) -> usize {
        self.context
            .free()
            .fitting(&ask.resources, &self.tables.eligibilities[ask.eligibility].nodes)
            .count_ones(..)
    }

    /// Adds the largest holders under `queue`, and the change of limits that lets the ask in.
    fn with_holders_and_fix(&mut self, blocker: Blocker, queue: usize, ask: &Ask) -> Blocker {
        let mut fixes = Vec::from_iter(ask.settings.raise_limits());
        if self.fits_no_node(ask) {
            fixes
                .iter_mut()
                .for_each(|fix| fix.text += " It will then still have to wait for room on a node.");
        }
        Blocker { holders: holders(self.context, self.tables, queue), fixes, ..blocker }
    }
}
