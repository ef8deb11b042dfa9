//! The traffic that a proxy serves now, and would refuse after a push.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use troupe_actors::Key;

use super::Refusal;
use crate::gateway::model::{Action, Config, Rule, Served, Share};
use crate::util::impact::Impact;

/// `replaced` has the objects whose routes the push changes, with what those match now.
pub fn of_routes(config: &Config, replaced: BTreeMap<(String, Key), BTreeSet<String>>) -> Vec<Impact> {
    let routes: HashMap<_, _> =
        config.routes.iter().map(|own| ((own.route.kind.name(), &own.route.key), own)).collect();
    let mut losses = Vec::new();
    // A Gateway's own routes only refuse.
    for ((kind, key), before) in
        replaced.into_iter().filter(|((kind, _), _)| kind.ends_with("Route") || kind == "Ingress")
    {
        let mut add = |requests: BTreeSet<String>, effect| {
            losses.extend((!requests.is_empty()).then(|| Impact::new(&kind, &key, requests, effect).refusal()));
        };
        let Some(served) = routes.get(&(&*kind, &key)).filter(|served| !served.rules.is_empty()) else {
            add(before, "is no longer served");
            continue;
        };
        let requests_where = |test: &dyn Fn(&Rule) -> bool| {
            served.rules.iter().filter(|rule| test(rule)).flat_map(|rule| served.requests_of(rule)).collect()
        };
        add(requests_where(&|rule| refused_shares(config, served, rule) == Refused::All), "these requests are refused");
        add(
            requests_where(&|rule| refused_shares(config, served, rule) == Refused::Some),
            "a share of these requests is refused",
        );
        let denied = served.rules.iter().flat_map(|rule| {
            let bindings = served.bindings_of(rule).iter().filter(|binding| served.denied.contains(binding));
            bindings.flat_map(|binding| rule.requests_at(binding))
        });
        add(denied.collect(), "these requests no longer reach it");
    }
    losses
}

#[derive(PartialEq)]
enum Refused {
    None,
    Some,
    All,
}

fn refused_shares(config: &Config, served: &Served, rule: &Rule) -> Refused {
    let shares = config.shares(served, rule);
    match shares.iter().filter(|share| Share::is_refused(share)).count() {
        _ if rule.action == Action::Refuse => Refused::All,
        0 => Refused::None,
        refused if refused == shares.len() => Refused::All,
        _ => Refused::Some,
    }
}

/// The certificates that the proxy would not present. It does not show which ones it presents now.
pub fn of_certificates(config: &Config, refusals: &BTreeMap<Key, Refusal>) -> Vec<Impact> {
    let withheld = config.frontages.iter().flat_map(|frontage| {
        let withheld = frontage.certificates.iter().filter(|presented| refusals.contains_key(&presented.id));
        withheld.map(|presented| {
            let hosts = presented.named_for().map(|host| host.to_string());
            Impact::new(frontage.kind.name(), &frontage.key, hosts, "its certificate is not presented").refusal()
        })
    });
    withheld.collect()
}
