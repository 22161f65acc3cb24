//! Why there is no room for a framework's task: reservations, quota, idle executors, or plain fullness.

use std::cmp::Reverse;

use super::agents::{self, is_within, reservations};
use super::answers::{ROLES, SLAVES, State};
use crate::model::Confidence::Proven;
use crate::model::{
    Admission, Blocker, Cap, Cause, Eligibility, Evidence, Fix, Job, Name, Node, Resource, Resources, System,
    words,
};

const MOST_SHOWN: usize = 5;

/// The agents, as one kind of framework with one size of task finds them.
pub struct Room<'a> {
    pub state: &'a State,
    pub nodes: &'a [Node],
    pub busy: &'a [Option<bool>],
    /// What each framework holds.
    pub jobs: &'a [Job],
    pub roles: &'a [Name],
    pub eligibility: &'a Eligibility,
    pub need: &'a Resources,
}

/// What the agents have to say to such a framework.
#[derive(Clone, Default)]
pub struct Verdict {
    pub blocker: Option<Blocker>,
    /// Agents on which its task fits, and how many of those are not wholly out on offer.
    pub fitting: Vec<usize>,
    pub unoffered: usize,
}

fn say(resource: &Resource, amount: i64) -> String {
    words::amount(System::Mesos, resource, amount)
}

pub fn say_size(resources: &Resources) -> String {
    let main =
        [Resource::Cpu, Resource::Memory].map(|resource| say(&resource, resources.get(&resource).max(0)));
    main.join(" and ")
}

/// One cap for each role that has a quota limit.
pub fn caps(state: &State) -> Vec<(Name, Cap)> {
    let quotas = state.roles.iter().flatten().filter_map(|role| Some((&role.name, role.quota.as_ref()?)));
    let cap = |role: Name, limit, used| Cap {
        cause: Cause::Quota,
        name: format!("the quota limit of role {role}"),
        limit,
        used,
        admission: Admission::Within,
        input: ROLES,
        raise: Box::new(move |resource, amount| {
            let text = format!(
                "Raise the quota limit of role {role} to {}, with UPDATE_QUOTA.",
                say(resource, amount)
            );
            let setting = crate::model::Terms::lower(&super::needs::TaskTerms, resource, amount);
            Fix { setting: setting.map(|setting| format!("limits.{setting}")), ..Fix::advice(text) }
        }),
    };
    quotas
        .filter(|(_, quota)| !quota.limit.0.0.is_empty())
        .map(|(role, quota)| {
            (role.clone(), cap(role.clone(), quota.limit.0.clone(), quota.consumed.0.clone()))
        })
        .collect()
}

/// For a framework whose needs are not known: a limit that leaves room for no task at all.
pub fn at_limit(cap: &Cap) -> Option<Blocker> {
    let resource = cap.refuses(&agents::any_task(), &cap.used)?;
    let (limit, used) = (say(&resource, cap.limit.get(&resource)?), say(&resource, cap.used.get(&resource)));
    let summary = format!("It can start no more tasks: {} is {limit}, with {used} in use.", cap.name);
    let advice = format!("Raise {} by what its tasks need, or end other work in that role.", cap.name);
    Some(Blocker::new(Cause::Quota, Proven, summary).resting_on([ROLES]).about(resource).advise(advice))
}

