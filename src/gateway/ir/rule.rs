//! A rule: which requests it takes, and what becomes of them.

use std::collections::BTreeSet;

use super::access::AccessPolicy;
use super::binding::{Binding, WEB_PORTS};
use super::extension::{Conditions, UpstreamSettings, is_access_control};
use super::filter::{Filters, Redirect};
use super::matching::Match;
use super::processing::Processing;
use super::service_port::ServicePort;

#[derive(Clone, Debug, PartialEq)]
pub struct Rule {
    /// A request may meet any one of them. A rule for TCP, UDP or TLS has none.
    pub matches: Box<[Match]>,
    pub action: Action,
    pub filters: Option<Box<Filters>>,
    /// `None` if the rule is served on all of its route's bindings.
    pub hosts: Option<Box<RuleHosts>>,
    /// Decides between rules of one host and path. `None` counts as 0.
    pub priority: Option<i64>,
    /// The name by which a policy can target it.
    pub name: Option<Box<str>>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// Shares requests among backends by weight. If no backend has a weight, requests get the route's error status.
    Forward(Box<[Backend]>),
    /// Answers with the route's error status, because the rule asks for something that it must not be served without.
    DirectResponse,
    Redirect(Box<Redirect>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Backend {
    pub weight: u32,
    /// `None` if `settings` holds the nodes, or if the reference is invalid. An invalid backend's share gets an error.
    pub target: Option<ServicePort>,
    /// Only header changes are allowed here.
    pub filters: Option<Box<Filters>>,
    /// An extension.
    pub settings: Option<Box<UpstreamSettings>>,
}

impl Backend {
    pub fn new(weight: u32, target: Option<ServicePort>, settings: UpstreamSettings) -> Self {
        Self { weight, target, filters: None, settings: (!settings.fields.is_empty()).then(|| settings.into()) }
    }
}

/// The name and bindings of a rule that has hosts of its own.
#[derive(Clone, Debug, PartialEq)]
pub struct RuleHosts {
    /// Unique within the route.
    pub name: Box<str>,
    pub bindings: Box<[Binding]>,
}

impl RuleHosts {
    /// Binds `hostnames` to the [`WEB_PORTS`]. With no hostnames, it binds every host.
    pub fn web(name: &str, hostnames: &[&str]) -> Box<Self> {
        let hostnames = hostnames.iter().map(|name| Some(Box::from(*name))).chain(hostnames.is_empty().then_some(None));
        let bindings = hostnames.flat_map(|hostname| {
            WEB_PORTS.map(|(port, transport)| Binding { hostname: hostname.clone(), port, transport })
        });
        Self { name: name.into(), bindings: bindings.collect() }.into()
    }

    /// The bindings of all these rules, sorted and without repeats, as a route holds them.
    pub fn union(rules: &[Rule]) -> Box<[Binding]> {
        let all = rules.iter().flat_map(|rule| &rule.hosts).flat_map(|hosts| &hosts.bindings);
        all.cloned().collect::<BTreeSet<_>>().into_iter().collect()
    }
}

impl Rule {
    pub fn new(matches: Box<[Match]>, action: Action) -> Self {
        Self { matches, action, filters: None, hosts: None, priority: None, name: None }
    }

    pub fn filters(&self) -> &Filters {
        self.filters.as_deref().unwrap_or(Filters::NONE)
    }

    pub fn processing(&self) -> Option<&Processing> {
        self.filters().processing.as_deref()
    }

    pub fn backends(&self) -> &[Backend] {
        if let Action::Forward(backends) = &self.action { backends } else { &[] }
    }

    /// Every Service port that the rule sends to, as a backend, as a mirror or to ask whether a request may pass.
    pub fn targets(&self) -> impl Iterator<Item = &ServicePort> {
        let mirrors = self.filters().mirrors.iter().map(|mirror| &mirror.target);
        let asked = self.filters().access.iter().filter_map(AccessPolicy::service);
        let asked = asked.chain(self.processing().into_iter().flat_map(Processing::services));
        self.backends().iter().filter_map(|backend| backend.target.as_ref()).chain(mirrors).chain(asked)
    }

    pub fn holds_secrets(&self) -> bool {
        let mut settings = self.backends().iter().filter_map(|backend| backend.settings.as_deref());
        self.filters().plugins.holds_secrets || settings.any(UpstreamSettings::holds_secrets)
    }

    pub fn has_the_requests_of(&self, other: &Self) -> bool {
        self.matches == other.matches && self.hosts == other.hosts
    }

    /// A rule that answers the same requests with an error. It drops the conditions that a proxy might reject.
    pub fn to_direct_response(&self) -> Self {
        self.to_direct_response_with(Conditions::keep_surely_valid)
    }

    /// As [`to_direct_response`](Self::to_direct_response), for a rule that lacks access control which it should have.
    /// No match is dropped, even if it has to be widened.
    pub fn fail_closed(&self) -> Self {
        Self { action: Action::DirectResponse, ..self.clone() }.to_direct_response()
    }

    /// Returns a rule that answers with an error, without the conditions that `prune` removes. Removing one widens the
    /// match and can block other rules' requests, so a widened match is kept only if the rule enforces access control.
    pub fn to_direct_response_with(&self, prune: impl Fn(&mut Conditions)) -> Self {
        let filters = self.filters();
        let has_access_control = self.action == Action::DirectResponse
            || !filters.access.is_empty()
            || filters.plugins.settings.keys().any(|plugin| is_access_control(plugin));
        let matches = self.matches.iter().filter_map(|matcher| {
            let mut conditions = Conditions { invalid: None, ..matcher.conditions().clone() };
            prune(&mut conditions);
            let is_kept = has_access_control || conditions == *matcher.conditions();
            is_kept.then(|| Match { conditions: conditions.boxed(), ..matcher.clone() })
        });
        let rule = Self::new(matches.collect(), Action::DirectResponse);
        Self { hosts: self.hosts.clone(), priority: self.priority, name: self.name.clone(), ..rule }
    }

    /// Describes what the rule matches at one binding: the host with each path, or the host and port.
    pub fn requests_at(&self, Binding { hostname, port, transport }: &Binding) -> Vec<String> {
        let host = hostname.as_deref().unwrap_or("*");
        match transport.is_http() {
            true => self.matches.iter().map(|matcher| format!("{host}{}", matcher.path)).collect(),
            false => vec![format!("{host}:{port}")],
        }
    }

    /// Names the rule in a message, given its position in its route.
    pub fn title(&self, position: usize) -> String {
        self.hosts.as_ref().map_or(format!("spec.rules[{position}]"), |hosts| format!("Rule {}", hosts.name))
    }
}
