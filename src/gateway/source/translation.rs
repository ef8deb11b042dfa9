//! A route's rules in the IR, what was wrong with them, and what one engine can serve of them.

use std::borrow::Cow;
use std::sync::Arc;

use troupe_actors::{Key, Kind, Meta, View};

use crate::api::{Problem, Reason};
use crate::gateway::engine::Engine;
use crate::gateway::ir::{Conditions, InitialSyncDone, Route, Rule, Semantics};
use crate::gateway::resolve::data_plane::DataPlaneRef;
use crate::gateway::resolve::policy::PolicyResult;

#[derive(Clone, Default)]
pub struct TranslatedRules {
    pub rules: Arc<[Rule]>,
    /// Why the rules cannot be served at all.
    pub validation_error: Option<String>,
    /// For each rule that only refuses requests, why.
    pub refused: Vec<String>,
    pub unresolved: Vec<Problem>,
    pub policy_results: Vec<PolicyResult>,
    /// As a [`Route`](crate::gateway::ir::Route)'s.
    pub blocks_hosts: bool,
    /// A Service that is sent HTTP/2 without TLS, by a rule with a time-out.
    pub(super) timed_h2c: Option<Key>,
    /// A Service that asks for HTTP/2 without TLS, for requests that need not be gRPC.
    pub(super) h2c: Option<Key>,
    /// What is unresolved too, on an engine that verifies no backend's certificate.
    pub(super) unverifiable: Vec<Problem>,
    /// Whether a GRPCRoute has a mirror.
    pub(super) mirrors_grpc: bool,
}

impl TranslatedRules {
    /// Says which rules only refuse requests, if any do.
    pub fn refusal(&self) -> Option<String> {
        let mut reasons = self.refused.clone();
        reasons.dedup();
        (!reasons.is_empty()).then(|| format!("{}. Requests that match are answered with 500", reasons.join("; ")))
    }

    /// The route that has these rules. Its bindings are those of its rules' own hosts.
    pub fn to_route(&self, data_plane: &Key, object: (Kind, &Key), meta: &Meta, semantics: Semantics) -> Route {
        let route = Route::new(data_plane.clone(), object, meta, semantics, self.rules.clone());
        Route { validation_error: self.validation_error.clone(), blocks_hosts: self.blocks_hosts, ..route }
    }

    /// What is unresolved, and what the data plane's proxies are too old to do.
    pub fn unresolved_on(&self, view: &View<'_>, data_plane: &DataPlaneRef) -> Vec<Problem> {
        let untimed = self.timed_h2c.as_ref().and_then(|service| {
            let version = view.derived::<InitialSyncDone>(&data_plane.key)?.0.h2c_timeouts_from?;
            let engine = data_plane.engine;
            let message =
                format!("Service {service} is sent h2c, whose time-outs {engine} keeps only from version {version} on");
            Some(Problem::new(Reason::UnsupportedProtocol, message))
        });
        self.unresolved.iter().cloned().chain(untimed).collect()
    }

    /// With each rule that the engine cannot honour refusing its requests.
    pub fn restrict_to(&self, engine: &'static dyn Engine) -> Cow<'_, Self> {
        let (mut restricted, capabilities) = (Cow::Borrowed(self), engine.capabilities());
        let has_scheme = |rule: &Rule| {
            rule.backends().iter().flat_map(|backend| &backend.settings).any(|own| own.scheme().is_some())
        };
        if let Some(service) = self.h2c.as_ref().filter(|_| !capabilities.h2c && !self.rules.iter().any(has_scheme)) {
            let message = format!(
                "Service {service} asks for h2c, which {engine} speaks only for a GRPCRoute. It is sent HTTP/1.1"
            );
            restricted.to_mut().unresolved.push(Problem::new(Reason::UnsupportedProtocol, message));
        }
        if !capabilities.verifies_backends && !self.unverifiable.is_empty() {
            restricted.to_mut().unresolved.extend(self.unverifiable.iter().cloned());
        }
        if self.mirrors_grpc && !capabilities.mirrors_grpc {
            let message = format!("{engine} would hold up a gRPC stream in order to mirror it, so no call is mirrored");
            restricted.to_mut().unresolved.push(Problem::new(Reason::UnsupportedProtocol, message));
        }
        for (position, rule) in self.rules.iter().enumerate() {
            let place = || rule.title(position);
            if let Err(problem) = engine.validate(rule) {
                restricted.to_mut().validation_error.get_or_insert(format!("{} {problem}", place()));
            }
            if let Some(feature) = engine.unsupported_feature(rule) {
                let (restricted, why) =
                    (restricted.to_mut(), format!("{} uses {feature}, which {engine} cannot do", place()));
                let refusal = match capabilities.extensions {
                    true => rule.to_direct_response(),
                    false => rule.to_direct_response_with(|conditions| *conditions = Conditions::default()),
                };
                match refusal.matches.is_empty() && !rule.matches.is_empty() {
                    true => restricted
                        .unresolved
                        .push(Problem::new(Reason::UnsupportedValue, format!("{why}, and is left out"))),
                    false => restricted.refused.push(why),
                }
                Arc::make_mut(&mut restricted.rules)[position] = refusal;
            }
        }
        restricted
    }
}
