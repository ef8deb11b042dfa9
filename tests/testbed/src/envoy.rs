//! An Envoy that its user runs, from the file that `troupe bootstrap` prints or from one that is written by hand.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::{Api, Cluster, Port, Process, Scratch, http, output, program};

pub struct Envoy {
    pub process: Process,
    pub probes: Port,
    pub bootstrap: Value,
    scratch: Scratch,
}

impl Envoy {
    /// Runs `troupe bootstrap` for the DataPlane `namespace/name`, with more `flags`, and starts an Envoy on loopback.
    pub fn start(troupe: &Path, cluster: &Cluster, data_plane: [&str; 2], flags: &[&str]) -> Result<Self> {
        Self::start_edited(troupe, cluster, data_plane, flags, |file| file)
    }

    /// As [`start`](Self::start), with the file's text changed by `edit`.
    pub fn start_edited(
        troupe: &Path,
        cluster: &Cluster,
        [namespace, name]: [&str; 2],
        flags: &[&str],
        edit: impl FnOnce(String) -> String,
    ) -> Result<Self> {
        let (scratch, probes, mut command) = (Scratch::new()?, Port::reserve()?, Command::new(troupe));
        command.env_clear().env("KUBECONFIG", cluster.kubeconfig("admin", None)?);
        command.args(["bootstrap", name, "-n", namespace, "--timeout=2m", &format!("--envoy-probe-addr={probes}")]);
        command.env("TROUPE_LISTEN_ADDRESS", "127.0.0.1").args(flags);
        let file = edit(output(&mut command)?.replace("/tmp/", &scratch.path("").display().to_string()));
        Self::start_in(scratch, probes, serde_json::from_str(&file)?)
    }

    /// Starts an Envoy from any file. Nothing serves its `probes`.
    pub fn with_bootstrap(bootstrap: Value) -> Result<Self> {
        Self::start_in(Scratch::new()?, Port::reserve()?, bootstrap)
    }

    fn start_in(scratch: Scratch, probes: Port, bootstrap: Value) -> Result<Self> {
        scratch.write("envoy.json", bootstrap.to_string())?;
        Ok(Self { process: spawn(&scratch)?, probes, bootstrap, scratch })
    }

    pub fn restart(&mut self) -> Result<()> {
        self.process.kill();
        self.process = spawn(&self.scratch)?;
        Ok(())
    }

    pub fn is_ready(&self) -> bool {
        http().get(format!("{}/ready", self.probes.url())).send().is_ok_and(|answer| answer.status().is_success())
    }

    /// Waits until Envoy has a whole configuration.
    pub fn wait_until_ready(&mut self) -> Result<()> {
        let url = format!("{}/ready", self.probes.url());
        self.process.wait_until_up(|| Ok(http().get(&url).send()?.error_for_status().map(drop)?))
    }

    pub fn metrics(&self) -> Result<String> {
        Ok(http().get(format!("{}/metrics", self.probes.url())).send()?.error_for_status()?.text()?)
    }

    /// What Envoy holds in one section of its configuration dump, such as `dynamic_route_configs`.
    pub fn holds(&self, section: &str) -> Result<Vec<Value>> {
        let socket = self.bootstrap["admin"]["address"]["pipe"]["path"].as_str().context("it has no admin socket")?;
        let admin = Api::over_socket(Path::new(socket))?;
        let dump: Value = admin.read(&format!("/config_dump?include_eds&resource={section}"))?.json()?;
        Ok(dump["configs"].as_array().cloned().unwrap_or_default())
    }
}

fn spawn(scratch: &Scratch) -> Result<Process> {
    let mut envoy = Command::new(program("envoy")?);
    envoy.args("--concurrency 1 --disable-hot-restart --log-level warn --file-flush-interval-msec 100".split(' '));
    envoy.args(["--drain-strategy", "immediate"]);
    Process::start(envoy.arg("-c").arg(scratch.path("envoy.json")), scratch.path("envoy.log"))
}
