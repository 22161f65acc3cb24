//! Who stands ahead of whom for one partition, and whose ask stops those behind it.
//!
//! Capacity tries the applications of a leaf in order. At the first ask that is larger than the leaf's room it
//! stops, and it also keeps that room from the queues that it tries later. Nothing in the answers says so, so
//! one pass of the scheduler is played here.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::limits::{Limits, lesser};
use super::member::{Member, Stage};
use super::users::UserLimit;
use crate::fit::{fits_in, shortage};
use crate::model::{Name, Resource, Resources};

/// What the applications ahead of one in its leaf will be given first, if a limit is raised.
#[derive(Clone, Default)]
pub struct Ahead {
    pub containers: Resources,
    /// Masters that have yet to be activated.
    pub masters: Resources,
    /// The memory in each of those that is its own user's.
    pub users_containers: i64,
    pub users_masters: i64,
}

/// An ask that is too large for its queue's room, and so stops others.
#[derive(Clone)]
pub struct Head {
    /// An index into the members.
    pub member: usize,
    pub size: Resources,
    pub room: Resources,
    /// The queue whose maximum leaves only that room. The root's is the partition.
    pub bound_by: usize,
}

#[derive(Default)]
pub struct Standing {
    pub ahead: Ahead,
    /// An index into the line's heads. Set only if its own ask would otherwise be within its queue's room.
    pub stopped_by: Option<usize>,
    /// Its user is past a limit in the leaf.
    pub is_user_limited: bool,
    /// Others in its leaf are tried after it.
    pub is_followed: bool,
    /// The memory that is kept for it, if it is a head.
    kept: i64,
}

#[derive(Default)]
pub struct Line {
    /// Indexes of the members that ask in this partition, ascending, and the standing of each.
    asking: Vec<usize>,
    standings: Vec<Standing>,
    pub heads: Vec<Head>,
    /// The memory that is kept for all of those.
    kept: i64,
    /// Indexes into `asking`, by leaf and in the order in which they are tried.
    by_leaf: HashMap<usize, Vec<usize>>,
    /// For each queue: the first two members whose asks are too large for the room that its maximum leaves.
    too_large: HashMap<usize, Vec<usize>>,
}

/// The room that a queue is offered in a pass.
#[derive(Clone)]
struct Offer {
    /// By the maximums alone, and the queue that sets it.
    room: Resources,
    bound_by: usize,
    /// Less what is kept for a head that came earlier, and that head.
    net: Resources,
    kept_for: Option<usize>,
}

/// Each partition in which something is asked for.
pub fn lines(limits: &Limits, members: &[Member]) -> HashMap<Name, Line> {
    let mut lines: HashMap<Name, Line> = HashMap::default();
    for (at, (member, leaf)) in
        members.iter().enumerate().filter_map(|(at, each)| Some((at, (each, each.leaf?))))
    {
        for request in &member.app.resource_requests {
            let line = lines.entry(member.partition_of(request).clone()).or_default();
            if line.asking.last() != Some(&at) {
                line.by_leaf.entry(leaf).or_default().push(line.asking.len());
                line.asking.push(at);
            }
        }
    }
    for (partition, line) in &mut lines {
        let mut pass = Pass { limits, members, partition, line };
        pass.put_in_order();
        if let Some(room) = limits.spare(0, partition).filter(|_| !limits.tree.is_fair) {
            pass.offer(0, Offer { net: room.clone(), room, bound_by: 0, kept_for: None });
        }
    }
    lines
}

impl Line {
    /// `member` is an index into the members.
    pub fn standing(&self, member: usize) -> Option<&Standing> {
        self.standings.get(self.asking.binary_search(&member).ok()?)
    }

    /// Whether another application's large ask may take, or stop it from using, room that `member` is given.
    /// `queues` are its leaf and the ancestors of that.
    pub fn is_contested_for(&self, member: usize, queues: impl Iterator<Item = usize>) -> bool {
        let mut rivals = queues.filter_map(|queue| self.too_large.get(&queue)).flatten();
        rivals.any(|other| *other != member)
    }

    /// The memory that the heads of other leaves may keep from `member`, whatever its own queues allow.
    pub fn kept_from(&self, member: usize) -> i64 {
        self.kept.saturating_sub(self.standing(member).map_or(0, |standing| standing.kept))
    }
}

struct Pass<'a> {
    limits: &'a Limits,
    members: &'a [Member<'a>],
    partition: &'a str,
    line: &'a mut Line,
}

