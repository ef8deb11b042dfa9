//! Where proxies that subscribe to their configuration find troupe, and the Secret with which it proves who it is.

use std::net::SocketAddr;

use reqwest::Url;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use troupe_actors::{Key, Needs, View};

use crate::api::core::Secret;
use crate::api::{Problem, Reason};
use crate::gateway::ir::XdsServer;
use crate::module::Installation;

/// The port of the chart's Service.
const SERVICE_PORT: u16 = 18000;

#[derive(Clone)]
pub struct Xds {
    /// `None` if this replica serves no xDS.
    pub address: Option<SocketAddr>,
    url: String,
    /// It is created when the first data plane needs it. The names of its keys are a stored format.
    pub secret: Key,
    pub lease: Key,
}

/// Where an Envoy finds troupe. `troupe bootstrap` reads this.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct XdsStatus {
    url: String,
    /// The CA of troupe's certificate, as PEM.
    ca: String,
}

impl XdsStatus {
    pub fn server(&self) -> Option<XdsServer> {
        let url = Url::parse(&self.url).ok()?;
        let (host, port) = url.host_str().zip(url.port_or_known_default())?;
        Some(XdsServer { host: host.trim_matches(['[', ']']).into(), port, ca: self.ca.clone() })
    }
}

impl Xds {
    pub fn of(installation: &Installation) -> Self {
        let (service, lease) = (installation.service(), Key::new(&installation.namespace, &installation.name));
        let in_cluster = || format!("https://{}.{}.svc:{SERVICE_PORT}", service.name(), service.namespace());
        let url =
            installation.xds_url.as_ref().map_or_else(in_cluster, |url| url.as_str().trim_end_matches('/').into());
        Self { address: installation.xds_address, url, secret: lease.sibling(&format!("{}-xds", lease.name())), lease }
    }

    /// Declares what [`keys`](Self::keys) and [`status`](Self::status) read.
    pub fn needs(needs: &mut Needs<'_>) {
        needs.watch::<Secret>();
    }

    /// The CA, the certificate, its key and the replicas' token. That is not under `token`, which would admit a
    /// proxy if a DataPlane named this Secret.
    pub fn keys<'a>(&self, view: &View<'a>) -> Result<[&'a str; 4], Problem> {
        let problem = |why| Problem::new(Reason::Pending, format!("Secret {} {why}", self.secret));
        let secret = view.get::<Secret>(&self.secret).ok_or_else(|| problem("has yet to be created"))?;
        match ["ca.crt", "tls.crt", "tls.key", "replica-token"]
            .map(|name| secret.text(name).filter(|text| !text.is_empty()))
        {
            [Some(ca), Some(certificate), Some(key), Some(token)] => Ok([ca, certificate, key, token]),
            _ => Err(problem("is damaged; delete it to have another made")),
        }
    }

    pub fn status(&self, view: &View<'_>) -> Result<XdsStatus, Problem> {
        self.keys(view).map(|[ca, ..]| XdsStatus { url: self.url.clone(), ca: ca.into() })
    }
}
