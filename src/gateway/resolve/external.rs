//! Backends that are named by DNS. Such a name can lead to another namespace or to the proxy's own admin port, so an
//! administrator must list it.

use std::fmt;

use troupe_actors::{Key, View};

use super::backend;
use crate::api::{Problem, Reason};
use crate::config::{GatewaySettings, Section};
use crate::gateway::ir::{Origin, Protocol, Rule, ServicePort, UpstreamSettings, hostname};
use crate::module::Requirement;

/// One backend or mirror of a rule that has external names.
pub struct External<'a> {
    pub source: ExternalSource<'a>,
    /// In lower case, with no final dot.
    names: Vec<String>,
    uses_tls: bool,
}

pub enum ExternalSource<'a> {
    Service(&'a Key),
    ApisixUpstream(&'a str),
}

impl<'a> External<'a> {
    /// `is_permitted` leaves out the Services that the route may not use, so that nothing about them is revealed.
    pub fn of(view: &View<'a>, rule: &'a Rule, is_permitted: impl Fn(&Key) -> bool) -> Vec<Self> {
        let backends = rule.backends().iter().map(|backend| (backend.target.as_ref(), backend.settings.as_deref()));
        let mirrors = rule.filters().mirrors.iter().map(|mirror| (Some(&mirror.target), None));
        let all = backends.chain(mirrors).filter(|(target, _)| target.is_none_or(|it| is_permitted(&it.service)));
        all.filter_map(|(target, settings)| Self::new(view, target, settings, !rule.matches.is_empty())).collect()
    }

    fn new(
        view: &View<'a>,
        target: Option<&'a ServicePort>,
        settings: Option<&'a UpstreamSettings>,
        is_http: bool,
    ) -> Option<Self> {
        let found = target.and_then(|target| backend::find(view, target).ok());
        let of_service = found.iter().flat_map(|found| found.external_names(view));
        let names: Vec<_> =
            of_service.chain(settings.into_iter().flat_map(UpstreamSettings::hosts)).map(canonical).collect();
        if names.is_empty() {
            return None;
        }
        let uses_tls = match settings.and_then(UpstreamSettings::scheme) {
            Some(scheme) => ["https", "grpcs", "tls"].contains(&scheme),
            None => is_http && found.is_some_and(|found| found.protocol().0 == Protocol::Https),
        };
        let source = match target {
            Some(target) => ExternalSource::Service(&target.service),
            None => ExternalSource::ApisixUpstream(settings?.name.as_deref()?),
        };
        Some(Self { source, names, uses_tls })
    }

    /// Why no engine may send to it.
    pub fn unlisted(&self, view: &View<'_>) -> Option<Problem> {
        let name = self.unlisted_names(view).next()?;
        let message = format!("{} leads to {name}, which gateway.externalNames does not list", self.source);
        Some(Problem::new(Reason::RefNotPermitted, message))
    }

    /// Why an engine that verifies no backend may not send to it.
    pub fn unverifiable(&self, view: &View<'_>) -> Option<Problem> {
        let (name, source) = (self.names_to_verify(view).next()?, &self.source);
        let message = format!(
            "{source} leads to {name}, whose certificate this proxy cannot verify, and which \
             gateway.unverifiedExternalNames does not list"
        );
        Some(Problem::new(Reason::UnsupportedProtocol, message))
    }

    /// Whether `route` may send to it. The settings that are missing are recorded for `troupe plan`.
    pub fn is_allowed(&self, view: &View<'_>, route: &Origin, engine_verifies: bool) -> bool {
        let unlisted = self.unlisted_names(view).map(|name| ("externalNames", name));
        let unverified = self.names_to_verify(view).filter(|_| !engine_verifies);
        let missing: Vec<_> = unlisted.chain(unverified.map(|name| ("unverifiedExternalNames", name))).collect();
        for (field, name) in &missing {
            Requirement::setting("gateway", field, name).record(view, route);
        }
        missing.is_empty()
    }

    fn unlisted_names(&self, view: &View<'_>) -> impl Iterator<Item = &String> {
        let listed = &GatewaySettings::of(view).external_names;
        self.names.iter().filter(|name| !hostname::is_listed(listed, name))
    }

    fn names_to_verify(&self, view: &View<'_>) -> impl Iterator<Item = &String> {
        self.names.iter().filter(|name| self.uses_tls && must_verify(view, name))
    }
}

/// Whether TLS to an external name must verify its certificate.
pub fn must_verify(view: &View<'_>, name: &str) -> bool {
    !hostname::is_listed(&GatewaySettings::of(view).unverified_external_names, &canonical(name))
}

fn canonical(name: &str) -> String {
    name.trim_end_matches('.').to_ascii_lowercase()
}

impl fmt::Display for ExternalSource<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Service(key) => write!(f, "Service {key}"),
            Self::ApisixUpstream(name) => write!(f, "ApisixUpstream {name}"),
        }
    }
}
