//! The result of translating a route's rules to the IR, and its restriction to what one engine supports.

use std::borrow::Cow;
use std::sync::Arc;

use troupe_actors::{Key, Kind, Meta, View};

use crate::api::{Problem, Reason};
use crate::gateway::engine::Engine;
use crate::gateway::ir::{Conditions, InitialSyncDone, Route, Rule, Semantics};
use crate::gateway::resolve::data_plane::DataPlaneRef;
use crate::gateway::resolve::policy::{AttachedPolicies, PolicyAncestor, PolicyResult, RequiredCapability};

/// A route's rules in the IR, with the problems that its status must report.
#[derive(Clone, Default)]
pub struct TranslatedRules {
    pub rules: Arc<[Rule]>,
    /// Why the rules cannot be served at all.
    pub validation_error: Option<String>,
    /// The reason for each rule that answers its requests with 500.
    pub error_rules: Vec<String>,
    /// The problems to report in the `ResolvedRefs` condition.
    pub unresolved: Vec<Problem>,
    pub policy_results: Vec<PolicyResult>,
    /// Whether a RoutePolicy targets the route.
    pub(super) has_route_policy: bool,
    pub required_policies: Box<[Key]>,
    /// Whether the route's whole hosts must fail closed. See [`Route::blocks_hosts`].
    pub blocks_hosts: bool,
    /// A Service that is sent HTTP/2 without TLS, by a rule with a time-out.
    pub(super) timed_h2c: Option<Key>,
    /// A Service that asks for HTTP/2 without TLS, for requests that need not be gRPC.
    pub(super) h2c: Option<Key>,
    /// Problems that join `unresolved` if the engine cannot verify a backend's certificate as it has to.
    pub(super) unverifiable: Vec<(RequiredCapability, Problem)>,
    /// Whether a GRPCRoute has a mirror.
    pub(super) mirrors_grpc: bool,
}

impl TranslatedRules {
    /// A status message about the rules that answer with 500, if there are any.
    pub fn error_rules_message(&self) -> Option<String> {
        self.error_rules_answered_with(500)
    }

    pub fn error_rules_answered_with(&self, status: u16) -> Option<String> {
        let mut reasons = self.error_rules.clone();
        reasons.dedup();
        (!reasons.is_empty()).then(|| format!("{}. Requests that match are answered with {status}", reasons.join("; ")))
    }

    /// Builds the IR route for these rules. Its bindings come from the hosts that the rules name.
    pub fn to_route(&self, data_plane: &Key, object: (Kind, &Key), meta: &Meta, semantics: Semantics) -> Route {
        let route = Route::new(data_plane.clone(), object, meta, semantics, self.rules.clone());
        let (validation_error, required_policies) = (self.validation_error.clone(), self.required_policies.clone());
        Route { validation_error, blocks_hosts: self.blocks_hosts, required_policies, ..route }
    }

    /// What the route's policies need for their status, if it has any.
    pub fn attached_policies(&self, ancestors: impl FnOnce() -> Vec<PolicyAncestor>) -> Option<AttachedPolicies> {
        (self.has_route_policy || !self.policy_results.is_empty()).then(|| AttachedPolicies {
            policy_results: self.policy_results.clone(),
            rule_names: self.rules.iter().filter_map(|rule| rule.name.clone()).collect(),
            ancestors: ancestors(),
        })
    }

    /// The unresolved references, plus a problem if the data plane's proxies are too old to enforce an h2c time-out.
    pub fn unresolved_on(&self, view: &View<'_>, data_plane: &DataPlaneRef) -> Vec<Problem> {
        let ignored_timeout = self.timed_h2c.as_ref().and_then(|service| {
            let version = view.derived::<InitialSyncDone>(&data_plane.key)?.0.h2c_timeouts_from?;
            let engine = data_plane.engine;
            let message =
                format!("Service {service} is sent h2c, whose time-outs {engine} keeps only from version {version} on");
            Some(Problem::new(Reason::UnsupportedProtocol, message))
        });
        self.unresolved.iter().cloned().chain(ignored_timeout).collect()
    }

    /// Adapts the rules to an engine. A rule that uses an unsupported feature is replaced by one that answers with 500,
    /// so that it is never served without that feature.
    pub fn restrict_to(&self, engine: &'static dyn Engine) -> Cow<'_, Self> {
        let (mut restricted, capabilities) = (Cow::Borrowed(self), engine.capabilities());
        let has_scheme = |rule: &Rule| {
            rule.backends().iter().flat_map(|backend| &backend.settings).any(|settings| settings.scheme().is_some())
        };
        if let Some(service) = self.h2c.as_ref().filter(|_| !capabilities.h2c && !self.rules.iter().any(has_scheme)) {
            let message = format!(
                "Service {service} asks for h2c, which {engine} speaks only for a GRPCRoute. It is sent HTTP/1.1"
            );
            restricted.to_mut().unresolved.push(Problem::new(Reason::UnsupportedProtocol, message));
        }
        for (_, problem) in self.unverifiable.iter().filter(|(required, _)| !required.is_in(capabilities)) {
            restricted.to_mut().unresolved.push(problem.clone());
        }
        if self.mirrors_grpc && !capabilities.mirrors_grpc {
            let message = format!("{engine} would hold up a gRPC stream in order to mirror it, so no call is mirrored");
            restricted.to_mut().unresolved.push(Problem::new(Reason::UnsupportedProtocol, message));
        }
        for (position, rule) in self.rules.iter().enumerate() {
            let title = || rule.title(position);
            if let Err(problem) = engine.validate(rule) {
                restricted.to_mut().validation_error.get_or_insert(format!("{} {problem}", title()));
            }
            if let Some(feature) = engine.unsupported_feature(rule) {
                let restricted = restricted.to_mut();
                let why = format!("{} uses {feature}, which {engine} cannot do", title());
                let error_rule = match capabilities.extensions {
                    true => rule.to_direct_response(),
                    false => rule.to_direct_response_with(|conditions| *conditions = Conditions::default()),
                };
                match error_rule.matches.is_empty() && !rule.matches.is_empty() {
                    true => restricted
                        .unresolved
                        .push(Problem::new(Reason::UnsupportedValue, format!("{why}, and is left out"))),
                    false => restricted.error_rules.push(why),
                }
                Arc::make_mut(&mut restricted.rules)[position] = error_rule;
            }
        }
        restricted
    }
}
