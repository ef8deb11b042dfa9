//! On one proxy, a hostname belongs to the namespace that claimed it first, until that namespace's last claim goes.
//!
//! This module takes out of an assembled configuration whatever one namespace asks of another's hostnames, and says so.

mod certificates;
mod claims;
mod frontages;
mod routes;

use std::collections::BTreeMap;

use troupe_actors::{Key, View};

pub use claims::Owners;

use super::engine::EngineKind;
use super::model::{Binding, Config, ListenerBinding, Loss, Transport, Unserved};
use crate::api::Problem;
use crate::config::{GatewaySettings, Section};
use crate::module::Requirement;
use claims::{Claimant, Claims, Subject};

/// Returns the owners as they now are. `stored` are those from before.
pub fn enforce(config: &mut Config, engine: EngineKind, stored: &Owners, view: &View<'_>) -> Owners {
    let mut ownership = Ownership::new(config, engine, stored, view);
    let mut frontages: Vec<_> = config.frontages.iter().map(|frontage| ownership.of_frontage(frontage)).collect();
    let routes: Vec<_> = config.routes.iter().map(|served| ownership.of_route(served)).collect();
    ownership.name_certificates(&mut frontages, &routes);
    let Ownership { claims, unserved, .. } = ownership;
    let owners = claims.owners();

    for (served, routes::Allowed { denied, excluded }) in config.routes.iter_mut().zip(routes) {
        (served.denied, served.excluded) = (denied, excluded);
    }
    (config.frontages, config.unserved) = (frontages.into_iter().map(Into::into).collect(), unserved);
    config.gather_checks();
    owners
}

/// The claims on one data plane, and what has been denied so far.
struct Ownership<'a> {
    config: &'a Config,
    engine: EngineKind,
    view: &'a View<'a>,
    stored: &'a Owners,
    claims: Claims<'a>,
    /// Why a listener is denied, by its id. Its routes are denied with it.
    denied_listeners: BTreeMap<&'a Key, Problem>,
    exclusions: routes::Exclusions<'a>,
    unserved: BTreeMap<Key, Unserved>,
}

impl<'a> Ownership<'a> {
    fn new(config: &'a Config, engine: EngineKind, stored: &'a Owners, view: &'a View<'a>) -> Self {
        let claims = Claims::new(&GatewaySettings::of(view).shared_hostnames);
        let (denied_listeners, exclusions, unserved) = Default::default();
        let mut this = Self { config, engine, view, stored, claims, denied_listeners, exclusions, unserved };
        config.frontages.iter().for_each(|frontage| this.claim_for_frontage(frontage));
        config.routes.iter().for_each(|served| this.claim_for_route(served));
        this.claims.settle(stored, engine);
        this
    }

    /// What a binding claims. `port` is as the proxy numbers it.
    fn subject(&self, binding: &'a Binding, port: u16) -> Subject<'a> {
        match (&binding.hostname, self.engine) {
            (Some(name), _) => Subject::Hostname(name.trim_end_matches('.')),
            // APISIX's routes are not always tied to a port, and its streams cannot tell TCP from UDP.
            (None, EngineKind::Apisix) => Subject::AnyHost((!binding.transport.is_http()).then_some((port, false))),
            (None, EngineKind::Traefik) => Subject::AnyHost(Some((port, binding.transport == Transport::Udp))),
        }
    }

    /// Why `claimant` may not use `subject`. The owner is not named: it may be a stranger.
    fn conflict(&self, subject: Subject<'a>, claimant: Claimant<'a>) -> Option<Problem> {
        if self.claims.allows(subject, claimant) {
            return None;
        }
        self.require_sharing(subject, claimant);
        let taken = match subject {
            Subject::Hostname(name) => format!("Hostname {name} belongs"),
            _ => "The traffic that matches no hostname belongs".into(),
        };
        let message =
            format!("{taken} to another namespace on this proxy, and gateway.sharedHostnames does not list it");
        Some(Problem::new("HostnameConflict", message))
    }

    /// Tells `troupe plan` what keeps the traffic of a cluster whose owners have not been decided yet.
    fn require_sharing(&self, subject: Subject<'_>, claimant: Claimant<'_>) {
        if let Some(entry) = subject.shared_as().filter(|_| !self.stored.knows(subject)) {
            let needed_by = format_args!("namespace {}", claimant.namespace);
            Requirement::setting("gateway", "sharedHostnames", entry).record(self.view, needed_by);
        }
    }

    fn tell(&mut self, id: &Key, at: Option<&ListenerBinding>, problem: Problem) {
        Loss::record(&mut self.unserved, id, at, problem);
    }
}
