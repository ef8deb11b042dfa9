//! Stand-ins for the Secrets that manifests name. What each must hold follows from the field that names it.

use std::collections::{BTreeMap, BTreeSet};

use rcgen::{CertificateParams, KeyPair};
use serde_json::{Value as Json, json};
use troupe_actors::Key;

use crate::gateway::ir::ASSUMED_DOMAIN;

/// The groups whose kinds can name a Secret that the gateway module reads.
const GROUPS: [&str; 4] = ["gateway.networking.k8s.io", "networking.k8s.io", "troupe.dev", "apisix.apache.org"];
/// What APISIX's schemes of authentication need.
const CONSUMER_FIELDS: [&str; 6] = ["key", "username", "password", "key_id", "secret_key", "user_dn"];

#[derive(Default)]
pub struct AssumedSecrets {
    named: BTreeMap<Key, Contents>,
    defined: BTreeSet<Key>,
}

#[derive(Default)]
struct Contents {
    /// Present if it holds a certificate.
    hostnames: Option<BTreeSet<String>>,
    entries: BTreeMap<String, String>,
}

impl AssumedSecrets {
    /// Notes that a manifest is a Secret, or has troupe make one. `namespace` is for one that names none.
    pub fn add_definition(&mut self, manifest: &Json, namespace: &str) {
        self.defined.extend(defined_by(manifest, namespace));
    }

    /// The same, unless an earlier manifest has named that Secret.
    pub fn add_new_definition(&mut self, manifest: &Json, namespace: &str) {
        self.defined.extend(defined_by(manifest, namespace).filter(|key| !self.named.contains_key(key)));
    }

    /// Notes the Secrets that a manifest names.
    pub fn add_references(&mut self, manifest: &Json, namespace: &str) {
        if GROUPS.contains(&text(&manifest["apiVersion"], "").split('/').next().unwrap_or_default()) {
            self.visit(&manifest["spec"], "", text(&manifest["metadata"]["namespace"], namespace), &[]);
        }
        if manifest["kind"] == "Ingress" {
            self.add_annotated(&manifest["metadata"], text(&manifest["metadata"]["namespace"], namespace));
        }
    }

    /// Notes the Secrets that ingress-nginx's annotations name, under any prefix.
    fn add_annotated(&mut self, metadata: &Json, namespace: &str) {
        let annotation = |name: &str| {
            let mut all = metadata["annotations"].as_object()?.iter();
            all.find(|(key, _)| key.rsplit('/').next() == Some(name))?.1.as_str().map(str::trim)
        };
        let secret = |name| annotation(name).map(|text| Key::parse_or(text, namespace));
        for key in ["auth-tls-secret", "proxy-ssl-secret"].into_iter().filter_map(secret) {
            self.add_certificate(&key, &[]);
        }
        let users = match annotation("auth-secret-type") {
            Some("auth-map") => (ASSUMED_DOMAIN.into(), assumed_hash()),
            _ => ("auth".into(), format!("{ASSUMED_DOMAIN}:{}", assumed_hash())),
        };
        secret("auth-secret")
            .into_iter()
            .for_each(|key| self.named.entry(key).or_default().entries.extend([users.clone()]));
    }

    /// Notes a Secret that holds a certificate for these names.
    pub fn add_certificate(&mut self, secret: &Key, hostnames: &[&str]) {
        self.add(&json!(secret.name()), ["", "secretName"], secret.namespace(), hostnames);
    }

    /// The Secrets that are named and not defined.
    pub fn missing(&self) -> impl Iterator<Item = &Key> {
        self.named.keys().filter(|key| !self.defined.contains(key))
    }

    /// `parent` is the name of the field that holds `value`.
    fn visit(&mut self, value: &Json, parent: &str, namespace: &str, hostnames: &[&str]) {
        items(value).filter(|_| value.is_array()).for_each(|item| self.visit(item, parent, namespace, hostnames));
        let Some(fields) = value.as_object() else { return };
        let own = Vec::from_iter(items(&value["hostname"]).chain(items(&value["hosts"])).filter_map(Json::as_str));
        let hostnames = if own.is_empty() { hostnames } else { &own };
        // A plugin's settings are its own, whatever their names.
        for (field, member) in fields.iter().filter(|(field, _)| !["config", "value"].contains(&field.as_str())) {
            items(member).for_each(|reference| _ = self.add(reference, [parent, field], namespace, hostnames));
            self.visit(member, field, namespace, hostnames);
        }
    }

