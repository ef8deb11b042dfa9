//! HTTPRoute, translated to the routing model.

use troupe_actors::{Key, Needs, Plan, Reconciler, Resource, View};

use super::{Source, Translation};
use crate::api::core::Service;
use crate::api::http_route::{BackendRef, HttpMatch, HttpRoute, HttpRouteSpec, HttpRule, NamedMatch};
use crate::gateway::model::{Action, Backend, Match, Path, Rule, ServicePort, Text};
use crate::gateway::{Problem, backend};

pub struct HttpRoutes;

impl Reconciler for HttpRoutes {
    type Object = HttpRoute;
    const NAME: &str = "httproute";

    fn needs(&self, needs: &mut Needs<'_>) {
        super::needs(needs);
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let Some(route) = view.get::<HttpRoute>(key) else { return Plan::new() };
        let HttpRouteSpec { parent_refs, hostnames, .. } = &route.spec;
        let source = Source { kind: HttpRoute::KIND, key, meta: &route.meta, parent_refs, hostnames };
        super::plan(&source, view, || translate(&route.spec, key.namespace(), view))
    }
}

fn translate(spec: &HttpRouteSpec, namespace: &str, view: &View<'_>) -> Translation {
    let mut translation = Translation::default();
    translation.ignored.extend(spec.other.names().map(|field| format!("spec.{field}")));
    let rules = spec.rules.iter().enumerate().map(|(position, rule)| {
        let backends = rule.backend_refs.iter().map(|reference| {
            let target = service_port(reference, namespace);
            let checked = target.as_ref().map_err(Problem::clone).and_then(|target| {
                backend::permit(view, HttpRoute::KIND, namespace, &target.service)?;
                backend::find(view, target).map(drop)
            });
            translation.unresolved.extend(checked.err().filter(|problem| !translation.unresolved.contains(problem)));
            Backend { weight: reference.weight.unwrap_or(1), target: target.ok() }
        });
        let mut action = Action::Forward(backends.collect());
        if let Some(feature) = unsupported(rule) {
            translation.refused.push(format!("spec.rules[{position}] uses {feature}, which is not supported"));
            action = Action::Refuse;
        }

        let everything = [HttpMatch::default()];
        let matches = if rule.matches.is_empty() { &everything[..] } else { &rule.matches };
        let matches = matches.iter().map(matcher).collect::<Result<_, _>>().unwrap_or_else(|unknown| {
            translation.fault.get_or_insert(format!("spec.rules[{position}] has the unknown match type {unknown:?}"));
            Box::default()
        });
        Rule { matches, action }
    });
    translation.rules = rules.collect();
    translation
}

fn unsupported(rule: &HttpRule) -> Option<String> {
    let mut filters = rule.filters.iter().chain(rule.backend_refs.iter().flat_map(|backend| &backend.filters));
    let filter = filters.next().map(|filter| format!("the filter {}", filter.r#type));
    filter.or_else(|| rule.other.names().next().map(str::to_owned))
}

fn service_port(reference: &BackendRef, namespace: &str) -> Result<ServicePort, Problem> {
    let (name, kind) = (&reference.name, reference.kind.as_deref().unwrap_or(Service::KIND.name()));
    if !reference.group.is_empty() || kind != Service::KIND.name() {
        let message = format!("Backend {name} is a {kind} of group {:?}; only Services are supported", reference.group);
        return Err(Problem::new("InvalidKind", message));
    }
    let port = reference.port.ok_or_else(|| Problem::new("BackendNotFound", format!("Backend {name} has no port")))?;
    Ok(ServicePort { service: Key::new(reference.namespace.as_deref().unwrap_or(namespace), name), port })
}

/// Fails with a match type that is not known.
fn matcher(source: &HttpMatch) -> Result<Match, Box<str>> {
    let value = source.path.value.as_deref().unwrap_or("/");
    let path = match source.path.r#type.as_deref().unwrap_or("PathPrefix") {
        "Exact" => Path::Exact(value.into()),
        "PathPrefix" => Path::Prefix(value.trim_end_matches('/').into()),
        "RegularExpression" => Path::Regex(value.into()),
        unknown => return Err(unknown.into()),
    };
    let headers = named(&source.headers, str::to_ascii_lowercase)?;
    Ok(Match { path, method: source.method.clone(), headers, query: named(&source.query_params, str::to_owned)? })
}

type NamedTexts = Box<[(Box<str>, Text)]>;

/// Only the first of a repeated name counts.
fn named(sources: &[NamedMatch], canonical: fn(&str) -> String) -> Result<NamedTexts, Box<str>> {
    let mut matches: Vec<(Box<str>, Text)> = Vec::with_capacity(sources.len());
    for source in sources {
        let name = canonical(&source.name).into_boxed_str();
        let text = match source.r#type.as_deref().unwrap_or("Exact") {
            "Exact" => Text::Exact(source.value.clone()),
            "RegularExpression" => Text::Regex(source.value.clone()),
            unknown => return Err(unknown.into()),
        };
        if matches.iter().all(|(earlier, _)| *earlier != name) {
            matches.push((name, text));
        }
    }
    Ok(matches.into())
}
