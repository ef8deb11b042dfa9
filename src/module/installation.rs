//! One installation of troupe: where it is, and the names of what belongs to it.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use reqwest::Url;
use troupe_actors::{Key, Pod};
use troupe_observability::Health;

use crate::config::{Ca, Spec};

#[derive(Clone)]
pub struct Installation {
    pub namespace: String,
    /// Its Lease's.
    pub name: String,
    pub pod: Option<Pod>,
    /// The webhooks' Service, if it was given.
    pub service: Option<String>,
    pub url: Option<Url>,
    /// Absent if it is to be detected.
    pub ca: Option<Ca>,
    pub under_olm: bool,
    /// Otherwise somebody else does, on their own terms.
    pub registers_webhooks: bool,
    pub health: Health,
    /// The settings that it was started with.
    pub base: Spec,
    /// What its modules may write, as API groups and resources.
    pub writes: BTreeSet<(&'static str, String)>,
    /// Set by the guard, for the webhooks' thread, while the cluster has no admission policies.
    pub lacks_policies: Arc<AtomicBool>,
}

impl Installation {
    pub fn new(namespace: String, name: String) -> Self {
        Self {
            namespace,
            name,
            pod: None,
            service: None,
            url: None,
            ca: None,
            under_olm: false,
            registers_webhooks: true,
            health: Health::default(),
            base: Spec::default(),
            writes: BTreeSet::new(),
            lacks_policies: Arc::default(),
        }
    }

    /// The name of its cluster-scoped objects, which tells it from every other installation.
    pub fn id(&self) -> String {
        format!("{}.{}", self.name, self.namespace)
    }

    /// The ClusterRole that the chart has only while it wants some `part`, such as the guard.
    pub fn gc_owner_role(&self, part: &str) -> Key {
        Key::global(&format!("{}.{part}", self.id()))
    }

    /// The webhooks' Service, unless OLM has named it.
    pub fn service(&self) -> Key {
        Key::new(&self.namespace, self.service.as_ref().unwrap_or(&self.name))
    }

    #[cfg(test)]
    pub fn named(namespace: &str, name: &str) -> Self {
        Self::new(namespace.into(), name.into())
    }
}
