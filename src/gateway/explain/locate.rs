//! Answers `troupe explain URL`, from the configuration that each proxy was last offered.

use troupe_actors::{ExplainSection, Key, Needs, Plan, Reconciler, View};

use super::request::{Candidate, Request};
use crate::explain::{self, Answer, Explanation, Question};
use crate::gateway::deliver::CurrentConfig;
use crate::gateway::ir::{
    Action, Binding, Config, EffectiveRoute, Rejection, Rule, SyncStatus, Unserved, WEB_PORTS, WeightedBackend,
    Wildcard,
};
use crate::gateway::resolve::ingress_class::IngressClassBinding;
use crate::gateway::source::gateway::ResolvedGateway;

/// With no hostnames, every Gateway in a cluster can take a URL.
const MOST_DATA_PLANES: usize = 10;

pub struct Locator {
    /// Only questions from there are answered, since the answer is about every namespace.
    pub home: String,
}

impl Reconciler for Locator {
    type Object = Explanation;
    const NAME: &str = "explanation-url";

    fn needs(&self, needs: &mut Needs<'_>) {
        needs
            .read::<CurrentConfig>()
            .read::<SyncStatus>()
            .read::<Rejection>()
            .read::<Unserved>()
            .read::<ResolvedGateway>()
            .read::<IngressClassBinding>()
            .publish::<Answer>();
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        if let Some(asked) =
            view.get::<Explanation>(key).filter(|asked| asked.is_open() && key.namespace() == self.home)
            && let Question::Request(request) = &asked.spec
        {
            plan.publish(
                Answer::key(asked),
                Answer { operator_namespace: self.home.clone(), outcome: locate(request, view) },
            );
        }
        plan
    }
}

fn locate(asked: &explain::Request, view: &View<'_>) -> Result<Vec<ExplainSection>, String> {
    let (request, data_planes) =
        (Request::new(&asked.url, &asked.method, &asked.headers)?, view.all::<CurrentConfig>());
    if data_planes.is_empty() {
        return Err("no proxy is being programmed: there is none, or the module lacks its Lease".into());
    }
    let mut all: Vec<_> = data_planes
        .into_iter()
        .filter_map(|(_, CurrentConfig(config))| on_data_plane(&request, config, view))
        .collect();
    all.sort_by_key(|(has_route, _)| !has_route);
    let (more, mut passages) = (all.len().saturating_sub(MOST_DATA_PLANES), Vec::new());
    passages.extend(all.into_iter().take(MOST_DATA_PLANES).map(|(_, passage)| passage));
    passages.extend((more > 0).then(|| ExplainSection::new(format!("And {more} more data planes"))));
    passages.extend(passages.is_empty().then(|| ExplainSection::new("No listener has that scheme, host and port")));
    Ok(passages)
}

/// And whether a route takes it.
fn on_data_plane(request: &Request<'_>, config: &Config, view: &View<'_>) -> Option<(bool, ExplainSection)> {
    let mut passage = ExplainSection::new(format!("On the data plane {}", config.data_plane.key));
    passage.push("Listener", listeners(request, config, view));
    let has_route = say_stream(&mut passage, request, config) || say_routes(&mut passage, request, config, view);
    if passage.lines.is_empty() {
        return None;
    }
    passage.push("Route", (!has_route).then(|| "None is sure to take it".into()));
    let instances = view.derived::<SyncStatus>(&config.data_plane.key).into_iter().flat_map(|report| &report.instances);
    let states: Vec<_> = instances
        .map(|(url, problem)| {
            problem.as_ref().map_or(format!("{url} is in sync"), |why| format!("{url} is out of sync: {why}"))
        })
        .collect();
    passage.push("Proxy", if states.is_empty() { vec!["None has answered".into()] } else { states });
    Some((has_route, passage))
}

