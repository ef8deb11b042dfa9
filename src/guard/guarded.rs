//! Which CRDs are guarded: troupe's own, and those in the settings.

use std::rc::Rc;

use troupe_actors::{Derived, Key, Needs, Object, Plan, Reconciler, View};

use crate::api::Problem;
use crate::api::document::{Crd, read};
use crate::config::{self, Conversion, GuardSettings, GuardedCrd, OperatorConfig, Section};
use crate::module::Installation;
use crate::module::admission::CONVERT_PATH;
use crate::webhook::{Endpoint, WebhookLocation};

/// How one CRD is guarded. Published under the CRD's key.
#[derive(PartialEq)]
pub struct Guarded {
    pub namespace: String,
    /// The conversion webhook, and its path.
    pub webhook: Option<(Endpoint, String)>,
}

impl Derived for Guarded {}

impl Guarded {
    /// The CRD at `key` and how it is guarded. `None` if it is not guarded, does not exist or is being deleted.
    pub fn find<'a>(view: &View<'a>, key: &Key) -> Result<Option<(&'a Self, &'a Object<Crd>)>, Problem> {
        let Some(guarded) = view.derived::<Self>(key) else { return Ok(None) };
        Ok(read::<Crd>(view, key)?.filter(|crd| !crd.meta.deleting).map(|crd| (guarded, crd)))
    }
}

pub struct GuardedCrds(pub Rc<Installation>);

impl Reconciler for GuardedCrds {
    type Object = OperatorConfig;
    const NAME: &str = "guard-roster";

    fn needs(&self, needs: &mut Needs<'_>) {
        needs.at_start(Key::new(&self.0.namespace, config::SINGLETON));
        needs.read::<GuardSettings>().read::<WebhookLocation>().publish::<Guarded>();
    }

    fn reconcile(&self, _: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        let troupe_endpoint = Endpoint::of(view);
        let webhook = troupe_endpoint.map(|endpoint| (endpoint.clone(), CONVERT_PATH.into()));
        plan.publish(Key::global(config::CRD), Guarded { namespace: self.0.namespace.clone(), webhook });

        let default_ca = troupe_endpoint.map_or(Some(self.0.ca.unwrap_or(config::Ca::Secret)), |endpoint| endpoint.ca);
        for GuardedCrd { name, namespace, conversion } in &GuardSettings::of(view).crds {
            let webhook = conversion.as_ref().map(|Conversion { service, port, path, ca, certificate }| {
                let mut endpoint =
                    Endpoint::behind(Key::new(namespace, service), port.map_or(443, u16::from), ca.or(default_ca));
                endpoint.secret = certificate.as_ref().map_or(endpoint.secret, |name| Key::new(namespace, name));
                (endpoint, path.to_string())
            });
            plan.publish(Key::global(name), Guarded { namespace: namespace.to_string(), webhook });
        }
        plan
    }
}
