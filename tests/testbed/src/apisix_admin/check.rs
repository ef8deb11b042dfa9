//! The validation that APISIX applies to each item.

use std::collections::BTreeSet;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde_json::{Value, json};

use super::items::{Items, LISTS, each, elements, fields, id_of, lists, text};
use super::schema;

/// The message of a rejection that a test has injected.
pub const INJECTED_REJECTION: &str = "this gateway will not have it";

type Checked = Result<(), String>;
type Predicate = Box<dyn Fn(&str, &Value) -> bool + Send>;

pub struct Rules {
    pub rejects: Predicate,
}

impl Rules {
    /// Every bad item of a document, as the validation endpoint lists them.
    pub fn errors(&self, document: &Value, live: &Items) -> Vec<Value> {
        let mut errors = Vec::new();
        for list in lists() {
            let mut seen = BTreeSet::new();
            for (index, item) in elements(&document[list]).iter().enumerate() {
                let id = id_of(item);
                let repeated = id.clone().filter(|id| !seen.insert(id.clone())).map(|id| {
                    let field = if item["username"].is_null() { "id" } else { "username" };
                    format!("found duplicate {field} {id} in {list}")
                });
                errors.extend(
                    self.check(list, item, live)
                        .err()
                        .into_iter()
                        .chain(repeated)
                        .map(|error| json!({"resource_type": list, "resource_id": id, "index": index, "error": error})),
                );
            }
        }
        errors
    }

    pub fn check(&self, list: &str, item: &Value, live: &Items) -> Checked {
        let id = id_of(item).unwrap_or_default();
        shape(list, &id, item).map_err(|error| format!("invalid configuration: {error}"))?;
        match list {
            "routes" => elements(&item["vars"]).iter().try_for_each(expression)?,
            "ssls" => pem(item)?,
            "consumers" => key_is_free(&id, item, live)?,
            "global_rules" => plugins_are_unique(&id, item, live)?,
            "plugin_metadata" if schema::lacks(&format!("/plugins/{id}")) => return Err("invalid plugin name".into()),
            _ => {}
        }
        fields(&item["plugins"]).try_for_each(|(name, settings)| plugin(list, name, settings))?;
        require(!(self.rejects)(list, item), INJECTED_REJECTION)
    }
}

fn require(is_valid: bool, otherwise: &str) -> Checked {
    if is_valid { Ok(()) } else { Err(otherwise.into()) }
}

fn shape(list: &str, id: &str, item: &Value) -> Checked {
    require(item.is_object() && fields(item).all(|(_, field)| !field.is_null()), "expected an object with no null")?;
    if list == "plugin_metadata" {
        return schema::validate(&format!("/plugins/{id}/metadata_schema"), item);
    } else if list == "secrets" || (list == "consumers" && id.contains("/credentials/")) {
        return Ok(());
    }
    let is_plain = id.len() <= 64 && id.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
    require(is_plain || list == "consumers", "the id is not valid")?;
    require(list != "routes" || item["uri"].is_null() != item["uris"].is_null(), "expected either uri or uris")?;
    let upstream = if list == "upstreams" { item } else { &item["upstream"] };
    let mut hosts = elements(&upstream["nodes"]).iter().filter_map(|node| node["host"].as_str());
    let is_bare = |host: &str| host.parse::<std::net::Ipv6Addr>().is_ok();
    require(!hosts.any(is_bare), "IPv6 address must be enclosed with '[' and ']'")?;
    let lacks_host = upstream["pass_host"] == "rewrite" && upstream["upstream_host"].is_null();
    require(!lacks_host, "`upstream_host` can't be empty when `pass_host` is `rewrite`")?;
    let name = LISTS.iter().find(|(name, _)| *name == list).map_or("", |(_, schema)| schema);
    schema::validate(&format!("/main/{name}"), item)
}

fn expression(test: &Value) -> Checked {
    const OPERATORS: [&str; 11] = ["==", "~=", ">", ">=", "<", "<=", "~~", "~*", "in", "has", "ipmatch"];
    match elements(test) {
        [logic, tests @ ..] if ["AND", "OR", "!AND", "!OR"].iter().any(|name| logic == name) => {
            tests.iter().try_for_each(expression)
        }
        [_, operator, _] | [_, _, operator, _] => {
            let operator = text(operator).unwrap_or_default();
            let message = format!("failed to validate the 'vars' expression: invalid operator '{operator}'");
            require(OPERATORS.contains(&operator.to_lowercase().as_str()), &message)
        }
        _ => require(test.is_string(), "failed to validate the 'vars' expression: rule too short"),
    }
}

