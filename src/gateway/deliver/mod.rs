//! Turns the IR that sources publish into what proxies serve, and publishes how that went.
//!
//! [`state::DataPlaneState`] is a pure state machine with one data plane's current configuration. `push` drives it in
//! a running operator, `plan` against live proxies, and `render` with no proxy.

mod assembly;
mod conflict;
mod current;
mod gauges;
mod impact;
mod last_good;
mod memo;
mod ownership;
mod plan;
mod protection;
mod push;
mod record;
mod render;
mod resolved_route;
mod shadowing;
mod simulated;
mod state;

pub use current::CurrentConfig;
pub use gauges::Gauges;
pub use plan::{PlannedDelivery, PlannedPush, diff_live, record_requirements};
pub use push::{LEADER_ADDRESS, Pusher};
pub use record::Records;
pub use render::render;
pub use resolved_route::{ResolvedRoute, read_endpoints};
pub use simulated::SimulatedDataPlane;
#[cfg(test)]
pub use {
    record::Record,
    state::{DataPlaneState, Input},
};
