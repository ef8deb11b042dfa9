//! The commands and their flags. Doc comments on these types become `--help`.

mod ingress_nginx;
mod manifests;
#[cfg(test)]
mod manual;
mod settings;

use std::net::IpAddr;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Args, CommandFactory, FromArgMatches, Parser};
use reqwest::Url;
use tracing::Level;
use troupe_observability::LogFormat;

use super::compat::{self, ReplacedOperator};
use super::values::{Address, address, header, log_format, object_name, webhook_url, xds_url};
use crate::config::Ca;
use crate::manager::ReplacedLease;
pub use ingress_nginx::{Compare, Migrate, MigrateNginx, MigrateOutput, NginxInput};
pub use manifests::{Diff, DiffOutput, Output, Render};
pub use settings::ReportFormat;
use settings::{Base, Modules};

/// An actor-based Kubernetes operator for a cluster's application edge
#[derive(Parser)]
#[command(name = crate::util::NAME, version)]
pub enum Command {
    /// Run the operator until SIGTERM
    Run(Box<Run>),
    /// Print the CRDs that troupe defines, as YAML
    Crds(Crds),
    /// Show what troupe would make of some manifests, with no cluster
    Render(Box<Render>),
    /// Show which requests some manifests would change, against others or against the cluster
    Diff(Box<Diff>),
    /// Show what `run` would change in a cluster and its proxies, and change nothing
    Plan(Box<Plan>),
    /// Show what a move from another controller would change, and how to make it
    #[command(subcommand)]
    Migrate(Box<Migrate>),
    /// Send the same requests to two proxies, and show where their answers differ
    Compare(Box<Compare>),
    /// Show the Gateways, and every object that has a problem
    Status(Status),
    /// Ask the running leader what is wrong with an object, or what a URL will get
    Explain(Explain),
    /// Print the file that starts an Envoy of your own for a DataPlane. It holds a token
    Bootstrap(Bootstrap),
    /// Print the completions for a shell
    #[command(after_help = "Example:\n  troupe completions bash > ~/.local/share/bash-completion/completions/troupe")]
    Completions { shell: clap_complete::Shell },
    /// Run on the command line, Lease and ports of an operator that troupe replaces
    #[command(subcommand, after_help = "Example:\n  troupe as apisix-ingress-controller -c config.yaml")]
    As(ReplacedOperator),
}

/// Where the API server finds the webhooks.
#[derive(Args, Clone, Default)]
pub struct Webhooks {
    /// The Service in front of the webhooks, on port 443 [default: the Lease's name]
    #[arg(long, env = "TROUPE_WEBHOOK_SERVICE", value_name = "NAME", value_parser = object_name)]
    pub webhook_service: Option<String>,

    /// Register webhooks at this https URL in place of the Service, for running outside the cluster
    #[arg(long, env = "TROUPE_WEBHOOK_URL", value_name = "URL", value_parser = webhook_url)]
    pub webhook_url: Option<Url>,
}

#[derive(Args)]
#[command(after_help = "Example:\n  troupe crds --namespace troupe-system | kubectl apply --server-side -f -")]
pub struct Crds {
    #[command(flatten)]
    pub modules: Modules,

    /// Where troupe runs, which CRDs with a conversion webhook name
    #[arg(long, env = "TROUPE_NAMESPACE", value_parser = object_name, default_value = "troupe-system")]
    pub namespace: String,

    #[command(flatten)]
    pub webhooks: Webhooks,
}

#[derive(Args)]
#[command(after_help = "Exits with 0 if nothing would change, with 2 if something would, and with 1 for an error.

Examples:
  troupe plan --namespace troupe-system
  troupe plan as apisix-ingress-controller -c config.yaml")]
pub struct Plan {
    /// The form of the result
    #[arg(short, long, env = "TROUPE_OUTPUT", value_name = "FORMAT", default_value = "text", global = true)]
    pub output: ReportFormat,

    #[command(flatten)]
    pub run: Run,

    #[command(subcommand)]
    pub replaced: Option<PlanAs>,
}

#[derive(clap::Subcommand)]
pub enum PlanAs {
    /// Plan for the command line of an operator that troupe replaces, in place of the flags of run
    #[command(subcommand)]
    As(ReplacedOperator),
}

#[derive(Args)]
#[command(after_help = "Example:\n  troupe status --all")]
pub struct Status {
    /// Show every Gateway and every problem, and not only the worst of each
    #[arg(long, env = "TROUPE_ALL")]
    pub all: bool,
    /// The kubeconfig [default: the one kubectl uses]
    #[arg(long, env = "TROUPE_KUBECONFIG", value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
}

#[derive(Args)]
#[command(
    after_help = "Examples:\n  troupe explain https://shop.example.com/cart\n  troupe explain httproute/shop/cart"
)]
pub struct Explain {
    /// KIND/NAME, KIND/NAMESPACE/NAME or a URL
    pub subject: String,

