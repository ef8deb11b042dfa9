//! How to reach one proxy's admin API.

use std::sync::Arc;

#[derive(Clone, PartialEq)]
pub struct AdminEndpoint {
    /// The admin API's base URL, without a final slash.
    pub url: String,
    pub credentials: Option<Credentials>,
    pub verifies_tls: bool,
    /// The certificate to expect. It is known only if troupe runs the proxy.
    pub pin: Option<Arc<TlsPin>>,
    /// The controller name, which tells troupe's objects in the proxy from other controllers'.
    pub controller: Arc<str>,
}

/// The name that a proxy's certificate must have, and the only CA that may have issued it.
#[derive(PartialEq)]
pub struct TlsPin {
    pub name: String,
    pub ca: String,
}

/// The credentials for an admin API. The type is not `Debug`, so that they cannot reach a log.
#[derive(Clone, PartialEq)]
pub enum Credentials {
    Basic { username: String, password: String },
    Token(String),
}