impl Pass<'_> {
    fn put_in_order(&mut self) {
        let (limits, members, partition) = (self.limits, self.members, self.partition);
        let Line { asking, standings, by_leaf, .. } = &mut *self.line;
        standings.resize_with(asking.len(), Standing::default);
        for (leaf, waiting) in by_leaf {
            let ordering = &limits.tree[*leaf].queue.ordering;
            let by_use = ordering.eq_ignore_ascii_case("fair") || ordering.eq_ignore_ascii_case("drf");
            waiting.sort_by_cached_key(|at| {
                let app = members[asking[*at]].app;
                let rank = if by_use {
                    app.allocated_mb.whole()
                } else {
                    app.priority.whole().map(i64::saturating_neg)
                };
                (rank, app.started_time.whole(), &app.id.0)
            });

            // Those that a user limit holds take nothing from other users.
            let (mut of_all, mut by_user) = (Ahead::default(), HashMap::<&str, (bool, Ahead)>::default());
            for (at, member) in waiting.iter().map(|at| (*at, &members[asking[*at]])) {
                let (is_user_limited, of_user) = by_user.entry(&member.app.user).or_insert_with(|| {
                    let limit = UserLimit::new(limits, *leaf, partition, &member.app.user);
                    (
                        limit.is_some_and(|limit| limit.is_past_ceiling() || limit.is_past_share()),
                        Ahead::default(),
                    )
                });
                let mut ahead = of_all.clone();
                if *is_user_limited {
                    ahead.containers += &of_user.containers;
                }
                ahead.users_containers = of_user.containers.get(&Resource::Memory);
                ahead.users_masters = of_user.masters.get(&Resource::Memory);
                standings[at] = Standing {
                    ahead,
                    is_user_limited: *is_user_limited,
                    is_followed: waiting.last() != Some(&at),
                    ..Standing::default()
                };

                for request in member.requests_in(partition) {
                    let wanted = limits.rules.counted(&request.in_all());
                    if member.stage != Stage::Active {
                        of_all.masters += &wanted;
                        of_user.masters += &wanted;
                        continue;
                    } else if !*is_user_limited {
                        of_all.containers += &wanted;
                    }
                    of_user.containers += &wanted;
                }
            }
        }
    }

    /// Returns the room that is kept for a head under `queue`, and that head.
    fn offer(&mut self, queue: usize, mut offer: Offer) -> Option<(Resources, usize)> {
        let (limits, partition) = (self.limits, self.partition);
        // What a parent offers is rounded down, and what a queue's own maximum leaves is not.
        (offer.room, offer.net) =
            (limits.rules.rounded_down(&offer.room), limits.rules.rounded_down(&offer.net));
        if let Some(spare) = limits.spare(queue, partition) {
            if limits.own_maximum(queue, partition).is_some() && shortage(&offer.room, &spare).is_some() {
                offer.bound_by = queue;
            }
            (offer.room, offer.net) = (lesser(&offer.room, &spare), lesser(&offer.net, &spare));
        }
        if limits.tree[queue].children.is_empty() {
            return self.try_applications(queue, &offer).map(|head| (offer.net, head));
        }
        let mut kept: Option<(Resources, usize)> = None;
        for child in self.least_served_first(queue) {
            if let Some((room, head)) = self.offer(child, offer.clone()) {
                let room = room.positive();
                offer.net -= &room;
                offer.kept_for = offer.kept_for.or(Some(head));
                kept.get_or_insert((Resources::default(), head)).0 += &room;
            }
        }
        kept
    }

    fn least_served_first(&self, parent: usize) -> Vec<usize> {
        let mut children = self.limits.tree[parent].children.clone();
        children.sort_by_cached_key(|child| {
            let memory = |size: Resources| i128::from(size.get(&Resource::Memory));
            let guarantee = self.limits.guarantee(*child, self.partition).map_or(0, memory);
            let used = memory(self.limits.used(*child, self.partition));
            (guarantee == 0, (used << 20) / guarantee.max(1), Reverse(guarantee))
        });
        children
    }

    /// Returns the head at which the leaf stops, if it does.
    fn try_applications(&mut self, leaf: usize, offer: &Offer) -> Option<usize> {
        let (line, mut head) = (&mut *self.line, None);
        // A leaf with no room at all is passed over before any application is tried.
        let has_room = offer.room.get(&Resource::Memory) > 0;
        for place in line.by_leaf.get(&leaf)? {
            let (at, standing) = (line.asking[*place], &mut line.standings[*place]);
            let member = &self.members[at];
            let (Some(request), Stage::Active) = (member.requests_in(self.partition).next(), member.stage)
            else {
                continue;
            };
            let size = self.limits.rules.counted(&request.capability.0);
            if member.has_reserved(&size) {
                continue;
            } else if fits_in(&size, &offer.room) {
                let is_kept_out = !fits_in(&size, &offer.net);
                standing.stopped_by = head.or(offer.kept_for.filter(|_| is_kept_out));
                head = head.or(standing.stopped_by.filter(|_| !standing.is_user_limited));
            } else if !standing.is_user_limited {
                let too_large = line.too_large.entry(offer.bound_by).or_default();
                too_large.extend((too_large.len() < 2).then_some(at));
                if has_room && head.is_none() {
                    head = Some(line.heads.len());
                    standing.kept = offer.room.get(&Resource::Memory);
                    line.kept = line.kept.saturating_add(standing.kept);
                    line.heads.push(Head {
                        member: at,
                        size,
                        room: offer.room.clone(),
                        bound_by: offer.bound_by,
                    });
                }
            }
        }
        head
    }
}