    /// Where to ask, and where the object is [default: the kubeconfig's namespace]
    #[arg(short = 'n', long, alias = "namespace", env = "TROUPE_IN_NAMESPACE", value_name = "NAMESPACE", value_parser = object_name)]
    pub in_namespace: Option<String>,

    /// The kubeconfig [default: the one kubectl uses]
    #[arg(long, env = "TROUPE_KUBECONFIG", value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,

    /// For a URL: the request's method
    #[arg(short = 'X', long, env = "TROUPE_METHOD", default_value = "GET")]
    pub method: String,

    /// For a URL: one of the request's headers
    #[arg(short = 'H', long, env = "TROUPE_HEADER", value_name = "NAME: VALUE", value_parser = header)]
    pub header: Vec<String>,

    /// Show troupe's internals too: each reconciler's reads, writes and trace, or each proxy's state
    #[arg(short, long, env = "TROUPE_VERBOSE")]
    pub verbose: bool,

    /// How long to wait for the answer
    #[arg(long, env = "TROUPE_TIMEOUT", value_name = "TIME", value_parser = humantime::parse_duration, default_value = "15s")]
    pub timeout: Duration,
}

#[derive(Args)]
#[command(
    after_help = "Example:\n  troupe bootstrap edge -n shop > envoy.json && envoy -c envoy.json --drain-strategy immediate"
)]
pub struct Bootstrap {
    /// The name of a DataPlane with `engine: Envoy` and `external`
    #[arg(value_parser = object_name)]
    pub dataplane: String,

    /// Where the DataPlane is [default: the kubeconfig's namespace]
    #[arg(short = 'n', long, alias = "namespace", env = "TROUPE_IN_NAMESPACE", value_name = "NAMESPACE", value_parser = object_name)]
    pub in_namespace: Option<String>,

    /// The kubeconfig [default: the one kubectl uses]
    #[arg(long, env = "TROUPE_KUBECONFIG", value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,

    /// The address on which Envoy opens the listeners' ports; :: for IPv4 and IPv6
    #[arg(long, env = "TROUPE_LISTEN_ADDRESS", value_name = "IP", default_value = "0.0.0.0")]
    pub listen_address: IpAddr,

    /// Where Envoy serves /alive, /ready and /metrics; 0 for nowhere
    #[arg(long, env = "TROUPE_ENVOY_PROBE_ADDR", value_name = "ADDR", value_parser = address, default_value = "0")]
    pub envoy_probe_addr: Address,

    /// Make a new token. The last one stays valid until the next rotation
    #[arg(long, env = "TROUPE_ROTATE")]
    pub rotate: bool,

    /// How long to wait for troupe to see a new DataPlane
    #[arg(long, env = "TROUPE_TIMEOUT", value_name = "TIME", value_parser = humantime::parse_duration, default_value = "15s")]
    pub timeout: Duration,
}

#[derive(Args)]
#[command(after_help = "Tracing is set by the standard OTEL_* variables, and is off without an endpoint.

Example:
  troupe run --modules gateway --config settings.yaml")]
pub struct Run {
    /// The kubeconfig [default: the one kubectl uses, or else the pod's service account]
    #[arg(long, env = "TROUPE_KUBECONFIG", value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,

    #[command(flatten)]
    pub modules: Modules,

    /// The operator's own namespace, where its Lease is [default: the kubeconfig's, or the pod's]
    #[arg(long, env = "TROUPE_NAMESPACE", value_parser = object_name)]
    pub namespace: Option<String>,

    #[command(flatten)]
    pub base: Base,

    /// Where to serve /healthz and /readyz; 0 for nowhere
    #[arg(long, env = "TROUPE_PROBE_ADDR", value_name = "ADDR", value_parser = address, default_value = ":8081")]
    pub probe_addr: Address,

    /// Where to serve /metrics; 0 for nowhere
    #[arg(long, env = "TROUPE_METRICS_ADDR", value_name = "ADDR", value_parser = address, default_value = ":8080")]
    pub metrics_addr: Address,

    /// Where to serve webhooks. The port is opened only for a module that has some
    #[arg(long, env = "TROUPE_WEBHOOK_ADDR", value_name = "ADDR", value_parser = address, default_value = ":9443")]
    pub webhook_addr: Address,

    #[command(flatten)]
    pub webhooks: Webhooks,

    /// Who issues the webhooks' certificate
    #[arg(long, env = "TROUPE_WEBHOOK_CA", value_name = "CA", default_value = "auto")]
    pub webhook_ca: CaChoice,

    /// How long to keep answering reviews after SIGTERM, while the Service drops this pod
    #[arg(long, env = "TROUPE_WEBHOOK_DRAIN", value_name = "TIME", value_parser = humantime::parse_duration)]
    #[arg(default_value = "0s")]
    pub webhook_drain: Duration,

