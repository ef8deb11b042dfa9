//! Writes a ListenerSet's status.

use troupe_actors::{Condition, Key, Needs, Plan, Reconciler, Status, View};

use super::listeners::{self, ListenerStatuses};
use crate::api::gateway::Gateway;
use crate::api::listener_set::ListenerSet;
use crate::api::{Problem, Reason, condition};
use crate::gateway::source::gateway::ResolvedGateway;
use crate::gateway::source::ignored::report_ignored;

/// The message of a true `Accepted` condition. It is also how troupe recognizes a status that it wrote.
const ATTACHED: &str = "troupe has attached the set";

pub struct ListenerSetStatuses;

impl Reconciler for ListenerSetStatuses {
    type Object = ListenerSet;
    const NAME: &str = "listenerset";

    fn needs(&self, needs: &mut Needs<'_>) {
        listeners::needs(needs.watch::<Gateway>());
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        let Some(set) = view.get::<ListenerSet>(key) else { return plan };
        let Some(resolved @ ResolvedGateway { parent: Some(parent), .. }) = ResolvedGateway::of_set(view, set) else {
            // Once the parent Gateway is deleted, no controller would correct the ListenerSet's status. That status has
            // no `controllerName`, so troupe corrects it only if it holds troupe's message.
            let was_accepted_by_troupe =
                || view.stored_status().is_some_and(|status| status["conditions"].to_string().contains(ATTACHED));
            if ListenerSet::gateway(set).is_some_and(|gateway| view.get::<Gateway>(&gateway).is_none())
                && was_accepted_by_troupe()
            {
                let orphaned = |kind| Condition::no(kind, "ParentNotAccepted", "Its Gateway does not exist");
                plan.status(
                    Status::new()
                        .list("listeners", "name", [])
                        .condition(orphaned("Accepted"))
                        .condition(orphaned("Programmed")),
                );
            }
            return plan;
        };
        let Some(ListenerStatuses { status, can_serve, outage, warnings, .. }) = ListenerStatuses::of(view, resolved)
        else {
            return plan;
        };
        warnings.iter().for_each(|warning| _ = plan.event(warning.event()));
        let not_accepted = if !parent.allows {
            Some(Problem::new(
                Reason::NotAllowed,
                format!("Gateway {} allows no ListenerSet from this namespace", parent.gateway),
            ))
        } else if resolved.data_plane.is_err() {
            Some(Problem::new(
                Reason::ParentNotAccepted,
                format!("Gateway {} has no proxy, and says why", parent.gateway),
            ))
        } else {
            (!can_serve).then(|| Problem::new(Reason::ListenersNotValid, "No listener can be served"))
        };
        let outage = outage.map(|outage| Problem::new(Reason::Pending, outage.message));
        let programmed =
            condition("Programmed", not_accepted.as_ref().or(outage.as_ref()), "The proxy serves these listeners");
        plan.status(status.condition(condition("Accepted", not_accepted.as_ref(), ATTACHED)).condition(programmed));
        report_ignored(
            &mut plan,
            set.spec.other.names().map(String::from).chain(listeners::ignored(&set.spec.listeners)),
        );
        plan
    }
}
