//! The namespace filter, and the namespaces that a Gateway lets in.

use troupe_actors::{Key, Needs, Plan, Reconciler, View};

use crate::api::core::Namespace;
use crate::api::gateway::{FromNamespaces, RouteNamespaces};
use crate::config::{GatewaySettings, Section};

pub fn needs(needs: &mut Needs<'_>) {
    needs.read::<GatewaySettings>().watch::<Namespace>();
}

/// Whether the object at `key` is troupe's to serve, as far as its namespace goes.
pub fn admits(view: &View<'_>, key: &Key) -> bool {
    let selector = &GatewaySettings::of(view).namespace_selector;
    let namespace = || view.get::<Namespace>(&Key::global(key.namespace()));
    selector.is_empty()
        || key.namespace().is_empty()
        || namespace().is_some_and(|it| selector.matches(&it.metadata.labels))
}

/// Whether the object at `owner` lets in what is in `namespace`.
pub fn allows(view: &View<'_>, allowed: &RouteNamespaces, owner: &Key, namespace: &str) -> bool {
    match allowed.from {
        FromNamespaces::All => true,
        FromNamespaces::Same => owner.namespace() == namespace,
        FromNamespaces::None => false,
        FromNamespaces::Selector => {
            let both = allowed.selector.as_ref().zip(view.get::<Namespace>(&Key::global(namespace)));
            both.is_some_and(|(selector, namespace)| selector.matches(&namespace.metadata.labels))
        }
    }
}

/// Plans nothing for an object in another namespace, whose status may be another installation's.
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
