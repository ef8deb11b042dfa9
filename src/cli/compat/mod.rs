//! `troupe as`: the command lines, Leases, ports and metrics of the operators that troupe replaces.

mod apisix;
mod app_routing;
mod cloud_sql;
mod go_flags;
mod metrics;
mod secure_metrics;
mod template;
mod zap;

use clap::Subcommand;

use crate::manager::RunOptions;
pub use go_flags::normalize_go_flags;

#[derive(Subcommand)]
pub enum ReplacedOperator {
    /// Run the gateway module in place of apisix-ingress-controller 2.2
    ApisixIngressController(apisix::Arguments),
    /// Run the cloud-sql module in place of cloud-sql-proxy-operator 1.8
    #[command(args_override_self = true)]
    CloudSqlProxyOperator(cloud_sql::Arguments),
    /// Run the app-routing module in place of aks-app-routing-operator 0.2
    #[command(args_override_self = true)]
    AksAppRoutingOperator(Box<app_routing::Arguments>),
}

impl ReplacedOperator {
    /// The options that the replaced operator's arguments stand for. `None` if they only asked for the version, which
    /// is printed here.
    pub fn run_options(self) -> anyhow::Result<Option<RunOptions>> {
        match self {
            Self::ApisixIngressController(arguments) => arguments.run_options(),
            Self::CloudSqlProxyOperator(arguments) => arguments.run_options().map(Some),
            Self::AksAppRoutingOperator(arguments) => arguments.run_options().map(Some),
        }
    }
}
