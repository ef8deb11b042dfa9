//! Namespace checks: the operator's `gateway.namespaceSelector`, and a Gateway's `allowedRoutes` and
//! `allowedListeners`.

use troupe_actors::{Key, Needs, Plan, Reconciler, View};

use crate::api::core::Namespace;
use crate::api::gateway::{FromNamespaces, RouteNamespaces};
use crate::config::{GatewaySettings, Section};

pub fn needs(needs: &mut Needs<'_>) {
    needs.read::<GatewaySettings>().watch::<Namespace>();
}

/// Whether `gateway.namespaceSelector` selects the namespace of the object at `key`. Cluster-scoped objects always
/// pass.
pub fn admits(view: &View<'_>, key: &Key) -> bool {
    let selector = &GatewaySettings::of(view).namespace_selector;
    let namespace = || view.get::<Namespace>(&Key::global(key.namespace()));
    selector.is_empty()
        || key.namespace().is_empty()
        || namespace().is_some_and(|namespace| selector.matches(&namespace.metadata.labels))
}

/// Whether `allowed`, a field of the Gateway or ListenerSet at `owner`, lets objects in `namespace` attach.
pub fn allows(view: &View<'_>, allowed: &RouteNamespaces, owner: &Key, namespace: &str) -> bool {
    match allowed.from {
        FromNamespaces::All => true,
        FromNamespaces::Same => owner.namespace() == namespace,
        FromNamespaces::None => false,
        FromNamespaces::Selector => {
            let Some(namespace) = view.get::<Namespace>(&Key::global(namespace)) else { return false };
            allowed.selector.as_ref().is_some_and(|selector| selector.matches(&namespace.metadata.labels))
        }
    }
}

/// Wraps a reconciler so that it skips objects outside the selected namespaces. Another installation of troupe may be
/// writing their status.
pub struct Filtered<R>(pub R);

impl<R: Reconciler> Reconciler for Filtered<R> {
    type Object = R::Object;
    const NAME: &str = R::NAME;

    fn needs(&self, needs: &mut Needs<'_>) {
        self::needs(needs);
        self.0.needs(needs);
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        if admits(view, key) { self.0.reconcile(key, view) } else { Plan::new() }
    }
}
