//! The Kubernetes kinds that troupe reads and writes. A type has only the fields that troupe uses, with the API
//! server's defaults.

pub mod annotations;
pub mod apisix;
pub mod backend_tls;
pub mod core;
mod decode;
pub mod document;
mod duration;
pub mod gateway;
pub mod grpc_route;
pub mod http_route;
pub mod ingress;
pub mod kinds;
pub mod listener_set;
pub mod manifest;
mod names;
pub mod policy;
mod problem;
mod range;
mod reason;
mod resources;
pub mod route_policy;
mod schema;
pub mod selector;
pub mod stream_route;

pub use decode::{OtherFields, non_empty, nullable};
pub use duration::{parse_duration, parse_signed_duration};
pub use names::{is_data_key, is_dns_label, is_dns_name, is_hostname, is_token};
pub use problem::{Problem, condition};
pub use range::{is_range, is_source_range, parse_range};
pub use reason::{Reason, Severity};
pub use resources::{Quantity, Resources, is_quantity, parse_bytes};
pub use schema::{Anything, Condition, with_optional_spec};
