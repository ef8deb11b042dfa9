//! The RBAC permissions that a module declares. The chart's roles are generated from them.

use troupe_actors::Kind;

pub const WATCH: &[&str] = &["list", "watch"];
pub const WATCH_AND_PATCH: &[&str] = &["list", "watch", "patch"];
pub const OWN: &[&str] = &["get", "list", "watch", "create", "patch", "delete"];
pub const READ: &[&str] = &["get", "list", "watch"];

#[cfg_attr(not(test), expect(dead_code, reason = "some fields are only for the test that generates the chart's roles"))]
pub struct Permission {
    pub group: &'static str,
    pub resource: String,
    pub verbs: &'static [&'static str],
    /// If false, the permission holds only in the operator's namespace.
    pub is_cluster_wide: bool,
    pub name: Option<String>,
}

impl Permission {
    pub fn everywhere(kind: Kind, verbs: &'static [&'static str]) -> Self {
        Self::on(kind.group(), kind.plural(), verbs)
    }

    /// A cluster-wide permission on a resource that has no `Kind`, such as `pods/eviction`.
    pub fn on(group: &'static str, resource: &str, verbs: &'static [&'static str]) -> Self {
        Self { group, resource: resource.into(), verbs, is_cluster_wide: true, name: None }
    }

    pub fn namespaced(kind: Kind, verbs: &'static [&'static str]) -> Self {
        Self { is_cluster_wide: false, ..Self::everywhere(kind, verbs) }
    }

    /// Limits the permission to one object. RBAC cannot limit a plain `create` by name.
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    pub fn allows_writes(&self) -> bool {
        self.verbs.iter().any(|verb| !READ.contains(verb))
    }

    pub fn on_status(self) -> Self {
        Self { resource: self.resource + "/status", ..self }
    }
}
