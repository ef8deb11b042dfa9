//! Answers `troupe explain URL` from the current configuration of each data plane.

use troupe_actors::{ExplainSection, Key, Needs, Plan, Reconciler, View};

use super::policies;
use super::request::{Candidate, Request};
use crate::explain::{self, Answer, Explanation, Question};
use crate::gateway::deliver::CurrentConfig;
use crate::gateway::ir::{
    Action, Binding, Config, EffectiveRoute, Rejection, Rule, Stream, SyncStatus, Unserved, WEB_PORTS, WeightedBackend,
    Wildcard,
};
use crate::gateway::resolve::ingress_class::IngressClassBinding;
use crate::gateway::source::gateway::ResolvedGateway;

/// The answer covers at most this many data planes, because every Gateway without a hostname can match a URL.
const MAX_DATA_PLANES: usize = 10;

pub struct Locator {
    /// The operator's namespace. Only Explanations in it are answered, because an answer reveals routes of every
    /// namespace.
    pub operator_namespace: String,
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
        if let Some(explanation) = view
            .get::<Explanation>(key)
            .filter(|explanation| explanation.is_open() && key.namespace() == self.operator_namespace)
            && let Question::Request(request) = &explanation.spec
        {
            plan.publish(
                Answer::key(explanation),
                Answer { operator_namespace: self.operator_namespace.clone(), outcome: locate(request, view) },
            );
        }
        plan
    }
}

fn locate(question: &explain::Request, view: &View<'_>) -> Result<Vec<ExplainSection>, String> {
    let request = Request::new(&question.url, &question.method, &question.headers)?;
    let data_planes = view.all::<CurrentConfig>();
    if data_planes.is_empty() {
        return Err("no proxy is being programmed: there is none, or the module lacks its Lease".into());
    }
    let mut all: Vec<_> = data_planes
        .into_iter()
        .filter_map(|(_, CurrentConfig(config))| explain_data_plane(&request, config, view))
        .collect();
    all.sort_by_key(|(has_route, _)| !has_route);
    let more = all.len().saturating_sub(MAX_DATA_PLANES);
    let mut sections: Vec<_> = all.into_iter().take(MAX_DATA_PLANES).map(|(_, section)| section).collect();
    sections.extend((more > 0).then(|| ExplainSection::new(format!("And {more} more data planes"))));
    sections.extend(sections.is_empty().then(|| ExplainSection::new("No listener has that scheme, host and port")));
    Ok(sections)
}

/// Explains how one data plane handles the request, and says whether a route is certain to match it. Returns `None` if
/// nothing on the data plane matches.
fn explain_data_plane(request: &Request<'_>, config: &Config, view: &View<'_>) -> Option<(bool, ExplainSection)> {
    let mut section = ExplainSection::new(format!("On the data plane {}", config.data_plane.key));
    section.push("Listener", listeners(request, config, view));
    let has_route =
        explain_stream(&mut section, request, config) || explain_routes(&mut section, request, config, view);
    if section.lines.is_empty() {
        return None;
    }
    section.push("Route", (!has_route).then(|| "No route is certain to match".into()));
    let instances =
        view.derived::<SyncStatus>(&config.data_plane.key).into_iter().flat_map(|sync_status| &sync_status.instances);
    let states: Vec<_> = instances
        .map(|(url, problem)| {
            problem.as_ref().map_or(format!("{url} is in sync"), |why| format!("{url} is out of sync: {why}"))
        })
        .collect();
    section.push("Proxy", if states.is_empty() { vec!["None has answered".into()] } else { states });
    Some((has_route, section))
}

