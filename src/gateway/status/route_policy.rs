//! Writes a RoutePolicy's status. `Accepted` is a promise, so it turns true only once every proxy holds the policy.

use std::collections::BTreeMap;
use std::sync::Arc;

use troupe_actors::{Condition, Key, Needs, Plan, Reconciler, Resource, Status, View};

use super::policy::with_ancestors;
use crate::api::annotations::REQUIRED_POLICIES;
use crate::api::gateway::Gateway;
use crate::api::grpc_route::GrpcRoute;
use crate::api::http_route::HttpRoute;
use crate::api::ingress::Ingress;
use crate::api::policy::{Ancestor, Target};
use crate::api::route_policy::RoutePolicy;
use crate::api::stream_route::{TcpRoute, TlsRoute};
use crate::api::{Problem, Reason};
use crate::config::GatewaySettings;
use crate::gateway::ir::{AppliedPolicies, AttachedPolicy, Policy, PolicyScope, id_of};
use crate::gateway::resolve::data_plane::DataPlaneTarget;
use crate::gateway::resolve::policy::AttachedPolicies;
use crate::gateway::resolve::route_policy::{ResolvedPolicy, missing_from, refusal};
use crate::gateway::source::gateway::ResolvedGateway;

const CONFLICTED: &str = "Conflicted";

pub struct RoutePolicyStatuses;

/// How a policy fares on one target, under one ancestor.
enum State {
    Applied,
    /// The data plane's proxies have not been asked yet.
    Unknown,
    /// Some of them do not hold this version of the policy.
    Waiting(Key),
    Failed(Problem),
}

#[derive(Default)]
struct Entry {
    problems: Vec<Problem>,
    waiting: Option<Problem>,
    conflicts: Vec<Problem>,
}

impl Reconciler for RoutePolicyStatuses {
    type Object = RoutePolicy;
    const NAME: &str = "routepolicy-status";

    fn needs(&self, needs: &mut Needs<'_>) {
        ResolvedPolicy::needs(needs.read::<GatewaySettings>().read::<DataPlaneTarget>().read::<AppliedPolicies>());
        needs.watch::<HttpRoute>().watch::<GrpcRoute>().watch::<TcpRoute>().watch::<TlsRoute>().watch::<Ingress>();
        needs.read::<ResolvedGateway>().read::<AttachedPolicies>().status();
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        let Some((object, resolved)) = view.get::<RoutePolicy>(key).zip(view.derived::<ResolvedPolicy>(key)) else {
            return plan;
        };
        let ResolvedPolicy { policy, documents, warnings } = resolved;
        if policy.generation != object.meta.generation {
            return plan;
        }
        warnings.iter().for_each(|warning| _ = plan.event(warning.event()));
        let mut entries = BTreeMap::<Ancestor, Entry>::new();
        for target in &object.spec.target_refs {
            for (ancestor, state) in states(view, policy, target) {
                let entry = entries.entry(ancestor).or_default();
                entry.conflicts.extend(conflicts(view, policy, target));
                match state {
                    State::Applied => {}
                    // The status that the last leader wrote should stay.
                    State::Unknown => return plan,
                    State::Waiting(data_plane) => {
                        let message = format!("Not every proxy of the data plane {data_plane} holds the policy yet");
                        entry.waiting = Some(Problem::new(Reason::Pending, message));
                    }
                    State::Failed(problem) => entry.problems.push(problem),
                }
            }
        }
        // An edit leaves the last generation's status until the proxies have caught up.
        let has_status = view.stored_status().is_some_and(|status| status["ancestors"][0].is_object());
        if has_status
            && entries.values().any(|it| it.waiting.is_some())
            && entries.values().all(|it| it.problems.is_empty())
        {
            return plan;
        }
        let parts = (policy.access.len() + policy.tuning.names().count()) * policy.targets.len();
        let limit = policy.tuning.rate_limit.iter().map(|limit| format!(". It allows {limit}"));
        let applied = format!("Every proxy applies the policy{}", limit.collect::<String>());
        let entries = entries.iter().map(|(ancestor, Entry { problems, waiting, conflicts })| {
            let conflict = Problem::all(conflicts);
            let is_overridden = conflicts.len() >= parts;
            let problem =
                Problem::all(problems).or_else(|| conflict.clone().filter(|_| is_overridden)).or(waiting.clone());
            let accepted = problem
                .map_or_else(|| Condition::yes("Accepted", "Accepted", applied.clone()), |it| it.condition("Accepted"));
            let entry = Status::new().condition(accepted);
            (
                ancestor,
                match conflict {
                    Some(conflict) => entry.condition(Condition::yes(CONFLICTED, CONFLICTED, conflict.message)),
                    None => entry.without_condition(CONFLICTED),
                },
            )
        });
        let status = with_ancestors(&mut plan, view, entries.collect());
        plan.status(status.field("documents", Some(documents).filter(|documents| !documents.is_empty())));
        plan
    }
}

