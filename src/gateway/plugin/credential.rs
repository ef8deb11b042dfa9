//! A consumer's credential, as the settings of its plugin.

use serde::Serialize;
use serde_json::{Map, Value, json};
use troupe_actors::{Key, View};

use crate::api::consumer::{Credential, Credentials, LocalRef};
use crate::api::core::Secret;

/// One way to authenticate.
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

/// A credential of any scheme.
pub struct Given<'a> {
    scheme: Scheme,
    value: Value,
    secret: Option<&'a LocalRef>,
}

/// In order of precedence.
pub fn given(all: &Credentials) -> Vec<Given<'_>> {
    fn one<V: Serialize>(scheme: Scheme, credential: &Option<Credential<V>>) -> Option<Given<'_>> {
        credential.as_ref().map(|own| Given { scheme, value: json!(own.value), secret: own.secret_ref.as_ref() })
    }

    let each = [
        one(KEY, &all.key_auth),
        one(BASIC, &all.basic_auth),
        one(JWT, &all.jwt_auth),
        one(WOLF, &all.wolf_rbac),
        one(HMAC, &all.hmac_auth),
        one(LDAP, &all.ldap_auth),
    ];
    each.into_iter().flatten().collect()
}

impl Given<'_> {
    pub fn plugin(&self) -> &'static str {
        self.scheme.plugin
    }

    /// The error never quotes a value.
    pub fn settings(&self, view: &View<'_>, owner: &Key) -> Result<Value, String> {
        let (source, settings) = match (&self.value, self.secret) {
            (Value::Object(fields), _) => ("The value".into(), Ok(fields.clone())),
            (_, Some(LocalRef { name })) => {
                let key = owner.sibling(name);
                let secret = view.get::<Secret>(&key).ok_or_else(|| "does not exist".into());
                (format!("Secret {key}"), secret.and_then(|secret| self.scheme.read(secret)))
            }
            (_, None) => {
                return Err(format!("The credential for {} has neither a value nor a secretRef", self.plugin()));
            }
        };
        settings.and_then(|settings| self.scheme.complete(settings)).map_err(|why| format!("{source} {why}"))
    }
}

impl Scheme {
    fn read(&self, secret: &Secret) -> Result<Map<String, Value>, String> {
        let known = secret.keys().filter(|name| self.required.contains(name) || self.optional.contains(name));
        let fields = known.map(|name| {
            let value = secret.text(name).and_then(|text| typed(name, text));
            Ok((name.into(), value.ok_or_else(|| format!("has a value for {name} that cannot be read"))?))
        });
        let mut settings = fields.collect::<Result<Map<_, _>, String>>()?;
        if self.plugin == HMAC.plugin {
            settings.entry("algorithm").or_insert("hmac-sha256".into());
            settings.entry("encode_uri_params").or_insert(true.into());
        }
        Ok(settings)
    }

    fn complete(&self, mut settings: Map<String, Value>) -> Result<Value, String> {
        // As for apisix-ingress-controller, these are as good as absent.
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

/// A Secret holds only text.
fn typed(name: &str, text: &str) -> Option<Value> {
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
