//! Answers `troupe explain URL` from the current configuration of each data plane.

use troupe_actors::{ExplainSection, Key, Needs, Plan, Reconciler, View};

use super::audience::Audience;
use super::near_misses::NearMisses;
use super::winner;
use crate::explain::{self, Answer, Explanation, Question};
use crate::gateway::deliver::CurrentConfig;
use crate::gateway::ir::{Binding, Config, Presented, Rejection, SyncStatus, Unserved, WEB_PORTS, Wildcard, hostname};
use crate::gateway::resolve::data_plane::DataPlaneTarget;
use crate::gateway::resolve::ingress_class::IngressClassBinding;
use crate::gateway::routing::{Arrival, Request, Router, Scheme, Table};
use crate::gateway::source::gateway::ResolvedGateway;

/// The answer covers at most this many data planes, because every Gateway without a hostname can match a URL.
const MAX_DATA_PLANES: usize = 10;

pub struct Locator {
    /// An Explanation in any other namespace is told only about that namespace's objects.
    pub operator_namespace: String,
}

impl Reconciler for Locator {
    type Object = Explanation;
    const NAME: &str = "explanation-url";

    fn needs(&self, needs: &mut Needs<'_>) {
        needs
            .read::<CurrentConfig>()
            .read::<DataPlaneTarget>()
            .read::<SyncStatus>()
            .read::<Rejection>()
            .read::<Unserved>();
        needs.read::<ResolvedGateway>().read::<IngressClassBinding>().publish::<Answer>();
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        if let Some(explanation) = view.get::<Explanation>(key).filter(|explanation| explanation.is_open())
            && let Question::Request(request) = &explanation.spec
        {
            let audience = Audience(Some(key.namespace()).filter(|namespace| *namespace != self.operator_namespace));
            let found = locate(request, audience, view);
            let details = found.iter().flatten().filter_map(|located| located.details.clone()).collect();
            let outcome = found.map(|all| all.into_iter().map(|located| located.section).collect());
            plan.publish(
                Answer::key(explanation),
                Answer { operator_namespace: self.operator_namespace.clone(), outcome, details },
            );
        }
        plan
    }
}

/// What one data plane does with the request.
struct Located {
    section: ExplainSection,
    details: Option<ExplainSection>,
    has_winner: bool,
    relevance: Relevance,
}

#[derive(PartialEq)]
enum Relevance {
    /// A route names the request's host, or one that is nearly the same.
    NamesHost,
    /// A listener names the host, or a route for every host bears on the request.
    Possible,
    /// It only listens for every host, and answers 404.
    None,
}

fn locate(question: &explain::Request, audience: Audience<'_>, view: &View<'_>) -> Result<Vec<Located>, String> {
    let (arrival, mut request) = Request::parse(&question.url, &question.method, &question.headers)?;
    let (configs, path) = (view.all::<CurrentConfig>(), request.path.clone());
    if configs.is_empty() {
        return Err("no proxy is being programmed: there is none, or the module lacks its Lease".into());
    }
    let configs = configs.into_iter().filter(|(_, CurrentConfig(config))| is_own_host(config, &arrival.host, audience));
    let each = configs.filter_map(|(key, CurrentConfig(config))| {
        request.path = if config.data_plane.settings.merge_slashes { merge_slashes(&path) } else { path.clone() };
        let router = Router::new(config, view.derived::<DataPlaneTarget>(key)?.engine);
        explain_data_plane(&router, (&arrival, &request), audience, view)
    });
    let mut all: Vec<_> = each.collect();
    if all.iter().any(|located| located.relevance == Relevance::NamesHost) {
        all.retain(|located| located.relevance != Relevance::None);
    }
    all.sort_by_key(|located| !located.has_winner);
    let last = match (all.len().saturating_sub(MAX_DATA_PLANES), audience.0) {
        (0, Some(namespace)) if all.is_empty() => {
            return Err(format!("nothing in the namespace {namespace} is served at that host; name yours with -n"));
        }
        (0, _) => all.is_empty().then(|| "No listener has that scheme, host and port".into()),
        (more, _) => Some(format!("And {more} more data planes")),
    };
    all.truncate(MAX_DATA_PLANES);
    all.extend(last.map(|text| Located {
        section: ExplainSection::new(text),
        details: None,
        has_winner: false,
        relevance: Relevance::None,
    }));
    Ok(all)
}

