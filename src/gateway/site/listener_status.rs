//! The part of their status that a Gateway and a ListenerSet share: how their listeners fare on the proxy.

use std::time::Duration;

use troupe_actors::{Condition, Needs, Status, View};

use super::{Door, Site};
use crate::api::gateway::Listener;
use crate::gateway::data_plane::{PlaneRef, Target};
use crate::gateway::managed::Rollout;
use crate::gateway::model::{Socket, Transport, Unserved};
use crate::gateway::proxy::{Refusal, Report};
use crate::gateway::route::Attached;
use crate::gateway::{Problem, condition};

/// `attachedRoutes` changes with every route, so in a storm it would double the writes.
const PACE: Duration = Duration::from_millis(500);
const OVERLAPPING: &str = "OverlappingTLSConfig";

pub fn needs(needs: &mut Needs<'_>) {
    needs.read::<Site>().read::<Target>().read::<Report>().read::<Rollout>().read::<Refusal>().read::<Unserved>();
    needs.read::<Attached>().index(&Attached::BY_LISTENER).status();
}

pub struct Listeners<'a> {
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
    plane: &'a PlaneRef,
    target: &'a Target,
    report: &'a Report,
    rollout: Option<&'a Rollout>,
}

impl<'a> Listeners<'a> {
    /// `None` until the proxy has been asked: the status that the last leader wrote is then the best there is.
    pub fn of(view: &View<'a>, site: &'a Site) -> Option<Self> {
        let proxy = match &site.plane {
            Ok(plane) => {
                let (target, report) = view.derived(&plane.key).zip(view.derived(&plane.key))?;
                Ok(Proxy { plane, target, report, rollout: view.derived(&plane.key) })
            }
            Err(problem) => Err(Problem::new("Invalid", &problem.message)),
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
        for door in &site.doors {
            let state = State::of(view, door, proxy.as_ref());
            let starting = proxy.as_ref().filter(|_| state.refusal.is_none()).and_then(|proxy| proxy.awaits_port(door));
            let not_programmed = match &state.conflict {
                Some(conflict) if site.parent.is_some() => Some(conflict.clone()),
                _ => state.invalid().map(|invalid| Problem::new("Invalid", &invalid.message)),
            };
            all.can_serve |= not_programmed.is_none();
            all.refused.extend(state.refusal.as_ref().map(|_| &*door.name));
            all.warnings.extend(
                door.warning.iter().chain(&state.rejected).map(|Problem { reason, message }| {
                    Problem::new(reason, format!("Listener {}: {message}", door.name))
                }),
            );
            let not_programmed = not_programmed.or(general.clone()).or(starting.clone());
            all.outage = all.outage.or(starting);
            entries.push(state.entry(not_programmed.as_ref(), view.count(&Attached::BY_LISTENER, &door.id)));
        }
        Some(Self { status: Status::new().list("listeners", "name", entries).paced(PACE), ..all })
    }
}

/// A listener, with what its data plane says about it.
struct State<'a> {
    door: &'a Door,
    refusal: Option<Problem>,
    conflict: Option<Problem>,
    /// A certificate of its that the proxy does not present.
    rejected: Option<Problem>,
}

impl<'a> State<'a> {
    fn of(view: &View<'_>, door: &'a Door, proxy: Option<&Proxy<'_>>) -> Self {
        let denied = Unserved::of(view, &door.id).next();
        Self {
            door,
            refusal: door.problem().or(denied).cloned().or_else(|| proxy?.lacks_port(door)),
            conflict: door.conflict.as_ref().or(denied.filter(|denied| denied.reason == "HostnameConflict")).cloned(),
            rejected: view.derived::<Refusal>(&door.id).map(|own| Problem::new("InvalidCertificateRef", &own.problem)),
        }
    }

    /// Why it cannot be served. With several certificates, it is served with those that the proxy takes.
    fn invalid(&self) -> Option<&Problem> {
        let missing = self.door.unresolved.as_ref().filter(|_| self.door.lacks_certificate());
        self.refusal.as_ref().or(missing).or(self.rejected.as_ref().filter(|_| self.door.certificates == 1))
    }

    fn entry(&self, not_programmed: Option<&Problem>, attached: usize) -> Status {
        let door = self.door;
        let unresolved = door.unresolved.as_ref().or(self.rejected.as_ref()).or(door.invalid_kinds.as_ref());
        let accepted = match door.warning.as_ref().filter(|_| self.refusal.is_none()) {
            Some(warning) => Condition::yes("Accepted", "Accepted", warning.message.clone()),
            None => condition("Accepted", self.refusal.as_ref(), "The listener is valid"),
        };
        let entry = Status::new()
            .field("name", &door.name)
            .field("supportedKinds", &door.kinds)
            .field("attachedRoutes", attached)
            .condition(accepted)
            .condition(condition("Programmed", not_programmed, "The proxy serves this listener"))
            .condition(condition("ResolvedRefs", unresolved, "All references are resolved"))
            .condition(match &self.conflict {
                Some(conflict) => Condition::yes("Conflicted", conflict.reason, conflict.message.clone()),
                None => Condition::no("Conflicted", "NoConflicts", "No other listener conflicts with this one"),
            });
        match door.overlaps {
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
            None => format!("No proxy of {} holds the configuration; its Events say why", self.plane.title),
        };
        Some(Problem::new("Pending", message))
    }

    fn socket(&self, door: &Door) -> (Socket, String) {
        let (port, udp) = (self.target.port_map.real(door.port), door.transport == Some(Transport::Udp));
        ((port, udp), format!("{}port {port}", if udp { "UDP " } else { "" }))
    }

    fn lacks_port(&self, door: &Door) -> Option<Problem> {
        let (ports, (socket, port)) =
            (self.report.abilities.ports.as_ref().filter(|_| self.rollout.is_none())?, self.socket(door));
        let message = || format!("The proxy of {} does not listen on {port}", self.plane.title);
        (!ports.contains(&socket)).then(|| Problem::new("PortUnavailable", message()))
    }

    fn awaits_port(&self, door: &Door) -> Option<Problem> {
        let (Rollout { name, ready, .. }, (socket, port)) = (self.rollout?, self.socket(door));
        (!ready.contains(&socket))
            .then(|| Problem::new("Pending", format!("No pod of Deployment {name} is ready on {port}")))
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
