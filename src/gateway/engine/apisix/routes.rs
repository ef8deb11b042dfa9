//! HTTP rules as APISIX's items: a service and an upstream for each rule, and a route for each match and place.

use std::collections::HashMap;

use serde_json::{Map, Value, json};

use super::destination::Destination;
use super::encoder::Encoder;
use super::item::List;
use super::matching::Uris;
use super::place::{Place, listener_vars, places};
use super::priorities::{ABOVE_ALL, Priorities};
use super::{access, matching, naming, plugins, spellings, upstream};
use crate::gateway::ir::{Action, Binding, Conditions, EffectiveRoute, Path, RankedMatch};

pub fn encode(encoder: &mut Encoder<'_, '_>, effective: &EffectiveRoute, priorities: &Priorities) {
    let config = encoder.config;
    for position in 0..effective.rules.len() {
        let matches = RankedMatch::of_rule(effective, position);
        let each =
            matches.flat_map(|ranked| places(config, &ranked).into_iter().enumerate().map(move |it| (ranked, it)));
        let placed: Vec<_> = each.collect();
        if placed.is_empty() {
            continue;
        }
        let destination = Destination::new(effective, position);
        let (fields, mut routes) = (destination.http_fields(encoder), Vec::new());
        let of_policies = access::of_route_policies(effective, &effective.rules[position]);
        let restricts = of_policies.is_some() || effective.rules[position].action == Action::DirectResponse;
        for (nth_route, (ranked, (nth_place, place))) in placed.into_iter().enumerate() {
            let (name, kind) =
                (naming::route(&effective.route, ranked.rule, ranked.position), effective.route.origin.kind);
            let id = encoder.ids.take(&[List::Routes], &name, None, || format!("{kind} {nth_place}"));
            let (path, mut own) = (&ranked.matcher.path, fields.clone());
            if let Some(all) = own["plugins"].as_object_mut() {
                all.extend(plugins::of(ranked.rule, ranked.matcher, place.binding));
                plugins::add_policies(all, ranked.rule.filters());
                all.extend(of_policies.clone());
            }
            let mut object = route(&ranked, &place, matching::uris(path), restricts, own);
            object["name"] = naming::cut(&name).into();
            object["priority"] = priorities.of(effective, position, nth_route).into();
            routes.push((id, object));

            // A refused rule's regular expression may be one that APISIX rejects, so it is not repeated.
            let has_spellings = if matches!(path, Path::Regex(_)) { of_policies.is_some() } else { restricts };
            for (nth, uris) in has_spellings.then(|| spellings::of(path)).into_iter().flatten().enumerate() {
                let name = format!("{name}_spelled{nth}");
                let id = encoder.ids.take(&[List::Routes], &name, None, || format!("{kind} {nth_place}"));
                let refusal = json!({
                    "name": naming::cut(&name),
                    "service_id": fields["service_id"],
                    "priority": ABOVE_ALL,
                    "plugins": Map::from_iter([plugins::abort(400, None)]),
                    "labels": fields["labels"],
                });
                routes.push((id, route(&ranked, &place, uris, restricts, refusal)));
            }
        }
        let service = fields["service_id"].as_str().unwrap_or_default().into();
        destination.add_service(encoder, &service, &routes.iter().map(|(_, route)| route).collect::<Vec<_>>());
        routes.into_iter().for_each(|(id, route)| encoder.add(List::Routes, &id, route, Some(&effective.id)));
    }
}

/// Completes `fields` with what one match in one place tests. `restricts` says that the rule refuses some requests.
fn route(ranked: &RankedMatch<'_>, place: &Place<'_>, uris: Uris, restricts: bool, mut fields: Value) -> Value {
    // A backend answers HEAD with the code for GET.
    let head = (restricts && ranked.matcher.method.as_deref() == Some("GET")).then(|| "HEAD".into());
    let vars = place.vars.iter().cloned().chain(uris.tests).chain(matching::vars(ranked.matcher));
    (fields["uris"], fields["vars"]) = (json!(uris.keys), vars.chain([matching::no_dot_segment()]).collect());
    let Conditions { methods, addresses, function, vars: _, invalid: _ } = ranked.matcher.conditions();
    let methods: Vec<_> = ranked.matcher.method.iter().chain(&head).chain(methods).collect();
    (fields["hosts"], fields["methods"], fields["remote_addrs"]) =
        (json!(place.hostnames), json!(methods), json!(addresses));
    function.iter().for_each(|function| fields["filter_func"] = json!(function));
    // APISIX refuses an empty list of hosts, and the other empty parts say nothing.
    let is_empty =
        |field: &Value| field.as_array().is_some_and(Vec::is_empty) || field.as_object().is_some_and(Map::is_empty);
    fields.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, field| !is_empty(field)));
    fields
}

/// Adds a route for each isolated listener, which answers 404 where none of the listener's own routes matches.
pub fn encode_isolation(encoder: &mut Encoder<'_, '_>, priorities: &Priorities) {
    let mut earlier_on_host = HashMap::<_, i64>::new();
    for frontend in encoder.config.frontends.iter() {
        for binding in frontend.isolated.iter().filter(|binding| binding.transport.is_http()) {
            let vars = match frontend.blocked_hostnames.is_empty() {
                true => listener_vars(encoder.config, &[binding], None),
                // A hostname is blocked on every port, as its certificate would hold on every port.
                false => vec![json!(["scheme", "==", "https"])],
            };
            // Proxies hold this id, so the text that it is made from must stay the same.
            let Binding { hostname, port, transport } = binding;
            let key = &frontend.origin.key;
            let id = naming::long_id(&format!(
                "{key} Binding {{ hostname: {hostname:?}, port: {port}, transport: {transport:?} }}"
            ));
            let (name, labels) = (format!("{}_unmatched_{id}", naming::stem(key)), encoder.labels(&frontend.origin));
            encoder.add_idle_service(&id, &name, upstream::none(), &labels);
            let earlier = earlier_on_host.entry(hostname).or_default();
            let object = json!({
                "name": naming::cut(&name),
                "service_id": id,
                "hosts": [hostname],
                "uris": ["/*"],
                "vars": vars,
                "priority": priorities.below_all(binding.virtual_host()) - *earlier,
                "plugins": Map::from_iter([plugins::abort(404, None)]),
                "labels": labels,
            });
            *earlier += 1;
            encoder.add(List::Routes, &id, object, None);
        }
    }
}
