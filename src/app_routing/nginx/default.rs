//! The NginxIngressController called `default`. troupe applies only the fields that `defaultController` decides, so
//! users can edit the rest.

use serde_json::json;
use troupe_actors::{Key, Needs, Nothing, Plan, Reconciler, Resource, View};

use super::spec::{DEFAULT_CLASS, DEFAULT_NAME, Nginx};
use crate::app_routing::manifest::Manifest;
use crate::config::{AppRoutingSettings, DefaultController, Section};
use crate::module::{ModuleName, ModuleProblems};

pub struct Default;

impl Reconciler for Default {
    type Object = Nothing;
    const NAME: &str = "nginx-default";

    fn needs(&self, needs: &mut Needs<'_>) {
        needs
            .at_start(Key::global("default"))
            .read::<AppRoutingSettings>()
            .share(Nginx::KIND)
            .publish::<ModuleProblems>();
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let (mut plan, settings) = (Plan::new(), AppRoutingSettings::of(view));
        let mut spec = json!({"controllerNamePrefix": DEFAULT_NAME, "ingressClassName": DEFAULT_CLASS});
        match settings.default_controller {
            _ if settings.disable_ingress_nginx => return plan,
            DefaultController::Off => return plan,
            DefaultController::Standard => {}
            mode => {
                let is_internal = (mode == DefaultController::Private).to_string();
                spec["loadBalancerAnnotations"] =
                    json!({"service.beta.kubernetes.io/azure-load-balancer-internal": is_internal});
            }
        }
        plan.share(Manifest::bare(Nginx::KIND, key.clone(), json!({"spec": spec})).json);
        ModuleProblems::report(&mut plan, view, ModuleName::AppRouting, Self::NAME, None);
        plan
    }
}
