//! A proxy of any engine, with the ports that a test asks for.

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

use crate::apisix::{self, Apisix};
use crate::{Cluster, Envoy, Pod, Port, Ref, Traefik};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Engine {
    Envoy,
    Traefik,
    Apisix,
}

impl Engine {
    /// The engine under test: APISIX if `TROUPE_APISIX` is set, Traefik if `TROUPE_TRAEFIK` is, and otherwise Envoy.
    pub fn chosen() -> Self {
        match () {
            () if apisix::command().is_some() => Self::Apisix,
            () if std::env::var_os("TROUPE_TRAEFIK").is_some() => Self::Traefik,
            () => Self::Envoy,
        }
    }

    /// The engine under test as a managed proxy. No stand-in for the kubelet can run APISIX.
    pub fn chosen_to_manage() -> Self {
        if Self::chosen() == Self::Envoy { Self::Envoy } else { Self::Traefik }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Envoy => "Envoy",
            Self::Traefik => "Traefik",
            Self::Apisix => "APISIX",
        }
    }
}

/// A port's protocol, which APISIX has to know when it starts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Protocol {
    Http,
    Https,
    Tls,
    Tcp,
    Udp,
}

enum Program {
    /// `None` until it has been [connected](Proxy::connect).
    Envoy(Option<Box<Envoy>>),
    Traefik(Traefik),
    Apisix(Apisix),
    /// A managed proxy, and its pod once that has been started.
    Managed(Option<Box<Pod>>),
}

/// A running proxy. Calls name a listener's port, such as 80, and are sent to the real port, as they would be by a
/// Service.
pub struct Proxy {
    program: Program,
    addresses: BTreeMap<u16, SocketAddr>,
    _reserved: BTreeMap<u16, Port>,
}

impl Proxy {
    /// Starts the [chosen](Engine::chosen) engine.
    pub fn start(ports: &[(u16, Protocol)]) -> Result<Self> {
        Self::start_engine(Engine::chosen(), ports)
    }

    pub fn start_engine(engine: Engine, ports: &[(u16, Protocol)]) -> Result<Self> {
        let mut reserved: BTreeMap<_, _> =
            ports.iter().map(|(port, _)| Ok((*port, Port::reserve()?))).collect::<Result<_>>()?;
        let addresses: BTreeMap<_, SocketAddr> =
            reserved.iter().map(|(port, real)| (*port, (Ipv4Addr::LOCALHOST, real.number).into())).collect();
        // A `Port` holds its UDP port as a lock, so it must be released for a UDP listener.
        reserved.retain(|port, _| !ports.contains(&(*port, Protocol::Udp)));

        let sockets: Vec<_> = ports.iter().map(|(port, protocol)| (addresses[port], *protocol)).collect();
        let program = match engine {
            Engine::Envoy => Program::Envoy(None),
            Engine::Traefik => Program::Traefik(traefik(&sockets)?),
            Engine::Apisix => Program::Apisix(Apisix::start(&sockets)?),
        };
        Ok(Self { program, addresses, _reserved: reserved })
    }

    /// Starts an Envoy, which needs its DataPlane to exist first. Other engines are running already.
    pub fn connect(&mut self, troupe: &Path, cluster: &Cluster, data_plane: [&str; 2]) -> Result<()> {
        if let Program::Envoy(envoy) = &mut self.program {
            *envoy = Some(Envoy::start(troupe, cluster, data_plane, &[])?.into());
        }
        Ok(())
    }

    /// The Envoy that [`connect`](Self::connect) has started.
    pub fn envoy(&self) -> Result<&Envoy> {
        if let Program::Envoy(Some(envoy)) = &self.program { Ok(envoy) } else { bail!("the proxy is no Envoy") }
    }

    pub fn managed(pod: Option<Pod>) -> Self {
        let addresses = pod.iter().flat_map(Pod::ports).map(|(_, address)| (address.port(), address)).collect();
        Self { program: Program::Managed(pod.map(Box::new)), addresses, _reserved: BTreeMap::new() }
    }

    /// The port that the proxy really listens on, for a listener's port.
    pub fn port(&self, listener: u16) -> u16 {
        self.addresses[&listener].port()
    }

    /// The DataPlane for this proxy, preceded by its credentials' Secret if it needs one.
    pub fn manifests(&self, namespace: &str, name: &str) -> Vec<Value> {
        let ports = self.addresses.iter().map(|(port, real)| json!({"port": port, "targetPort": real.port()}));
        let plane = |engine: Engine, admin: Option<&Port>| {
            let (ports, endpoints): (Vec<_>, _) = (ports.clone().collect(), admin.map(|admin| [admin.url()]));
            let mut external = json!({"addresses": ["127.0.0.1"], "ports": ports});
            endpoints.into_iter().for_each(|endpoints| external["endpoints"] = json!(endpoints));
            let spec = json!({"engine": engine.name(), "external": external});
            Ref::new("DataPlane", namespace, name).manifest(json!({"spec": spec}))
        };
        match &self.program {
            Program::Envoy(_) => vec![plane(Engine::Envoy, None)],
            Program::Managed(_) => {
                let spec =
                    json!({"engine": Engine::chosen_to_manage().name(), "managed": {"service": {"type": "ClusterIP"}}});
                vec![Ref::new("DataPlane", namespace, name).manifest(json!({"spec": spec}))]
            }
            Program::Traefik(traefik) => vec![plane(Engine::Traefik, Some(&traefik.admin))],
            Program::Apisix(apisix) => {
                let mut plane = plane(Engine::Apisix, Some(&apisix.admin));
                plane["spec"]["external"]["credentialsRef"] = json!({"name": name});
                vec![Ref::new("Secret", namespace, name).manifest(json!({"stringData": {"token": apisix.key}})), plane]
            }
        }
    }

    pub fn log_tail(&self) -> String {
        match &self.program {
            Program::Envoy(envoy) => envoy.iter().map(|envoy| envoy.process.log_tail()).collect(),
            Program::Traefik(traefik) => traefik.process().map(|process| process.log_tail()).unwrap_or_default(),
            Program::Apisix(apisix) => apisix.process.log_tail(),
            Program::Managed(pod) => pod.iter().map(|pod| pod.process.log_tail()).collect(),
        }
    }

    pub fn address(&self, port: u16) -> Result<SocketAddr> {
        self.addresses.get(&port).copied().with_context(|| format!("the proxy was started without port {port}"))
    }
}

fn traefik(sockets: &[(SocketAddr, Protocol)]) -> Result<Traefik> {
    let entry_points = sockets.iter().map(|(address, protocol)| {
        let transport = if *protocol == Protocol::Udp { "udp" } else { "tcp" };
        format!("--entrypoints.{transport}{}.address={address}/{transport}", address.port())
    });
    let entry_points: Vec<_> = entry_points.collect();
    let mut arguments = vec!["--api.insecure", "--providers.rest.insecure"];
    arguments.extend(entry_points.iter().map(String::as_str));
    Traefik::start_with(&arguments, json!({}), &[])
}
