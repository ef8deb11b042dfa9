//! One installation of troupe: where it is, and the names of what belongs to it.

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use reqwest::Url;
use troupe_actors::{Key, Pod};
use troupe_observability::Health;

use crate::config::{Ca, Spec};

#[derive(Clone)]
pub struct Installation {
    pub namespace: String,
    /// The name of the installation's Lease.
    pub name: String,
    pub pod: Option<Pod>,
    /// The name of the webhooks' Service, if a flag set it.
    pub service: Option<String>,
    pub url: Option<Url>,
    /// Who issues the webhooks' certificate. `None` means that it is detected.
    pub ca: Option<Ca>,
    pub under_olm: bool,
    /// Where proxies that subscribe to their configuration are served, if anywhere.
    pub xds_address: Option<SocketAddr>,
    /// Where they find that, if a flag set it.
    pub xds_url: Option<Url>,
    /// False if something else registers the webhooks, with its own selectors and failure policy.
    pub registers_webhooks: bool,
    pub health: Health,
    /// The settings from the command line, before the OperatorConfig is applied.
    pub base: Spec,
    /// The API groups and resources that the running modules may write. The fence matches these.
    pub writes: BTreeSet<(&'static str, String)>,
    /// True while the cluster has no admission policies. The guard sets it, and a webhook reads it on the server's
    /// thread.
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
            xds_address: None,
            xds_url: None,
            registers_webhooks: true,
            health: Health::default(),
            base: Spec::default(),
            writes: BTreeSet::new(),
            lacks_policies: Arc::default(),
        }
    }

    /// `NAME.NAMESPACE`, which is unique in the cluster, and names the installation's cluster-scoped objects.
    pub fn id(&self) -> String {
        format!("{}.{}", self.name, self.namespace)
    }

    /// The ClusterRole that the chart creates only while `part`, such as the guard, is switched on.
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
