//! An Ingress's rules and certificates, in the routing model.

use std::collections::BTreeSet;

use troupe_actors::{Key, Resource, View};

use super::annotations::{self, Asked};
use crate::api::ingress::{HttpPath, Ingress, IngressBackend};
use crate::gateway::annotations::Unhonoured;
use crate::gateway::engine::EngineKind;
use crate::gateway::model::{Action, Backend, Filters, Match, Path, Presented, Rule, Scope, ServicePort, Transport};
use crate::gateway::route::{Translation, Translator};
use crate::gateway::{Problem, backend, certificate, native};

/// Contour's and GKE's way to serve an Ingress over HTTPS only.
const ALLOW_HTTP: &str = "kubernetes.io/ingress.allow-http";

/// What an Ingress's annotations come to on one engine.
struct Annotations {
    asked: Asked,
    problems: Vec<Problem>,
    /// Whether a protection that they ask for cannot be had.
    is_refused: bool,
    /// Whether that protection is for the other Ingresses of its hosts too.
    closes_hosts: bool,
    is_canary: bool,
}

impl Annotations {
    fn read(key: &Key, ingress: &Ingress, engine: EngineKind, view: &View<'_>) -> Self {
        let mut rest = ingress.metadata.annotations.clone();
        let mut asked = if engine == EngineKind::Apisix { annotations::take(&mut rest) } else { Asked::default() };
        let mut fatal: Vec<_> = asked.fatal.iter().map(|why| Problem::new("InvalidAnnotation", why)).collect();
        match asked.plugin_config.as_ref().map(|name| native::named_plugins(view, &key.sibling(name))) {
            Some(Ok(shared)) => {
                let own = std::mem::replace(&mut asked.filters.plugins, shared);
                asked.filters.plugins.extend(own);
            }
            Some(Err(problem)) => fatal.push(problem),
            None => {}
        }
        fatal.iter_mut().for_each(|problem| problem.message += ". Every request is answered with 500");

        let unhonoured = Unhonoured::among(&rest);
        let is_refused = !fatal.is_empty() || unhonoured.protection.is_some();
        let ignored =
            asked.ignored.iter().map(|why| Problem::new("InvalidAnnotation", format!("{why}. It has no effect")));
        let problems = fatal.into_iter().chain(ignored).chain(unhonoured.problem()).collect();
        Self {
            asked,
            problems,
            is_refused,
            closes_hosts: unhonoured.protects_hosts,
            is_canary: unhonoured.canary.is_some(),
        }
    }
}

/// With what is wrong with its annotations.
pub fn translate(key: &Key, ingress: &Ingress, engine: EngineKind, view: &View<'_>) -> (Translation, Vec<Problem>) {
    let mut translator = Translator::new(view, Ingress::KIND, key);
    let Annotations { asked, mut problems, is_refused, closes_hosts, is_canary } =
        Annotations::read(key, ingress, engine, view);
    if is_canary {
        return (Translation::default(), problems);
    }
    let allows_http =
        ingress.metadata.annotations.get(ALLOW_HTTP).is_none_or(|value| !value.eq_ignore_ascii_case("false"));
    let filters = (asked.filters != *Filters::NONE).then(|| Box::new(asked.filters.clone()));
    let mut rules = Vec::new();
    let mut add = |hostname: Option<&str>, name: String, path, backend| {
        let target = target(key, &asked, backend, view).map_err(|problem| translator.note_unresolved(problem));
        let target = target.ok().map(|target| translator.checked(target));
        let mut tuning = translator.tuning(target.as_ref());
        tuning.fields.extend(asked.tuning.fields.clone());
        let mut scope = Scope::web(&name, hostname.as_slice());
        scope.bindings =
            scope.bindings.into_iter().filter(|own| allows_http || own.transport != Transport::Http).collect();
        let rule = Rule {
            filters: filters.clone(),
            scope: Some(scope),
            ..Rule::new([Match::of(path)].into(), Action::Forward([Backend::new(1, target, tuning)].into()))
        };
        rules.push(if is_refused { rule.refusing() } else { rule });
    };
    for (position, rule) in ingress.spec.rules.iter().enumerate() {
        for (nth, entry) in rule.http.paths.iter().enumerate() {
            if entry.path.ends_with('*')
                && ["Exact", "Prefix"].contains(&&*entry.path_type)
                && engine != EngineKind::Apisix
            {
                let message =
                    format!("In the path {}, `*` is no wildcard; use the type ImplementationSpecific", entry.path);
                problems.push(Problem::new("LiteralWildcard", message));
            }
            add(rule.host(), format!("{position}-{nth}"), path(entry, engine, asked.use_regex), &entry.backend);
        }
    }
    if let Some(backend) = &ingress.spec.default_backend {
        // On its own hosts too, where an older Ingress's default would otherwise win.
        let hosts: BTreeSet<_> = ingress.spec.rules.iter().map(|rule| rule.host()).chain([None]).collect();
        for hostname in hosts {
            add(hostname, hostname.map_or("default".into(), |host| format!("default-{host}")), Path::Fallback, backend);
        }
    }

    translator.court.govern_requests(Ingress::KIND, key, &mut rules, None);
    let mut translation = translator.finish(rules);
    translation.closes_hosts = closes_hosts;
    (translation, problems)
}

