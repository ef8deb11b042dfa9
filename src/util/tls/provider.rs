//! The cryptography behind every TLS client and server in the process.

use std::sync::{Arc, LazyLock};

use rustls::crypto::CryptoProvider;
use rustls::server::WantsServerCert;
use rustls::{ClientConfig, ConfigBuilder, RootCertStore, ServerConfig};

use super::encoding::certificates;

pub fn provider() -> Arc<CryptoProvider> {
    #[expect(deprecated, reason = "the provider of the process's TLS clients")]
    static RING: LazyLock<Arc<CryptoProvider>> = LazyLock::new(|| rustls::crypto::ring::default_provider().into());
    RING.clone()
}

/// A server's settings, up to the choice of its certificate. Clients need no certificate.
pub fn server() -> Result<ConfigBuilder<ServerConfig, WantsServerCert>, rustls::Error> {
    Ok(ServerConfig::builder_with_provider(provider()).with_safe_default_protocol_versions()?.with_no_client_auth())
}

/// The settings of a client that trusts only the CAs in this PEM.
pub fn client(cas: &[u8]) -> Result<ClientConfig, rustls::Error> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates(cas).unwrap_or_default());
    let builder = ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions()?;
    Ok(builder.with_root_certificates(roots).with_no_client_auth())
}
