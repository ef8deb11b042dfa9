//! `troupe run`: turns its flags into the operator's options.

use std::net::Ipv4Addr;

use anyhow::ensure;
use troupe_actors::LeaseTiming;

use super::args::Run;
use crate::gateway::LEADER_ADDRESS;
use crate::manager::{ReplacedLease, RunOptions};

pub fn run_options(arguments: Run) -> anyhow::Result<RunOptions> {
    let mut options = RunOptions {
        webhook_address: arguments.webhook_addr.0,
        webhook_drain: arguments.webhook_drain,
        webhook_service: arguments.webhooks.webhook_service,
        webhook_url: arguments.webhooks.webhook_url,
        ca: arguments.webhook_ca.chosen(),
        xds_address: arguments.xds_addr.0,
        xds_url: arguments.xds_url,
        replaced: arguments.replace,
        trace_prefix: arguments.trace_url.unwrap_or_default(),
        ..RunOptions::new(arguments.modules.each())
    };
    for (position, ReplacedLease { module, lease }) in options.replaced.iter().enumerate() {
        ensure!(options.modules.contains(module), "--replace names {}, which is not among --modules", module.name());
        let is_repeated =
            options.replaced[..position].iter().any(|earlier| earlier.module == *module || earlier.lease == *lease);
        ensure!(!is_repeated, "--replace names {} or the Lease {lease} twice", module.name());
        options.settings.group_leases.push((module.name(), lease.clone()));
    }
    let RunOptions { settings, telemetry, base, .. } = &mut options;
    settings.lease_timing =
        LeaseTiming::new(arguments.lease_duration, arguments.renew_deadline, arguments.retry_period)?;
    settings.lease_name = Some(arguments.lease_name);
    if let Some(mut address) = arguments.xds_addr.0 {
        let pod_ip = arguments.pod_ip.unwrap_or(Ipv4Addr::LOCALHOST.into());
        address.set_ip(if address.ip().is_unspecified() { pod_ip } else { address.ip() });
        settings.lease_annotations.push((LEADER_ADDRESS.into(), address.to_string()));
    }
    settings.namespace = arguments.namespace;
    settings.kubeconfig = arguments.kubeconfig;

    *base = arguments.base.read()?;
    telemetry.log_format = arguments.log_format;
    telemetry.log_level = arguments.log_level;
    telemetry.probe_address = arguments.probe_addr.0;
    telemetry.metrics_address = arguments.metrics_addr.0;
    Ok(options)
}
