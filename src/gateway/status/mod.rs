//! Writes the status of Gateways, ListenerSets, GatewayClasses, DataPlanes and policies. A route's status is written by
//! its reconciler in `source`.

mod data_plane;
mod gateway;
mod gateway_class;
mod listener_set;
mod listeners;
mod policy;
mod route_policy;

pub use data_plane::{DataPlaneStatuses, GatewayProxyEvents};
pub use gateway::GatewayStatuses;
pub use gateway_class::{GatewayClassStatuses, permission};
pub use listener_set::ListenerSetStatuses;
pub use policy::PolicyStatuses;
pub use route_policy::RoutePolicyStatuses;
