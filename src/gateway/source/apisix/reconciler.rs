//! The reconciler for every one of APISIX's kinds. It publishes the object's translation, and writes its condition.

use std::marker::PhantomData;

use troupe_actors::{Condition, Key, Needs, Plan, Reconciler, Status, View};

use super::kind::{self, ApisixKind, ConditionNames, IrValue, Translated, TranslationContext};
use crate::api::{Problem, Reason};
use crate::gateway::ir::{
    InitialSyncDone, Outage, PublishedConsumer, PublishedFrontend, PublishedGlobalRule, Rejection, Route, RoutePause,
    Unserved, id_of,
};
use crate::gateway::source::publish::{self, ProgrammedState, publish_route};

pub struct ApisixKinds<N>(pub PhantomData<N>);

impl<N: ApisixKind> Reconciler for ApisixKinds<N> {
    type Object = N;
    const NAME: &str = N::NAME;

    fn needs(&self, needs: &mut Needs<'_>) {
        kind::needs::<N>(needs);
        publish::needs(needs.read::<Outage>());
        needs.publish::<PublishedFrontend>().publish::<PublishedGlobalRule>().publish::<PublishedConsumer>();
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        let Some(object) = view.get::<N>(key) else { return plan };
        let Some(data_plane) = object.data_plane(key, view) else { return plan };
        let ConditionNames { kind, valid, invalid, rejected } = N::CONDITION;
        let data_plane = match data_plane {
            Ok(data_plane) => data_plane,
            Err(problem) => {
                plan.status(Status::new().condition(Condition::no(kind, invalid.as_str(), problem.message)));
                return plan;
            }
        };
        let context = TranslationContext { key, meta: &object.meta, data_plane: &data_plane, view };
        let Translated { value, mut problems, mut warnings } = object.translate(&context);
        let has_validation_error = matches!(&value, Some(IrValue::Route(route)) if route.validation_error.is_some());
        let id = value.as_ref().map(|value| match value {
            IrValue::Route(route) => route.id(),
            _ => id_of(N::KIND, key),
        });
        for problem in id.iter().flat_map(|id| Unserved::of(view, id)) {
            match problem.reason {
                Reason::Shadowed => warnings.push(problem.clone()),
                _ => problems.push(problem.clone()),
            }
        }
        warnings.iter().for_each(|warning| _ = plan.event(warning.event()));

        let delivered = value.map_or(Delivered::Accepted, |value| publish_value::<N>(&context, value, &mut plan));
        let rejection = match delivered {
            // The stored status may hold a rejection that the last leader learnt from the proxy. Writing before the
            // proxy has been read would remove that rejection, only to put it back.
            Delivered::Pending => return plan,
            Delivered::Accepted => None,
            Delivered::Rejected(why) => Some(why),
        };
        let has_outage = || id.is_some() && view.derived::<Outage>(&data_plane.key).is_some();
        let outage = || has_outage().then(|| format!("No proxy of {} holds the configuration", data_plane.title));
        let reason = if problems.is_empty() && !has_validation_error { rejected } else { invalid };
        problems.splice(..0, rejection.or_else(outage).map(|why| Problem::new(rejected, why)));
        let condition = match (Problem::all(&problems), Problem::all(&warnings)) {
            (Some(problem), _) => Condition::no(kind, reason.as_str(), problem.message),
            (None, Some(warning)) => Condition::yes(kind, valid, warning.message),
            (None, None) => Condition::yes(kind, valid, "The spec is valid"),
        };
        plan.status(Status::new().condition(condition));
        plan
    }
}

/// The proxy's answer to a published value.
enum Delivered {
    /// The proxy has not been read yet.
    Pending,
    Accepted,
    Rejected(String),
}

/// Publishes an object's translation to its data plane. Returns `Pending` until the proxy has been read, then
/// `Accepted` or `Rejected`.
fn publish_value<N: ApisixKind>(context: &TranslationContext<'_>, value: IrValue, plan: &mut Plan) -> Delivered {
    let TranslationContext { key, meta, data_plane, view } = *context;
    let id = id_of(N::KIND, key);
    match value {
        IrValue::Route(route) => {
            let was_served = || view.stored_status().is_some_and(|status| status["conditions"][0].is_object());
            let pause = meta.paused.then(|| RoutePause { was_served: was_served() });
            return match publish_route(plan, view, Route { pause, ..route }) {
                ProgrammedState::Unknown => Delivered::Pending,
                ProgrammedState::Programmed => Delivered::Accepted,
                ProgrammedState::Rejected(rejection) => Delivered::Rejected(rejection.message()),
            };
        }
        IrValue::Frontend(frontend) => plan.publish(id.clone(), PublishedFrontend(frontend.into())),
        IrValue::GlobalRule(rule) => plan.publish(id.clone(), PublishedGlobalRule(rule.into())),
        IrValue::Consumer(consumer) => plan.publish(id.clone(), PublishedConsumer(consumer.into())),
    };
    match (view.derived::<InitialSyncDone>(&data_plane.key), view.derived::<Rejection>(&id)) {
        (None, _) => Delivered::Pending,
        (Some(_), None) => Delivered::Accepted,
        (Some(_), Some(rejection)) => Delivered::Rejected(rejection.problem.clone()),
    }
}
