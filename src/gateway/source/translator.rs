//! Resolves the references of one route, of any kind, and collects its problems.

use troupe_actors::{Key, Kind, Needs, Resource, View};

use super::annotations::UnsupportedAnnotations;
use super::translation::TranslatedRules;
use crate::api::grpc_route::GrpcRoute;
use crate::api::http_route::HttpRoute;
use crate::api::ingress::Ingress;
use crate::api::{Problem, Reason};
use crate::gateway::ir::{Protocol, Rule, ServicePort, UpstreamSettings, id_of};
use crate::gateway::resolve::external::External;
use crate::gateway::resolve::policy::{self, BackendTls, PolicyResolver, RequiredCapability};
use crate::gateway::resolve::route_policy::ResolvedPolicy;
use crate::gateway::resolve::{backend, plugin};

pub struct RouteTranslator<'a> {
    pub(super) view: &'a View<'a>,
    pub(super) kind: Kind,
    pub(super) key: &'a Key,
    pub policies: PolicyResolver<'a>,
    translation: TranslatedRules,
}

impl<'a> RouteTranslator<'a> {
    /// Declares what a translator reads.
    pub fn needs(needs: &mut Needs<'_>) {
        plugin::needs(needs);
        policy::needs(needs);
        backend::needs_services(needs);
        ResolvedPolicy::needs(needs);
    }

    pub fn new(view: &'a View<'a>, kind: Kind, key: &'a Key) -> Self {
        Self { view, kind, key, policies: PolicyResolver::new(view), translation: TranslatedRules::default() }
    }

    /// Runs the checks that need all the rules, and returns the rules with every problem that was noted.
    pub fn finish(mut self, rules: Vec<Rule>) -> TranslatedRules {
        let (view, kind, namespace) = (self.view, self.kind, self.key.namespace());
        let is_permitted = |service: &Key| backend::permit(view, kind, namespace, service).is_ok();
        for external in rules.iter().flat_map(|rule| External::of(view, rule, is_permitted)) {
            if let Some(problem) = external.unlisted(view) {
                self.note_unresolved(problem);
            }
            if let Some(problem) = external.unverifiable(view) {
                self.note_unverifiable(RequiredCapability::VerifiesBackends, problem);
            }
        }
        let rules_with_timeout = rules.iter().filter(|rule| rule.filters().timeout_ms.is_some_and(|ms| ms > 0));
        let mut timed_targets =
            rules_with_timeout.flat_map(Rule::backends).filter_map(|backend| backend.target.as_ref());
        let is_h2c = |target: &&ServicePort| {
            is_permitted(&target.service)
                && backend::find(view, target).is_ok_and(|found| found.protocol().0 == Protocol::H2c)
        };
        self.translation.timed_h2c = timed_targets.find(is_h2c).map(|target| target.service.clone());
        self.translation.mirrors_grpc =
            kind == GrpcRoute::KIND && rules.iter().any(|rule| !rule.filters().mirrors.is_empty());
        self.translation.has_route_policy = view.count(&ResolvedPolicy::BY_TARGET, &id_of(kind, self.key)) > 0;
        TranslatedRules { rules: rules.into(), policy_results: self.policies.policy_results, ..self.translation }
    }

    pub fn note_unresolved(&mut self, problem: Problem) {
        if !self.translation.unresolved.contains(&problem) {
            self.translation.unresolved.push(problem);
        }
    }

    /// Notes why a rule answers its requests with 500.
    pub fn note_error_rule(&mut self, why: String) {
        self.translation.error_rules.push(why);
    }

    fn note_unverifiable(&mut self, required: RequiredCapability, problem: Problem) {
        if !self.translation.unverifiable.iter().any(|(_, noted)| *noted == problem) {
            self.translation.unverifiable.push((required, problem));
        }
    }

    /// Notes why none of the rules can be served. Only the first error is kept.
    pub fn note_validation_error(&mut self, why: String) {
        self.translation.validation_error.get_or_insert(why);
    }

    /// Makes every rule fail closed if the route has an Ingress annotation for access control, which troupe cannot
    /// enforce.
    pub fn apply_unsupported_annotations(&mut self, annotations: &UnsupportedAnnotations<'_>, rules: &mut [Rule]) {
        let Some(name) = annotations.access_control else { return };
        self.translation.error_rules = vec![format!("The annotation {name} is not honoured on a route"); rules.len()];
        rules.iter_mut().for_each(|rule| *rule = rule.fail_closed());
    }

    /// The settings from a Service port's BackendTrafficPolicy. They are empty if the route may not use the Service.
    pub fn upstream_settings(&mut self, target: Option<&ServicePort>) -> UpstreamSettings {
        let is_permitted = |target: &&ServicePort| {
            backend::permit(self.view, self.kind, self.key.namespace(), &target.service).is_ok()
        };
        target.filter(is_permitted).map(|target| self.policies.upstream_settings(target)).unwrap_or_default()
    }

    /// Records the backends' BackendTLSPolicies, for the status of the route and of the policies. The TLS settings are
    /// not stored in the rules, because delivery looks them up itself.
    pub(super) fn attach_backend_tls(&mut self, rules: &[Rule]) {
        for target in rules.iter().flat_map(Rule::targets) {
            if backend::permit(self.view, self.kind, self.key.namespace(), &target.service).is_err() {
                continue;
            }
            let problem = |why: &str| {
                let message =
                    format!("The BackendTLSPolicy of Service {} {why}, so it gets no traffic", target.service);
                Problem::new(Reason::UnsupportedProtocol, message)
            };
            match self.policies.backend_tls(target) {
                BackendTls::Unspecified => {}
                BackendTls::Verified(verification) => {
                    let required = RequiredCapability::to_verify(&verification);
                    let names = if required == RequiredCapability::VerifiesAnyName { " by other names" } else { "" };
                    self.note_unverifiable(required, problem(&format!("needs a proxy that verifies backends{names}")));
                }
                BackendTls::Invalid => self.note_unresolved(problem("cannot be used, as its status says")),
            }
        }
    }

    /// Notes any problem with a Service port, and returns the port unchanged.
    pub fn check_service_port(&mut self, target: ServicePort) -> ServicePort {
        let permitted = backend::permit(self.view, self.kind, self.key.namespace(), &target.service);
        match permitted.and_then(|()| Ok(backend::find(self.view, &target)?.protocol().0)) {
            Ok(Protocol::H2c) if [HttpRoute::KIND, Ingress::KIND].contains(&self.kind) => {
                self.translation.h2c = Some(target.service.clone())
            }
            Ok(_) => {}
            Err(problem) => self.note_unresolved(problem),
        }
        target
    }
}
