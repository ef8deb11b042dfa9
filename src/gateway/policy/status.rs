//! A policy's entries in `status.ancestors`.

use std::collections::BTreeMap;
use std::marker::PhantomData;

use troupe_actors::{Event, Key, Needs, Plan, Reconciler, Status, View};

use super::{Policy, Ruling, Rulings, Venue};
use crate::config::{GatewaySettings, Section};
use crate::gateway::{Problem, condition, id_of};

/// The CRDs take no more.
const MOST_ANCESTORS: usize = 16;

pub struct Statuses<P>(pub PhantomData<P>);

impl<P: Policy> Reconciler for Statuses<P> {
    type Object = P;
    const NAME: &str = P::NAME;

    fn needs(&self, needs: &mut Needs<'_>) {
        super::tls::needs(needs);
        needs.read::<GatewaySettings>().read::<Rulings>().index(&Rulings::BY_POLICY).status();
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let (mut plan, id) = (Plan::new(), id_of(P::KIND, key));
        let mut ancestors = BTreeMap::<_, Vec<Problem>>::new();
        for (_, Rulings { rulings, venues }) in view.find(&Rulings::BY_POLICY, &id) {
            for venue in venues {
                // Until the proxy has been asked, the status that the last leader wrote is the best there is.
                let Some(is_rejected) = venue.is_rejected else { return plan };
                let known = ancestors.entry(&venue.ancestor).or_default();
                for ruling in rulings.iter().filter(|ruling| ruling.policy == id) {
                    known.extend(problem(ruling, venue, is_rejected).filter(|problem| !known.contains(problem)));
                }
            }
        }
        let controller = GatewaySettings::of(view).controller_name.shared();
        let stored = view.stored_status().unwrap_or_default();
        let foreign = stored["ancestors"]
            .as_array()
            .into_iter()
            .flatten()
            .filter(|entry| entry["controllerName"] != **controller);
        let room = MOST_ANCESTORS.saturating_sub(foreign.count());
        if let Some(left_out) = ancestors.keys().nth(room) {
            let (count, name) = (ancestors.len() - room, &left_out.name);
            let message = format!(
                "The status has no room for {count} more ancestors, from {name} on. The policy applies there too"
            );
            plan.event(Event::warning("TooManyAncestors", message));
        }
        let entries = ancestors.into_iter().take(room).map(|(ancestor, problems)| {
            let accepted = condition("Accepted", Problem::all(&problems).as_ref(), "The policy is applied");
            P::complete(Status::new().field("ancestorRef", ancestor).condition(accepted), key, view)
        });
        plan.status(Status::new().shared_list(
            "ancestors",
            "ancestorRef",
            ("controllerName", controller.clone()),
            entries,
        ));
        plan
    }
}

fn problem(ruling: &Ruling, venue: &Venue, is_rejected: bool) -> Option<Problem> {
    ruling.problem.clone().or_else(|| match ruling.engine {
        Some(needed) if needed != venue.engine => {
            Some(Problem::new("Invalid", format!("The policy needs {needed}, and the proxy is {}", venue.engine)))
        }
        // The route is not named: it may be a stranger's.
        _ => is_rejected
            .then(|| Problem::new("Invalid", "A route that it applies to is not served as it asks, and says why")),
    })
}
