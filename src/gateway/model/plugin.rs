//! APISIX's plugins. Their settings are the user's own, in APISIX's terms, and no other engine has them.

use std::collections::BTreeMap;
use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use troupe_actors::{Key, Kind};

use crate::api::selector::Labels;

/// Those of one rule. This is a stored format, as rules are.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Plugins {
    /// By the plugin's name.
    pub settings: BTreeMap<String, Value>,
    /// Whether some of that came from a Secret.
    pub holds_secrets: bool,
}

impl Plugins {
    pub fn is_empty(&self) -> bool {
        self.settings.is_empty()
    }

    /// Each of `later` replaces the one of its name.
    pub fn extend(&mut self, later: Self) {
        self.settings.extend(later.settings);
        self.holds_secrets |= later.holds_secrets;
    }

    /// Whether `earlier` lets nobody in whom these keep out, as far as names can tell.
    pub fn are_met_by(&self, earlier: &Self) -> bool {
        self.settings
            .iter()
            .all(|(name, own)| earlier.settings.get(name).is_some_and(|old| old == own || !protects(name)))
    }
}

impl fmt::Debug for Plugins {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.settings.keys()).finish()
    }
}

/// Whether a plugin is there to keep somebody out.
pub fn protects(name: &str) -> bool {
    let others = ["acl", "csrf", "fault-injection", "opa", "openid-connect", "uri-blocker", "wolf-rbac", "jwe-decrypt"];
    name.contains("auth") || name.ends_with("-restriction") || others.contains(&name)
}

/// What a plugin does that reaches beyond its own requests, if anything.
pub fn privilege(name: &str, settings: &Value) -> Option<&'static str> {
    let runs_code = ["body-transformer", "exit-transformer", "mcp-bridge"].contains(&name)
        || ["serverless-", "ext-plugin-"].iter().any(|family| name.starts_with(family));
    let splits = settings["rules"].as_array().into_iter().flatten().filter(|_| name == "traffic-split");
    let mut shares = splits.flat_map(|rule| rule["weighted_upstreams"].as_array().into_iter().flatten());
    if runs_code {
        Some("runs code in the proxy")
    } else if name == "file-logger" {
        Some("writes to the proxy's files")
    } else if shares.any(|share| !share["upstream"].is_null() || !share["upstream_id"].is_null()) {
        Some("sends requests to upstreams of its own choice")
    } else {
        names_a_secret(settings).then_some("reads the proxy's environment or secret stores")
    }
}

fn names_a_secret(settings: &Value) -> bool {
    match settings {
        Value::String(text) => {
            ["$env://", "$secret://", "${{"].iter().any(|start| text.to_ascii_lowercase().contains(start))
        }
        Value::Array(items) => items.iter().any(names_a_secret),
        Value::Object(fields) => fields.values().any(names_a_secret),
        _ => false,
    }
}

/// What a GatewayProxy has its APISIX run for every request.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Globals {
    pub plugins: BTreeMap<String, Value>,
    pub metadata: BTreeMap<String, Value>,
}

/// What an ApisixGlobalRule adds to that.
#[derive(PartialEq)]
pub struct GlobalRule {
    /// Under which a proxy's rejection is published.
    pub id: Key,
    pub created: Timestamp,
    /// A plugin whose settings cannot be worked out has none, and keeps those that the proxy has.
    pub plugins: BTreeMap<String, Option<Value>>,
    pub holds_secrets: bool,
}

/// A client that APISIX can tell by its credential.
#[derive(PartialEq)]
pub struct Consumer {
    /// Under which a proxy's rejection is published.
    pub id: Key,
    pub kind: Kind,
    pub key: Key,
    pub created: Timestamp,
    pub labels: Labels,
    pub plugins: BTreeMap<String, Value>,
    /// Further ways in, beside any among its plugins.
    pub credentials: Vec<Credential>,
}

#[derive(PartialEq)]
pub struct Credential {
    pub name: String,
    pub plugin: String,
    pub settings: Value,
}

/// What a plugin finds a consumer by: the plugin, the setting and its value. No two may have the same.
pub fn identity<'a>(plugin: &'a str, settings: &'a Value) -> Option<(&'a str, &'static str, &'a str)> {
    let name = match plugin {
        "key-auth" | "jwt-auth" => "key",
        "basic-auth" => "username",
        "hmac-auth" => "key_id",
        "ldap-auth" => "user_dn",
        "wolf-rbac" => "appid",
        _ => return None,
    };
    Some((plugin, name, settings[name].as_str()?))
}
