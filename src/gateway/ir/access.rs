//! Typed access control. Every policy fails closed: an engine that cannot enforce one must refuse the rule's requests.

use ipnet::IpNet;

#[derive(Clone, Debug, PartialEq)]
pub enum AccessPolicy {
    /// Admits clients by their address.
    IpRules {
        allow: Option<Vec<IpNet>>,
        deny: Option<Vec<IpNet>>,
    },
    /// Demands the user name and password of one of the proxy's consumers.
    BasicAuth,
    /// Demands a consumer's key. With no `header`, the engine's default header holds it.
    ApiKey {
        header: Option<String>,
    },
    /// Demands a token that a consumer has signed. The fields say where a request may carry it.
    Jwt {
        header: Option<String>,
        query: Option<String>,
        cookie: Option<String>,
    },
    ExternalAuth(ExternalAuth),
}

/// Asks an HTTP service whether each request may pass.
#[derive(Clone, Debug, PartialEq)]
pub struct ExternalAuth {
    pub url: String,
    pub verifies_tls: bool,
    /// The client's headers that the service is sent.
    pub request_headers: Option<Vec<String>>,
    /// The service's headers that the backend is sent, when it admits the request.
    pub upstream_headers: Option<Vec<String>>,
    /// The service's headers that the client is sent, when it refuses the request.
    pub client_headers: Option<Vec<String>>,
}
