//! What becomes of a request, as a list of details that can be compared and printed.

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;
use std::time::Duration;

use super::access::{self, Protection};
use super::candidate::Candidate;
use super::detail::Detail;
use super::processing;
use super::router::Router;
use crate::gateway::ir::{
    AccessPolicy, Action, Cors, EndpointSelector, Filters, FixedAnswer, Headers, IpRules, Mirror, NewPath, Protocol,
    Redirect, RouteProtocol, ServicePort, SessionAffinity, Transport, Upstream, WeightedBackend,
};
use crate::util::redact::{self, is_credential};

pub struct Outcome<'a> {
    pub answer: Answer,
    /// The first is the answer.
    pub details: Vec<Detail>,
    pub backends: Vec<&'a ServicePort>,
    pub protection: Protection,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Answer {
    /// No rule gets the request.
    Unmatched,
    Error,
    /// A loop leads to the request's own URL.
    Redirect {
        is_loop: bool,
    },
    /// This share of the requests, from 0 to 1, gets an error instead.
    Forward(f64),
}

impl<'a> Outcome<'a> {
    pub fn unmatched(text: &str) -> Self {
        Self::bare(Answer::Unmatched, Detail::new(Detail::ANSWER, text, ()))
    }

    fn bare(answer: Answer, detail: Detail) -> Self {
        Self { answer, details: vec![detail], backends: Vec::new(), protection: Protection::default() }
    }

    /// `host` is the request's, or a wildcard if this is for several.
    pub fn of(candidate: &Candidate<'a>, router: &Router<'_>, host: &str) -> Self {
        let backends = candidate.effective.weighted_backends(candidate.rule);
        let error = candidate
            .matcher
            .map_or("a closed connection".into(), |_| candidate.effective.route.error_status().to_string());
        let admits_nobody = || IpRules::admitted(candidate.policies.ip_rules()) == [IpRules::nobody()];
        let (answer, mut details) = match &candidate.rule.action {
            action if candidate.policies.is_closed() || *action == Action::DirectResponse => {
                return Self::bare(Answer::Error, Detail::plain(Detail::ANSWER, error));
            }
            _ if let Some(fixed) = candidate.rule.processing().and_then(|it| it.answer.as_ref()) => {
                match fixed.status {
                    404 if candidate.policies.access().next().is_none() => return Self::unmatched("404"),
                    400.. => (Answer::Error, vec![processing::answer(fixed)]),
                    _ => (Answer::Redirect { is_loop: false }, vec![processing::answer(fixed)]),
                }
            }
            Action::Redirect(to) => {
                let (answer, detail) = redirect(to, candidate, host);
                (answer, vec![detail])
            }
            _ if backends.is_empty() && candidate.matcher.is_some() && admits_nobody() => {
                (Answer::Error, vec![processing::answer(&FixedAnswer::of(403))])
            }
            _ if backends.iter().all(WeightedBackend::is_invalid) => {
                (Answer::Error, vec![Detail::plain(Detail::ANSWER, error)])
            }
            Action::Forward(_) | Action::DirectResponse => {
                let (answer, detail) = shares(&backends, &error);

                let details = [detail].into_iter().chain(towards_backends(candidate, &backends, router, host));
                (if admits_nobody() { Answer::Forward(1.0) } else { answer }, details.collect())
            }
        };
        // A rule whose backend is missing keeps its access control, which counts once the backend is there.
        details.extend(
            towards_clients(candidate, router).filter(|it| answer != Answer::Error || it.name == Detail::ACCESS),
        );
        details.extend(
            candidate.rule.processing().filter(|_| answer != Answer::Error).into_iter().flat_map(processing::details),
        );
        let backends = backends.iter().filter_map(|backend| Some(backend.to?.0)).collect();
        Self { answer, details, backends, protection: Protection::of(candidate, router) }
    }

    pub fn detail(&self, name: &str) -> Option<&Detail> {
        self.details.iter().find(|detail| detail.name == name)
    }