    /// Where to serve Envoys their configuration; 0 for nowhere. The port is opened only once a data plane is an Envoy
    #[arg(long, env = "TROUPE_XDS_ADDR", value_name = "ADDR", value_parser = address, default_value = ":18000")]
    pub xds_addr: Address,

    /// Where Envoys find that, as https://HOST:PORT [default: the webhooks' Service, on port 18000]
    #[arg(long, env = "TROUPE_XDS_URL", value_name = "URL", value_parser = xds_url)]
    pub xds_url: Option<Url>,

    /// Where other replicas reach this one, if --xds-addr names no address [default: 127.0.0.1]
    #[arg(long, env = "TROUPE_POD_IP", value_name = "IP")]
    pub pod_ip: Option<IpAddr>,

    /// The Lease that replicas contend for
    #[arg(long, env = "TROUPE_LEASE_NAME", value_name = "NAME", value_parser = object_name, default_value = crate::util::NAME)]
    pub lease_name: String,

    /// Have a module write only while it also holds the Lease of the operator that it replaces
    #[arg(long, env = "TROUPE_REPLACE", value_name = "MODULE=NAMESPACE/LEASE", value_delimiter = ',', value_parser = ReplacedLease::parse)]
    pub replace: Vec<ReplacedLease>,

    /// How long a standby waits for a Lease that has stopped changing
    #[arg(long, env = "TROUPE_LEASE_DURATION", value_name = "TIME", value_parser = humantime::parse_duration)]
    #[arg(default_value = "15s")]
    pub lease_duration: Duration,

    /// How long a leader may write after its last renewal
    #[arg(long, env = "TROUPE_RENEW_DEADLINE", value_name = "TIME", value_parser = humantime::parse_duration)]
    #[arg(default_value = "10s")]
    pub renew_deadline: Duration,

    /// How often a leader renews
    #[arg(long, env = "TROUPE_RETRY_PERIOD", value_name = "TIME", value_parser = humantime::parse_duration)]
    #[arg(default_value = "2s")]
    pub retry_period: Duration,

    /// What `explain` puts before a trace's id, such as http://jaeger.example/trace/
    #[arg(long, env = "TROUPE_TRACE_URL", value_name = "URL")]
    pub trace_url: Option<String>,

    /// The form of log records
    #[arg(long, env = "TROUPE_LOG_FORMAT", value_name = "FORMAT", default_value = "human")]
    #[arg(value_parser = PossibleValuesParser::new(["human", "json"]).map(log_format))]
    pub log_format: LogFormat,

    /// The least severe level to log
    #[arg(long, env = "TROUPE_LOG_LEVEL", value_name = "LEVEL", default_value = "info")]
    #[arg(value_parser = PossibleValuesParser::new(["error", "warn", "info", "debug"]).try_map(|name| name.parse::<Level>()))]
    pub log_level: Level,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum CaChoice {
    /// OLM, OpenShift or cert-manager if that is detected, and otherwise troupe
    Auto,
    /// troupe's own CA
    #[value(name = "self")]
    SelfSigned,
    CertManager,
    Openshift,
    Olm,
}

impl CaChoice {
    pub fn chosen(self) -> Option<Ca> {
        match self {
            Self::Auto => None,
            Self::SelfSigned => Some(Ca::Secret),
            Self::CertManager => Some(Ca::CertManager),
            Self::Openshift => Some(Ca::OpenShift),
            Self::Olm => Some(Ca::Olm),
        }
    }
}

/// Parses the process's arguments. `--help` and `--version` print and exit here, and a usage error is returned as one
/// line.
pub fn parse() -> Result<Command, String> {
    let command = Command::command();
    let matches = command.clone().try_get_matches_from(compat::normalize_go_flags(std::env::args_os(), &command));
    if let Some(flag) = matches.as_ref().ok().and_then(|matches| ignored_flag(&command, matches)) {
        return Err(format!("error: --{flag} has no effect before `as`, where the other operator's arguments count"));
    }
    matches.and_then(|matches| Command::from_arg_matches(&matches)).map_err(|error| {
        if !error.use_stderr() || error.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand {
            error.exit();
        }
        let text = error.to_string();
        let lines = text.lines().take_while(|line| !line.starts_with("Usage:") && !line.starts_with("For more"));
        lines.map(str::trim).filter(|line| !line.is_empty()).collect::<Vec<_>>().join("; ")
    })
}

/// A flag of `run` that was passed before `as` in `plan as`, where it would have no effect.
fn ignored_flag<'a>(command: &'a clap::Command, matches: &ArgMatches) -> Option<&'a str> {
    let plan = matches.subcommand_matches("plan").filter(|plan| plan.subcommand().is_some())?;
    let flags = command.find_subcommand("plan")?.get_arguments();
    let passed = flags.filter(|flag| plan.value_source(flag.get_id().as_str()) == Some(ValueSource::CommandLine));
    passed.filter_map(Arg::get_long).find(|name| !["output", "kubeconfig"].contains(name))
}
