//! The traffic that a proxy serves now, and would refuse after a push.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use troupe_actors::Key;

use crate::gateway::engine::Rejected;
use crate::gateway::ir::{Action, Config, EffectiveRoute, Rule};
use crate::util::impact::{Impact, ImpactKind};

/// The effect on a route whose hostname is another namespace's.
const TAKEN: &str = "these requests no longer reach it";

/// Finds the requests that routes would stop serving. `replaced` has the objects whose routes the push changes, with
/// the requests that those routes match now.
pub fn of_routes(config: &Config, replaced: BTreeMap<(String, Key), BTreeSet<String>>) -> Vec<Impact> {
    let routes: HashMap<_, _> =
        config.routes.iter().map(|it| ((it.route.origin.kind.name(), &it.route.origin.key), it)).collect();
    let mut losses = Vec::new();
    // A Gateway's routes in the proxy only answer 404 to isolate listeners, so replacing them loses no traffic.
    for ((kind, key), before) in
        replaced.into_iter().filter(|((kind, _), _)| kind.ends_with("Route") || kind == "Ingress")
    {
        let mut add = |requests: BTreeSet<String>, effect| {
            let class = if effect == TAKEN { ImpactKind::Takeover } else { ImpactKind::Outage };
            losses.extend((!requests.is_empty()).then(|| Impact::new(&kind, &key, requests, effect).refusal(class)));
        };
        let Some(effective) = routes.get(&(&*kind, &key)).filter(|effective| !effective.rules.is_empty()) else {
            add(before, "is no longer served");
            continue;
        };
        let requests_where = |test: &dyn Fn(&Rule) -> bool| {
            effective.rules.iter().filter(|rule| test(rule)).flat_map(|rule| effective.requests_of(rule)).collect()
        };
        add(requests_where(&|rule| refused_shares(effective, rule) == Refused::All), "these requests are refused");
        add(
            requests_where(&|rule| refused_shares(effective, rule) == Refused::Some),
            "a share of these requests is refused",
        );
        let denied = effective.rules.iter().flat_map(|rule| {
            let bindings =
                effective.bindings_of(rule).iter().filter(|binding| effective.restrictions.denied.contains(binding));
            bindings.flat_map(|binding| rule.requests_at(binding))
        });
        add(denied.collect(), TAKEN);
    }
    losses
}

#[derive(PartialEq)]
enum Refused {
    None,
    Some,
    All,
}

fn refused_shares(effective: &EffectiveRoute, rule: &Rule) -> Refused {
    let shares = effective.weighted_backends(rule);
    match shares.iter().filter(|share| share.is_invalid()).count() {
        _ if rule.action == Action::DirectResponse => Refused::All,
        _ if effective.bindings_of(rule).iter().any(|at| effective.policies_of(rule, at).is_closed()) => Refused::All,
        0 => Refused::None,
        refused if refused == shares.len() => Refused::All,
        _ => Refused::Some,
    }
}

/// Lists every certificate that the proxy would not present, since a proxy does not show which ones it presents now.
pub fn of_certificates(config: &Config, rejected: &Rejected) -> Vec<Impact> {
    let skipped = config.frontends.iter().flat_map(|frontend| {
        let skipped = frontend.certificates.iter().filter(|server_cert| rejected.contains_key(&server_cert.id));
        skipped.map(|server_cert| {
            let hosts = server_cert.named_for().map(|host| host.to_string());
            Impact::new(frontend.origin.kind.name(), &frontend.origin.key, hosts, "its certificate is not presented")
                .refusal(ImpactKind::Outage)
        })
    });
    skipped.collect()
}