/// `ImplementationSpecific` means what each proxy's own controller takes it to.
fn path(entry: &HttpPath, engine: EngineKind, use_regex: bool) -> Path {
    let text = if entry.path.is_empty() { "/*" } else { &entry.path };
    match (&*entry.path_type, text.strip_suffix('*')) {
        // apisix-ingress-controller hands the path to APISIX, where a final `*` is a wildcard.
        ("Exact" | "Prefix", Some(start)) if engine == EngineKind::Apisix => starting(start),
        ("Exact", _) => Path::Exact(text.into()),
        ("Prefix", _) => Path::Prefix(entry.path.trim_end_matches('/').into()),
        _ if use_regex => Path::Regex(entry.path.clone()),
        (_, None) if engine == EngineKind::Apisix => Path::Exact(text.into()),
        (_, start) => starting(start.unwrap_or(text)),
    }
}

fn starting(start: &str) -> Path {
    if start == "/" { Path::Prefix("".into()) } else { Path::Starts(start.into()) }
}

fn target(key: &Key, asked: &Asked, backend: &IngressBackend, view: &View<'_>) -> Result<ServicePort, Problem> {
    let backend = backend.service.as_ref();
    let backend = backend.ok_or_else(|| Problem::new("InvalidKind", "Only Services are supported as backends"))?;
    let service = Key::new(asked.backend_namespace.as_deref().unwrap_or(key.namespace()), &backend.name);
    let port = match &*backend.port.name {
        "" => backend.port.number,
        name => {
            backend::permit(view, Ingress::KIND, key.namespace(), &service)?;
            backend::named_port(view, &service, name)?
        }
    };
    Ok(ServicePort::new(service, port, false))
}

pub fn certificates_id(key: &Key) -> Key {
    key.sibling(&format!("{}/{}/tls", key.name(), Ingress::KIND))
}

/// A Secret that is still to be issued holds nothing else up, or ACME could never issue it.
pub fn certificates(key: &Key, ingress: &Ingress, view: &View<'_>) -> (Vec<Presented>, Vec<Problem>) {
    let (mut certificates, mut problems) = (Vec::new(), Vec::new());
    for (position, tls) in ingress.spec.tls.iter().enumerate().filter(|(_, tls)| !tls.secret_name.is_empty()) {
        let secret = key.sibling(&tls.secret_name);
        match certificate::from_secret(view, &secret) {
            Ok(certificate) => {
                let (id, name, hostnames) = (certificates_id(key), position.to_string(), tls.hosts.to_vec());
                let presented = Presented::new(view, &id, name, secret, hostnames, certificate);
                problems.extend(presented.warning(view));
                certificates.push(presented);
            }
            Err(problem) => problems.push(Problem::new("InvalidCertificateRef", problem.message)),
        }
    }
    (certificates, problems)
}
