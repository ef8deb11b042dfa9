//! Stands in for a kubelet: runs a managed Envoy or Traefik as its Deployment says, on a loopback address of its own.

use std::net::{Ipv4Addr, SocketAddr};
use std::process::Command;
use std::sync::atomic::{AtomicU8, Ordering};

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use crate::{Api, Process, Ref, Scratch, eventually, http, program};

pub struct Pod {
    pub process: Process,
    pub address: Ipv4Addr,
    container: Value,
    api: Api,
    slice: Ref,
    service: String,
    _scratch: Scratch,
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

impl Pod {
    /// Waits for the Deployment, starts its container, and waits for the liveness probe. No EndpointSlice lists the pod
    /// yet.
    pub fn start(api: &Api, namespace: &str, name: &str) -> Result<Self> {
        let mut deployment = eventually("the Deployment", || api.get(&Ref::new("Deployment", namespace, name)))?;
        let (template, scratch) = (deployment["spec"]["template"].take(), Scratch::new()?);
        let container = template["spec"]["containers"][0].clone();
        // The testbed's settings allow only addresses that end in 1. The process id keeps concurrent testbeds apart.
        static PODS: AtomicU8 = AtomicU8::new(0);
        let address = Ipv4Addr::new(127, 1 + (std::process::id() % 63) as u8, PODS.fetch_add(1, Ordering::Relaxed), 1);
        let (mount, folder) =
            (text(&container["volumeMounts"][0]["mountPath"]), scratch.path("").display().to_string());
        let secret = api.get(&Ref::new("Secret", namespace, name))?;
        for (file, content) in secret["data"].as_object().context("the Secret is empty")? {
            scratch.write(file, STANDARD.decode(text(content))?)?;
        }
        let token = std::fs::read_to_string(scratch.path("token"))?;
        // All pods share this machine's ports and abstract sockets.
        let local = |argument: &Value| {
            let argument = text(argument).replace(mount, &folder).replace("$(TOKEN)", &token);
            let argument = argument.replace(".address=:", &format!(".address={address}:"));
            argument.replace("\"0.0.0.0\"", &format!("\"{address}\"")).replace("@troupe-", &format!("@{address}-"))
        };
        scratch.write("config.yaml", local(&template["metadata"]["annotations"]["troupe.dev/config"]))?;
        let engine = text(&container["name"]);
        let mut command = Command::new(program(engine)?);
        command.args(container["args"].as_array().into_iter().flatten().map(local)).current_dir(&folder);
        command.args(["--concurrency", "1"].into_iter().filter(|_| engine == "envoy"));
        let process = Process::start(&mut command, scratch.path("proxy.log"))?;

        let slice = Ref::new("EndpointSlice", namespace, &format!("{name}-{address}"));
        let mut pod =
            Self { process, address, container, api: api.clone(), slice, service: name.into(), _scratch: scratch };
        let alive = pod.probe("livenessProbe")?;
        pod.process.wait_until_up(|| Ok(http().get(&alive).send()?.error_for_status().map(drop)?))?;
        Ok(pod)
    }

    pub fn ports(&self) -> impl Iterator<Item = (&str, SocketAddr)> {
        let ports = self.container["ports"].as_array().into_iter().flatten();
        ports.filter_map(|port| {
            Some((text(&port["name"]), (self.address, port["containerPort"].as_u64()?.try_into().ok()?).into()))
        })
    }

    pub fn port(&self, name: &str) -> Result<SocketAddr> {
        self.ports()
            .find_map(|(port_name, address)| (port_name == name).then_some(address))
            .with_context(|| format!("it has no port {name}"))
    }

    /// Calls the container's preStop hook, and returns when that does.
    pub fn pre_stop(&self) -> Result<()> {
        Ok(http().get(self.probe("lifecycle/preStop")?).send()?.error_for_status().map(drop)?)
    }

    fn probe(&self, path: &str) -> Result<String> {
        let get = self.container.pointer(&format!("/{path}/httpGet")).with_context(|| format!("it has no {path}"))?;
        Ok(format!("http://{}{}", self.port(text(&get["port"]))?, text(&get["path"])))
    }

    pub fn is_ready(&self) -> Result<bool> {
        Ok(http().get(self.probe("readinessProbe")?).send()?.status().is_success())
    }

    /// Lists the pod in an EndpointSlice of its Service.
    pub fn publish(&self, ready: bool) -> Result<()> {
        let ports = self.container["ports"].as_array().into_iter().flatten();
        let ports = ports
            .map(|port| json!({"name": port["name"], "port": port["containerPort"], "protocol": port["protocol"]}));
        let slice = json!({
            "metadata": {"labels": {"kubernetes.io/service-name": self.service}},
            "addressType": "FQDN",
            "ports": ports.collect::<Value>(),
            "endpoints": [{"addresses": [self.address], "conditions": {"ready": ready}}],
        });
        self.api.apply(&self.slice.manifest(slice)).map(drop)
    }

    /// Lists the pod as unready until its readiness probe succeeds, and then as ready.
    pub fn wait_until_ready(self) -> Result<Self> {
        self.publish(false)?;
        let ready = eventually("the pod to be configured", || {
            ensure!(self.is_ready()?, "it is not ready");
            Ok(())
        });
        ready.with_context(|| self.process.log_tail())?;
        self.publish(true)?;
        Ok(self)
    }
}

impl Drop for Pod {
    fn drop(&mut self) {
        let _ = self.api.delete(&self.slice);
    }
}
