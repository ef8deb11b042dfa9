//! What the guard's ValidatingAdmissionPolicies and their bindings have in common.

use serde_json::{Value as Json, json};
use troupe_actors::{Key, Needs, Object, Resource, Unreadable, View};

use crate::api::Problem;
use crate::api::document::{Binding, Metadata, Policy, read};
use crate::module::ensure::{self, Desired};

/// The annotation that names the installation that manages the object.
pub const KEPT_BY: &str = "troupe.dev/kept-by";
/// The annotation that says what the object guards: the name of a CRD, or [`FENCE`].
pub const GUARDS: &str = "troupe.dev/guards";
pub const FENCE: &str = "leader";

/// A live policy and its binding.
pub struct PolicyPair<'a> {
    pub policy_key: Key,
    pub binding_key: Key,
    pub policy: Option<&'a Object<Policy>>,
    pub binding: Option<&'a Object<Binding>>,
}

impl<'a> PolicyPair<'a> {
    /// Declares what [`read`](Self::read) and [`ensure::gc_owner`] read.
    pub fn needs(needs: &mut Needs<'_>) {
        ensure::needs_gc_owner(needs.watch::<Policy>().watch::<Binding>());
    }

    /// Reads the policy called `name` and its binding. `None` in a cluster that has no admission policies.
    pub fn read(view: &View<'a>, name: &str) -> Result<Option<Self>, Problem> {
        let (policy_key, binding_key) = (Key::global(name), Key::global(&format!("{name}-binding")));
        let binding = read(view, &binding_key);
        match view.try_get(&policy_key) {
            Ok(policy) => Ok(Some(Self { policy, binding: binding?, policy_key, binding_key })),
            Err(Unreadable::NotServed) => Ok(None),
            Err(why) => Err(Problem::unreadable(Policy::KIND, &policy_key, &why)),
        }
    }

    pub fn binding_metadata(&self) -> Option<&'a Metadata> {
        self.binding.map(|binding| &binding.metadata)
    }
}

pub fn desired(kept_by: &str, guards: &str, owner: Option<Json>, body: Json) -> Desired {
    let annotations = [(KEPT_BY.into(), kept_by.into()), (GUARDS.into(), guards.into())].into_iter().collect();
    Desired { labels: ensure::labels("guard"), annotations, owner, body }
}

/// `matchConstraints`, with the API server's defaults.
pub fn matching(rules: Vec<Json>) -> Json {
    json!({"matchPolicy": "Equivalent", "namespaceSelector": {}, "objectSelector": {}, "resourceRules": rules})
}

/// Text as a CEL string. JSON's escapes are a subset of CEL's.
pub fn quoted(text: &str) -> Json {
    text.into()
}
