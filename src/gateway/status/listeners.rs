//! Builds `status.listeners`, which Gateways and ListenerSets have in common.

use std::time::Duration;

use troupe_actors::{Condition, Needs, Status, View};

use crate::api::gateway::Listener;
use crate::api::{Problem, Reason, condition};
use crate::gateway::ir::{Rejection, Socket, SyncStatus, Transport, Unserved};
use crate::gateway::provision::Rollout;
use crate::gateway::resolve::data_plane::{DataPlaneRef, DataPlaneTarget};
use crate::gateway::source::gateway::{ResolvedGateway, ResolvedListener};
use crate::gateway::source::route::Attached;

/// The least time between status writes. `attachedRoutes` changes with every route, so a burst of routes would
/// otherwise double the number of writes.
const PACE: Duration = Duration::from_millis(500);
const OVERLAPPING: &str = "OverlappingTLSConfig";

pub fn needs(needs: &mut Needs<'_>) {
    needs
        .read::<ResolvedGateway>()
        .read::<DataPlaneTarget>()
        .read::<SyncStatus>()
        .read::<Rollout>()
        .read::<Rejection>()
        .read::<Unserved>();
    needs.read::<Attached>().index(&Attached::BY_LISTENER).status();
}

pub struct ListenerStatuses<'a> {
    /// A status that holds only `listeners`. The caller adds the rest.
    pub status: Status,
    /// The names of the listeners that are not accepted.
    pub invalid_listeners: Vec<&'a str>,
    /// Whether at least one listener is accepted and has the certificate that it needs.
    pub can_serve: bool,
    /// Why the proxy does not serve all of the accepted listeners.
    pub outage: Option<Problem>,
    /// The problems with the listeners' certificates.
    pub warnings: Vec<Problem>,
}

/// What is known about the proxy that serves the listeners.
struct ProxyState<'a> {
    data_plane: &'a DataPlaneRef,
    target: &'a DataPlaneTarget,
    sync_status: &'a SyncStatus,
    /// Only a managed proxy has a rollout.
    rollout: Option<&'a Rollout>,
}

impl<'a> ListenerStatuses<'a> {
    /// Returns `None` until the proxy has been read. Until then, the status that the last leader wrote should stay.
    pub fn of(view: &View<'a>, resolved: &'a ResolvedGateway) -> Option<Self> {
        let proxy = match &resolved.data_plane {
            Ok(data_plane) => {
                let (target, sync_status) = view.derived(&data_plane.key).zip(view.derived(&data_plane.key))?;
                Ok(ProxyState { data_plane, target, sync_status, rollout: view.derived(&data_plane.key) })
            }
            Err(problem) => Err(Problem::new(Reason::Invalid, &problem.message)),
        };
        let proxy_outage = proxy.as_ref().map_or_else(|problem| Some(problem.clone()), ProxyState::outage);
        let (proxy, mut entries) = (proxy.ok(), Vec::new());
        let mut statuses = Self {
            status: Status::new(),
            invalid_listeners: Vec::new(),
            can_serve: false,
            outage: proxy_outage.clone(),
            warnings: Vec::new(),
        };
        for listener in &resolved.listeners {
            let state = ListenerState::of(view, listener, proxy.as_ref());
            let port_pending =
                proxy.as_ref().filter(|_| state.not_accepted.is_none()).and_then(|proxy| proxy.awaits_port(listener));
            let not_programmed = match &state.conflict {
                Some(conflict) if resolved.parent.is_some() => Some(conflict.clone()),
                _ => state.invalid().map(|invalid| Problem::new(Reason::Invalid, &invalid.message)),
            };
            statuses.can_serve |= not_programmed.is_none();
            statuses.invalid_listeners.extend(state.not_accepted.as_ref().map(|_| &*listener.name));
            for Problem { reason, message } in listener.warning.iter().chain(&state.rejected_certificate) {
                statuses.warnings.push(Problem::new(*reason, format!("Listener {}: {message}", listener.name)));
            }
            let not_programmed = not_programmed.or(proxy_outage.clone()).or(port_pending.clone());
            statuses.outage = statuses.outage.or(port_pending);
            entries.push(state.entry(not_programmed.as_ref(), view.count(&Attached::BY_LISTENER, &listener.id)));
        }
        Some(Self { status: Status::new().list("listeners", "name", entries).paced(PACE), ..statuses })
    }
}

/// A listener, with the problems that its data plane has found.
struct ListenerState<'a> {
    listener: &'a ResolvedListener,
    not_accepted: Option<Problem>,
    conflict: Option<Problem>,
    /// Why the proxy rejected one of the listener's certificates.
    rejected_certificate: Option<Problem>,
}

impl<'a> ListenerState<'a> {
    fn of(view: &View<'_>, listener: &'a ResolvedListener, proxy: Option<&ProxyState<'_>>) -> Self {
        let unserved = Unserved::of(view, &listener.id).next();
        Self {
            listener,
            not_accepted: listener.problem().or(unserved).cloned().or_else(|| proxy?.lacks_port(listener)),
            conflict: listener
                .conflict
                .as_ref()
                .or(unserved.filter(|unserved| unserved.reason == Reason::HostnameConflict))
                .cloned(),
            rejected_certificate: view
                .derived::<Rejection>(&listener.id)
                .map(|rejection| Problem::new(Reason::InvalidCertificateRef, &rejection.problem)),
        }
    }

