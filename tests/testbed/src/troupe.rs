//! The operator, as a process.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::{Cluster, Collector, Port, Process, eventually, http, until};

/// The settings that a replica has unless a test gives it `--config`.
pub const SETTINGS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/settings.yaml");

/// Builds troupe in the profile of the running program, and returns its path.
pub fn build_troupe() -> Result<PathBuf> {
    let path = std::env::current_exe()?.with_file_name("troupe");
    // Outside cargo, troupe is expected to have been built beside this program.
    let Some(cargo) = std::env::var_os("CARGO") else { return Ok(path) };
    let mut build = Command::new(cargo);
    build.args(["build", "--bin", "troupe"]).args((!cfg!(debug_assertions)).then_some("--release"));
    ensure!(without_cargo_env(&mut build).status()?.success(), "cannot build troupe");
    Ok(path)
}

/// Removes the variables that `cargo run` set for this program. Build scripts watch them, and would all run again.
pub fn without_cargo_env(command: &mut Command) -> &mut Command {
    for (name, _) in std::env::vars_os() {
        if name.to_str().is_some_and(|name| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_")) {
            command.env_remove(name);
        }
    }
    command
}

/// A builder for a troupe process.
pub struct Launch<'a> {
    cluster: &'a Cluster,
    command: Command,
    user: String,
    relay: Option<String>,
    token: Option<String>,
    registers_webhooks: bool,
    port: Option<Port>,
}

pub struct Troupe {
    pub process: Process,
    pub user: String,
    pub port: Port,
    pub webhooks: Port,
}

impl<'a> Launch<'a> {
    pub fn new(binary: &Path, cluster: &'a Cluster) -> Self {
        let mut command = Command::new(binary);
        command.arg("run").env_clear().env("TROUPE_CONFIG", SETTINGS);
        command
            .env("TROUPE_XDS_ADDR", cluster.xds.to_string())
            .env("TROUPE_XDS_URL", format!("https://{}", cluster.xds));
        Self {
            cluster,
            command,
            user: cluster.new_operator(),
            relay: None,
            token: None,
            registers_webhooks: false,
            port: None,
        }
    }

    pub fn args(mut self, arguments: &[&str]) -> Self {
        self.command.args(arguments);
        self
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.command.env(name, value);
        self
    }

    /// Runs with troupe's defaults, in place of [`SETTINGS`].
    pub fn without_settings(mut self) -> Self {
        self.command.env_remove("TROUPE_CONFIG");
        self
    }

    pub fn user(self, user: &str) -> Self {
        Self { user: user.into(), ..self }
    }

    /// Runs as a service account.
    pub fn token(self, token: &str) -> Self {
        Self { token: Some(token.into()), ..self }
    }

    /// Makes the replica register its webhooks with the API server once it leads.
    pub fn with_webhooks(self) -> Self {
        Self { registers_webhooks: true, ..self }
    }

    /// Serves probes and metrics where a replica that has stopped did.
    pub fn on_port(self, port: Port) -> Self {
        Self { port: Some(port), ..self }
    }

    pub fn through(self, relay: String) -> Self {
        Self { relay: Some(relay), ..self }
    }

    /// Uses a Lease that expires soon enough for a test to wait for that.
    pub fn short_lease(self) -> Self {
        self.args(&["--lease-duration=4s", "--renew-deadline=2500ms", "--retry-period=250ms"])
    }

    /// Uses a Lease that is neither polled nor expires during a test.
    pub fn long_lease(self) -> Self {
        self.args(&["--lease-duration=1h", "--renew-deadline=50m", "--retry-period=20m"])
    }

