//! Translates an HTTPRoute to the IR.

use super::kind::Translate;
use super::rule::RuleParts;
use crate::api::annotations::Annotated;
use crate::api::http_route::{HttpMatch, HttpRoute, HttpRule, NamedMatch, RouteSpec};
use crate::api::parse_duration;
use crate::gateway::ir::{Filters, Match, Path, Retry, RouteProtocol, Rule, StringMatch};
use crate::gateway::source::translator::RouteTranslator;

impl Translate for HttpRoute {
    const NAME: &str = "httproute";
    const PROTOCOL: RouteProtocol = RouteProtocol::Http;
    type Rule = HttpRule;

    fn spec(&self) -> &RouteSpec<HttpRule> {
        &self.spec
    }

    fn metadata(&self) -> &Annotated {
        &self.metadata
    }

    fn translate(rules: &[HttpRule], translator: &mut RouteTranslator<'_>) -> Vec<Rule> {
        let match_all = [HttpMatch::default()];
        let names: Vec<_> = rules.iter().map(|rule| rule.name.as_deref()).collect();
        let rules = rules.iter().enumerate().map(|(position, rule)| {
            let matches = if rule.matches.is_empty() { &match_all[..] } else { &rule.matches };
            translator.rule(RuleParts {
                position,
                name: &rule.name,
                matches: matches.iter().map(matcher).collect(),
                filters: &rule.filters,
                backend_refs: &rule.backend_refs,
                session_persistence: rule.session_persistence.as_deref(),
                base_filters: rule
                    .other
                    .names()
                    .next()
                    .map_or_else(|| timeouts_and_retry(rule), |unknown| Err(unknown.into())),
            })
        });
        let mut rules: Vec<_> = rules.collect();
        rules.iter_mut().for_each(add_preflight_matches);
        translator.policies.apply_route_policies(translator.kind, translator.key, &mut rules, Some(&names));
        rules
    }
}

/// Adds matches for CORS preflights, which have neither the method nor the headers of the request that they ask about.
fn add_preflight_matches(rule: &mut Rule) {
    let preflight = |matcher: &Match| {
        let any = || StringMatch::Regex(".".into());
        let requested_method = matcher.method.clone().map_or_else(any, StringMatch::Exact);
        let headers = [("origin".into(), any()), ("access-control-request-method".into(), requested_method)].into();
        Match { method: Some("OPTIONS".into()), headers, ..matcher.clone() }
    };
    if rule.filters().cors.is_some() {
        let narrow = rule.matches.iter().filter(|matcher| matcher.method.is_some() || !matcher.headers.is_empty());
        rule.matches = rule.matches.iter().cloned().chain(narrow.map(preflight)).collect();
    }
}

/// Without `retry`, `request` and `backendRequest` limit the same thing, and the shorter wins. Zero means no limit.
fn timeouts_and_retry(rule: &HttpRule) -> Result<Filters, String> {
    let milliseconds = |what: &str, text: Option<&str>| {
        let parse = |text| parse_duration(text).and_then(|duration| u64::try_from(duration.as_millis()).ok());
        text.map(|text| parse(text).ok_or_else(|| format!("the {what} {text:?}"))).transpose()
    };
    let timeouts = rule.timeouts.as_deref();
    let request = milliseconds("time-out", timeouts.and_then(|timeouts| timeouts.request.as_deref()))?;
    let attempt = milliseconds("time-out", timeouts.and_then(|timeouts| timeouts.backend_request.as_deref()))?;
    let Some(retry) = &rule.retry else {
        // Subtracting one wraps zero to the maximum, so that any real limit wins over it.
        let timeout_ms = request.into_iter().chain(attempt).min_by_key(|ms| ms.wrapping_sub(1));
        return Ok(Filters { timeout_ms, ..Filters::default() });
    };
    let retry = Retry {
        codes: retry.codes.clone(),
        attempts: retry.attempts.unwrap_or(Retry::DEFAULT_ATTEMPTS),
        backoff_ms: milliseconds("back-off", retry.backoff.as_deref())?,
        attempt_timeout_ms: attempt,
        only_unsent: false,
        budget_percent: None,
    };
    Ok(Filters { timeout_ms: request, retry: Some(retry), ..Filters::default() })
}

/// Translates one match. The error is the name of an unknown match type.
fn matcher(source: &HttpMatch) -> Result<Match, Box<str>> {
    let value = source.path.value.as_deref().unwrap_or("/");
    let path = match source.path.r#type.as_deref().unwrap_or("PathPrefix") {
        "Exact" => Path::Exact(value.into()),
        "PathPrefix" => Path::Prefix(value.trim_end_matches('/').into()),
        "RegularExpression" => Path::Regex(value.into()),
        unknown => return Err(unknown.into()),
    };
    let headers = named_matches(&source.headers, str::to_ascii_lowercase)?;
    Ok(Match {
        path,
        method: source.method.clone(),
        headers,
        query: named_matches(&source.query_params, str::to_owned)?,
        conditions: None,
        tests: Box::default(),
    })
}

type NamedMatches = Box<[(Box<str>, StringMatch)]>;

/// Translates header or query parameter matches. If a name is repeated, only its first entry counts, as Gateway API
/// requires. The error is the name of an unknown match type.
pub fn named_matches(sources: &[NamedMatch], canonical: fn(&str) -> String) -> Result<NamedMatches, Box<str>> {
    let mut matches: Vec<(Box<str>, StringMatch)> = Vec::with_capacity(sources.len());
    for source in sources {
        let name = canonical(&source.name).into_boxed_str();
        let text = match source.r#type.as_deref().unwrap_or("Exact") {
            "Exact" => StringMatch::Exact(source.value.clone()),
            "RegularExpression" => StringMatch::Regex(source.value.clone()),
            unknown => return Err(unknown.into()),
        };
        if matches.iter().all(|(earlier, _)| *earlier != name) {
            matches.push((name, text));
        }
    }
    Ok(matches.into())
}
