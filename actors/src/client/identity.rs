//! The operator's namespace and pod, read from its credentials.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use secrecy::ExposeSecret;
use serde_json::Value as Json;

use super::connect::{load_config, new_runtime};
use crate::types::{Error, Settings};

/// What the operator knows about itself before it contacts the API server.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Identity {
    /// The namespace of the operator's Lease.
    pub namespace: String,
    /// The operator's pod, if its token is bound to one.
    pub pod: Option<Pod>,
}

/// The pod that a service account token is bound to. The Lease's `holderIdentity` is then `NAME_` and a random part.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pod {
    /// The pod's name, which can differ from its hostname.
    pub name: String,
    /// The service account's user name, `system:serviceaccount:NAMESPACE:NAME`.
    pub user: String,
}

impl Settings {
    /// Reads the kubeconfig, or the pod's service account. Call it before entering an async runtime.
    pub fn identity(&self) -> Result<Identity, Error> {
        let config = new_runtime()?.block_on(load_config(self.kubeconfig.as_deref()))?;
        Ok(Identity { pod: Pod::of(&config), namespace: self.namespace.clone().unwrap_or(config.default_namespace) })
    }
}

impl Pod {
    pub(crate) fn of(config: &kube::Config) -> Option<Self> {
        match (&config.auth_info.token, &config.auth_info.token_file) {
            (Some(token), _) => Self::of_token(token.expose_secret()),
            (None, file) => Self::of_token(&std::fs::read_to_string(file.as_ref()?).ok()?),
        }
    }

    /// Reads the token's claims. The signature is not verified, because the API server does that.
    fn of_token(token: &str) -> Option<Self> {
        let claims: Json = serde_json::from_slice(&URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?).ok()?;
        Some(Self {
            name: claims["kubernetes.io"]["pod"]["name"].as_str()?.into(),
            user: claims["sub"].as_str()?.into(),
        })
    }
}
