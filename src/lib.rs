//! troupe: an actor-based Kubernetes operator for a cluster's application edge.
//!
//! A folder imports only folders that come before it here, and the four modules do not import each other.
//!
//! | Folder | What it holds |
//! |---|---|
//! | `util` | Helpers that know no Kubernetes kind: TLS, HTTPS, JSON, YAML, diffs |
//! | `api` | The Kubernetes kinds that troupe reads and writes |
//! | `config` | The types of the settings, and their parsing |
//! | `module` | What a module is given, and what it declares |
//! | `webhook` | The webhook server, its certificate and its registration |
//! | `operator_config` | The OperatorConfig's CRD, reconcilers and webhooks |
//! | `explain` | The Explanation kind, and the leader's answers |
//! | `app_routing`, `cloud_sql`, `guard`, `gateway` | The four modules |
//! | `manager` | Builds the operator from the modules, and runs it |
//! | `cli` | The commands |

mod api;
mod app_routing;
mod cli;
mod cloud_sql;
mod config;
mod explain;
mod gateway;
mod guard;
mod manager;
mod module;
mod operator_config;
mod util;
mod webhook;

pub use cli::main;
