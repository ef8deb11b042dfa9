//! NginxIngressControllers.

mod blocklist;
mod checks;
mod default;
mod naming;
mod render;
mod rules;
mod spec;
mod status;
mod watchdog;

use troupe_actors::{Derived, Event, Key, Kind, Needs, Operator, Plan, Reconciler, View};

use super::live::Deployment;
use super::{kinds, manifest, report, subject};
use crate::api::ingress::{Ingress, IngressClass};
use crate::config::AppRoutingSettings;
use crate::problem::Problem;
use naming::Naming;
pub use render::Stack;
pub use rules::all as rules;
pub use spec::{Nginx, crd};

pub const DEFAULT_CLASS: &str = "webapprouting.kubernetes.azure.com";
const DEFAULT_NAME: &str = "nginx";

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

pub fn install(operator: Operator) -> Operator {
    operator
        .reconciler(Controllers)
        .reconciler(default::Default)
        .reconciler(blocklist::Blocklist)
        .reconciler(watchdog::Evictions)
        .runnable(watchdog::Watchdog)
}

/// Published under the name of a class that a controller holds.
#[derive(PartialEq)]
pub struct Served {
    /// That of its objects.
    name: String,
    blocklist: String,
}

impl Derived for Served {}

impl Served {
    fn of<'a>(ingress: &Ingress, view: &View<'a>) -> Option<&'a Self> {
        view.derived(&Key::global(ingress.spec.ingress_class_name.as_deref()?))
    }

    /// The name of nginx's Service, if the Ingress is the module's. That of the default class is, even with no controller.
    pub fn service_for<'a>(ingress: &Ingress, view: &View<'a>) -> Option<&'a str> {
        let is_default = ingress.spec.ingress_class_name.as_deref() == Some(DEFAULT_CLASS);
        Self::of(ingress, view).map(|served| &*served.name).or(is_default.then_some(DEFAULT_NAME))
    }
}

struct Controllers;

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
            subject::<Nginx>(key, view, &mut plan, |settings| !settings.disable_ingress_nginx)
        else {
            return plan;
        };
        let naming = Naming::of(nginx, settings, view);
        let stack = naming.stack(nginx, settings);
        if naming.holds_class {
            let served = Served { name: naming.name.clone(), blocklist: stack.config()[render::BLOCKLIST].clone() };
            plan.publish(Key::global(&nginx.spec.ingress_class_name), served);
        }
        if naming.name == DEFAULT_NAME && *nginx.spec.controller_name_prefix != *DEFAULT_NAME {
            let message = format!(
                "controllerNamePrefix has no effect: the default controller's objects are called {DEFAULT_NAME}"
            );
            plan.event(Event::warning("IgnoredField", message));
        }
        let manifests = stack.manifests();
        let problem =
            naming.problem.clone().or_else(|| checks::mistake(&stack).map(|why| Problem::new("InvalidSpec", why)));
        match &problem {
            Some(Problem { reason, message }) => _ = plan.keep_owned().event(Event::warning(reason, message.clone())),
            None if !naming.is_settled => _ = plan.keep_owned(),
            None => {
                manifest::share_namespace(settings, &mut plan);
                let mut order: Vec<_> =
                    manifests.iter().filter(|own| own.kind != kinds::INGRESS_CLASS || !naming.borrows_class).collect();
                // nginx reads its configuration as it starts.
                order.sort_by_key(|own| own.kind != kinds::CONFIG_MAP);
                order.into_iter().for_each(|own| _ = plan.apply(own.json.clone()));
            }
        }
        let failure = report::failure(&mut plan, view, status::FAILED).map(|why| Problem::new(status::FAILED, why));
        plan.status(status::of(&stack, &naming, &manifests, problem.or(failure), view));
        plan
    }
}
