//! How to reach one proxy's admin API.

use std::sync::Arc;

#[derive(Clone, PartialEq)]
pub struct AdminEndpoint {
    /// Without a final slash.
    pub url: String,
    pub credentials: Option<Credentials>,
    pub verifies_tls: bool,
    /// Present if troupe runs the proxy.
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

/// Not `Debug`, so that it cannot reach a log.
#[derive(Clone, PartialEq)]
pub enum Credentials {
    Basic { username: String, password: String },
    Token(String),
}
