//! HTTP routers: one for each match and binding, and those that answer the requests which no route may have.

use std::cmp::Reverse;

use serde::Serialize;
use serde_json::{Value, json};

use super::entry_point::{EntryPoint, EntryPoints, PROBES_ENTRY_POINT, READY_PATH};
use super::middleware::Middlewares;
use super::names::route_name;
use super::section::{ObjectName, Objects, Section, add_shared};
use super::service::{Requests, Services, sticky_cookie};
use super::{rule, tls};
use crate::gateway::engine::resources::to_json;
use crate::gateway::ir::{
    Action, Binding, Config, Match, NewPath, Path, Policies, RankedMatch, RouteProtocol, Semantics, SessionCookies,
    Transport, Wildcard, hostname, reserved_escapes,
};

/// A match has a router for each kind of [`Requests`], and so takes this many ranks.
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

/// Translates one unit's routers, and the services and middlewares that they name.
pub struct Routers<'a> {
    config: &'a Config,
    entry_points: &'a EntryPoints,
    objects: &'a mut Objects,
}

impl<'a> Routers<'a> {
    pub fn new(config: &'a Config, entry_points: &'a EntryPoints, objects: &'a mut Objects) -> Self {
        Self { config, entry_points, objects }
    }

    /// Priorities count down within the virtual host, so a new route renumbers only those that it competes with.
    pub fn virtual_host(mut self, host: &str) {
        let (mut rank, mut served) = (u32::MAX, Vec::new());
        for ranked in self.config.matches_on(host) {
            let bindings = ranked.bindings().filter(|(_, binding)| binding.virtual_host() == host);
            served.extend(bindings.map(|(position, binding)| (ranked, position, binding)));
        }
        let cookies = SessionCookies::of(served.iter().map(|(ranked, _, binding)| (*ranked, *binding)));
        for (ranked, position, binding) in served {
            self.route(&ranked, &position.to_string(), [binding; 2], &cookies, &mut rank);
        }
    }

    pub fn validated_hosts(mut self) {
        for (nth, validation) in self.config.listeners.client_validations.iter().enumerate() {
            validation.hostname.iter().for_each(|hostname| self.validated_host(hostname, validation.port, nth));
        }
    }

    /// The routers that isolate listeners, and the readiness probe of a proxy that troupe runs.
    pub fn listeners(mut self) {
        let isolated = self.config.listeners.isolated.iter().filter(|binding| binding.transport.is_http());
        for (position, binding) in isolated.enumerate() {
            self.not_found(&format!("troupe-isolate-{position}"), binding);
        }
        if self.is_managed() {
            let (rule, service) = (format!("Path(`{READY_PATH}`)"), "ping@internal".into());
            let entry_points = [PROBES_ENTRY_POINT];
            self.add(
                "troupe-ready",
                Router { entry_points, rule, priority: 1, service, middlewares: Vec::new(), tls: None },
            );
        }
    }

    /// Traefik picks TLS options by a router's exact host. So wider routes are repeated for a host whose clients are
    /// validated, below the host's own routes, and none of its requests is left to a router without the validation.
    fn validated_host(&mut self, hostname: &str, port: u16, nth: usize) {
        let (config, port_map) = (self.config, self.config.port_map());
        let validated = Binding { hostname: Some(hostname.into()), port, transport: Transport::Https };
        let specificity = |binding: &Binding, wildcard: Wildcard| {
            let pattern = binding.hostname.as_deref();
            let covers = binding.transport == Transport::Https
                && port_map.real(binding.port) == port_map.real(port)
                && pattern.is_none_or(|pattern| wildcard.covers(pattern, hostname));
            covers.then(|| hostname::specificity(pattern))
        };
        let isolated = config.listeners.isolated.iter();
        let floor = isolated.filter_map(|binding| specificity(binding, Wildcard::AnyDepth)).max().unwrap_or(0);
        let wider = config.matches_covering(hostname).into_iter().filter_map(|ranked| {
            let bindings = ranked.bindings().filter(|(_, binding)| !ranked.effective.excludes(binding, hostname));
            let wildcard = ranked.effective.route.semantics.wildcard;
            let covering = bindings.filter_map(|(_, binding)| Some((specificity(binding, wildcard)?, binding)));
            let (best, binding) = covering.max_by_key(|(specificity, _)| *specificity)?;
            (floor..u8::MAX).contains(&best).then_some((best, ranked, binding))
        });
        let mut wider: Vec<_> = wider.collect();
        wider.sort_by_key(|(specificity, ..)| Reverse(*specificity));
        let cookies = SessionCookies::of(wider.iter().map(|(_, ranked, binding)| (*ranked, *binding)));
        let mut rank = u32::MAX / 2 - 1 + RANKS;
        for (_, ranked, binding) in wider {
            self.route(&ranked, &format!("checked{nth}"), [binding, &validated], &cookies, &mut rank);
        }
        if floor < u8::MAX {
            self.not_found(&format!("troupe-checked-{nth}"), &validated);
        }
    }

