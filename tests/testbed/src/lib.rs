//! Real parts for troupe's tests, demo and benchmarks: etcd, kube-apiserver, Traefik and Jaeger, on loopback and
//! without root.
//!
//! Everything stops when it is dropped, and also when the process that started it dies.

#![expect(missing_docs, reason = "not a published API; items are documented where their names are not enough")]

mod api;
mod backend;
mod cluster;
mod crds;
mod edge;
mod faults;
mod jaeger;
mod net;
mod otlp;
mod process;
mod programs;
mod relay;
mod traefik;
mod troupe;
mod wait;

pub use api::{Api, Ref, condition, documents};
pub use backend::Backend;
pub use cluster::{Audited, Cluster};
pub use crds::{GatewayCrds, oracles, stand_in_crd};
pub use edge::{CLASS, CONTROLLER, Edge};
pub use faults::{Scenario, Stage};
pub use jaeger::{Jaeger, Span, Trace};
pub use net::{Port, http, runtime};
pub use otlp::Collector;
pub use process::{Process, Scratch, Usage};
pub use programs::program;
pub use relay::{Relay, Seen, Verdict};
pub use traefik::{Answer, Traefik, Traffic};
pub use troupe::{Launch, Troupe, build_troupe};
pub use wait::{eventually, until};
