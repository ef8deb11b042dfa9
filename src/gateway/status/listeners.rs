//! The part of their status that a Gateway and a ListenerSet share: how their listeners fare on the proxy.

use std::time::Duration;

use troupe_actors::{Condition, Needs, Status, View};

use crate::api::gateway::Listener;
use crate::api::{Problem, Reason, condition};
use crate::gateway::ir::{Rejection, Socket, SyncStatus, Transport, Unserved};
use crate::gateway::provision::Rollout;
use crate::gateway::resolve::data_plane::{DataPlaneRef, DataPlaneTarget};
use crate::gateway::source::gateway::{ResolvedGateway, ResolvedListener};
use crate::gateway::source::route::Attached;

/// `attachedRoutes` changes with every route, so in a storm it would double the writes.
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
    /// With nothing but the listeners' entries.
    pub status: Status,
    /// The names of those that are not accepted.
    pub refused: Vec<&'a str>,
    /// Whether any of the others has what it needs to be served.
    pub can_serve: bool,
    /// Why the proxy does not serve all the others.
    pub outage: Option<Problem>,
    /// What is wrong with their certificates.
    pub warnings: Vec<Problem>,
}

struct Proxy<'a> {
    data_plane: &'a DataPlaneRef,
    target: &'a DataPlaneTarget,
    report: &'a SyncStatus,
    rollout: Option<&'a Rollout>,
}

impl<'a> ListenerStatuses<'a> {
    /// `None` until the proxy has been asked: the status that the last leader wrote is then the best there is.
    pub fn of(view: &View<'a>, resolved: &'a ResolvedGateway) -> Option<Self> {
        let proxy = match &resolved.data_plane {
            Ok(data_plane) => {
                let (target, report) = view.derived(&data_plane.key).zip(view.derived(&data_plane.key))?;
                Ok(Proxy { data_plane, target, report, rollout: view.derived(&data_plane.key) })
            }
            Err(problem) => Err(Problem::new(Reason::Invalid, &problem.message)),
        };
        let general = proxy.as_ref().map_or_else(|problem| Some(problem.clone()), Proxy::outage);
        let (proxy, mut entries) = (proxy.ok(), Vec::new());
        let mut all = Self {
            status: Status::new(),
            refused: Vec::new(),
            can_serve: false,
            outage: general.clone(),
            warnings: Vec::new(),
        };
        for resolved_listener in &resolved.listeners {
            let state = State::of(view, resolved_listener, proxy.as_ref());
            let starting = proxy
                .as_ref()
                .filter(|_| state.refusal.is_none())
                .and_then(|proxy| proxy.awaits_port(resolved_listener));
            let not_programmed = match &state.conflict {
                Some(conflict) if resolved.parent.is_some() => Some(conflict.clone()),
                _ => state.invalid().map(|invalid| Problem::new(Reason::Invalid, &invalid.message)),
            };
            all.can_serve |= not_programmed.is_none();
            all.refused.extend(state.refusal.as_ref().map(|_| &*resolved_listener.name));
            all.warnings.extend(resolved_listener.warning.iter().chain(&state.rejected).map(
                |Problem { reason, message }| {
                    Problem::new(*reason, format!("Listener {}: {message}", resolved_listener.name))
                },
            ));
            let not_programmed = not_programmed.or(general.clone()).or(starting.clone());
            all.outage = all.outage.or(starting);
            entries
                .push(state.entry(not_programmed.as_ref(), view.count(&Attached::BY_LISTENER, &resolved_listener.id)));
        }
        Some(Self { status: Status::new().list("listeners", "name", entries).paced(PACE), ..all })
    }
}

/// A listener, with what its data plane says about it.
struct State<'a> {
    resolved_listener: &'a ResolvedListener,
    refusal: Option<Problem>,
    conflict: Option<Problem>,
    /// A certificate of its that the proxy does not present.
    rejected: Option<Problem>,
}

impl<'a> State<'a> {
    fn of(view: &View<'_>, resolved_listener: &'a ResolvedListener, proxy: Option<&Proxy<'_>>) -> Self {
        let denied = Unserved::of(view, &resolved_listener.id).next();
        Self {
            resolved_listener,
            refusal: resolved_listener.problem().or(denied).cloned().or_else(|| proxy?.lacks_port(resolved_listener)),
            conflict: resolved_listener
                .conflict
                .as_ref()
                .or(denied.filter(|denied| denied.reason == Reason::HostnameConflict))
                .cloned(),
            rejected: view
                .derived::<Rejection>(&resolved_listener.id)
                .map(|own| Problem::new(Reason::InvalidCertificateRef, &own.problem)),
        }
    }

