//! HTTP routers: one for each match and binding, and those that answer for what no route may have.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use serde::Serialize;
use serde_json::{Value, json};

use super::names::route_name;
use super::service::{Requests, Services};
use super::{EntryPoint, EntryPoints, PROBES_ENTRY_POINT, READY_PATH, rule, tls};
use crate::gateway::hostname;
use crate::gateway::model::{Action, Binding, ClientCheck, Config, Match, NewPath, Path, Ranked, Transport};

/// A match has a router for each of the [`Requests`], and so that many ranks.
const RANKS: u32 = 3;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Router<'a> {
    entry_points: [&'a str; 1],
    rule: String,
    priority: u64,
    service: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    middlewares: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tls: Option<Value>,
}

pub struct Routers<'a> {
    config: &'a Config,
    entry_points: &'a EntryPoints,
    /// Routers are written as they are made: with thousands of them, a tree of the whole would be the peak of memory.
    json: &'a mut Vec<u8>,
    services: Services<'a>,
    /// Where a dot segment that Traefik does not resolve could lead out of a prefix, or past a refusal.
    confined: BTreeSet<Binding>,
}

impl<'a> Routers<'a> {
    /// Appends the routers to `json`, and returns what they refer to.
    pub fn write(config: &'a Config, entry_points: &'a EntryPoints, json: &'a mut Vec<u8>) -> Services<'a> {
        let mut routers =
            Self { config, entry_points, json, services: Services::new(config), confined: BTreeSet::new() };
        // Matches are numbered within their hostname, so a new route renumbers only those that it competes with.
        let (all, mut ranks) = (config.ranked(), HashMap::new());
        for ranked in &all {
            for (position, binding) in ranked.bindings() {
                let rank: &mut u32 = ranks.entry(&binding.hostname).or_insert(u32::MAX);
                *rank -= RANKS;
                routers.route(ranked, &position.to_string(), binding, *rank);
            }
        }
        for (nth, check) in config.checks.iter().enumerate() {
            routers.narrow(&all, check, nth);
        }
        for (position, binding) in config.isolated().filter(|binding| binding.transport.is_http()).enumerate() {
            routers.dead_end(&format!("troupe-isolate-{position}"), binding);
        }
        std::mem::take(&mut routers.confined).iter().for_each(|binding| routers.refuse_dot_segments(binding));

        if config.placeholder.is_some() {
            let (rule, service) = (format!("Path(`{READY_PATH}`)"), "ping@internal".into());
            let entry_points = [PROBES_ENTRY_POINT];
            routers.add(
                "troupe-ready",
                &Router { entry_points, rule, priority: 1, service, middlewares: Vec::new(), tls: None },
            );
        }
        routers.services
    }

    /// TLS options go by a router's exact host. So wider routes are repeated for one whose clients are checked, below its
    /// own, and no request for it is left to a router without the check.
    fn narrow(&mut self, all: &[Ranked<'_>], check: &ClientCheck, nth: usize) {
        let (config, Some(name)) = (self.config, &check.hostname) else { return };
        let own = Binding { hostname: Some(name.clone()), port: check.port, transport: Transport::Https };
        let reach = |binding: &Binding, one_label| {
            let covers = if one_label { hostname::covers_by_one_label } else { hostname::covers };
            let is_beside = binding.transport == own.transport
                && config.port_map.real(binding.port) == config.port_map.real(own.port);
            let wide = binding.hostname.as_deref();
            (is_beside && wide.is_none_or(|wide| covers(wide, name))).then(|| hostname::specificity(wide))
        };
        let floor = config.isolated().filter_map(|binding| reach(binding, false)).max().unwrap_or(0);
        let mut wider: Vec<_> = all
            .iter()
            .filter_map(|ranked| {
                let bindings = ranked.bindings().filter(|(_, binding)| !ranked.served.excludes(binding, name));
                let reaches = bindings.filter_map(|(_, binding)| reach(binding, ranked.served.route.is_ingress()));
                Some((reaches.max().filter(|reach| (floor..u8::MAX).contains(reach))?, ranked))
            })
            .collect();
        wider.sort_by_key(|(reach, _)| Reverse(*reach));
        for ((_, ranked), rank) in wider.into_iter().zip((1..u32::MAX / 2).rev().step_by(RANKS as usize)) {
            self.route(ranked, &format!("checked{nth}"), &own, rank);
        }
        if floor < u8::MAX {
            self.dead_end(&format!("troupe-checked-{nth}"), &own);
        }
    }

    /// Answers 404 for what no route of a binding's own has taken.
    fn dead_end(&mut self, name: &str, binding: &Binding) {
        let rule = rule::rule(binding.hostname.as_deref(), false, &Match::of(Path::Fallback));
        let service = self.services.refusal(404);
        self.router(name, binding, 0, rule, service, Vec::new());
    }

    /// A backend may resolve `..%2F` or `..;/`, which Traefik takes for part of a name.
    fn refuse_dot_segments(&mut self, binding: &Binding) {
        let rule = rule::rule(binding.hostname.as_deref(), false, &Match::of(Path::Regex(rule::DOT_SEGMENT.into())));
        let name = format!("troupe-dots-{:016x}", xxhash_rust::xxh3::xxh3_64(json!(binding).to_string().as_bytes()));
        let service = self.services.refusal(400);
        self.router(&name, binding, u32::MAX, rule, service, Vec::new());
    }

    fn route(&mut self, ranked: &Ranked<'_>, position: &str, binding: &Binding, rank: u32) {
        let Ranked { served, rule, matcher, position: [nth_rule, nth_match], .. } = *ranked;
        let Some(entry_point) = self.entry_point(binding) else { return };
        let all = &mut self.services.middlewares;
        // Traefik passes on the X-Real-IP that came through a trusted proxy, where the client may have set it.
        let is_forgeable = entry_point.trusts_forwarded_headers && self.config.placeholder.is_some();
        let mut middlewares = Vec::from_iter(is_forgeable.then(|| all.remove_header("X-Real-Ip")));
        middlewares.extend(all.of(rule.filters(), matcher));
        if let Action::Redirect(redirect) = &rule.action {
            middlewares.extend(all.redirect(redirect, matcher, binding));
        }
        let is_refused = rule.action == Action::Refuse;
        if is_refused || matches!(rule.filters().path, Some(NewPath::Prefix(_))) || !entry_point.sanitizes_paths {
            self.confined.insert(binding.clone());
        }

        let widened = is_refused.then(|| rule::in_any_spelling(matcher)).flatten();
        let text =
            rule::rule(binding.hostname.as_deref(), served.route.is_ingress(), widened.as_ref().unwrap_or(matcher));
        let text = text + &rule::except("Host", served.excluded_from(binding));
        let name = format!("{}_{nth_rule}", route_name(&served.route));
        for (requests, above) in Requests::of(self.config, served, rule).into_iter().zip(0..) {
            let (service, suffix) = (self.services.of(served, rule, &name, requests), requests.suffix());
            let text = format!("{text}{}", requests.condition());
            self.router(
                &format!("{name}_{nth_match}_{position}{suffix}"),
                binding,
                rank + above,
                text,
                service,
                middlewares.clone(),
            );
        }
    }

    fn entry_point(&self, binding: &Binding) -> Option<&'a EntryPoint> {
        self.entry_points.get(&(self.config.port_map.real(binding.port), false))
    }

    fn router(
        &mut self,
        name: &str,
        binding: &Binding,
        rank: u32,
        mut rule: String,
        service: String,
        middlewares: Vec<String>,
    ) {
        let Some(entry_point) = self.entry_point(binding) else { return };
        // Every router of a hostname must have the same options, or Traefik silently uses its defaults.
        let check = self.config.client_check(binding).map(|check| json!({"options": tls::options_name(check)}));
        if check.is_some() && binding.hostname.as_ref().is_none_or(|name| name.starts_with('*')) {
            // This matches everything, and names the host whose options hold for every name that has none of its own.
            rule = format!(r#"(PathPrefix("/") || Host("*")) && {rule}"#);
        }
        let tls = (binding.transport == Transport::Https).then(|| check.unwrap_or(json!({})));
        let priority = u64::from(hostname::specificity(binding.hostname.as_deref())) << 32 | u64::from(rank);
        self.add(name, &Router { entry_points: [&entry_point.name], rule, priority, service, middlewares, tls });
    }

    fn add(&mut self, name: &str, router: &Router<'_>) {
        let separator = if self.json.ends_with(b"{") { "" } else { "," };
        append(self.json, separator, &name);
        append(self.json, ":", router);
    }
}

pub fn append(json: &mut Vec<u8>, punctuation: &str, value: &impl Serialize) {
    json.extend_from_slice(punctuation.as_bytes());
    serde_json::to_writer(json, value).expect("the configuration has only string keys, and memory takes any write");
}
