//! What a module may do, from which the chart's roles are generated.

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
    /// Otherwise only in the operator's own namespace.
    pub is_cluster_wide: bool,
    pub name: Option<String>,
}

impl Permission {
    pub fn everywhere(kind: Kind, verbs: &'static [&'static str]) -> Self {
        Self::on(kind.group(), kind.plural(), verbs)
    }

    /// Everywhere.
    pub fn on(group: &'static str, resource: &str, verbs: &'static [&'static str]) -> Self {
        Self { group, resource: resource.into(), verbs, is_cluster_wide: true, name: None }
    }

    pub fn namespaced(kind: Kind, verbs: &'static [&'static str]) -> Self {
        Self { is_cluster_wide: false, ..Self::everywhere(kind, verbs) }
    }

    /// Kubernetes cannot limit `create` in this way.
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