    /// Returns why the listener cannot be served. A rejected certificate counts only if it is the listener's only one,
    /// because the proxy serves the others.
    fn invalid(&self) -> Option<&Problem> {
        let missing = self.listener.unresolved.as_ref().filter(|_| self.listener.lacks_certificate());
        self.not_accepted
            .as_ref()
            .or(missing)
            .or(self.rejected_certificate.as_ref().filter(|_| self.listener.certificates == 1))
    }

    fn entry(&self, not_programmed: Option<&Problem>, attached: usize) -> Status {
        let listener = self.listener;
        let unresolved =
            listener.unresolved.as_ref().or(self.rejected_certificate.as_ref()).or(listener.invalid_kinds.as_ref());
        let accepted = match listener.warning.as_ref().filter(|_| self.not_accepted.is_none()) {
            Some(warning) => Condition::yes("Accepted", "Accepted", warning.message.clone()),
            None => condition("Accepted", self.not_accepted.as_ref(), "The listener is valid"),
        };
        let entry = Status::new()
            .field("name", &listener.name)
            .field("supportedKinds", &listener.kinds)
            .field("attachedRoutes", attached)
            .condition(accepted)
            .condition(condition("Programmed", not_programmed, "The proxy serves this listener"))
            .condition(condition("ResolvedRefs", unresolved, "All references are resolved"))
            .condition(match &self.conflict {
                Some(conflict) => Condition::yes("Conflicted", conflict.reason.as_str(), conflict.message.clone()),
                None => Condition::no("Conflicted", "NoConflicts", "No other listener conflicts with this one"),
            });
        match listener.overlaps {
            true => entry.condition(Condition::yes(
                OVERLAPPING,
                "OverlappingHostnames",
                "Another listener on this port has TLS for some of the same hostnames",
            )),
            false => entry.without_condition(OVERLAPPING),
        }
    }
}

impl ProxyState<'_> {
    /// Returns why the proxy is not serving. The message has no details of an external proxy, because its data plane
    /// may belong to another tenant.
    fn outage(&self) -> Option<Problem> {
        let message = match self.rollout {
            Some(Rollout { problem: Some(problem), .. }) => return Some(problem.clone()),
            _ if self.sync_status.is_serving() => return None,
            Some(Rollout { name, .. }) => {
                let why = self.sync_status.instances.values().flatten().next().map(|why| format!(". The first: {why}"));
                format!("No pod of Deployment {name} holds the configuration{}", why.unwrap_or_default())
            }
            None => format!("No proxy of {} holds the configuration; its Events say why", self.data_plane.title),
        };
        Some(Problem::new(Reason::Pending, message))
    }

    /// Returns the proxy's socket for a listener, and a description of it for messages.
    fn socket(&self, listener: &ResolvedListener) -> (Socket, String) {
        let port = self.target.port_map.real(listener.port);
        let udp = listener.transport == Some(Transport::Udp);
        ((port, udp), format!("{}port {port}", if udp { "UDP " } else { "" }))
    }

    /// Returns a problem if the proxy cannot open the listener's port, or is an external one that does not listen there.
    fn lacks_port(&self, listener: &ResolvedListener) -> Option<Problem> {
        let (socket, port) = self.socket(listener);
        if let Some(why) = self.sync_status.features.unavailable_ports.get(&socket) {
            return Some(Problem::new(
                Reason::PortUnavailable,
                format!("The proxy has refused to set up {port}: {why}"),
            ));
        }
        let ports = self.sync_status.features.ports.as_ref().filter(|_| self.rollout.is_none())?;
        let message = || format!("The proxy of {} does not listen on {port}", self.data_plane.title);
        (!ports.contains(&socket)).then(|| Problem::new(Reason::PortUnavailable, message()))
    }

    /// Returns a problem while a managed proxy has no ready pod on the listener's port.
    fn awaits_port(&self, listener: &ResolvedListener) -> Option<Problem> {
        let Rollout { name, ready, .. } = self.rollout?;
        let (socket, port) = self.socket(listener);
        (!ready.contains(&socket))
            .then(|| Problem::new(Reason::Pending, format!("No pod of Deployment {name} is ready on {port}")))
    }
}

/// Lists the listener fields that have no effect.
pub fn ignored(listeners: &[Listener]) -> impl Iterator<Item = String> {
    // Azure's certificate options are not reported, because the `app-routing` module or Azure's own operator acts on
    // them.
    let is_unknown = |name: &str| !name.starts_with("kubernetes.azure.com/tls-cert-");
    let with_options =
        listeners.iter().enumerate().filter(move |(_, listener)| listener.tls.options.names().any(is_unknown));
    with_options.map(|(position, _)| format!("listeners[{position}].tls.options"))
}
