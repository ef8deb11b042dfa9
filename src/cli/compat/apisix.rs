//! apisix-ingress-controller's flags and configuration file.

use std::net::{Ipv6Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::anyhow;
use clap::{Args, Subcommand};
use serde::Deserialize;
use serde_json::{Map, Value as Json, json};
use troupe_actors::{LeaseTiming, Resource};

use super::zap::log_level;
use super::{metrics, secure_metrics, template};
use crate::api::backend_tls::BackendTlsPolicy;
use crate::api::listener_set::ListenerSet;
use crate::api::parse_duration;
use crate::api::route_policy::RoutePolicy;
use crate::cli::values;
use crate::config::{self, Invalid};
use crate::gateway::DataPlane;
use crate::manager::RunOptions;
use crate::module::ModuleName;
use crate::util::VERSION;
use crate::util::json::merged;
use crate::webhook::Mounted;

#[derive(Args)]
pub struct Arguments {
    /// Its configuration file. With one, the other flags have no effect
    #[arg(short, long, value_name = "FILE")]
    config_path: Option<PathBuf>,
    /// The least severe level to log
    #[arg(long, value_name = "LEVEL")]
    log_level: Option<String>,
    /// Which GatewayClasses and IngressClasses are troupe's
    #[arg(long, value_name = "NAME")]
    controller_name: Option<String>,
    /// Where to serve /healthz and /readyz
    #[arg(long, value_name = "ADDR", default_value = ":8081")]
    health_probe_bind_address: String,
    /// Where to serve /metrics; 0 for nowhere
    #[arg(long, value_name = "ADDR", default_value = "0")]
    metrics_bind_address: String,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Print the version
    Version {
        /// Has no effect
        #[arg(long)]
        long: bool,
    },
}

/// The configuration file. As in Go, a null or an empty section is the same as an absent one.
#[derive(Default, Deserialize)]
struct File {
    log_level: Option<String>,
    leader_election_id: Option<String>,
    leader_election: Option<Election>,
    metrics_addr: Option<Json>,
    secure_metrics: Option<bool>,
    probe_addr: Option<Json>,
    enable_server: Option<bool>,
    webhook: Option<Webhook>,
}

#[derive(Default, Deserialize)]
struct Election {
    lease_duration: Option<Json>,
    renew_deadline: Option<Json>,
    retry_period: Option<Json>,
    disable: Option<bool>,
}

#[derive(Deserialize)]
struct Webhook {
    enable: Option<bool>,
    port: Option<u16>,
    tls_cert_dir: Option<PathBuf>,
    tls_cert_file: Option<String>,
    tls_key_file: Option<String>,
}

/// The keys that get no warning: those of [`File`], and those that troupe does not need.
const KNOWN: [&str; 13] = [
    "log_level",
    "leader_election_id",
    "leader_election",
    "metrics_addr",
    "secure_metrics",
    "probe_addr",
    "enable_server",
    "webhook",
    "server_addr",
    "enable_http2",
    "exec_adc_timeout",
    "listener_port_match_mode",
    "provider",
];

impl Arguments {
    pub fn run_options(self) -> anyhow::Result<Option<RunOptions>> {
        if self.command.is_some() {
            println!("troupe {VERSION}, in place of apisix-ingress-controller 2.2");
            return Ok(None);
        }
        let options = match &self.config_path {
            Some(path) => read(path).map_err(|why| anyhow!("cannot use the settings in {}: {why}", path.display()))?,
            None => run_options(&json!({
                "log_level": self.log_level,
                "controller_name": self.controller_name,
                "probe_addr": self.health_probe_bind_address,
                "metrics_addr": self.metrics_bind_address,
            }))
            .map_err(|invalid| anyhow!("cannot use the flag for {}: {}", invalid.path.join("."), invalid.message))?,
        };
        metrics::as_controller_runtime(options.settings.lease_name.clone().unwrap_or_default());
        metrics::as_apisix_ingress_controller();
        Ok(Some(options))
    }
}

/// Reads the configuration file, which may be YAML or JSON.
fn read(path: &Path) -> Result<RunOptions, String> {
    let text = template::expand(&config::read_text(path)?, |name| std::env::var(name).ok())?;
    run_options(&config::parse_yaml(&text)?)
        .map_err(|Invalid { path, message }| config::at_line(&text, &path, format!("{}: {message}", path.join("."))))
}

fn run_options(document: &Json) -> Result<RunOptions, Invalid> {
    let mut rest = match document {
        Json::Null => Map::new(),
        other => other.as_object().cloned().ok_or_else(|| invalid("the document", "expected a map".into()))?,
    };
    let file: File = config::decode(rest.clone().into())?;
    rest.retain(|name, value| !KNOWN.contains(&name.as_str()) && !value.is_null());

    let mut options = RunOptions::new(vec![ModuleName::Gateway]);
    let (base, unknown) = config::from_flat(rest)?;
    options.base = merged(base, json!({"gateway": {"disableManagedProxies": true}}));
    options.optional = vec![DataPlane::KIND, ListenerSet::KIND, BackendTlsPolicy::KIND, RoutePolicy::KIND];
    options.warnings.extend(unknown.iter().map(|name| format!("the setting {name} is not known, and has no effect")));
    if file.enable_server == Some(true) {
        options.warnings.push("enable_server has no effect: troupe serves no debug pages".into());
    }

    let RunOptions { settings, telemetry, .. } = &mut options;
    telemetry.log_level = log_level(&file.log_level.unwrap_or_default()).map_err(|why| invalid("log_level", why))?;
    telemetry.probe_address = address("probe_addr", file.probe_addr, "0", ":8081")?;
    telemetry.metrics_address = address("metrics_addr", file.metrics_addr, ":8080", ":8080")?;

    let lease = file.leader_election_id.unwrap_or("apisix-ingress-gateway-leader".into());
    settings.lease_name = Some(values::object_name(&lease).map_err(|why| invalid("leader_election_id", why.into()))?);
    settings.namespace =
        Some(std::env::var("POD_NAMESPACE").ok().filter(|name| !name.is_empty()).unwrap_or("default".into()));
    let election = file.leader_election.unwrap_or_default();
    settings.skips_election = election.disable == Some(true);
    let timing = LeaseTiming::new(
        duration("lease_duration", election.lease_duration, 30)?,
        duration("renew_deadline", election.renew_deadline, 20)?,
        duration("retry_period", election.retry_period, 2)?,
    );
    settings.lease_timing = timing.map_err(|error| invalid("leader_election", error.to_string()))?;

    if let Some(webhook) = file.webhook.filter(|webhook| webhook.enable == Some(true)) {
        options.webhook_address =
            Some((Ipv6Addr::UNSPECIFIED, webhook.port.filter(|port| *port != 0).unwrap_or(9443)).into());
        options.mounted = Some(Mounted {
            folder: webhook.tls_cert_dir.unwrap_or("/certs".into()),
            chain: webhook.tls_cert_file.unwrap_or("tls.crt".into()),
            key: webhook.tls_key_file.unwrap_or("tls.key".into()),
        });
    }
    options.serve_metrics = (file.secure_metrics == Some(true)).then_some(secure_metrics::serve);
    Ok(options)
}

fn invalid(path: &str, message: String) -> Invalid {
    Invalid { path: path.split('.').map(String::from).collect(), message }
}

fn address(name: &str, value: Option<Json>, if_empty: &str, default: &str) -> Result<Option<SocketAddr>, Invalid> {
    let text = value.map_or(default.into(), |value| value.as_str().map_or(value.to_string(), String::from));
    let parsed = values::address(if text.is_empty() { if_empty } else { &text });
    parsed.map(|address| address.0).map_err(|why| invalid(name, why.into()))
}

/// Reads one of the `leader_election` durations. As in Go, a bare number is in nanoseconds.
fn duration(name: &str, value: Option<Json>, default_seconds: u64) -> Result<Duration, Invalid> {
    let Some(value) = value else { return Ok(Duration::from_secs(default_seconds)) };
    let text = value.as_str().and_then(parse_duration);
    let parsed = value.as_u64().map(Duration::from_nanos).or(text);
    parsed.ok_or_else(|| invalid(&format!("leader_election.{name}"), "expected a duration, such as 30s".into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_empty_file_has_that_controllers_defaults() {
        for document in [Json::Null, json!({"webhook": null, "leader_election": {}, "provider": {"type": "apisix"}})] {
            let RunOptions { settings, telemetry, webhook_address, warnings, serve_metrics, .. } =
                run_options(&document).unwrap();
            let seconds = Duration::from_secs;
            assert_eq!(settings.lease_timing, LeaseTiming::new(seconds(30), seconds(20), seconds(2)).unwrap());
            assert_eq!(settings.lease_name.as_deref(), Some("apisix-ingress-gateway-leader"));
            let ports = [telemetry.metrics_address, telemetry.probe_address, webhook_address]
                .map(|address| Some(address?.port()));
            assert_eq!((ports, serve_metrics.is_some(), warnings.len()), ([Some(8080), Some(8081), None], false, 0));
        }
    }

    #[test]
    fn troupes_own_settings_go_by_their_flat_names_and_others_get_a_warning() {
        let document = json!({"disable_gateway_api": true, "gateway_strict_references": true, "later": {"a": 1}});
        let options = run_options(&document).unwrap();
        assert_eq!(
            options.base,
            json!({"gateway": {"disableGatewayAPI": true, "strictReferences": true, "disableManagedProxies": true}})
        );
        assert_eq!(options.warnings, ["the setting later is not known, and has no effect"]);
    }
}