    /// Why it cannot be served. With several certificates, it is served with those that the proxy takes.
    fn invalid(&self) -> Option<&Problem> {
        let missing = self.resolved_listener.unresolved.as_ref().filter(|_| self.resolved_listener.lacks_certificate());
        self.refusal
            .as_ref()
            .or(missing)
            .or(self.rejected.as_ref().filter(|_| self.resolved_listener.certificates == 1))
    }

    fn entry(&self, not_programmed: Option<&Problem>, attached: usize) -> Status {
        let resolved_listener = self.resolved_listener;
        let unresolved = resolved_listener
            .unresolved
            .as_ref()
            .or(self.rejected.as_ref())
            .or(resolved_listener.invalid_kinds.as_ref());
        let accepted = match resolved_listener.warning.as_ref().filter(|_| self.refusal.is_none()) {
            Some(warning) => Condition::yes("Accepted", "Accepted", warning.message.clone()),
            None => condition("Accepted", self.refusal.as_ref(), "The listener is valid"),
        };
        let entry = Status::new()
            .field("name", &resolved_listener.name)
            .field("supportedKinds", &resolved_listener.kinds)
            .field("attachedRoutes", attached)
            .condition(accepted)
            .condition(condition("Programmed", not_programmed, "The proxy serves this listener"))
            .condition(condition("ResolvedRefs", unresolved, "All references are resolved"))
            .condition(match &self.conflict {
                Some(conflict) => Condition::yes("Conflicted", conflict.reason.as_str(), conflict.message.clone()),
                None => Condition::no("Conflicted", "NoConflicts", "No other listener conflicts with this one"),
            });
        match resolved_listener.overlaps {
            true => entry.condition(Condition::yes(
                OVERLAPPING,
                "OverlappingHostnames",
                "Another listener on this port has TLS for some of the same hostnames",
            )),
            false => entry.without_condition(OVERLAPPING),
        }
    }
}

impl Proxy<'_> {
    /// An external proxy's details stay on its data plane, which may belong to somebody else.
    fn outage(&self) -> Option<Problem> {
        let message = match self.rollout {
            Some(Rollout { problem: Some(problem), .. }) => return Some(problem.clone()),
            _ if self.report.is_serving() => return None,
            Some(Rollout { name, .. }) => {
                let why = self.report.instances.values().flatten().next().map(|why| format!(". The first: {why}"));
                format!("No pod of Deployment {name} holds the configuration{}", why.unwrap_or_default())
            }
            None => format!("No proxy of {} holds the configuration; its Events say why", self.data_plane.title),
        };
        Some(Problem::new(Reason::Pending, message))
    }

    fn socket(&self, resolved_listener: &ResolvedListener) -> (Socket, String) {
        let (port, udp) =
            (self.target.port_map.real(resolved_listener.port), resolved_listener.transport == Some(Transport::Udp));
        ((port, udp), format!("{}port {port}", if udp { "UDP " } else { "" }))
    }

    fn lacks_port(&self, resolved_listener: &ResolvedListener) -> Option<Problem> {
        let (ports, (socket, port)) =
            (self.report.features.ports.as_ref().filter(|_| self.rollout.is_none())?, self.socket(resolved_listener));
        let message = || format!("The proxy of {} does not listen on {port}", self.data_plane.title);
        (!ports.contains(&socket)).then(|| Problem::new(Reason::PortUnavailable, message()))
    }

    fn awaits_port(&self, resolved_listener: &ResolvedListener) -> Option<Problem> {
        let (Rollout { name, ready, .. }, (socket, port)) = (self.rollout?, self.socket(resolved_listener));
        (!ready.contains(&socket))
            .then(|| Problem::new(Reason::Pending, format!("No pod of Deployment {name} is ready on {port}")))
    }
}

/// The fields of listeners that have no effect.
pub fn ignored(listeners: &[Listener]) -> impl Iterator<Item = String> {
    // Azure's are for the `app-routing` module, or for its like.
    let is_unknown = |name: &str| !name.starts_with("kubernetes.azure.com/tls-cert-");
    let with_options =
        listeners.iter().enumerate().filter(move |(_, listener)| listener.tls.options.names().any(is_unknown));
    with_options.map(|(position, _)| format!("listeners[{position}].tls.options"))
}