/// Describes the most specific Gateway listeners that match the request, and the IngressClasses that could serve it.
fn listeners(request: &Request<'_>, config: &Config, view: &View<'_>) -> Vec<String> {
    let gateways = view.all::<ResolvedGateway>().into_iter();
    let gateways = gateways.filter(|(_, resolved)| {
        resolved.data_plane.as_ref().is_ok_and(|data_plane| data_plane.key == config.data_plane.key)
    });
    let listeners = gateways
        .flat_map(|(key, resolved)| resolved.listeners.iter().map(move |listener| (key, resolved, listener)))
        .filter_map(|(key, resolved, listener)| {
            let binding = listener.binding(listener.hostname.as_deref())?;
            let owner = match &resolved.parent {
                Some(_) => {
                    format!("ListenerSet {}/{}", key.namespace(), key.name().split('/').next().unwrap_or_default())
                }
                None => format!("Gateway {key}"),
            };
            let missing = listener.unresolved.as_ref().filter(|_| listener.lacks_certificate());
            let problem = listener.problem().or(missing).or_else(|| Unserved::of(view, &listener.id).next());
            let state = match (problem, &listener.warning) {
                (Some(problem), _) => format!(", which is not served: {}", problem.message),
                (None, Some(warning)) => format!(". {}", warning.message),
                (None, None) => String::new(),
            };
            Some((
                request.specificity_at(config, &binding, Wildcard::AnyDepth)?,
                format!("{} of {owner}{state}", listener.name),
            ))
        });
    let listeners: Vec<_> = listeners.collect();
    let best = listeners.iter().map(|(specificity, _)| *specificity).max();
    let is_web = WEB_PORTS.iter().any(|&(port, transport)| {
        request.specificity_at(config, &Binding { hostname: None, port, transport }, Wildcard::AnyDepth).is_some()
    });
    let classes = view.all::<IngressClassBinding>().into_iter().filter(|(_, IngressClassBinding(data_plane))| {
        is_web && data_plane.as_ref().is_ok_and(|data_plane| data_plane.key == config.data_plane.key)
    });
    let listeners = listeners.into_iter().filter(|(specificity, _)| Some(*specificity) == best).map(|(_, text)| text);
    listeners.chain(classes.map(|(key, _)| format!("IngressClass {key}"))).collect()
}

/// Describes the TCP, UDP or TLS route that matches the request, and returns whether there is one.
fn explain_stream(section: &mut ExplainSection, request: &Request<'_>, config: &Config) -> bool {
    let matching = config
        .streams()
        .into_iter()
        .filter_map(|stream| Some((request.specificity_at(config, stream.binding, Wildcard::AnyDepth)?, stream)));
    let Some((_, Stream { binding, route: Some((effective, position)), .. })) =
        matching.max_by_key(|(specificity, _)| *specificity)
    else {
        return false;
    };
    section.push("Route", [title(effective, position)]);
    let rule = &effective.rules[position];
    let ip_rules = policies::describe(&effective.policies_of(rule, binding), true);
    section.push("Policy", ip_rules);
    explain_action(section, config, effective, rule);
    true
}

/// Describes the HTTP rules that match the request, and returns whether one of them is certain to serve it.
fn explain_routes(section: &mut ExplainSection, request: &Request<'_>, config: &Config, view: &View<'_>) -> bool {
    let mut candidates = request.candidates(config);
    candidates
        .dedup_by_key(|Candidate { ranked, is_certain, .. }| (&ranked.effective.id, ranked.position[0], *is_certain));
    let first = candidates.iter().position(|candidate| candidate.is_certain && !candidate.is_isolated);
    let (ahead, rest) = candidates.split_at(first.unwrap_or(candidates.len()));
    let title_of = |candidate: &Candidate<'_>| title(candidate.ranked.effective, candidate.ranked.position[0]);
    let (isolated, uncertain): (Vec<_>, Vec<_>) = ahead.iter().partition(|candidate| candidate.is_isolated);
    section.push(
        "Perhaps",
        uncertain.into_iter().map(|candidate| title_of(candidate) + ", by a test that only the proxy can make"),
    );
    if let Some(winner @ Candidate { ranked, binding, .. }) = rest.first() {
        section.push("Route", [title_of(winner)]);
        section.push("Rejected", view.derived::<Rejection>(&ranked.effective.id).map(Rejection::message));
        let policies = ranked.policies_at(binding).at(request.path());
        section.push("Policy", policies::describe(&policies, false));
        if !policies.is_closed() {
            explain_action(section, config, ranked.effective, ranked.rule);
        }
    }
    section.push("Shadowed", rest.iter().skip(1).chain(isolated).map(title_of));
    first.is_some()
}

/// Describes what a rule does with the request: a redirect, an error, or each backend with its share.
fn explain_action(section: &mut ExplainSection, config: &Config, effective: &EffectiveRoute, rule: &Rule) {
    let backends = effective.weighted_backends(rule);
    let error_status = effective.route.error_status();
    let total: u64 = backends.iter().map(|backend| backend.weight).sum();
    let describe = |WeightedBackend { to, weight, settings, .. }: &WeightedBackend<'_>| {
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
            (None, None) => format!("a backend that is missing or not permitted: {error_status}"),
        };
        format!("{}% to {destination}", weight * 100 / total)
    };
    match &rule.action {
        Action::Redirect(redirect) => section.push("Answer", [format!("A redirect, {}", redirect.status)]),
        _ if backends.is_empty() => {
            section.push("Answer", [format!("{error_status}, since the rule has no backend or cannot be honoured")])
        }
        _ => section.push("Backend", backends.iter().map(describe)),
    }
}

fn title(effective: &EffectiveRoute, position: usize) -> String {
    format!("{}, rule {}", effective.route.origin, position + 1)
}
