//! Which listeners a route attaches to, and under which hostnames.

use troupe_actors::{Key, Kind, Resource, View};

use super::Source;
use crate::api::apisix::policy::Ancestor;
use crate::api::gateway::{Gateway, ParentRef};
use crate::api::listener_set::ListenerSet;
use crate::gateway::data_plane::PlaneRef;
use crate::gateway::model::{Binding, ListenerBinding, Transport};
use crate::gateway::proxy::Inspected;
use crate::gateway::site::{Claim, Door, Site};
use crate::gateway::{Problem, hostname, namespaces};

/// A `parentRef` that names a Gateway of ours, or a ListenerSet of one.
pub struct Parent<'a> {
    pub reference: &'a ParentRef,
    pub site: &'a Site,
    gateway: Key,
    pub attachments: Result<Vec<Attachment<'a>>, Problem>,
}

pub struct Attachment<'a> {
    door: &'a Door,
    hostnames: Vec<Option<&'a str>>,
}

impl<'a> Parent<'a> {
    pub fn find(source: &Source<'a>, reference: &'a ParentRef, view: &View<'a>) -> Option<Self> {
        let namespace = source.key.namespace();
        let (kind, key, site) = match reference.gateway(namespace) {
            Some(key) => (Gateway::KIND, key.clone(), view.derived::<Site>(&key)?),
            None => {
                let set = view.get::<ListenerSet>(&reference.listener_set(namespace)?)?;
                (ListenerSet::KIND, set.key.clone(), Site::of_set(view, set)?)
            }
        };
        let attachments = attach(source, reference, (kind, &key), site, view);
        Some(Self { reference, site, gateway: site.gateway(&key).clone(), attachments })
    }

    /// As a policy's status names it, which is always a Gateway.
    pub fn ancestor(&self, namespace: &str) -> Ancestor {
        match &self.site.parent {
            Some(parent) => ParentRef::to(&parent.gateway).as_ancestor(namespace),
            None => self.reference.as_ancestor(namespace),
        }
    }

    pub fn listener_ids(&self) -> impl Iterator<Item = Key> {
        self.attachments.iter().flatten().map(|attachment| attachment.door.id.clone())
    }

    /// Where the route is attached, on listeners that are served or not.
    pub fn listeners(&self) -> impl Iterator<Item = ListenerBinding> {
        self.places().map(|(door, binding)| ListenerBinding {
            gateway: self.gateway.clone(),
            listener: door.id.clone(),
            binding,
        })
    }

    /// Where the route should answer: a listener that is not valid counts its routes, and serves none.
    pub fn bindings(&self) -> impl Iterator<Item = Binding> {
        self.places().filter(|(door, _)| door.is_open()).map(|(_, binding)| binding)
    }

    /// Why the route gets no traffic from this parent, although it is attached.
    pub fn idleness(&self, view: &View<'_>) -> Option<Problem> {
        let problem = |reason, message: &str| Some(Problem::new(reason, message));
        let Ok(plane) = &self.site.plane else { return problem("NoProxy", "The Gateway has no proxy, and says why") };
        if self.places().next().is_none() {
            problem("NoHostname", "Its hostnames belong to more specific listeners, to which it is not attached")
        } else if self.bindings().all(|binding| lacks_port(view, plane, &binding)) {
            problem("ListenerNotServed", "None of its listeners is served, and their status says why")
        } else {
            None
        }
    }

    fn places(&self) -> impl Iterator<Item = (&'a Door, Binding)> {
        self.attachments.iter().flatten().flat_map(|Attachment { door, hostnames }| {
            let own = hostnames.iter().filter(|hostname| !door.leaves_to_another(**hostname));
            own.filter_map(|hostname| Some((*door, door.binding(*hostname)?)))
        })
    }
}

/// A managed proxy gets the ports that it lacks.
fn lacks_port(view: &View<'_>, plane: &PlaneRef, binding: &Binding) -> bool {
    let known = plane.managed.is_none().then(|| view.derived::<Inspected>(&plane.key)?.0.ports.as_ref()).flatten();
    known.is_some_and(|ports| !ports.contains(&(plane.ports.real(binding.port), binding.transport == Transport::Udp)))
}

/// For a `parentRef` to a Gateway that does not exist, if a Gateway of ours in another namespace has that name.
pub fn misplaced(view: &View<'_>, reference: &ParentRef, namespace: &str) -> Option<Problem> {
    let key = reference.gateway(namespace).filter(|key| view.get::<Gateway>(key).is_none())?;
    let (ours, _) = view.find(&Claim::BY_NAME, &Key::global(key.name())).next()?;
    let message = format!("Gateway {key} does not exist. To attach to Gateway {ours}, set the namespace in parentRefs");
    Some(Problem::new("ParentNotFound", message))
}

fn attach<'a>(
    source: &Source<'a>,
    reference: &ParentRef,
    (parent_kind, parent): (Kind, &Key),
    site: &'a Site,
    view: &View<'_>,
) -> Result<Vec<Attachment<'a>>, Problem> {
    let is_named = |door: &&Door| {
        reference.section_name.as_ref().is_none_or(|name| *name == door.name)
            && reference.port.is_none_or(|port| port == door.port)
    };
    let mut doors: Vec<_> = site.doors.iter().filter(is_named).collect();
    if doors.is_empty() {
        return Err(Problem::new(
            "NoMatchingParent",
            format!("{parent_kind} {parent} has no listener of that name and port"),
        ));
    }

    let (kind, namespace) = (source.kind, source.key.namespace());
    doors.retain(|door| {
        door.kinds.iter().any(|allowed| allowed.is(kind))
            && namespaces::allows(view, &door.namespaces, parent, namespace)
    });
    if doors.is_empty() {
        let message = format!("No listener of {parent_kind} {parent} allows {kind}s from namespace {namespace}");
        return Err(Problem::new("NotAllowedByListeners", message));
    }

    let attachments =
        doors.into_iter().map(|door| Attachment { door, hostnames: shared_hostnames(door, source.hostnames) });
    let attachments: Vec<_> = attachments.filter(|attachment| !attachment.hostnames.is_empty()).collect();
    if attachments.is_empty() {
        let message = format!("No listener of {parent_kind} {parent} serves any of the route's hostnames");
        return Err(Problem::new("NoMatchingListenerHostname", message));
    }
    Ok(attachments)
}

fn shared_hostnames<'a>(door: &'a Door, asked: &'a [Box<str>]) -> Vec<Option<&'a str>> {
    let offered = door.hostname.as_deref();
    if asked.is_empty() {
        return vec![offered];
    }
    let narrow = |asked: &'a str| offered.map_or(Some(asked), |offered| hostname::intersect(offered, asked));
    asked.iter().filter_map(|asked| narrow(asked)).map(Some).collect()
}
