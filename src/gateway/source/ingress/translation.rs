//! Translates an Ingress's rules and certificates to the IR.

use std::collections::BTreeSet;

use troupe_actors::{Key, Resource, View};

use super::apisix_annotations::{self, ParsedAnnotations};
use crate::api::ingress::{HttpPath, Ingress, IngressBackend, IngressClass};
use crate::api::{Problem, Reason};
use crate::gateway::ir::hostname::covers_by_one_label;
use crate::gateway::ir::{
    AccessPolicy, Action, Backend, Binding, Capabilities, ExternalAuth, Match, Path, Ports, Redirect, RouteProtocol,
    Rule, RuleHosts, Semantics, ServerCertificate, ServicePort, Transport, Wildcard,
};
use crate::gateway::resolve::ingress_class::IngressClassBinding;
use crate::gateway::resolve::route_policy::header_names;
use crate::gateway::resolve::{backend, certificate, plugin, server};
use crate::gateway::source::annotations::UnsupportedAnnotations;
use crate::gateway::source::translation::TranslatedRules;
use crate::gateway::source::translator::RouteTranslator;

/// Setting this annotation to `false` serves an Ingress over HTTPS only, as it does in Contour and GKE.
const ALLOW_HTTP: &str = "kubernetes.io/ingress.allow-http";

/// With this annotation at `true` on its class, an Ingress's TLS hosts are redirected from HTTP to HTTPS.
const REDIRECT_TO_HTTPS: &str = "troupe.dev/redirect-to-https";
/// A certificate authority asks for this over HTTP, before there is a certificate.
const ACME_PATH: &str = "/.well-known/acme-challenge/";

const FAILS_CLOSED: &str = ". Every request is answered with 500";

pub const SEMANTICS: Semantics = Semantics {
    protocol: RouteProtocol::Http,
    wildcard: Wildcard::OneLabel,
    ports: Ports::Web,
    uses_backend_tls: false,
    is_native: false,
    follows_nginx: false,
};

pub struct TranslatedIngress {
    pub translation: TranslatedRules,
    /// The problems with the Ingress's annotations and paths, apart from `denial`.
    pub problems: Vec<Problem>,
    /// An error for which the webhook denies the Ingress.
    pub denial: Option<&'static str>,
}

/// The problem to report for an Ingress that is stored in spite of a [`denial`](TranslatedIngress::denial).
pub fn denial_problem(denial: &str) -> Problem {
    Problem::new(Reason::InvalidAnnotation, format!("{denial}{FAILS_CLOSED}"))
}

/// The effect of an Ingress's annotations on one engine.
struct Annotations {
    parsed: ParsedAnnotations,
    problems: Vec<Problem>,
    /// Whether the annotations ask for access control that cannot be enforced. Every rule then answers 500.
    fails_closed: bool,
    /// Whether that access control also covers the other Ingresses of the same hosts.
    blocks_hosts: bool,
    is_canary: bool,
}

impl Annotations {
    fn read(key: &Key, ingress: &Ingress, capabilities: &Capabilities, view: &View<'_>) -> Self {
        let mut remaining = ingress.metadata.annotations.clone();
        let mut parsed = match capabilities.extensions {
            true => apisix_annotations::take(&mut remaining),
            false => {
                apisix_annotations::take_portable(&mut remaining, capabilities.features.contains(&"HTTPRouteRetry"))
            }
        };
        let mut fatal: Vec<_> = parsed.fatal.iter().map(|why| Problem::new(Reason::InvalidAnnotation, why)).collect();
        for access in parsed.filters.access.iter_mut().filter(|_| !capabilities.extensions) {
            if let AccessPolicy::ExternalAuth(external) = access {
                fatal.extend(resolve_auth_uri(external, key, view).err());
            }
        }
        match parsed.plugin_config.as_ref().map(|name| plugin::of_apisix_plugin_config(view, &key.sibling(name))) {
            Some(Ok(shared)) => {
                let from_annotations = std::mem::replace(&mut parsed.filters.plugins, shared);
                parsed.filters.plugins.extend(from_annotations);
            }
            Some(Err(problem)) => fatal.push(problem),
            None => {}
        }
        fatal.iter_mut().for_each(|problem| problem.message += FAILS_CLOSED);

        let unsupported = UnsupportedAnnotations::among(&remaining);
        let fails_closed = !fatal.is_empty() || parsed.denial.is_some() || unsupported.access_control.is_some();
        let ignored = parsed
            .ignored
            .iter()
            .map(|why| Problem::new(Reason::InvalidAnnotation, format!("{why}. It has no effect")));
        let problems = fatal.into_iter().chain(ignored).chain(unsupported.problem()).collect();
        Self {
            parsed,
            problems,
            fails_closed,
            blocks_hosts: unsupported.blocks_hosts,
            is_canary: unsupported.canary.is_some(),
        }
    }
}

