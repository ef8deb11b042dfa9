//! troupe: an actor-based Kubernetes operator for a cluster's application edge.

mod api;
mod cli;
mod config;
mod gateway;
mod guard;
mod install;
mod keep;
#[cfg(test)]
mod manifests;
mod module;
mod permission;
mod problem;
mod tls;
mod webhook;

use std::io::Write;
use std::process::ExitCode;
use std::rc::Rc;

use serde_json::json;
use troupe_actors::{LeaseTiming, Operator, Settings};
use troupe_observability::{Options, Telemetry, describe};

use cli::{Command, Crds, Run};
use install::Install;

const NAME: &str = "troupe";
const VERSION: &str = env!("CARGO_PKG_VERSION");

fn main() -> ExitCode {
    let outcome = match cli::parse() {
        Ok(Command::Run(arguments)) => run(*arguments),
        Ok(Command::Crds(arguments)) => print_crds(arguments),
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
    settings.lease_name = Some(arguments.lease_name.clone());
    settings.namespace = arguments.namespace;
    settings.kubeconfig = arguments.kubeconfig;

    let mut base = arguments.config.as_deref().map_or(Ok(json!({})), config::read_file)?;
    if let Some(name) = arguments.controller_name {
        json_patch::merge(&mut base, &json!({"gateway": {"controllerName": name}}));
    }

    let mut options = Options::new(NAME, VERSION);
    options.log_format = arguments.log_format;
    options.log_level = arguments.log_level;
    options.probe_address = arguments.probe_addr.0;
    options.metrics_address = arguments.metrics_addr.0;
    let _telemetry = Telemetry::start(&options, &settings.health)?;

    let identity = settings.identity()?;
    let mut install = Install {
        pod: identity.pod,
        ca: arguments.webhook_ca.chosen(),
        under_olm: std::env::var_os("OPERATOR_CONDITION_NAME").is_some(),
        ..Install::new(identity.namespace, arguments.lease_name, arguments.webhooks)
    };
    let modules = arguments.modules.each();
    let declarations: Vec<_> =
        modules.iter().map(|module| module.declaration(&install)).chain([module::core(&install)]).collect();
    let writes =
        declarations.iter().flat_map(|declared| &declared.permissions).filter(|permission| permission.is_to_write());
    install.writes = writes.map(|permission| (permission.kind.group(), permission.resource())).collect();

    let install = Rc::new(install);
    let mut operator = config::install(Operator::new(NAME), &install.namespace, base, &modules).agent(problem::Log);
    for module in &modules {
        operator = operator.pausable(module.name(), |operator| module.install(operator, &install));
    }

    let webhooks: Vec<_> = declarations.into_iter().flat_map(|declared| declared.webhooks).collect();
    let Some(address) = arguments.webhook_addr.0.filter(|_| !webhooks.is_empty()) else {
        return Ok(operator.run(settings)?);
    };
    let server = webhook::Server::start(address, &install, webhooks.clone())?;
    let health = settings.health.clone();
    let outcome = webhook::install(operator, &install, webhooks, &server, &health).run(settings);
    let _stopping = health.not_ready("stopping");
    server.drain(arguments.webhook_drain);
    Ok(outcome?)
}

fn print_crds(arguments: Crds) -> anyhow::Result<()> {
    let install = Install::new(arguments.namespace, NAME.into(), arguments.webhooks);
    let crds = arguments.modules.each().into_iter().flat_map(|module| module.declaration(&install).crds);
    let documents: Vec<_> = crds.map(|crd| serde_saphyr::to_string(&crd)).collect::<Result<_, _>>()?;
    match std::io::stdout().write_all(documents.join("---\n").as_bytes()) {
        // The reader has seen enough, as `head` does.
        Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
        written => Ok(written?),
    }
}