    fn add(&mut self, reference: &Json, fields: [&str; 2], namespace: &str, hostnames: &[&str]) -> Option<()> {
        let name = reference.as_str().or(reference["name"].as_str())?;
        let key = Key::new(text(&reference["namespace"], namespace), name);
        // Some credentials must be unique.
        let entry = |default| {
            (text(&reference["key"], default).to_owned(), format!("assumed-{key}-{}", text(&reference["key"], default)))
        };
        let (has_certificate, entries) = match fields {
            [_, "caCertificateRefs"] if reference["kind"] != "Secret" => return None,
            _ if text(&reference["kind"], "Secret") != "Secret" => return None,
            [
                _,
                "certificateRefs"
                | "secretName"
                | "secret"
                | "tlsSecret"
                | "clientCertificateRef"
                | "caSecret"
                | "caCertificateRefs",
            ] => (true, Vec::new()),
            [_, "secretRefs"] => (false, vec![(entry("key").0, format!("{}.{ASSUMED_DOMAIN}", entry("key").1))]),
            [_, "secretKeyRef"] => (false, vec![entry("key")]),
            [_, "clientSecretRef"] => (false, vec![entry("client-secret")]),
            [_, "credentialsRef"] => (false, vec![entry("token")]),
            [_, "secretRef"] if reference.is_string() => (false, Vec::new()),
            [parent, "secretRef"] => {
                let users = (entry("auth").0, format!("{ASSUMED_DOMAIN}:{}", assumed_hash()));
                (
                    false,
                    CONSUMER_FIELDS.map(entry).into_iter().chain((parent == "basicAuth").then_some(users)).collect(),
                )
            }
            _ => return None,
        };
        let contents = self.named.entry(key).or_default();
        contents.entries.extend(entries);
        has_certificate
            .then(|| contents.hostnames.get_or_insert_default().extend(hostnames.iter().map(|it| it.to_string())))
    }

    /// A Secret for each that is named and not defined.
    pub fn manifests(&self) -> Result<Vec<(Key, Json)>, rcgen::Error> {
        let private_key = KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?;
        let missing = self.named.iter().filter(|(key, _)| !self.defined.contains(key));
        let each = missing.map(|(key, Contents { hostnames, entries })| {
            let mut entries = entries.clone();
            if let Some(hostnames) = hostnames {
                let own = format!("{}.{ASSUMED_DOMAIN}", &crate::util::digest(&[key.to_string().as_bytes()])[..16]);
                let names = hostnames.iter().filter(|name| name.is_ascii()).cloned().chain([own]);
                let mut parameters = CertificateParams::new(Vec::from_iter(names))?;
                parameters.distinguished_name = rcgen::DistinguishedName::new();
                let certificate = parameters.self_signed(&private_key)?.pem();
                let files = [
                    ("tls.crt", certificate.clone()),
                    ("ca.crt", certificate),
                    ("tls.key", private_key.serialize_pem()),
                ];
                entries.extend(files.map(|(name, text)| (name.into(), text)));
            }
            Ok((key.clone(), json!({"stringData": entries})))
        });
        each.collect()
    }
}

fn assumed_hash() -> String {
    format!("{{SHA}}{}=", "A".repeat(27))
}

fn defined_by(manifest: &Json, namespace: &str) -> Option<Key> {
    let name = match manifest["kind"].as_str()? {
        "Secret" => &manifest["metadata"]["name"],
        "DefaultDomainCertificate" => &manifest["spec"]["target"]["secret"],
        _ => return None,
    };
    Some(Key::new(text(&manifest["metadata"]["namespace"], namespace), name.as_str()?))
}

fn text<'a>(value: &'a Json, default: &'a str) -> &'a str {
    value.as_str().filter(|text| !text.is_empty()).unwrap_or(default)
}

/// A list's items, or else the value itself.
fn items(value: &Json) -> impl Iterator<Item = &Json> {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter()
}
