//! The rules that nearly get a request, and why they do not.

use std::collections::HashSet;

use troupe_actors::View;

use super::audience::Audience;
use crate::gateway::ir::{Binding, EffectiveRoute, RankedMatch, ServedMatch, Unserved, Wildcard, hostname, is_under};
use crate::gateway::routing::{Arrival, Candidate, Literal, Request, Router, Scheme, Table, TextTest, Verdict};

pub struct NearMisses<'a, 'c> {
    pub router: &'a Router<'c>,
    pub table: &'a Table<'c>,
    pub arrival: &'a Arrival,
    pub request: &'a Request,
    pub audience: Audience<'a>,
}

impl NearMisses<'_, '_> {
    /// One line for each rule. Other namespaces' rules are left out.
    pub fn describe(&self, winner: Option<usize>, view: &View<'_>) -> Vec<String> {
        let (candidates, rule_of) =
            (&self.table.candidates, |it: &Candidate<'_>| (it.effective.id.clone(), it.position[0]));
        let mut told = HashSet::<_>::from_iter(winner.map(|position| rule_of(&candidates[position])));
        let in_table = candidates.iter().enumerate().filter_map(|(position, candidate)| {
            let why =
                self.why_not(candidate, winner.filter(|winner| *winner < position).map(|winner| &candidates[winner]))?;
            (self.audience.may_see(&candidate.effective.id) && told.insert(rule_of(candidate)))
                .then(|| format!("{candidate} {why}"))
        });
        let mut lines: Vec<_> = in_table.collect();
        let served: HashSet<_> = candidates.iter().map(rule_of).collect();
        for effective in self.router.config.routes.iter().filter(|effective| self.audience.may_see(&effective.id)) {
            let Some((binding, why)) = self.why_elsewhere(effective, view) else { continue };
            let rules =
                (0..effective.rules.len()).filter(|position| !served.contains(&(effective.id.clone(), *position)));
            let matches = rules.flat_map(|position| RankedMatch::of_rule(effective, position));
            let own = matches.filter(|it| it.rule.hosts.as_ref().is_none_or(|hosts| hosts.bindings.contains(binding)));
            let mut own = own.flat_map(|ranked| {
                let path = std::borrow::Cow::Borrowed(&ranked.matcher.path);
                Candidate::of_match(
                    ServedMatch { ranked, binding, path, takes_head: false },
                    self.router.engine.capabilities(),
                )
            });
            let matching = own.find(|candidate| matches!(candidate.test(self.request), Verdict::Match));
            lines.extend(matching.map(|candidate| format!("{candidate} would match, but {why}")));
        }
        lines
    }

    /// One line for each route with a hostname that the request's may be a misspelling of.
    pub fn similar_hostnames(&self) -> Vec<String> {
        let is_similar = |name: &&str| strsim::osa_distance(name, &self.arrival.host) == 1;
        let visible = self.router.config.routes.iter().filter(|effective| self.audience.may_see(&effective.id));
        let each = visible.filter_map(|EffectiveRoute { route, .. }| {
            let name = route.bindings.iter().filter_map(|binding| binding.hostname.as_deref()).find(is_similar)?;
            Some(format!("{} has the hostname {name}", route.origin))
        });
        each.collect()
    }

    /// `winner` is given if it comes before the candidate.
    fn why_not(&self, candidate: &Candidate<'_>, winner: Option<&Candidate<'_>>) -> Option<String> {
        match (candidate.test(self.request), winner) {
            (Verdict::Match | Verdict::Perhaps, Some(winner)) => {
                Some(format!("matches too, but {}", outranked(candidate, winner)))
            }
            (Verdict::Match | Verdict::Perhaps, None) => {
                Some("gets it if a test holds that only the proxy can make".into())
            }
            (Verdict::Miss(false, failed), _) => {
                let needs = failed.iter().map(|(field, condition)| condition.describe(field));
                Some(format!("needs {}", Vec::from_iter(needs).join(" and ")))
            }
            (Verdict::Miss(true, failed), _) if failed.is_empty() && candidate.policies.prefix.is_none() => {
                near_path(candidate.path.first()?, &self.request.path)
            }
            (Verdict::Miss(..), _) => None,
        }
    }

    /// Where a route asks for the request's host, and why the request does not get there.
    fn why_elsewhere<'e>(&self, effective: &'e EffectiveRoute, view: &View<'_>) -> Option<(&'e Binding, String)> {
        let (Arrival { scheme, port, host }, route) = (self.arrival, &effective.route);
        let asked = route.bindings.iter().chain(route.listeners.iter().map(|listener| &listener.binding));
        let asked =
            asked.filter(|it| it.hostname.as_deref().is_none_or(|name| route.semantics.wildcard.covers(name, host)));
        let is_here = |it: &Binding| {
            Scheme::of(it.transport) == *scheme && self.router.config.arrives_at(it, Wildcard::AnyDepth, *port, host)
        };
        let binding = asked.max_by_key(|binding| is_here(binding))?;
        let listener = route.listeners.iter().find(|listener| listener.binding == *binding);
        let why = match Unserved::of(view, &effective.id).next() {
            _ if !is_here(binding) => {
                format!("it is served with {} on port {}", Scheme::of(binding.transport).name(), binding.port)
            }
            _ if effective.restrictions.denied.contains(binding) || effective.excludes(binding, host) => {
                "the hostname belongs to another namespace".into()
            }
            _ if self.table.unmatched == Table::NO_HANDSHAKE => "there is no certificate for the host".into(),
            _ if listener.is_some() && !route.bindings.contains(binding) => "its listener is not served".into(),
            Some(problem) => format!("it gets no traffic there: {}", problem.message),
            None => "a more specific listener has the host".into(),
        };
        Some((binding, why))
    }
}

fn outranked(loser: &Candidate<'_>, winner: &Candidate<'_>) -> &'static str {
    let [lost, won] = [loser, winner].map(|it| (hostname::specificity(it.binding.hostname.as_deref()), it.matcher));
    match (lost, won) {
        ((lost, _), (won, _)) if lost != won => "its hostname is less specific",
        ((_, Some(lost)), (_, Some(won))) if lost.path != won.path => "its path is less specific",
        _ if loser.rule.priority != winner.rule.priority => "its priority is lower",
        _ if loser.conditions.len() != winner.conditions.len() => "it tests less of the request",
        _ if loser.effective.id == winner.effective.id => "it comes later in the route",
        _ if loser.effective.route.origin.created > winner.effective.route.origin.created => "its route is newer",
        _ => "it ranks lower by its kinds of test, or by its name",
    }
}

/// Why a path that looks as if it should match does not.
fn near_path(test: &TextTest, path: &str) -> Option<String> {
    let TextTest::Literal(kind, own) = test else { return None };
    let in_lower_case = TextTest::Literal(*kind, own.to_lowercase());
    match kind {
        _ if in_lower_case.matches(&path.to_lowercase()) == Some(true) => {
            Some(format!("has the path {own}, and case counts"))
        }
        Literal::Exact if is_under(path, own.trim_end_matches('/')) && own != "/" => {
            Some(format!("takes only exactly {own}"))
        }
        Literal::Prefix if path.starts_with(own) => Some(format!("has the prefix {own}, which must end at a slash")),
        _ => None,
    }
}
