//! Settings that a user has written in a proxy's own terms, and that troupe passes on as they are.
//!
//! Only an engine with [`Capabilities::extensions`](super::Capabilities) is given any. The others refuse the rule.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Map, Value};
use troupe_actors::Key;

use super::origin::{Labels, Origin};

/// The plugins of one rule.
#[derive(Clone, Default, PartialEq)]
pub struct Plugins {
    /// Each plugin's settings, by its name.
    pub settings: BTreeMap<String, Value>,
    /// Whether any setting came from a Secret, and so must never be printed or left in a memo.
    pub holds_secrets: bool,
}

impl Plugins {
    pub fn is_empty(&self) -> bool {
        self.settings.is_empty()
    }

    /// Adds the plugins of `later`. Each replaces an earlier plugin of the same name.
    pub fn extend(&mut self, later: Self) {
        self.settings.extend(later.settings);
        self.holds_secrets |= later.holds_secrets;
    }
}

/// Prints only the names, since settings can hold secrets.
impl fmt::Debug for Plugins {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.settings.keys()).finish()
    }
}

/// Whether a plugin can refuse a client. It goes by the name, so that an unknown `…-auth` plugin also fails closed.
pub fn is_access_control(plugin: &str) -> bool {
    let others = ["acl", "csrf", "fault-injection", "opa", "openid-connect", "uri-blocker", "wolf-rbac", "jwe-decrypt"];
    plugin.contains("auth") || plugin.ends_with("-restriction") || others.contains(&plugin)
}

/// Further conditions of a match. All of them must hold.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Conditions {
    /// The request must have one of these methods, if any are listed.
    pub methods: Vec<Box<str>>,
    /// The client must be in one of these ranges, if any are listed.
    pub addresses: Vec<String>,
    /// Expressions over the proxy's variables.
    pub vars: Vec<Value>,
    /// Code that the proxy runs for each request.
    pub function: Option<String>,
    /// Says that an invalid condition was left out, which makes the match wider than its author meant.
    pub invalid: Option<InvalidCondition>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum InvalidCondition {
    Addresses,
    Other,
}

impl Conditions {
    /// The form that a match holds: `None` if there are no conditions.
    pub fn boxed(self) -> Option<Box<Self>> {
        (self != Self::default()).then(|| self.into())
    }

    pub fn limits_addresses(&self) -> bool {
        !self.addresses.is_empty() || self.invalid == Some(InvalidCondition::Addresses)
    }

    /// Keeps only the plain comparisons, which no proxy would reject.
    pub fn keep_surely_valid(&mut self) {
        self.function = None;
        self.vars.retain(is_plain_comparison);
    }
}

/// A comparison of the body does not count, since only the proxy can judge its JSON path.
fn is_plain_comparison(var: &Value) -> bool {
    let Some([Value::String(name), operators @ .., operand]) = var.as_array().map(Vec::as_slice) else { return false };
    let operators: Vec<_> = operators.iter().map(|operator| operator.as_str().unwrap_or_default()).collect();
    let fits = match operators.strip_prefix(&["!"]).unwrap_or(&operators) {
        ["in"] => operand.is_array(),
        ["==" | "~=" | ">" | ">=" | "<" | "<=" | "~~" | "~*"] => operand.is_string(),
        _ => false,
    };
    fits && !name.starts_with("post_arg.")
}

/// How the proxy balances, retries and checks one backend.
#[derive(Clone, Default, PartialEq)]
pub struct UpstreamSettings {
    /// Laid over the fields that the engine gives the backend's upstream.
    pub fields: Map<String, Value>,
    /// Present if the backend is no Service, and `fields` holds its nodes. It names the object that lists them.
    pub name: Option<Box<str>>,
}

impl UpstreamSettings {
    pub fn scheme(&self) -> Option<&str> {
        self.fields.get("scheme")?.as_str()
    }

    /// The hosts of the external nodes, and the name that a service registry is asked for.
    pub fn hosts(&self) -> impl Iterator<Item = &str> {
        let nodes = self.fields.get("nodes").and_then(Value::as_array).into_iter().flatten();
        nodes.map(|node| &node["host"]).chain(self.fields.get("service_name")).filter_map(Value::as_str)
    }

    pub fn holds_secrets(&self) -> bool {
        self.fields.contains_key("tls")
    }
}

/// Prints only the names, since a field can hold a private key.
impl fmt::Debug for UpstreamSettings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.fields.keys()).finish()
    }
}

/// A time-out for each phase of a request to a backend, in seconds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Timeouts {
    pub connect: f64,
    pub send: f64,
    pub read: f64,
}

impl Timeouts {
    /// A phase that is not set, or is zero, gets a minute: the proxy demands all three.
    pub fn with_defaults(phases: [Option<f64>; 3]) -> Self {
        let [connect, send, read] = phases.map(|seconds| seconds.filter(|seconds| *seconds > 0.0).unwrap_or(60.0));
        Self { connect, send, read }
    }
}

/// The extensions that apply to a whole proxy.
#[derive(Default, PartialEq)]
pub struct ProxyExtensions {
    pub globals: Globals,
    /// The oldest first.
    pub global_rules: Vec<Arc<GlobalRule>>,
    /// The oldest first.
    pub consumers: Vec<Arc<Consumer>>,
}

/// The plugins that a data plane itself runs for every request, and their shared settings.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Globals {
    pub plugins: BTreeMap<String, Value>,
    pub metadata: BTreeMap<String, Value>,
}

/// Plugins that another object adds to the [`Globals`].
#[derive(PartialEq)]
pub struct GlobalRule {
    pub data_plane: Key,
    /// The key under which a proxy's rejection is published.
    pub id: Key,
    pub created: Timestamp,
    /// A plugin whose settings cannot be resolved has `None`, and keeps the settings that the proxy has.
    pub plugins: BTreeMap<String, Option<Value>>,
    pub holds_secrets: bool,
}

/// A client that the proxy recognises by a credential.
#[derive(PartialEq)]
pub struct Consumer {
    pub data_plane: Key,
    /// The key under which a proxy's rejection is published.
    pub id: Key,
    pub origin: Origin,
    pub labels: Labels,
    pub plugins: BTreeMap<String, Value>,
    /// Credentials besides any that `plugins` holds.
    pub credentials: Vec<Credential>,
}

#[derive(PartialEq)]
pub struct Credential {
    pub name: String,
    pub plugin: String,
    pub settings: Value,
}
