//! Publishes each class in `gateway.ingressNginx`, with what it serves apart from its Ingresses.

use serde_json::json;
use troupe_actors::{Key, Needs, Nothing, Plan, Reconciler, View};

use super::backend::first_port;
use super::class::NginxClass;
use super::config_map::ControllerConfig;
use super::{default_server, streams};
use crate::api::core::{ConfigMap, Secret};
use crate::api::document::Strings;
use crate::api::{Problem, Reason};
use crate::config::{GatewaySettings, IngressNginx, NamespacedName, Section};
use crate::gateway::ir::{PublishedFrontend, PublishedRoute, PublishedSettings, WEB_PORTS};
use crate::gateway::resolve::backend;
use crate::gateway::source::gateway::GatewayBinding;
use crate::module::{Installation, ModuleName, ModuleProblems};
use crate::util::NAME;
use crate::util::json::merge_patch;

pub struct NginxClasses {
    /// The key of the ConfigMap and of the Secret that troupe keeps for these classes.
    own: Key,
}

impl NginxClasses {
    pub fn of(installation: &Installation) -> Self {
        Self { own: Key::new(&installation.namespace, &format!("{}-ingress-nginx", installation.name)) }
    }

    fn publish(&self, flags: &IngressNginx, config_maps: &mut ConfigMaps<'_>, plan: &mut Plan) -> Vec<Problem> {
        let (view, key, gateway) = (config_maps.view, Key::global(&flags.class_name), flags.gateway.key());
        let mut missing = Vec::new();
        let mut read = |key: &Key| {
            config_maps.read(key, flags.publish_status).unwrap_or_else(|| {
                missing.push(Problem::new(
                    Reason::MissingSetting,
                    format!("ConfigMap {key} does not exist, and counts as empty"),
                ));
                Strings::new()
            })
        };
        let [data, tcp, udp] = [&flags.config_map, &flags.tcp_services_config_map, &flags.udp_services_config_map]
            .map(|name| name.as_ref().map(|name| read(&name.key())).unwrap_or_default());
        let (config, mut problems) = ControllerConfig::new(data, read);
        problems.append(&mut missing);

        let data_plane = view.derived::<GatewayBinding>(&gateway).map(|binding| binding.data_plane.clone());
        let absent =
            || Problem::new(Reason::NoProxy, format!("Gateway {gateway} does not exist, or is another controller's"));
        let default_backend = flags.default_backend_service.as_ref().map(NamespacedName::key);
        let mut class = NginxClass {
            flags: flags.clone(),
            problems: Vec::new(),
            data_plane: data_plane.unwrap_or_else(|| Err(absent())),
            sockets: WEB_PORTS.map(|(port, transport)| ((port, false), transport)).into(),
            config,
            default_backend: default_backend
                .and_then(|service| first_port(view, service).map_err(|it| problems.push(it)).ok()),
        };
        match class.data_plane.clone() {
            Err(problem) => problems.push(problem),
            Ok(data_plane) => {
                let streams = streams::route(view, flags, &data_plane, [&tcp, &udp], &mut problems);
                class.sockets.extend(streams.bindings.iter().map(streams::socket));
                let frontend = default_server::frontend(view, plan, flags, &data_plane, &self.own, &mut problems);
                plan.publish(key.clone(), PublishedFrontend(frontend.into()));
                for route in [streams, default_server::route(&class, &data_plane)] {
                    if !route.rules.is_empty() {
                        plan.publish(route.id(), PublishedRoute(route.into()));
                    }
                }
                if data_plane.capabilities().processing {
                    plan.publish(key.clone(), PublishedSettings(data_plane.key.clone(), class.config.overlay()));
                }
            }
        }
        plan.publish(key, NginxClass { problems: problems.clone(), ..class });
        problems
    }
}

impl Reconciler for NginxClasses {
    type Object = Nothing;
    const NAME: &str = "nginx-class";

    fn needs(&self, needs: &mut Needs<'_>) {
        backend::needs_services(needs.at_start(self.own.clone()).watch::<ConfigMap>().watch::<Secret>());
        needs.read::<GatewayBinding>().publish::<NginxClass>().publish::<ModuleProblems>();
        needs.publish::<PublishedRoute>().publish::<PublishedFrontend>().publish::<PublishedSettings>();
    }

    fn reconcile(&self, _: &Key, view: &View<'_>) -> Plan {
        let (mut plan, mut problems) = (Plan::new(), Vec::new());
        let classes = &GatewaySettings::of(view).ingress_nginx;
        let mut config_maps = ConfigMaps { view, own: &self.own, copies: Strings::new() };
        for flags in classes {
            let each = self.publish(flags, &mut config_maps, &mut plan).into_iter();
            problems.extend(
                each.map(|it| Problem { message: format!("Class {}: {}", &*flags.class_name, it.message), ..it }),
            );
        }
        config_maps.store(&mut plan);
        ModuleProblems::report(&mut plan, view, ModuleName::Gateway, Self::NAME, problems);
        plan
    }
}

/// Reads the controllers' ConfigMaps. Uninstalling ingress-nginx deletes them, and with them access control for all of
/// its Ingresses. So once troupe has taken a class over, it keeps a copy of each.
struct ConfigMaps<'a> {
    view: &'a View<'a>,
    own: &'a Key,
    copies: Strings,
}

impl ConfigMaps<'_> {
    fn read(&mut self, key: &Key, is_kept: bool) -> Option<Strings> {
        let name = format!("{}_{}", key.namespace(), key.name());
        let copy = || serde_json::from_str(self.view.get::<ConfigMap>(self.own)?.data.get(&name)?).ok();
        let data: Strings =
            self.view.get::<ConfigMap>(key).map(|live| live.data.clone()).or_else(|| is_kept.then(copy)?)?;
        self.copies.extend(is_kept.then(|| (name, json!(data).to_string())));
        Some(data)
    }

    fn store(self, plan: &mut Plan) {
        match (!self.copies.is_empty()).then(|| self.view.get::<ConfigMap>(self.own)) {
            None => {}
            Some(Some(stored)) => {
                merge_patch(&json!(stored.data), &json!(self.copies))
                    .into_iter()
                    .for_each(|data| _ = plan.patch(stored, json!({"data": data})));
            }
            Some(None) => {
                let manifest =
                    json!({"metadata": {"labels": {"app.kubernetes.io/part-of": NAME}}, "data": self.copies});
                plan.create_if_absent::<ConfigMap>(self.own.clone(), || Ok(manifest));
            }
        }
    }
}
