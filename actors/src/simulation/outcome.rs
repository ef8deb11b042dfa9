//! One object of a simulation, and the writes that are made to it.

use std::collections::BTreeSet;
use std::rc::Rc;

use serde_json::{Value as Json, json};

use super::api_server;
use super::harness::TestHarness;
use crate::client::without_position;
use crate::reconcile::{Action, Patch, Write};
use crate::types::{Key, Kind};

/// After this many writes to one object, its reconcilers are assumed to be undoing each other's work.
const MAX_WRITES: u32 = 64;

/// What a simulation did to one object. Its JSON is kept as text, which is a tenth of the size, and parsed on demand.
#[non_exhaustive]
pub struct Outcome {
    /// Its kind.
    pub kind: Kind,
    /// Its namespace and name.
    pub key: Key,
    /// The reasons and messages of its warning Events.
    pub warnings: BTreeSet<(&'static str, String)>,
    /// Why the object does not decode, or why the writes in its plan failed.
    pub failures: BTreeSet<String>,
    pub(super) status: Option<String>,
    before: Option<Rc<str>>,
    after: Option<Rc<str>>,
    writes: u32,
}

impl Outcome {
    /// The object before the operator ran, or `None` if the operator created it.
    pub fn before(&self) -> Option<Json> {
        api_server::typed(self.before.as_ref()?, self.kind)
    }

    /// The object now, or `None` if the operator deleted it.
    pub fn after(&self) -> Option<Json> {
        api_server::typed(self.after.as_ref()?, self.kind)
    }

    /// The part of the object's status that the operator writes.
    pub fn status(&self) -> Option<Json> {
        serde_json::from_str(self.status.as_ref()?).ok()
    }

    /// Whether the operator changed the object.
    pub fn is_changed(&self) -> bool {
        self.writes > 0 && self.before() != self.after()
    }

    pub(super) fn new(harness: &TestHarness, kind: Kind, key: &Key) -> Self {
        let (before, (status, warnings, failures)) =
            (harness.objects.get(&(kind, key.clone())).cloned(), Default::default());
        Self { kind, key: key.clone(), after: before.clone(), before, status, warnings, failures, writes: 0 }
    }

    /// Stores the object as a user's input, so it does not count as a change by the operator.
    pub(super) fn store(&mut self, harness: &mut TestHarness, object: &Json) -> Result<(), String> {
        self.after = Some(put(harness, self.kind, object)?);
        self.before.clone_from(&self.after);
        Ok(())
    }

    pub(super) fn write(
        &mut self,
        harness: &mut TestHarness,
        Write { table, action, .. }: Write,
    ) -> Result<(), String> {
        let mut object = self.after().unwrap_or(json!({}));
        match action {
            Action::Fail(why) => return Err(why.into()),
            Action::Delete { .. } | Action::Evict { .. } => return self.replace(harness, None),
            Action::Apply { manifest, .. } => {
                let manager = harness.state.store[table].spec.as_ref().map_or("", |spec| spec.manager);
                let manifest = serde_json::from_str(&manifest).map_err(|error| error.to_string())?;
                api_server::apply(&mut object, &manifest, manager);
            }
            Action::Create(generate) => object = generate()?,
            Action::Patch(Patch::Literal(patch), _) => json_patch::merge(&mut object, &patch),
            Action::Patch(Patch::Generated(generate), _) => json_patch::merge(&mut object, &generate()?),
            Action::Finalizers { to, .. } => {
                let finalizers = Some(to).filter(|to| !to.is_empty());
                json_patch::merge(&mut object, &json!({"metadata": {"finalizers": finalizers}}));
            }
        }
        if self.after.is_none() {
            api_server::admit(&mut object, self.kind, &self.key, harness.wall);
        }
        self.replace(harness, Some(object))
    }

    pub(super) fn replace(&mut self, harness: &mut TestHarness, object: Option<Json>) -> Result<(), String> {
        self.writes += 1;
        if self.writes > MAX_WRITES {
            return Err(format!("it does not settle within {MAX_WRITES} writes"));
        }
        self.after = object.map(|object| put(harness, self.kind, &object)).transpose()?;
        if self.after.is_none() {
            harness.remove_as(&self.key, |other| is_same_group_kind(self.kind, other));
        }
        Ok(())
    }
}

fn is_same_group_kind(one: Kind, other: Kind) -> bool {
    (one.group(), one.name()) == (other.group(), other.name())
}

fn put(harness: &mut TestHarness, kind: Kind, object: &Json) -> Result<Rc<str>, String> {
    harness
        .put_as(object, |other| is_same_group_kind(kind, other))
        .map_err(|error| format!("its metadata is not valid: {}", without_position(&error)))
}
