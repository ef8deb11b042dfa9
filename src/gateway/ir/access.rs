//! Typed access control. Every policy fails closed: an engine that cannot enforce one must refuse the rule's requests.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::ip_rules::IpRules;
use super::processing::HeaderChange;
use super::service_port::{Server, ServicePort};
use super::template::Template;
use crate::util::htpasswd::Hash;

#[derive(Clone, Debug, PartialEq)]
pub enum AccessPolicy {
    IpRules(IpRules),
    /// This is an extension.
    Consumer(ConsumerAuth),
    BasicAuth(Arc<BasicAuth>),
    ApiKey(Box<ApiKey>),
    Jwt(Box<Jwt>),
    Oidc(Box<Oidc>),
    ExternalAuth(Box<ExternalAuth>),
    /// Passing one is enough. They are address rules, a password or a [`Subrequest`], in that order.
    AnyOf(Vec<AccessPolicy>),
}

impl AccessPolicy {
    /// The policies that it is made of, which for most is itself.
    pub fn parts(&self) -> &[Self] {
        if let Self::AnyOf(all) = self { all } else { std::slice::from_ref(self) }
    }

    /// The headers by which it tells the backend who the client is. A client must not be able to supply them.
    pub fn identity_headers(&self) -> Vec<&str> {
        match self {
            Self::IpRules(_) | Self::Consumer(_) => Vec::new(),
            Self::AnyOf(all) => all.iter().flat_map(Self::identity_headers).collect(),
            Self::BasicAuth(basic) => Vec::from_iter(basic.user_header.as_deref()),
            Self::ApiKey(keys) => Vec::from_iter(keys.client_header.as_deref()),
            Self::Jwt(jwt) => jwt.claim_headers.iter().map(|(_, header)| &**header).collect(),
            Self::Oidc(oidc) => oidc.id_token.claim_headers.iter().map(|(_, header)| &**header).collect(),
            Self::ExternalAuth(external) => external.upstream_headers.iter().flatten().map(String::as_str).collect(),
        }
    }

    /// The header that holds its password or key. The backend is not sent it.
    pub fn credential_header(&self) -> Option<&str> {
        match self {
            Self::BasicAuth(_) => Some("authorization"),
            Self::AnyOf(all) => all.iter().find_map(Self::credential_header),
            Self::ApiKey(keys) => keys.header.as_deref(),
            Self::IpRules(_) | Self::Consumer(_) | Self::Jwt(_) | Self::Oidc(_) | Self::ExternalAuth(_) => None,
        }
    }

    /// About how many bytes a proxy needs for one copy of it.
    pub fn size(&self) -> usize {
        const ENTRY: usize = 64;
        const FILTER: usize = 4096;
        match self {
            Self::IpRules(IpRules { allow, deny }) => allow.iter().chain(deny).map(Vec::len).sum::<usize>() * ENTRY,
            Self::BasicAuth(basic) => FILTER + basic.users.0.values().filter(|hash| hash.is_sha()).count() * ENTRY,
            Self::ApiKey(keys) => FILTER + keys.clients.0.keys().map(|key| key.len() + ENTRY).sum::<usize>(),
            Self::Jwt(jwt) => FILTER + jwt.keys.len(),
            Self::Oidc(oidc) => FILTER + oidc.id_token.keys.len(),
            Self::Consumer(_) | Self::ExternalAuth(_) => FILTER,
            Self::AnyOf(all) => all.iter().map(Self::size).sum(),
        }
    }

    /// The Service port that the proxy has to ask.
    pub fn service(&self) -> Option<&ServicePort> {
        match self {
            Self::Oidc(oidc) => oidc.token_server.service(),
            Self::AnyOf(all) => all.iter().find_map(Self::service),
            Self::ExternalAuth(external) => external.server.as_ref()?.service(),
            Self::IpRules(_) | Self::Consumer(_) | Self::BasicAuth(_) | Self::ApiKey(_) | Self::Jwt(_) => None,
        }
    }

    /// Its field in a RoutePolicy.
    pub fn name(&self) -> &'static str {
        match self {
            Self::IpRules(_) => "clients",
            Self::Consumer(_) => "authentication",
            Self::BasicAuth(_) => "basicAuth",
            Self::ApiKey(_) => "apiKey",
            Self::Jwt(_) => "jwt",
            Self::Oidc(_) => "oidc",
            Self::ExternalAuth(_) => "externalAuth",
            Self::AnyOf(_) => "satisfy any",
        }
    }
}

/// The other names that many backends take for this header's: those with any mix of `-` and `_`.
pub fn other_spellings(name: &str) -> impl Iterator<Item = String> {
    let mut words = name.split(['-', '_']);
    let first = vec![words.next().unwrap_or_default().to_owned()];
    let all = words.fold(first, |starts, word| {
        starts.iter().flat_map(|it| ['-', '_'].map(|c| format!("{it}{c}{word}"))).collect()
    });
    all.into_iter().filter(move |other| other != name)
}

/// A credential, which `Debug` does not print.
#[derive(Clone, PartialEq)]
pub struct Sensitive<T>(pub T);

impl<T> fmt::Debug for Sensitive<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

