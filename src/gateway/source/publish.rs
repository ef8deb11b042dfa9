//! Publishes a route to its data plane, and reads back whether the proxy has accepted it.

use troupe_actors::{Event, Key, Needs, Plan, View};

use crate::api::Reason;
use crate::gateway::ir::{InitialSyncDone, PublishedRoute, Rejection, Route, Unserved};

/// Declares what [`publish_route`] reads and publishes.
pub fn needs(needs: &mut Needs<'_>) {
    needs.read::<InitialSyncDone>().read::<Rejection>().read::<Unserved>().publish::<PublishedRoute>().status();
}

pub fn publish_route<'a>(plan: &mut Plan, view: &View<'a>, route: Route) -> ProgrammedState<'a> {
    // The status waits for the proxy, which may be down, so a validation error gets an Event at once.
    if let Some(why) = &route.validation_error {
        plan.event(Event::warning(Reason::UnsupportedValue.as_str(), why.clone()));
    }
    let id = route.id();
    let programmed = ProgrammedState::of(&route, &id, view);
    plan.publish(id, PublishedRoute(route.into()));
    programmed
}

/// Whether one data plane has accepted a route's current generation.
pub enum ProgrammedState<'a> {
    /// Delivery has not yet reported on this generation.
    Unknown,
    Programmed,
    Rejected(&'a Rejection),
}

impl<'a> ProgrammedState<'a> {
    fn of(route: &Route, id: &Key, view: &View<'a>) -> Self {
        let rejection = view.derived::<Rejection>(id).filter(|rejection| rejection.generation == route.generation);
        match (view.derived::<InitialSyncDone>(&route.data_plane), rejection) {
            (Some(_), Some(rejection)) => Self::Rejected(rejection),
            (Some(_), None) if route.validation_error.is_none() => Self::Programmed,
            _ => Self::Unknown,
        }
    }

    /// Whether the route was rejected, or `None` until that is known.
    pub fn is_rejected(&self) -> Option<bool> {
        match self {
            Self::Unknown => None,
            Self::Programmed => Some(false),
            Self::Rejected(_) => Some(true),
        }
    }
}