/// A target that does not exist stands as its own ancestor. One of another controller has none.
fn states(view: &View<'_>, policy: &Arc<Policy>, target: &Target) -> Vec<(Ancestor, State)> {
    let (Target { group, kind, section_name, name }, key) = (target, policy.origin.key.sibling(&target.name));
    let itself = Ancestor { section_name: section_name.clone(), ..Ancestor::of(group, kind, &key) };
    let not_found =
        |message| State::Failed(policy.problem.clone().unwrap_or(Problem::new(Reason::TargetNotFound, message)));
    let lacks =
        |what| not_found(format!("{kind} {name} has no {what} called {}", section_name.as_deref().unwrap_or_default()));
    if !exists(view, kind, &key) {
        return vec![(itself, not_found(format!("{kind} {name} does not exist")))];
    }
    if kind == Gateway::KIND.name() {
        let Some(gateway) = view.derived::<ResolvedGateway>(&key) else { return Vec::new() };
        let state = match section_name {
            Some(name) if gateway.listeners.iter().all(|listener| *listener.name != **name) => lacks("listener"),
            _ => {
                let scope = if section_name.is_some() { PolicyScope::Listener } else { PolicyScope::Gateway };
                state_on(view, policy, scope(Vec::new()), gateway.data_plane.as_ref().ok().map(|it| &it.key))
            }
        };
        return vec![(Ancestor { group: Some(Gateway::KIND.group().into()), ..itself }, state)];
    }
    let Some(attached) = view.derived::<AttachedPolicies>(&id_of(kind, &key)) else { return Vec::new() };
    let each = attached.ancestors.iter().map(|ancestor| {
        let state = match section_name {
            Some(name) if attached.rule_names.iter().all(|rule| **rule != **name) => lacks("rule"),
            _ => state_on(view, policy, PolicyScope::Route, ancestor.data_plane.as_ref()),
        };
        (ancestor.ancestor.clone(), state)
    });
    each.collect()
}

fn exists(view: &View<'_>, kind: &str, key: &Key) -> bool {
    fn is<R: Resource>(view: &View<'_>, kind: &str, key: &Key) -> bool {
        kind == R::KIND.name() && view.get::<R>(key).is_some()
    }
    let kinds = [is::<Gateway>, is::<HttpRoute>, is::<GrpcRoute>, is::<TcpRoute>, is::<TlsRoute>, is::<Ingress>];
    kinds.iter().any(|is| is(view, kind, key))
}

fn state_on(view: &View<'_>, policy: &Arc<Policy>, scope: PolicyScope, data_plane: Option<&Key>) -> State {
    if let Some(problem) = problem_on(view, AttachedPolicy { policy: policy.clone(), scope }, data_plane) {
        return State::Failed(Problem::new(
            problem.reason,
            format!("{}. Requests are answered with 500", problem.message),
        ));
    }
    let Some(key) = data_plane else {
        return State::Failed(Problem::new(
            Reason::NoProxy,
            "The target is not served. Its own status, or its Gateway's, says why",
        ));
    };
    match view.derived::<AppliedPolicies>(key) {
        None => State::Unknown,
        Some(applied) if applied.contains(policy) => State::Applied,
        Some(_) => State::Waiting(key.clone()),
    }
}

fn problem_on(view: &View<'_>, attached: AttachedPolicy, data_plane: Option<&Key>) -> Option<Problem> {
    let target = data_plane.and_then(|key| view.derived::<DataPlaneTarget>(key));
    attached.policy.problem.clone().or_else(|| refusal(&attached, target?.engine, &target?.settings))
}

/// Each part of the tuning that an older policy on the same target overrides.
fn conflicts(view: &View<'_>, policy: &Policy, target: &Target) -> Vec<Problem> {
    let mut older = ResolvedPolicy::targeting(view, &id_of(&target.kind, &policy.origin.key.sibling(&target.name)));
    older.retain(|(other, section)| {
        *section == target.section_name.as_deref() && other.origin.age() < policy.origin.age()
    });
    older.sort_by_key(|(other, _)| other.origin.age());
    let each = policy.tuning.names().filter_map(|part| {
        let (winner, _) = older.iter().find(|(other, _)| other.tuning.names().any(|name| name == part))?;
        let message = format!(
            "The {part} of the older RoutePolicy {} counts for {} {}",
            winner.origin.key.name(),
            target.kind,
            target.name
        );
        Some(Problem::new(Reason::Conflicted, message))
    });
    each.collect()
}

/// Declares what [`of_gateway`] reads.
pub fn needs_of_gateway(needs: &mut Needs<'_>) {
    ResolvedPolicy::needs(needs.read::<DataPlaneTarget>());
}

/// Why policies close a Gateway, or some of its listeners.
pub fn of_gateway(view: &View<'_>, key: &Key, gateway: &Gateway, data_plane: Option<&Key>) -> Option<Problem> {
    let targeting = ResolvedPolicy::targeting(view, &id_of(Gateway::KIND, key));
    let failed = targeting.iter().filter_map(|(policy, listener)| {
        let scope = if listener.is_some() { PolicyScope::Listener } else { PolicyScope::Gateway };
        let problem =
            problem_on(view, AttachedPolicy { policy: Arc::clone(policy), scope: scope(Vec::new()) }, data_plane)?;
        Some(format!("{} is not applied: {}", policy.origin, problem.message))
    });
    let missing = missing_from(gateway, key, &targeting)
        .map(|key| format!("RoutePolicy {key} is not applied, and {REQUIRED_POLICIES} asks for it"));
    let reasons = Some(Vec::from_iter(failed.chain(missing))).filter(|reasons| !reasons.is_empty())?;
    Some(Problem::new(Reason::PolicyNotApplied, format!("{}. Requests are answered with 500", reasons.join("; "))))
}
