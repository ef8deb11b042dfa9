//! Turns a consumer's credential into the settings of an APISIX authentication plugin.

use serde::Serialize;
use serde_json::{Map, Value, json};
use troupe_actors::{Key, Resource, View};

use crate::api::apisix::consumer::{Consumer, Credential, Credentials, LocalRef, NamedCredential};
use crate::api::core::Secret;
use crate::api::{Problem, Reason, non_empty};
use crate::gateway::ir;
use crate::gateway::resolve::plugin::Entry;
use crate::gateway::resolve::{certificate, grant};

/// An authentication plugin, with the names of the settings that it takes from a credential.
struct Scheme {
    plugin: &'static str,
    required: &'static [&'static str],
    optional: &'static [&'static str],
}

const KEY: Scheme = Scheme { plugin: "key-auth", required: &["key"], optional: &[] };
const BASIC: Scheme = Scheme { plugin: "basic-auth", required: &["username", "password"], optional: &[] };
const JWT: Scheme = Scheme {
    plugin: "jwt-auth",
    required: &["key"],
    optional: &["secret", "public_key", "private_key", "algorithm", "exp", "base64_secret", "lifetime_grace_period"],
};
const WOLF: Scheme = Scheme { plugin: "wolf-rbac", required: &[], optional: &["server", "appid", "header_prefix"] };
const HMAC: Scheme = Scheme {
    plugin: "hmac-auth",
    required: &["key_id", "secret_key"],
    optional: &[
        "access_key",
        "algorithm",
        "clock_skew",
        "signed_headers",
        "keep_headers",
        "encode_uri_params",
        "validate_request_body",
        "max_req_body",
    ],
};
const LDAP: Scheme = Scheme { plugin: "ldap-auth", required: &["user_dn"], optional: &[] };

/// One entry of an ApisixConsumer's `authParameter`. Its settings are either inline or in a Secret.
pub struct AuthParameter<'a> {
    scheme: Scheme,
    value: Value,
    secret: Option<&'a LocalRef>,
}

/// Lists the credentials in an ApisixConsumer's `authParameter`, in order of precedence. Only the first takes effect.
pub fn by_precedence(all: &Credentials) -> Vec<AuthParameter<'_>> {
    fn parameter<V: Serialize>(scheme: Scheme, credential: &Option<Credential<V>>) -> Option<AuthParameter<'_>> {
        credential.as_ref().map(|source| AuthParameter {
            scheme,
            value: json!(source.value),
            secret: source.secret_ref.as_ref(),
        })
    }

    let parameters = [
        parameter(KEY, &all.key_auth),
        parameter(BASIC, &all.basic_auth),
        parameter(JWT, &all.jwt_auth),
        parameter(WOLF, &all.wolf_rbac),
        parameter(HMAC, &all.hmac_auth),
        parameter(LDAP, &all.ldap_auth),
    ];
    parameters.into_iter().flatten().collect()
}

impl AuthParameter<'_> {
    pub fn plugin(&self) -> &'static str {
        self.scheme.plugin
    }

    /// Returns the plugin's settings. An error never quotes a value, because errors appear in status and values are
    /// secret.
    pub fn settings(&self, view: &View<'_>, owner: &Key) -> Result<Value, Problem> {
        let (source, settings) = match (&self.value, self.secret) {
            (Value::Object(fields), _) => ("The value".into(), Ok(fields.clone())),
            (_, Some(LocalRef { name })) => {
                let key = owner.sibling(name);
                (format!("Secret {key}"), self.scheme.read(certificate::secret(view, &key)?))
            }
            (_, None) => {
                (format!("The credential for {}", self.plugin()), Err("has neither a value nor a secretRef".into()))
            }
        };
        let settings = settings.and_then(|settings| self.scheme.complete(settings));
        settings.map_err(|why| Problem::new(Reason::InvalidSpec, format!("{source} {why}")))
    }
}

impl Scheme {
    fn read(&self, secret: &Secret) -> Result<Map<String, Value>, String> {
        let known = secret.keys().filter(|name| self.required.contains(name) || self.optional.contains(name));
        let mut settings = secret_fields(secret, known)?;
        if self.plugin == HMAC.plugin {
            settings.entry("algorithm").or_insert("hmac-sha256".into());
            settings.entry("encode_uri_params").or_insert(true.into());
        }
        Ok(settings)
    }

    /// Applies defaults to `settings`, and checks that every required setting is present.
    fn complete(&self, mut settings: Map<String, Value>) -> Result<Value, String> {
        // Empty and zero values count as absent, as they do in apisix-ingress-controller.
        settings.retain(|_, value| ![Value::Null, json!(""), json!(0), json!([])].contains(value));
        if let Some(id) = settings.remove("access_key") {
            settings.entry("key_id").or_insert(id);
        }
        if self.plugin == JWT.plugin {
            settings.entry("exp").or_insert(86400.into());
        }
        match self.required.iter().find(|name| !settings.contains_key(**name)) {
            Some(name) => Err(format!("has no {name}, which {} needs", self.plugin)),
            None => Ok(settings.into()),
        }
    }
}

/// Translates one of a Consumer's `spec.credentials`. The settings are already in APISIX's terms, so they are not
/// validated here.
pub fn of_consumer(source: &NamedCredential, view: &View<'_>, owner: &Key) -> Result<ir::Credential, Problem> {
    let name = source.name.clone().unwrap_or_default();
    let settings = match &source.secret_ref {
        None => Entry { name: &source.r#type, config: source.config.as_ref(), secret: None }.settings(view, owner)?,
        Some(reference) => {
            let key = Key::new(non_empty(&reference.namespace).unwrap_or(owner.namespace()), &reference.name);
            grant::check(view, (Consumer::KIND, owner.namespace()), (Secret::KIND, &key))?;
            let secret = certificate::secret(view, &key)?;
            let settings = secret_fields(secret, secret.keys());
            let mut settings =
                settings.map_err(|why| Problem::new(Reason::InvalidSpec, format!("Secret {key} {why}")))?;
            settings.retain(|_, value| !value.is_null());
            settings.into()
        }
    };
    Ok(ir::Credential { name, plugin: source.r#type.clone(), settings })
}

fn secret_fields<'a>(secret: &Secret, names: impl Iterator<Item = &'a str>) -> Result<Map<String, Value>, String> {
    let field = |name: &str| {
        let value = secret.text(name).and_then(|text| parse_setting(name, text));
        Ok((name.into(), value.ok_or_else(|| format!("has a value for {name} that cannot be read"))?))
    };
    names.map(field).collect()
}

/// Converts a Secret's value to the JSON type that APISIX expects for the setting `name`, because a Secret holds only
/// text.
fn parse_setting(name: &str, text: &str) -> Option<Value> {
    Some(match name {
        _ if text.is_empty() => Value::Null,
        "exp" | "lifetime_grace_period" | "clock_skew" | "max_req_body" => text.trim().parse::<i64>().ok()?.into(),
        "base64_secret" | "keep_headers" | "encode_uri_params" | "validate_request_body" => {
            text.trim().parse::<bool>().ok()?.into()
        }
        "signed_headers" => {
            text.split(|c: char| c == ',' || c.is_whitespace()).filter(|name| !name.is_empty()).collect()
        }
        _ => text.into(),
    })
}
