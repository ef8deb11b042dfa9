//! Converts each host's table, and decides which Ingresses have to stay.

use std::collections::{BTreeMap, BTreeSet};

use troupe_actors::{Key, Resource, Simulation};

use super::Obstacle;
use super::rule::{Converter, Line};
use super::services::Services;
use crate::api::ingress::Ingress;
use crate::gateway::ir::{Presented, Transport};
use crate::gateway::migrate::assess::hosts_of;
use crate::gateway::routing::{Arrival, Router, Scheme};
use crate::gateway::source::ingress_nginx::NginxIngress;

/// One Ingress's lines, by where they are served. The empty host stands for those that no rule names.
pub type Lines = BTreeMap<(Transport, String), Vec<Line>>;

#[derive(Default)]
pub struct Hosts {
    /// A canary has no lines of its own.
    pub converted: BTreeMap<Key, Lines>,
    pub kept: BTreeMap<Key, Obstacle>,
    /// The Secret that each host is served with.
    pub certificates: BTreeMap<String, Key>,
}

impl Hosts {
    pub fn of(router: &Router<'_>, class: &Key, simulation: &mut Simulation, services: &mut Services) -> Self {
        let (mut all, mut by_host) = (Self::default(), BTreeMap::<String, BTreeSet<Key>>::new());
        let ingresses = simulation.read(|view| {
            let of_class = view.all::<NginxIngress>().into_iter().filter(|(_, read)| read.class == *class);
            let each = of_class.filter_map(|(key, read)| {
                Some((key.clone(), hosts_of(view.get::<Ingress>(key)?), read.dropped().map(String::from)))
            });
            Vec::from_iter(each)
        });
        for (key, hosts, dropped) in ingresses {
            hosts.into_iter().for_each(|host| _ = by_host.entry(host).or_default().insert(key.clone()));
            all.kept.extend(dropped.map(|why| (key.clone(), format!("it is not served: {why}"))));
            all.converted.insert(key, Lines::new());
        }
        for route in router.config.routes.iter().map(|it| &it.route).filter(|it| it.origin.kind == Ingress::KIND) {
            for binding in &route.bindings {
                by_host.entry(binding.virtual_host().into()).or_default().insert(route.origin.key.clone());
            }
        }

        by_host.keys().for_each(|host| all.add_host(host, Converter { router, simulation, services }));
        all.keep_neighbours(&by_host);
        all.converted.retain(|key, _| !all.kept.contains_key(key));
        all
    }

    fn add_host(&mut self, host: &str, mut converter: Converter<'_, '_>) {
        let example = if host.is_empty() { "unnamed.invalid".into() } else { host.replace('*', "unnamed-by-any-rule") };
        let [plain, secure] = [(Scheme::Http, 80), (Scheme::Tls, 443)].map(|(scheme, port)| Arrival {
            scheme,
            port,
            host: example.clone(),
        });
        if let Some(Presented::Named(certificate)) = converter.router.certificate(&secure) {
            self.certificates.insert(host.into(), certificate.secret.clone());
        }
        let has_https = self.certificates.contains_key(host) || converter.router.certificate(&secure).is_none();

        for arrival in [plain, secure] {
            let table = converter.router.table(&arrival);
            let own = table.candidates.iter().filter(|it| it.binding.virtual_host() == host);
            let mut lines = Vec::<(_, _, Line)>::new();
            for candidate in own.filter(|it| it.effective.route.origin.kind == Ingress::KIND) {
                let (key, transport) = (&candidate.effective.route.origin.key, candidate.binding.transport);
                let line = converter.line(candidate, &example).and_then(|line| match line {
                    Some(line) if !has_https && line.is_https_redirect() => {
                        Err(format!("{host} is redirected to HTTPS, and has no certificate"))
                    }
                    line => Ok(line.filter(|_| has_https || arrival.scheme == Scheme::Http)),
                });
                match line {
                    // Routes that are created together have no ages, so the loser of a conflict is left out.
                    Ok(line) => lines.extend(
                        line.filter(|line| lines.iter().all(|(.., earlier)| earlier.matcher != line.matcher))
                            .map(|line| (key, transport, line)),
                    ),
                    Err(why) => _ = self.kept.entry(key.clone()).or_insert(why),
                }
            }
            // One rule is enough for a host that does nothing but redirect.
            if lines.iter().all(|(.., line)| line.is_https_redirect() && line.filters == lines[0].2.filters)
                && lines.iter().any(|(.., line)| line.takes_every_request())
            {
                lines.retain(|(.., line)| line.takes_every_request());
            }
            for (key, transport, line) in lines {
                self.converted.entry(key.clone()).or_default().entry((transport, host.into())).or_default().push(line);
            }
        }
    }

    /// Keeps every Ingress that shares a host with one that is kept.
    fn keep_neighbours(&mut self, by_host: &BTreeMap<String, BTreeSet<Key>>) {
        let mut shared = BTreeMap::<_, Vec<_>>::new();
        for (host, keys) in by_host {
            keys.iter().for_each(|key| shared.entry(key).or_default().push(host));
        }
        let (mut waiting, mut seen) = (Vec::from_iter(self.kept.keys().cloned()), BTreeSet::new());
        while let Some(kept) = waiting.pop() {
            for host in shared.get(&kept).into_iter().flatten().filter(|host| seen.insert(**host)) {
                let others = Vec::from_iter(by_host[*host].iter().filter(|key| !self.kept.contains_key(key)).cloned());
                let name = if host.is_empty() { "the unnamed hosts" } else { host };
                self.kept
                    .extend(others.iter().map(|key| (key.clone(), format!("it shares {name} with Ingress {kept}"))));
                waiting.extend(others);
            }
        }
    }
}
