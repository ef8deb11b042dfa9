//! An Ingress's rules and certificates, in the routing model.

use std::collections::BTreeSet;

use troupe_actors::{Key, Resource, View};

use super::apisix_annotations::{self, ParsedAnnotations};
use crate::api::ingress::{HttpPath, Ingress, IngressBackend};
use crate::api::{Problem, Reason};
use crate::gateway::ir::{
    Action, Backend, Capabilities, Match, Path, Ports, RouteProtocol, Rule, RuleHosts, Semantics, ServerCertificate,
    ServicePort, Transport, Wildcard,
};
use crate::gateway::resolve::{backend, certificate, plugin};
use crate::gateway::source::annotations::UnsupportedAnnotations;
use crate::gateway::source::translation::TranslatedRules;
use crate::gateway::source::translator::RouteTranslator;

/// Contour's and GKE's way to serve an Ingress over HTTPS only.
const ALLOW_HTTP: &str = "kubernetes.io/ingress.allow-http";

const FAILS_CLOSED: &str = ". Every request is answered with 500";

pub const SEMANTICS: Semantics = Semantics {
    protocol: RouteProtocol::Http,
    wildcard: Wildcard::OneLabel,
    ports: Ports::Web,
    uses_backend_tls: false,
    is_native: false,
};

pub struct TranslatedIngress {
    pub translation: TranslatedRules,
    /// What is wrong with its annotations and paths, besides `denial`.
    pub problems: Vec<Problem>,
    /// A mistake for which the webhook denies the Ingress.
    pub denial: Option<&'static str>,
}

/// The problem to report for an Ingress that is stored in spite of a [`denial`](TranslatedIngress::denial).
pub fn denial_problem(denial: &str) -> Problem {
    Problem::new(Reason::InvalidAnnotation, format!("{denial}{FAILS_CLOSED}"))
}

/// What an Ingress's annotations come to on one engine.
struct Annotations {
    asked: ParsedAnnotations,
    problems: Vec<Problem>,
    /// Whether a protection that they ask for cannot be had.
    is_refused: bool,
    /// Whether that protection is for the other Ingresses of its hosts too.
    blocks_hosts: bool,
    is_canary: bool,
}

impl Annotations {
    fn read(key: &Key, ingress: &Ingress, takes_extensions: bool, view: &View<'_>) -> Self {
        let mut rest = ingress.metadata.annotations.clone();
        let mut asked =
            if takes_extensions { apisix_annotations::take(&mut rest) } else { ParsedAnnotations::default() };
        let mut fatal: Vec<_> = asked.fatal.iter().map(|why| Problem::new(Reason::InvalidAnnotation, why)).collect();
        match asked.plugin_config.as_ref().map(|name| plugin::of_apisix_plugin_config(view, &key.sibling(name))) {
            Some(Ok(shared)) => {
                let own = std::mem::replace(&mut asked.filters.plugins, shared);
                asked.filters.plugins.extend(own);
            }
            Some(Err(problem)) => fatal.push(problem),
            None => {}
        }
        fatal.iter_mut().for_each(|problem| problem.message += FAILS_CLOSED);

        let unsupported = UnsupportedAnnotations::among(&rest);
        let is_refused = !fatal.is_empty() || asked.denial.is_some() || unsupported.protection.is_some();
        let ignored =
            asked.ignored.iter().map(|why| Problem::new(Reason::InvalidAnnotation, format!("{why}. It has no effect")));
        let problems = fatal.into_iter().chain(ignored).chain(unsupported.problem()).collect();
        Self {
            asked,
            problems,
            is_refused,
            blocks_hosts: unsupported.protects_hosts,
            is_canary: unsupported.canary.is_some(),
        }
    }
}

