//! The parts that the rules of all route kinds share: backends, and filters that cannot be served.

use troupe_actors::Resource;

use crate::api::core::Service;
use crate::api::gateway::ObjectRef;
use crate::api::http_route::{BackendRef, Filter};
use crate::api::{Problem, Reason};
use crate::gateway::ir::{Action, Backend, Filters, Match, Rule, ServicePort};
use crate::gateway::source::translator::RouteTranslator;

/// The parts that the rules of HTTPRoutes and GRPCRoutes share.
pub struct Parts<'a> {
    pub position: usize,
    /// Or a match type that is not known.
    pub matches: Result<Box<[Match]>, Box<str>>,
    pub filters: &'a [Filter],
    pub backend_refs: &'a [BackendRef],
    /// The rule's other settings; or one that is not supported.
    pub rest: Result<Filters, String>,
}

impl RouteTranslator<'_> {
    /// A rule that refuses its requests, because it uses `feature`.
    pub(super) fn refuse(&mut self, position: usize, matches: Box<[Match]>, feature: &str) -> Rule {
        self.note_refused(format!("spec.rules[{position}] uses {feature}, which is not supported"));
        Rule::new(matches, Action::DirectResponse)
    }

    pub(super) fn rule(&mut self, parts: Parts<'_>) -> Rule {
        let Parts { position, matches, filters, backend_refs, rest } = parts;
        let matches = matches.unwrap_or_else(|unknown| {
            self.note_validation_error(format!("spec.rules[{position}] has the unknown match type {unknown:?}"));
            Box::default()
        });
        // Every reference is resolved, even after a refusal, so that the status lists all that are wrong.
        let backends: Vec<_> = backend_refs.iter().map(|reference| self.backend(reference, false)).collect();
        let filtered = rest.and_then(|rest| self.filters(filters, &matches, rest));
        match filtered.and_then(|filtered| Ok((filtered, backends.into_iter().collect::<Result<_, _>>()?))) {
            Ok(((filters, redirect), backends)) => {
                let action = redirect.map_or(Action::Forward(backends), |redirect| Action::Redirect(redirect.into()));
                Rule { filters: filters.boxed(), ..Rule::new(matches, action) }
            }
            Err(feature) => self.refuse(position, matches, &feature),
        }
    }

    /// Fails with a filter that a backend cannot have.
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

    /// It is given even if it is missing or forbidden: both are looked at again whenever a proxy is configured.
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
            Some(port) => return Some(self.checked(ServicePort::new(reference.key(self.key.namespace()), port, udp))),
        };
        self.note_unresolved(problem);
        None
    }
}
