//! The outcome of a pass over a data plane's claims.

use std::collections::BTreeMap;

use troupe_actors::Key;

use crate::gateway::ir::{Restrictions, Unserved};

/// What has been denied to a data plane's objects. Only those that lose something have an entry.
#[derive(Default)]
pub struct Decisions {
    /// What each route must do without, by the route's id.
    pub restrictions: BTreeMap<Key, Restrictions>,
    /// Why traffic is lost, by the id of the route, listener or certificate.
    pub unserved: BTreeMap<Key, Unserved>,
    /// The namespaces that have a route with a wildcard or no hostname, each with the Gateway that it claims through.
    pub wide_claimants: Vec<(Box<str>, Option<Key>)>,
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
