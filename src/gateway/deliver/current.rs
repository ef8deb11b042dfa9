//! The configuration that a data plane's proxies were last offered, for `troupe explain`.

use std::sync::Arc;

use troupe_actors::Derived;

use crate::gateway::ir::Config;

pub struct CurrentConfig(pub Arc<Config>);

impl PartialEq for CurrentConfig {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Derived for CurrentConfig {}
