//! Which rules Envoy can serve.

use super::pattern;
use crate::gateway::engine::support::{check_regexes, required_extension};
use crate::gateway::ir::{Action, Match, Rule, StringMatch};

pub fn validate(matcher: &Match) -> Result<(), String> {
    check_regexes(matcher)?;
    matcher.query.iter().try_for_each(|(_, value)| match value {
        StringMatch::Regex(text) => pattern::query_regex(text)
            .map(drop)
            .ok_or_else(|| format!("has a regular expression, {text:?}, that Envoy cannot match in a query")),
        StringMatch::Exact(_) => Ok(()),
    })
}

pub fn unsupported_feature(rule: &Rule) -> Option<&'static str> {
    let Rule { action, matches: _, filters: _, hosts: _, priority: _, name: _ } = rule;
    let is_redirect = matches!(action, Action::Redirect(_));
    required_extension(rule).or((is_redirect && rule.filters().cors.is_some()).then_some("CORS on a redirect"))
}
