//! APISIX's own kinds, less its policies. Each translates itself for one proxy; one reconciler does the rest for all.

mod consumer;
mod credential;
mod global;
mod route;
mod shared;
mod tls;
mod upstream;

use std::marker::PhantomData;

use troupe_actors::{Condition, Key, Meta, Needs, Plan, Reconciler, Resource, Status, View};

pub use shared::named_plugins;

use super::data_plane::PlaneRef;
use super::engine::EngineKind;
use super::ingress::Serving;
use super::model::{Hold, Loss, Offered, Part, Route, Unserved};
use super::proxy::{Inspected, Outage, Refusal};
use super::route::Standing;
use super::{Problem, id_of};
use crate::api::non_empty;

pub trait Native: Resource {
    const NAME: &str;
    /// The type of its condition, and the reasons for when it is valid, invalid, and rejected by the proxy.
    const CONDITION: (&str, [&str; 3]) = ("Accepted", ["Accepted", "InvalidSpec", "SyncFailed"]);

    /// Declares what it reads, besides what every route and its IngressClass does.
    fn needs(_: &mut Needs<'_>) {}

    /// `None` if the object is not troupe's.
    fn plane(&self, key: &Key, view: &View<'_>) -> Option<Result<PlaneRef, Problem>>;

    fn translate(&self, subject: &Subject<'_>) -> Translated;
}

/// The object that is being translated, which need not be stored yet.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub key: &'a Key,
    pub meta: &'a Meta,
    pub plane: &'a PlaneRef,
    pub view: &'a View<'a>,
}

#[derive(Default)]
pub struct Translated {
    pub route: Option<Route>,
    pub part: Option<Part>,
    /// What keeps it from being served as it asks, besides its route's fault.
    pub problems: Vec<Problem>,
    /// What it is served in spite of.
    pub warnings: Vec<Problem>,
}

impl From<Result<(), Problem>> for Translated {
    fn from(outcome: Result<(), Problem>) -> Self {
        Self { problems: outcome.err().into_iter().collect(), ..Self::default() }
    }
}

impl Subject<'_> {
    /// `what` is in the plural.
    fn demand_apisix(&self, what: &str) -> Result<(), Problem> {
        let PlaneRef { engine, title, .. } = self.plane;
        let lacking = || Problem::new("UnsupportedValue", format!("{what} need APISIX, and {title} is a {engine}"));
        (*engine == EngineKind::Apisix).then_some(()).ok_or_else(lacking)
    }
}

fn plane_of_class(class: &Option<String>, view: &View<'_>) -> Option<Result<PlaneRef, Problem>> {
    Serving::of_native(view, non_empty(class)).map(|serving| serving.0.clone())
}

/// Declares what [`Native::plane`] and [`Native::translate`] read.
pub fn needs<N: Native>(needs: &mut Needs<'_>) {
    Serving::needs(needs);
    super::route::needs_to_translate(needs.read::<Inspected>());
    N::needs(needs);
}

pub struct Natives<N>(pub PhantomData<N>);

impl<N: Native> Reconciler for Natives<N> {
    type Object = N;
    const NAME: &str = N::NAME;

    fn needs(&self, needs: &mut Needs<'_>) {
        self::needs::<N>(needs);
        super::route::needs_to_offer(needs.publish::<Offered>().read::<Outage>());
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        let Some((object, plane)) = view.get::<N>(key).and_then(|object| Some((object, object.plane(key, view)?)))
        else {
            return plan;
        };
        let (kind, [valid, invalid, rejected]) = N::CONDITION;
        let plane = match plane {
            Ok(plane) => plane,
            Err(problem) => {
                plan.status(Status::new().condition(Condition::no(kind, invalid, problem.message)));
                return plan;
            }
        };
        let subject = Subject { key, meta: &object.meta, plane: &plane, view };
        let Translated { route, part, mut problems, mut warnings } = object.translate(&subject);
        let is_faulty = route.as_ref().is_some_and(|route| route.fault.is_some());
        let id = route.as_ref().map(Route::id).or_else(|| part.as_ref().map(|_| id_of(N::KIND, key)));
        for problem in id.iter().flat_map(|id| Unserved::of(view, id)) {
            if problem.reason == Loss::SHADOWED { &mut warnings } else { &mut problems }.push(problem.clone());
        }
        warnings.iter().for_each(|warning| _ = plan.event(warning.event()));

        // Writing now could undo what the last leader had learnt from the proxy, only to write it again.
        let Some(rejection) = offer::<N>(&subject, route, part, &mut plan) else { return plan };
        let is_unsent = || id.is_some() && view.derived::<Outage>(&plane.key).is_some();
        let outage = || is_unsent().then(|| format!("No proxy of {} holds the configuration", plane.title));
        let reason = if problems.is_empty() && !is_faulty { rejected } else { invalid };
        problems.splice(..0, rejection.or_else(outage).map(|why| Problem::new(rejected, why)));
        let condition = match (Problem::all(&problems), Problem::all(&warnings)) {
            (Some(problem), _) => Condition::no(kind, reason, problem.message),
            (None, Some(warning)) => Condition::yes(kind, valid, warning.message),
            (None, None) => Condition::yes(kind, valid, "The spec is valid"),
        };
        plan.status(Status::new().condition(condition));
        plan
    }
}

/// Hands the object to its proxy. Gives what that holds against it, once that is known.
fn offer<N: Native>(
    subject: &Subject<'_>,
    route: Option<Route>,
    part: Option<Part>,
    plan: &mut Plan,
) -> Option<Option<String>> {
    let Subject { key, meta, plane, view } = *subject;
    if let Some(route) = route {
        let was_served = || view.stored_status().is_some_and(|status| status["conditions"][0].is_object());
        let hold = meta.paused.then(|| Hold { was_served: was_served() });
        return match super::route::offer(plan, view, Route { hold, ..route }) {
            Standing::Unknown => None,
            Standing::Served => Some(None),
            Standing::Refused(refusal) => Some(Some(refusal.told())),
        };
    }
    let (Some(part), id) = (part, id_of(N::KIND, key)) else { return Some(None) };
    plan.publish(id.clone(), Offered { plane: plane.key.clone(), part });
    view.derived::<Inspected>(&plane.key).map(|_| view.derived::<Refusal>(&id).map(|refusal| refusal.problem.clone()))
}
