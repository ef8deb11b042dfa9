//! Answers `troupe explain URL`, from the configuration that each proxy was last offered.

use troupe_actors::{ExplainSection, Key, Needs, Plan, Reconciler, View};

use super::ingress::Serving;
use super::model::{Action, Binding, Candidate, Config, Request, Rule, Served, Share, WEB_PORTS};
use super::proxy::{Assembled, Refusal, Report};
use super::site::Site;
use crate::explain::{self, Answer, Explanation, Question};

/// With no hostnames, every Gateway in a cluster can take a URL.
const MOST_PLANES: usize = 10;

pub struct Locator {
    /// Only questions from there are answered, since the answer is about every namespace.
    pub home: String,
}

impl Reconciler for Locator {
    type Object = Explanation;
    const NAME: &str = "explanation-url";

    fn needs(&self, needs: &mut Needs<'_>) {
        needs
            .read::<Assembled>()
            .read::<Report>()
            .read::<Refusal>()
            .read::<Site>()
            .read::<Serving>()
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
    let (request, planes) = (Request::new(&asked.url, &asked.method, &asked.headers)?, view.all::<Assembled>());
    if planes.is_empty() {
        return Err("no proxy is being programmed: there is none, or the module lacks its Lease".into());
    }
    let mut all: Vec<_> =
        planes.into_iter().filter_map(|(_, Assembled(config))| on_plane(&request, config, view)).collect();
    all.sort_by_key(|(has_route, _)| !has_route);
    let (more, mut passages) = (all.len().saturating_sub(MOST_PLANES), Vec::new());
    passages.extend(all.into_iter().take(MOST_PLANES).map(|(_, passage)| passage));
    passages.extend((more > 0).then(|| ExplainSection::new(format!("And {more} more data planes"))));
    passages.extend(passages.is_empty().then(|| ExplainSection::new("No listener has that scheme, host and port")));
    Ok(passages)
}

/// And whether a route takes it.
fn on_plane(request: &Request<'_>, config: &Config, view: &View<'_>) -> Option<(bool, ExplainSection)> {
    let mut passage = ExplainSection::new(format!("On the data plane {}", config.owner));
    passage.push("Listener", listeners(request, config, view));
    let has_route = say_stream(&mut passage, request, config) || say_routes(&mut passage, request, config, view);
    if passage.lines.is_empty() {
        return None;
    }
    passage.push("Route", (!has_route).then(|| "None is sure to take it".into()));
    let instances = view.derived::<Report>(&config.owner).into_iter().flat_map(|report| &report.instances);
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
    let sites = view.all::<Site>().into_iter();
    let sites = sites.filter(|(_, site)| site.plane.as_ref().is_ok_and(|plane| plane.key == config.owner));
    let doors = sites.flat_map(|(key, site)| site.doors.iter().map(move |door| (key, site, door))).filter_map(
        |(key, site, door)| {
            let binding = door.binding(door.hostname.as_deref())?;
            let owner = match &site.parent {
                Some(_) => {
                    format!("ListenerSet {}/{}", key.namespace(), key.name().split('/').next().unwrap_or_default())
                }
                None => format!("Gateway {key}"),
            };
            let missing = door.unresolved.as_ref().filter(|_| door.lacks_certificate());
            let shut = door.problem().or(missing).or_else(|| config.unserved.get(&door.id)?.problems().next());
            let state = match (shut, &door.warning) {
                (Some(problem), _) => format!(", which is shut: {}", problem.message),
                (None, Some(warning)) => format!(". {}", warning.message),
                (None, None) => String::new(),
            };
            Some((request.reaches(config, &binding, false)?, format!("{} of {owner}{state}", door.name)))
        },
    );
    let doors: Vec<_> = doors.collect();
    let best = doors.iter().map(|(reach, _)| *reach).max();
    let is_web = WEB_PORTS.iter().any(|&(port, transport)| {
        request.reaches(config, &Binding { hostname: None, port, transport }, false).is_some()
    });
    let classes = view
        .all::<Serving>()
        .into_iter()
        .filter(|(_, Serving(plane))| is_web && plane.as_ref().is_ok_and(|plane| plane.key == config.owner));
    let doors = doors.into_iter().filter(|(reach, _)| Some(*reach) == best).map(|(_, text)| text);
    doors.chain(classes.map(|(key, _)| format!("IngressClass {key}"))).collect()
}

fn say_stream(passage: &mut ExplainSection, request: &Request<'_>, config: &Config) -> bool {
    let reached = config
        .streams()
        .into_iter()
        .filter_map(|stream| Some((request.reaches(config, stream.binding, false)?, stream.taker)));
    let Some((_, Some((served, position)))) = reached.max_by_key(|(reach, _)| *reach) else { return false };
    passage.push("Route", [title(served, position)]);
    served.rules.get(position).into_iter().for_each(|rule| say_action(passage, config, served, rule));
    true
}

fn say_routes(passage: &mut ExplainSection, request: &Request<'_>, config: &Config, view: &View<'_>) -> bool {
    let mut candidates = request.candidates(config);
    candidates
        .dedup_by_key(|Candidate { ranked, is_certain, .. }| (&ranked.served.id, ranked.position[0], *is_certain));
    let first = candidates.iter().position(|candidate| candidate.is_certain && !candidate.is_isolated);
    let (ahead, rest) = candidates.split_at(first.unwrap_or(candidates.len()));
    let named = |candidate: &Candidate<'_>| title(candidate.ranked.served, candidate.ranked.position[0]);
    let (isolated, unsure): (Vec<_>, Vec<_>) = ahead.iter().partition(|candidate| candidate.is_isolated);
    passage.push(
        "Perhaps",
        unsure.into_iter().map(|candidate| named(candidate) + ", by a test that only the proxy can make"),
    );
    if let Some(winner @ Candidate { ranked, .. }) = rest.first() {
        passage.push("Route", [named(winner)]);
        passage.push("Refusal", view.derived::<Refusal>(&ranked.served.id).map(Refusal::told));
        say_action(passage, config, ranked.served, ranked.rule);
    }
    passage.push("Shadowed", rest.iter().skip(1).chain(isolated).map(named));
    first.is_some()
}

fn say_action(passage: &mut ExplainSection, config: &Config, served: &Served, rule: &Rule) {
    let (shares, refusal) = (config.shares(served, rule), served.route.refusal_status());
    let total: u64 = shares.iter().map(|share| share.weight).sum();
    let told = |Share { to, weight, tuning, .. }: &Share<'_>| {
        let destination = match (to, tuning.and_then(|tuning| tuning.name.as_ref())) {
            (Some((target, upstream)), _) if upstream.endpoints.is_empty() => {
                format!("Service {}:{}, which has no endpoint: 503", target.service, target.port)
            }
            (Some((target, upstream)), _) => {
                let (shown, more) = upstream.endpoints.split_at(upstream.endpoints.len().min(20));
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

fn title(served: &Served, position: usize) -> String {
    format!("{} {}, rule {}", served.route.kind, served.route.key, position + 1)
}
