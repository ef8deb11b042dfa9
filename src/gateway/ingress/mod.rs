//! Ingress, translated to the routing model. It has no conditions, so its problems are Events.

mod annotations;
mod class;
mod unhonoured;

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::sync::Arc;

use serde_json::json;
use troupe_actors::{Event, Key, Needs, Object, Plan, Reconciler, Resource, Status, View};

pub use class::{Classes, Serving};

use super::data_plane::{Addresses, PlaneRef};
use super::engine::EngineKind;
use super::model::{
    Action, Backend, Binding, Filters, Frontage, Hold, IngressPath, Match, Offered, Path, Presented, Route, Rule,
    ServicePort, Transport,
};
use super::proxy::Refusal;
use super::route::{self, Standing, Translator};
use super::{Problem, backend, certificate, plugin};
use crate::api::core::{Secret, Service};
use crate::api::ingress::{HttpPath, Ingress, IngressBackend};
use annotations::Asked;

pub const INGRESS_PORTS: [(u16, Transport); 2] = [(80, Transport::Http), (443, Transport::Https)];

pub struct Ingresses;

impl Reconciler for Ingresses {
    type Object = Ingress;
    const NAME: &str = "ingress";

    fn needs(&self, needs: &mut Needs<'_>) {
        Serving::needs(needs);
        Addresses::needs(needs);
        route::needs_to_offer(needs.watch::<Secret>().publish::<Offered>());
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        let Some((ingress, serving)) =
            view.get::<Ingress>(key).and_then(|ingress| Some((ingress, Serving::of(view, ingress.class())?)))
        else {
            return plan;
        };
        let (problems, addresses) = match &serving.0 {
            Ok(plane) => {
                let addresses = Addresses::of(view, &plane.key, key.namespace(), Some(key));
                let was_served = addresses.is_empty() || ingress.status.addresses().next().is_some();
                let mut problems =
                    offer_rules(ingress, plane, ingress.meta.paused.then_some(Hold { was_served }), view, &mut plan);
                problems.extend(offer_certificates(ingress, plane, view, &mut plan));
                (problems, addresses)
            }
            Err(problem) => (vec![problem.clone()], BTreeSet::new()),
        };
        for Problem { reason, message } in problems {
            plan.event(Event::warning(reason, message));
        }

        let entry = |address: &&str| {
            if address.parse::<IpAddr>().is_ok() { json!({"ip": address}) } else { json!({"hostname": address}) }
        };
        let entries: Vec<_> = addresses.iter().map(entry).collect();
        plan.status(
            Status::new()
                .field("loadBalancer", if entries.is_empty() { json!({}) } else { json!({"ingress": entries}) }),
        );
        plan
    }
}

/// What an Ingress's annotations come to on one engine.
struct Annotations {
    asked: Asked,
    problems: Vec<Problem>,
    /// Whether a protection that they ask for cannot be had.
    is_refused: bool,
}

impl Annotations {
    fn read(ingress: &Object<Ingress>, engine: EngineKind, view: &View<'_>) -> Self {
        let mut rest = ingress.metadata.annotations.clone();
        let mut asked = if engine == EngineKind::Apisix { annotations::take(&mut rest) } else { Asked::default() };
        let mut fatal: Vec<_> = asked.fatal.iter().map(|why| Problem::new("InvalidAnnotation", why)).collect();
        match asked.plugin_config.as_ref().map(|name| plugin::named_by_annotation(view, &ingress.key.sibling(name))) {
            Some(Ok(shared)) => {
                let own = std::mem::replace(&mut asked.filters.plugins, shared);
                asked.filters.plugins.extend(own);
            }
            Some(Err(problem)) => fatal.push(problem),
            None => {}
        }
        fatal.iter_mut().for_each(|problem| problem.message += ". Every request is answered with 500");

        let unhonoured = unhonoured::unhonoured(&rest);
        let is_refused = !fatal.is_empty() || unhonoured.protection.is_some();
        let ignored =
            asked.ignored.iter().map(|why| Problem::new("InvalidAnnotation", format!("{why}. It has no effect")));
        let problems = fatal.into_iter().chain(ignored).chain(unhonoured.problem()).collect();
        Self { asked, problems, is_refused }
    }
}

