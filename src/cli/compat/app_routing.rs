//! aks-app-routing-operator's flags, of every release.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{anyhow, bail};
use clap::{Arg, ArgMatches, Args, Command, FromArgMatches};
use serde_json::{Map, Value as Json, json};
use troupe_observability::LogFormat;

use super::go_flags::boolean;
use super::metrics;
use crate::api::parse_signed_duration;
use crate::app_routing::MANAGER;
use crate::cli::values::{Address, address};
use crate::config::{self, Invalid};
use crate::manager::RunOptions;
use crate::module::ModuleName;

const LEASE: &str = "aks-app-routing-operator-leader";

#[derive(Args)]
pub struct Arguments {
    /// The kubeconfig [default: the one kubectl uses, or else the pod's service account]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// A file with the bearer token, in place of the kubeconfig's
    #[arg(long, value_name = "FILE", default_value = "")]
    service_account_token_path: String,
    /// Where to serve /metrics; 0 for nowhere
    #[arg(long, value_name = "ADDR", value_parser = address, default_value = ":8081")]
    metrics_addr: Address,
    /// Where to serve /healthz and /readyz
    #[arg(long, value_name = "ADDR", value_parser = address, default_value = ":8080")]
    probe_addr: Address,
    /// Has no effect: troupe has the CRDs in it
    #[arg(long, value_name = "FOLDER")]
    crd: Option<String>,
    /// Has no effect
    #[arg(long, value_name = "NAME")]
    operator_deployment: Option<String>,
    /// Has no effect: troupe caches only what it needs
    #[arg(long, require_equals = true, value_parser = boolean, value_name = "BOOL")]
    disable_expensive_cache: Option<bool>,
    /// The earlier name of --enable-gateway-tls
    #[arg(long, require_equals = true, value_parser = boolean, value_name = "BOOL")]
    enable_gateway: Option<bool>,
    #[command(flatten)]
    settings: Settings,
}

#[derive(Clone, Copy)]
enum FlagType {
    /// Text that must not be empty.
    Required,
    Text,
    Switch,
    Number,
    List,
    Duration,
}

/// The flags that set settings. With `_` for `-`, each has its setting's `v1beta1` name.
const FLAGS: [(&str, FlagType); 32] = [
    ("namespace", FlagType::Required),
    ("registry", FlagType::Required),
    ("msi", FlagType::Required),
    ("tenant-id", FlagType::Required),
    ("location", FlagType::Required),
    ("cluster-uid", FlagType::Required),
    ("cloud", FlagType::Required),
    ("default-controller", FlagType::Text),
    ("disable-ingress-nginx", FlagType::Switch),
    ("enable-dalec-nginx", FlagType::Switch),
    ("enable-internal-logging", FlagType::Switch),
    ("concurrency-watchdog-threshold", FlagType::Number),
    ("concurrency-watchdog-votes", FlagType::Number),
    ("concurrency-watchdog-interval", FlagType::Duration),
    ("disable-keyvault", FlagType::Switch),
    ("allowed-vaults", FlagType::List),
    ("enable-gateway-tls", FlagType::Switch),
    ("enable-workload-identity", FlagType::Switch),
    ("disable-osm", FlagType::Switch),
    ("dns-zone-ids", FlagType::List),
    ("dns-sync-interval", FlagType::Duration),
    ("dns-public-ingress-classes", FlagType::List),
    ("dns-public-excluded-domains", FlagType::List),
    ("external-dns-image", FlagType::Text),
    ("enable-default-domain", FlagType::Switch),
    ("default-domain-server-address", FlagType::Text),
    ("default-domain-cert-cache-ttl", FlagType::Duration),
    ("default-domain-cert-path", FlagType::Text),
    ("default-domain-key-path", FlagType::Text),
    ("default-domain-zone-id", FlagType::Text),
    ("default-domain-client-id", FlagType::Text),
    ("enable-default-domain-gateway", FlagType::Switch),
];

impl FlagType {
    /// Parses a flag's value. Null means the setting's default.
    fn read(self, text: &str) -> Result<Json, &'static str> {
        Ok(match self {
            Self::Text | Self::List if text.is_empty() => Json::Null,
            Self::Required | Self::Text => text.into(),
            Self::Switch => boolean(text)?.into(),
            Self::Number => text.parse::<serde_json::Number>().map_err(|_| "expected a number")?.into(),
            Self::List => text.split(',').map(str::trim).collect(),
            Self::Duration => match parse_signed_duration(text).ok_or("expected a duration, such as 90s or 3m")? {
                parsed if parsed.is_negative() || parsed == Duration::ZERO => Json::Null,
                // The setting does not take every form that Go does, such as `.5s`.
                parsed => format!("{}ns", Duration::from(parsed).as_nanos()).into(),
            },
        })
    }
}

struct Settings(Map<String, Json>);

impl Args for Settings {
    fn augment_args(command: Command) -> Command {
        command.args(FLAGS.map(|(name, flag_type)| {
            let flag =
                Arg::new(name).long(name).value_parser(move |text: &str| flag_type.read(text)).help_heading("Settings");
            if matches!(flag_type, FlagType::Switch) {
                flag.require_equals(true).value_name("BOOL")
            } else {
                flag.value_name("VALUE")
            }
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Settings {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let passed =
            FLAGS.iter().filter_map(|(name, _)| Some((name.replace('-', "_"), matches.get_one::<Json>(name)?.clone())));
        Ok(Self(passed.filter(|(_, value)| !value.is_null()).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|read| *self = read)
    }
}

impl Arguments {
    pub fn run_options(self) -> anyhow::Result<RunOptions> {
        let Settings(mut flat) = self.settings;
        let has_server = flat.contains_key("default_domain_server_address");
        let required = ["msi", "tenant_id", "location", "cluster_uid"]
            .into_iter()
            .chain(has_server.then_some("default_domain_zone_id"));
        if let Some(missing) = required.into_iter().find(|name| !flat.contains_key(*name)) {
            bail!("--{} is required", missing.replace('_', "-"));
        }
        if self.enable_gateway == Some(true) {
            flat.entry("enable_gateway_tls").or_insert(json!(true));
        }
        let flag = |Invalid { path, message }| {
            anyhow!("--{}: {message}", path.first().map_or("", String::as_str).replace('_', "-"))
        };
        let mut options = RunOptions {
            name: MANAGER,
            base: config::from_flat(flat).map_err(flag)?.0,
            ..RunOptions::new(vec![ModuleName::AppRouting])
        };

        let RunOptions { settings, telemetry, .. } = &mut options;
        (settings.namespace, settings.lease_name) = (Some("kube-system".into()), Some(LEASE.into()));
        settings.kubeconfig = self.kubeconfig;
        settings.token_file = Some(self.service_account_token_path).filter(|path| !path.is_empty()).map(PathBuf::from);
        (telemetry.metrics_address, telemetry.probe_address) = (self.metrics_addr.0, self.probe_addr.0);
        telemetry.log_format = LogFormat::Json;
        metrics::as_controller_runtime(LEASE.into());
        metrics::as_aks_app_routing_operator();
        Ok(options)
    }
}
