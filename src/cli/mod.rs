//! The command line: `args` declares it, and each command has a file or a folder.

mod args;
mod bootstrap;
mod client;
mod compare;
mod compat;
mod crds;
mod diff;
mod explain;
mod explanation;
mod ingress_nginx;
mod manifests;
mod migrate;
mod object;
mod output;
mod plan;
mod render;
mod run;
mod severity;
mod status;
mod values;

use std::process::ExitCode;

use clap::CommandFactory;
use troupe_observability::describe;

use crate::manager::RunOptions;
use crate::util::NAME;
use args::{Command, Migrate};

/// Runs the command in the process's arguments.
pub fn main() -> ExitCode {
    let command = match args::parse() {
        Ok(command) => command,
        Err(usage) => {
            eprintln!("{usage}");
            // A usage error exits with 2, except in `plan`, where 2 means that there are changes.
            return ExitCode::from(if std::env::args_os().nth(1).is_some_and(|name| name == "plan") { 1 } else { 2 });
        }
    };
    // For `diff` and `compare`, 1 means that there are differences.
    let failure = if matches!(command, Command::Diff(_) | Command::Compare(_)) { 2.into() } else { ExitCode::FAILURE };
    execute(command).unwrap_or_else(|error| {
        eprintln!("error: {}", describe(&*error));
        failure
    })
}

fn execute(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Run(arguments) => run::run_options(*arguments)?.run()?,
        Command::As(replaced) => replaced.run_options()?.map_or(Ok(()), RunOptions::run)?,
        Command::Plan(arguments) => return plan::run(*arguments),
        Command::Diff(arguments) => return diff::run(&arguments),
        Command::Migrate(from) => match *from {
            Migrate::IngressNginx(arguments) => return migrate::run(&arguments),
        },
        Command::Compare(arguments) => return compare::run(&arguments),
        Command::Status(arguments) => status::run(&arguments)?,
        Command::Explain(arguments) => explain::run(arguments)?,
        Command::Bootstrap(arguments) => bootstrap::run(&arguments)?,
        Command::Crds(arguments) => crds::run(arguments)?,
        Command::Render(arguments) => return render::run(&arguments),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), NAME, &mut script);
            output::print(&script)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
