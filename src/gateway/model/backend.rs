//! Where a rule's traffic goes. What a rule holds of this is a stored format, as rules are.

use std::fmt;
use std::net::SocketAddr;
use std::ops::Not;
use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use troupe_actors::Key;

use super::{Config, Filters, Route, Rule, Served};
use crate::api::selector::Labels;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Backend {
    pub weight: u32,
    /// Absent where `tuning` has the nodes; and for a reference that cannot be followed, whose share gets a 500.
    pub target: Option<ServicePort>,
    /// Header changes only.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub filters: Option<Box<Filters>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tuning: Option<Box<Tuning>>,
}

impl Backend {
    pub fn new(weight: u32, target: Option<ServicePort>, tuning: Tuning) -> Self {
        Self { weight, target, filters: None, tuning: (!tuning.fields.is_empty()).then(|| tuning.into()) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ServicePort {
    pub service: Key,
    pub port: u16,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub udp: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pick: Option<Box<Pick>>,
}

impl ServicePort {
    pub fn new(service: Key, port: u16, udp: bool) -> Self {
        Self { service, port, udp, pick: None }
    }
}

/// What stands for a Service, in place of all its endpoints.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Pick {
    ClusterIp,
    /// Those with all of these labels.
    Pods(Labels),
}

/// How APISIX speaks to a backend.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Tuning {
    /// Those of an upstream, laid over the ones that troupe gives it.
    pub fields: Map<String, Value>,
    /// The ApisixUpstream, if the rule names that in place of a Service.
    pub name: Option<Box<str>>,
}

impl Tuning {
    pub fn scheme(&self) -> Option<&str> {
        self.fields.get("scheme")?.as_str()
    }

    /// The external nodes, or the name that a service registry is asked for.
    pub fn hosts(&self) -> impl Iterator<Item = &str> {
        let nodes = self.fields.get("nodes").and_then(Value::as_array).into_iter().flatten();
        nodes.map(|node| &node["host"]).chain(self.fields.get("service_name")).filter_map(Value::as_str)
    }

    pub fn holds_secrets(&self) -> bool {
        self.fields.contains_key("tls")
    }
}

impl fmt::Debug for Tuning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.fields.keys()).finish()
    }
}

/// What is behind a [`ServicePort`].
#[derive(Debug, PartialEq)]
pub struct Upstream {
    pub protocol: Protocol,
    pub trust: Trust,
    /// Whether the endpoints are external names, whose certificates HTTPS must verify even with no policy.
    pub verifies_names: bool,
    pub websocket: bool,
    /// The Service's own address, if it has one.
    pub cluster_address: Option<SocketAddr>,
    /// `host:port`, sorted. With none, requests get a 503.
    pub endpoints: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Protocol {
    Http1,
    /// HTTP/2 without TLS.
    H2c,
    /// A pod's certificate is checked only under a policy.
    Https,
}

/// What a BackendTLSPolicy asks of a backend's certificate.
#[derive(Clone, Debug, PartialEq)]
pub enum Trust {
    /// There is no policy.
    Unasked,
    Verified(Arc<Verification>),
    /// Nothing is sent, since it could only be sent with less protection.
    Impossible,
}

#[derive(Debug, PartialEq)]
pub struct Verification {
    /// As PEM. With none, the proxy's own roots.
    pub ca: Option<String>,
    /// Sent as the server name. If it is empty, each endpoint's own name is.
    pub hostname: Box<str>,
    /// What the certificate must be for, in place of `hostname`.
    pub uri: Option<Box<str>>,
}

impl Upstream {
    /// How `route` must check this backend, if at all.
    pub fn verification(&self, route: &Route) -> Option<&Verification> {
        static BY_OWN_NAME: LazyLock<Verification> =
            LazyLock::new(|| Verification { ca: None, hostname: "".into(), uri: None });
        let is_http = || route.bindings.iter().any(|binding| binding.transport.is_http());
        match &self.trust {
            Trust::Verified(verification) if route.heeds_backend_tls() => Some(verification),
            _ if self.verifies_names && self.protocol == Protocol::Https && is_http() => Some(&BY_OWN_NAME),
            _ => None,
        }
    }
}

/// Part of a rule's traffic.
pub struct Share<'a> {
    /// That of its first backend.
    pub position: usize,
    pub to: Option<(&'a ServicePort, &'a Upstream)>,
    pub weight: u64,
    pub filters: Option<&'a Filters>,
    pub tuning: Option<&'a Tuning>,
}

impl Share<'_> {
    pub fn is_refused(&self) -> bool {
        self.to.is_none() && self.tuning.is_none()
    }

    fn goes_with(&self, other: &Self) -> bool {
        let way = |share: &Self| (share.to.map(|to| to.0), share.filters, share.tuning);
        way(self) == way(other)
    }
}

impl Config {
    /// What is behind `target`; `None` if this route cannot send to it.
    pub fn reachable(&self, served: &Served, target: &ServicePort) -> Option<&Upstream> {
        let is_safe = |upstream: &&Upstream| match upstream.trust {
            Trust::Unasked => true,
            Trust::Verified(_) if self.verifies_backends => true,
            _ => !served.route.heeds_backend_tls(),
        };
        self.upstreams.get(target).filter(is_safe).filter(|_| !served.forbidden.contains(&target.service))
    }

    /// A rule's backends, in order, with equal ones merged and those of weight 0 left out.
    pub fn shares<'a>(&'a self, served: &Served, rule: &'a Rule) -> Vec<Share<'a>> {
        let mut shares: Vec<Share<'a>> = Vec::new();
        for (position, Backend { weight, target, filters, tuning }) in rule.backends().iter().enumerate() {
            let to = target.as_ref().and_then(|target| Some((target, self.reachable(served, target)?)));
            let filters = filters.as_deref().filter(|_| to.is_some());
            let stands_alone = |name| !served.forbidden_upstreams.contains(name);
            let tuning = tuning.as_deref().filter(|it| to.is_some() || it.name.as_ref().is_some_and(stands_alone));
            let share = Share { position, to, weight: u64::from(*weight), filters, tuning };
            match shares.iter_mut().find(|earlier| earlier.goes_with(&share)) {
                Some(earlier) => earlier.weight += share.weight,
                None => shares.extend((share.weight > 0).then_some(share)),
            }
        }
        shares
    }
}
