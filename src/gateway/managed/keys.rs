//! A proxy's Secret: the certificate and the token of its admin endpoint. Its keys are a stored format.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jiff::Timestamp;
use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use ring::rand::SystemRandom;
use serde::Deserialize;
use serde_json::{Value as Json, json};
use troupe_actors::{Cache, Kind, Needs, Plan, Resource, View};

use super::{ADMIN_PORT, GATEWAY_LABEL, Proxy};
use crate::api::core::{Labelled, Secret};
use crate::config::{GatewaySettings, Section};
use crate::gateway::data_plane::{Access, Credentials, Pin};
use crate::gateway::engine::EngineKind;
use crate::gateway::model::Certificate;
use crate::gateway::{Problem, certificate};
use crate::module::ensure;
use crate::util::json::merged;
use crate::util::{NAME, tls};
use data_encoding::HEXLOWER;

/// Nothing else trusts its CA, and renewing it would restart the proxy. Deleting the Secret replaces it.
const LIFETIME: Duration = Duration::from_secs(100 * 365 * 24 * 3600);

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

pub struct Keys {
    pin: Arc<Pin>,
    token: String,
    pub placeholder: Arc<Certificate>,
}

impl Keys {
    pub fn needs(needs: &mut Needs<'_>) {
        needs.watch::<Stored>();
    }

    /// `None` if the Secret has yet to be made.
    pub(super) fn read(view: &View<'_>, proxy: &Proxy<'_>) -> Result<Option<Self>, Problem> {
        let Some(stored) = view.get::<Stored>(&proxy.key) else { return Ok(None) };
        let (key, Stored { metadata, secret }) = (&stored.key, &**stored);
        // By its label and not its owner, which a restore from a backup changes.
        if metadata.labels.get(GATEWAY_LABEL).is_none_or(|name| proxy.selector()[GATEWAY_LABEL] != **name) {
            return Err(Problem::new(
                "NoResources",
                format!("Secret {key} already exists, and belongs to somebody else"),
            ));
        }
        let keys = || {
            let name = certificate::from_pair(key, secret, ["tls.crt", "tls.key"]).ok()?.names.first()?.to_string();
            Some(Self {
                pin: Pin { name, ca: certificate::bundle(secret.text("ca.crt")?).ok()? }.into(),
                token: secret.text("token").filter(|token| secret.text("users") == Some(&users(token)))?.into(),
                placeholder: certificate::from_pair(key, secret, ["default.crt", "default.key"]).ok()?,
            })
        };
        let damaged =
            || Problem::new("NoResources", format!("Secret {key} is damaged; delete it to have another made"));
        keys().map(Some).ok_or_else(damaged)
    }

    pub(super) fn create(plan: &mut Plan, view: &View<'_>, proxy: &Proxy<'_>) {
        let (metadata, now) =
            (merged(proxy.metadata(), json!({"ownerReferences": [ensure::owner(proxy.gateway)]})), view.now());
        plan.create_if_absent::<Stored>(proxy.key.clone(), move || {
            let data = generate(now).map_err(|error| format!("cannot make its keys: {error}"))?;
            Ok(json!({"metadata": metadata, "immutable": true, "stringData": data}))
        });
    }

    /// Tells these from any others, so that new keys bring new pods.
    pub fn fingerprint(&self) -> String {
        format!("{:016x}", xxhash_rust::xxh3::xxh3_64(self.pin.ca.as_bytes()))
    }

    pub fn access(&self, view: &View<'_>, engine: EngineKind, pod: IpAddr) -> Access {
        let credentials = match engine {
            EngineKind::Traefik => Credentials::Basic { username: NAME.into(), password: self.token.clone() },
            EngineKind::Apisix => Credentials::Token(self.token.clone()),
        };
        Access {
            engine,
            url: format!("https://{}", SocketAddr::new(pod, ADMIN_PORT)),
            credentials: Some(credentials),
            verifies_tls: true,
            pin: Some(self.pin.clone()),
            controller: GatewaySettings::of(view).controller_name.shared().clone(),
        }
    }
}

fn generate(now: Timestamp) -> Result<Json, Box<dyn std::error::Error>> {
    let random = || {
        let bytes =
            ring::rand::generate::<[u8; 24]>(&SystemRandom::new()).map_err(|_| "there are no random numbers")?;
        Ok::<String, &str>(HEXLOWER.encode(&bytes.expose()))
    };
    // Traefik picks certificates by name on every port, so this one's must be one that no tenant can claim.
    let admin = tls::issue(&format!("admin.x{}.invalid", random()?), now, LIFETIME)?;
    let (placeholder, token) = (tls::issue("default.invalid", now, LIFETIME)?, random()?);
    Ok(json!({
        "ca.crt": admin.ca,
        "tls.crt": admin.certificate,
        "tls.key": admin.key,
        "default.crt": placeholder.certificate,
        "default.key": placeholder.key,
        "users": users(&token),
        "token": token,
    }))
}

/// As htpasswd writes it. The token is random, so a slow hash would only slow every poll.
fn users(token: &str) -> String {
    format!("{NAME}:{{SHA}}{}", STANDARD.encode(digest(&SHA1_FOR_LEGACY_USE_ONLY, token.as_bytes())))
}
