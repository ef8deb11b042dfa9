//! Makes rules fail closed that would be served without access control which another object asks for, or that would
//! reach into the proxy itself.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use troupe_actors::{Key, View};

use super::ownership::Decisions;
use crate::api::{Problem, Reason};
use crate::config::{GatewaySettings, Section};
use crate::gateway::engine::{Engine, engines_with};
use crate::gateway::ir::{
    AccessPolicy, AttachedPolicy, Binding, EffectiveRoute, Frontend, Origin, Path, PolicyScope, Ports, ProxyExtensions,
    Rule, ServerCertificate, Transport, hostname, is_access_control,
};
use crate::module::Requirement;

/// These paths stay open on a blocked host, so that its certificate can still be issued.
const ACME_CHALLENGES: &str = "/.well-known/acme-challenge/";

/// The hosts of one data plane that demand access control which cannot be had.
#[derive(Default, PartialEq)]
pub struct BlockedHosts {
    /// The hostnames whose clients must be validated, and cannot be.
    unvalidated: HashSet<Box<str>>,
    /// The names under a wildcard of those that have a certificate of their own, and so are not covered by it.
    exempt: HashSet<Box<str>>,
    /// The bindings of the routes that block their whole hosts, each with that route's key.
    by_route: HashMap<Binding, Key>,
}

impl BlockedHosts {
    pub fn new<'a>(
        frontends: &[Frontend],
        routes: impl Iterator<Item = &'a EffectiveRoute>,
        decisions: &Decisions,
    ) -> Self {
        let mut all = Self::default();
        all.unvalidated.extend(frontends.iter().flat_map(|frontend| &frontend.blocked_hostnames).cloned());
        let certificates =
            frontends.iter().flat_map(|frontend| &frontend.certificates).filter(|_| !all.unvalidated.is_empty());
        all.exempt = certificates
            .flat_map(ServerCertificate::named_for)
            .filter(|name| all.has_wildcard_for(name))
            .cloned()
            .collect();
        for effective in routes.filter(|effective| effective.route.blocks_hosts) {
            let is_denied =
                |binding| decisions.restrictions.get(&effective.id).is_some_and(|it| it.denied.contains(binding));
            let bindings = effective.rules.iter().flat_map(|rule| effective.bindings_of(rule));
            let granted = bindings.filter(|binding| !is_denied(*binding));
            all.by_route.extend(granted.map(|binding| (binding.clone(), effective.route.origin.key.clone())));
        }
        all
    }

    /// The bindings of a route on which HTTPS must not be served.
    pub fn unvalidated_bindings(&self, effective: &EffectiveRoute) -> BTreeSet<Binding> {
        let is_blocked = |name: &str| {
            self.unvalidated.contains(name) || (self.has_wildcard_for(name) && !self.exempt.contains(name))
        };
        let bindings = effective.rules.iter().flat_map(|rule| effective.bindings_of(rule));
        let https = bindings.filter(|binding| !self.unvalidated.is_empty() && binding.transport == Transport::Https);
        https.filter(|binding| binding.hostname.as_deref().is_some_and(is_blocked)).cloned().collect()
    }

    /// As in a certificate, a wildcard covers one label.
    fn has_wildcard_for(&self, name: &str) -> bool {
        hostname::parent_wildcard(name).is_some_and(|wildcard| self.unvalidated.contains(&*wildcard))
    }

    /// Some annotations protect every Ingress of a host, and not only the one that has them.
    pub fn refuse_rules(&self, effective: &mut EffectiveRoute) -> Vec<Problem> {
        let route = &effective.route;
        if self.by_route.is_empty() || route.blocks_hosts || route.semantics.ports != Ports::Web {
            return Vec::new();
        }
        refuse(effective, |effective, rule| {
            let bindings = effective.bindings_of(rule).iter();
            let mut granted = bindings.filter(|binding| !effective.restrictions.denied.contains(binding));
            let (binding, blocker) = granted.find_map(|binding| self.by_route.get_key_value(binding))?;
            let blocker = match blocker.namespace() == effective.route.origin.key.namespace() {
                true => format!("Ingress {}", blocker.name()),
                false => "Another Ingress".into(),
            };
            let message = format!(
                "{blocker} asks for a protection of all of {}, which is not honoured, so its requests are answered with 500",
                binding.hostname.as_deref().unwrap_or("the default host"),
            );
            (!is_for_acme(rule)).then(|| Problem::new(Reason::UnsupportedAnnotation, message))
        })
    }
}

fn is_for_acme(rule: &Rule) -> bool {
    rule.matches.iter().all(|matcher| {
        matches!(&matcher.path, Path::Exact(path) | Path::Prefix(path) | Path::Starts(path) if path.starts_with(ACME_CHALLENGES))
    })
}