impl Room<'_> {
    /// `declared` says that the need is the framework's own, so that fit is judged with the other systems'.
    pub fn judge(&self, declared: bool) -> Verdict {
        let agents = self.state.slaves.as_deref().unwrap_or_default();
        let eligible = self.eligibility.nodes.iter().copied();
        let fitting: Vec<_> = eligible.filter(|node| self.need.fits_in(&self.free(*node))).collect();
        let unoffered =
            |node: &&usize| self.need.fits_in(&self.free(**node).less(&agents[**node].offered_resources.0));
        let blocker = match fitting.is_empty() {
            _ if self.eligibility.nodes.is_empty() => None,
            true => self.reserved().or_else(|| self.stranded()).or_else(|| (!declared).then(|| self.full())),
            false => self.held_for_quota(),
        };
        Verdict { blocker, unoffered: fitting.iter().filter(unoffered).count(), fitting }
    }

    fn free(&self, node: usize) -> Resources {
        let withheld = &self.eligibility.withheld;
        match withheld.binary_search_by_key(&node, |entry| entry.0) {
            Ok(at) => self.nodes[node].free().less(&withheld[at].1),
            Err(_) => self.nodes[node].free(),
        }
    }

    /// The first resource of which `room` has less than the need.
    fn short_in(&self, room: &Resources) -> Option<Resource> {
        self.need.iter().find(|(resource, need)| room.get(resource) < *need).map(|entry| entry.0)
    }

    fn is_ours(&self, role: &str) -> bool {
        self.roles.iter().any(|ours| is_within(ours, role))
    }

    fn reserved(&self) -> Option<Blocker> {
        let withheld = self.eligibility.withheld.iter().map(|entry| entry.0);
        let open: Vec<_> = withheld.filter(|node| self.need.fits_in(&self.nodes[*node].free())).collect();
        let first = *open.first()?;
        let others = reservations(&self.nodes[first]).iter().filter(|share| !self.is_ours(&share.pool));
        let others = words::list(&others.map(|share| &share.pool).collect::<Vec<_>>(), 3);
        let summary = format!(
            "There is room on {}, but it is reserved for {others}. On {}, {} are free, and {} of that are open to role {}.",
            words::count(open.len(), "agent"),
            self.nodes[first].name,
            say_size(&self.nodes[first].free()),
            say_size(&self.free(first)),
            words::list(self.roles, 3)
        );
        let blocker = Blocker::new(Cause::Quota, Proven, summary).resting_on([SLAVES]).advise(format!(
            "Run the framework in role {others}, or unreserve what that role does not need."
        ));
        let nodes = open.into_iter().take(MOST_SHOWN).collect();
        Some(Blocker { resource: self.short_in(&self.free(first)), nodes, ..blocker })
    }

    /// The allocator keeps back enough to meet every other role's unused guarantee.
    fn held_for_quota(&self) -> Option<Blocker> {
        let (mut kept, mut kept_for) = (Resources::default(), Vec::new());
        for role in self.state.roles.iter().flatten().filter(|role| !role.name.contains('/')) {
            let Some(quota) = &role.quota else { continue };
            let unused: Resources =
                quota.guarantee.0.less(&quota.consumed.0).iter().filter(|entry| entry.1 > 0).collect();
            if unused.is_empty() {
                continue;
            } else if self.is_ours(&role.name) {
                return None;
            }
            kept += &unused;
            kept_for.push(&role.name);
        }
        let mut free = Resources::default();
        self.eligibility.nodes.iter().filter(|_| !kept.is_empty()).for_each(|node| free += &self.free(*node));
        let resource = self.short_in(&free.less(&kept)).filter(|resource| kept.get(resource) > 0)?;
        let kept_for = words::list(&kept_for, 3);
        let summary = format!(
            "The agents have {} free, but the master keeps back {} for the unused quota guarantee of {kept_for}.",
            say(&resource, free.get(&resource)),
            say(&resource, kept.get(&resource))
        );
        let advice = format!(
            "Lower the quota guarantee of {kept_for} by what this framework's tasks need, or add agents."
        );
        Some(Blocker::new(Cause::Quota, Proven, summary).resting_on([ROLES]).about(resource).advise(advice))
    }

    /// No task runs on any agent that could serve it, and yet none has room.
    pub fn stranded(&self) -> Option<Blocker> {
        let large_enough = |node: &&usize| self.need.fits_in(&self.nodes[**node].allocatable);
        let could_serve: Vec<_> = self.eligibility.nodes.iter().filter(large_enough).copied().collect();
        let idle = |node: &usize| self.busy[*node] == Some(false) && !self.nodes[*node].held.is_empty();
        let resource =
            self.short_in(&self.free(*could_serve.first()?)).filter(|_| could_serve.iter().all(idle))?;
        let other = if resource == Resource::Cpu { Resource::Memory } else { Resource::Cpu };
        let unused = could_serve
            .iter()
            .fold(0i64, |sum, node| sum.saturating_add(self.free(*node).get(&other).max(0)));
        if unused < agents::any_task().get(&other) {
            return None;
        }
        let blocker = self.blame(Cause::StrandedResources, could_serve, &resource);
        let most = self.free(blocker.nodes[0]).get(&resource).max(0);
        let holder = blocker.holders.first().map_or("another framework", |holder| &self.jobs[holder.0].name);
        let summary = format!(
            "Idle executors leave at most {} free on any agent, so no task can start, while {} sit unused. None runs, so nothing will give the room back.",
            say(&resource, most),
            say(&other, unused)
        );
        Some(Blocker { summary, ..blocker }.advise(format!(
            "Stop the idle executors of {holder}, or run it again with smaller ones. Stopping them loses what they have cached."
        )))
    }

    fn full(&self) -> Blocker {
        let first = self.free(self.eligibility.nodes[0]);
        let resource = self.short_in(&first).unwrap_or(Resource::Memory);
        let blocker = self.blame(Cause::ClusterFull, self.eligibility.nodes.clone(), &resource);
        let summary = format!(
            "No agent has room for any task: the roomiest has {} free. It can start when other work ends.",
            say_size(&self.free(blocker.nodes[0]))
        );
        Blocker { summary, ..blocker }
            .advise("Add an agent, or ask whether the holders still need what they have.")
    }

    /// A blocker that shows the roomiest of `nodes` and the largest holders of `resource`.
    fn blame(&self, cause: Cause, mut nodes: Vec<usize>, resource: &Resource) -> Blocker {
        let evidence = vec![Evidence::derived(format!(
            "This holds on {}: every one that could serve it.",
            words::count(nodes.len(), "agent")
        ))];
        nodes.sort_by_cached_key(|node| Reverse(self.free(*node).get(resource)));
        nodes.truncate(MOST_SHOWN);
        let held =
            self.jobs.iter().map(|job| job.holdings.iter().map(|held| &held.resources).sum::<Resources>());
        let mut holders: Vec<_> = held.enumerate().filter(|(_, held)| held.get(resource) > 0).collect();
        holders.sort_by_key(|(_, held)| Reverse(held.get(resource)));
        holders.truncate(MOST_SHOWN);
        Blocker { nodes, holders, evidence, ..Blocker::new(cause, Proven, "").about(resource.clone()) }
    }
}
