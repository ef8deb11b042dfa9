//! On one proxy, a hostname belongs to the namespace that claimed it first, until that namespace's last claim goes.
//!
//! This module decides what each object must do without, because it belongs to another namespace.

mod certificates;
mod claims;
mod decider;
mod frontends;
mod routes;

use std::collections::BTreeMap;

use troupe_actors::{Key, View};

use crate::gateway::ir::{Frontend, Restrictions, Unserved};
use decider::Decider;

pub use claims::Owners;
pub use decider::Claimants;
pub use routes::have_same_claims;

/// What has been denied to a data plane's objects. Only those that lose something have an entry.
#[derive(Default)]
pub struct Decisions {
    /// What each route must do without, by the route's id.
    pub restrictions: BTreeMap<Key, Restrictions>,
    /// Why traffic is lost, by the id of the route, listener or certificate.
    pub unserved: BTreeMap<Key, Unserved>,
}

impl Decisions {
    /// The ids about which `other` decides differently.
    pub fn differences<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a Key> {
        let ids = [self, other].into_iter().flat_map(|all| all.restrictions.keys().chain(all.unserved.keys()));
        ids.filter(|id| {
            (self.restrictions.get(id), self.unserved.get(id)) != (other.restrictions.get(id), other.unserved.get(id))
        })
    }
}

/// Decides every claim, starting from the `stored` owners. Returns the decisions, the frontends without what they are
/// denied, and the new owners.
pub fn decide(claimants: &Claimants<'_>, stored: &Owners, view: &View<'_>) -> (Decisions, Vec<Frontend>, Owners) {
    let mut decider = Decider::new(claimants, stored, view);
    claimants.frontends.iter().for_each(|frontend| decider.claim_for_frontend(frontend));
    claimants.routes.iter().for_each(|effective| decider.claim_for_route(effective));
    decider.claims.settle(stored, claimants.capabilities);

    let mut frontends: Vec<_> =
        claimants.frontends.iter().map(|frontend| decider.restrict_frontend(frontend)).collect();
    let restrictions = claimants.routes.iter().map(|effective| (&effective.id, decider.restrict_route(effective)));
    let restrictions = restrictions.filter(|(_, restrictions)| *restrictions != Restrictions::default());
    let restrictions = restrictions.map(|(id, restrictions)| (id.clone(), restrictions)).collect();
    decider.name_certificates(&mut frontends, &restrictions);
    let owners = decider.claims.owners();
    (Decisions { restrictions, unserved: decider.unserved }, frontends, owners)
}