fn pem(ssl: &Value) -> Checked {
    let bytes = |field: &str| ssl[field].as_str().unwrap_or_default().as_bytes();
    let (certificate, key) =
        (CertificateDer::from_pem_slice(bytes("cert")), PrivateKeyDer::from_pem_slice(bytes("key")));
    require(certificate.is_ok(), "failed to parse cert: PEM_read_bio_X509_AUX() failed")?;
    require(key.is_ok(), "failed to parse key: PEM_read_bio_PrivateKey() failed")
}

/// APISIX checks a global rule's plugins against the live rules, and not against the other rules in the same request.
fn plugins_are_unique(id: &str, rule: &Value, live: &Items) -> Checked {
    for (_, other, live_item) in each(live).filter(|(list, other, _)| *list == "global_rules" && *other != id) {
        if let Some((name, _)) = fields(&rule["plugins"]).find(|(name, _)| live_item["plugins"].get(name).is_some()) {
            return Err(format!("plugin '{name}' already exists in global rule with id '{other}'"));
        }
    }
    Ok(())
}

/// APISIX checks a consumer's key against the live consumers, and not against the others in the same request.
fn key_is_free(id: &str, consumer: &Value, live: &Items) -> Checked {
    let key = |item: &Value| item["plugins"]["key-auth"].get("key").cloned();
    let is_self = |other: &str| other == id || other.strip_prefix(id).is_some_and(|rest| rest.starts_with('/'));
    let mut others = each(live).filter(|(list, other, _)| *list == "consumers" && !is_self(other));
    match others.find(|(_, _, live_item)| key(live_item).is_some() && key(live_item) == key(consumer)) {
        Some((_, other, _)) => Err(format!("duplicate key of plugin key-auth found with consumer: {other}")),
        None => Ok(()),
    }
}

fn plugin(list: &str, name: &str, settings: &Value) -> Checked {
    let root = format!("/{}/{name}", if list == "stream_routes" { "stream_plugins" } else { "plugins" });
    require(!schema::lacks(&root), &format!("unknown plugin [{name}]"))?;
    let for_consumers = format!("{root}/consumer_schema");
    let pointer = if list == "consumers" && !schema::lacks(&for_consumers) { for_consumers } else { root + "/schema" };
    schema::validate(&pointer, settings)
        .and_then(|()| beyond_schema(name, settings))
        .map_err(|error| format!("failed to check the configuration of plugin {name} err: {error}"))
}

/// The checks that plugins make in Lua code, beyond their schemas.
fn beyond_schema(name: &str, settings: &Value) -> Checked {
    let rewrites = elements(&settings["regex_uri"]);
    require(rewrites.len().is_multiple_of(2), "The length of regex_uri should be an even number")?;
    let mut patterns = rewrites.iter().step_by(2).chain(elements(&settings["allow_origins_by_regex"]));
    require(patterns.all(is_regex), "pcre2_compile() failed")?;
    for template in rewrites.iter().skip(1).step_by(2).filter_map(Value::as_str) {
        let is_group = |after: &str| after.trim_start_matches('{').starts_with(|c: char| c.is_ascii_digit());
        let compiles = template.replace("$$", "").split('$').skip(1).all(is_group);
        require(compiles, "failed to compile the replacement template")?;
    }
    let is_star = |field: &&str| settings.get(field).is_none_or(|value| value == "*");
    let has_star =
        ["allow_origins", "allow_methods", "allow_headers"].iter().any(is_star) || settings["expose_headers"] == "*";
    require(
        !(name == "cors" && settings["allow_credential"] == true && has_star),
        "you can not set '*' for other option when 'allow_credential' is true",
    )
}

/// Whether PCRE would compile a pattern. `regex-syntax` lacks look-arounds, so they are parsed as plain groups.
pub fn is_regex(pattern: &Value) -> bool {
    let pattern = pattern.as_str().unwrap_or("(").to_owned();
    let plain = ["(?=", "(?!", "(?<=", "(?<!"].iter().fold(pattern, |pattern, look| pattern.replace(look, "(?:"));
    regex_syntax::ast::parse::Parser::new().parse(&plain).is_ok()
}
