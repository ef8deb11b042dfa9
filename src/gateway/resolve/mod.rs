//! Follows references: to data planes, classes, Secrets, Services, endpoints, plugins and policies.
//!
//! Each function reads the cluster through a `View`, and has a `needs` beside it that declares those reads.

pub mod backend;
pub mod certificate;
pub mod data_plane;
pub mod external;
pub mod gateway_class;
pub mod grant;
pub mod ingress_class;
pub mod namespaces;
pub mod plugin;
pub mod policy;
pub mod route_policy;
pub mod server;
pub mod upstream_settings;
