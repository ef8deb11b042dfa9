//! Deletes the policies and bindings that this installation made and no longer wants, even if that was decided while
//! it was not running.

use std::borrow::Cow;
use std::marker::PhantomData;
use std::rc::Rc;

use serde::Deserialize;
use troupe_actors::{Cache, Key, Kind, Needs, Plan, Reconciler, Resource, View};

use super::policy::{FENCE, GUARDS, KEPT_BY};
use super::roster::Guarded;
use crate::api::document::{Crd, Metadata};
use crate::config::{GuardSettings, Section, Standing};
use crate::install::Install;

/// An object of the kind `R` that some troupe made.
#[derive(PartialEq, Deserialize)]
#[serde(bound = "")]
pub struct Made<R> {
    metadata: Metadata,
    #[serde(skip)]
    kind: PhantomData<R>,
}

impl<R: Resource> Resource for Made<R> {
    const KIND: Kind = R::KIND;
    const CACHE: Cache =
        Cache::Labelled(Cow::Borrowed("app.kubernetes.io/managed-by=troupe,app.kubernetes.io/component=guard"));
    // The reconcilers that keep them report a missing permission.
    const OPTIONAL: bool = true;
}

pub struct Leftovers<R>(Rc<Install>, PhantomData<R>);

impl<R> Leftovers<R> {
    pub fn new(install: &Rc<Install>) -> Self {
        Self(install.clone(), PhantomData)
    }
}

impl<R: Resource> Reconciler for Leftovers<R> {
    type Object = Made<R>;
    const NAME: &str = "guard-leftovers";

    fn needs(&self, needs: &mut Needs<'_>) {
        needs.read::<Standing>().read::<GuardSettings>().read::<Guarded>().watch::<Crd>();
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        let ours = view.get::<Made<R>>(key).filter(|made| made.metadata.annotation(KEPT_BY) == Some(&self.0.id()));
        let Some(made) = ours.filter(|_| *Standing::of(view) != Standing::Unknown) else { return plan };
        let is_unwanted = match made.metadata.annotation(GUARDS) {
            Some(FENCE) => !GuardSettings::of(view).fence,
            Some(crd) => matches!(Guarded::find(view, &Key::global(crd)), Ok(None)),
            None => false,
        };
        if is_unwanted {
            plan.delete(made);
        }
        plan
    }
}
