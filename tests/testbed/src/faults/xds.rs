//! An Envoy in a scenario. It reaches the newest replica through a tunnel, as it would through a Service.

use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use crate::{Cluster, Envoy, Launch, Port, Tunnel};

/// The sections of Envoy's configuration dump that runs are compared by, with the paths to a resource and to its name.
const SECTIONS: [(&str, &str, &str); 4] = [
    ("dynamic_listeners", "/active_state/listener", "name"),
    ("dynamic_route_configs", "/route_config", "name"),
    ("dynamic_active_clusters", "/cluster", "name"),
    ("dynamic_endpoint_configs", "/endpoint_config", "cluster_name"),
];

pub struct Subscriber {
    pub service: Tunnel,
    /// `None` until the clean run has created the DataPlane.
    pub envoy: Option<Envoy>,
    ports: Vec<Port>,
}

impl Subscriber {
    pub fn new() -> Result<Self> {
        Ok(Self { service: Tunnel::to(String::new())?, envoy: None, ports: Vec::new() })
    }

    /// Gives a replica an xDS port of its own, which new connections are led to.
    pub fn serve_from<'a>(&mut self, launch: Launch<'a>) -> Result<Launch<'a>> {
        let port = self.ports.push_mut(Port::reserve()?);
        self.service.lead_to(port.to_string());
        Ok(launch.args(&[&format!("--xds-addr={port}"), &format!("--xds-url=https://{}", self.service.port)]))
    }

    /// Starts the Envoy, unless it is running. Its token outlasts the runs, since nothing collects garbage here.
    pub fn start(&mut self, binary: &Path, cluster: &Cluster, namespace: &str) -> Result<()> {
        if self.envoy.is_none() {
            self.envoy.insert(Envoy::start(binary, cluster, [namespace, "edge"], &[])?).wait_until_ready()?;
        }
        Ok(())
    }

    /// Every resource that Envoy holds, by its type and name.
    pub fn state(&self) -> Result<Vec<(String, Value)>> {
        let (mut state, Some(envoy)) = (Vec::new(), &self.envoy) else { return Ok(Vec::new()) };
        for (section, path, name) in SECTIONS {
            let held = envoy.holds(section)?.into_iter().filter_map(|entry| entry.pointer(path).cloned());
            state.extend(held.map(|resource| (format!("Envoy's {section} {}", resource[name]), resource)));
        }
        Ok(state)
    }
}