fn merge_slashes(path: &str) -> String {
    let mut characters = Vec::from_iter(path.chars());
    characters.dedup_by(|next, last| (*last, *next) == ('/', '/'));
    characters.into_iter().collect()
}

/// Whether the caller has a route or a listener that asks for `host`.
fn is_own_host(config: &Config, host: &str, audience: Audience<'_>) -> bool {
    let routes = config.routes.iter().filter(|effective| audience.may_see(&effective.id)).map(|it| &it.route);
    let of_routes = routes.flat_map(|route| route.bindings.iter().chain(route.listeners.iter().map(|it| &it.binding)));
    let frontends = config.frontends.iter().filter(|frontend| audience.may_see(&frontend.origin.key));
    let mut bindings = of_routes.chain(frontends.flat_map(|frontend| &frontend.claims).map(|(_, binding)| binding));
    audience.0.is_none() || bindings.any(|it| it.hostname.as_deref().is_none_or(|name| hostname::covers(name, host)))
}

/// `None` if nothing on the data plane has to do with the request.
fn explain_data_plane(
    router: &Router<'_>,
    asked @ (arrival, request): (&Arrival, &Request),
    audience: Audience<'_>,
    view: &View<'_>,
) -> Option<Located> {
    let (table, listeners) = (router.table(arrival), listeners(arrival, router.config, audience, view));
    let (position, key) = (table.winner(request), &router.config.data_plane.key);
    let near = NearMisses { router, table: &table, arrival, request, audience };
    let is_named = |name: &str| !name.is_empty() && router.config.routes.rules_on(name).next().is_some();
    let has_route = hostname::covering(&arrival.host).any(|name| is_named(&name));
    let similar = if has_route || position.is_some() { Vec::new() } else { near.similar_hostnames() };
    let claims = router.config.frontends.iter().flat_map(|frontend| &frontend.claims);
    let mut claimed = claims.filter_map(|(_, binding)| binding.hostname.as_deref());
    let near_misses = near.describe(position, view);
    let relevance = match position {
        _ if has_route || !similar.is_empty() => Relevance::NamesHost,
        None if listeners.is_empty() => return None,
        None if near_misses.is_empty() && !claimed.any(|name| hostname::covers(name, &arrival.host)) => Relevance::None,
        _ => Relevance::Possible,
    };

    let mut section = ExplainSection::new(format!("On the {}", audience.name("data plane", key)));
    let instances = view.derived::<SyncStatus>(key).map(|status| &status.instances).into_iter().flatten();
    let warning = match (instances.clone().count(), instances.clone().filter(|(_, problem)| problem.is_some()).count())
    {
        (0, _) => Some("None is connected to troupe, so the request may get no answer at all".into()),
        (_, 0) => None,
        (all, behind) => Some(format!("{behind} of {all} may answer differently, being out of sync")),
    };
    section.push("Proxy", warning);
    match position.map(|position| &table.candidates[position]) {
        Some(winner) if audience.may_see(&winner.effective.id) => {
            section.push("Answer", [winner::answer(winner, router, asked, audience)]);
            section.push("Route", [winner.to_string()]);
            section.push("Rejected", view.derived::<Rejection>(&winner.effective.id).map(Rejection::message));
            winner::describe(&mut section, winner, router, &arrival.host, audience);
        }
        Some(_) => section.push("Answer", ["That of a route in another namespace".into()]),
        None => section.push("Answer", [unmatched(&table, listeners.is_empty())]),
    }
    section.push("Nearly", near_misses.into_iter().chain(similar));
    section
        .push("Certificate", router.certificate(arrival).and_then(|it| certificate(it, &arrival.host, audience, view)));
    section.push("Listener", listeners);

    let mut details = ExplainSection::new(format!("The proxies of {key}"));
    let state = |problem: &Option<_>| problem.as_ref().map_or("in sync".into(), |why| format!("out of sync: {why}"));
    details.push("Proxy", instances.map(|(url, problem)| format!("{url} is {}", state(problem))));
    let details = Some(details).filter(|details| audience.may_see(key) && !details.lines.is_empty());
    Some(Located { section, details, has_winner: position.is_some(), relevance })
}

