//! TLS on both sides of Traefik.

use std::collections::BTreeMap;

use serde_json::value::RawValue;
use serde_json::{Value, json};
use troupe_actors::Key;

use super::certificates::{self, Choice};
use crate::gateway::engine::resources::to_json;
use crate::gateway::engine::translation::Rejected;
use crate::gateway::ir::{Certificate, ClientValidation, Config, Listeners, SubjectAltName, TlsVersion, Verification};

/// The `tls` section, with what is needed to ask Traefik whether it has loaded the certificates.
#[derive(Default)]
pub struct TlsSection {
    pub json: Box<RawValue>,
    /// For the fingerprint of each certificate in the section, the ids that name it, each with its Secret.
    pub users: BTreeMap<String, Vec<(Key, Key)>>,
    pub skipped: Rejected,
}

impl TlsSection {
    pub fn of(config: &Config) -> Self {
        let Listeners {
            client_validations,
            tls_ports,
            ports: _,
            isolated: _,
            client_certificates: _,
            validation_index: _,
        } = &*config.listeners;
        let validated = client_validations.iter().map(|validation| (options_name(validation), options(validation)));
        let streams = [false, true].into_iter().filter(|_| !tls_ports.is_empty());
        let streams =
            streams.map(|h2| (stream_options(h2).into(), json!({"alpnProtocols": Vec::from_iter(h2.then_some("h2"))})));
        let mut options: BTreeMap<_, _> = validated.chain(streams).collect();
        // One set of options inherits nothing from another.
        if let Some(versions) = versions(config.data_plane.settings.tls_versions) {
            options.insert("default".into(), json!({}));
            options.values_mut().for_each(|options| json_patch::merge(options, &versions));
        }

        let Choice { sent, default, skipped } = certificates::choose(config);
        let certificates: Vec<_> = sent.iter().map(|candidate| key_pair(candidate.certificate)).collect();
        let mut section = json!({"certificates": certificates, "options": options});
        if let Some(default) = default {
            section["stores"] = json!({"default": {"defaultCertificate": key_pair(default)}});
        }
        let users = sent.iter().map(|candidate| {
            let users = candidate.users.iter().map(|user| (user.id.clone(), user.secret.clone()));
            (candidate.certificate.fingerprint.clone(), users.collect())
        });
        Self { json: to_json(&section), users: users.collect(), skipped }
    }
}

/// The TLS options for a terminated stream, by whether its backends speak HTTP/2. Traefik's defaults would offer HTTP.
pub fn stream_options(h2: bool) -> &'static str {
    if h2 { "troupe-stream-h2" } else { "troupe-stream" }
}

pub fn options_name(validation: &ClientValidation) -> String {
    let suffix = if validation.is_lenient { "-lenient" } else { "" };
    format!("troupe-{:032x}{suffix}", xxhash_rust::xxh3::xxh3_128(validation.ca.as_bytes()))
}

fn options(validation: &ClientValidation) -> Value {
    // Routers apply the hostname and port. Sources report a depth, and refuse exempt paths, for this engine.
    let ClientValidation { ca, is_lenient, hostname: _, port: _, depth: _, exempt: _ } = validation;
    let mode = if *is_lenient { "RequestClientCert" } else { "RequireAndVerifyClientCert" };
    json!({"clientAuth": {"caFiles": [ca], "clientAuthType": mode}, "alpnProtocols": ["h2", "http/1.1"]})
}

/// `None` for Traefik's default.
fn versions(versions: [TlsVersion; 2]) -> Option<Value> {
    match versions {
        [TlsVersion::V1_2, TlsVersion::V1_3] => None,
        [TlsVersion::V1_3, _] => Some(json!({"minVersion": "VersionTLS13"})),
        [_, TlsVersion::V1_2] => Some(json!({"minVersion": "VersionTLS12", "maxVersion": "VersionTLS12"})),
    }
}

fn key_pair(certificate: &Certificate) -> Value {
    json!({"certFile": certificate.chain, "keyFile": certificate.key})
}

/// A name and the TLS settings for a transport that verifies its backend, over HTTP or TCP.
pub fn towards_backend(config: &Config, verification: &Verification) -> (String, Value) {
    let Verification { ca, hostname, subject_alt_names: _ } = verification;
    let uri = if let Some(SubjectAltName::Uri(uri)) = verification.single_name() { Some(uri) } else { None };
    let settings = json!({
        "serverName": hostname,
        "rootCAs": ca.as_slice(),
        "certificates": config.listeners.client_certificates.iter().map(|it| key_pair(it)).collect::<Value>(),
        // With a URI, Traefik verifies the chain itself. This only keeps it from demanding the hostname as well.
        "insecureSkipVerify": uri.is_some(),
        "peerCertURI": uri,
    });
    (format!("_tls{:032x}", xxhash_rust::xxh3::xxh3_128(settings.to_string().as_bytes())), settings)
}
