//! What a reconciler returns.

use std::time::Duration;

use serde_json::Value as Json;

use crate::store::TableName;
use crate::types::{Derived, Event, Key, Kind, Object, Resource, Status, Value};

/// The desired state for one key, as of one run.
///
/// A plan describes a state, so it must be complete every time: the runtime skips writes that would change nothing,
/// removes derived values that are left out, and deletes owned objects that are left out. Writes are made in order, by
/// the leader only, and stop at the first failure. Derived values, status and Events do not wait for the writes.
#[derive(Default)]
#[must_use]
pub struct Plan {
    pub(crate) steps: Vec<Step>,
    pub(crate) derived: Vec<(TableName, Key, Box<dyn Value>)>,
    pub(crate) status: Option<Status>,
    pub(crate) events: Vec<Event>,
    pub(crate) again_after: Option<Duration>,
    pub(crate) keep_owned: bool,
}

pub(crate) type Generate = Box<dyn FnOnce() -> Result<Json, String> + Send>;

pub(crate) enum Step {
    Apply(Json),
    Share(Json),
    Retain(Kind, Key),
    Discard(Kind, Key),
    Evict(TableName, Key),
    Generate(TableName, Key, Generate),
    Patch(TableName, Key, Patch),
    Delete(TableName, Key),
    Finalizer { name: &'static str, held: bool },
    Repair(String),
}

pub(crate) enum Patch {
    Literal(Json),
    Generated(Generate),
}

impl Plan {
    /// Creates an empty plan.
    pub fn new() -> Self {
        Self::default()
    }

    /// Applies an object of a kind that was declared with [`Needs::own`](crate::Needs::own).
    ///
    /// It is written by server-side apply, and only when its fields differ, so spell values as the API server stores
    /// them. It is labelled `app.kubernetes.io/managed-by`, and is controlled by the reconciled object wherever
    /// Kubernetes allows that. Only controlled objects are pruned: one in another namespace than its owner's, or with
    /// no owner, stays until it is [discarded](Self::discard). A [foreign](crate::Ownership::Foreign) object of the
    /// same name fails the plan.
    pub fn apply(&mut self, manifest: Json) -> &mut Self {
        self.step(Step::Apply(manifest))
    }

    /// Applies the fields in `manifest` to an object of a kind that was declared with
    /// [`Needs::share`](crate::Needs::share), whoever created it. A missing object is created, with no label or owner.
    /// Nothing is done while the kind is not served.
    pub fn share(&mut self, manifest: Json) -> &mut Self {
        self.step(Step::Share(manifest))
    }

    /// Keeps one owned object from being pruned, without applying it.
    pub fn retain(&mut self, kind: Kind, key: Key) -> &mut Self {
        self.step(Step::Retain(kind, key))
    }

    /// Deletes an object that was applied with no owner, if it is still [orphaned](crate::Ownership::Orphaned).
    pub fn discard(&mut self, kind: Kind, key: Key) -> &mut Self {
        self.step(Step::Discard(kind, key))
    }

    /// Evicts this pod, which its PodDisruptionBudget may refuse.
    pub fn evict<R: Resource>(&mut self, pod: &Object<R>) -> &mut Self {
        self.step(Step::Evict(TableName::of::<Object<R>>(), pod.key.clone()))
    }

    /// Creates an object if there is none at `key`, and never updates it. `generate` runs only then, and on a worker
    /// thread, so it can generate private keys.
    pub fn create_if_absent<R: Resource>(
        &mut self,
        key: Key,
        generate: impl FnOnce() -> Result<Json, String> + Send + 'static,
    ) -> &mut Self {
        self.step(Step::Generate(TableName::of::<Object<R>>(), key, Box::new(generate)))
    }

    /// Sends a JSON merge patch, on condition that the object is still as it was read. It is sent on every run that
    /// asks for it, so ask only while the object needs it.
    pub fn patch<R: Resource>(&mut self, object: &Object<R>, patch: Json) -> &mut Self {
        self.step(Step::Patch(TableName::of::<Object<R>>(), object.key.clone(), Patch::Literal(patch)))
    }

    /// Like [`patch`](Self::patch), but `generate` builds the patch on a worker thread, so it can generate private
    /// keys.
    pub fn patch_with<R: Resource>(
        &mut self,
        object: &Object<R>,
        generate: impl FnOnce() -> Result<Json, String> + Send + 'static,
    ) -> &mut Self {
        self.step(Step::Patch(TableName::of::<Object<R>>(), object.key.clone(), Patch::Generated(Box::new(generate))))
    }

    /// Marks the preceding create or patch as a repair. Once it succeeds, it is counted in a metric, and the object
    /// gets an Event with this message.
    pub fn as_repair(&mut self, message: impl Into<String>) -> &mut Self {
        self.step(Step::Repair(message.into()))
    }

    /// Deletes this object, and never a later one of the same name.
    pub fn delete<R: Resource>(&mut self, object: &Object<R>) -> &mut Self {
        self.step(Step::Delete(TableName::of::<Object<R>>(), object.key.clone()))
    }

    /// Adds a finalizer to the reconciled object. Call it before the writes that will need cleaning up.
    pub fn hold_finalizer(&mut self, name: &'static str) -> &mut Self {
        self.step(Step::Finalizer { name, held: true })
    }

    /// Removes a finalizer from the reconciled object, once all the plan's other writes and its pruning are done.
    pub fn release_finalizer(&mut self, name: &'static str) -> &mut Self {
        self.step(Step::Finalizer { name, held: false })
    }

    /// Prunes nothing on this run. Use it when the spec is invalid, so that the objects that are serving stay.
    pub fn keep_owned(&mut self) -> &mut Self {
        self.keep_owned = true;
        self
    }

    /// Publishes a derived value. No other key's plan may publish this type under the same `key`.
    pub fn publish<F: Derived>(&mut self, key: Key, value: F) -> &mut Self {
        self.derived.push((TableName::of::<F>(), key, Box::new(value)));
        self
    }

    /// Sets the reconciled object's status. Without this call, its status is left as it is.
    pub fn status(&mut self, status: Status) -> &mut Self {
        self.status = Some(status);
        self
    }

    /// Records an Event on the reconciled object, unless the key's last plan contained the same one.
    pub fn event(&mut self, event: Event) -> &mut Self {
        self.events.push(event);
        self
    }

    /// Runs the key again after `delay`, if nothing wakes it sooner.
    pub fn again_after(&mut self, delay: Duration) -> &mut Self {
        self.again_after = Some(self.again_after.map_or(delay, |earlier| earlier.min(delay)));
        self
    }

    fn step(&mut self, step: Step) -> &mut Self {
        self.steps.push(step);
        self
    }
}
