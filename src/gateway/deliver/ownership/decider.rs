//! The state of one pass over a data plane's claims.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use troupe_actors::{Key, View};

use super::claims::{Claimant, Claims, Owners, Subject};
use crate::api::{Problem, Reason};
use crate::config::{GatewaySettings, Section};
use crate::gateway::ir::{
    Binding, Capabilities, EffectiveRoute, Frontend, ListenerBinding, PortMap, Transport, Unserved,
};
use crate::module::Requirement;

/// The objects that claim hostnames and ports on one data plane.
pub struct Claimants<'a> {
    /// The data plane's frontends, starting with the oldest.
    pub frontends: &'a [Arc<Frontend>],
    pub routes: Vec<&'a EffectiveRoute>,
    pub port_map: &'a PortMap,
    pub capabilities: &'a Capabilities,
}

pub struct Decider<'a> {
    pub claimants: &'a Claimants<'a>,
    pub claims: Claims<'a>,
    /// Why a listener is denied, by its id. Its routes are denied with it.
    pub denied_listeners: BTreeMap<&'a Key, Problem>,
    pub exclusions: Exclusions<'a>,
    pub unserved: BTreeMap<Key, Unserved>,
    view: &'a View<'a>,
    stored: &'a Owners,
}

/// What is worked out once for all the routes that have a wildcard or no hostname.
#[derive(Default)]
pub struct Exclusions<'a> {
    /// The claimed hostnames, sorted from their ends, so that those under one wildcard are together.
    pub hostnames: OnceCell<Vec<&'a str>>,
    /// The exact hostnames that have a rule for every request, with the port and transport of that rule.
    pub complete: OnceCell<HashSet<(&'a str, u16, Transport)>>,
    pub known: HashMap<(Claimant<'a>, &'a Binding), Arc<[Box<str>]>>,
}

impl<'a> Decider<'a> {
    pub fn new(claimants: &'a Claimants<'a>, stored: &'a Owners, view: &'a View<'a>) -> Self {
        let claims = Claims::new(&GatewaySettings::of(view).shared_hostnames);
        let (denied_listeners, exclusions, unserved) = Default::default();
        Self { claimants, claims, denied_listeners, exclusions, unserved, view, stored }
    }

    /// Returns the subject that a binding claims. `port` is the proxy's number for the binding's port.
    pub fn subject(&self, binding: &'a Binding, port: u16) -> Subject<'a> {
        let Capabilities { routes_by_port, mixes_protocols, .. } = *self.claimants.capabilities;
        match &binding.hostname {
            Some(name) => Subject::Hostname(name.trim_end_matches('.')),
            None if binding.transport.is_http() && !routes_by_port => Subject::AnyHost(None),
            None => Subject::AnyHost(Some((port, mixes_protocols && binding.transport == Transport::Udp))),
        }
    }

    /// Why `claimant` may not use `subject`. The message does not name the owner, which is another tenant.
    pub fn conflict(&self, subject: Subject<'a>, claimant: Claimant<'a>) -> Option<Problem> {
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
        Some(Problem::new(Reason::HostnameConflict, message))
    }

    /// Tells `troupe plan` which setting keeps the traffic of a cluster whose owners have not been decided yet.
    pub fn require_sharing(&self, subject: Subject<'_>, claimant: Claimant<'_>) {
        if let Some(entry) = subject.shared_as().filter(|_| !self.stored.knows(subject)) {
            let needed_by = format_args!("namespace {}", claimant.namespace);
            Requirement::setting("gateway", "sharedHostnames", entry).record(self.view, needed_by);
        }
    }

    pub fn report(&mut self, id: &Key, at: Option<&ListenerBinding>, problem: Problem) {
        self.unserved.entry(id.clone()).or_default().add(at, problem);
    }
}
