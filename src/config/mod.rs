//! The modules' settings, which are the spec of an OperatorConfig. The object in the cluster overrides `--config`,
//! which overrides the defaults.

mod app_routing;
mod cloud_sql;
mod file;
pub mod flat;
mod ingress_nginx;
mod proxy;
mod resource;
mod section;
mod spec;
mod traffic;
mod values;

pub use app_routing::{AppRoutingSettings, DefaultController, Zone};
pub use cloud_sql::{CloudSqlSettings, Sidecar};
pub use file::{at_line, from_flat, parse_yaml, read_file, read_text};
pub use ingress_nginx::{IngressNginx, NamespacedName};
pub use proxy::{Managed, ProxyImages, ServiceType};
pub use resource::{CRD, OperatorConfig, SINGLETON};
pub use section::{ConfigState, Section};
pub use spec::{Conversion, GatewaySettings, GuardSettings, GuardedCrd, Invalid, Spec, Whole, decode};
pub use traffic::{TlsVersion, Traffic};
pub use values::{Ca, ControllerName, SharedHostname};