/// The most specific listeners of Gateways, and the classes of Ingresses.
fn listeners(request: &Request<'_>, config: &Config, view: &View<'_>) -> Vec<String> {
    let gateways = view.all::<ResolvedGateway>().into_iter();
    let gateways = gateways.filter(|(_, resolved)| {
        resolved.data_plane.as_ref().is_ok_and(|data_plane| data_plane.key == config.data_plane.key)
    });
    let listeners = gateways
        .flat_map(|(key, resolved)| {
            resolved.listeners.iter().map(move |resolved_listener| (key, resolved, resolved_listener))
        })
        .filter_map(|(key, resolved, resolved_listener)| {
            let binding = resolved_listener.binding(resolved_listener.hostname.as_deref())?;
            let owner = match &resolved.parent {
                Some(_) => {
                    format!("ListenerSet {}/{}", key.namespace(), key.name().split('/').next().unwrap_or_default())
                }
                None => format!("Gateway {key}"),
            };
            let missing = resolved_listener.unresolved.as_ref().filter(|_| resolved_listener.lacks_certificate());
            let shut =
                resolved_listener.problem().or(missing).or_else(|| Unserved::of(view, &resolved_listener.id).next());
            let state = match (shut, &resolved_listener.warning) {
                (Some(problem), _) => format!(", which is shut: {}", problem.message),
                (None, Some(warning)) => format!(". {}", warning.message),
                (None, None) => String::new(),
            };
            Some((
                request.reaches(config, &binding, Wildcard::AnyDepth)?,
                format!("{} of {owner}{state}", resolved_listener.name),
            ))
        });
    let listeners: Vec<_> = listeners.collect();
    let best = listeners.iter().map(|(reach, _)| *reach).max();
    let is_web = WEB_PORTS.iter().any(|&(port, transport)| {
        request.reaches(config, &Binding { hostname: None, port, transport }, Wildcard::AnyDepth).is_some()
    });
    let classes = view.all::<IngressClassBinding>().into_iter().filter(|(_, IngressClassBinding(data_plane))| {
        is_web && data_plane.as_ref().is_ok_and(|data_plane| data_plane.key == config.data_plane.key)
    });
    let listeners = listeners.into_iter().filter(|(reach, _)| Some(*reach) == best).map(|(_, text)| text);
    listeners.chain(classes.map(|(key, _)| format!("IngressClass {key}"))).collect()
}

fn say_stream(passage: &mut ExplainSection, request: &Request<'_>, config: &Config) -> bool {
    let reached = config
        .streams()
        .into_iter()
        .filter_map(|stream| Some((request.reaches(config, stream.binding, Wildcard::AnyDepth)?, stream.route)));
    let Some((_, Some((effective, position)))) = reached.max_by_key(|(reach, _)| *reach) else { return false };
    passage.push("Route", [title(effective, position)]);
    effective.rules.get(position).into_iter().for_each(|rule| say_action(passage, config, effective, rule));
    true
}

fn say_routes(passage: &mut ExplainSection, request: &Request<'_>, config: &Config, view: &View<'_>) -> bool {
    let mut candidates = request.candidates(config);
    candidates
        .dedup_by_key(|Candidate { ranked, is_certain, .. }| (&ranked.effective.id, ranked.position[0], *is_certain));
    let first = candidates.iter().position(|candidate| candidate.is_certain && !candidate.is_isolated);
    let (ahead, rest) = candidates.split_at(first.unwrap_or(candidates.len()));
    let named = |candidate: &Candidate<'_>| title(candidate.ranked.effective, candidate.ranked.position[0]);
    let (isolated, unsure): (Vec<_>, Vec<_>) = ahead.iter().partition(|candidate| candidate.is_isolated);
    passage.push(
        "Perhaps",
        unsure.into_iter().map(|candidate| named(candidate) + ", by a test that only the proxy can make"),
    );
    if let Some(winner @ Candidate { ranked, .. }) = rest.first() {
        passage.push("Route", [named(winner)]);
        passage.push("Refusal", view.derived::<Rejection>(&ranked.effective.id).map(Rejection::message));
        say_action(passage, config, ranked.effective, ranked.rule);
    }
    passage.push("Shadowed", rest.iter().skip(1).chain(isolated).map(named));
    first.is_some()
}

fn say_action(passage: &mut ExplainSection, config: &Config, effective: &EffectiveRoute, rule: &Rule) {
    let (shares, refusal) = (effective.weighted_backends(rule), effective.route.error_status());
    let total: u64 = shares.iter().map(|share| share.weight).sum();
    let told = |WeightedBackend { to, weight, settings, .. }: &WeightedBackend<'_>| {
        let destination = match (to, settings.and_then(|settings| settings.name.as_ref())) {
            (Some((target, _)), _) if config.endpoints_of(target).is_empty() => {
                format!("Service {}:{}, which has no endpoint: 503", target.service, target.port)
            }
            (Some((target, _)), _) => {
                let endpoints = config.endpoints_of(target);
                let (shown, more) = endpoints.split_at(endpoints.len().min(20));
                let more = if more.is_empty() { String::new() } else { format!(" and {} more", more.len()) };
                format!("Service {}:{}, at {}{more}", target.service, target.port, shown.join(", "))
            }
            (None, Some(name)) => format!("ApisixUpstream {name}"),
            (None, None) => format!("a backend that is missing or not permitted: {refusal}"),
        };
        format!("{}% to {destination}", weight * 100 / total)
    };
    match &rule.action {
        Action::Redirect(redirect) => passage.push("Answer", [format!("A redirect, {}", redirect.status)]),
        _ if shares.is_empty() => {
            passage.push("Answer", [format!("{refusal}, since the rule has no backend or cannot be honoured")])
        }
        _ => passage.push("Backend", shares.iter().map(told)),
    }
}

fn title(effective: &EffectiveRoute, position: usize) -> String {
    format!("{}, rule {}", effective.route.origin, position + 1)
}
