//! The keys with which every replica proves to proxies, and to the other replicas, that it is troupe.

use std::sync::Arc;

use rustls::sign::SingleCertAndKey;
use rustls::{ClientConfig, ServerConfig};

use crate::util::tls::{self, ServingCertificate};

/// The name in the server's certificate. Its CA signs nothing else, so the name need not be the one that is dialled.
pub const SERVER_NAME: &str = "xds.troupe.invalid";
/// The ALPN name under which a standby sends its reports.
pub const REPORTS_PROTOCOL: &[u8] = b"troupe-reports/1";

pub struct ServerIdentity {
    pub server: Arc<ServerConfig>,
    /// With these, a standby reports to the leader.
    pub client: Arc<ClientConfig>,
    pub token: String,
}

impl ServerIdentity {
    /// Reads PEM. The error follows the name of the Secret in a message.
    pub fn read(ca: &str, certificate: &str, key: &str, token: &str) -> Result<Self, String> {
        let certified = ServingCertificate::read(certificate.as_bytes(), key.as_bytes())?.certified_key;
        let unusable = |error| format!("cannot be used: {error}");
        let mut server =
            tls::server().map_err(unusable)?.with_cert_resolver(Arc::new(SingleCertAndKey::from(certified)));
        server.alpn_protocols = vec![b"h2".into(), REPORTS_PROTOCOL.into()];
        let mut client = tls::client(ca.as_bytes()).map_err(unusable)?;
        client.alpn_protocols = vec![REPORTS_PROTOCOL.into()];
        Ok(Self { server: server.into(), client: client.into(), token: token.into() })
    }
}
