//! Where an Ingress's requests are sent: its backends, their canaries, and the servers that its URLs name.

use std::sync::Arc;

use crate::gateway::ir::{
    Backend, BackendProtocol, EndpointSelector, Part, Protocol, RequestPart, Server, ServerAddress, ServicePort,
    StringMatch, Template, Upstream, Verification,
};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use troupe_actors::{Key, View};

use super::ingress::{Canary, NginxIngress};
use super::pcre;
use super::translator::{Translator, invalid, unsupported};
use super::values::Values;
use super::variables::Variables;
use crate::api::core::Service;
use crate::api::ingress::ServiceBackend;
use crate::api::{Problem, Reason, is_token};
use crate::gateway::resolve::{backend, certificate, server};

/// Some of a path's requests, and the backends that share them.
pub struct Share {
    /// A header that the requests have. The last share of a path has none.
    pub header: Option<(Box<str>, StringMatch)>,
    pub backends: Box<[Backend]>,
}

impl Share {
    pub fn whole(target: Option<ServicePort>) -> Self {
        Self { header: None, backends: [Backend::new(1, target, Default::default())].into() }
    }
}

/// A URL from an annotation.
pub struct Url {
    pub server: Server,
    pub host: Template,
    pub uri: Template,
}

pub fn first_port(view: &View<'_>, service: Key) -> Result<ServicePort, Problem> {
    let number = view.get::<Service>(&service).and_then(|it| u16::try_from(it.spec.ports.first()?.port?).ok());
    let missing = || Problem::new(Reason::BackendNotFound, format!("There is no Service {service} with a port"));
    Ok(ServicePort::new(service.clone(), number.ok_or_else(missing)?, false))
}

/// A number may also be a `targetPort`.
fn find_port(
    view: &View<'_>,
    namespace: &str,
    ServiceBackend { name, port }: &ServiceBackend,
) -> Result<ServicePort, Problem> {
    let key = Key::new(namespace, name);
    let by_target = || {
        let service = view.get::<Service>(&key).filter(|it| it.port(port.number, false).is_none())?;
        let mut ports = service.spec.ports.iter().filter(|it| !it.is_udp());
        u16::try_from(ports.find(|it| it.target_port == Some(IntOrString::Int(port.number.into())))?.port?).ok()
    };
    let number = if port.name.is_empty() {
        by_target().unwrap_or(port.number)
    } else {
        backend::named_port(view, &key, &port.name)?
    };
    Ok(ServicePort::new(key, number, false))
}

