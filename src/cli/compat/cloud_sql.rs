//! cloud-sql-proxy-operator's flags.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;

use super::go_flags::boolean;
use super::metrics;
use super::zap::Zap;
use crate::cli::values::{Address, address};
use crate::config;
use crate::manager::RunOptions;
use crate::module::ModuleName;
use crate::webhook::Mounted;

const LEASE: &str = "76941ffa.cloud.google.com";

#[derive(Args)]
pub struct Arguments {
    /// Where to serve /metrics; 0 for nowhere
    #[arg(long, value_name = "ADDR", value_parser = address, default_value = ":8080")]
    metrics_bind_address: Address,
    /// Where to serve /healthz and /readyz
    #[arg(long, value_name = "ADDR", value_parser = address, default_value = ":8081")]
    health_probe_bind_address: Address,
    /// Write only while holding the Lease
    #[arg(long, require_equals = true, value_parser = boolean, value_name = "BOOL")]
    leader_elect: Option<bool>,
    /// The kubeconfig [default: the one kubectl uses, or else the pod's service account]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    #[command(flatten)]
    zap: Zap,
    /// troupe's own: where to serve webhooks
    #[arg(long, value_name = "ADDR", value_parser = address, default_value = ":9443")]
    webhook_addr: Address,
    /// troupe's own: an OperatorConfig document
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

impl Arguments {
    pub fn run_options(self) -> anyhow::Result<RunOptions> {
        let folder = std::env::temp_dir().join("k8s-webhook-server/serving-certs");
        let mut options = RunOptions {
            webhook_address: self.webhook_addr.0,
            // The Service sends reviews here for a while after SIGTERM. Unanswered, they would admit pods with no
            // proxy.
            webhook_drain: Duration::from_secs(5),
            mounted: Some(Mounted { folder, chain: "tls.crt".into(), key: "tls.key".into() }),
            ..RunOptions::new(vec![ModuleName::CloudSql])
        };
        if let Some(path) = &self.config {
            options.base = config::read_file(path)?;
        }
        let RunOptions { settings, telemetry, .. } = &mut options;
        (settings.kubeconfig, settings.lease_name) = (self.kubeconfig, Some(LEASE.into()));
        settings.skips_election = self.leader_elect != Some(true);
        (telemetry.metrics_address, telemetry.probe_address) =
            (self.metrics_bind_address.0, self.health_probe_bind_address.0);
        self.zap.apply(telemetry);
        metrics::as_controller_runtime(LEASE.into());
        Ok(options)
    }
}
