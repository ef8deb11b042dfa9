//! Splits all hosts into the classes that both sides' hostnames treat alike.

use std::collections::BTreeSet;

use crate::gateway::ir::{Binding, Config, Transport};
use crate::gateway::routing::{Arrival, Scheme};

/// The hosts that one name stands for, less those of any more specific name.
#[derive(Clone)]
pub struct HostClass {
    /// A host; `*.NAME` for one label before a name, and `*.*.NAME` for more; or `*` for all others.
    pub name: String,
    /// One of the hosts.
    pub example: String,
}

pub struct Hosts<'a> {
    /// Every hostname and wildcard that either side tells from others.
    pub names: BTreeSet<&'a str>,
    ports: BTreeSet<(u16, Scheme)>,
}

impl<'a> Hosts<'a> {
    pub fn new(configs: [&'a Config; 2]) -> Self {
        let mut hosts = Self { names: BTreeSet::new(), ports: BTreeSet::new() };
        for config in configs {
            for effective in config.routes.iter() {
                effective.rules.iter().flat_map(|rule| effective.bindings_of(rule)).for_each(|it| hosts.add(it));
            }
            for frontend in config.frontends.iter() {
                frontend.claims.iter().map(|(_, it)| it).chain(&frontend.isolated).for_each(|it| hosts.add(it));
                let named = frontend.certificates.iter().flat_map(|it| it.hostnames.iter().chain(&it.covered_names));
                let validated = frontend.client_validations.iter().flat_map(|it| &it.hostname);
                hosts.names.extend(named.chain(validated).map(|name| &**name));
            }
            let claimed = config.routes.iter().flat_map(|effective| &effective.route.listeners);
            hosts.names.extend(claimed.filter_map(|listener| listener.binding.hostname.as_deref()));
        }
        // A TCP listener takes a request of any scheme, so it is compared with whatever else has had its port.
        let others =
            Vec::from_iter(hosts.ports.iter().filter(|(_, it)| [Scheme::Http, Scheme::Tls].contains(it)).copied());
        others.into_iter().for_each(|(port, _)| _ = hosts.ports.remove(&(port, Scheme::Tcp)));
        hosts
    }

    fn add(&mut self, binding: &'a Binding) {
        self.names.extend(binding.hostname.as_deref());
        self.ports.insert((binding.port, Scheme::of(binding.transport)));
    }

    /// One arrival for each class of hosts on each port.
    pub fn arrivals(&self) -> impl Iterator<Item = (HostClass, Arrival)> {
        let names = self.names.iter().copied().map(Some).chain([None]);
        names.flat_map(|name| self.classes(name)).flat_map(|class| {
            let ports = self.ports.iter().copied();
            let arrivals =
                ports.map(move |(port, scheme)| (class.clone(), Arrival { scheme, port, host: class.example.clone() }));
            arrivals.filter(|(class, it)| class.name == "*" || [Scheme::Http, Scheme::Tls].contains(&it.scheme))
        })
    }

    /// An arrival that reaches a binding, unless another namespace has its hostname.
    pub fn arrival_at(&self, Binding { hostname, port, transport }: &Binding) -> Option<Arrival> {
        let has_host = ![Transport::Tcp, Transport::Udp].contains(transport);
        let host = self.classes(hostname.as_deref().filter(|_| has_host)).into_iter().next()?.example;
        Some(Arrival { scheme: Scheme::of(*transport), port: *port, host })
    }

    fn classes(&self, name: Option<&str>) -> Vec<HostClass> {
        let unused = |suffix: &str| {
            let labels = ["other".to_owned()].into_iter().chain((2..).map(|number| format!("other{number}")));
            let is_unused =
                |host: &String| !self.names.contains(&**host) && !self.names.contains(&*format!("*.{host}"));
            labels.map(|label| format!("{label}{suffix}")).find(is_unused).unwrap_or_default()
        };
        let class = |name: &str, example| HostClass { name: name.into(), example };
        match name.map(|name| (name, name.strip_prefix('*'))) {
            None => vec![class("*", unused(if self.names.contains("*.example") { "" } else { ".example" }))],
            Some((exact, None)) => vec![class(exact, exact.into())],
            Some((wildcard, Some(suffix))) => {
                let one_label = unused(suffix);
                vec![
                    class(wildcard, one_label.clone()),
                    class(&format!("*.{wildcard}"), unused(&format!(".{one_label}"))),
                ]
            }
        }
    }
}
