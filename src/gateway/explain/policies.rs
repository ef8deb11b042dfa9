//! Describes the policies on a request, in the order in which they apply. No description holds a credential.

use super::audience::Audience;
use crate::gateway::ir::{AccessPolicy, AttachedPolicy, Policies, Policy, PolicyScope, RateLimitKey};
use crate::gateway::routing::{self, demand};

/// A stream has only `clients`.
pub fn describe(policies: &Policies<'_>, is_stream: bool, audience: Audience<'_>) -> Vec<String> {
    let title = |attached: &AttachedPolicy| title(attached, audience);
    let line = |policy: Option<&Policy>, text: String| {
        let attached =
            policies.applied.iter().find(|it| policy.is_some_and(|policy| it.policy.origin == policy.origin));
        // Of another namespace's policy, only the name of the part is told.
        let is_withheld = policy.is_some_and(|policy| !audience.may_see(&policy.origin.key));
        let text = if is_withheld { text.split(' ').next().unwrap_or_default() } else { &text };
        format!("{}: {text}", attached.map_or("The rule itself".into(), |attached| title(attached)))
    };
    if policies.is_closed() {
        let problems = policies.applied.iter().filter_map(|it| Some((it, it.policy.problem.as_ref()?)));
        return problems
            .map(|(it, problem)| match audience.may_see(&it.policy.origin.key) {
                true => format!("{} is not applied: {}", title(it), problem.message),
                false => format!("{} is not applied", title(it)),
            })
            .collect();
    }
    let access = policies.access().filter(|(_, access)| !is_stream || matches!(access, AccessPolicy::IpRules(_)));
    let access = access.map(|(policy, access)| line(policy, format!("{} {}", access.name(), demand(access))));
    if is_stream {
        return access.collect();
    }
    let body = policies
        .tuning(|it| it.max_request_body)
        .map(|(policy, bytes)| line(Some(policy), format!("maxRequestBody {bytes} bytes")));
    let [before, after] = [true, false].map(|is_by_address| {
        let limit = policies.tuning(|it| it.rate_limit.as_ref());
        let limit = limit.filter(|(_, limit)| (limit.key == RateLimitKey::ClientAddress) == is_by_address);
        limit.map(|(policy, limit)| line(Some(policy), format!("rateLimit {limit}")))
    });
    let affinity = policies.session_affinity().map(|affinity| {
        let policy = policies.tuning(|it| it.session_affinity.as_ref()).filter(|(_, it)| std::ptr::eq(*it, affinity));
        line(policy.map(|(policy, _)| &**policy), routing::affinity(affinity))
    });
    let retry = policies.retry().map(|retry| {
        let policy = policies.tuning(|it| it.retry.as_ref()).filter(|(_, it)| std::ptr::eq(*it, retry));
        line(
            policy.map(|(policy, _)| &**policy),
            format!("retry up to {} times, also on {:?}", retry.attempts, retry.codes),
        )
    });
    let check = policies
        .tuning(|it| it.health_check.as_ref())
        .map(|(policy, it)| line(Some(policy), format!("healthCheck at {}", it.path)));
    let ejection = policies.tuning(|it| it.outlier_detection.as_ref()).map(|(policy, detection)| {
        line(Some(policy), format!("outlierDetection after {} errors", detection.consecutive_errors))
    });
    let lifted = policies.lifted.iter().map(|attached| format!("{} leaves this path alone", title(attached)));
    let last = [after, affinity, retry, check, ejection].into_iter().flatten();
    [body, before].into_iter().flatten().chain(access).chain(last).chain(lifted).collect()
}

fn title(AttachedPolicy { policy, scope }: &AttachedPolicy, audience: Audience<'_>) -> String {
    let target = match scope {
        PolicyScope::Gateway(_) => "Gateway",
        PolicyScope::Listener(_) => "listener",
        PolicyScope::Route => "route",
        PolicyScope::Rule(_) => "rule",
    };
    format!("{}, on the {target}", audience.name(policy.origin.kind, &policy.origin.key))
}
