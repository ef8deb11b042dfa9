//! TLS on both sides of Traefik.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::certificates::Choice;
use crate::gateway::model::{Certificate, ClientCheck, Config, Verification};

/// The options of a TLS listener, by whether its backends speak HTTP/2. Traefik's defaults would offer clients HTTP.
pub fn stream_options(h2: bool) -> &'static str {
    if h2 { "troupe-stream-h2" } else { "troupe-stream" }
}

pub fn section(config: &Config, choice: &Choice<'_>) -> Value {
    let certificates = choice.sent.iter().map(|candidate| pair(candidate.certificate));
    let options = config.checks.iter().map(|check| {
        let kind = if check.is_lenient { "RequestClientCert" } else { "RequireAndVerifyClientCert" };
        let authentication = json!({"caFiles": [check.ca], "clientAuthType": kind});
        (options_name(check), json!({"clientAuth": authentication, "alpnProtocols": ["h2", "http/1.1"]}))
    });
    let streams = [false, true].into_iter().filter(|_| config.frontages.iter().any(|own| !own.tls_ports.is_empty()));
    let streams =
        streams.map(|h2| (stream_options(h2).into(), json!({"alpnProtocols": Vec::from_iter(h2.then_some("h2"))})));
    let options: BTreeMap<_, _> = options.chain(streams).collect();
    let mut section = json!({"certificates": certificates.collect::<Vec<_>>(), "options": options});
    if let Some(default) = choice.default {
        section["stores"] = json!({"default": {"defaultCertificate": pair(default)}});
    }
    section
}

pub fn options_name(check: &ClientCheck) -> String {
    let suffix = if check.is_lenient { "-lenient" } else { "" };
    format!("troupe-{:032x}{suffix}", xxhash_rust::xxh3::xxh3_128(check.ca.as_bytes()))
}

fn pair(certificate: &Certificate) -> Value {
    json!({"certFile": certificate.chain, "keyFile": certificate.key})
}

/// The settings of a transport, for HTTP or TCP, and a name for them.
pub fn towards_backend(config: &Config, Verification { ca, hostname, uri }: &Verification) -> (String, Value) {
    let identities = config.frontages.iter().filter_map(|frontage| frontage.identity.as_deref());
    let settings = json!({
        "serverName": hostname,
        "rootCAs": ca.as_slice(),
        "certificates": identities.map(pair).collect::<Value>(),
        // With a URI, Traefik checks the chain itself. This only keeps it from demanding the hostname as well.
        "insecureSkipVerify": uri.is_some(),
        "peerCertURI": uri,
    });
    (format!("_tls{:032x}", xxhash_rust::xxh3::xxh3_128(settings.to_string().as_bytes())), settings)
}