/// Demands the credential of one of the proxy's consumers.
#[derive(Clone, Debug, PartialEq)]
pub enum ConsumerAuth {
    Password,
    /// With no `header`, the engine's default header holds the key.
    Key {
        header: Option<String>,
    },
    /// A token that the consumer has signed. The fields say where a request may carry it.
    Token {
        header: Option<String>,
        query: Option<String>,
        cookie: Option<String>,
    },
}

/// Demands a user's name and password. Header names are in lower case, here and below.
#[derive(Debug, PartialEq)]
pub struct BasicAuth {
    /// Names the file to a proxy that has troupe check its passwords. It cannot be guessed, and outlasts an edit.
    pub id: Sensitive<String>,
    pub users: Sensitive<BTreeMap<Box<str>, Hash>>,
    /// It has no quote or backslash.
    pub realm: String,
    /// Whether the challenge asks browsers to send passwords as UTF-8.
    pub names_charset: bool,
    pub user_header: Option<String>,
}

/// Demands a key, in the header or in the query parameter.
#[derive(Clone, Debug, PartialEq)]
pub struct ApiKey {
    /// The name of each key's client, by the key.
    pub clients: Sensitive<BTreeMap<String, String>>,
    pub header: Option<String>,
    pub query_parameter: Option<String>,
    pub client_header: Option<String>,
}

/// The way to a claim, through any nested ones.
pub type ClaimPath = Vec<String>;

/// Demands a token that an issuer has signed.
#[derive(Clone, Debug, PartialEq)]
pub struct Jwt {
    pub issuer: String,
    /// If there are any, the token must be for one of them.
    pub audiences: Vec<String>,
    /// A JSON Web Key Set.
    pub keys: String,
    pub required_claims: Vec<(ClaimPath, ClaimTest)>,
    pub claim_headers: Vec<(ClaimPath, String)>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ClaimTest {
    Present,
    /// The claim is one of these, or lists one.
    OneOf(Vec<String>),
    /// The claim ends with one of these, in any case.
    EndsWith(Vec<String>),
    /// The claim is absent, or anything but false.
    NotFalse,
}

/// Signs browsers on by OpenID Connect's code flow, and keeps their sessions in cookies.
#[derive(Clone, Debug, PartialEq)]
pub struct Oidc {
    /// Tells this policy's cookies from those of others on the same host.
    pub name: String,
    pub client_id: String,
    pub client_secret: Sensitive<String>,
    /// Protects the cookies. It is the same on every replica.
    pub session_secret: Sensitive<String>,
    pub scopes: Vec<String>,
    pub authorization_endpoint: String,
    pub token_endpoint: String,
    pub token_server: Server,
    /// Whether the client's secret goes in the request's body. If not, it goes in the Authorization header.
    pub posts_secret: bool,
    pub end_session_endpoint: Option<String>,
    pub redirect_path: String,
    pub logout_path: String,
    /// What the session's ID token must be.
    pub id_token: Jwt,
}

/// Asks a service whether each request may pass.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ExternalAuth {
    pub url: String,
    pub verifies_tls: bool,
    /// Where `url` leads. An engine with extensions is given an annotation's URL alone, and resolves it itself.
    pub server: Option<Server>,
    pub call: AuthCall,
    /// The client's headers that the service is sent.
    pub request_headers: Option<Vec<String>>,
    /// The service's headers that the backend is sent, when it admits the request.
    pub upstream_headers: Option<Vec<String>>,
    /// Whether the backend is sent all of the service's headers in place of those.
    pub copies_all_headers: bool,
    /// The service's headers that the client is sent, when it refuses the request.
    pub client_headers: Option<Vec<String>>,
    /// The service's headers that the client is sent, when it admits the request.
    pub admitted_client_headers: Vec<String>,
    /// A request that gets 401 is redirected to this text, followed by its own URL.
    pub sign_in: Option<String>,
    pub timeout: Option<Duration>,
    /// The largest body that the service is sent. With 0, it is sent none.
    pub max_body_bytes: u32,
    /// If present, it takes the place of all the fields above but `url`, `server` and `upstream_headers`.
    pub subrequest: Option<Subrequest>,
}

/// Asks as nginx does: with all of the client's headers, and no body. Any 2xx admits the request, 401 and 403 refuse
/// it, and every other answer is an error.
#[derive(Clone, Debug, PartialEq)]
pub struct Subrequest {
    pub method: String,
    pub host: Template,
    pub uri: Template,
    pub headers: Vec<HeaderChange>,
    /// Where a request that gets 401 is redirected to.
    pub sign_in: Option<Template>,
    /// Whether the service's cookies reach the client with an error too.
    pub always_sets_cookies: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum AuthCall {
    /// A GET of the URL, with the request described in forwarded headers. Any 2xx admits it.
    #[default]
    Get,
    /// The request's own method, and its path after the URL's. Only 200 admits it.
    Prefixed,
    /// Envoy's authorization API.
    Grpc,
}

impl ExternalAuth {
    /// The URL's path and query.
    pub fn path(&self) -> &str {
        let rest = self.url.split_once("//").map_or("", |(_, rest)| rest);
        rest.find('/').map_or("", |slash| &rest[slash..])
    }
}
