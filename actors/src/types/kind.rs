//! A Kubernetes kind, and the URL paths of its objects.

use std::fmt;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::key::Key;

/// A type of Kubernetes object, at one API version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Kind {
    api_version: &'static str,
    name: &'static str,
    plural: &'static str,
    namespaced: bool,
}

impl Kind {
    /// A kind whose objects live in namespaces, such as `Kind::namespaced("apps/v1", "Deployment", "deployments")`.
    pub const fn namespaced(api_version: &'static str, name: &'static str, plural: &'static str) -> Self {
        Self { api_version, name, plural, namespaced: true }
    }

    /// A cluster-scoped kind.
    pub const fn global(api_version: &'static str, name: &'static str, plural: &'static str) -> Self {
        Self { api_version, name, plural, namespaced: false }
    }

    /// An object's `apiVersion`.
    pub const fn api_version(&self) -> &'static str {
        self.api_version
    }

    pub(crate) const fn at(self, api_version: &'static str) -> Self {
        Self { api_version, ..self }
    }

    /// An object's `kind`.
    pub const fn name(&self) -> &'static str {
        self.name
    }

    /// The resource's name in URLs and roles.
    pub const fn plural(&self) -> &'static str {
        self.plural
    }

    /// The API group; empty for the core group.
    pub fn group(&self) -> &'static str {
        self.api_version.split_once('/').map_or("", |(group, _)| group)
    }

    /// Builds the key of an object of this kind. The namespace is dropped if the kind is cluster-scoped.
    pub(crate) fn key(&self, namespace: &str, name: &str) -> Key {
        Key::new(if self.namespaced { namespace } else { "" }, name)
    }

    /// Whether this is the core Secret kind. Errors about a Secret can quote its data, so they are never passed on in
    /// full.
    pub(crate) fn is_secret(&self) -> bool {
        (self.api_version, self.name) == ("v1", "Secret")
    }

    /// The URL path of the objects in `namespace`, or in all namespaces if that is empty.
    pub(crate) fn collection(&self, namespace: &str) -> String {
        let root = if self.group().is_empty() { "api" } else { "apis" };
        if self.namespaced && !namespace.is_empty() {
            format!("/{root}/{}/namespaces/{}/{}", self.api_version, escape(namespace), self.plural)
        } else {
            format!("/{root}/{}/{}", self.api_version, self.plural)
        }
    }

    pub(crate) fn path(&self, key: &Key) -> String {
        format!("{}/{}", self.collection(key.namespace()), escape(key.name()))
    }

    /// Whether an object of this kind could exist at `key`. Keys come from users' references, and may be anything.
    pub(crate) fn can_name(&self, key: &Key) -> bool {
        let is_segment = |text: &str| !matches!(text, "" | "." | "..") && !text.contains(['/', '%']);
        !self.plural.is_empty()
            && is_segment(key.name())
            && if self.namespaced { is_segment(key.namespace()) } else { key.namespace().is_empty() }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

/// Escapes a path segment or query value.
pub(crate) fn escape(text: &str) -> impl fmt::Display {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
    utf8_percent_encode(text, RESERVED)
}

#[cfg(test)]
mod tests {
    use super::*;

    const PODS: Kind = Kind::namespaced("v1", "Pod", "pods");

    #[test]
    fn a_name_cannot_leave_its_path_segment() {
        assert_eq!(PODS.path(&Key::new("shop", "a?b=c")), "/api/v1/namespaces/shop/pods/a%3Fb%3Dc");
        assert!(PODS.can_name(&Key::new("shop", "cart")));
        for key in [Key::new("shop", ".."), Key::new("shop", "a/log"), Key::new("shop", ""), Key::global("cart")] {
            assert!(!PODS.can_name(&key), "{key}");
        }
    }
}
