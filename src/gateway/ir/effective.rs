//! A route as it is really served, once its rules are chosen, its backends resolved and its hostnames decided.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use troupe_actors::Key;

use super::binding::Binding;
use super::extension::UpstreamSettings;
use super::filter::Filters;
use super::hostname;
use super::policy::{AttachedPolicy, Policies};
use super::route::Route;
use super::rule::{Backend, Rule};
use super::service_port::{ServicePort, Upstream};

#[derive(Clone, Debug, PartialEq)]
pub struct EffectiveRoute {
    pub id: Key,
    pub route: Arc<Route>,
    pub rules: Arc<[Rule]>,
    /// False if `rules` are last good rules, or have been made to fail closed.
    pub has_own_rules: bool,
    /// The Service ports that the rules name, that exist, and that the route may use. Sorted.
    pub upstreams: Box<[(ServicePort, Upstream)]>,
    /// The [`UpstreamSettings::name`]s whose nodes the route may not use.
    pub forbidden_nodes: Vec<Box<str>>,
    pub restrictions: Restrictions,
    /// The least specific first, and then the oldest first. The engine can apply each one that is not closed.
    pub policies: Box<[AttachedPolicy]>,
}

/// What other objects on the same proxy take away from a route.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Restrictions {
    /// The bindings that belong to another namespace.
    pub denied: BTreeSet<Binding>,
    /// The HTTPS bindings whose clients must be validated, and cannot be.
    pub blocked: BTreeSet<Binding>,
    /// For a binding with a wildcard or no hostname, the hostnames under it that belong to another namespace. They
    /// are sorted [by suffix](hostname::by_suffix).
    pub excluded: BTreeMap<Binding, Arc<[Box<str>]>>,
}

/// One share of a rule's traffic.
pub struct WeightedBackend<'a> {
    /// The position in the rule of the first backend that it stands for.
    pub position: usize,
    /// `None` if `settings` holds the nodes, or if the share gets an error.
    pub to: Option<(&'a ServicePort, &'a Upstream)>,
    pub weight: u64,
    pub filters: Option<&'a Filters>,
    pub settings: Option<&'a UpstreamSettings>,
}

impl WeightedBackend<'_> {
    /// Whether its requests get an error, because the backend is missing or not permitted.
    pub fn is_invalid(&self) -> bool {
        self.to.is_none() && self.settings.is_none()
    }

    fn has_the_destination_of(&self, other: &Self) -> bool {
        let destination = |backend: &Self| (backend.to.map(|to| to.0), backend.filters, backend.settings);
        destination(self) == destination(other)
    }
}

impl EffectiveRoute {
    /// `None` if the route cannot send to `target`.
    pub fn upstream(&self, target: &ServicePort) -> Option<&Upstream> {
        let position = self.upstreams.binary_search_by(|(candidate, _)| candidate.cmp(target)).ok()?;
        Some(&self.upstreams[position].1)
    }

    pub fn policies_of<'a>(&'a self, rule: &'a Rule, binding: &Binding) -> Policies<'a> {
        Policies::new(&self.policies, rule, binding)
    }

    /// A rule's backends in order, with equal ones merged and those of weight 0 left out.
    pub fn weighted_backends<'a>(&'a self, rule: &'a Rule) -> Vec<WeightedBackend<'a>> {
        let mut all: Vec<WeightedBackend<'a>> = Vec::new();
        for (position, Backend { weight, target, filters, settings }) in rule.backends().iter().enumerate() {
            let to = target.as_ref().and_then(|target| Some((target, self.upstream(target)?)));
            let filters = filters.as_deref().filter(|_| to.is_some());
            let has_nodes = |name| !self.forbidden_nodes.contains(name);
            let settings = settings.as_deref().filter(|it| to.is_some() || it.name.as_ref().is_some_and(has_nodes));
            let backend = WeightedBackend { position, to, weight: u64::from(*weight), filters, settings };
            match all.iter_mut().find(|earlier| earlier.has_the_destination_of(&backend)) {
                Some(earlier) => earlier.weight += backend.weight,
                None => all.extend((backend.weight > 0).then_some(backend)),
            }
        }
        all
    }

    /// The bindings that a rule asks for. A last good rule with hosts of its own keeps them.
    pub fn bindings_of<'a>(&'a self, rule: &'a Rule) -> &'a [Binding] {
        rule.hosts.as_ref().map_or(&self.route.bindings, |hosts| &hosts.bindings)
    }

    /// The bindings on which a rule is served, each with its position among those that the rule asks for.
    pub fn served_bindings<'a>(&'a self, rule: &'a Rule) -> impl Iterator<Item = (usize, &'a Binding)> {
        let Restrictions { denied, blocked, .. } = &self.restrictions;
        let all = self.bindings_of(rule).iter().enumerate();
        all.filter(|(_, binding)| !denied.contains(binding) && !blocked.contains(binding))
    }

    /// The served bindings that are for TCP, UDP or TLS, each with the position of its rule.
    pub fn stream_bindings(&self) -> impl Iterator<Item = (usize, &Binding)> {
        let rules = self.rules.iter().enumerate();
        let all = rules.flat_map(|(position, rule)| self.served_bindings(rule).map(move |(_, at)| (position, at)));
        all.filter(|(_, binding)| !binding.transport.is_http())
    }

    /// The virtual hosts on which the route takes requests, each with the position of a rule that is served there.
    pub fn virtual_hosts(&self) -> BTreeSet<(&str, usize)> {
        let rules = self.rules.iter().enumerate().filter(|(_, rule)| !rule.matches.is_empty());
        let each =
            rules.map(|(position, rule)| self.served_bindings(rule).map(move |(_, at)| (at.virtual_host(), position)));
        each.flatten().collect()
    }

    /// Describes what a rule matches: each host with each path, or each port.
    pub fn requests_of<'a>(&'a self, rule: &'a Rule) -> impl Iterator<Item = String> {
        self.bindings_of(rule).iter().flat_map(|binding| rule.requests_at(binding))
    }

    /// The hostnames under a binding whose requests the route must leave alone.
    pub fn excluded_from(&self, binding: &Binding) -> &[Box<str>] {
        self.restrictions.excluded.get(binding).map_or(&[], |hostnames| hostnames)
    }

    pub fn excludes(&self, binding: &Binding, host: &str) -> bool {
        hostname::covering(host).any(|name| self.excludes_exactly(binding, &name))
    }

    /// Whether `name` itself, and not only a wildcard over it, is among the hostnames that the route must leave alone.
    pub fn excludes_exactly(&self, binding: &Binding, name: &str) -> bool {
        self.excluded_from(binding).binary_search_by(|other| hostname::by_suffix(other, name)).is_ok()
    }
}
