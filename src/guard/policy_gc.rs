//! Deletes the policies and bindings that this installation made and no longer wants, even if that was decided while
//! it was not running.

use std::borrow::Cow;
use std::marker::PhantomData;
use std::rc::Rc;

use serde::Deserialize;
use troupe_actors::{Cache, Key, Kind, Needs, Plan, Reconciler, Resource, View};

use super::guarded::Guarded;
use super::policy::{FENCE, GUARDS, KEPT_BY};
use crate::api::document::{Crd, Metadata};
use crate::config::{ConfigState, GuardSettings, Section};
use crate::module::Installation;

/// An object of the kind `R` that some installation of troupe created.
#[derive(PartialEq, Deserialize)]
#[serde(bound = "")]
pub struct ManagedObject<R> {
    metadata: Metadata,
    #[serde(skip)]
    kind: PhantomData<R>,
}

impl<R: Resource> Resource for ManagedObject<R> {
    const KIND: Kind = R::KIND;
    const CACHE: Cache =
        Cache::Labelled(Cow::Borrowed("app.kubernetes.io/managed-by=troupe,app.kubernetes.io/component=guard"));
    // A missing permission is already reported by the reconcilers that create these objects.
    const OPTIONAL: bool = true;
}

pub struct PolicyGc<R>(Rc<Installation>, PhantomData<R>);

impl<R> PolicyGc<R> {
    pub fn new(installation: &Rc<Installation>) -> Self {
        Self(installation.clone(), PhantomData)
    }
}

impl<R: Resource> Reconciler for PolicyGc<R> {
    type Object = ManagedObject<R>;
    const NAME: &str = "guard-leftovers";

    fn needs(&self, needs: &mut Needs<'_>) {
        needs.read::<ConfigState>().read::<GuardSettings>().read::<Guarded>().watch::<Crd>();
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        let managed = view
            .get::<ManagedObject<R>>(key)
            .filter(|object| object.metadata.annotation(KEPT_BY) == Some(&self.0.id()));
        let Some(object) = managed.filter(|_| *ConfigState::of(view) != ConfigState::Unknown) else { return plan };
        let is_unwanted = match object.metadata.annotation(GUARDS) {
            Some(FENCE) => !GuardSettings::of(view).fence,
            Some(crd) => matches!(Guarded::find(view, &Key::global(crd)), Ok(None)),
            None => false,
        };
        if is_unwanted {
            plan.delete(object);
        }
        plan
    }
}
