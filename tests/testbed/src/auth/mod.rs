//! The servers that a policy relies on to tell who a client is.

mod issuer;
mod oauth2_proxy;
mod openid_provider;
mod service;

pub use issuer::Issuer;
pub use oauth2_proxy::OAuth2Proxy;
pub use openid_provider::OpenIdProvider;
pub use service::AuthService;
