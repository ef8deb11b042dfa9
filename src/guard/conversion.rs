//! Keeps a guarded CRD's conversion webhook wired.

use std::rc::Rc;

use serde_json::json;
use troupe_actors::{Key, Needs, Plan, Reconciler, Resource, View};

use super::guarded::Guarded;
use super::namespace_policy;
use super::policy::{KEPT_BY, Pair};
use crate::api::Problem;
use crate::api::document::Crd;
use crate::config;
use crate::module::{Installation, ModuleName, ModuleProblems, ensure};
use crate::util::json::merge_patch;
use crate::webhook::{CaBundle, Trust};

pub struct Conversions(pub Rc<Installation>);

impl Reconciler for Conversions {
    type Object = Crd;
    const NAME: &str = "guard-conversion";

    fn needs(&self, needs: &mut Needs<'_>) {
        Trust::needs(needs);
        Pair::needs(needs.keys_of::<Guarded>().publish::<CaBundle>().publish::<ModuleProblems>());
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        let problem = self.wire(key, view, &mut plan).err();
        ModuleProblems::report(&mut plan, view, ModuleName::Guard, format_args!("{key} {}", Self::NAME), problem);
        plan
    }
}

impl Conversions {
    fn wire(&self, key: &Key, view: &View<'_>, plan: &mut Plan) -> Result<(), Problem> {
        let Some((Guarded { webhook: Some((endpoint, path)), .. }, crd)) = Guarded::find(view, key)? else {
            return Ok(());
        };
        // Where there can be no binding to say whose the CRD is, an annotation does.
        let (pair, id) = (
            namespace_policy::pair(view, &crd.spec.names.kind)?.filter(|_| crd.spec.scope == "Namespaced"),
            self.0.id(),
        );
        let keeper = crd.metadata.annotation(KEPT_BY);
        match (&pair, keeper) {
            (Some(pair), _) => namespace_policy::check_keeper(pair, key, &self.0)?,
            (None, Some(other)) if other != id => {
                return Err(namespace_policy::clash(
                    key,
                    format_args!("the installation {other}"),
                    format_args!("its annotation {KEPT_BY}"),
                ));
            }
            (None, _) => {}
        }
        let own = (key.name() == config::CRD).then_some(endpoint);
        let trust = match own {
            Some(endpoint) => Trust::own(view, endpoint)?,
            None => endpoint.ca.map(|ca| Trust::find(view, ca, &endpoint.secret)).transpose()?,
        };
        let Some(mut wiring) = trust.map(|trust| trust.wiring(&crd.metadata)) else { return Ok(()) };
        wiring.annotations.extend((pair.is_none() && keeper.is_none()).then(|| (KEPT_BY.into(), id.into())));

        // Another writer's bundle compares equal, and so stays out of the patch.
        let live_bundle = crd.spec.conversion["webhook"]["clientConfig"]["caBundle"].as_str();
        let wanted = endpoint.address.conversion(path, wiring.bundle.as_deref().or(live_bundle));
        let mut patch = json!({});
        if let Some(difference) = merge_patch(&crd.spec.conversion, &wanted) {
            patch["spec"]["conversion"] = difference;
        }
        if !wiring.annotations.is_empty() {
            patch["metadata"]["annotations"] = wiring.annotations.into();
        }
        ensure::repair(plan, crd, patch);

        let (holder, verifier) = (format!("{} {key}", Crd::KIND), CaBundle::new(live_bundle));
        let problem = wiring.bundle.is_none().then(|| verifier.check(view, &holder, own)).flatten();
        if own.is_some() {
            plan.publish(Key::global(&holder), verifier);
        }
        problem.map_or(Ok(()), Err)
    }
}
