//! Runs an ingress-nginx for each NginxIngressController.

mod blocklist;
mod checks;
mod controller;
mod default;
mod naming;
mod render;
mod rules;
mod served;
mod spec;
mod status;
mod watchdog;

use troupe_actors::Operator;

pub use controller::KINDS;
#[cfg(test)]
pub use render::NginxObjects;
pub use rules::all as rules;
pub use served::Served;
pub use spec::{DEFAULT_CLASS, Nginx, crd};

pub fn install(operator: Operator) -> Operator {
    operator
        .reconciler(controller::Controllers)
        .reconciler(default::Default)
        .reconciler(blocklist::Blocklist)
        .reconciler(watchdog::Evictions)
        .runnable(watchdog::Watchdog)
}
