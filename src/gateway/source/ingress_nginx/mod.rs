//! Serves the Ingresses of a class in `gateway.ingressNginx` as ingress-nginx would.
//!
//! ```text
//! flags, ConfigMaps ─► NginxClass ─┬─► NginxIngress, for each Ingress ─► what its hosts' other Ingresses set ─► its rules
//!                                  └─► the default server, the default certificate, and the TCP and UDP ports
//! ```

mod access;
mod annotations;
mod backend;
mod certificates;
mod class;
mod config_map;
mod default_server;
mod definitions;
mod draft;
mod forwarding;
mod host;
mod ingress;
mod location;
mod path;
mod pcre;
mod reconciler;
mod rules;
mod snippet;
mod streams;
mod translator;
mod values;
mod variables;

pub use class::NginxClass;
pub use ingress::{NginxIngress, NginxIngresses};
pub use reconciler::NginxClasses;
pub use rules::{Translated, needs, translate};
