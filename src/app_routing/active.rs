//! The first step of the module's reconcilers.

use troupe_actors::{Key, Object, Plan, Resource, View};

use crate::config::{AppRoutingSettings, Section};

/// The object to reconcile and the settings, unless the object is being deleted or its feature is off. In those cases
/// `plan` keeps the objects that it owns.
pub fn active_object<'a, R: Resource>(
    key: &Key,
    view: &View<'a>,
    plan: &mut Plan,
    is_on: impl Fn(&AppRoutingSettings) -> bool,
) -> Option<(&'a Object<R>, &'a AppRoutingSettings)> {
    let settings = AppRoutingSettings::of(view);
    let object = view.get::<R>(key).filter(|object| !object.meta.deleting && is_on(settings));
    if object.is_none() {
        plan.keep_owned();
    }
    Some((object?, settings))
}
