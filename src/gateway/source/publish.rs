//! Publishes a route to its data plane, and reads back whether the proxy has taken it.

use troupe_actors::{Event, Key, Needs, Plan, View};

use crate::api::Reason;
use crate::gateway::ir::{InitialSyncDone, PublishedRoute, Rejection, Route, Unserved};

/// Declares what [`publish_route`] reads and publishes.
pub fn needs(needs: &mut Needs<'_>) {
    needs.read::<InitialSyncDone>().read::<Rejection>().read::<Unserved>().publish::<PublishedRoute>().status();
}

pub fn publish_route<'a>(plan: &mut Plan, view: &View<'a>, route: Route) -> ProgrammedState<'a> {
    // The status waits for the proxy, which may be down, so a validation error gets an Event at once.
    route
        .validation_error
        .iter()
        .for_each(|why| _ = plan.event(Event::warning(Reason::UnsupportedValue.as_str(), why.clone())));
    let id = route.id();
    let programmed = ProgrammedState::of(&route, &id, view);
    plan.publish(id, PublishedRoute(route.into()));
    programmed
}

/// How a route's current generation fares on one data plane.
pub enum ProgrammedState<'a> {
    /// The data-plane actor has yet to say.
    Unknown,
    Programmed,
    Rejected(&'a Rejection),
}

impl<'a> ProgrammedState<'a> {
    fn of(route: &Route, id: &Key, view: &View<'a>) -> Self {
        let refusal = view.derived::<Rejection>(id).filter(|refusal| refusal.generation == route.generation);
        match (view.derived::<InitialSyncDone>(&route.data_plane), refusal) {
            (Some(_), Some(refusal)) => Self::Rejected(refusal),
            (Some(_), None) if route.validation_error.is_none() => Self::Programmed,
            _ => Self::Unknown,
        }
    }

    /// Absent until that is known.
    pub fn is_rejected(&self) -> Option<bool> {
        (!matches!(self, Self::Unknown)).then_some(matches!(self, Self::Rejected(_)))
    }
}
