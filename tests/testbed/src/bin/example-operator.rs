//! The runtime's example operator, with troupe's flags, so that the fault harness can test how the runtime applies and
//! prunes owned objects.

#[path = "../../../../actors/examples/mirror.rs"]
#[expect(dead_code, reason = "the example's own `main` takes no flags")]
mod mirror;

use std::net::SocketAddr;
use std::path::PathBuf;

use clap::Parser;
use humantime::Duration;
use troupe_actors::{LeaseTiming, Operator, Settings};
use troupe_observability::{Options, Telemetry};

#[derive(Parser)]
enum Command {
    Run {
        #[arg(long)]
        kubeconfig: PathBuf,
        #[arg(long)]
        probe_addr: SocketAddr,
        #[arg(long)]
        metrics_addr: SocketAddr,
        /// Unused, but the testbed passes this flag to every operator.
        #[arg(long)]
        webhook_addr: SocketAddr,
        #[arg(long)]
        lease_duration: Duration,
        #[arg(long)]
        renew_deadline: Duration,
        #[arg(long)]
        retry_period: Duration,
    },
}

fn main() -> anyhow::Result<()> {
    let Command::Run { kubeconfig, probe_addr, metrics_addr, lease_duration, renew_deadline, retry_period, .. } =
        Command::parse();
    let (mut settings, mut options) = (Settings::default(), Options::new("example-operator", "0"));
    settings.kubeconfig = Some(kubeconfig);
    settings.lease_timing = LeaseTiming::new(*lease_duration, *renew_deadline, *retry_period)?;
    (options.probe_address, options.metrics_address) = (Some(probe_addr), Some(metrics_addr));
    let _telemetry = Telemetry::start(&options, &settings.health)?;
    Ok(Operator::new("mirror").reconciler(mirror::Mirror).run(settings)?)
}
