//! The requests that could show a difference between two proxies for the same Ingresses.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use troupe_actors::{Object, View};

use super::assess::hosts_of;
use crate::api::ingress::Ingress;
use crate::gateway::diff::path_matching;
use crate::gateway::ir::{Match, Path, PublishedRoute, RequestPart, canonical, hostname};
use crate::gateway::source::ingress_nginx::NginxIngress;

/// It stands for any label, host or segment that no Ingress names.
const UNNAMED: &str = "troupe-compare";

#[derive(Clone, Default)]
pub struct HostRequests {
    /// Paths, some with a query.
    pub targets: BTreeSet<String>,
    /// The paths that have CORS, each with an origin that is allowed there.
    pub preflights: BTreeSet<(String, String)>,
    /// The names that its backends have in ingress-nginx's access log.
    pub upstreams: BTreeSet<String>,
}

impl HostRequests {
    /// By host. Both the Ingresses and their translations count: troupe may have left a path out, and a snippet or an
    /// alias may have added one. Each of the `named` hosts is there, if need be with its wildcard's requests.
    pub fn all(view: &View<'_>, class: Option<&str>, named: &[String]) -> BTreeMap<String, Self> {
        let (mut hosts, mut examples) = (BTreeMap::<String, Self>::new(), HashMap::new());
        let is_wanted = |read: &NginxIngress| class.is_none_or(|class| read.class.name() == class);
        for (key, read) in view.all::<NginxIngress>().into_iter().filter(|(_, read)| is_wanted(read)) {
            let Some(ingress) = view.get::<Ingress>(key) else { continue };
            for host in hosts_of(ingress) {
                hosts.entry(example_of(&host)).or_default().add_ingress(ingress, read, &host);
            }
        }
        for (_, PublishedRoute(route)) in view.all() {
            if !view.derived::<NginxIngress>(&route.origin.key).is_some_and(is_wanted) {
                continue;
            }
            for rule in route.rules.iter() {
                let paths = Vec::from_iter(rule.matches.iter().flat_map(|matcher| paths_of(matcher, &mut examples)));
                for binding in rule.hosts.iter().flat_map(|hosts| &hosts.bindings) {
                    let host = hosts.entry(example_of(binding.virtual_host())).or_default();
                    paths.iter().for_each(|path| host.add_edges(path));
                }
            }
        }
        hosts.entry(example_of("")).or_default().add_edges("/");
        for name in named {
            let wider =
                [name.clone(), example_of(&hostname::parent_wildcard(name).unwrap_or_default()), example_of("")];
            hosts.insert(name.clone(), wider.iter().find_map(|host| hosts.get(host)).cloned().unwrap_or_default());
        }
        hosts
    }

    fn add_ingress(&mut self, ingress: &Object<Ingress>, read: &NginxIngress, host: &str) {
        self.add_edges("/");
        for (_, entry) in ingress.paths().filter(|(own, _)| *own == host) {
            let literal = entry.path.split(|c| r"\[](){}*+?|^$".contains(c)).next().unwrap_or_default();
            let path = format!("/{}", canonical(literal.trim_start_matches('/').trim_end_matches('.')));
            self.add_edges(&path);
            if read.annotation("enable-cors") == Some("true") {
                let origin = read.annotation("cors-allow-origin").and_then(|all| all.split(',').next());
                let origin = origin.map(str::trim).filter(|it| it.contains("://")).unwrap_or("https://*.invalid");
                self.preflights.insert((path, origin.replace('*', UNNAMED)));
            }
            self.upstreams.extend(entry.backend.service.iter().map(|backend| {
                let port = &backend.port;
                let port = if port.name.is_empty() { port.number.to_string() } else { port.name.to_string() };
                format!("{}-{}-{port}", ingress.key.namespace(), backend.name)
            }));
        }
    }

    /// Adds a path, and the neighbours of it that a proxy could treat otherwise.
    fn add_edges(&mut self, path: &str) {
        let bare = path.trim_end_matches('/');
        self.targets.extend([format!("{bare}/"), format!("{bare}/{UNNAMED}?a=1")]);
        if !bare.is_empty() {
            self.targets.extend([bare.into(), format!("{bare}x"), bare.to_ascii_uppercase(), format!("/{bare}")]);
        }
    }
}

fn example_of(host: &str) -> String {
    if host.is_empty() { format!("{UNNAMED}.invalid") } else { host.replace('*', UNNAMED) }
}

/// A path for the match's own, and one for each of its tests of the path.
fn paths_of(matcher: &Match, examples: &mut HashMap<String, Option<String>>) -> Vec<String> {
    let mut example = |pattern: &str| examples.entry(pattern.into()).or_insert_with(|| path_matching(pattern)).clone();
    let own = match &matcher.path {
        Path::Exact(path) | Path::Prefix(path) | Path::Starts(path) => Some(path.to_string()),
        Path::Regex(pattern) => example(pattern),
        _ => None,
    };
    let tests = matcher.tests.iter().filter(|test| [RequestPart::Path, RequestPart::Uri].contains(&test.on));
    own.into_iter().chain(tests.filter_map(|test| example(&test.pattern))).collect()
}