/// APISIX resolves and checks these annotations itself. For other engines, that is done here.
fn resolve_auth_uri(external: &mut ExternalAuth, key: &Key, view: &View<'_>) -> Result<(), Problem> {
    let invalid = |name: &str, why: &str| {
        Problem::new(Reason::InvalidAnnotation, format!("k8s.apisix.apache.org/auth-{name} {why}"))
    };
    let ExternalAuth { request_headers, upstream_headers, client_headers, .. } = external;
    for (name, list) in [("request", request_headers), ("upstream", upstream_headers), ("client", client_headers)] {
        *list = list.as_ref().map(header_names).transpose().map_err(|why| invalid(&format!("{name}-headers"), &why))?;
    }
    let url = server::parse_url(&external.url).map_err(|why| invalid("uri", why))?;
    external.server = Some(server::of_url(view, (Ingress::KIND, key.namespace()), &url, None)?);
    external.url = url.into();
    Ok(())
}

pub fn translate(key: &Key, ingress: &Ingress, capabilities: &Capabilities, view: &View<'_>) -> TranslatedIngress {
    // An engine that takes apisix-ingress-controller's annotations also reads paths as that controller does.
    let takes_extensions = capabilities.extensions;
    let mut translator = RouteTranslator::new(view, Ingress::KIND, key);
    let Annotations { parsed, mut problems, fails_closed, blocks_hosts, is_canary } =
        Annotations::read(key, ingress, capabilities, view);
    if is_canary {
        return TranslatedIngress { translation: TranslatedRules::default(), problems, denial: parsed.denial };
    }
    let allows_http =
        ingress.metadata.annotations.get(ALLOW_HTTP).is_none_or(|value| !value.eq_ignore_ascii_case("false"));
    let filters = parsed.filters.clone().boxed();
    let mut rules = Vec::new();
    let mut add_rule = |hostname: Option<&str>, name: String, path, backend| {
        let target = target(key, &parsed, backend, view).map_err(|problem| translator.note_unresolved(problem));
        let target = target.ok().map(|target| translator.check_service_port(target));
        let mut settings = translator.upstream_settings(target.as_ref());
        settings.fields.extend(parsed.settings.fields.clone());
        let mut hosts = RuleHosts::web(&name, hostname.as_slice());
        hosts.bindings =
            hosts.bindings.into_iter().filter(|binding| allows_http || binding.transport != Transport::Http).collect();
        let rule = Rule {
            filters: filters.clone(),
            hosts: Some(hosts),
            ..Rule::new([Match::of(path)].into(), Action::Forward([Backend::new(1, target, settings)].into()))
        };
        rules.push(if fails_closed { rule.to_direct_response() } else { rule });
    };
    for (position, rule) in ingress.spec.rules.iter().enumerate() {
        for (nth, entry) in rule.http.paths.iter().enumerate() {
            if entry.path.ends_with('*') && ["Exact", "Prefix"].contains(&&*entry.path_type) && !takes_extensions {
                let message =
                    format!("In the path {}, `*` is no wildcard; use the type ImplementationSpecific", entry.path);
                problems.push(Problem::new(Reason::LiteralWildcard, message));
            }
            add_rule(
                rule.host(),
                format!("{position}-{nth}"),
                path(entry, takes_extensions, parsed.use_regex),
                &entry.backend,
            );
        }
    }
    if let Some(backend) = &ingress.spec.default_backend {
        // The default backend is also bound to each of the Ingress's hosts, where an older Ingress's default backend
        // would otherwise win.
        let hosts: BTreeSet<_> = ingress.spec.rules.iter().map(|rule| rule.host()).chain([None]).collect();
        for hostname in hosts {
            add_rule(
                hostname,
                hostname.map_or("default".into(), |host| format!("default-{host}")),
                Path::Fallback,
                backend,
            );
        }
    }

    translator.policies.apply_route_policies(Ingress::KIND, key, &mut rules, None);
    let class = IngressClassBinding::class(view, ingress.class()).and_then(|key| view.get::<IngressClass>(&key));
    if class.is_some_and(|class| class.annotation(REDIRECT_TO_HTTPS) == Some("true")) {
        // Only 308 keeps a request's method.
        let status = if capabilities.features.contains(&"HTTPRoute308RedirectStatusCode") { 308 } else { 301 };
        let redirects: Vec<_> = rules.iter_mut().filter_map(|rule| redirect_to_https(rule, ingress, status)).collect();
        rules.extend(redirects);
    }
    let mut translation = translator.finish(rules);
    translation.blocks_hosts = blocks_hosts;
    translation.required_policies = ingress.metadata.required_policies(key.namespace());
    TranslatedIngress { translation, problems, denial: parsed.denial }
}

