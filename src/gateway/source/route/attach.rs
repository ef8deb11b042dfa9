//! Decides which listeners a route attaches to, and under which hostnames.

use troupe_actors::{Key, Kind, Meta, Needs, Resource, View};

use crate::api::gateway::{Gateway, ParentRef};
use crate::api::listener_set::ListenerSet;
use crate::api::policy::Ancestor;
use crate::api::{Problem, Reason};
use crate::gateway::ir::{Binding, InitialSyncDone, ListenerBinding, RouteProtocol, Transport, hostname};
use crate::gateway::resolve::data_plane::DataPlaneRef;
use crate::gateway::resolve::namespaces;
use crate::gateway::source::gateway::{GatewayBinding, ResolvedGateway, ResolvedListener};

/// The parts of a route that every kind has.
pub struct RouteObject<'a> {
    pub kind: Kind,
    pub protocol: RouteProtocol,
    pub key: &'a Key,
    pub meta: &'a Meta,
    pub hostnames: &'a [Box<str>],
}

/// A `parentRef` that names one of troupe's Gateways, or a ListenerSet of such a Gateway.
pub struct Parent<'a> {
    pub reference: &'a ParentRef,
    pub resolved: &'a ResolvedGateway,
    gateway: Key,
    pub attachments: Result<Vec<Attachment<'a>>, Problem>,
}

/// A listener that accepts the route, with the hostnames that both share. `None` stands for every hostname.
pub struct Attachment<'a> {
    listener: &'a ResolvedListener,
    hostnames: Vec<Option<&'a str>>,
}

impl<'a> Parent<'a> {
    pub fn find(route: &RouteObject<'a>, reference: &'a ParentRef, view: &View<'a>) -> Option<Self> {
        let namespace = route.key.namespace();
        let (kind, key, resolved) = match reference.gateway(namespace) {
            Some(key) => (Gateway::KIND, key.clone(), view.derived::<ResolvedGateway>(&key)?),
            None => {
                let set = view.get::<ListenerSet>(&reference.listener_set(namespace)?)?;
                (ListenerSet::KIND, set.key.clone(), ResolvedGateway::of_set(view, set)?)
            }
        };
        let attachments = attach(route, reference, (kind, &key), resolved, view);
        Some(Self { reference, resolved, gateway: resolved.gateway(&key).clone(), attachments })
    }

    /// This parent as an ancestor in a policy's status. A ListenerSet is reported as its Gateway.
    pub fn ancestor(&self, namespace: &str) -> Ancestor {
        match &self.resolved.parent {
            Some(parent) => ParentRef::to(&parent.gateway).as_ancestor(namespace),
            None => self.reference.as_ancestor(namespace),
        }
    }

    pub fn listener_ids(&self) -> impl Iterator<Item = Key> {
        self.attachments.iter().flatten().map(|attachment| attachment.listener.id.clone())
    }

    /// Every binding at which the route is attached, including those of listeners that serve no traffic.
    pub fn listeners(&self) -> impl Iterator<Item = ListenerBinding> {
        self.attached_bindings().map(|(listener, binding)| ListenerBinding {
            gateway: self.gateway.clone(),
            listener: listener.id.clone(),
            binding,
        })
    }

    /// The bindings at which the route is served. An invalid listener counts its attached routes, but serves none of
    /// them.
    pub fn bindings(&self) -> impl Iterator<Item = Binding> {
        self.attached_bindings().filter(|(listener, _)| listener.is_servable()).map(|(_, binding)| binding)
    }

    /// Why the route gets no traffic from this parent, although it is attached.
    pub fn no_traffic_reason(&self, view: &View<'_>) -> Option<Problem> {
        let problem = |reason, message: &str| Some(Problem::new(reason, message));
        let Ok(data_plane) = &self.resolved.data_plane else {
            return problem(Reason::NoProxy, "The Gateway has no proxy, and says why");
        };
        if self.attached_bindings().next().is_none() {
            problem(Reason::NoHostname, "Its hostnames belong to more specific listeners, to which it is not attached")
        } else if self.bindings().all(|binding| lacks_port(view, data_plane, &binding)) {
            problem(Reason::ListenerNotServed, "None of its listeners is served, and their status says why")
        } else {
            None
        }
    }