/// Why no request may be served, if a global rule has access control that the engine cannot run.
pub fn missing_global_access_control(extensions: &ProxyExtensions, engine: &dyn Engine) -> Option<Problem> {
    let mut plugins = extensions.global_rules.iter().flat_map(|rule| rule.plugins.keys());
    let plugin = plugins.find(|plugin| is_access_control(plugin)).filter(|_| !engine.capabilities().extensions)?;
    let needed = engines_with(|capabilities| capabilities.extensions);
    let message =
        format!("An ApisixGlobalRule asks for {plugin}, which needs {needed}, so requests are answered with 500");
    Some(Problem::new(Reason::UnsupportedValue, message))
}

pub fn refuse_http_rules(effective: &mut EffectiveRoute, problem: &Problem) -> Vec<Problem> {
    refuse(effective, |_, rule| (!rule.matches.is_empty()).then(|| problem.clone()))
}

/// Whoever runs code in a proxy, or has it read its environment, can have every namespace's traffic and keys.
pub fn refuse_privileged_rules(effective: &mut EffectiveRoute, engine: &dyn Engine, view: &View<'_>) -> Vec<Problem> {
    refuse(effective, |effective, rule| {
        untrusted(view, &effective.route.data_plane, &effective.route.origin, engine.privilege_of_rule(rule)?)
    })
}

/// Returns why the route's policies close it, and makes the rules fail closed that could get round their access control.
pub fn refuse_unprotected_rules(effective: &mut EffectiveRoute, engine: &dyn Engine) -> Vec<Problem> {
    let status = effective.route.error_status();
    let not_applied =
        |why| Problem::new(Reason::PolicyNotApplied, format!("{why}. Requests are answered with {status}"));
    let closed = effective.policies.iter().filter_map(|AttachedPolicy { policy, .. }| {
        let Problem { reason, message } = policy.problem.as_ref()?;
        if policy.is_inline {
            return Some(Problem { reason: *reason, ..not_applied(message.clone()) });
        }
        // A policy's Secrets and servers are no business of another namespace.
        let is_told = policy.origin.key.namespace() == effective.route.origin.key.namespace()
            || [Reason::UnsupportedValue, Reason::TargetNotFound].contains(reason);
        Some(not_applied(format!(
            "{} is not applied: {}",
            policy.origin,
            if is_told { message } else { "its status says why" }
        )))
    });
    let mut problems: Vec<_> = closed.collect();
    problems.extend(refuse(effective, |effective, rule| {
        // A last good rule can name an inline policy that its route no longer has.
        let is_for = |attached: &AttachedPolicy, name| matches!(&attached.scope, PolicyScope::Rule(own) if own == name);
        let name = rule.name.as_ref().filter(|_| effective.route.semantics.follows_nginx);
        if name.is_some_and(|name| !effective.route.inline_policies().iter().any(|it| is_for(it, name))) {
            return Some(not_applied("The access control of a last good rule is not known".into()));
        }
        // Last good rules can name an authorization service whose grant has gone.
        let mut services = rule.filters().access.iter().filter_map(AccessPolicy::service);
        if let Some(target) = services.find(|target| effective.upstream(target).is_none()) {
            return Some(not_applied(format!("Service {} cannot be asked whether a request may pass", target.service)));
        }
        let has_policy =
            effective.bindings_of(rule).iter().any(|at| !effective.policies_of(rule, at).applied.is_empty());
        let conflict = engine.conflict_with_policies(rule).filter(|_| has_policy)?;
        Some(not_applied(format!("A RoutePolicy cannot be applied to a rule that has {conflict}")))
    }));
    problems
}

/// Why an object may not use a privileged `feature`, unless it is in the data plane's namespace or in a trusted one.
pub fn untrusted(view: &View<'_>, data_plane: &Key, origin: &Origin, feature: String) -> Option<Problem> {
    let (namespace, trusted) = (origin.key.namespace(), &GatewaySettings::of(view).trusted_namespaces);
    if namespace == data_plane.namespace() || trusted.iter().any(|trusted| **trusted == *namespace) {
        return None;
    }
    Requirement::setting("gateway", "trustedNamespaces", namespace).record(view, origin);
    Some(Problem::new(
        Reason::RefNotPermitted,
        format!("{feature}, and gateway.trustedNamespaces does not list {namespace}"),
    ))
}

/// Makes each rule fail closed for which `problem` gives a reason, and returns the reasons.
fn refuse(effective: &mut EffectiveRoute, problem: impl Fn(&EffectiveRoute, &Rule) -> Option<Problem>) -> Vec<Problem> {
    let mut problems = Vec::new();
    for position in 0..effective.rules.len() {
        let Some(problem) = problem(effective, &effective.rules[position]) else { continue };
        Arc::make_mut(&mut effective.rules)[position] = effective.rules[position].fail_closed();
        effective.has_own_rules = false;
        problems.push(problem);
    }
    problems
}
