//! Certificates as APISIX's `ssls`. Each name is in one of them only, and holds on every port.

use std::collections::{HashMap, HashSet};

use serde_json::json;

use super::encoder::Encoder;
use super::item::List;
use super::naming;
use crate::gateway::engine::interface::Certificates;
use crate::gateway::ir::{ClientValidation, Config, Frontend, FrontendScope, Presented, ServerCertificate, hostname};

/// How many intermediate CAs a client's chain may have.
const CHAIN_DEPTH: u8 = 4;

fn validation_of<'a>(frontend: &'a Frontend, server_cert: &ServerCertificate) -> Option<&'a ClientValidation> {
    frontend
        .client_validations
        .iter()
        .find(|validation| validation.hostname.as_ref().is_some_and(|name| server_cert.hostnames.contains(name)))
}

/// Every certificate, and which of them has each name.
fn share(config: &Config) -> (Vec<(&Frontend, &ServerCertificate)>, Names<'_>) {
    let frontends = config.frontends.iter();
    let mut all: Vec<_> = frontends
        .flat_map(|frontend| frontend.certificates.iter().map(move |server_cert| (frontend, server_cert)))
        .collect();
    // Certificates with client validation go first. Otherwise an older certificate for the same name would admit every
    // client.
    all.sort_by_key(|(frontend, server_cert)| validation_of(frontend, server_cert).is_none());
    let names = Names::share(&all.iter().map(|(_, server_cert)| *server_cert).collect::<Vec<_>>());
    (all, names)
}

pub fn presented(config: &Config) -> Certificates<'_> {
    let (all, Names { holders, default, .. }) = share(config);
    Box::new(move |_, name| {
        let holder = holders.get(name).or_else(|| holders.get(&*hostname::parent_wildcard(name)?));
        holder.copied().or(default).map_or(Presented::Nothing, |position| Presented::Named(all[position].1))
    })
}

pub fn encode(encoder: &mut Encoder<'_, '_>) {
    let (all, names) = share(encoder.config);
    for (position, (frontend, server_cert)) in all.iter().enumerate() {
        let (owner, certificate, secret) = (&server_cert.id, &server_cert.certificate, &server_cert.secret);
        let validation = validation_of(frontend, server_cert);
        let is_lost = |name: &&str| {
            let (holder, holder_cert) = all[names.holders.get(*name).copied().unwrap_or(position)];
            let has_other_clients = validation.is_some_and(|validation| {
                validation_of(holder, holder_cert).is_none_or(|other| other.ca != validation.ca)
            });
            holder_cert.certificate.fingerprint != certificate.fingerprint || has_other_clients
        };
        // Several namespaces may each have their own copy of a wildcard, for their own hosts.
        let is_spare = |name: &&str| {
            name.starts_with('*') && frontend.scope != FrontendScope::Hostnames && !names.of[position].is_empty()
        };
        if let Some(name) = server_cert.named_for().map(|name| &**name).filter(|name| !is_spare(name)).find(is_lost) {
            let problem = format!("Another certificate than the one in Secret {secret} is presented for {name}");
            encoder.skipped.push((owner.clone(), problem));
        }
        let (default, names) = (names.default == Some(position), &names.of[position]);

        let name = naming::ssl(&frontend.origin, &server_cert.name);
        let labels = encoder.labels(&frontend.origin);
        let mut object = json!({"cert": certificate.chain, "key": certificate.key, "labels": labels});
        if let Some(ClientValidation { ca, depth, exempt, hostname: _, port: _, is_lenient: _ }) = validation {
            object["client"] = json!({"ca": ca, "depth": depth.unwrap_or(CHAIN_DEPTH)});
            if !exempt.is_empty() {
                object["client"]["skip_mtls_uri_regex"] = json!(exempt);
            }
        }
        // Only `sni`, and not `snis`, can be a catch-all.
        for (field, value) in
            [(!names.is_empty()).then(|| ("snis", json!(names))), default.then(|| ("sni", json!("*")))]
                .into_iter()
                .flatten()
        {
            let (id, mut object) = (encoder.ids.take(&[List::Ssls], &name, None, || field.into()), object.clone());
            object[field] = value;
            encoder.add(List::Ssls, &id, object, Some(owner));
        }
    }
}

/// Which certificate has each name, by its position.
struct Names<'a> {
    holders: HashMap<&'a str, usize>,
    of: Vec<Vec<&'a str>>,
    default: Option<usize>,
}

impl<'a> Names<'a> {
    /// APISIX presents the `ssl` that has the host, or else a wildcard of one label for it, or else the default.
    fn share(all: &[&'a ServerCertificate]) -> Self {
        let default = all.iter().position(|server_cert| server_cert.is_default);
        let mut names = Self { holders: HashMap::new(), of: vec![Vec::new(); all.len()], default };
        let each = |list: fn(&'a ServerCertificate) -> &'a [Box<str>]| {
            all.iter()
                .enumerate()
                .flat_map(move |(position, server_cert)| list(server_cert).iter().map(move |name| (position, &**name)))
        };
        each(|server_cert| &server_cert.hostnames).for_each(|(position, name)| names.assign(position, name));
        // A certificate that merely lists a host must not take it from the one that the host names.
        let named: HashSet<_> = each(|server_cert| &server_cert.route_hostnames).collect();
        let hosts: HashSet<_> = named.iter().map(|(_, host)| *host).collect();
        for (position, name) in each(|server_cert| &server_cert.covered_names) {
            if named.contains(&(position, name)) || !hosts.contains(name) {
                names.assign(position, name);
            }
        }
        for (position, host) in each(|server_cert| &server_cert.route_hostnames) {
            let wildcard = hostname::parent_wildcard(host).and_then(|wildcard| names.holders.get(&*wildcard).copied());
            if wildcard
                .or(default)
                .is_none_or(|holder| all[holder].certificate.fingerprint != all[position].certificate.fingerprint)
            {
                names.assign(position, host);
            }
        }
        names
    }

    fn assign(&mut self, position: usize, name: &'a str) {
        self.holders.entry(name).or_insert_with(|| {
            self.of[position].push(name);
            position
        });
    }
}
