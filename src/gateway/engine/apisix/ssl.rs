//! Certificates as APISIX's `ssls`. Each name is in one of them only, and holds on every port.

use std::collections::{HashMap, HashSet};

use serde_json::json;

use super::encoder::Encoder;
use super::item::List;
use super::naming;
use crate::gateway::ir::{ClientValidation, Frontend, FrontendScope, ServerCertificate, hostname};

/// How many intermediate CAs a client's chain may have.
const CHAIN_DEPTH: u8 = 4;

fn check_of<'a>(frontend: &'a Frontend, presented: &ServerCertificate) -> Option<&'a ClientValidation> {
    frontend
        .client_validations
        .iter()
        .find(|check| check.hostname.as_ref().is_some_and(|name| presented.hostnames.contains(name)))
}

pub fn encode(encoder: &mut Encoder<'_, '_>) {
    let frontends = encoder.config.frontends.iter();
    let mut all: Vec<_> = frontends
        .flat_map(|frontend| frontend.certificates.iter().map(move |presented| (frontend, presented)))
        .collect();
    // Those that check clients go first, or an older certificate for the name would let everybody in.
    all.sort_by_key(|(frontend, presented)| check_of(frontend, presented).is_none());

    let names = Names::share(&all.iter().map(|(_, presented)| *presented).collect::<Vec<_>>());
    for (position, (frontend, presented)) in all.iter().enumerate() {
        let (owner, hostnames, certificate, secret) =
            (&presented.id, &presented.hostnames, &presented.certificate, &presented.secret);
        let check = check_of(frontend, presented);
        let is_lost = |name: &&Box<str>| {
            let (holder, theirs) = all[names.holders.get(&***name).copied().unwrap_or(position)];
            let has_other_clients =
                check.is_some_and(|own| check_of(holder, theirs).is_none_or(|its| its.ca != own.ca));
            theirs.certificate.fingerprint != certificate.fingerprint || has_other_clients
        };
        // Several namespaces may each have their own copy of a wildcard, for their own hosts.
        let is_spare = |name: &&Box<str>| {
            name.starts_with('*') && frontend.scope != FrontendScope::Hostnames && !names.of[position].is_empty()
        };
        if let Some(name) =
            hostnames.iter().chain(&presented.route_hostnames).filter(|name| !is_spare(name)).find(is_lost)
        {
            let problem = format!("Another certificate than the one in Secret {secret} is presented for {name}");
            encoder.skipped.push((owner.clone(), problem));
        }
        let (default, names) = (names.default == Some(position), &names.of[position]);

        let name = naming::ssl(&frontend.origin, &presented.name);
        let labels = encoder.labels(&frontend.origin);
        let mut object = json!({"cert": certificate.chain, "key": certificate.key, "labels": labels});
        if let Some(ClientValidation { ca, depth, exempt, hostname: _, port: _, is_lenient: _ }) = check {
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
        let default = all.iter().position(|presented| presented.is_default);
        let mut names = Self { holders: HashMap::new(), of: vec![Vec::new(); all.len()], default };
        let each = |list: fn(&'a ServerCertificate) -> &'a [Box<str>]| {
            all.iter()
                .enumerate()
                .flat_map(move |(position, own)| list(own).iter().map(move |name| (position, &**name)))
        };
        each(|own| &own.hostnames).for_each(|(position, name)| names.give(position, name));
        // A certificate that merely lists a host must not take it from the one that the host names.
        let named: HashSet<_> = each(|own| &own.route_hostnames).collect();
        let hosts: HashSet<_> = named.iter().map(|(_, host)| *host).collect();
        for (position, name) in each(|own| &own.covered_names) {
            if named.contains(&(position, name)) || !hosts.contains(name) {
                names.give(position, name);
            }
        }
        for (position, host) in each(|own| &own.route_hostnames) {
            let wildcard = hostname::parent_wildcard(host).and_then(|wildcard| names.holders.get(&*wildcard).copied());
            if wildcard
                .or(default)
                .is_none_or(|own| all[own].certificate.fingerprint != all[position].certificate.fingerprint)
            {
                names.give(position, host);
            }
        }
        names
    }

    fn give(&mut self, position: usize, name: &'a str) {
        self.holders.entry(name).or_insert_with(|| {
            self.of[position].push(name);
            position
        });
    }
}