pub fn translate(key: &Key, ingress: &Ingress, capabilities: &Capabilities, view: &View<'_>) -> TranslatedIngress {
    // An engine that takes apisix-ingress-controller's annotations also reads paths as that controller does.
    let takes_extensions = capabilities.extensions;
    let mut translator = RouteTranslator::new(view, Ingress::KIND, key);
    let Annotations { asked, mut problems, is_refused, blocks_hosts, is_canary } =
        Annotations::read(key, ingress, takes_extensions, view);
    if is_canary {
        return TranslatedIngress { translation: TranslatedRules::default(), problems, denial: asked.denial };
    }
    let allows_http =
        ingress.metadata.annotations.get(ALLOW_HTTP).is_none_or(|value| !value.eq_ignore_ascii_case("false"));
    let filters = asked.filters.clone().boxed();
    let mut rules = Vec::new();
    let mut add = |hostname: Option<&str>, name: String, path, backend| {
        let target = target(key, &asked, backend, view).map_err(|problem| translator.note_unresolved(problem));
        let target = target.ok().map(|target| translator.checked(target));
        let mut settings = translator.upstream_settings(target.as_ref());
        settings.fields.extend(asked.settings.fields.clone());
        let mut scope = RuleHosts::web(&name, hostname.as_slice());
        scope.bindings =
            scope.bindings.into_iter().filter(|own| allows_http || own.transport != Transport::Http).collect();
        let rule = Rule {
            filters: filters.clone(),
            hosts: Some(scope),
            ..Rule::new([Match::of(path)].into(), Action::Forward([Backend::new(1, target, settings)].into()))
        };
        rules.push(if is_refused { rule.to_direct_response() } else { rule });
    };
    for (position, rule) in ingress.spec.rules.iter().enumerate() {
        for (nth, entry) in rule.http.paths.iter().enumerate() {
            if entry.path.ends_with('*') && ["Exact", "Prefix"].contains(&&*entry.path_type) && !takes_extensions {
                let message =
                    format!("In the path {}, `*` is no wildcard; use the type ImplementationSpecific", entry.path);
                problems.push(Problem::new(Reason::LiteralWildcard, message));
            }
            add(
                rule.host(),
                format!("{position}-{nth}"),
                path(entry, takes_extensions, asked.use_regex),
                &entry.backend,
            );
        }
    }
    if let Some(backend) = &ingress.spec.default_backend {
        // On its own hosts too, where an older Ingress's default would otherwise win.
        let hosts: BTreeSet<_> = ingress.spec.rules.iter().map(|rule| rule.host()).chain([None]).collect();
        for hostname in hosts {
            add(hostname, hostname.map_or("default".into(), |host| format!("default-{host}")), Path::Fallback, backend);
        }
    }

    translator.policies.apply_route_policies(Ingress::KIND, key, &mut rules, None);
    let mut translation = translator.finish(rules);
    translation.blocks_hosts = blocks_hosts;
    TranslatedIngress { translation, problems, denial: asked.denial }
}

/// `ImplementationSpecific` means what each proxy's own controller takes it to.
fn path(entry: &HttpPath, takes_extensions: bool, use_regex: bool) -> Path {
    let text = if entry.path.is_empty() { "/*" } else { &entry.path };
    match (&*entry.path_type, text.strip_suffix('*')) {
        // apisix-ingress-controller hands the path to APISIX, where a final `*` is a wildcard.
        ("Exact" | "Prefix", Some(start)) if takes_extensions => starting(start),
        ("Exact", _) => Path::Exact(text.into()),
        ("Prefix", _) => Path::Prefix(entry.path.trim_end_matches('/').into()),
        _ if use_regex => Path::Regex(entry.path.clone()),
        (_, None) if takes_extensions => Path::Exact(text.into()),
        (_, start) => starting(start.unwrap_or(text)),
    }
}

fn starting(start: &str) -> Path {
    if start == "/" { Path::Prefix("".into()) } else { Path::Starts(start.into()) }
}

fn target(
    key: &Key,
    asked: &ParsedAnnotations,
    backend: &IngressBackend,
    view: &View<'_>,
) -> Result<ServicePort, Problem> {
    let backend = backend.service.as_ref();
    let backend =
        backend.ok_or_else(|| Problem::new(Reason::InvalidKind, "Only Services are supported as backends"))?;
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
pub fn certificates(key: &Key, ingress: &Ingress, view: &View<'_>) -> (Vec<ServerCertificate>, Vec<Problem>) {
    let (mut certificates, mut problems) = (Vec::new(), Vec::new());
    for (position, tls) in ingress.spec.tls.iter().enumerate().filter(|(_, tls)| !tls.secret_name.is_empty()) {
        let secret = key.sibling(&tls.secret_name);
        match certificate::from_secret(view, &secret) {
            Ok(certificate) => {
                let (id, name, hostnames) = (certificates_id(key), position.to_string(), tls.hosts.to_vec());
                let presented = ServerCertificate::new(view, &id, name, secret, hostnames, certificate);
                problems.extend(presented.warning(view));
                certificates.push(presented);
            }
            Err(problem) => problems.push(Problem::new(Reason::InvalidCertificateRef, problem.message)),
        }
    }
    (certificates, problems)
}