    /// Answers 404 to the requests of a binding that none of its own routes has taken.
    fn not_found(&mut self, name: &str, binding: &Binding) {
        let rule = rule::rule(binding.hostname.as_deref(), Wildcard::AnyDepth, &Match::of(Path::Fallback));
        let service = self.services().direct_response(404);
        self.router(binding, 0, rule, service, Vec::new()).into_iter().for_each(|router| self.add(name, router));
    }

    /// A backend may resolve `..%2F` or `..;/`, which Traefik takes for part of a name. Such a request could leave a
    /// rewritten prefix or get round a refusal, so it is answered with 400.
    fn refuse_dot_segments(&mut self, binding: &Binding) {
        let matcher = Match::of(Path::Regex(rule::DOT_SEGMENT.into()));
        self.refuse("dots", binding, || rule::rule(binding.hostname.as_deref(), Wildcard::AnyDepth, &matcher));
    }

    /// Adds a router above all of a binding's others, which answers 400.
    fn refuse(&mut self, what: &str, binding: &Binding, rule: impl FnOnce() -> String) {
        let Binding { hostname, port, transport } = binding;
        let identity = json!({"hostname": hostname, "port": port, "transport": format!("{transport:?}")});
        let name = format!("troupe-{what}-{:016x}", xxhash_rust::xxh3::xxh3_64(identity.to_string().as_bytes()));
        let name = ObjectName::http(Section::Routers, &name);
        if !self.objects.has_shared(&name) {
            let service = self.services().direct_response(400);
            let router = self.router(binding, u32::MAX, rule(), service, Vec::new());
            router.into_iter().for_each(|router| add_shared(self.objects, name.clone(), &router));
        }
    }

    /// Adds the routers for a match that is attached at one binding and served at the other, below `rank`. `place` tells
    /// them from those of the match's other bindings.
    fn route(
        &mut self,
        ranked: &RankedMatch<'_>,
        place: &str,
        [attached_at, binding]: [&Binding; 2],
        cookies: &SessionCookies<'_>,
        rank: &mut u32,
    ) {
        let RankedMatch { effective, rule, matcher, position: [nth_rule, nth_match] } = *ranked;
        // Services go by the protocol. Ports and backend TLS are resolved already, and Traefik has no native routes.
        let Semantics { wildcard, protocol, ports: _, uses_backend_tls: _, is_native: _, follows_nginx: _ } =
            effective.route.semantics;
        let (name, policies) =
            (format!("{}_{nth_rule}", route_name(&effective.route)), ranked.policies_at(attached_at));
        let text_for = |matcher: &Match, text: fn(Option<&str>, Wildcard, &Match) -> String| {
            text(binding.hostname.as_deref(), wildcard, matcher)
                + &rule::except("Host", effective.excluded_from(binding))
        };
        let restricts = policies.restrict();
        let is_refused = rule.action == Action::DirectResponse || policies.is_closed();
        let refuses = restricts || is_refused;
        let is_rewritten = matches!(rule.filters().path, Some(NewPath::Prefix(_)));
        if self.entry_point(binding).is_some_and(|it| refuses || is_rewritten || !it.sanitizes_paths) {
            self.refuse_dot_segments(binding);
        }
        // A route with no hostname would take such a host, and its backend might read it as this one.
        if restricts {
            self.refuse("hosts", &Binding { hostname: None, ..binding.clone() }, || rule::MALFORMED_HOST.into());
        }
        for (nth, policies) in policies.by_prefix(&matcher.path).iter().enumerate() {
            *rank -= RANKS;
            let Some(entry_point) = self.entry_point(binding) else { continue };
            let (text, variant) = match policies.prefix {
                Some(prefix) => (text_for(matcher, rule::rule) + &rule::under(prefix), format!("-except{nth}")),
                None if is_refused => (text_for(matcher, rule::in_any_spelling), String::new()),
                None => (text_for(matcher, if restricts { rule::with_head } else { rule::rule }), String::new()),
            };
            let middlewares = self.middlewares(ranked, policies, binding, entry_point);
            let affinity = policies.session_affinity().map(|affinity| cookies.for_rule(affinity, rule));
            let cookie = affinity.and_then(|affinity| sticky_cookie(&affinity, binding.transport == Transport::Https));
            for (requests, above) in Requests::of(effective, rule).into_iter().zip(0..) {
                let service = match policies.is_closed() {
                    true => self.services().direct_response(effective.route.error_status()),
                    false => {
                        Services { cookie: cookie.clone(), ..self.services() }.of(effective, rule, &name, requests)
                    }
                };
                let text = format!("{text}{}", requests.condition());
                if let Some(router) = self.router(binding, *rank + above, text, service, middlewares.clone()) {
                    self.add(&format!("{name}_{nth_match}_{place}{variant}{}", requests.suffix()), router);
                }
            }
        }
        // Other spellings are refused. To serve them here would take them from a later route, which may be stricter.
        let spelled = (restricts && !is_refused).then(|| ("spelled", text_for(matcher, rule::in_any_spelling)));
        // A regular expression cannot be widened to other spellings, so weaker routes do not get those.
        let ambiguous = match &matcher.path {
            Path::Regex(own) if restricts && protocol == RouteProtocol::Http => {
                let pattern = format!("{}{}", rule::AMBIGUOUS, reserved_escapes(own));
                Some(("ambiguous", text_for(&Match::of(Path::Regex(pattern.into())), rule::rule)))
            }
            _ => None,
        };
        for (suffix, text) in spelled.into_iter().chain(ambiguous) {
            *rank -= RANKS;
            let service = self.services().direct_response(400);
            let router = self.router(binding, *rank, text, service, Vec::new());
            router.into_iter().for_each(|router| self.add(&format!("{name}_{nth_match}_{place}-{suffix}"), router));
        }
    }

