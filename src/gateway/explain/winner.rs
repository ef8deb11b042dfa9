//! Describes what the rule that gets a request does with it.

use troupe_actors::ExplainSection;

use super::audience::Audience;
use super::policies;
use crate::gateway::ir::{Action, Config, WeightedBackend};
use crate::gateway::routing::{Answer, Arrival, Candidate, Outcome, Request, Router, on_wire};

/// The details of an [`Outcome`] that come from the rule's own filters.
const FILTERS: [&str; 7] =
    ["host rewrite", "request header changes", "response header changes", "mirror", "CORS", "time-out", "plugin"];
const MAX_ADDRESSES: usize = 10;

pub fn answer(
    winner: &Candidate<'_>,
    router: &Router<'_>,
    (arrival, request): (&Arrival, &Request),
    audience: Audience<'_>,
) -> String {
    let (outcome, backends) =
        (Outcome::of(winner, router, &arrival.host), winner.effective.weighted_backends(winner.rule));
    let is_ready =
        |it: &WeightedBackend<'_>| it.to.is_none_or(|(target, _)| !router.config.endpoints_of(target).is_empty());
    let (text, path) = (&outcome.details[0].text, on_wire(&winner.new_path(&request.path)));
    let answer = match (outcome.answer, &winner.rule.action) {
        (Answer::Error, _) if winner.policies.is_closed() => {
            return format!("{text}, since a policy cannot be applied");
        }
        (Answer::Error, Action::DirectResponse) => {
            return format!("{text}, since the rule cannot be honoured. Explain the route to see why");
        }
        (Answer::Error, _) => return format!("{text}, since the rule has no backend that exists and is permitted"),
        (_, Action::Redirect(to)) => {
            let ((scheme, port), host) =
                (to.scheme_and_port(winner.binding), to.host.as_deref().unwrap_or(&arrival.host));
            format!(
                "{}, a redirect to {scheme}://{host}{}{path}",
                to.status,
                port.map(|port| format!(":{port}")).unwrap_or_default()
            )
        }
        _ if !backends.iter().any(is_ready) => {
            format!("{}, since no pod is ready", if winner.matcher.is_some() { "503" } else { "A closed connection" })
        }
        _ => {
            let backend = if let [only] = &backends[..] { name(only, audience) } else { "one of the backends".into() };
            format!("That of {backend}{}", winner.matcher.map(|_| format!(", for {path}")).unwrap_or_default())
        }
    };
    answer + if winner.policies.restrict() { ", if the request passes the policies" } else { "" }
}

pub fn describe(
    section: &mut ExplainSection,
    winner: &Candidate<'_>,
    router: &Router<'_>,
    host: &str,
    audience: Audience<'_>,
) {
    section.push("Policy", policies::describe(&winner.policies, winner.matcher.is_none(), audience));
    let outcome = Outcome::of(winner, router, host);
    // A mirror may name another namespace, as the route itself does.
    section.push("Filter", outcome.details.into_iter().filter(|it| FILTERS.contains(&it.name)).map(|it| it.text));
    let backends = winner.effective.weighted_backends(winner.rule);
    let total: u64 = backends.iter().map(|backend| backend.weight).sum();
    let shares = backends.iter().filter(|_| !winner.policies.is_closed()).map(|backend| {
        format!(
            "{}% to {}{}",
            backend.weight * 100 / total,
            name(backend, audience),
            pods(backend, router.config, audience)
        )
    });
    section.push("Backend", shares);
}

fn name(WeightedBackend { to, settings, .. }: &WeightedBackend<'_>, audience: Audience<'_>) -> String {
    match (to, settings.and_then(|settings| settings.name.as_ref())) {
        (Some((target, _)), _) => format!("{}:{}", audience.name("Service", &target.service), target.port),
        (None, Some(name)) => format!("ApisixUpstream {name}"),
        (None, None) => "a backend that is missing or not permitted".into(),
    }
}

fn pods(backend: &WeightedBackend<'_>, config: &Config, audience: Audience<'_>) -> String {
    let Some((target, _)) = backend.to else { return String::new() };
    let all = config.endpoints_of(target);
    let count = match all.len() {
        0 => return ", which has no ready pod".into(),
        1 => "1 ready pod".into(),
        count => format!("{count} ready pods"),
    };
    let shown =
        all[..all.len().min(MAX_ADDRESSES)].join(", ") + if all.len() > MAX_ADDRESSES { " and more" } else { "" };
    if audience.may_see(&target.service) {
        format!(", which has {count}: {shown}")
    } else {
        format!(", which has {count}")
    }
}
