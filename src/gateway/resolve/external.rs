//! Checks backends that are DNS names. Such a name can lead to another namespace or to the proxy's admin port, so an
//! administrator must list it in `gateway.externalNames`.

use std::fmt;

use troupe_actors::{Key, Kind, View};

use super::backend;
use crate::api::{Problem, Reason};
use crate::config::{GatewaySettings, Section};
use crate::gateway::ir::{Origin, Protocol, Rule, ServicePort, UpstreamSettings, hostname};
use crate::module::Requirement;

/// A backend or mirror that resolves to DNS names instead of pods.
pub struct External<'a> {
    pub source: ExternalSource<'a>,
    /// The DNS names, in lower case and with no final dot.
    names: Vec<String>,
    uses_tls: bool,
}

pub enum ExternalSource<'a> {
    Service(&'a Key),
    ApisixUpstream(&'a str),
}

impl<'a> External<'a> {
    /// The external backends and mirrors of a rule. Services that fail `is_permitted` are skipped, so that the route's
    /// status reveals nothing about them.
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
        let service_names = found.iter().flat_map(|found| found.external_names(view));
        let names: Vec<_> =
            service_names.chain(settings.into_iter().flat_map(UpstreamSettings::hosts)).map(canonical).collect();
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

    /// Reports the first name that `gateway.externalNames` does not list. No engine may send to such a backend.
    pub fn unlisted(&self, view: &View<'_>) -> Option<Problem> {
        self.unlisted_names(view).next().map(|name| unlisted(&self.source, name))
    }

    /// Reports the first name whose certificate must be verified. An engine that cannot verify backends may not send to
    /// it.
    pub fn unverifiable(&self, view: &View<'_>) -> Option<Problem> {
        let (name, source) = (self.names_to_verify(view).next()?, &self.source);
        let message = format!(
            "{source} leads to {name}, whose certificate this proxy cannot verify, and which \
             gateway.unverifiedExternalNames does not list"
        );
        Some(Problem::new(Reason::UnsupportedProtocol, message))
    }

    /// Whether `route` may send to this backend. Any missing settings are recorded, so that `troupe plan` can list
    /// them.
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

/// Checks that `gateway.externalNames` lists a name that `subject` leads to, for an object in `namespace`.
pub fn check(
    view: &View<'_>,
    name: &str,
    subject: impl fmt::Display,
    (kind, namespace): (Kind, &str),
) -> Result<(), Problem> {
    let name = canonical(name);
    if hostname::is_listed(&GatewaySettings::of(view).external_names, &name) {
        return Ok(());
    }
    Requirement::setting("gateway", "externalNames", &name).record(view, format_args!("{kind} objects in {namespace}"));
    Err(unlisted(subject, &name))
}

fn unlisted(subject: impl fmt::Display, name: &str) -> Problem {
    Problem::new(
        Reason::RefNotPermitted,
        format!("{subject} leads to {name}, which gateway.externalNames does not list"),
    )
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
