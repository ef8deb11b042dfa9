//! `cargo storm`: troupe beside its peers, in process and on a real API server.

mod all_modules;
mod chart;
mod clients;
mod diff;
mod endpoints;
mod envoy;
mod key_vault;
mod live;
mod pods;
mod report;
mod small;
mod synthetic;
mod waiting;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand, ValueEnum};

use report::Report;

/// Measures troupe beside its peers, on loopback. Prints a table, and writes it as JSON and as an SVG chart
#[derive(Parser)]
#[command(name = "cargo storm")]
struct Arguments {
    /// Which parts to run
    #[arg(long, value_delimiter = ',', default_value = "synthetic,live,traefik,endpoints,envoy,diff,pods,key-vault")]
    parts: Vec<Part>,
    /// Seeds the order of events
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// A few seconds of each part but Traefik's, which fails on a wrong end state or count. Its times mean nothing
    #[arg(long)]
    small: bool,
    /// Where to write storm.json and storm.svg
    #[arg(long, value_name = "FOLDER", default_value = "target/storm")]
    out: PathBuf,
    /// Another Gateway controller, as a shell command that reads $KUBECONFIG
    #[arg(long, value_name = "COMMAND", requires = "peer_controller")]
    peer: Option<String>,
    /// The controllerName of --peer
    #[arg(long, value_name = "NAME", requires = "peer")]
    peer_controller: Option<String>,
    /// A troupe binary, in place of building one
    #[arg(long, value_name = "FILE")]
    troupe: Option<PathBuf>,
    /// Another troupe binary, to compare with in the parts `live` and `endpoints`
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// The sizes of the `envoy` part
    #[arg(long, value_delimiter = ',', value_name = "COUNTS", default_value = "500,5000")]
    #[arg(value_parser = clap::builder::RangedU64ValueParser::<usize>::new().range(200..=100_000))]
    envoy_routes: Vec<usize>,
    /// Envoy Gateway's program, statically linked, to compare with at 5,000 routes. It needs TROUPE_ORACLES
    #[arg(long, value_name = "FILE", requires = "envoy_gateway_crds")]
    envoy_gateway: Option<PathBuf>,
    /// The folder with Envoy Gateway's own CRDs
    #[arg(long, value_name = "FOLDER", requires = "envoy_gateway")]
    envoy_gateway_crds: Option<PathBuf>,
    #[command(subcommand)]
    child: Option<Child>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    /// Made-up watch streams, beside kube's Controller
    Synthetic,
    /// A real API server and proxy, beside the floor
    Live,
    /// Adds Traefik's own controller to `live`. It takes minutes, and needs the official CRDs in TROUPE_ORACLES
    Traefik,
    /// One endpoint change and one route edit among 10,000 routes, beside --baseline
    Endpoints,
    /// Changes, start-up and requests on Envoy, at several sizes and beside --envoy-gateway
    Envoy,
    /// `troupe diff` for one edit among 5,000 routes, beside reading both sides
    Diff,
    /// Pods through the cloud-sql webhook, beside one that allows everything
    Pods,
    /// Ingresses with certificates in Key Vault, beside applying their objects directly
    KeyVault,
}

/// Each controller under test runs in a separate process, so that its memory and CPU time can be measured alone.
#[derive(Subcommand)]
enum Child {
    #[command(hide = true)]
    Trial { json: String },
    #[command(hide = true)]
    Floor,
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let outcome = match &arguments.child {
        Some(Child::Trial { json }) => synthetic::run_trial(json),
        Some(Child::Floor) => live::run_floor(),
        None => storm(&arguments),
    };
    outcome.inspect_err(|error| eprintln!("error: {error:#}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn storm(arguments: &Arguments) -> Result<()> {
    std::fs::create_dir_all(&arguments.out)?;
    let mut report = Report::new(arguments.seed);
    let troupe = || arguments.troupe.clone().map_or_else(testbed::build_troupe, Ok);
    if arguments.envoy_gateway.is_some() {
        // The namespace has no network, so whatever needs one is done first.
        troupe().and(testbed::program("envoy")).and(testbed::program("etcd"))?;
        envoy::enter_namespaces()?;
    }
    if arguments.parts.contains(&Part::Synthetic) {
        synthetic::measure(&mut report, arguments.seed, arguments.small)?;
    }
    if arguments.parts.contains(&Part::Live) {
        let options = live::Options {
            troupe: troupe()?,
            baseline: arguments.baseline.clone(),
            seed: arguments.seed,
            small: arguments.small,
            traefik: arguments.parts.contains(&Part::Traefik) && !arguments.small,
            peer: arguments.peer.clone().zip(arguments.peer_controller.clone()),
        };
        live::measure(&mut report, &options)?;
    }
    if arguments.parts.contains(&Part::Endpoints) {
        endpoints::measure(&mut report, &troupe()?, arguments.baseline.as_deref(), arguments.small)?;
    }
    if arguments.parts.contains(&Part::Envoy) {
        let peer = arguments.envoy_gateway.clone().zip(arguments.envoy_gateway_crds.clone());
        let options =
            envoy::Options { troupe: troupe()?, routes: arguments.envoy_routes.clone(), small: arguments.small, peer };
        // The largest size may be too much for the machine, which should not cost the figures so far.
        envoy::measure(&mut report, &options).inspect_err(|_| println!("{report}"))?;
    }
    if arguments.parts.contains(&Part::Diff) {
        diff::measure(&mut report, &troupe()?, arguments.small)?;
    }
    if arguments.parts.contains(&Part::Pods) {
        pods::measure(&mut report, &troupe()?, arguments.small)?;
    }
    if arguments.parts.contains(&Part::KeyVault) {
        key_vault::measure(&mut report, &troupe()?, arguments.small)?;
    }
    println!("{report}");
    std::fs::write(arguments.out.join("storm.json"), serde_json::to_string_pretty(&report)?)?;
    let chart = chart::svg(&report);
    std::fs::write(arguments.out.join("storm.svg"), &chart)?;
    eprintln!("Wrote storm.json and storm.svg to {}", arguments.out.display());
    if arguments.small {
        small::check(arguments, &report, &chart)?;
    }
    Ok(())
}