    /// Exports traces to a collector. `protocol` is `grpc` or `http/protobuf`.
    pub fn traced(self, collector: &Collector, protocol: &str) -> Self {
        self.env("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url())
            .env("OTEL_EXPORTER_OTLP_PROTOCOL", protocol)
            .env("OTEL_BSP_SCHEDULE_DELAY", "100")
    }

    pub fn spawn(mut self) -> Result<Troupe> {
        let port = self.port.take().map_or_else(Port::reserve, Ok)?;
        let (webhooks, kubeconfig) = (Port::reserve()?, self.kubeconfig()?);
        self.command.arg("--kubeconfig").arg(kubeconfig);
        self.command.arg(format!("--webhook-addr={webhooks}"));
        self.command.args(self.registers_webhooks.then(|| format!("--webhook-url=https://{webhooks}")));
        self.command.args([format!("--probe-addr={port}"), format!("--metrics-addr={port}")]);
        let log = format!("{}-{}.log", self.user, port.number);
        Ok(Troupe { process: self.cluster.start_client(&mut self.command, &log)?, user: self.user, port, webhooks })
    }

    /// Starts `troupe as`. `arguments` builds the command line from the probe port and the webhook port.
    pub fn spawn_as(self, arguments: impl FnOnce(&Port, &Port) -> Result<Vec<String>>) -> Result<Troupe> {
        let (port, webhooks) = (Port::reserve()?, Port::reserve()?);
        let mut command = Command::new(self.command.get_program());
        command.env_clear().envs(self.command.get_envs().filter_map(|(name, value)| Some((name, value?))));
        command.arg("as").args(arguments(&port, &webhooks)?).env("KUBECONFIG", self.kubeconfig()?);
        let log = format!("{}-{}.log", self.user, port.number);
        Ok(Troupe { process: self.cluster.start_client(&mut command, &log)?, user: self.user, port, webhooks })
    }

    fn kubeconfig(&self) -> Result<PathBuf> {
        match &self.token {
            Some(token) => self.cluster.kubeconfig_with(&self.user, token, self.relay.as_deref()),
            None => self.cluster.kubeconfig(&self.user, self.relay.as_deref()),
        }
    }

    /// Starts the replica, and waits until it is ready.
    pub fn start(self) -> Result<Troupe> {
        let mut troupe = self.spawn()?;
        troupe.wait_until_ready()?;
        Ok(troupe)
    }

    /// Starts the replica, and waits until it is the leader.
    pub fn lead(self) -> Result<Troupe> {
        let troupe = self.start()?;
        troupe.wait_to_lead()?;
        Ok(troupe)
    }
}

impl Troupe {
    pub fn wait_until_ready(&mut self) -> Result<()> {
        let url = format!("{}/readyz", self.port.url());
        self.process.wait_until_up(|| Ok(http().get(&url).send()?.error_for_status().map(drop)?))
    }

    /// A probe's status and body.
    pub fn probe(&self, path: &str) -> Result<String> {
        let response = http().get(format!("{}{path}", self.port.url())).send()?;
        Ok(format!("{} {}", response.status().as_u16(), response.text()?.trim_end()))
    }

    pub fn metrics(&self) -> Result<String> {
        Ok(http().get(format!("{}/metrics", self.port.url())).send()?.error_for_status()?.text()?)
    }

    /// The sum of a metric's series whose labels contain `labels`.
    pub fn metric(&self, name: &str, labels: &str) -> Result<f64> {
        Ok(sum(&self.metrics()?, name, labels))
    }

    pub fn wait_to_lead(&self) -> Result<()> {
        until("a leader", 1.0, || self.metric("troupe_leader", ""))
    }

    /// Waits until troupe's queues are empty, and it has done no work for longer than a proxy poll or a paced status
    /// write. A gauge could not replace that wait, because a change may still be on its way to troupe.
    pub fn wait_until_idle(&self) -> Result<()> {
        const PENDING: [&str; 2] = ["queue_depth", "status_queue_depth"];
        const DONE: [&str; 3] = ["reconciles_total", "writes_total", "pushes_total"];
        let work_done = || {
            let metrics = self.metrics()?;
            let value = |name| sum(&metrics, &format!("troupe_{name}"), "");
            ensure!(PENDING.map(value) == [0.0; 2], "{PENDING:?} are {:?}", PENDING.map(value));
            Ok(DONE.map(value))
        };
        eventually("troupe to become idle", || {
            let before = work_done()?;
            std::thread::sleep(Duration::from_millis(700));
            ensure!(work_done()? == before, "it is still working");
            Ok(())
        })
    }

    /// Sends SIGTERM, and checks that troupe exits with 0.
    pub fn stop(&mut self) -> Result<()> {
        self.process.terminate()?;
        let status = self.process.wait()?;
        ensure!(status.success(), "troupe ended with {status}:\n{}", self.process.log_tail());
        Ok(())
    }
}

/// Sums the series of this name whose labels contain `labels`. A match that ends inside a word does not count.
pub fn sum(metrics: &str, name: &str, labels: &str) -> f64 {
    let series = metrics.lines().filter_map(|line| line.strip_prefix(name)).filter(|rest| rest.starts_with(['{', ' ']));
    series
        .filter(|rest| {
            labels.is_empty() || rest.split(labels).skip(1).any(|after| !after.starts_with(char::is_alphanumeric))
        })
        .filter_map(|rest| rest.rsplit(' ').next()?.parse::<f64>().ok())
        .fold(0.0, |sum, value| sum + value)
}
