//! Finds the policies on one route, and closes it where one cannot be applied or is missing.

use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::Timestamp;
use troupe_actors::{Key, Resource, View};

use super::reconciler::ResolvedPolicy;
use crate::api::annotations::REQUIRED_POLICIES;
use crate::api::gateway::Gateway;
use crate::api::route_policy::RoutePolicy;
use crate::api::{Problem, Reason};
use crate::gateway::engine::Engine;
use crate::gateway::ir::{
    AccessPolicy, AttachedPolicy, Binding, ListenerBinding, Origin, Policy, PolicyScope, ProxySettings, Route, Rule,
    Transport, id_of,
};

/// The most that the copies of one policy may take on one route, so that no route can exhaust a shared proxy.
const MAX_BYTES: usize = 8 << 20;

/// The policies for a route that is served with `rules`, the least specific first and then the oldest. Each is one that
/// the engine can apply, or is closed.
pub fn attach(
    view: &View<'_>,
    route: &Route,
    rules: &[Rule],
    engine: &dyn Engine,
    settings: &ProxySettings,
) -> Box<[AttachedPolicy]> {
    let gateways = BTreeSet::from_iter(route.listeners.iter().map(|at| &at.gateway));
    let mut all: Vec<_> = gateways.into_iter().flat_map(|gateway| from_gateway(view, route, gateway)).collect();
    let (own, misspelt) = from_route(view, route, rules);
    all.extend(own);
    let missing: Vec<_> = route
        .required_policies
        .iter()
        .filter_map(|key| {
            let scope =
                if misspelt.contains(&key) { PolicyScope::Route } else { uncovered(&all, key, &route.bindings)? };
            Some(absent(key, scope))
        })
        .collect();
    all.extend(missing);
    all.extend_from_slice(route.inline_policies());
    let crowded = settings.follows_nginx.then(|| too_many_credentials(&all)).flatten();
    for attached in &mut all {
        let has_ip_rules = attached.policy.access.iter().any(|access| matches!(access, AccessPolicy::IpRules(_)));
        let for_udp = has_ip_rules && route.bindings.iter().any(|binding| binding.transport == Transport::Udp);
        let for_udp = for_udp.then(|| Problem::new(Reason::UnsupportedValue, "clients cannot be applied to UDP"));
        let is_too_large = !attached.scope.is_inherited() && size(attached, route, rules) > MAX_BYTES;
        let too_large = is_too_large.then(|| {
            let why =
                "It is too large to be repeated for each of this route's matches and hostnames; target the Gateway";
            Problem::new(Reason::UnsupportedValue, why)
        });
        if let Some(problem) = refusal(attached, engine, settings).or(for_udp).or(too_large).or(crowded.clone()) {
            let (origin, is_inline) = (attached.policy.origin.clone(), attached.policy.is_inline);
            attached.policy = Policy { problem: Some(problem), is_inline, ..Policy::empty(origin) }.into();
        }
    }
    all.sort_by(|one, other| {
        let [one, other] = [one, other].map(|it| (it.scope.specificity(), it.policy.origin.age()));
        one.cmp(&other)
    });
    all.into()
}

/// A proxy that serves routes which follow nginx has a fixed number of places for a request's filters.
fn too_many_credentials(all: &[AttachedPolicy]) -> Option<Problem> {
    const MAX_CREDENTIALS: usize = 4;
    let count = |scope: &PolicyScope| {
        let applied = all.iter().filter(|it| !matches!(it.scope, PolicyScope::Rule(_)) || it.scope == *scope);
        applied.flat_map(|it| &it.policy.access).filter(|it| !matches!(it, AccessPolicy::IpRules(_))).count()
    };
    all.iter().any(|attached| count(&attached.scope) > MAX_CREDENTIALS).then(|| {
        let why = format!(
            "A proxy that serves ingress-nginx's classes checks at most {MAX_CREDENTIALS} credentials of a request"
        );
        Problem::new(Reason::UnsupportedValue, why)
    })
}

/// A proxy holds a copy for each match at each binding.
fn size(AttachedPolicy { policy, scope }: &AttachedPolicy, route: &Route, rules: &[Rule]) -> usize {
    let covered =
        rules.iter().filter(|rule| !matches!(scope, PolicyScope::Rule(name) if rule.name.as_ref() != Some(name)));
    let bindings = |rule: &Rule| rule.hosts.as_ref().map_or(route.bindings.len(), |hosts| hosts.bindings.len());
    covered.map(|rule| rule.matches.len() * bindings(rule)).sum::<usize>() * policy.size()
}

