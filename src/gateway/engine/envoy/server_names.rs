//! Which certificates each server name is served with, port by port.
//!
//! A name gets an entry only where a wider one would give it another certificate. Each entry is a filter chain, and a
//! chain that goes drains its connections, so there are as few as possible.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::secret;
use crate::gateway::engine::interface::Certificates;
use crate::gateway::engine::translation::Rejected;
use crate::gateway::ir::{Config, FrontendScope, Presented, ServerCertificate, Transport, hostname};

/// By server name. The empty name is for the clients that ask for no other.
#[derive(Default)]
pub struct ServerNames<'a>(pub BTreeMap<&'a str, Entry<'a>>);

pub struct Entry<'a> {
    pub transport: Transport,
    /// They all belong to one listener or Ingress, and Envoy picks among them. A listener with none serves nobody.
    certificates: Vec<&'a ServerCertificate>,
}

impl Entry<'_> {
    pub fn secrets(&self) -> Vec<String> {
        self.certificates.iter().map(|server| secret::name_of(&server.secret)).collect()
    }

    fn presents(&self, server: &ServerCertificate) -> bool {
        self.certificates.iter().any(|held| held.certificate.fingerprint == server.certificate.fingerprint)
    }
}

/// The server names of each port that terminates TLS, and why a certificate is not presented as it was asked for.
pub fn by_port(config: &Config) -> (BTreeMap<u16, ServerNames<'_>>, Rejected) {
    let (mut users, mut ports, mut skipped) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::new(), Rejected::new());
    let mut listeners = Vec::new();
    for frontend in config.frontends.iter() {
        let is_gateway = frontend.scope == FrontendScope::Listeners;
        let claims = frontend.claims.iter().filter(|(_, binding)| is_gateway && binding.transport.needs_certificate());
        let bindings: HashMap<_, _> = claims.clone().map(|(id, binding)| (id, binding)).collect();
        listeners.extend(claims.map(|(_, binding)| binding));
        for server in &frontend.certificates {
            let (port, transport) = match bindings.get(&server.id) {
                _ if !server.certificate.has_common_key => {
                    let why = "has a key that Envoy cannot use. It takes RSA from 2048 bits, and ECDSA on P-256, P-384 or P-521";
                    skipped.insert(server.id.clone(), format!("The certificate in Secret {} {why}", server.secret));
                    continue;
                }
                Some(binding) => (binding.port, binding.transport),
                None if is_gateway => continue,
                None => (443, Transport::Https),
            };
            users.entry(config.port_map().real(port)).or_default().push((server, transport));
        }
    }
    for (port, mut users) in users {
        users.sort_by_key(|(server, _)| server.has_expired);
        let names = ServerNames::share(&users);
        for (server, _) in users {
            let mut exact = server.named_for().filter(|name| !name.starts_with('*'));
            let is_own = |entry: &Entry<'_>| entry.presents(server) || entry.certificates[0].id == server.id;
            if let Some(name) = exact.find(|name| !names.lookup(name).is_some_and(is_own)) {
                let problem =
                    format!("Another certificate than the one in Secret {} is presented for {name}", server.secret);
                skipped.insert(server.id.clone(), problem);
            }
        }
        ports.insert(port, names);
    }
    for binding in listeners {
        let names: &mut ServerNames<'_> = ports.entry(config.port_map().real(binding.port)).or_default();
        names
            .0
            .entry(binding.virtual_host())
            .or_insert(Entry { transport: binding.transport, certificates: Vec::new() });
    }
    (ports, skipped)
}

pub fn presented(config: &Config) -> Certificates<'_> {
    let (ports, _) = by_port(config);
    Box::new(move |port, name| match ports.get(&port).and_then(|names| names.lookup(name)) {
        Some(Entry { certificates, .. }) => {
            let fitting = certificates.iter().find(|server| certificates.len() > 1 && server.certificate.covers(name));
            fitting.or(certificates.first()).map_or(Presented::Nothing, |server| Presented::Named(server))
        }
        None if config.data_plane.default_certificate.is_some() => Presented::Default,
        None => Presented::Nothing,
    })
}

impl<'a> ServerNames<'a> {
    /// The entry that a connection for `name` gets.
    pub fn lookup(&self, name: &str) -> Option<&Entry<'a>> {
        hostname::covering(name).find_map(|name| self.0.get(&*name))
    }

    /// Of several that ask for a name, the first gets it.
    fn share(users: &[(&'a ServerCertificate, Transport)]) -> Self {
        let mut names = Self::default();
        for user @ (server, _) in users {
            let asked = server.hostnames.iter().map(|name| &**name).chain(server.is_default.then_some(""));
            asked.for_each(|name| names.assign(name, *user));
        }
        // A certificate that merely lists a name must not take it from the one that is named for it.
        let named: HashSet<_> = users.iter().flat_map(|(server, _)| server.named_for()).collect();
        for user @ (server, _) in users {
            for name in server.covered_names.iter().filter(|name| !named.contains(name)) {
                let holder = hostname::covering(name).find(|wider| names.0.contains_key(&**wider));
                if holder.is_none_or(|it| it.is_empty() || server.hostnames.iter().any(|own| **own == *it)) {
                    names.assign_if_needed(name, *user);
                }
            }
        }
        let routed = users.iter().flat_map(|user| user.0.route_hostnames.iter().map(move |name| (&**name, *user)));
        let mut routed: Vec<_> = routed.collect();
        routed.sort_by_key(|(name, _)| hostname::specificity(Some(name)));
        let mut first_to_ask = HashMap::new();
        for (name, user) in routed {
            if **first_to_ask.entry(name).or_insert(&user.0.id) == user.0.id {
                names.assign_if_needed(name, user);
            }
        }
        names
    }

    fn assign_if_needed(&mut self, name: &'a str, user: (&'a ServerCertificate, Transport)) {
        if !self.lookup(name).is_some_and(|entry| entry.transport == user.1 && entry.presents(user.0)) {
            self.assign(name, user);
        }
    }

    fn assign(&mut self, name: &'a str, (server, transport): (&'a ServerCertificate, Transport)) {
        let entry = self.0.entry(name).or_insert(Entry { transport, certificates: Vec::new() });
        if entry.certificates.first().is_none_or(|first| first.id == server.id) && !entry.presents(server) {
            entry.certificates.push(server);
        }
    }
}
