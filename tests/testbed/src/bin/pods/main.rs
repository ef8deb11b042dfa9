//! `cargo pods` and `cargo conformance`, which build the image, install the chart on a cluster that runs pods, and test
//! it.

mod acme;
mod checks;
mod cloud_sql;
mod conformance;
mod first_hour;
mod fixtures;
mod images;
mod managed;
mod nginx;
mod target;
mod upgrade;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, Parser, Subcommand};
use testbed::{Scratch, program};

use checks::{Check, Checks};
use conformance::Conformance;
use images::Images;
use managed::Managed;
use target::Target;

const REPOSITORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// Builds troupe's image, installs the chart, and checks it in real pods. By default on a one-node cluster of its own,
/// which needs root, containerd, runc and nftables. Images are built with buildah
#[derive(Parser)]
#[command(name = "cargo pods")]
struct Arguments {
    #[command(flatten)]
    options: Options,
    /// Check managed proxies on APISIX, with the image of this name
    #[arg(long, value_name = "IMAGE", requires = "apisix_archive")]
    apisix: Option<String>,
    /// The archive that holds that image
    #[arg(long, value_name = "FILE", requires = "apisix")]
    apisix_archive: Option<PathBuf>,
    #[command(subcommand)]
    task: Option<Task>,
}

#[derive(Args)]
struct Options {
    /// Use this cluster instead. It must be one to throw away: CRDs are installed, and stay
    #[arg(long, global = true, value_name = "FILE", requires = "load")]
    kubeconfig: Option<PathBuf>,
    /// The command that loads an image archive into that cluster, such as 'kind load image-archive'
    #[arg(long, global = true, value_name = "COMMAND", requires = "kubeconfig")]
    load: Option<String>,
    /// The cargo profile of the image
    #[arg(long, global = true, default_value = "release")]
    profile: String,
}

impl Options {
    fn connect(self, scratch: &Scratch) -> Result<Target> {
        Target::connect(scratch, self.kubeconfig.zip(self.load))
    }
}

/// The hidden subcommands are what this program runs inside a pod.
#[derive(Subcommand)]
enum Task {
    /// Run Gateway API's conformance suite instead. This needs Go as well
    Conformance(Conformance),
    /// Follow the manual's first hour instead, with cert-manager and pebble. This needs Go and curl as well
    FirstHour,
    /// Upgrade from the last release instead, which is built from the repository's history
    Upgrade,
    #[command(hide = true)]
    Whoami,
    #[command(hide = true)]
    Serve,
    #[command(hide = true)]
    Emulate {
        #[arg(allow_hyphen_values = true, required = true)]
        arguments: Vec<String>,
    },
    #[command(hide = true)]
    Query { address: String },
    #[command(hide = true)]
    Load { address: String },
}

fn main() -> ExitCode {
    let Arguments { options, apisix, apisix_archive, task } = Arguments::parse();
    let outcome = match task {
        None => run_checks(options, apisix.zip(apisix_archive), &checks::ALL, |_| Ok(())),
        Some(Task::Upgrade) => run_checks(options, None, &upgrade::ALL, |images| {
            images.add_release(&upgrade::checkout()?, upgrade::RELEASE)?;
            images.add_defaults()
        }),
        Some(Task::FirstHour) => first_hour::run(options),
        Some(Task::Conformance(conformance)) => conformance.run(options),
        Some(_) if std::env::var_os("KUBERNETES_SERVICE_HOST").is_none() => {
            Err(anyhow::anyhow!("this is for running in a pod"))
        }
        Some(Task::Whoami) => fixtures::whoami(),
        Some(Task::Serve) => fixtures::serve(),
        Some(Task::Emulate { arguments }) if arguments[0] == "/nginx-ingress-controller" => nginx::emulate(),
        Some(Task::Emulate { arguments }) => cloud_sql::proxy(&arguments[0]),
        Some(Task::Query { address }) => cloud_sql::query(&address),
        Some(Task::Load { address }) => managed::load(&address),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run_checks(
    options: Options,
    apisix: Option<(String, PathBuf)>,
    all: &[(&str, Check)],
    add_images: fn(&mut Images<'_>) -> Result<()>,
) -> Result<()> {
    let scratch = Scratch::new()?;
    eprintln!("• Building the images");
    let mut images = Images::build(&scratch, &options.profile)?;
    let programs = [("pods", std::env::current_exe()?), ("jaeger", program("jaeger-all-in-one")?)];
    images.add(&[images.name("fixtures")], &programs, &["/pods", "emulate"], 65532)?;
    add_images(&mut images)?;

    eprintln!("• Preparing the cluster");
    let (target, (apisix, archive)) = (options.connect(&scratch)?, apisix.unzip());
    images.load(&target)?;
    archive.iter().try_for_each(|archive| target.load(archive))?;
    fixtures::install(&target, &images)?;

    let managed = Managed { target: &target, fixtures: images.name("fixtures"), apisix };
    let checks = Checks { target: &target, scratch: &scratch, images: &images, managed };
    for (claim, check) in all {
        if let Err(error) = check(&checks) {
            eprintln!("{}", target.report());
            return Err(error.context(format!("cannot show that {claim}")));
        }
        println!("✓ {claim}");
    }
    Ok(())
}
