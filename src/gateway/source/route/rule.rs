//! Translates what the rules of all route kinds share: backends, and the response to a feature that is not supported.

use troupe_actors::Resource;

use crate::api::core::Service;
use crate::api::gateway::ObjectRef;
use crate::api::http_route::{BackendRef, Filter, SessionPersistence};
use crate::api::{Problem, Reason, parse_duration};
use crate::gateway::ir::{Action, Backend, Filters, Match, Rule, ServicePort, SessionAffinity};
use crate::gateway::resolve::route_policy::header_names;
use crate::gateway::source::translator::RouteTranslator;
use crate::util::digest;

/// The parts that the rules of HTTPRoutes and GRPCRoutes share.
pub struct RuleParts<'a> {
    pub position: usize,
    pub name: &'a Option<Box<str>>,
    /// The rule's matches, or the name of an unknown match type.
    pub matches: Result<Box<[Match]>, Box<str>>,
    pub filters: &'a [Filter],
    pub backend_refs: &'a [BackendRef],
    pub session_persistence: Option<&'a SessionPersistence>,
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
        let RuleParts { position, name, matches, filters, backend_refs, session_persistence, base_filters } = parts;
        let matches = matches.unwrap_or_else(|unknown| {
            self.note_validation_error(format!("spec.rules[{position}] has the unknown match type {unknown:?}"));
            Box::default()
        });
        // Backends are resolved even if a filter is unsupported, so that the status lists every broken backend
        // reference.
        let backends: Vec<_> = backend_refs.iter().map(|reference| self.backend(reference, false)).collect();
        let filtered = base_filters.and_then(|base_filters| {
            let default_name =
                || format!("session-{}", &digest(&[format!("{} {} {position}", self.kind, self.key).as_bytes()])[..8]);
            let session = session_persistence.map(|it| session_affinity(it, default_name(), backend_refs.len()));
            self.filters(filters, &matches, Filters { session_affinity: session.transpose()?, ..base_filters })
        });
        let backends: Result<_, String> = backends.into_iter().collect();
        let rule = match (filtered, backends) {
            (Ok((filters, redirect)), Ok(backends)) => {
                let action = redirect.map_or(Action::Forward(backends), |redirect| Action::Redirect(redirect.into()));
                Rule { filters: filters.boxed(), ..Rule::new(matches, action) }
            }
            (Err(feature), _) | (_, Err(feature)) => self.unsupported_rule(position, matches, &feature),
        };
        Rule { name: name.clone(), ..rule }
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

/// An error completes the sentence "The rule uses …".
fn session_affinity(
    source: &SessionPersistence,
    default_name: String,
    backends: usize,
) -> Result<SessionAffinity, String> {
    let SessionPersistence { r#type, session_name, absolute_timeout, cookie_config, other } = source;
    let name = session_name.as_deref().map_or(default_name, String::from);
    let seconds =
        absolute_timeout.as_deref().map(|text| parse_duration(text).map(|it| it.as_secs()).filter(|it| *it > 0));
    let is_permanent = cookie_config.lifetime_type.as_deref() == Some("Permanent");
    match (r#type.as_deref().unwrap_or("Cookie"), seconds) {
        _ if let Some(unknown) = other.names().next() => Err(format!("sessionPersistence.{unknown}")),
        _ if header_names([&name]).is_err() => Err(format!("the session name {name:?}")),
        ("Cookie", None) => Ok(SessionAffinity::Cookie { name, lifetime_seconds: None }),
        ("Cookie", Some(lifetime_seconds @ Some(_))) if is_permanent => {
            Ok(SessionAffinity::Cookie { name, lifetime_seconds })
        }
        (_, Some(_)) => Err("an absoluteTimeout other than a Permanent cookie's, of a second or more".into()),
        // The header names only a pod, and a proxy picks the backend first.
        ("Header", None) if backends > 1 => Err("sessionPersistence by a header with several backends".into()),
        ("Header", None) => Ok(SessionAffinity::IssuedHeader(name.to_ascii_lowercase())),
        (unknown, None) => Err(format!("sessionPersistence of the type {unknown}")),
    }
}