/// Why an engine cannot apply a policy.
pub fn refusal(attached: &AttachedPolicy, engine: &dyn Engine, settings: &ProxySettings) -> Option<Problem> {
    let part = engine.unsupported_policy(attached, settings).filter(|_| attached.policy.problem.is_none())?;
    Some(Problem::new(Reason::UnsupportedValue, format!("The policy uses {part}, which {} cannot do", engine.name())))
}

/// The policies on one of a route's Gateways and its listeners, and those that the Gateway requires and lacks.
fn from_gateway(view: &View<'_>, route: &Route, gateway: &Key) -> Vec<AttachedPolicy> {
    let bindings = |listener: Option<&str>| -> Vec<Binding> {
        let id = listener.map(|name| gateway.sibling(&format!("{}/{name}", gateway.name())));
        let is_there =
            |at: &&ListenerBinding| at.gateway == *gateway && id.as_ref().is_none_or(|id| at.listener == *id);
        route.listeners.iter().filter(is_there).map(|at| at.binding.clone()).collect()
    };
    let (targeting, object) =
        (ResolvedPolicy::targeting(view, &id_of(Gateway::KIND, gateway)), view.get::<Gateway>(gateway));
    let attached = targeting.iter().filter_map(|(policy, listener)| {
        let bindings = Some(bindings(*listener)).filter(|bindings| !bindings.is_empty())?;
        let scope = if listener.is_some() { PolicyScope::Listener(bindings) } else { PolicyScope::Gateway(bindings) };
        Some(AttachedPolicy { policy: Arc::clone(policy), scope })
    });
    let missing = object.into_iter().flat_map(|object| missing_from(object, gateway, &targeting));
    attached.chain(missing.map(|key| absent(&key, PolicyScope::Gateway(bindings(None))))).collect()
}

/// The policies that a Gateway requires, and that are not among those `targeting` it. One for a listener will do, as long
/// as that listener exists.
pub fn missing_from(
    gateway: &Gateway,
    key: &Key,
    targeting: &[(&Arc<Policy>, Option<&str>)],
) -> impl Iterator<Item = Key> {
    gateway.metadata.required_policies(key.namespace()).into_iter().filter(move |required| {
        let mut sections =
            targeting.iter().filter(|(policy, _)| policy.origin.key == *required).map(|(_, it)| *it).peekable();
        let exists = |name: &str| gateway.spec.listeners.iter().any(|listener| *listener.name == *name);
        sections.peek().is_none() || !sections.flatten().all(exists)
    })
}

/// The policies on a route and its rules, and the keys of those that name a rule which it does not have.
fn from_route<'a>(view: &View<'a>, route: &Route, served: &[Rule]) -> (Vec<AttachedPolicy>, Vec<&'a Key>) {
    let (mut attached, mut misspelt) = (Vec::new(), Vec::new());
    let has = |rules: &[Rule], name: &str| rules.iter().any(|rule| rule.name.as_deref() == Some(name));
    for (policy, section) in ResolvedPolicy::targeting(view, &id_of(route.origin.kind, &route.origin.key)) {
        let scope = match section {
            Some(name) if has(served, name) => PolicyScope::Rule(name.into()),
            Some(name) if !has(&route.rules, name) => {
                misspelt.push(&policy.origin.key);
                continue;
            }
            // Last good rules may have served that rule's requests under another name, or none.
            _ => PolicyScope::Route,
        };
        attached.push(AttachedPolicy { policy: policy.clone(), scope });
    }
    (attached, misspelt)
}

/// Where the policy at `key` does not apply, if anywhere.
fn uncovered(all: &[AttachedPolicy], key: &Key, bindings: &[Binding]) -> Option<PolicyScope> {
    let scopes = Vec::from_iter(all.iter().filter(|it| it.policy.origin.key == *key).map(|it| &it.scope));
    let is_covered = |binding: &Binding| {
        scopes.iter().any(|scope| match scope {
            PolicyScope::Gateway(bindings) | PolicyScope::Listener(bindings) => bindings.contains(binding),
            PolicyScope::Route | PolicyScope::Rule(_) => true,
        })
    };
    let bare: Vec<_> = bindings.iter().filter(|binding| !is_covered(binding)).cloned().collect();
    if scopes.is_empty() { Some(PolicyScope::Route) } else { (!bare.is_empty()).then_some(PolicyScope::Listener(bare)) }
}

/// Stands in for a required policy, and refuses its requests.
fn absent(key: &Key, scope: PolicyScope) -> AttachedPolicy {
    let problem = Problem::new(
        Reason::TargetNotFound,
        format!("{REQUIRED_POLICIES} asks for it, and it does not exist or has another target"),
    );
    let policy = Policy::empty(Origin::new(RoutePolicy::KIND, key, Timestamp::UNIX_EPOCH));
    AttachedPolicy { policy: Policy { problem: Some(problem), ..policy }.into(), scope }
}