fn offer_rules(
    ingress: &Object<Ingress>,
    plane: &PlaneRef,
    hold: Option<Hold>,
    view: &View<'_>,
    plan: &mut Plan,
) -> Vec<Problem> {
    let mut translator = Translator::new(view, Ingress::KIND, ingress.key.namespace());
    let Annotations { asked, mut problems, is_refused } = Annotations::read(ingress, plane.engine, view);
    let namespace = asked.backend_namespace.as_deref().unwrap_or(ingress.key.namespace());
    let filters = (asked.filters != *Filters::NONE).then(|| Box::new(asked.filters.clone()));
    let mut rules = Vec::new();
    let mut add = |hostname: Option<&str>, name: String, path, backend| {
        let action = Action::Forward([forward(ingress, namespace, backend, view, &mut translator)].into());
        let origin = IngressPath { hostname: hostname.map(Box::from), name: name.into() };
        let rule =
            Rule { matches: [Match::of(path)].into(), action, filters: filters.clone(), ingress: Some(origin.into()) };
        rules.push(if is_refused { rule.refusing() } else { rule });
    };
    for (position, rule) in ingress.spec.rules.iter().enumerate() {
        for (nth, entry) in rule.http.paths.iter().enumerate() {
            add(rule.host(), format!("{position}-{nth}"), path(entry, plane.engine, asked.use_regex), &entry.backend);
        }
    }
    if let Some(backend) = &ingress.spec.default_backend {
        // On its own hosts too, where an older Ingress's default would otherwise win.
        let hosts: BTreeSet<_> = ingress.spec.rules.iter().map(|rule| rule.host()).chain([None]).collect();
        for hostname in hosts {
            add(hostname, hostname.map_or("default".into(), |host| format!("default-{host}")), Path::Fallback, backend);
        }
    }

    let hostnames: BTreeSet<_> =
        rules.iter().filter_map(|rule| Some(rule.ingress.as_ref()?.hostname.clone())).collect();
    let bindings = hostnames.into_iter().flat_map(|hostname| {
        INGRESS_PORTS.map(|(port, transport)| Binding { hostname: hostname.clone(), port, transport })
    });
    let translation = translator.finish(rules);
    let fitted = translation.fitted_to(plane.engine);
    let route = Route::new(
        plane.key.clone(),
        Ingress::KIND,
        &ingress.key,
        &ingress.meta,
        bindings.collect(),
        fitted.rules.clone(),
    );
    if let Standing::Refused(refusal) = route::offer(plan, view, Route { fault: fitted.fault.clone(), hold, ..route }) {
        let consequence = if refusal.serving.is_some() { "Its last good rules are served" } else { "It is not served" };
        problems.push(Problem::new("Rejected", format!("{}. {consequence}", refusal.problem)));
    }
    problems.extend(fitted.unresolved.iter().cloned());
    problems
}

/// `ImplementationSpecific` means what each proxy's own controller takes it to.
fn path(entry: &HttpPath, engine: EngineKind, use_regex: bool) -> Path {
    let text = if entry.path.is_empty() { "/*" } else { &entry.path };
    match (&*entry.path_type, text.strip_suffix('*')) {
        ("Exact", _) => Path::Exact(text.into()),
        ("Prefix", _) => Path::Prefix(entry.path.trim_end_matches('/').into()),
        _ if use_regex => Path::Regex(entry.path.clone()),
        (_, None) if engine == EngineKind::Apisix => Path::Exact(text.into()),
        (_, start) => match start.unwrap_or(text) {
            "/" => Path::Prefix("".into()),
            start => Path::Starts(start.into()),
        },
    }
}

fn forward(
    ingress: &Object<Ingress>,
    namespace: &str,
    backend: &IngressBackend,
    view: &View<'_>,
    translator: &mut Translator<'_>,
) -> Backend {
    let port = backend
        .service
        .as_ref()
        .ok_or_else(|| Problem::new("InvalidKind", "Only Services are supported as backends"))
        .and_then(|backend| {
            let (service, name) = (Key::new(namespace, &backend.name), &backend.port.name);
            if !name.is_empty() {
                backend::permit(view, Ingress::KIND, ingress.key.namespace(), &service)?;
            }
            let named = || {
                let port = view.get::<Service>(&service)?.spec.ports.iter().find(|port| port.name == *name)?;
                u16::try_from(port.port?).ok()
            };
            let port = if name.is_empty() { Some(backend.port.number) } else { named() };
            let port = port.ok_or_else(|| {
                Problem::new("BackendNotFound", format!("There is no Service {service} with a port called {name}"))
            })?;
            Ok(ServicePort { service, port, udp: false })
        });
    let target = match port {
        Ok(port) => Some(translator.checked(port)),
        Err(problem) => {
            translator.note_unresolved(problem);
            None
        }
    };
    Backend { weight: 1, target, filters: None }
}

/// A Secret that is still to be issued holds nothing else up, or ACME could never issue it.
fn offer_certificates(ingress: &Object<Ingress>, plane: &PlaneRef, view: &View<'_>, plan: &mut Plan) -> Vec<Problem> {
    let id = ingress.key.sibling(&format!("{}/{}/tls", ingress.key.name(), Ingress::KIND));
    let (mut certificates, mut problems) = (Vec::new(), Vec::new());
    for (position, tls) in ingress.spec.tls.iter().enumerate().filter(|(_, tls)| !tls.secret_name.is_empty()) {
        match certificate::from_secret(view, &ingress.key.sibling(&tls.secret_name)) {
            Ok(certificate) => {
                let (id, name, hostnames) = (id.clone(), position.to_string(), tls.hosts.to_vec());
                certificates.push(Presented { id, name, hostnames, is_default: false, certificate });
            }
            Err(why) => problems.push(Problem::new("InvalidCertificateRef", why)),
        }
    }
    if !certificates.is_empty() {
        problems.extend(view.fact::<Refusal>(&id).map(|refusal| Problem::new("Rejected", &refusal.problem)));
        let (plane, key, created) = (plane.key.clone(), ingress.key.clone(), ingress.meta.created);
        let frontage = Frontage {
            plane,
            kind: Ingress::KIND,
            key,
            created,
            certificates,
            checks: Vec::new(),
            isolated: Vec::new(),
        };
        plan.publish(id, Offered(Arc::new(frontage)));
    }
    problems
}
