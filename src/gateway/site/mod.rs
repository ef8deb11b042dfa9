//! What a Gateway of ours, or a ListenerSet of one, offers to routes and asks of its proxy. Routes read this rather than
//! the Gateway.

mod claim;
mod door;
mod listener_status;
mod member;
mod set_status;
mod status;
mod tls;

use troupe_actors::{Derived, Index, Key, Needs, Object, Plan, Reconciler, Resource, View};

pub use claim::{Claim, Claims, plane_of};
pub use door::Door;
pub use set_status::SetStatuses;
pub use status::Statuses;
pub use tls::certificates;

use super::data_plane::PlaneRef;
use super::model::{Frontage, Offered, Part, Transport};
use super::{Problem, certificate, id_of};
use crate::api::gateway::Gateway;
use crate::api::listener_set::ListenerSet;
use member::Member;

/// Published only for Gateways of our classes, under the Gateway's key. It holds no certificate, so that a rotation
/// runs no route.
#[derive(Debug, PartialEq)]
pub struct Site {
    pub plane: Result<PlaneRef, Problem>,
    pub doors: Vec<Door>,
    /// Only a ListenerSet has one.
    pub parent: Option<Parent>,
    /// Why the Gateway's certificate for backends cannot be used.
    unresolved: Option<Problem>,
}

#[derive(Debug, PartialEq)]
pub struct Parent {
    pub gateway: Key,
    allows: bool,
}

impl Derived for Site {}

impl Site {
    /// The sets that have a listener which carries traffic.
    const ATTACHED: Index<Self> = Index::new("gateway", |site| {
        let attached = site.parent.iter().filter(|_| site.doors.iter().any(Door::is_open));
        attached.map(|parent| parent.gateway.clone()).collect()
    });

    /// The key of the Gateway, given that of the Gateway or ListenerSet that this is.
    pub fn gateway<'a>(&'a self, own: &'a Key) -> &'a Key {
        self.parent.as_ref().map_or(own, |parent| &parent.gateway)
    }

    pub fn of_set<'a>(view: &View<'a>, set: &Object<ListenerSet>) -> Option<&'a Self> {
        view.derived(&key_of_set(&set.key, &ListenerSet::gateway(set)?))
    }
}

/// With its Gateway, since a set that moves is withdrawn by one and published by another, in either order.
fn key_of_set(set: &Key, gateway: &Key) -> Key {
    id_of(format_args!("{}/{gateway}", ListenerSet::KIND), set)
}

pub struct Sites;

impl Reconciler for Sites {
    type Object = Gateway;
    const NAME: &str = "gateway";

    fn needs(&self, needs: &mut Needs<'_>) {
        claim::needs(needs);
        member::needs(needs);
        certificate::needs_cas(needs.publish::<Site>().publish::<Offered>());
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        let Some((gateway, claim)) = view.get::<Gateway>(key).zip(view.derived::<Claim>(key)) else { return plan };
        let (plane, members) = (claim.plane.as_ref().ok(), Member::all(view, gateway));
        let mut frontage = Frontage::new(Gateway::KIND, key, gateway.meta.created);
        let identity = tls::identity(view, gateway, plane).transpose();
        for (member, mut doors) in members.iter().zip(door::arrange(view, gateway, &members, plane).0) {
            for (door, listener) in doors.iter_mut().zip(member.listeners) {
                if let Some(plane) = plane.filter(|_| door.refusal.is_none()) {
                    door.refusal = claim::contested(view, plane, gateway, listener);
                }
                // Before its Secrets and CAs are read, so that it keeps its hostname while one of them is missing.
                let binding = door.binding(door.hostname.as_deref()).filter(|_| door.problem().is_none());
                frontage.claims.extend(binding.map(|binding| (door.id.clone(), binding)));
                let (presented, check) = tls::resolve(view, gateway, member, listener, plane, door);
                if door.is_open() {
                    frontage.certificates.extend(presented);
                    frontage.checks.extend(check);
                }
            }
            let streams =
                doors.iter().filter(|door| matches!(door.transport, Some(Transport::Tls | Transport::Passthrough)));
            frontage.tls_ports.extend(streams.filter(|door| door.problem().is_none()).map(|door| door.port));
            let isolated = doors.iter().filter(|door| door.problem().is_none() && door.has_wider_sibling);
            frontage.isolated.extend(isolated.filter_map(|door| door.binding(door.hostname.as_deref())));
            let site = Site { plane: claim.plane.clone(), doors, parent: None, unresolved: None };
            match member.is_set() {
                true => {
                    let parent = Some(Parent { gateway: key.clone(), allows: member.is_allowed });
                    plan.publish(key_of_set(member.key, key), Site { parent, ..site })
                }
                false => plan.publish(key.clone(), Site { unresolved: identity.clone().err(), ..site }),
            };
        }
        if let Some(plane) = plane {
            let part = Part::Frontage(Frontage { identity: identity.ok().flatten(), ..frontage }.into());
            plan.publish(id_of(Gateway::KIND, key), Offered { plane: plane.key.clone(), part });
        }
        plan
    }
}
