//! The difference between two snapshots of a data plane, which is all that has to be translated again.

use std::collections::BTreeSet;
use std::sync::Arc;

use imbl::OrdMap;
use imbl::ordmap::DiffItem;
use troupe_actors::Key;

use super::config::Config;
use super::effective::EffectiveRoute;
use super::service_port::ServicePort;

#[derive(Default)]
pub struct Changes {
    /// Says that something has changed which every route depends on. The other fields then list all of the new
    /// snapshot, and whatever was made from the old one must be discarded.
    pub is_reset: bool,
    /// The ids of the routes that were added, changed or removed.
    pub routes: Vec<Key>,
    /// The virtual hosts on which those routes are or were served.
    pub virtual_hosts: BTreeSet<Arc<str>>,
    /// Whether any of those routes takes or took TCP, UDP or TLS connections.
    pub streams: bool,
    pub frontends: bool,
    pub extensions: bool,
    /// Whether any policy in the cluster has changed. The routes that have it are among `routes`.
    pub policies: bool,
    /// The Service ports whose endpoints have changed.
    pub endpoints: Vec<ServicePort>,
}

impl Changes {
    /// `old` is `None` before the first snapshot.
    pub fn between(old: Option<&Config>, new: &Config) -> Self {
        let is_comparable = |old: &&Config| {
            Arc::ptr_eq(&old.data_plane, &new.data_plane) && Arc::ptr_eq(&old.listeners, &new.listeners)
        };
        let Some(old) = old.filter(is_comparable) else {
            let everything = Self {
                is_reset: true,
                streams: true,
                frontends: true,
                extensions: true,
                policies: true,
                ..Self::default()
            };
            return everything.with_routes(&OrdMap::new(), new);
        };
        let changes = Self {
            frontends: !Arc::ptr_eq(&old.frontends, &new.frontends),
            extensions: !Arc::ptr_eq(&old.extensions, &new.extensions),
            policies: !old.policies.ptr_eq(&new.policies),
            endpoints: differences(&old.endpoints, &new.endpoints).map(|(target, _)| target.clone()).collect(),
            ..Self::default()
        };
        changes.with_routes(&old.routes.by_id, new)
    }

    pub fn is_empty(&self) -> bool {
        !self.frontends && !self.extensions && !self.policies && self.routes.is_empty() && self.endpoints.is_empty()
    }

    fn with_routes(mut self, old: &OrdMap<Key, Arc<EffectiveRoute>>, new: &Config) -> Self {
        for (id, versions) in differences(old, &new.routes.by_id) {
            self.routes.push(id.clone());
            for effective in versions.into_iter().flatten() {
                self.virtual_hosts.extend(effective.virtual_hosts().into_iter().map(|(host, _)| host.into()));
                self.streams |= effective.stream_bindings().next().is_some();
            }
        }
        self
    }
}

/// The keys at which two maps differ, each with its old and its new value. It skips what the maps share.
pub fn differences<'a, K: Ord, V: PartialEq>(
    old: &'a OrdMap<K, V>,
    new: &'a OrdMap<K, V>,
) -> impl Iterator<Item = (&'a K, [Option<&'a V>; 2])> {
    old.diff(new).map(|difference| match difference {
        DiffItem::Add(key, new) => (key, [None, Some(new)]),
        DiffItem::Update { old: (key, old), new: (_, new) } => (key, [Some(old), Some(new)]),
        DiffItem::Remove(key, old) => (key, [Some(old), None]),
    })
}