    /// The share of requests that are served, from 0 to 1.
    pub fn served_share(&self) -> f64 {
        match self.answer {
            Answer::Unmatched | Answer::Error | Answer::Redirect { is_loop: true } => 0.0,
            Answer::Redirect { is_loop: false } => 1.0,
            Answer::Forward(failing) => 1.0 - failing,
        }
    }
}

fn service(target: &ServicePort) -> String {
    format!("Service {}:{}", target.service, target.port)
}

fn destination(WeightedBackend { to, settings, .. }: &WeightedBackend<'_>) -> Option<String> {
    to.map(|(target, _)| service(target))
        .or_else(|| Some(format!("ApisixUpstream {}", settings.as_ref()?.name.as_ref()?)))
}

fn shares(backends: &[WeightedBackend<'_>], error: &str) -> (Answer, Detail) {
    let (total, mut weights) = (backends.iter().map(|it| it.weight).sum::<u64>() as f64, BTreeMap::<_, u64>::new());
    backends.iter().for_each(|backend| *weights.entry(destination(backend)).or_default() += backend.weight);
    let shares = BTreeMap::from_iter(weights.into_iter().map(|(to, weight)| (to, weight as f64 / total)));
    let each = shares.iter().rev().map(|(to, share)| match to.as_deref().unwrap_or(error) {
        to if shares.len() == 1 => to.into(),
        to => format!("{}% {to}", (share * 1e4).round() / 1e2),
    });
    let detail = Detail::new(Detail::ANSWER, Vec::from_iter(each).join(", "), &shares);
    (Answer::Forward(shares.get(&None).copied().unwrap_or(0.0)), detail)
}

fn redirect(to: &Redirect, candidate: &Candidate<'_>, host: &str) -> (Answer, Detail) {
    let (scheme, port) = to.scheme_and_port(candidate.binding);
    let own = Redirect { https: None, port: None, ..to.clone() }.scheme_and_port(candidate.binding);
    let is_loop = (scheme, port) == own && to.path.is_none() && to.host.as_deref().is_none_or(|new| new == host);
    let (host, port) = (to.host.as_deref().filter(|new| *new != host), port.map(|port| format!(":{port}")));
    let start = format!("{} to {scheme}://{}{}", to.status, host.unwrap_or("HOST"), port.unwrap_or_default());
    let path = candidate.rewrite().map_or("/PATH".into(), |(_, new)| pattern(new));
    let text = format!("{start}{path}{}", if is_loop { ", which is a loop" } else { "" });
    (Answer::Redirect { is_loop }, Detail::new(Detail::ANSWER, text, start))
}

fn pattern(path: &NewPath) -> String {
    match path {
        NewPath::Whole(path) => path.to_string(),
        NewPath::Prefix(prefix) => format!("{prefix}/*"),
    }
}

/// How the request is passed on.
fn towards_backends(
    candidate: &Candidate<'_>,
    backends: &[WeightedBackend<'_>],
    router: &Router<'_>,
    host: &str,
) -> impl Iterator<Item = Detail> + use<> {
    let Filters {
        request_headers,
        host: new_host,
        mirrors,
        timeout_ms,
        timeouts,
        websocket,
        // `Candidate::rewrite` has this.
        path: _,
        // These are among the candidate's policies.
        access: _,
        retry: _,
        session_affinity: _,
        // `towards_clients` has these.
        response_headers: _,
        cors: _,
        plugins: _,
        // This has details of its own.
        processing: _,
    } = candidate.rule.filters();
    let (policies, capabilities) = (&candidate.policies, router.engine.capabilities());
    let is_grpc = candidate.effective.route.semantics.protocol == RouteProtocol::Grpc;
    let copy = |Mirror { target, share }: &Mirror| format!("{}% mirrored to {}", share * 100.0, service(target));
    let timeout = match timeouts {
        Some(phases) => Some(format!("time-outs of {}s, {}s and {}s", phases.connect, phases.send, phases.read)),
        None => Some(timeout_ms.unwrap_or(capabilities.default_timeout_ms))
            .filter(|millis| *millis > 0)
            .map(|millis| format!("time-out {}", humantime::format_duration(Duration::from_millis(millis)))),
    };
    let of_stream = listed(
        "backend TLS or settings",
        backends.iter().filter_map(|it| backend_settings(it, is_grpc, capabilities.extensions)),
    );
    let of_stream = of_stream.filter(|_| candidate.binding.transport != Transport::Passthrough);
    let endpoints = backends.iter().filter_map(|it| it.to).flat_map(|(target, _)| router.config.endpoints_of(target));
    let names = endpoints.filter(|endpoint| is_external_name(endpoint));
    let external = listed("external name", names.map(|name| Detail::plain("", format!("external name {name}"))));
    let of_http = [
        candidate
            .rewrite()
            .map(|(old, new)| Detail::new(Detail::REWRITE, format!("{old}/* rewritten to {}", pattern(new)), ())),
        new_host
            .as_ref()
            .filter(|new| ***new != *host)
            .map(|new| Detail::plain("host rewrite", format!("host rewritten to {new}"))),
        request_headers.as_ref().and_then(|changes| headers("request header changes", "request", changes)),
        listed("mirror", mirrors.iter().map(|mirror| Detail::plain("", copy(mirror)))),
        timeout.map(|text| Detail::plain("time-out", text)),
        websocket.filter(|is_on| *is_on && capabilities.extensions).map(|_| Detail::plain("WebSocket", "WebSocket")),
        policies.retry().map(|it| {
            let codes = if it.codes.is_empty() { String::new() } else { format!(", also on {:?}", it.codes) };
            Detail::new("retry", format!("retry up to {} times{codes}", it.attempts), it)
        }),
        policies.session_affinity().map(|it| Detail::plain("sessionAffinity", affinity(it))),
        policies
            .tuning(|it| it.health_check.as_ref())
            .map(|(_, it)| Detail::new("healthCheck", format!("healthCheck at {}", it.path), it)),
        (policies.tuning(|it| it.outlier_detection.as_ref())).map(|(_, it)| {
            Detail::new("outlierDetection", format!("outlierDetection after {} errors", it.consecutive_errors), it)
        }),
    ];
    let is_http = candidate.matcher.is_some();
    of_stream.into_iter().chain(external).chain(of_http.into_iter().flatten().filter(move |_| is_http))
}

/// Whether an endpoint is a DNS name, and so stands for no pod.
pub fn is_external_name(endpoint: &str) -> bool {
    endpoint.parse::<SocketAddr>().is_err()
}

/// What a client must pass, and what it is sent besides the answer.
fn towards_clients(candidate: &Candidate<'_>, router: &Router<'_>) -> impl Iterator<Item = Detail> + use<> {
    let (policies, is_http) = (&candidate.policies, candidate.matcher.is_some());
    let Filters { response_headers, cors, plugins, .. } = candidate.rule.filters();
    let admitted = IpRules::admitted(policies.ip_rules());
    let access = policies.access().filter(|(_, access)| is_http || matches!(access, AccessPolicy::IpRules(_)));
    let access = access.map(|(policy, access)| {
        let by = policy.map(|policy| format!(" ({})", policy.origin)).unwrap_or_default();
        let text = format!("{} {}{by}", access.name(), access::demand(access));
        match access {
            AccessPolicy::IpRules(_) => Detail::new("", text, &admitted),
            _ => Detail::new("", text, access::identity(access)),
        }
    });
    let validation = router.config.client_validation(candidate.binding).map(|it| {
        let text = if it.is_lenient { "a client certificate is asked for" } else { "a client certificate" };
        Detail::new("", text, (&it.ca, it.depth, &it.exempt, it.is_lenient))
    });
    let of_stream = [
        listed(Detail::ACCESS, validation.into_iter().chain(access)),
        listed("plugin", plugins.settings.iter().map(|plugin| Detail::new("", format!("plugin {}", plugin.0), plugin))),
        (!is_http).then(|| Detail::plain("transport", format!("{:?}", candidate.binding.transport).to_lowercase())),
    ];
    let of_http = [
        policies
            .tuning(|it| it.rate_limit.as_ref())
            .map(|(_, limit)| Detail::plain("rateLimit", format!("rateLimit {limit}"))),
        policies
            .tuning(|it| it.client_limits.as_ref())
            .map(|(_, it)| Detail::new("client limits", "nginx's limits for each client", it)),
        (policies.tuning(|it| it.max_request_body))
            .map(|(_, bytes)| Detail::plain("maxRequestBody", format!("maxRequestBody {bytes} bytes"))),
        response_headers.as_ref().and_then(|changes| headers("response header changes", "response", changes)),
        cors.as_ref().map(cross_origin),
    ];
    of_stream.into_iter().flatten().chain(of_http.into_iter().flatten().filter(move |_| is_http))
}

fn cross_origin(Cors { origins, methods, headers, exposed, credentials, max_age }: &Cors) -> Detail {
    let written =
        origins.iter().map(|pattern| pattern.replace("[^/:]+", "*").replace(".+", "*").replace(['^', '$', '\\'], ""));
    let text = format!("CORS for {}, with the methods {methods:?}", Vec::from_iter(written).join(", "));
    let lists = [methods, headers, exposed].map(BTreeSet::from_iter);
    Detail::new("CORS", text.replace('"', ""), (BTreeSet::from_iter(origins), lists, credentials, max_age))
}

/// Joins several parts, whose order does not count. `None` if there are none.
fn listed(name: &'static str, parts: impl Iterator<Item = Detail>) -> Option<Detail> {
    let (texts, digests): (Vec<_>, BTreeSet<_>) = parts.map(|part| (part.text, part.digest)).unzip();
    (!texts.is_empty()).then(|| Detail::new(name, texts.join(", "), digests))
}

fn headers(name: &'static str, direction: &str, Headers { set, add, remove }: &Headers) -> Option<Detail> {
    let written = [("set", set), ("add", add)].into_iter().flat_map(|(verb, all)| all.iter().map(move |it| (verb, it)));
    let written = written.map(|(verb, (name, value))| {
        let shown = if is_credential(name) || name.contains("cookie") { redact::HIDDEN } else { value };
        Detail::new("", format!("{verb} {direction} header {name}: {shown}"), (verb, name, value))
    });
    listed(
        name,
        written.chain(remove.iter().map(|name| Detail::plain("", format!("remove {direction} header {name}")))),
    )
}

/// How one backend is spoken to, unless that is plainly.
fn backend_settings(backend: &WeightedBackend<'_>, is_grpc: bool, minds_websocket: bool) -> Option<Detail> {
    let WeightedBackend { to, filters, settings, position: _, weight: _ } = backend;
    let connection = to.map(|(target, Upstream { protocol, verification, websocket, cluster_address: _ })| {
        (
            if is_grpc && *protocol == Protocol::Http1 { Protocol::H2c } else { *protocol },
            verification,
            *websocket && minds_websocket,
            &target.selector,
        )
    });
    let text = match connection {
        Some((_, Some(_), ..)) => "verified TLS",
        Some((Protocol::Https, ..)) => "unverified TLS",
        Some((Protocol::H2c, ..)) => "h2c",
        Some((Protocol::Http1, None, false, None)) if filters.is_none() && settings.is_none() => return None,
        Some((.., Some(selector))) if **selector == EndpointSelector::ClusterIp => "the cluster IP in place of pods",
        _ => "its own settings",
    };
    let identity = (destination(backend)?, connection, filters, settings.map(|settings| &settings.fields));
    Some(Detail::new("", format!("{text} for {}", identity.0), identity))
}

pub fn affinity(affinity: &SessionAffinity) -> String {
    match affinity {
        SessionAffinity::Cookie { name, lifetime_seconds: None } => format!("sessionAffinity by the cookie {name}"),
        SessionAffinity::Cookie { name, lifetime_seconds: Some(seconds) } => {
            format!(
                "sessionAffinity by the cookie {name}, for {}",
                humantime::format_duration(Duration::from_secs(*seconds))
            )
        }
        SessionAffinity::IssuedHeader(name) => format!("sessionAffinity by the header {name}, which the proxy sets"),
        SessionAffinity::Header(name) => format!("sessionAffinity by the header {name}"),
        SessionAffinity::ClientAddress => "sessionAffinity by the client's address".into(),
    }
}
