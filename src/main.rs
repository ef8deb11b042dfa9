//! troupe: an actor-based Kubernetes operator for a cluster's application edge.

mod api;
mod cli;
mod gateway;
mod module;

use std::io::Write;
use std::process::ExitCode;

use troupe_actors::{LeaseTiming, Operator, Settings};
use troupe_observability::{Options, Telemetry, describe};

use cli::{Command, Modules, Run};

const NAME: &str = "troupe";
const VERSION: &str = env!("CARGO_PKG_VERSION");

fn main() -> ExitCode {
    let outcome = match cli::parse() {
        Ok(Command::Run(arguments)) => run(*arguments),
        Ok(Command::Crds(modules)) => print_crds(&modules),
        Err(usage) => {
            eprintln!("{usage}");
            return ExitCode::from(2);
        }
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {}", describe(&*error));
            ExitCode::FAILURE
        }
    }
}

fn run(arguments: Run) -> anyhow::Result<()> {
    let mut settings = Settings::default();
    settings.lease_timing =
        LeaseTiming::new(arguments.lease_duration, arguments.renew_deadline, arguments.retry_period)?;
    settings.lease_name = Some(arguments.lease_name);
    settings.namespace = arguments.namespace;
    settings.kubeconfig = arguments.kubeconfig;

    let mut options = Options::new(NAME, VERSION);
    options.log_format = arguments.log_format;
    options.log_level = arguments.log_level;
    options.probe_address = arguments.probe_addr.0;
    options.metrics_address = arguments.metrics_addr.0;
    let _telemetry = Telemetry::start(&options, &settings.health)?;

    let modules = module::Settings { controller_name: arguments.controller_name.into() };
    let operator =
        arguments.modules.each().fold(Operator::new(NAME), |operator, module| module.install(operator, &modules));
    Ok(operator.run(settings)?)
}

fn print_crds(modules: &Modules) -> anyhow::Result<()> {
    let crds = modules.each().flat_map(module::Module::crds);
    let documents: Vec<_> = crds.map(|crd| serde_saphyr::to_string(&crd)).collect::<Result<_, _>>()?;
    match std::io::stdout().write_all(documents.join("---\n").as_bytes()) {
        // The reader has seen enough, as `head` does.
        Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
        written => Ok(written?),
    }
}
