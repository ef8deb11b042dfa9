//! What a push would do to the traffic that an APISIX serves now, above all if apisix-ingress-controller has set it up.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use troupe_actors::Key;

use super::item::{Item, Items, List, id_text};
use super::live::LiveConfig;
use super::naming;
use super::priorities::ABOVE_ALL;
use super::streams::has_one_unknown_stream_port;
use crate::gateway::ir::{Action, Binding, Config, EffectiveRoute, NewPath, Path, Ports, Rule, Wildcard};
use crate::util::impact::{Impact, ImpactKind};

const DEEPER_NAMES: &str = "a wildcard stands for one label only, so deeper names get 404";
const OTHER_PORTS: &str = "it no longer answers on the ports of listeners that it is not attached to";

/// By kind and key, the objects whose routes change or go, with the hosts and paths of those.
pub fn replaced(live: &LiveConfig, next: &Items) -> BTreeMap<(String, Key), BTreeSet<String>> {
    let mut replaced = BTreeMap::<_, BTreeSet<_>>::new();
    let changed = live.differences(next).filter(|((list, _), _)| matches!(list, List::Routes | List::StreamRoutes));
    let routes = changed.filter_map(|(id, _)| live.ours.get(id)).map(Item::parsed);
    for route in routes.filter(|route| route["priority"] != ABOVE_ALL) {
        let service = id_text(&route["service_id"]).and_then(|id| live.ours.get(&(List::Services, id)));
        let service = service.map(Item::parsed).unwrap_or_default();
        let label = |name| service["labels"][name].as_str();
        let (Some(kind), Some(namespace), Some(name)) = (label("k8s/kind"), label("k8s/namespace"), label("k8s/name"))
        else {
            continue;
        };
        let hosts = route.get("hosts").or(service.get("hosts")).map_or(vec!["*"], texts);
        let requests = replaced.entry((kind.into(), Key::new(namespace, name))).or_default();
        requests.extend(
            hosts.iter().flat_map(|host| texts(&route["uris"]).into_iter().map(move |uri| format!("{host}{uri}"))),
        );
        requests.extend(route["server_port"].as_u64().map(|port| format!("port {port}")));
    }
    replaced
}

fn texts(list: &Value) -> Vec<&str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str).collect()
}

/// Lists the rules that troupe serves differently from apisix-ingress-controller. There are none unless the proxy holds
/// services which that controller wrote.
pub fn differences(config: &Config, live: &LiveConfig, next: &Items) -> Vec<Impact> {
    let mut services = live.ours.iter().filter(|((list, _), _)| *list == List::Services);
    if services.all(|(_, service)| naming::is_written_by_troupe(&service.parsed()["labels"])) {
        return Vec::new();
    }
    let mut found = BTreeMap::<(&Key, String), BTreeSet<String>>::new();
    let takes_any_port = has_one_unknown_stream_port(config);
    for effective in config.routes.iter() {
        for rule in effective.rules.iter().filter(|rule| rule.action != Action::DirectResponse) {
            let is_guess =
                |binding: &Binding| !binding.transport.is_http() && !config.port_map().is_known(binding.port);
            let is_unmapped = !takes_any_port
                && effective.route.semantics.ports != Ports::Proxy
                && effective.bindings_of(rule).iter().any(is_guess);
            for effect in of_rule(effective, rule, is_unmapped) {
                found.entry((&effective.id, effect.into())).or_default().extend(effective.requests_of(rule));
            }
        }
    }
    for (id, item) in live.written(next) {
        let Some(effective) = item.owner.as_ref().and_then(|owner| config.routes.get(owner)) else { continue };
        let Some(before) = live.ours.get(id).map(Item::parsed) else { continue };
        if let Some(effect) = of_item(id.0, &before, &item.parsed()) {
            found
                .entry((&effective.id, effect))
                .or_default()
                .extend(effective.rules.iter().flat_map(|rule| effective.requests_of(rule)));
        }
    }
    let impacts = found.into_iter().filter_map(|((id, effect), requests)| {
        let origin = &config.routes.get(id)?.route.origin;
        let is_outage = [DEEPER_NAMES, OTHER_PORTS].contains(&&*effect);
        let impact = Impact::new(origin.kind.name(), &origin.key, requests, effect);
        Some(if is_outage { impact.of_kind(ImpactKind::Outage) } else { impact })
    });
    impacts.collect()
}

fn of_rule(effective: &EffectiveRoute, rule: &Rule, is_unmapped: bool) -> impl Iterator<Item = &'static str> {
    let bindings = effective.bindings_of(rule);
    let has_wildcard =
        bindings.iter().filter_map(|binding| binding.hostname.as_ref()).any(|name| name.starts_with('*'));
    let is_default = rule.matches.iter().any(|matcher| matcher.path == Path::Fallback);
    let effects = [
        (is_default, "its defaultBackend, which was ignored, gets the requests that match nothing else"),
        (effective.route.semantics.wildcard == Wildcard::OneLabel && has_wildcard && !is_default, DEEPER_NAMES),
        (has_dollar(rule), "a `$` in its filters is sent as text, and no longer names a variable"),
        (
            is_unmapped,
            "APISIX must listen on the listener's own port, since the GatewayProxy's publishService does not map it",
        ),
    ];
    effects.into_iter().filter_map(|(applies, effect)| applies.then_some(effect))
}

fn has_dollar(rule: &Rule) -> bool {
    let filters = rule.filters();
    let headers = filters.request_headers.iter().chain(&filters.response_headers);
    let values = headers.flat_map(|headers| headers.set.iter().chain(&headers.add)).map(|(_, value)| value);
    let paths = filters.path.iter().map(|(NewPath::Whole(path) | NewPath::Prefix(path))| path);
    values.chain(paths).any(|text| text.contains('$'))
}

fn of_item(list: List, before: &Value, after: &Value) -> Option<String> {
    let scheme = |upstream: &Value| upstream["scheme"].as_str().unwrap_or("http").to_owned();
    let tests_port =
        |route: &Value| route["vars"].as_array().into_iter().flatten().any(|test| test[0] == "server_port");
    let excludes_ports =
        || after["vars"].as_array().into_iter().flatten().any(|test| test[0] == "server_port" && test[1] == "!");
    match list {
        List::Upstreams if scheme(before) != scheme(after) && !["tcp", "udp"].contains(&&*scheme(after)) => {
            Some(format!(
                "a backend is reached by {} in place of {}, as its appProtocol or its kind of route says",
                scheme(after),
                scheme(before)
            ))
        }
        List::Routes if !tests_port(before) && excludes_ports() => Some(OTHER_PORTS.into()),
        _ => None,
    }
}
