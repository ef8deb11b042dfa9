//! The parts of a configuration that are translated separately.

use std::sync::Arc;

use jiff::Timestamp;
use troupe_actors::Key;

use crate::gateway::ir::{EffectiveRoute, Origin};

/// When two units ask for the same id, the one that sorts first gets it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unit {
    Certificates,
    /// One route's HTTP rules.
    Route(Arc<RouteAge>),
    Streams,
    /// The routes that isolate listeners.
    Listeners,
    /// Consumers, global rules and plugin metadata.
    Extensions,
}

/// Sorts routes from the oldest to the newest.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RouteAge {
    created: Timestamp,
    key: Key,
    pub id: Key,
}

impl Unit {
    pub fn of(effective: &EffectiveRoute) -> Self {
        let Origin { created, key, kind: _ } = &effective.route.origin;
        Self::Route(RouteAge { created: *created, key: key.clone(), id: effective.id.clone() }.into())
    }
}
