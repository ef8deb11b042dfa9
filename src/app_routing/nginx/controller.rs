//! The reconciler of NginxIngressControllers.

use troupe_actors::{Event, Key, Kind, Needs, Plan, Reconciler, View};

use super::naming::{self, Naming};
use super::served::Served;
use super::spec::{DEFAULT_NAME, Nginx};
use super::{checks, render, status};
use crate::api::ingress::IngressClass;
use crate::api::{Problem, Reason};
use crate::app_routing::active::active_object;
use crate::app_routing::live::Deployment;
use crate::app_routing::{kinds, manifest, report};
use crate::config::AppRoutingSettings;

pub const KINDS: [Kind; 11] = [
    kinds::INGRESS_CLASS,
    kinds::ACCOUNT,
    kinds::CLUSTER_ROLE,
    kinds::ROLE,
    kinds::CLUSTER_BINDING,
    kinds::BINDING,
    kinds::SERVICE,
    kinds::DEPLOYMENT,
    kinds::CONFIG_MAP,
    kinds::AUTOSCALER,
    kinds::BUDGET,
];

pub struct Controllers;

impl Reconciler for Controllers {
    type Object = Nginx;
    const NAME: &str = "nginx";

    fn needs(&self, needs: &mut Needs<'_>) {
        needs.read::<AppRoutingSettings>().watch::<IngressClass>().share(kinds::NAMESPACE).publish::<Served>().status();
        KINDS.into_iter().for_each(|kind| _ = needs.own(kind));
        Deployment::needs(needs);
        naming::needs(needs);
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        let Some((nginx, settings)) =
            active_object::<Nginx>(key, view, &mut plan, |settings| !settings.disable_ingress_nginx)
        else {
            return plan;
        };
        let naming = Naming::of(nginx, settings, view);
        let objects = naming.objects(nginx, settings);
        if naming.holds_class {
            let served = Served { name: naming.name.clone(), blocklist: objects.config()[render::BLOCKLIST].clone() };
            plan.publish(Key::global(&nginx.spec.ingress_class_name), served);
        }
        if naming.name == DEFAULT_NAME && *nginx.spec.controller_name_prefix != *DEFAULT_NAME {
            let message = format!(
                "controllerNamePrefix has no effect: the default controller's objects are called {DEFAULT_NAME}"
            );
            plan.event(Event::warning("IgnoredField", message));
        }
        let manifests = objects.manifests();
        let problem = naming
            .problem
            .clone()
            .or_else(|| checks::validation_error(&objects).map(|why| Problem::new(Reason::InvalidSpec, why)));
        match &problem {
            Some(Problem { reason, message }) => {
                _ = plan.keep_owned().event(Event::warning(reason.as_str(), message.clone()))
            }
            None if !naming.is_settled => _ = plan.keep_owned(),
            None => {
                manifest::share_namespace(settings, &mut plan);
                let mut order: Vec<_> = manifests
                    .iter()
                    .filter(|manifest| manifest.kind != kinds::INGRESS_CLASS || !naming.borrows_class)
                    .collect();
                // The ConfigMaps go first, because nginx reads its configuration as it starts.
                order.sort_by_key(|manifest| manifest.kind != kinds::CONFIG_MAP);
                order.into_iter().for_each(|manifest| _ = plan.apply(manifest.json.clone()));
            }
        }
        let failure = report::failure(&mut plan, view, status::FAILED).map(|why| Problem::new(status::FAILED, why));
        plan.status(status::of(&objects, &naming, &manifests, problem.or(failure), view));
        plan
    }
}
