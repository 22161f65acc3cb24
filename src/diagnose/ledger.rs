//! Who holds what, and the questions that many jobs ask of it. Each is answered once per
//! distinct ask, not once per pod.

use std::cell::{OnceCell, RefCell};
use std::cmp::Reverse;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;
use jiff::Timestamp;

use super::fit::Fit;
use crate::model::{
    Ask, Blocker, Cause, Demand, Eligibility, Holding, Job, Name, Place, Resource, Resources, Role, Snapshot,
};

const MOST_HOLDERS: usize = 5;

/// Jobs, by index, with what each holds.
pub type Holders = Vec<(usize, Resources)>;
/// Keyed by an eligibility's address, which is shared by all asks that it serves.
type Memo<K, V> = RefCell<HashMap<(*const Eligibility, K), V>>;

pub struct Ledger<'a> {
    pub snapshot: &'a Snapshot,
    pub free: Vec<Resources>,
    /// Each node's room with only its permanent residents.
    pub empty: Vec<Resources>,
    fits: Memo<Resources, Rc<Fit>>,
    holders: Memo<Resource, Holders>,
    pools: Memo<(), Option<Name>>,
    /// The latest first.
    grants: OnceCell<Vec<(Grant, &'a Place, &'a Job)>>,
}

#[derive(Clone, Copy)]
pub struct Grant {
    pub granted: Timestamp,
    pub asked: Timestamp,
}

impl<'a> Ledger<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        let mut empty: Vec<_> = snapshot.nodes.iter().map(|node| node.allocatable.clone()).collect();
        let holdings = snapshot.jobs.iter().flat_map(|job| &job.holdings);
        deduct(&mut empty, holdings.filter(|holding| holding.role == Role::Resident));
        let free = snapshot.nodes.iter().map(|node| node.free()).collect();
        Self {
            snapshot,
            free,
            empty,
            fits: Memo::default(),
            holders: Memo::default(),
            pools: Memo::default(),
            grants: OnceCell::new(),
        }
    }

    pub fn fit(&self, ask: &Ask) -> Rc<Fit> {
        let key = (Arc::as_ptr(&ask.eligibility), ask.resources.clone());
        let compute = || Rc::new(Fit::new(&ask.resources, &ask.eligibility, &self.free, &self.empty));
        self.fits.borrow_mut().entry(key).or_insert_with(compute).clone()
    }

    /// The pool with most of the nodes that `ask` may use. It labels an alert, so it must not
    /// follow the free room or the health of nodes.
    pub fn pool(&self, ask: &Ask) -> Option<Name> {
        let compute = || {
            let mut sizes: HashMap<&Name, usize> = HashMap::default();
            for node in ask.eligibility.nodes.iter().chain(&ask.eligibility.unusable) {
                *sizes.entry(&self.snapshot.nodes[*node].pool).or_default() += 1;
            }
            sizes.into_iter().max_by_key(|(pool, size)| (*size, Reverse(*pool))).map(|entry| entry.0.clone())
        };
        self.pools.borrow_mut().entry((Arc::as_ptr(&ask.eligibility), ())).or_insert_with(compute).clone()
    }

    /// The jobs that hold most of `resource` on the nodes that `ask` may use.
    pub fn holders_on_nodes(&self, ask: &Ask, resource: &Resource) -> Holders {
        let compute = || {
            let mut eligible = vec![false; self.free.len()];
            ask.eligibility.nodes.iter().for_each(|node| eligible[*node] = true);
            self.largest(resource, |_, holding| {
                holding.role != Role::Resident
                    && holding
                        .place
                        .node()
                        .map_or_else(|| self.may_be_on(ask, &holding.place), |node| eligible[node])
            })
        };
        let key = (Arc::as_ptr(&ask.eligibility), resource.clone());
        self.holders.borrow_mut().entry(key).or_insert_with(compute).clone()
    }

    pub fn holders_under_cap(&self, cap: usize, resource: &Resource) -> Holders {
        let masters_only = self.snapshot.caps[cap].cause == Cause::AmLimit;
        self.largest(resource, |job, holding| {
            job.caps.contains(&cap)
                && (!masters_only || matches!(holding.role, Role::Coordinator | Role::Launcher))
        })
    }

    fn largest(&self, resource: &Resource, counts: impl Fn(&Job, &Holding) -> bool) -> Holders {
        let jobs = &self.snapshot.jobs;
        let counted = |at: usize| {
            let (job, counts) = (&jobs[at], &counts);
            job.holdings.iter().filter(move |holding| counts(job, holding)).map(|holding| &holding.resources)
        };
        let amount = |at| counted(at).fold(0i64, |sum, held| sum.saturating_add(held.get(resource)));
        let mut ranked: Vec<_> =
            (0..jobs.len()).map(|at| (Reverse(amount(at)), at)).filter(|e| e.0.0 > 0).collect();
        ranked.sort_unstable();
        ranked.into_iter().take(MOST_HOLDERS).map(|(_, at)| (at, counted(at).sum())).collect()
    }

    /// The latest grant to anything that joined the same queue no later than this job did.
    pub fn last_grant_ahead(&self, ask: &Ask, blocker: &Blocker, demand: &Demand) -> Option<Grant> {
        let place = demand.queued.or(demand.since)?;
        let by_cap = matches!(blocker.cause, Cause::Quota | Cause::AmLimit);
        let caps = &self.snapshot.caps;
        let refusing = |cap: &&usize| caps[**cap].refuses(&ask.resources, &caps[**cap].used).is_some();
        let refusing: Vec<_> = ask.caps.iter().filter(refusing).collect();
        let same_queue = |place: &Place, job: &Job| match place {
            Place::Node(_) | Place::Unknown if by_cap => refusing.iter().any(|cap| job.caps.contains(cap)),
            _ => self.may_be_on(ask, place) && (!by_cap || refusing.iter().any(|cap| job.caps.contains(cap))),
        };
        let recent =
            self.grants.get_or_init(|| self.list_grants()).iter().take_while(|entry| entry.0.granted > place);
        recent
            .filter(|entry| entry.0.asked <= place)
            .find(|entry| same_queue(entry.1, entry.2))
            .map(|entry| entry.0)
    }

    fn may_be_on(&self, ask: &Ask, place: &Place) -> bool {
        match place {
            Place::Node(node) => ask.eligibility.nodes.binary_search(node).is_ok(),
            Place::Pool(pool) => {
                ask.eligibility.nodes.iter().any(|node| self.snapshot.nodes[*node].pool == *pool)
            }
            Place::Unknown => true,
        }
    }

    fn list_grants(&self) -> Vec<(Grant, &'a Place, &'a Job)> {
        let holdings =
            self.snapshot.jobs.iter().flat_map(|job| job.holdings.iter().map(move |held| (job, held)));
        let mut grants: Vec<_> = holdings
            .filter(|(_, held)| held.role != Role::Resident)
            .filter_map(|(job, held)| {
                Some((Grant { granted: held.granted?, asked: held.asked? }, &held.place, job))
            })
            // What was granted at once never queued, so it was ahead of nobody who did.
            .filter(|(grant, ..)| grant.granted > grant.asked)
            .collect();
        grants.sort_unstable_by_key(|(grant, ..)| Reverse(grant.granted));
        grants
    }
}

/// Takes holdings out of the room of the nodes that they are on.
pub fn deduct<'a>(room: &mut [Resources], holdings: impl Iterator<Item = &'a Holding>) {
    for holding in holdings {
        if let Place::Node(node) = holding.place {
            room[node] -= &holding.resources;
        }
    }
}
