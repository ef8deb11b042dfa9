//! The objects that define a Gateway's listeners: the Gateway itself, and its ListenerSets.

use troupe_actors::{Key, Kind, Needs, Object, Resource, View};

use crate::api::gateway::{AllowedRoutes, Gateway, Grants, Listener};
use crate::api::listener_set::ListenerSet;
use crate::gateway::resolve::namespaces;

pub struct ListenerOwner<'a> {
    pub kind: Kind,
    pub key: &'a Key,
    /// The object's listeners. This is empty for a ListenerSet that the Gateway does not allow.
    pub listeners: &'a [Listener],
    /// False for a ListenerSet that the Gateway's `allowedListeners` excludes.
    pub is_allowed: bool,
}

/// Declares what [`ListenerOwner`]'s methods read.
pub fn needs(needs: &mut Needs<'_>) {
    namespaces::needs(needs.watch::<ListenerSet>().index(&ListenerSet::BY_GATEWAY));
    needs.watch::<Grants<Gateway>>().watch::<Grants<ListenerSet>>();
}

impl<'a> ListenerOwner<'a> {
    /// The Gateway and its ListenerSets in order of precedence: the Gateway, and then the ListenerSets from oldest to
    /// newest.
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
        let gateway_owner =
            Self { kind: Gateway::KIND, key: &gateway.key, listeners: &gateway.spec.listeners, is_allowed: true };
        [gateway_owner].into_iter().chain(sets).collect()
    }

    pub fn is_set(&self) -> bool {
        self.kind == ListenerSet::KIND
    }

    /// A listener's current `allowedRoutes`. It is read from [`Grants`], so that revoking access works while the object
    /// is paused.
    pub fn allowed_routes(&self, view: &View<'a>, listener: &'a Listener) -> &'a AllowedRoutes {
        let current = match self.is_set() {
            true => view.get::<Grants<ListenerSet>>(self.key).and_then(|grants| grants.of(&listener.name)),
            false => view.get::<Grants<Gateway>>(self.key).and_then(|grants| grants.of(&listener.name)),
        };
        current.unwrap_or(&listener.allowed_routes)
    }

    /// The key under which values about one of this object's listeners are published.
    pub fn id_of(&self, listener: &Listener) -> Key {
        let kind = if self.is_set() { "/ListenerSet" } else { "" };
        self.key.sibling(&format!("{}{kind}/{}", self.key.name(), listener.name))
    }
}
