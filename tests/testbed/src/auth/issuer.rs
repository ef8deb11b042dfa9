//! An issuer that signs whatever claims a test gives it, and publishes its key.

use std::sync::{Arc, OnceLock};

use anyhow::{Result, anyhow};
use axum::routing::get;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64URL, Engine};
use ring::rand::SystemRandom;
use ring::signature::{ECDSA_P256_SHA256_FIXED_SIGNING as ES256, EcdsaKeyPair, KeyPair};
use serde_json::{Value, json};

use crate::Server;

pub struct Issuer {
    pub url: String,
    pub port: u16,
    /// The key set, as JSON. It is also served at `/keys`.
    pub keys: String,
    key: EcdsaKeyPair,
    server: Option<Server>,
}

impl Issuer {
    pub fn start() -> Result<Self> {
        Self::start_with(json!({}))
    }

    /// Starts one whose discovery document has these fields too.
    pub fn start_with(mut fields: Value) -> Result<Self> {
        let random = SystemRandom::new();
        let encoded = EcdsaKeyPair::generate_pkcs8(&ES256, &random).map_err(|error| anyhow!("{error}"))?;
        let key = EcdsaKeyPair::from_pkcs8(&ES256, encoded.as_ref(), &random).map_err(|error| anyhow!("{error}"))?;
        let [x, y] = [1..33, 33..65].map(|part| BASE64URL.encode(&key.public_key().as_ref()[part]));
        let keys = json!({"keys": [{"kty": "EC", "crv": "P-256", "x": x, "y": y}]}).to_string();

        let metadata = Arc::new(OnceLock::<String>::new());
        let (served_keys, served_metadata) = (keys.clone(), metadata.clone());
        let routes = axum::Router::new()
            .route("/keys", get(async move || served_keys))
            .route("/.well-known/openid-configuration", get(async move || served_metadata.wait().clone()));
        let server = Server::start(routes)?;
        let (url, port) = (server.port.url(), server.port.number);
        let endpoints = [("issuer", ""), ("jwks_uri", "/keys"), ("token_endpoint", "/token")];
        endpoints.into_iter().for_each(|(name, path)| fields[name] = format!("{url}{path}").into());
        metadata.get_or_init(|| fields.to_string());
        Ok(Self { url, port, keys, key, server: Some(server) })
    }

    /// Stops publishing. It can still sign.
    pub fn stop(&mut self) {
        self.server = None;
    }

    /// A token with these claims. `iss` and `exp` are filled in unless they are given; a null leaves one out.
    pub fn sign(&self, claims: Value) -> Result<String> {
        let mut all = serde_json::Map::from_iter([
            ("iss".into(), json!(self.url)),
            ("exp".into(), json!(jiff::Timestamp::now().as_second() + 3600)),
        ]);
        all.extend(claims.as_object().cloned().unwrap_or_default());
        all.retain(|_, value| !value.is_null());
        let signed = [json!({"alg": "ES256"}), all.into()].map(|part| BASE64URL.encode(part.to_string())).join(".");
        let signature = self.key.sign(&SystemRandom::new(), signed.as_bytes()).map_err(|error| anyhow!("{error}"))?;
        Ok(format!("{signed}.{}", BASE64URL.encode(signature)))
    }
}
