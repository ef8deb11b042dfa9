//! Translates what the rules of all route kinds share: backends, and the response to a feature that is not supported.

use troupe_actors::Resource;

use crate::api::core::Service;
use crate::api::gateway::ObjectRef;
use crate::api::http_route::{BackendRef, Filter};
use crate::api::{Problem, Reason};
use crate::gateway::ir::{Action, Backend, Filters, Match, Rule, ServicePort};
use crate::gateway::source::translator::RouteTranslator;

/// The parts that the rules of HTTPRoutes and GRPCRoutes share.
pub struct RuleParts<'a> {
    pub position: usize,
    /// The rule's matches, or the name of an unknown match type.
    pub matches: Result<Box<[Match]>, Box<str>>,
    pub filters: &'a [Filter],
    pub backend_refs: &'a [BackendRef],
    /// The filters that come from the rule's other fields, such as `timeouts`, or a description of an unsupported
    /// field.
    pub base_filters: Result<Filters, String>,
}

impl RouteTranslator<'_> {
    /// Builds a rule that answers with 500 because it uses `feature`, and notes why.
    pub(super) fn unsupported_rule(&mut self, position: usize, matches: Box<[Match]>, feature: &str) -> Rule {
        self.note_error_rule(format!("spec.rules[{position}] uses {feature}, which is not supported"));
        Rule::new(matches, Action::DirectResponse)
    }

    pub(super) fn rule(&mut self, parts: RuleParts<'_>) -> Rule {
        let RuleParts { position, matches, filters, backend_refs, base_filters } = parts;
        let matches = matches.unwrap_or_else(|unknown| {
            self.note_validation_error(format!("spec.rules[{position}] has the unknown match type {unknown:?}"));
            Box::default()
        });
        // Backends are resolved even if a filter is unsupported, so that the status lists every broken backend
        // reference.
        let backends: Vec<_> = backend_refs.iter().map(|reference| self.backend(reference, false)).collect();
        let filtered = base_filters.and_then(|base_filters| self.filters(filters, &matches, base_filters));
        let backends: Result<_, String> = backends.into_iter().collect();
        match (filtered, backends) {
            (Ok((filters, redirect)), Ok(backends)) => {
                let action = redirect.map_or(Action::Forward(backends), |redirect| Action::Redirect(redirect.into()));
                Rule { filters: filters.boxed(), ..Rule::new(matches, action) }
            }
            (Err(feature), _) | (_, Err(feature)) => self.unsupported_rule(position, matches, &feature),
        }
    }

    /// Translates a `backendRef`. The error describes a filter that is not supported on a backend.
    pub(super) fn backend(&mut self, reference: &BackendRef, udp: bool) -> Result<Backend, String> {
        let target = self.service_port(&reference.target, udp);
        if let Some(other) = reference.filters.iter().find(|filter| !filter.r#type.ends_with("HeaderModifier")) {
            return Err(format!("the filter {} on a backend", other.r#type));
        }
        let (filters, _) = self.filters(&reference.filters, &[], Filters::default())?;
        let settings = self.upstream_settings(target.as_ref());
        let filters = filters.boxed();
        Ok(Backend { filters, ..Backend::new(reference.weight.unwrap_or(1), target, settings) })
    }

    /// The Service port that `reference` names. It is returned even if the Service is missing or not permitted, because
    /// delivery checks both again whenever it configures a proxy.
    pub(super) fn service_port(&mut self, reference: &ObjectRef, udp: bool) -> Option<ServicePort> {
        let ObjectRef { name, group, kind, .. } = reference;
        let problem = match reference.port {
            _ if !reference.is(Service::KIND) => {
                let kind = kind.as_deref().unwrap_or(Service::KIND.name());
                Problem::new(
                    Reason::InvalidKind,
                    format!("Backend {name} is a {kind} of group {group:?}; only Services are supported"),
                )
            }
            None => Problem::new(Reason::BackendNotFound, format!("Backend {name} has no port")),
            Some(port) => {
                return Some(self.check_service_port(ServicePort::new(reference.key(self.key.namespace()), port, udp)));
            }
        };
        self.note_unresolved(problem);
        None
    }
}
