//! Says a line's access control and limits as a RoutePolicy.

use std::time::Duration;

use ipnet::IpNet;
use serde_json::{Value as Json, json};
use troupe_actors::{Key, View};

use super::converter::Converter;
use super::output::{Obstacle, without_nulls};
use crate::api::core::Secret;
use crate::gateway::ir::{
    AccessPolicy, ClientLimits, ExternalAuth, IpRules, Part, ServerAddress, ServicePort, SessionAffinity, Template,
    Tuning,
};
use crate::gateway::routing::{Arrival, Candidate, Request, Scheme};
use crate::gateway::source::ingress_nginx::NginxIngress;
use crate::util::htpasswd;

/// A RoutePolicy's spec, without its targets and its references.
#[derive(Clone, Default, PartialEq)]
pub struct PolicySpec {
    pub fields: Json,
    pub passwords: Option<Key>,
    pub authorizer: Option<ServicePort>,
}

impl PolicySpec {
    pub fn admitting_nobody() -> Self {
        Self { fields: json!({"clients": {"deny": ["0.0.0.0/0", "::/0"]}}), ..Self::default() }
    }

    pub fn restricts_access(&self) -> bool {
        ["clients", "basicAuth", "externalAuth"].iter().any(|field| self.fields.get(field).is_some())
    }
}

impl Converter<'_, '_> {
    pub(super) fn policy(&mut self, candidate: &Candidate<'_>, host: &str) -> Result<Option<PolicySpec>, Obstacle> {
        let (key, mut spec) = (&candidate.effective.route.origin.key, PolicySpec::default());
        if let Some(other) = candidate.policies.applied.iter().find(|it| !it.policy.is_inline) {
            return Err(format!("{} targets it, and would have to target the new routes", other.policy.origin));
        }
        let Some(attached) = candidate.policies.applied.first() else { return Ok(None) };
        let mut fields = tuning(&attached.policy.tuning)?;
        let annotation = |converter: &mut Self, name| {
            converter.simulation.read(|view| Some(view.derived::<NginxIngress>(key)?.annotation(name)?.to_owned()))
        };
        for access in &attached.policy.access {
            fields[access.name()] = match access {
                AccessPolicy::IpRules(IpRules { allow, deny }) => {
                    let allow = allow.clone().map(|all| if all.is_empty() { vec![IpRules::nobody()] } else { all });
                    json!({"allow": allow.as_deref().map(ranges), "deny": deny.as_deref().map(ranges)})
                }
                AccessPolicy::BasicAuth(_) if annotation(self, "auth-secret-type").as_deref() == Some("auth-map") => {
                    return Err("a RoutePolicy reads an htpasswd file, and not an auth-map".into());
                }
                AccessPolicy::BasicAuth(basic) => {
                    let name = annotation(self, "auth-secret").unwrap_or_default();
                    let secret = Key::parse_or(&name, key.namespace());
                    let read = |view: &View<'_>| htpasswd::parse(view.get::<Secret>(&secret)?.bytes("auth")?).err();
                    if let Some(why) = self.simulation.read(read) {
                        return Err(format!("Secret {secret} {why}, which a RoutePolicy refuses"));
                    }
                    spec.passwords = Some(secret);
                    json!({"realm": Some(&basic.realm).filter(|realm| !realm.is_empty())})
                }
                AccessPolicy::ExternalAuth(external) => {
                    let mut customised =
                        ["auth-snippet", "auth-proxy-set-headers", "auth-request-redirect"].into_iter();
                    if let Some(name) = customised.find(|name| annotation(self, name).is_some()) {
                        return Err(format!("a RoutePolicy has nothing like {name}"));
                    }
                    self.external_auth(external, host, &mut spec)?
                }
                other => return Err(format!("a RoutePolicy has nothing like {}", other.name())),
            };
        }
        spec.fields = without_nulls(fields);
        Ok((spec.fields != json!({})).then_some(spec))
    }

