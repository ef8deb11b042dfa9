//! Converts each host's table, and decides which Ingresses have to stay.

use std::collections::{BTreeMap, BTreeSet};

use troupe_actors::{Key, Resource, Simulation};

use super::converter::Converter;
use super::output::Obstacle;
use super::rule::Line;
use super::services::Services;
use crate::api::ingress::Ingress;
use crate::gateway::ir::{Presented, Transport, is_under};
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
    pub fn of(
        router: &Router<'_>,
        class: &Key,
        unfinished: &BTreeMap<Key, Obstacle>,
        simulation: &mut Simulation,
        services: &mut Services,
    ) -> Self {
        let (mut all, mut by_host) = (Self::default(), BTreeMap::<String, BTreeSet<Key>>::new());
        let ingresses = simulation.read(|view| {
            let of_class = view.all::<NginxIngress>().into_iter().filter(|(_, read)| read.class == *class);
            let each = of_class.filter_map(|(key, _)| Some((key.clone(), hosts_of(view.get::<Ingress>(key)?))));
            Vec::from_iter(each)
        });
        for (key, hosts) in ingresses {
            hosts.into_iter().for_each(|host| _ = by_host.entry(host).or_default().insert(key.clone()));
            all.kept.extend(unfinished.get(&key).map(|why| (key.clone(), format!("it needs a person: {why}"))));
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
            simplify(&mut lines);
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

/// Makes a table shorter, and leaves each request's answer as it is.
fn simplify(lines: &mut Vec<(&Key, Transport, Line)>) {
    let has_no_order = lines.iter().all(|(.., line)| line.plain_path().is_some());
    // Such a host's widest redirect does the work of the others, unless a line in between would take their requests.
    let is_uniform = lines.iter().all(|(.., line)| line.can_share_a_rule(&lines[0].2));
    let is_needless = |position: usize, line: &Line| {
        let path = line.plain_path().unwrap_or_default().trim_end_matches('/');
        let covers = |wider: &&Line| match wider.plain_path().filter(|_| wider.matcher["path"]["type"] == "PathPrefix")
        {
            Some(prefix) if has_no_order => is_under(path, prefix.trim_end_matches('/')),
            _ => is_uniform && wider.takes_every_request(),
        };
        let next = lines[position + 1..].iter().map(|(.., line)| line).find(covers);
        line.is_https_redirect() && next.is_some_and(|next| next.can_share_a_rule(line))
    };
    let needless = Vec::from_iter(lines.iter().enumerate().map(|(position, (.., line))| is_needless(position, line)));
    let mut needless = needless.into_iter();
    lines.retain(|_| needless.next() == Some(false));

    if has_no_order {
        let all = lines.clone();
        let first_like = |line: &Line| all.iter().position(|(.., other)| other == line || other.can_share_a_rule(line));
        lines.sort_by_cached_key(|(.., line)| first_like(line));
    }
}
