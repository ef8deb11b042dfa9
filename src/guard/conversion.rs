//! Keeps a guarded CRD's `spec.conversion` pointing at its webhook, with the right `caBundle`.

use std::rc::Rc;

use serde_json::json;
use troupe_actors::{Key, Needs, Plan, Reconciler, Resource, View};

use super::guarded::Guarded;
use super::namespace_policy;
use super::policy::{KEPT_BY, PolicyPair};
use crate::api::Problem;
use crate::api::document::Crd;
use crate::config;
use crate::module::{Installation, ModuleName, ModuleProblems, ensure};
use crate::util::json::merge_patch;
use crate::webhook::{CaBundle, CaBundleSource};

pub struct Conversions(pub Rc<Installation>);

impl Reconciler for Conversions {
    type Object = Crd;
    const NAME: &str = "guard-conversion";

    fn needs(&self, needs: &mut Needs<'_>) {
        CaBundleSource::needs(needs);
        PolicyPair::needs(needs.keys_of::<Guarded>().publish::<CaBundle>().publish::<ModuleProblems>());
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        let problem = self.ensure_conversion(key, view, &mut plan).err();
        ModuleProblems::report(&mut plan, view, ModuleName::Guard, format_args!("{key} {}", Self::NAME), problem);
        plan
    }
}

impl Conversions {
    fn ensure_conversion(&self, key: &Key, view: &View<'_>, plan: &mut Plan) -> Result<(), Problem> {
        let Some((Guarded { webhook: Some((endpoint, path)), .. }, crd)) = Guarded::find(view, key)? else {
            return Ok(());
        };
        // The binding records which installation guards the CRD. If there can be no binding, an annotation on the CRD
        // does.
        let (pair, id) = (
            namespace_policy::pair(view, &crd.spec.names.kind)?.filter(|_| crd.spec.scope == "Namespaced"),
            self.0.id(),
        );
        let owner = crd.metadata.annotation(KEPT_BY);
        match (&pair, owner) {
            (Some(pair), _) => namespace_policy::check_owner(pair, key, &self.0)?,
            (None, Some(other)) if other != id => {
                return Err(namespace_policy::conflict(
                    key,
                    format_args!("the installation {other}"),
                    format_args!("its annotation {KEPT_BY}"),
                ));
            }
            (None, _) => {}
        }
        let troupe_endpoint = (key.name() == config::CRD).then_some(endpoint);
        let source = match troupe_endpoint {
            Some(endpoint) => CaBundleSource::for_troupe(view, endpoint)?,
            None => endpoint.ca.map(|ca| CaBundleSource::find(view, ca, &endpoint.secret)).transpose()?,
        };
        let Some(mut update) = source.map(|source| source.update_for(&crd.metadata)) else { return Ok(()) };
        update.annotations.extend((pair.is_none() && owner.is_none()).then(|| (KEPT_BY.into(), id.into())));

        // If an injector writes the `caBundle`, the live value is used as the desired one, so that it stays out of the
        // patch.
        let live_bundle = crd.spec.conversion["webhook"]["clientConfig"]["caBundle"].as_str();
        let desired = endpoint.address.conversion(path, update.bundle.as_deref().or(live_bundle));
        let mut patch = json!({});
        if let Some(difference) = merge_patch(&crd.spec.conversion, &desired) {
            patch["spec"]["conversion"] = difference;
        }
        if !update.annotations.is_empty() {
            patch["metadata"]["annotations"] = update.annotations.into();
        }
        ensure::repair(plan, crd, patch);

        let (holder, ca_bundle) = (format!("{} {key}", Crd::KIND), CaBundle::new(live_bundle));
        let problem = update.bundle.is_none().then(|| ca_bundle.check(view, &holder, troupe_endpoint)).flatten();
        if troupe_endpoint.is_some() {
            plan.publish(Key::global(&holder), ca_bundle);
        }
        problem.map_or(Ok(()), Err)
    }
}
