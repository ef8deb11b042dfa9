//! Those who have listeners on a Gateway: itself, and its ListenerSets.

use troupe_actors::{Key, Kind, Needs, Object, Resource, View};

use crate::api::gateway::{AllowedRoutes, Gateway, Grants, Listener};
use crate::api::listener_set::ListenerSet;
use crate::gateway::resolve::namespaces;

pub struct ListenerOwner<'a> {
    pub kind: Kind,
    pub key: &'a Key,
    /// None if the Gateway does not let it in.
    pub listeners: &'a [Listener],
    pub is_allowed: bool,
}

/// Declares what [`ListenerOwner`]'s methods read.
pub fn needs(needs: &mut Needs<'_>) {
    namespaces::needs(needs.watch::<ListenerSet>().index(&ListenerSet::BY_GATEWAY));
    needs.watch::<Grants<Gateway>>().watch::<Grants<ListenerSet>>();
}

impl<'a> ListenerOwner<'a> {
    /// In order of precedence: the Gateway, and then the oldest set first.
    pub fn all(view: &View<'a>, gateway: &'a Object<Gateway>) -> Vec<Self> {
        let mut sets: Vec<_> = view.find(&ListenerSet::BY_GATEWAY, &gateway.key).collect();
        sets.retain(|(key, _)| namespaces::admits(view, key));
        sets.sort_by_key(|(_, set)| set.meta.created);
        let allowed = view.get::<Grants<Gateway>>(&gateway.key).map(|grants| grants.of_sets());
        let sets = sets.into_iter().map(|(key, set)| {
            let is_allowed =
                allowed.as_ref().is_some_and(|from| namespaces::allows(view, from, &gateway.key, key.namespace()));
            Self {
                kind: ListenerSet::KIND,
                key,
                listeners: if is_allowed { &set.spec.listeners } else { &[] },
                is_allowed,
            }
        });
        let own = Self { kind: Gateway::KIND, key: &gateway.key, listeners: &gateway.spec.listeners, is_allowed: true };
        [own].into_iter().chain(sets).collect()
    }

    pub fn is_set(&self) -> bool {
        self.kind == ListenerSet::KIND
    }

    pub fn allowed_routes(&self, view: &View<'a>, listener: &'a Listener) -> &'a AllowedRoutes {
        let current = match self.is_set() {
            true => view.get::<Grants<ListenerSet>>(self.key).and_then(|grants| grants.of(&listener.name)),
            false => view.get::<Grants<Gateway>>(self.key).and_then(|grants| grants.of(&listener.name)),
        };
        current.unwrap_or(&listener.allowed_routes)
    }

    /// The key of the facts about one of its listeners.
    pub fn id_of(&self, listener: &Listener) -> Key {
        let kind = if self.is_set() { "/ListenerSet" } else { "" };
        self.key.sibling(&format!("{}{kind}/{}", self.key.name(), listener.name))
    }
}
