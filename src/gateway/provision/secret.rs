//! A managed proxy's Secret, which holds the certificate and token of its admin endpoint. Existing Secrets are read
//! back after an upgrade, so the names of their keys must not change.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use jiff::Timestamp;
use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use serde::Deserialize;
use serde_json::{Value as Json, json};
use troupe_actors::{Cache, Kind, Needs, Plan, Resource, View};

use super::proxy::Proxy;
use crate::api::core::{Labelled, Secret};
use crate::api::{Problem, Reason};
use crate::config::{GatewaySettings, Section};
use crate::gateway::engine::{AdminEndpoint, Engine, TlsPin};
use crate::gateway::ir::{ADMIN_PORT, Certificate};
use crate::gateway::resolve::certificate;
use crate::util::json::merged;
use crate::util::{NAME, random_token, tls};

/// The certificates last a century, because nothing else trusts their CA and a renewal would restart the proxy. To
/// rotate them, delete the Secret.
pub const LIFETIME: Duration = Duration::from_secs(100 * 365 * 24 * 3600);

/// A Secret with its labels, which tell whether troupe made it for this proxy.
#[derive(PartialEq, Deserialize)]
struct Stored {
    metadata: Labelled,
    #[serde(flatten)]
    secret: Secret,
}

impl Resource for Stored {
    const KIND: Kind = Secret::KIND;
    const CACHE: Cache = Cache::OnDemand;
}

pub struct AdminSecret {
    pin: Arc<TlsPin>,
    pub token: String,
    pub default_certificate: Arc<Certificate>,
}

impl AdminSecret {
    pub fn needs(needs: &mut Needs<'_>) {
        needs.watch::<Stored>();
    }

    /// Reads the proxy's Secret. Returns `None` if it has not been created yet.
    pub(super) fn read(view: &View<'_>, proxy: &Proxy<'_>) -> Result<Option<Self>, Problem> {
        let Some(stored) = view.get::<Stored>(&proxy.key) else { return Ok(None) };
        let (key, Stored { metadata, secret }) = (&stored.key, &**stored);
        // The Secret is recognized by its label, because a restore from a backup changes owner references.
        let (label, value) = &proxy.owner.label;
        if metadata.labels.get(*label).is_none_or(|found| **found != **value) {
            return Err(Problem::new(
                Reason::NoResources,
                format!("Secret {key} already exists, and belongs to somebody else"),
            ));
        }
        let read = || {
            let name = certificate::from_pair(key, secret, ["tls.crt", "tls.key"]).ok()?.names.first()?.to_string();
            Some(Self {
                pin: TlsPin { name, ca: certificate::bundle(secret.text("ca.crt")?).ok()? }.into(),
                token: secret
                    .text("token")
                    .filter(|token| secret.text("users") == Some(&htpasswd_entry(token)))?
                    .into(),
                default_certificate: certificate::from_pair(key, secret, ["default.crt", "default.key"]).ok()?,
            })
        };
        let damaged =
            || Problem::new(Reason::NoResources, format!("Secret {key} is damaged; delete it to have another made"));
        read().map(Some).ok_or_else(damaged)
    }

    pub(super) fn create(plan: &mut Plan, view: &View<'_>, proxy: &Proxy<'_>) {
        let metadata = merged(proxy.metadata(), json!({"ownerReferences": [proxy.owner.reference]}));
        let now = view.now();
        plan.create_if_absent::<Stored>(proxy.key.clone(), move || {
            let data = generate(now).map_err(|error| format!("cannot make its keys: {error}"))?;
            Ok(json!({"metadata": metadata, "immutable": true, "stringData": data}))
        });
    }

    /// Returns a hash of the CA for the pod template, so that a new Secret rolls the pods.
    pub fn fingerprint(&self) -> String {
        format!("{:016x}", xxhash_rust::xxh3::xxh3_64(self.pin.ca.as_bytes()))
    }

    pub fn admin_endpoint(&self, view: &View<'_>, engine: &dyn Engine, pod: IpAddr) -> AdminEndpoint {
        AdminEndpoint {
            url: format!("https://{}", SocketAddr::new(pod, ADMIN_PORT)),
            credentials: Some(engine.managed_credentials(&self.token)),
            verifies_tls: true,
            pin: Some(self.pin.clone()),
            controller: GatewaySettings::of(view).controller_name.shared().clone(),
        }
    }
}

fn generate(now: Timestamp) -> Result<Json, Box<dyn std::error::Error>> {
    // Traefik picks certificates by name on every port, so the admin certificate gets a random name that no tenant can
    // use.
    let admin = tls::issue(&format!("admin.x{}.invalid", random_token()?), now, LIFETIME)?;
    let (default_certificate, token) = (tls::issue("default.invalid", now, LIFETIME)?, random_token()?);
    Ok(json!({
        "ca.crt": admin.ca,
        "tls.crt": admin.certificate,
        "tls.key": admin.key,
        "default.crt": default_certificate.certificate,
        "default.key": default_certificate.key,
        "users": htpasswd_entry(&token),
        "token": token,
    }))
}

/// Returns the token's entry in htpasswd format. The token is random, so a slow hash would add no safety and would slow
/// every poll.
fn htpasswd_entry(token: &str) -> String {
    format!("{NAME}:{{SHA}}{}", STANDARD.encode(digest(&SHA1_FOR_LEGACY_USE_ONLY, token.as_bytes())))
}