impl<'a> Translator<'a> {
    /// The annotations of the Ingress that sets `name` for a Service port: this one, or else the oldest.
    pub(super) fn of_port(&self, backend: &ServiceBackend, name: &str) -> Option<&'a Values> {
        let own = Some(self.values).filter(|values| values.text(name).is_some_and(|it| it != "false"));
        own.or_else(|| Some(&NginxIngress::oldest(self.view, &self.terms.of_port(backend, name))?.1.annotations.values))
    }

    /// `None` if the backend names a port that its Service lacks.
    pub(super) fn target(&mut self, backend: &ServiceBackend) -> Option<ServicePort> {
        let mut target = self.or_note(find_port(self.view, self.key().namespace(), backend))?;
        let found = self.or_note(backend::find(self.view, &target).map(|it| it.cluster_address().is_some()));
        if found == Some(true) && self.of_port(backend, "service-upstream").is_some() {
            target.selector = Some(EndpointSelector::ClusterIp.into());
        }
        Some(target)
    }

    pub(super) fn has_pods(&self, target: &ServicePort) -> bool {
        backend::find(self.view, target).is_ok_and(|found| !found.serving_endpoints(self.view).is_empty())
    }

    /// How the requests for a backend are divided between it and its canary.
    pub(super) fn shares(&mut self, host: &str, backend: &ServiceBackend, target: Option<ServicePort>) -> Vec<Share> {
        let Some((values, canary)) = self.canary(host, backend) else { return vec![Share::whole(target)] };
        self.granted.push(canary.service.clone());
        let mut shares = Vec::new();
        let mut add = |name: &str, value, to: Option<&ServicePort>| {
            shares.push(Share { header: Some((name.to_ascii_lowercase().into(), value)), ..Share::whole(to.cloned()) })
        };
        let choices = [("always", Some(&canary)), ("never", target.as_ref())];
        if let Some(name) = values.text("canary-by-header").filter(|name| is_token(name)) {
            match (values.text("canary-by-header-value"), values.text("canary-by-header-pattern")) {
                (Some(value), _) => add(name, StringMatch::Exact(value.into()), Some(&canary)),
                (None, Some(text)) => header_pattern(text)
                    .into_iter()
                    .for_each(|it| add(name, StringMatch::Regex(it.into()), Some(&canary))),
                (None, None) => {
                    choices.iter().for_each(|(word, to)| add(name, StringMatch::Exact((*word).into()), *to))
                }
            }
        }
        for name in values.text("canary-by-cookie").into_iter().map(regex_syntax::escape) {
            choices.iter().for_each(|(word, to)| {
                add("cookie", StringMatch::Regex(format!("(?:^|; *)(?i:{name})={word}(?:;|$)").into()), *to)
            });
        }
        let total = values.number("canary-weight-total").unwrap_or(100_u32).clamp(100, u32::MAX >> 1);
        let weight = values.number("canary-weight").unwrap_or(0).min(total);
        let weights = [(total - weight, target), (weight, Some(canary))].into_iter().filter(|(weight, _)| *weight > 0);
        shares.push(Share {
            header: None,
            backends: weights.map(|(weight, to)| Backend::new(weight, to, Default::default())).collect(),
        });
        shares
    }

    /// The annotations and the Service port of a backend's oldest canary, while that has pods.
    fn canary(&self, host: &str, backend: &ServiceBackend) -> Option<(&'a Values, ServicePort)> {
        let term = self.terms.of_port(backend, "canary");
        let canaries = self.view.find(&NginxIngress::BY_TERM, &term).filter_map(|(key, other)| {
            // Another namespace has a say only in the host that it shares.
            let counts =
                |it: &&Canary| it.primary == term && (it.host == host || key.namespace() == self.key().namespace());
            Some((key, other, other.canaries.iter().find(counts)?))
        });
        let (key, other, canary) = canaries.min_by_key(|(key, other, _)| other.age(key))?;
        let target = find_port(self.view, key.namespace(), &canary.backend).ok()?;
        self.has_pods(&target).then_some((&other.annotations.values, target))
    }

    pub(super) fn backend_protocol(&mut self) -> Result<BackendProtocol, Problem> {
        let protocol = match self.values.text("backend-protocol") {
            Some(name @ ("fcgi" | "auto_http")) => {
                return Err(unsupported(
                    "backend-protocol",
                    format!("the proxy does not speak {name}. Give the backend a port for HTTP or HTTPS"),
                ));
            }
            Some("https" | "grpcs") => Protocol::Https,

            Some("grpc") => Protocol::H2c,
            _ => Protocol::Http1,
        };
        let verification =
            self.values.text("proxy-ssl-secret").map(|text| self.verification(text)).transpose()?.flatten();
        let verification = verification.filter(|_| protocol == Protocol::Https);
        Ok(BackendProtocol { protocol, verification, except: self.class.default_backend.clone() })
    }

    fn verification(&mut self, reference: &str) -> Result<Option<Arc<Verification>>, Problem> {
        const NAME: &str = "proxy-ssl-secret";
        let key = self.reference(self.key(), NAME, reference)?;
        let secret = certificate::secret(self.view, &key)?;
        let ca = certificate::bundle(secret.text("ca.crt").unwrap_or_default());
        let ca = ca.map_err(|why| invalid(NAME, format!("names Secret {key}, which has {why} in ca.crt")))?;
        if secret.text("tls.key").is_some() {
            self.note(unsupported(
                "The client certificate in proxy-ssl-secret",
                "a Gateway's tls.backend.clientCertificateRef has one for all backends",
            ));
        }
        let (verifies, name) = (self.values.text("proxy-ssl-verify") == Some("on"), self.values.text("proxy-ssl-name"));
        if !verifies && self.values.text("proxy-ssl-server-name") == Some("on") {
            self.note(unsupported(
                "proxy-ssl-server-name",
                "a name is sent only if it is checked too. Turn proxy-ssl-verify on",
            ));
        }
        let hostname = || {
            name.filter(|it| crate::api::is_dns_name(it))
                .ok_or_else(|| invalid("proxy-ssl-verify", "needs a hostname in proxy-ssl-name"))
        };
        verifies
            .then(|| {
                Ok(Verification { ca: Some(ca), hostname: hostname()?.into(), subject_alt_names: Vec::new() }.into())
            })
            .transpose()
    }

    /// A Service port as a server that is asked in plain HTTP, or over TLS that is not verified.
    pub(super) fn service_server(&mut self, target: ServicePort, protocol: Protocol) -> Result<Server, Problem> {
        let upstream = self.or_note(server::upstream_with(self.view, &target, protocol, None));
        if upstream.is_some() {
            server::check_external_names(self.view, self.referrer(), &target)?;
        }
        self.granted.push(target.service.clone());
        Ok(Server { address: ServerAddress::Service(target), upstream: upstream.unwrap_or(unverified(protocol)) })
    }

    /// Resolves the URL in an annotation. Its host is a Service, an external name, or the request's own.
    pub(super) fn url(&mut self, name: &str, text: &str, variables: &Variables) -> Result<Url, Problem> {
        let (scheme, rest) = text.split_once("://").ok_or_else(|| invalid(name, "has no scheme"))?;
        let own_host =
            ["$host", "$http_host", "$best_http_host", "$server_name"].into_iter().find(|it| rest.starts_with(it));
        let end = own_host.map_or_else(|| rest.find(['/', '?', '$']).unwrap_or(rest.len()), str::len);
        let uri = variables.template(&rest[end..]).map_err(|why| unsupported(name, format!("it {why}")))?;
        let uri = match uri.0.first() {
            Some(Part::Text(text)) if text.starts_with('?') => Template::text("/").then(uri.0),
            Some(Part::Text(text)) if text.starts_with('/') => uri,
            None | Some(Part::Uri | Part::Path) => uri,
            Some(_) => return Err(unsupported(name, "its host must be a name, or $host")),
        };
        let protocol = if scheme == "http" { Protocol::Http1 } else { Protocol::Https };
        if own_host.is_some() {
            let address = ServerAddress::Proxy(if protocol == Protocol::Https { 443 } else { 80 });
            return Ok(Url {
                server: Server { address, upstream: unverified(protocol) },
                host: Template::of([Part::Host]),
                uri,
            });
        }
        let url = server::parse_url(&format!("{scheme}://{}", &rest[..end])).map_err(|why| invalid(name, why))?;
        let (host, port) = (url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or_default());
        let server = match server::service_of(host) {
            Some(service) => self.service_server(ServicePort::new(service, port, false), protocol)?,
            None => server::of_url(self.view, self.referrer(), &url, None)?,
        };
        Ok(Url { server, host: Template::text(host), uri })
    }
}

/// The regular expression of `canary-by-header-pattern`, if it can be translated.
pub fn header_pattern(text: &str) -> Option<String> {
    pcre::translate(text, &RequestPart::Uri).ok().filter(|it| it.look_aheads.is_empty()).map(|it| it.pattern)
}

fn unverified(protocol: Protocol) -> Upstream {
    Upstream { protocol, verification: None, websocket: false, cluster_address: None }
}
