//! Which listeners a route attaches to, and under which hostnames.

use troupe_actors::{Key, Kind, Meta, Needs, Resource, View};

use crate::api::apisix::policy::Ancestor;
use crate::api::gateway::{Gateway, ParentRef};
use crate::api::listener_set::ListenerSet;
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

/// A `parentRef` that names a Gateway of ours, or a ListenerSet of one.
pub struct Parent<'a> {
    pub reference: &'a ParentRef,
    pub resolved: &'a ResolvedGateway,
    gateway: Key,
    pub attachments: Result<Vec<Attachment<'a>>, Problem>,
}

pub struct Attachment<'a> {
    resolved_listener: &'a ResolvedListener,
    hostnames: Vec<Option<&'a str>>,
}

impl<'a> Parent<'a> {
    pub fn find(source: &RouteObject<'a>, reference: &'a ParentRef, view: &View<'a>) -> Option<Self> {
        let namespace = source.key.namespace();
        let (kind, key, resolved) = match reference.gateway(namespace) {
            Some(key) => (Gateway::KIND, key.clone(), view.derived::<ResolvedGateway>(&key)?),
            None => {
                let set = view.get::<ListenerSet>(&reference.listener_set(namespace)?)?;
                (ListenerSet::KIND, set.key.clone(), ResolvedGateway::of_set(view, set)?)
            }
        };
        let attachments = attach(source, reference, (kind, &key), resolved, view);
        Some(Self { reference, resolved, gateway: resolved.gateway(&key).clone(), attachments })
    }

    /// As a policy's status names it, which is always a Gateway.
    pub fn ancestor(&self, namespace: &str) -> Ancestor {
        match &self.resolved.parent {
            Some(parent) => ParentRef::to(&parent.gateway).as_ancestor(namespace),
            None => self.reference.as_ancestor(namespace),
        }
    }

    pub fn listener_ids(&self) -> impl Iterator<Item = Key> {
        self.attachments.iter().flatten().map(|attachment| attachment.resolved_listener.id.clone())
    }

    /// Where the route is attached, on listeners that are served or not.
    pub fn listeners(&self) -> impl Iterator<Item = ListenerBinding> {
        self.places().map(|(resolved_listener, binding)| ListenerBinding {
            gateway: self.gateway.clone(),
            listener: resolved_listener.id.clone(),
            binding,
        })
    }

    /// Where the route should answer: a listener that is not valid counts its routes, and serves none.
    pub fn bindings(&self) -> impl Iterator<Item = Binding> {
        self.places().filter(|(resolved_listener, _)| resolved_listener.is_servable()).map(|(_, binding)| binding)
    }

    /// Why the route gets no traffic from this parent, although it is attached.
    pub fn idleness(&self, view: &View<'_>) -> Option<Problem> {
        let problem = |reason, message: &str| Some(Problem::new(reason, message));
        let Ok(data_plane) = &self.resolved.data_plane else {
            return problem(Reason::NoProxy, "The Gateway has no proxy, and says why");
        };
        if self.places().next().is_none() {
            problem(Reason::NoHostname, "Its hostnames belong to more specific listeners, to which it is not attached")
        } else if self.bindings().all(|binding| lacks_port(view, data_plane, &binding)) {
            problem(Reason::ListenerNotServed, "None of its listeners is served, and their status says why")
        } else {
            None
        }
    }

    fn places(&self) -> impl Iterator<Item = (&'a ResolvedListener, Binding)> {
        self.attachments.iter().flatten().flat_map(|Attachment { resolved_listener, hostnames }| {
            let own = hostnames.iter().filter(|hostname| !resolved_listener.leaves_to_another(**hostname));
            own.filter_map(|hostname| Some((*resolved_listener, resolved_listener.binding(*hostname)?)))
        })
    }
}

/// A managed proxy gets the ports that it lacks.
fn lacks_port(view: &View<'_>, data_plane: &DataPlaneRef, binding: &Binding) -> bool {
    let known = data_plane
        .managed
        .is_none()
        .then(|| view.derived::<InitialSyncDone>(&data_plane.key)?.0.ports.as_ref())
        .flatten();
    known.is_some_and(|ports| {
        !ports.contains(&(data_plane.ports.real(binding.port), binding.transport == Transport::Udp))
    })
}

/// Declares what [`misplaced`] reads.
pub fn needs_for_parents(needs: &mut Needs<'_>) {
    needs.watch::<Gateway>().read::<GatewayBinding>().index(&GatewayBinding::BY_NAME);
}

/// For a `parentRef` to a Gateway that does not exist, if a Gateway of ours in another namespace has that name.
pub fn misplaced(view: &View<'_>, reference: &ParentRef, namespace: &str) -> Option<Problem> {
    let key = reference.gateway(namespace).filter(|key| view.get::<Gateway>(key).is_none())?;
    let (ours, _) = view.find(&GatewayBinding::BY_NAME, &Key::global(key.name())).next()?;
    let message = format!("Gateway {key} does not exist. To attach to Gateway {ours}, set the namespace in parentRefs");
    Some(Problem::new(Reason::ParentNotFound, message))
}

fn attach<'a>(
    source: &RouteObject<'a>,
    reference: &ParentRef,
    (parent_kind, parent): (Kind, &Key),
    resolved: &'a ResolvedGateway,
    view: &View<'_>,
) -> Result<Vec<Attachment<'a>>, Problem> {
    let is_named = |resolved_listener: &&ResolvedListener| {
        reference.section_name.as_ref().is_none_or(|name| *name == resolved_listener.name)
            && reference.port.is_none_or(|port| port == resolved_listener.port)
    };
    let mut listeners: Vec<_> = resolved.listeners.iter().filter(is_named).collect();
    if listeners.is_empty() {
        return Err(Problem::new(
            Reason::NoMatchingParent,
            format!("{parent_kind} {parent} has no listener of that name and port"),
        ));
    }

    let (kind, namespace) = (source.kind, source.key.namespace());
    listeners.retain(|resolved_listener| {
        resolved_listener.kinds.iter().any(|allowed| allowed.is(kind))
            && namespaces::allows(view, &resolved_listener.namespaces, parent, namespace)
    });
    if listeners.is_empty() {
        let message = format!("No listener of {parent_kind} {parent} allows {kind}s from namespace {namespace}");
        return Err(Problem::new(Reason::NotAllowedByListeners, message));
    }

    let attachments = listeners.into_iter().map(|resolved_listener| Attachment {
        resolved_listener,
        hostnames: shared_hostnames(resolved_listener, source.hostnames),
    });
    let attachments: Vec<_> = attachments.filter(|attachment| !attachment.hostnames.is_empty()).collect();
    if attachments.is_empty() {
        let message = format!("No listener of {parent_kind} {parent} serves any of the route's hostnames");
        return Err(Problem::new(Reason::NoMatchingListenerHostname, message));
    }
    Ok(attachments)
}

fn shared_hostnames<'a>(resolved_listener: &'a ResolvedListener, asked: &'a [Box<str>]) -> Vec<Option<&'a str>> {
    let offered = resolved_listener.hostname.as_deref();
    if asked.is_empty() {
        return vec![offered];
    }
    let narrow = |asked: &'a str| offered.map_or(Some(asked), |offered| hostname::intersect(offered, asked));
    asked.iter().filter_map(|asked| narrow(asked)).map(Some).collect()
}
