//! What troupe fetches from an issuer: its metadata, and its public keys.

use reqwest::Url;
use serde::{Deserialize, Serialize};
use troupe_actors::{Derived, Key};

use crate::gateway::ir::Server;
use crate::util::{digest, jwks};

/// The longest that a document may be in a policy's status.
const MAX_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DocumentKind {
    Metadata,
    Keys,
}

impl DocumentKind {
    /// Keeps what troupe uses of a document, in a fixed form. An error follows the document's URL.
    pub fn normalize(self, text: &str) -> Result<String, String> {
        let content = match self {
            Self::Metadata => serde_json::json!(ProviderMetadata::parse(text)?).to_string(),
            Self::Keys => jwks::normalize(text)?,
        };
        if content.len() > MAX_BYTES { Err("is too large".into()) } else { Ok(content) }
    }
}

/// A part of the document of OpenID Connect Discovery.
#[derive(Deserialize, Serialize)]
pub struct ProviderMetadata {
    pub issuer: String,
    pub jwks_uri: String,
    pub authorization_endpoint: Option<String>,
    pub token_endpoint: Option<String>,
    pub end_session_endpoint: Option<String>,
    pub token_endpoint_auth_methods_supported: Option<Vec<String>>,
}

impl ProviderMetadata {
    /// The parser's error is dropped, because it would show a tenant a part of whatever the server has answered.
    pub fn parse(text: &str) -> Result<Self, String> {
        serde_json::from_str(text).map_err(|_| "is not JSON with an issuer and a jwks_uri".into())
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct DocumentRequest {
    pub kind: DocumentKind,
    pub url: Url,
    pub server: Server,
}

impl DocumentRequest {
    /// Policies that ask for the same document in the same way share one answer.
    pub fn id(&self) -> Key {
        Key::global(&digest(&[format!("{:?} {} {:?}", self.kind, self.url, self.server).as_bytes()]))
    }
}

/// The documents that one policy needs, under the policy's key.
#[derive(PartialEq)]
pub struct DocumentRequests(pub Vec<DocumentRequest>);

impl Derived for DocumentRequests {}

/// The latest answer, under the request's [id](DocumentRequest::id). An error follows the document's URL.
#[derive(PartialEq)]
pub struct FetchedDocument(pub Result<String, String>);

impl Derived for FetchedDocument {}