    fn attached_bindings(&self) -> impl Iterator<Item = (&'a ResolvedListener, Binding)> {
        self.attachments.iter().flatten().flat_map(|Attachment { listener, hostnames }| {
            let hostnames = hostnames.iter().filter(|hostname| !listener.defers_to_narrower_listener(**hostname));
            hostnames.filter_map(|hostname| Some((*listener, listener.binding(*hostname)?)))
        })
    }
}

/// Whether an external proxy is known not to listen on the binding's port. A managed proxy is given every port that it
/// needs.
fn lacks_port(view: &View<'_>, data_plane: &DataPlaneRef, binding: &Binding) -> bool {
    if data_plane.managed.is_some() {
        return false;
    }
    let ports = view.derived::<InitialSyncDone>(&data_plane.key).and_then(|synced| synced.0.ports.as_ref());
    let socket = (data_plane.ports.real(binding.port), binding.transport == Transport::Udp);
    ports.is_some_and(|ports| !ports.contains(&socket))
}

/// Declares what [`wrong_namespace_hint`] reads.
pub fn needs_wrong_namespace_hint(needs: &mut Needs<'_>) {
    needs.watch::<Gateway>().read::<GatewayBinding>().index(&GatewayBinding::BY_NAME);
}

/// Suggests a fix for a `parentRef` to a missing Gateway, if one of troupe's Gateways in another namespace has that
/// name.
pub fn wrong_namespace_hint(view: &View<'_>, reference: &ParentRef, namespace: &str) -> Option<Problem> {
    let key = reference.gateway(namespace).filter(|key| view.get::<Gateway>(key).is_none())?;
    let (same_name, _) = view.find(&GatewayBinding::BY_NAME, &Key::global(key.name())).next()?;
    let message =
        format!("Gateway {key} does not exist. To attach to Gateway {same_name}, set the namespace in parentRefs");
    Some(Problem::new(Reason::ParentNotFound, message))
}

fn attach<'a>(
    route: &RouteObject<'a>,
    reference: &ParentRef,
    (parent_kind, parent): (Kind, &Key),
    resolved: &'a ResolvedGateway,
    view: &View<'_>,
) -> Result<Vec<Attachment<'a>>, Problem> {
    let is_named = |listener: &&ResolvedListener| {
        reference.section_name.as_ref().is_none_or(|name| *name == listener.name)
            && reference.port.is_none_or(|port| port == listener.port)
    };
    let mut listeners: Vec<_> = resolved.listeners.iter().filter(is_named).collect();
    if listeners.is_empty() {
        return Err(Problem::new(
            Reason::NoMatchingParent,
            format!("{parent_kind} {parent} has no listener of that name and port"),
        ));
    }

    let (kind, namespace) = (route.kind, route.key.namespace());
    listeners.retain(|listener| {
        listener.kinds.iter().any(|allowed| allowed.is(kind))
            && namespaces::allows(view, &listener.namespaces, parent, namespace)
    });
    if listeners.is_empty() {
        let message = format!("No listener of {parent_kind} {parent} allows {kind}s from namespace {namespace}");
        return Err(Problem::new(Reason::NotAllowedByListeners, message));
    }

    let attachments = listeners
        .into_iter()
        .map(|listener| Attachment { listener, hostnames: shared_hostnames(listener, route.hostnames) });
    let attachments: Vec<_> = attachments.filter(|attachment| !attachment.hostnames.is_empty()).collect();
    if attachments.is_empty() {
        let message = format!("No listener of {parent_kind} {parent} serves any of the route's hostnames");
        return Err(Problem::new(Reason::NoMatchingListenerHostname, message));
    }
    Ok(attachments)
}

fn shared_hostnames<'a>(listener: &'a ResolvedListener, route_hostnames: &'a [Box<str>]) -> Vec<Option<&'a str>> {
    let listener_hostname = listener.hostname.as_deref();
    if route_hostnames.is_empty() {
        return vec![listener_hostname];
    }
    let intersect = |name: &'a str| listener_hostname.map_or(Some(name), |other| hostname::intersect(other, name));
    route_hostnames.iter().filter_map(|name| intersect(name)).map(Some).collect()
}
