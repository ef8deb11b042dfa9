//! Configuration that APISIX accepts, and then handles incorrectly.

use std::collections::BTreeSet;
use std::net::IpAddr;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;
use serde_json::Value;

use super::check::is_regex;
use super::items::{Items, REFERENCES, each, elements, fields, find, split_ids, splits, text};

/// The nginx variables that troupe uses on purpose. Any other `$name` is literal text that was not escaped.
const VARIABLES: [&str; 8] =
    ["scheme", "host", "server_port", "real_request_uri", "upstream_uri", "is_args", "args", "http_origin"];

pub fn defects(items: &Items) -> BTreeSet<String> {
    let mut all = BTreeSet::new();
    for (list, id, item) in each(items) {
        let mut defects = [dangling(id, item, items), weights(item)].concat();
        match list {
            "routes" => defects.extend([matching(item), expansions(item)].concat()),
            "services" => defects.extend(expansions(item)),
            "ssls" => defects.extend(certificate(item)),
            "stream_routes" if item["server_port"].is_null() && item["sni"].is_null() => {
                defects.push("takes the connections of every port".into());
            }
            "global_rules" => {
                let holders = |name| items[list].values().filter(|rule| rule["plugins"].get(name).is_some()).count();
                let shared = fields(&item["plugins"]).filter(|(name, _)| holders(*name) > 1);
                defects.extend(shared.map(|(name, _)| format!("shares {name} with another rule")));
            }
            _ => {}
        }
        if item["priority"].as_f64().is_some_and(|priority| priority.abs() >= 1e14) {
            defects.push("has a priority of more than 14 digits".into());
        }
        all.extend(defects.into_iter().map(|defect| format!("{list}/{id} {defect}")));
    }
    all
}

/// Finds upstreams that are added or removed in the same write as their use. APISIX's workers reload each list
/// separately, so an item can briefly refer to an upstream that is missing.
pub fn races(before: &Items, after: &Items) -> Vec<String> {
    let mut races = Vec::new();
    for (list, id, new) in each(after) {
        let Some(old) = find(before, list, id) else { continue };
        for (item, document, other, verb) in [(new, after, before, "arrives"), (old, before, after, "leaves")] {
            let used = split_ids(item).chain(text(&item["upstream_id"]));
            let racing =
                used.filter(|id| find(document, "upstreams", id).is_some() && find(other, "upstreams", id).is_none());
            races.extend(racing.map(|upstream| format!("upstreams/{upstream} {verb} with its use by {list}/{id}")));
        }
    }
    races
}

fn dangling(id: &str, item: &Value, items: &Items) -> Vec<String> {
    let direct = REFERENCES.iter().filter_map(|(field, list, _)| Some((*list, text(&item[field])?)));
    let consumer = id.split_once("/credentials/").map(|(name, _)| ("consumers", name.to_owned()));
    let references = direct.chain(split_ids(item).map(|id| ("upstreams", id))).chain(consumer);
    let missing = references.filter(|(list, id)| find(items, list, id).is_none());
    missing.map(|(list, id)| format!("refers to the missing {list}/{id}")).collect()
}

fn weights(item: &Value) -> Vec<String> {
    let mut defects = Vec::new();
    let nodes = [elements(&item["nodes"]), elements(&item["upstream"]["nodes"])];
    for shares in splits(item).chain(nodes).filter(|shares| !shares.is_empty()) {
        if shares.iter().all(|share| share["weight"] == 0) {
            defects.push("has only zero weights, which all get traffic".into());
        }
        let mut seen = BTreeSet::new();
        let mut targets = shares
            .iter()
            .map(|share| ["upstream_id", "upstream", "host", "port"].map(|field| share[field].to_string()));
        if !targets.all(|target| seen.insert(target)) {
            defects.push("repeats a target, whose weights are not summed".into());
        }
    }
    defects
}

fn matching(route: &Value) -> Vec<String> {
    let strings = |one: &str, many: &str| elements(&route[many]).iter().chain([&route[one]]).filter_map(Value::as_str);
    let mut defects = Vec::new();
    for uri in strings("uri", "uris") {
        if !uri.starts_with('/') || uri.strip_suffix('*').is_some_and(|prefix| prefix.contains(['+', '(', '$', '*'])) {
            defects.push(format!("has the uri {uri:?}, which does not match its own path"));
        }
    }
    for range in strings("remote_addr", "remote_addrs") {
        let (address, bits) = range.split_once('/').unwrap_or((range, "0"));
        if address.parse::<IpAddr>().is_err() || !bits.parse::<u8>().is_ok_and(|bits| bits <= 128) {
            defects.push(format!("has the range {range}, which breaks the router"));
        }
    }
    let mut tests = vec![&route["vars"]];
    while let Some(test) = tests.pop() {
        match elements(test) {
            [.., operator, pattern] if (operator == "~~" || operator == "~*") && !is_regex(pattern) => {
                defects.push(format!("has the invalid regex {pattern}"));
            }
            nested => tests.extend(nested),
        }
    }
    defects
}

fn expansions(item: &Value) -> Vec<String> {
    let plugins = &item["plugins"];
    let mut pending = vec![
        &plugins["proxy-rewrite"]["headers"],
        &plugins["proxy-rewrite"]["uri"],
        &plugins["response-rewrite"]["headers"],
        &plugins["fault-injection"]["abort"]["body"],
    ];
    // A literal `$` is written as a variable's default value. The redirect plugin does not support that, so its URI is
    // checked unchanged.
    let mut texts: Vec<_> = plugins["redirect"]["uri"].as_str().map(String::from).into_iter().collect();
    while let Some(value) = pending.pop() {
        texts.extend(value.as_str().map(without_escapes));
        pending.extend(
            elements(value).iter().chain(fields(value).filter(|(name, _)| *name != "remove").map(|(_, field)| field)),
        );
    }
    let is_meant = |after: &str| {
        let name = after.trim_start_matches('{').split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next();
        name.is_some_and(|name| VARIABLES.contains(&name))
    };
    texts.retain(|text| !text.split('$').skip(1).all(is_meant));
    texts.iter().map(|text| format!("has an unescaped $ in {text:?}")).collect()
}

/// Removes the escapes `${name??$}` and `${name??\}`. One that follows a backslash is kept, because APISIX would not
/// expand it.
fn without_escapes(mut text: &str) -> String {
    let mut kept = String::new();
    while let Some((before, after)) = text.split_once("${") {
        let default = after.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
        let rest = default.strip_prefix("??$}").or(default.strip_prefix("??\\}")).filter(|_| !before.ends_with('\\'));
        kept.extend([before, if rest.is_some() { "" } else { "${" }]);
        text = rest.unwrap_or(after);
    }
    kept + text
}

fn certificate(ssl: &Value) -> Vec<String> {
    let bytes = |field: &str| ssl[field].as_str().unwrap_or_default().as_bytes();
    let pair = CertificateDer::from_pem_slice(bytes("cert")).ok().zip(PrivateKeyDer::from_pem_slice(bytes("key")).ok());
    let provider = crate::net::crypto();
    let fits = pair.is_some_and(|(certificate, key)| CertifiedKey::from_der(vec![certificate], key, &provider).is_ok());
    let defects = [
        (!fits, "has a key that does not fit its certificate"),
        (elements(&ssl["snis"]).contains(&"*".into()), "has * among its snis, where it matches nothing"),
    ];
    defects.into_iter().filter(|(found, _)| *found).map(|(_, defect)| defect.into()).collect()
}
