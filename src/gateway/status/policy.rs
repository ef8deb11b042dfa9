//! Writes troupe's entries in a policy's `status.ancestors`.

use std::collections::BTreeMap;
use std::marker::PhantomData;

use troupe_actors::{Event, Key, Needs, Plan, Reconciler, Status, View};

use crate::api::policy::Ancestor;
use crate::api::{Problem, Reason, condition};
use crate::config::{GatewaySettings, Section};
use crate::gateway::engine::engines_with;
use crate::gateway::ir::id_of;
use crate::gateway::resolve::policy::{self, AttachedPolicies, Policy, PolicyAncestor, PolicyResult};

/// The policy CRDs allow at most this many ancestors, counting those of other controllers.
const MAX_ANCESTORS: usize = 16;

pub struct PolicyStatuses<P>(pub PhantomData<P>);

impl<P: Policy> Reconciler for PolicyStatuses<P> {
    type Object = P;
    const NAME: &str = P::NAME;

    fn needs(&self, needs: &mut Needs<'_>) {
        policy::needs(needs);
        needs.read::<GatewaySettings>().read::<AttachedPolicies>().index(&AttachedPolicies::BY_POLICY).status();
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let (mut plan, id) = (Plan::new(), id_of(P::KIND, key));
        let mut ancestors = BTreeMap::<_, Vec<Problem>>::new();
        for (_, AttachedPolicies { policy_results, ancestors: route_ancestors, .. }) in
            view.find(&AttachedPolicies::BY_POLICY, &id)
        {
            for ancestor in route_ancestors {
                // Until the proxy has been read, the status that the last leader wrote should stay.
                let Some(is_rejected) = ancestor.is_rejected else { return plan };
                let problems = ancestors.entry(&ancestor.ancestor).or_default();
                for result in policy_results.iter().filter(|result| result.policy == id) {
                    problems
                        .extend(problem(result, ancestor, is_rejected).filter(|problem| !problems.contains(problem)));
                }
            }
        }
        let entries = ancestors.into_iter().map(|(ancestor, problems)| {
            let accepted = condition("Accepted", Problem::all(&problems).as_ref(), "The policy is applied");
            (ancestor, P::add_conditions(Status::new().condition(accepted), key, view))
        });
        let status = with_ancestors(&mut plan, view, entries.collect());
        plan.status(status);
        plan
    }
}

/// A status with as many of these entries as there is room for.
pub fn with_ancestors(plan: &mut Plan, view: &View<'_>, entries: Vec<(&Ancestor, Status)>) -> Status {
    let controller = GatewaySettings::of(view).controller_name.shared();
    let stored = view.stored_status().unwrap_or_default();
    let all_stored = stored["ancestors"].as_array().into_iter().flatten();
    let room = MAX_ANCESTORS.saturating_sub(all_stored.filter(|entry| entry["controllerName"] != **controller).count());
    if let Some((left_out, _)) = entries.get(room) {
        let (count, name) = (entries.len() - room, &left_out.name);
        let message =
            format!("The status has no room for {count} more ancestors, from {name} on. The policy applies there too");
        plan.event(Event::warning("TooManyAncestors", message));
    }
    let entries = entries.into_iter().take(room).map(|(ancestor, entry)| entry.field("ancestorRef", ancestor));
    Status::new().shared_list("ancestors", "ancestorRef", ("controllerName", controller.clone()), entries)
}

/// Returns why a policy is not in effect on one route under one ancestor.
fn problem(result: &PolicyResult, ancestor: &PolicyAncestor, is_rejected: bool) -> Option<Problem> {
    result.problem.clone().or_else(|| match result.required_capability {
        Some(required) if !required.is_in(ancestor.engine.capabilities()) => {
            let needed = engines_with(|capabilities| required.is_in(capabilities));
            Some(Problem::new(
                Reason::Invalid,
                format!("The policy needs {needed}, and the proxy is {}", ancestor.engine),
            ))
        }
        // The message does not name the route, because it may belong to another tenant.
        _ => is_rejected.then(|| {
            Problem::new(Reason::Invalid, "A route that it applies to is not served as it asks, and says why")
        }),
    })
}
