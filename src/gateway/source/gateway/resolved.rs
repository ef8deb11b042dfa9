//! What a Gateway of ours, or a ListenerSet of one, offers to routes and asks of its proxy. Routes read this rather than
//! the Gateway.

use troupe_actors::{Derived, Index, Key, Needs, Object, Plan, Reconciler, Resource, View};

use super::binding::{self, GatewayBinding};
use super::listener::{self, ResolvedListener};
use super::owner::{self, ListenerOwner};
use super::tls;
use crate::api::Problem;
use crate::api::gateway::Gateway;
use crate::api::listener_set::ListenerSet;
use crate::gateway::ir::{Frontend, FrontendScope, Origin, PublishedFrontend, Transport, id_of};
use crate::gateway::resolve::certificate;
use crate::gateway::resolve::data_plane::DataPlaneRef;

/// Published only for Gateways of our classes, under the Gateway's key. It holds no certificate, so that a rotation
/// runs no route.
#[derive(Debug, PartialEq)]
pub struct ResolvedGateway {
    pub data_plane: Result<DataPlaneRef, Problem>,
    pub listeners: Vec<ResolvedListener>,
    /// Only a ListenerSet has one.
    pub parent: Option<ParentGateway>,
    /// Why the Gateway's certificate for backends cannot be used.
    pub unresolved: Option<Problem>,
}

#[derive(Debug, PartialEq)]
pub struct ParentGateway {
    pub gateway: Key,
    pub allows: bool,
}

impl Derived for ResolvedGateway {}

impl ResolvedGateway {
    /// The sets that have a listener which carries traffic.
    pub const ATTACHED: Index<Self> = Index::new("gateway", |resolved| {
        let attached = resolved.parent.iter().filter(|_| resolved.listeners.iter().any(ResolvedListener::is_servable));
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

pub struct GatewayResolver;

impl Reconciler for GatewayResolver {
    type Object = Gateway;
    const NAME: &str = "gateway";

    fn needs(&self, needs: &mut Needs<'_>) {
        binding::needs(needs);
        owner::needs(needs);
        certificate::needs_cas(needs.publish::<ResolvedGateway>().publish::<PublishedFrontend>());
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        let Some((gateway, claim)) = view.get::<Gateway>(key).zip(view.derived::<GatewayBinding>(key)) else {
            return plan;
        };
        let (data_plane, owners) = (claim.data_plane.as_ref().ok(), ListenerOwner::all(view, gateway));
        let origin = Origin::new(Gateway::KIND, key, gateway.meta.created);
        let mut frontend =
            Frontend::new(data_plane.map_or(key, |data_plane| &data_plane.key), origin, FrontendScope::Listeners);
        let client_certificate = tls::client_certificate(view, gateway, data_plane).transpose();
        for (owner, mut listeners) in owners.iter().zip(listener::arrange(view, gateway, &owners, data_plane).0) {
            for (resolved_listener, listener) in listeners.iter_mut().zip(owner.listeners) {
                if let Some(data_plane) = data_plane.filter(|_| resolved_listener.refusal.is_none()) {
                    resolved_listener.refusal = binding::cross_gateway_conflict(view, data_plane, gateway, listener);
                }
                // Before its Secrets and CAs are read, so that it keeps its hostname while one of them is missing.
                let binding = resolved_listener
                    .binding(resolved_listener.hostname.as_deref())
                    .filter(|_| resolved_listener.problem().is_none());
                frontend.claims.extend(binding.map(|binding| (resolved_listener.id.clone(), binding)));
                let (presented, check) = tls::resolve(view, gateway, owner, listener, data_plane, resolved_listener);
                if resolved_listener.is_servable() {
                    frontend.certificates.extend(presented);
                    frontend.client_validations.extend(check);
                }
            }
            let streams = listeners.iter().filter(|resolved_listener| {
                matches!(resolved_listener.transport, Some(Transport::Tls | Transport::Passthrough))
            });
            frontend.tls_ports.extend(
                streams
                    .filter(|resolved_listener| resolved_listener.problem().is_none())
                    .map(|resolved_listener| resolved_listener.port),
            );
            let isolated = listeners.iter().filter(|resolved_listener| {
                resolved_listener.problem().is_none() && resolved_listener.has_wider_sibling
            });
            frontend.isolated.extend(
                isolated
                    .filter_map(|resolved_listener| resolved_listener.binding(resolved_listener.hostname.as_deref())),
            );
            let resolved =
                ResolvedGateway { data_plane: claim.data_plane.clone(), listeners, parent: None, unresolved: None };
            match owner.is_set() {
                true => {
                    let parent = Some(ParentGateway { gateway: key.clone(), allows: owner.is_allowed });
                    plan.publish(key_of_set(owner.key, key), ResolvedGateway { parent, ..resolved })
                }
                false => plan
                    .publish(key.clone(), ResolvedGateway { unresolved: client_certificate.clone().err(), ..resolved }),
            };
        }
        if data_plane.is_some() {
            frontend.client_certificate = client_certificate.ok().flatten();
            plan.publish(id_of(Gateway::KIND, key), PublishedFrontend(frontend.into()));
        }
        plan
    }
}