    fn middlewares(
        &mut self,
        ranked: &RankedMatch<'_>,
        policies: &Policies<'_>,
        binding: &Binding,
        entry_point: &EntryPoint,
    ) -> Vec<String> {
        if policies.is_closed() {
            return Vec::new();
        }
        // Traefik passes on the X-Real-IP that came through a trusted proxy, where the client may have set it.
        let is_forgeable = entry_point.trusts_forwarded_headers && self.is_managed();
        let mut all = Middlewares(self.objects);
        let mut names = Vec::from_iter(is_forgeable.then(|| all.remove_header("X-Real-Ip")));
        let access = all.access(policies, &self.config.data_plane.settings);
        names.extend(all.of(ranked.rule.filters(), ranked.matcher, access));
        if let Action::Redirect(redirect) = &ranked.rule.action {
            names.extend(all.redirect(redirect, ranked.matcher, binding));
        }
        names
    }

    /// `None` if Traefik does not listen on the binding's port.
    fn router(
        &self,
        binding: &Binding,
        rank: u32,
        mut rule: String,
        service: String,
        middlewares: Vec<String>,
    ) -> Option<Router<'a>> {
        let entry_point = self.entry_point(binding)?;
        // Every router of a hostname must have the same options, or Traefik silently uses its defaults.
        let options = self.config.client_validation(binding).map(|it| json!({"options": tls::options_name(it)}));
        if options.is_some() && binding.hostname.as_ref().is_none_or(|name| name.starts_with('*')) {
            // This matches everything, and names the host whose options hold for every name that has none of its own.
            rule = format!(r#"(PathPrefix("/") || Host("*")) && {rule}"#);
        }
        let tls = (binding.transport == Transport::Https).then(|| options.unwrap_or(json!({})));
        let priority = u64::from(hostname::specificity(binding.hostname.as_deref())) << 32 | u64::from(rank);
        Some(Router { entry_points: [&entry_point.name], rule, priority, service, middlewares, tls })
    }

    fn add(&mut self, name: &str, router: Router<'_>) {
        self.objects.add(ObjectName::http(Section::Routers, name), to_json(&router));
    }

    fn entry_point(&self, binding: &Binding) -> Option<&'a EntryPoint> {
        self.entry_points.get(&(self.config.port_map().real(binding.port), false))
    }

    fn services(&mut self) -> Services<'_> {
        Services { config: self.config, objects: self.objects, cookie: None }
    }

    fn is_managed(&self) -> bool {
        self.config.data_plane.default_certificate.is_some()
    }
}
