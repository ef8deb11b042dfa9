//! The flags of the commands for leaving ingress-nginx. Doc comments on their fields become `--help`.

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Subcommand, ValueEnum};

use super::settings::{Base, ReportFormat};
use crate::cli::values::{ProxyAddress, object_name, proxy_address};

#[derive(Subcommand)]
pub enum Migrate {
    /// Say for each host whether troupe would serve it as ingress-nginx does, and print the chart's values
    IngressNginx(MigrateNginx),
}

#[derive(Args)]
#[command(after_help = "Exits with 3 if something needs a person, and with 1 for an error.

Examples:
  troupe migrate ingress-nginx
  troupe migrate ingress-nginx -o values > values.yaml
  troupe migrate ingress-nginx --to-gateway-api > routes.yaml
  helm template shop ./shop | troupe migrate ingress-nginx -n shop -f -")]
pub struct MigrateNginx {
    #[command(flatten)]
    pub input: NginxInput,
    /// Print Gateway API's objects for the Ingresses, and on standard error the requests that those would change
    #[arg(long, env = "TROUPE_TO_GATEWAY_API")]
    pub to_gateway_api: bool,
    /// The form of the verdicts
    #[arg(short, long, env = "TROUPE_OUTPUT", value_name = "FORMAT", default_value = "text")]
    pub output: MigrateOutput,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum MigrateOutput {
    Text,
    Json,
    /// Only the chart's values
    Values,
}

/// Where the Ingresses and their controllers are.
#[derive(Args)]
pub struct NginxInput {
    /// Files or folders of YAML or JSON; - for standard input [default: the live cluster, which is only read]
    #[arg(short, long, env = "TROUPE_FILENAME", value_name = "PATH", num_args = 1..)]
    pub filename: Vec<PathBuf>,
    /// For objects that name no namespace
    #[arg(short = 'n', long, env = "TROUPE_DEFAULT_NAMESPACE", value_name = "NAMESPACE", value_parser = object_name)]
    #[arg(default_value = "default")]
    pub default_namespace: String,
    /// Where troupe runs, or will run
    #[arg(long, env = "TROUPE_NAMESPACE", value_parser = object_name, default_value = "troupe-system")]
    pub namespace: String,
    /// The operator's Lease, which is named after its Helm release
    #[arg(long, env = "TROUPE_LEASE_NAME", value_name = "NAME", value_parser = object_name, default_value = crate::util::NAME)]
    pub lease_name: String,
    #[command(flatten)]
    pub base: Base,
    /// The kubeconfig [default: the one kubectl uses]
    #[arg(long, env = "TROUPE_KUBECONFIG", value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
}

#[derive(Args)]
#[command(after_help = "Exits with 0 if the proxies answer alike, with 1 if they do not, and with 2 for an error.

Examples:
  troupe compare --old 192.0.2.10 --new 192.0.2.20
  troupe compare --old localhost:8080,8443 --new localhost:9080,9443 --host shop.example.com --access-log access.log")]
pub struct Compare {
    /// The proxy that serves today: HOST for ports 80 and 443, HOST:HTTP,HTTPS for others, or HOST:HTTP for no HTTPS
    #[arg(long, env = "TROUPE_OLD", value_name = "ADDRESS", value_parser = proxy_address)]
    pub old: ProxyAddress,
    /// The proxy that is to take its place
    #[arg(long, env = "TROUPE_NEW", value_name = "ADDRESS", value_parser = proxy_address)]
    pub new: ProxyAddress,
    /// Only the Ingresses of this class
    #[arg(long, env = "TROUPE_CLASS", value_name = "NAME")]
    pub class: Option<String>,
    /// Only these hosts, separated by commas
    #[arg(long, env = "TROUPE_HOST", value_name = "HOSTS", value_delimiter = ',', value_parser = object_name)]
    pub host: Vec<String>,
    /// Send the requests of this log, in place of those that follow from the Ingresses; - for standard input
    #[arg(long, env = "TROUPE_ACCESS_LOG", value_name = "FILE")]
    pub access_log: Option<PathBuf>,
    /// The methods that may be sent, separated by commas. No request has a body
    #[arg(long, env = "TROUPE_METHODS", value_delimiter = ',', default_value = "GET,HEAD,OPTIONS")]
    pub methods: Vec<http::Method>,
    /// The most requests a second, for each proxy
    #[arg(long, env = "TROUPE_RATE", value_name = "NUMBER", default_value = "10")]
    pub rate: NonZeroU32,
    /// How long to wait for each answer
    #[arg(long, env = "TROUPE_TIMEOUT", value_name = "TIME", value_parser = humantime::parse_duration, default_value = "10s")]
    pub timeout: Duration,
    /// The form of the result
    #[arg(short, long, env = "TROUPE_OUTPUT", value_name = "FORMAT", default_value = "text")]
    pub output: ReportFormat,
    #[command(flatten)]
    pub input: NginxInput,
}
