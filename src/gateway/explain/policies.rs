//! Describes the policies on a request, in the order in which they apply. No description holds a credential.

use std::fmt::Display;

use crate::gateway::ir::{
    AccessPolicy, AttachedPolicy, IpRules, Policies, Policy, PolicyScope, RateLimitKey, SessionAffinity,
};

/// A stream has only `clients`.
pub fn describe(policies: &Policies<'_>, is_stream: bool) -> Vec<String> {
    let line = |policy: Option<&Policy>, text: String| {
        let attached =
            policies.applied.iter().find(|it| policy.is_some_and(|policy| it.policy.origin == policy.origin));
        format!("{}: {text}", attached.map_or("The rule itself".into(), |attached| title(attached)))
    };
    if policies.is_closed() {
        let problems = policies.applied.iter().filter_map(|it| Some((it, it.policy.problem.as_ref()?)));
        return problems
            .map(|(it, problem)| format!("{} is not applied, so the answer is 500: {}", title(it), problem.message))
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
        line(
            policy.map(|(policy, _)| &**policy),
            match affinity {
                SessionAffinity::Cookie { name, .. } => format!("sessionAffinity by the cookie {name}"),
                SessionAffinity::IssuedHeader(name) | SessionAffinity::Header(name) => {
                    format!("sessionAffinity by the header {name}")
                }
                SessionAffinity::ClientAddress => "sessionAffinity by the client's address".into(),
            },
        )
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

fn title(AttachedPolicy { policy, scope }: &AttachedPolicy) -> String {
    let target = match scope {
        PolicyScope::Gateway(_) => "Gateway",
        PolicyScope::Listener(_) => "listener",
        PolicyScope::Route => "route",
        PolicyScope::Rule(_) => "rule",
    };
    format!("{}, on the {target}", policy.origin)
}

fn demand(access: &AccessPolicy) -> String {
    match access {
        AccessPolicy::IpRules(IpRules { allow, deny }) => {
            let lists = [("allows", allow), ("denies", deny)].into_iter();
            Vec::from_iter(lists.filter_map(|(verb, ranges)| Some(format!("{verb} {}", listed(ranges.as_ref()?)))))
                .join(", and ")
        }
        AccessPolicy::Consumer(_) => "as one of the proxy's consumers".into(),
        AccessPolicy::BasicAuth(basic) => format!("as one of {} users", basic.users.0.len()),
        AccessPolicy::ApiKey(keys) => format!("as one of {} clients", keys.clients.0.len()),
        AccessPolicy::Jwt(jwt) => format!("from {}", jwt.issuer),
        AccessPolicy::Oidc(oidc) => format!("with {}", oidc.id_token.issuer),
        // An annotation's URL can hold a password or a token.
        AccessPolicy::ExternalAuth(external) => {
            let host = reqwest::Url::parse(&external.url).ok().and_then(|url| url.host_str().map(String::from));
            format!("asks {}", host.unwrap_or_default())
        }
    }
}

fn listed(items: &[impl Display]) -> String {
    let (shown, more) = items.split_at(items.len().min(8));
    let more = (!more.is_empty()).then(|| format!("{} more", more.len()));
    Vec::from_iter(shown.iter().map(ToString::to_string).chain(more).chain(items.is_empty().then(|| "nobody".into())))
        .join(", ")
}
