//! Gathers one Ingress's lines into as few routes and policies as will do.

use std::collections::BTreeSet;

use serde_json::{Value as Json, json};
use troupe_actors::{Key, Kind, Resource};

use super::hosts::{Hosts, Lines};
use super::listeners::Listeners;
use super::output::{Conversion, manifest, names_like};
use super::policy::PolicySpec;
use super::rule::Line;
use crate::api::core::{Secret, Service};
use crate::api::http_route::HttpRoute;
use crate::api::route_policy::RoutePolicy;
use crate::api::stream_route::TlsRoute;
use crate::gateway::ir::Transport;

/// Gateway API's limit on a route's hostnames and rules, and a RoutePolicy's on its targets.
const MAX_ITEMS: usize = 16;
/// A route's rules may have 128 matches in all.
const MAX_MATCHES: usize = 8;

/// A RoutePolicy that is being given its targets.
struct Policy<'a> {
    key: Key,
    spec: &'a PolicySpec,
    targets: Vec<Json>,
}

impl Conversion {
    pub(super) fn add_routes(&mut self, ingress: &Key, all: &Lines, hosts: &Hosts, listeners: &mut Listeners<'_>) {
        let (mut alike, mut policies) = (Vec::<(Transport, Vec<&str>, &[Line])>::new(), Vec::new());
        // HTTPS comes first, and so gets the Ingress's name.
        for ((transport, host), lines) in all.iter().rev() {
            let can_join = |(own, names, same): &&mut (Transport, Vec<&str>, &[Line])| {
                own == transport && same == lines && names.len() < MAX_ITEMS && !host.is_empty()
            };
            match alike.iter_mut().find(can_join) {
                Some((_, names, _)) => names.insert(0, host),
                None => alike.push((*transport, vec![host], lines)),
            }
            let has_https =
                hosts.certificates.contains_key(host) || all.contains_key(&(Transport::Passthrough, host.clone()));
            self.plain_hosts.extend((!has_https).then(|| host.clone()));
        }

        for (transport, names, lines) in &alike {
            let kind = if transport.is_http() { HttpRoute::KIND } else { TlsRoute::KIND };
            let suffix = match transport {
                Transport::Http if lines.iter().all(Line::is_https_redirect) => "-redirect",
                Transport::Http if alike[0].0 == Transport::Https => "-http",
                _ => "",
            };
            let parent = |host: &&str| {
                listeners.parent((*transport, host), hosts.certificates.get(*host), ingress.namespace(), self)
            };
            let parents = Vec::from_iter(names.iter().map(parent));
            let hostnames = Vec::from_iter(names.iter().filter(|name| !name.is_empty()));
            let rules =
                Vec::from_iter(lines.chunk_by(Line::can_share_a_rule).flat_map(|lines| lines.chunks(MAX_MATCHES)));
            for rules in rules.chunks(MAX_ITEMS) {
                let key = self.claim(kind, &ingress.sibling(&format!("{}{suffix}", ingress.name())));
                let (rules, required) = self.rules((kind, &key), rules, ingress, &mut policies);
                let mut route =
                    manifest(kind, &key, json!({"parentRefs": parents, "hostnames": hostnames, "rules": rules}));
                if !required.is_empty() {
                    // The route stays closed if it reaches the cluster before them.
                    route["metadata"]["annotations"] =
                        json!({"troupe.dev/required-policies": Vec::from_iter(required).join(", ")});
                }
                self.objects.push(route);
            }
        }
        policies.into_iter().for_each(|policy| self.add_policy(policy));
    }

    /// Returns a route's rules, and the names of the policies that restrict access to them.
    fn rules<'a>(
        &mut self,
        (kind, route): (Kind, &Key),
        rules: &[&'a [Line]],
        ingress: &Key,
        policies: &mut Vec<Policy<'a>>,
    ) -> (Vec<Json>, BTreeSet<String>) {
        let has_one_policy = rules.iter().all(|lines| lines[0].policy == rules[0][0].policy);
        let (mut names, mut required) = (BTreeSet::new(), BTreeSet::new());
        let each = rules.iter().map(|lines| {
            let Line { filters, backends, policy, .. } = &lines[0];
            let needs_name = policy.is_some() && !has_one_policy;
            let name =
                needs_name.then(|| names_like(&rule_name(&lines[0]), 63).find(|name| names.insert(name.clone())));
            if let Some(spec) = policy {
                let target =
                    json!({"group": kind.group(), "kind": kind.name(), "name": route.name(), "sectionName": name});
                let policy = self.add_target(policies, spec, target, ingress);
                required.extend(spec.restricts_access().then(|| policy.name().to_owned()));
            }
            let references = backends.iter().map(|(service, port, weight)| {
                let mut reference = self.refer((kind, route.namespace()), (Service::KIND, service));
                (reference["port"], reference["weight"]) = (json!(port), json!((backends.len() > 1).then_some(weight)));
                reference
            });
            let matches = Json::from_iter(lines.iter().map(|line| line.matcher.clone()).filter(|it| !it.is_null()));
            json!({"name": name, "matches": matches, "filters": filters, "backendRefs": Json::from_iter(references)})
        });
        (each.collect(), required)
    }

    fn add_target<'a>(
        &mut self,
        policies: &mut Vec<Policy<'a>>,
        spec: &'a PolicySpec,
        target: Json,
        ingress: &Key,
    ) -> Key {
        let has_room = |it: &Policy<'_>| it.targets.len() < MAX_ITEMS || it.targets.contains(&target);
        let position = policies.iter().position(|it| it.spec == spec && has_room(it)).unwrap_or_else(|| {
            policies.push(Policy { key: self.claim(RoutePolicy::KIND, ingress), spec, targets: Vec::new() });
            policies.len() - 1
        });
        let Policy { key, targets, .. } = &mut policies[position];
        targets.extend((!targets.contains(&target)).then_some(target));
        key.clone()
    }

    fn add_policy(&mut self, Policy { key, spec, targets }: Policy<'_>) {
        let (mut fields, from) = (spec.fields.clone(), (RoutePolicy::KIND, key.namespace()));
        fields["targetRefs"] = targets.into();
        if let Some(secret) = &spec.passwords {
            fields["basicAuth"]["secretRef"] = self.refer(from, (Secret::KIND, secret));
        }
        if let Some(target) = &spec.authorizer {
            fields["externalAuth"]["backendRef"] = self.refer(from, (Service::KIND, &target.service));
            fields["externalAuth"]["backendRef"]["port"] = target.port.into();
        }
        self.objects.push(manifest(RoutePolicy::KIND, &key, fields));
    }
}

/// Names a rule after the words of its path.
fn rule_name(Line { matcher, policy, .. }: &Line) -> String {
    if *policy == Some(PolicySpec::admitting_nobody()) {
        return "refused".into();
    }
    let path = matcher["path"]["value"].as_str().unwrap_or_default().replace("(?i)", "").to_ascii_lowercase();
    let words = Vec::from_iter(path.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()));
    if words.is_empty() { "root".into() } else { words.join("-") }
}