fn unmatched(table: &Table<'_>, lacks_listener: bool) -> String {
    match table.unmatched {
        _ if lacks_listener && table.candidates.is_empty() => {
            "None, since no listener has that scheme, host and port".into()
        }
        Table::NO_HANDSHAKE => "No TLS handshake, since there is no certificate for the host".into(),
        answer => format!("No route matches, so the request gets {answer}"),
    }
}

/// Anybody can read a certificate's names and dates in a handshake, so only its Secret is withheld.
fn certificate(presented: Presented<'_>, host: &str, audience: Audience<'_>, view: &View<'_>) -> Option<String> {
    let server = match presented {
        Presented::Named(server) => server,
        Presented::Default => return Some("The proxy's own, which clients refuse. Name a Secret for the host".into()),
        Presented::Nothing => return None,
    };
    let (expiry, secret) = (server.certificate.not_after, audience.name("Secret", &server.secret));
    let days = expiry.duration_since(view.now()).as_hours() / 24;
    let date = expiry.strftime("%Y-%m-%d");
    let state =
        if server.has_expired { format!("expired on {date}") } else { format!("expires on {date}, in {days} days") };
    let flaw = if server.certificate.covers(host) { "" } else { ". It is for other names, so clients refuse it" };
    Some(format!("That in {secret}, which {state}{flaw}"))
}

/// Describes the most specific Gateway listeners that match the request, and the IngressClasses that could serve it.
fn listeners(arrival: &Arrival, config: &Config, audience: Audience<'_>, view: &View<'_>) -> Vec<String> {
    let specificity = |binding: &Binding| {
        let has_scheme = [arrival.scheme, Scheme::Tcp].contains(&Scheme::of(binding.transport));
        let arrives = has_scheme && config.arrives_at(binding, Wildcard::AnyDepth, arrival.port, &arrival.host);
        arrives.then(|| hostname::specificity(binding.hostname.as_deref()))
    };
    let gateways = view.all::<ResolvedGateway>().into_iter();
    let gateways = gateways.filter(|(_, resolved)| {
        resolved.data_plane.as_ref().is_ok_and(|data_plane| data_plane.key == config.data_plane.key)
    });
    let listeners = gateways
        .flat_map(|(key, resolved)| resolved.listeners.iter().map(move |listener| (key, resolved, listener)))
        .filter_map(|(key, resolved, listener)| {
            let binding = listener.binding(listener.hostname.as_deref())?;
            let owner = match &resolved.parent {
                Some(_) => audience.name("ListenerSet", &key.sibling(key.name().split('/').next().unwrap_or_default())),
                None => audience.name("Gateway", key),
            };
            let missing = listener.unresolved.as_ref().filter(|_| listener.lacks_certificate());
            let problem = listener.problem().or(missing).or_else(|| Unserved::of(view, &listener.id).next());
            let state = match (problem, &listener.warning) {
                (Some(_), _) if !audience.may_see(key) => ", which is not served".into(),
                (Some(problem), _) => format!(", which is not served: {}", problem.message),
                (None, Some(warning)) if audience.may_see(key) => format!(". {}", warning.message),
                (None, _) => String::new(),
            };
            Some((specificity(&binding)?, format!("{} of {owner}{state}", listener.name)))
        });
    let listeners: Vec<_> = listeners.collect();
    let best = listeners.iter().map(|(specificity, _)| *specificity).max();
    let is_web =
        WEB_PORTS.iter().any(|&(port, transport)| specificity(&Binding { hostname: None, port, transport }).is_some());
    let classes = view.all::<IngressClassBinding>().into_iter().filter(|(_, IngressClassBinding(data_plane))| {
        is_web && data_plane.as_ref().is_ok_and(|data_plane| data_plane.key == config.data_plane.key)
    });
    let listeners = listeners.into_iter().filter(|(specificity, _)| Some(*specificity) == best).map(|(_, text)| text);
    listeners.chain(classes.map(|(key, _)| format!("IngressClass {key}"))).collect()
}
