//! ListenerSet status.

use troupe_actors::{Condition, Key, Needs, Plan, Reconciler, Status, View};

use super::Site;
use super::listener_status::{self, Listeners};
use crate::api::gateway::Gateway;
use crate::api::listener_set::ListenerSet;
use crate::gateway::{Problem, condition, report_ignored};

const ATTACHED: &str = "troupe has attached the set";

pub struct SetStatuses;

impl Reconciler for SetStatuses {
    type Object = ListenerSet;
    const NAME: &str = "listenerset";

    fn needs(&self, needs: &mut Needs<'_>) {
        listener_status::needs(needs.watch::<Gateway>());
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        let Some(set) = view.get::<ListenerSet>(key) else { return plan };
        let Some(site @ Site { parent: Some(parent), .. }) = Site::of_set(view, set) else {
            // Nothing in a set's status says whose it is, and with no Gateway nobody else would take it back.
            let was_ours =
                || view.stored_status().is_some_and(|status| status["conditions"].to_string().contains(ATTACHED));
            if ListenerSet::gateway(set).is_some_and(|gateway| view.get::<Gateway>(&gateway).is_none()) && was_ours() {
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
        let Some(Listeners { status, can_serve, outage, warnings, .. }) = Listeners::of(view, site) else {
            return plan;
        };
        warnings.iter().for_each(|warning| _ = plan.event(warning.event()));
        let refusal = if !parent.allows {
            Some(Problem::new(
                "NotAllowed",
                format!("Gateway {} allows no ListenerSet from this namespace", parent.gateway),
            ))
        } else if site.plane.is_err() {
            Some(Problem::new("ParentNotAccepted", format!("Gateway {} has no proxy, and says why", parent.gateway)))
        } else {
            (!can_serve).then(|| Problem::new("ListenersNotValid", "No listener can be served"))
        };
        let outage = outage.map(|outage| Problem::new("Pending", outage.message));
        let programmed =
            condition("Programmed", refusal.as_ref().or(outage.as_ref()), "The proxy serves these listeners");
        plan.status(status.condition(condition("Accepted", refusal.as_ref(), ATTACHED)).condition(programmed));
        report_ignored(
            &mut plan,
            set.spec.other.names().map(String::from).chain(listener_status::ignored(&set.spec.listeners)),
        );
        plan
    }
}
