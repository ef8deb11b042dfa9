//! troupe: an actor-based Kubernetes operator for a cluster's application edge.

mod api;
mod app_routing;
mod cli;
mod cloud_sql;
mod config;
mod diff;
mod explain;
mod gateway;
mod guard;
mod guise;
mod handover;
mod impact;
mod install;
mod keep;
mod launch;
#[cfg(test)]
mod manifests;
mod mask;
mod module;
mod permission;
mod plan;
mod problem;
mod render;
mod requirement;
mod runtime;
mod show;
mod tls;
mod webhook;
mod yaml;

use std::io::Write;
use std::process::ExitCode;

use clap::CommandFactory;
use troupe_observability::describe;

use cli::{Command, Crds};
use install::Install;
use launch::Launch;

const NAME: &str = "troupe";
const VERSION: &str = env!("CARGO_PKG_VERSION");

fn main() -> ExitCode {
    let command = match cli::parse() {
        Ok(command) => command,
        Err(usage) => {
            eprintln!("{usage}");
            // For `plan`, 2 means that there are changes.
            return ExitCode::from(if std::env::args_os().nth(1).is_some_and(|name| name == "plan") { 1 } else { 2 });
        }
    };
    execute(command).unwrap_or_else(|error| {
        eprintln!("error: {}", describe(&*error));
        ExitCode::FAILURE
    })
}

fn execute(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Run(arguments) => Launch::of(*arguments)?.run()?,
        Command::As(guise) => guise.launch()?.map_or(Ok(()), Launch::run)?,
        Command::Plan(arguments) => return plan::run(*arguments),
        Command::Explain(arguments) => explain::run(arguments)?,
        Command::Crds(arguments) => print_crds(arguments)?,
        Command::Render(arguments) => return render::run(&arguments),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), NAME, &mut script);
            print(&script)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn print_crds(arguments: Crds) -> anyhow::Result<()> {
    let install = Install::new(arguments.namespace, NAME.into(), arguments.webhooks);
    let crds = arguments.modules.each().into_iter().flat_map(|module| module.declaration(&install).crds);
    let crds = crds.chain(module::core(&install).crds);
    let documents: Vec<_> = crds.map(|crd| serde_saphyr::to_string(&crd)).collect::<Result<_, _>>()?;
    print(documents.join("---\n").as_bytes())
}

fn print(text: &[u8]) -> anyhow::Result<()> {
    match std::io::stdout().write_all(text) {
        // The reader has seen enough, as `head` does.
        Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
        written => Ok(written?),
    }
}
