//! Resolves each Gateway and its ListenerSets. It publishes a [`ResolvedGateway`] for routes to attach to, and a
//! [`Frontend`] for the proxy.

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

/// A Gateway or a ListenerSet after validation. It is published only if troupe controls the Gateway. It holds no
/// certificate, so that a rotation reconciles no route.
#[derive(Debug, PartialEq)]
pub struct ResolvedGateway {
    pub data_plane: Result<DataPlaneRef, Problem>,
    pub listeners: Vec<ResolvedListener>,
    /// The Gateway that a ListenerSet attaches to. This is `None` for a Gateway.
    pub parent: Option<ParentGateway>,
    /// Why the client certificate that the Gateway presents to backends cannot be used.
    pub unresolved: Option<Problem>,
}

#[derive(Debug, PartialEq)]
pub struct ParentGateway {
    pub gateway: Key,
    /// Whether the Gateway's `allowedListeners` includes the ListenerSet.
    pub allows: bool,
}

impl Derived for ResolvedGateway {}

impl ResolvedGateway {
    /// Indexes ListenerSets by their Gateway. A ListenerSet counts as attached only if one of its listeners can carry
    /// traffic.
    pub const ATTACHED: Index<Self> = Index::new("gateway", |resolved| {
        let attached = resolved.parent.iter().filter(|_| resolved.listeners.iter().any(ResolvedListener::is_servable));
        attached.map(|parent| parent.gateway.clone()).collect()
    });

    /// The key of the Gateway: a ListenerSet's parent, or else `key`, which is the key of this object.
    pub fn gateway<'a>(&'a self, key: &'a Key) -> &'a Key {
        self.parent.as_ref().map_or(key, |parent| &parent.gateway)
    }

    pub fn of_set<'a>(view: &View<'a>, set: &Object<ListenerSet>) -> Option<&'a Self> {
        view.derived(&key_of_set(&set.key, &ListenerSet::gateway(set)?))
    }
}

/// The key of a ListenerSet's [`ResolvedGateway`]. It includes the Gateway, because when a ListenerSet changes parent,
/// the old Gateway withdraws the value and the new one publishes it, in either order.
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
        let Some((gateway, gateway_binding)) = view.get::<Gateway>(key).zip(view.derived::<GatewayBinding>(key)) else {
            return plan;
        };
        let data_plane = gateway_binding.data_plane.as_ref().ok();
        let owners = ListenerOwner::all(view, gateway);
        let origin = Origin::new(Gateway::KIND, key, gateway.meta.created);
        let mut frontend =
            Frontend::new(data_plane.map_or(key, |data_plane| &data_plane.key), origin, FrontendScope::Listeners);
        let client_certificate = tls::client_certificate(view, gateway, data_plane).transpose();
        let (listeners_by_owner, _) = listener::resolve_all(view, gateway, &owners, data_plane);
        for (owner, mut listeners) in owners.iter().zip(listeners_by_owner) {
            for (resolved, listener) in listeners.iter_mut().zip(owner.listeners) {
                if let Some(data_plane) = data_plane.filter(|_| resolved.refusal.is_none()) {
                    resolved.refusal = binding::cross_gateway_conflict(view, data_plane, gateway, listener);
                }
                // The hostname is reserved before Secrets and CAs are read, so that the listener keeps it while one is
                // missing.
                let binding = resolved.binding(resolved.hostname.as_deref()).filter(|_| resolved.problem().is_none());
                frontend.claims.extend(binding.map(|binding| (resolved.id.clone(), binding)));
                let (certificates, client_validation) =
                    tls::resolve(view, gateway, owner, listener, data_plane, resolved);
                if resolved.is_servable() {
                    frontend.certificates.extend(certificates);
                    frontend.client_validations.extend(client_validation);
                }
            }
            for listener in listeners.iter().filter(|listener| listener.problem().is_none()) {
                if matches!(listener.transport, Some(Transport::Tls | Transport::Passthrough)) {
                    frontend.tls_ports.push(listener.port);
                }
                if listener.has_wider_sibling {
                    frontend.isolated.extend(listener.binding(listener.hostname.as_deref()));
                }
            }
            let resolved = ResolvedGateway {
                data_plane: gateway_binding.data_plane.clone(),
                listeners,
                parent: None,
                unresolved: None,
            };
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
