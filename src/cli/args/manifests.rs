//! The flags of the commands that read manifests. Doc comments on their fields become `--help`.

use std::path::PathBuf;

use clap::Args;

use super::settings::{Base, Modules};
use crate::api::selector::Selector;
use crate::cli::values::object_name;
use crate::util::impact::ImpactKind;

#[derive(Args)]
#[command(after_help = "Exits with 3 if an object would be refused, and with 1 if the input cannot be read.

Examples:
  troupe render -f manifests
  troupe render -f - -o summary")]
pub struct Render {
    /// Files or folders of YAML or JSON; - for standard input
    #[arg(short, long, env = "TROUPE_FILENAME", value_name = "PATH", required = true, num_args = 1..)]
    pub filename: Vec<PathBuf>,

    /// The same before the change. Only the findings that it does not have count
    #[arg(long = "base", env = "TROUPE_BASE", value_name = "PATH", num_args = 1..)]
    pub base_filename: Vec<PathBuf>,

    /// The input is the whole cluster, so assume no Secret that it lacks
    #[arg(long, env = "TROUPE_COMPLETE")]
    pub complete: bool,

    #[command(flatten)]
    pub modules: Modules,

    /// The operator's own namespace
    #[arg(long, env = "TROUPE_NAMESPACE", value_parser = object_name, default_value = "troupe-system")]
    pub namespace: String,

    /// For objects that name no namespace
    #[arg(short = 'n', long, env = "TROUPE_DEFAULT_NAMESPACE", value_name = "NAMESPACE", value_parser = object_name)]
    #[arg(default_value = "default")]
    pub default_namespace: String,

    #[command(flatten)]
    pub base: Base,

    /// The form of the result
    #[arg(short, long, env = "TROUPE_OUTPUT", value_name = "FORMAT", default_value = "yaml")]
    pub output: Output,

    /// Exit with 3 for a warning too
    #[arg(long, env = "TROUPE_STRICT")]
    pub strict: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Output {
    Yaml,
    Json,
    Summary,
}

#[derive(Args)]
#[command(after_help = "Exits with 0 if no request would change, with 1 if some would, and with 2 for an error.

Examples:
  troupe diff -f manifests
  troupe diff -f new --base old --fail-on outage,exposure,takeover")]
pub struct Diff {
    /// Files or folders of YAML or JSON; - for standard input
    #[arg(short, long, env = "TROUPE_FILENAME", value_name = "PATH", required = true, num_args = 1..)]
    pub filename: Vec<PathBuf>,

    /// The same before the change [default: the live cluster, which is only read]
    #[arg(long = "base", env = "TROUPE_BASE", value_name = "PATH", num_args = 1..)]
    pub base_filename: Vec<PathBuf>,

    /// Against the cluster: remove the objects that --selector picks and the files lack
    #[arg(long, env = "TROUPE_PRUNE", requires = "selector", conflicts_with = "base_filename")]
    pub prune: bool,

    /// A label selector, as for kubectl. Only the objects that it picks are applied
    #[arg(short = 'l', long, env = "TROUPE_SELECTOR", value_parser = Selector::parse, conflicts_with = "base_filename")]
    pub selector: Option<Selector>,

    /// Exit with 1 only for these kinds of change, separated by commas
    #[arg(long, env = "TROUPE_FAIL_ON", value_name = "KINDS", value_delimiter = ',')]
    pub fail_on: Vec<ImpactKind>,

    /// The form of the result
    #[arg(short, long, env = "TROUPE_OUTPUT", value_name = "FORMAT", default_value = "text")]
    pub output: DiffOutput,

    /// For objects that name no namespace
    #[arg(short = 'n', long, env = "TROUPE_DEFAULT_NAMESPACE", value_name = "NAMESPACE", value_parser = object_name)]
    #[arg(default_value = "default")]
    pub default_namespace: String,

    /// The operator's own namespace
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

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum DiffOutput {
    Text,
    Json,
    Markdown,
}
