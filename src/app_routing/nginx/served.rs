//! Which IngressClasses the module's nginx controllers serve.

use troupe_actors::{Derived, Key, View};

use super::spec::{DEFAULT_CLASS, DEFAULT_NAME};
use crate::api::ingress::Ingress;

/// Published under the name of each IngressClass that an NginxIngressController serves.
#[derive(PartialEq)]
pub struct Served {
    /// The name of the controller's objects.
    pub(super) name: String,
    pub(super) blocklist: String,
}

impl Derived for Served {}

impl Served {
    pub(super) fn of<'a>(ingress: &Ingress, view: &View<'a>) -> Option<&'a Self> {
        view.derived(&Key::global(ingress.spec.ingress_class_name.as_deref()?))
    }

    /// The name of the nginx Service that serves `ingress`, if its class is one of the module's. The default class
    /// always is, even with no controller.
    pub fn service_for<'a>(ingress: &Ingress, view: &View<'a>) -> Option<&'a str> {
        let is_default = ingress.spec.ingress_class_name.as_deref() == Some(DEFAULT_CLASS);
        Self::of(ingress, view).map(|served| &*served.name).or(is_default.then_some(DEFAULT_NAME))
    }
}