/// Takes a TLS host's plain binding from `rule`, and returns the rule that redirects those requests.
fn redirect_to_https(rule: &mut Rule, ingress: &Ingress, status: u16) -> Option<Rule> {
    let is_challenge = rule.matches.iter().all(|matcher| matcher.path.to_string().starts_with(ACME_PATH));
    let hosts = rule.hosts.as_mut().filter(|_| !is_challenge)?;
    let has_tls =
        |host: &str| ingress.spec.tls.iter().flat_map(|tls| &tls.hosts).any(|it| covers_by_one_label(it, host));
    let is_redirected = |at: &Binding| at.transport == Transport::Http && at.hostname.as_deref().is_some_and(has_tls);
    let (plain, kept): (Vec<_>, Vec<_>) = hosts.bindings.iter().cloned().partition(is_redirected);
    hosts.bindings = kept.into();
    let hosts = (!plain.is_empty())
        .then(|| RuleHosts { name: format!("{}-redirect", hosts.name).into(), bindings: plain.into() })?;
    let redirect = Redirect { status, https: Some(true), host: None, port: None, path: None };
    Some(Rule {
        hosts: Some(hosts.into()),
        priority: rule.priority,
        ..Rule::new(rule.matches.clone(), Action::Redirect(redirect.into()))
    })
}

/// Translates a path. `ImplementationSpecific` gets the meaning that it has in the proxy's own Ingress controller.
fn path(entry: &HttpPath, takes_extensions: bool, use_regex: bool) -> Path {
    let text = if entry.path.is_empty() { "/*" } else { &entry.path };
    match (&*entry.path_type, text.strip_suffix('*')) {
        // apisix-ingress-controller hands the path to APISIX, where a final `*` is a wildcard.
        ("Exact" | "Prefix", Some(start)) if takes_extensions => starts_with_path(start),
        ("Exact", _) => Path::Exact(text.into()),
        ("Prefix", _) => Path::Prefix(entry.path.trim_end_matches('/').into()),
        _ if use_regex => Path::Regex(entry.path.clone()),
        (_, None) if takes_extensions => Path::Exact(text.into()),
        (_, start) => starts_with_path(start.unwrap_or(text)),
    }
}

fn starts_with_path(start: &str) -> Path {
    if start == "/" { Path::Prefix("".into()) } else { Path::Starts(start.into()) }
}

fn target(
    key: &Key,
    parsed: &ParsedAnnotations,
    backend: &IngressBackend,
    view: &View<'_>,
) -> Result<ServicePort, Problem> {
    let backend = backend.service.as_ref();
    let backend =
        backend.ok_or_else(|| Problem::new(Reason::InvalidKind, "Only Services are supported as backends"))?;
    let service = Key::new(parsed.backend_namespace.as_deref().unwrap_or(key.namespace()), &backend.name);
    let port = match &*backend.port.name {
        "" => backend.port.number,
        name => {
            backend::permit(view, Ingress::KIND, key.namespace(), &service)?;
            backend::named_port(view, &service, name)?
        }
    };
    Ok(ServicePort::new(service, port, false))
}

/// The id under which an Ingress's certificates, and the problems with them, are published.
pub fn certificates_id(key: &Key) -> Key {
    key.sibling(&format!("{}/{}/tls", key.name(), Ingress::KIND))
}

/// Reads the certificates in `spec.tls`. A missing Secret is reported but does not stop the routes from being served,
/// because an ACME challenge needs them in order to issue the certificate.
pub fn certificates(key: &Key, ingress: &Ingress, view: &View<'_>) -> (Vec<ServerCertificate>, Vec<Problem>) {
    let (mut certificates, mut problems) = (Vec::new(), Vec::new());
    for (position, tls) in ingress.spec.tls.iter().enumerate().filter(|(_, tls)| !tls.secret_name.is_empty()) {
        let secret = key.sibling(&tls.secret_name);
        match certificate::from_secret(view, &secret) {
            Ok(certificate) => {
                let (id, name, hostnames) = (certificates_id(key), position.to_string(), tls.hosts.to_vec());
                let server_certificate = ServerCertificate::new(view, &id, name, secret, hostnames, certificate);
                problems.extend(server_certificate.warning(view));
                certificates.push(server_certificate);
            }
            Err(problem) => problems.push(Problem::new(Reason::InvalidCertificateRef, problem.message)),
        }
    }
    (certificates, problems)
}