    fn external_auth(&self, external: &ExternalAuth, host: &str, spec: &mut PolicySpec) -> Result<Json, Obstacle> {
        let asked = || {
            let (server, subrequest) = (external.server.as_ref()?, external.subrequest.as_ref()?);
            let path = subrequest.uri.constant().filter(|_| subrequest.method == "GET")?;
            let service = match &server.address {
                ServerAddress::Service(target) => (!server.upstream.uses_tls()).then(|| target.clone()),
                ServerAddress::Proxy(port) => self.backend_at(host, *port, path),
                ServerAddress::External(_) => None,
            };
            Some((service?, path, subrequest))
        };
        let (service, path, subrequest) = asked()
            .ok_or("a RoutePolicy asks a Service, with a GET of a fixed path in plain HTTP, and auth-url does not")?;
        spec.authorizer = Some(service);
        let sign_in =
            subrequest.sign_in.as_ref().map(|url| sign_in(url).ok_or("a RoutePolicy has no variables for auth-signin"));
        Ok(json!({
            "path": path,
            "responseHeaders": external.upstream_headers,
            "clientHeaders": ["set-cookie"],
            "signIn": sign_in.transpose()?,
        }))
    }

    /// The Service that the proxy itself would pass a request to, unchanged.
    fn backend_at(&self, host: &str, port: u16, uri: &str) -> Option<ServicePort> {
        let arrival = Arrival { scheme: if port == 443 { Scheme::Tls } else { Scheme::Http }, port, host: host.into() };
        let request = Request { path: uri.split('?').next()?.into(), fields: Default::default() };
        let table = self.router.table(&arrival);
        let winner = &table.candidates[table.winner(&request)?];
        let [backend] = winner.rule.backends() else { return None };
        let is_plain = |target: &&ServicePort| winner.effective.upstream(target).is_some_and(|it| !it.uses_tls());
        let is_unchanged = winner.new_path(&request.path) == request.path && winner.policies.access().next().is_none();
        backend.target.as_ref().filter(is_plain).filter(|_| is_unchanged).cloned()
    }
}

fn ranges(all: &[IpNet]) -> Json {
    all.iter().map(ToString::to_string).collect()
}

/// Reads a URL that ends with a parameter for the request's own.
fn sign_in(Template(parts): &Template) -> Option<Json> {
    let rest = match &parts[..] {
        [Part::Scheme, Part::Text(_), Part::Host, rest @ ..] => rest,
        [Part::Text(scheme), Part::Host | Part::Header(_), rest @ ..] if scheme.ends_with("://") => rest,
        whole => whole,
    };
    let (Part::Text(start), own_url) = rest.split_first()? else { return None };
    let (url, parameter) = start.strip_suffix('=')?.rsplit_once(['?', '&'])?;
    let is_own_url = own_url.iter().all(|part| !matches!(part, Part::Text(text) if text != "://"));
    is_own_url.then(|| json!({"url": url, "returnParameter": (parameter != "rd").then_some(parameter)}))
}

fn tuning(Tuning { client_limits, max_request_body, retry, session_affinity, .. }: &Tuning) -> Result<Json, Obstacle> {
    let rate_limit = client_limits.as_ref().map(|ClientLimits { rates, in_progress, exempt, .. }| match &rates[..] {
        [rate] if in_progress.is_none() && exempt.is_empty() => {
            Ok(json!({"requests": rate.requests, "per": duration(rate.per)}))
        }
        _ => Err("a RoutePolicy has one rate, for all clients, and no limit on connections"),
    });
    let affinity = session_affinity.as_ref().map(|affinity| match affinity {
        SessionAffinity::Cookie { name, .. } => json!({"cookie": {"name": name}}),
        SessionAffinity::Header(name) | SessionAffinity::IssuedHeader(name) => json!({"header": {"name": name}}),
        SessionAffinity::ClientAddress => json!({"clientAddress": {}}),
    });
    // A RoutePolicy would repeat a POST too, so it is used only where statuses are asked for.
    let retry =
        retry.as_ref().filter(|it| !it.codes.is_empty()).map(|it| json!({"attempts": it.attempts, "codes": it.codes}));
    Ok(json!({
        "rateLimit": rate_limit.transpose()?,
        "maxRequestBody": max_request_body.filter(|bytes| *bytes < 1 << 40).map(quantity),
        "retry": retry,
        "sessionAffinity": affinity,
    }))
}

fn quantity(bytes: u64) -> Json {
    let unit = [("Gi", 30), ("Mi", 20), ("Ki", 10)].into_iter().find(|(_, shift)| bytes.trailing_zeros() >= *shift);
    unit.map_or(bytes.into(), |(unit, shift)| format!("{}{unit}", bytes >> shift).into())
}

fn duration(time: Duration) -> String {
    let millis = Some(time.subsec_millis()).filter(|millis| *millis > 0).map(|millis| format!("{millis}ms"));
    format!("{}s{}", time.as_secs(), millis.unwrap_or_default())
}
