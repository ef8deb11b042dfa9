//! Real programs for troupe's tests, demo and benchmarks: etcd, kube-apiserver, Envoy, Traefik and Jaeger, on loopback and
//! without root.
//!
//! Each program stops when its handle is dropped, or when the process that started it dies.

#![expect(missing_docs, reason = "not a published API; items are documented where their names are not enough")]

mod api;
mod apisix;
mod apisix_admin;
mod auth;
mod backend;
pub mod chart;
mod client;
mod cluster;
mod crds;
mod envoy;
mod etcd;
mod faults;
mod gateway_env;
mod generated;
mod jaeger;
mod manual;
mod net;
mod otlp;
mod pki;
mod pod;
mod pool;
mod prober;
mod process;
mod programs;
mod prometheus;
mod proxy;
mod relay;
mod shared;
mod traefik;
mod troupe;
mod tunnel;
mod wait;
mod wheel;
mod xds_client;

pub use api::{Api, Ref, condition, documents};
pub use apisix_admin::{AdminMode, AdminWrite, ApisixAdmin};
pub use auth::{AuthService, Issuer, OAuth2Proxy, OpenIdProvider};
pub use backend::{Backend, Received, Scripted};
pub use client::{Browser, Call, Reply, decoded};
pub use cluster::{AuditedWrite, Cluster, printed_crds};
pub use crds::{GatewayCrds, oracles, required_oracles, stand_in_crd};
pub use envoy::Envoy;
pub use etcd::Backup;
pub use faults::{FaultEnv, FaultGroup, Scenario};
pub use gateway_env::{CLASS, CONTROLLER, GatewayEnv};
pub use generated::assert_current;
pub use jaeger::{Jaeger, OtlpJaeger, Span, Trace, Traces};
pub use manual::{Block, Page, shell};
pub use net::{Port, Server, http, runtime};
pub use otlp::Collector;
pub use pki::{Authority, Identity};
pub use pod::Pod;
pub use pool::PooledCluster;
pub use prober::without_failure;
pub use process::{ExitHook, Process, Scratch, Usage, output};
pub use programs::{cache, go_program, program};
pub use prometheus::Prometheus;
pub use proxy::{Engine, Protocol, Proxy};
pub use relay::{RecordedRequest, Relay, RelayAction};
pub use traefik::{Answer, Traefik, Traffic};
pub use troupe::{Launch, SETTINGS, Troupe, build_troupe, sum, without_cargo_env};
pub use tunnel::Tunnel;
pub use wait::{eventually, until, until_mentions};
pub use xds_client::XdsClient;
