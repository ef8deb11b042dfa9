//! The checks that the engines without extensions share.

use crate::gateway::ir::{AccessPolicy, Backend, Match, Path, Rule, UpstreamSettings};

/// Finds a regular expression that RE2 and Go are sure to refuse. Their syntax differs from Rust's at the edges, so a
/// proxy can still reject one that passes here.
pub fn check_regexes(matcher: &Match) -> Result<(), String> {
    matcher.regexes().try_for_each(|pattern| {
        let parsed = regex_syntax::ast::parse::ParserBuilder::new().octal(true).build().parse(pattern);
        parsed.map(drop).map_err(|error| format!("has an invalid regular expression, {pattern:?}: {}", error.kind()))
    })
}

/// Names an extension that a rule must not be served without.
pub fn required_extension(rule: &Rule) -> Option<&'static str> {
    let needs_extensions = |access: &AccessPolicy| match access {
        AccessPolicy::ExternalAuth(external) => external.server.is_none(),
        other => matches!(other, AccessPolicy::Consumer(_)),
    };
    if !rule.filters().plugins.is_empty() || rule.filters().access.iter().any(needs_extensions) {
        Some("an APISIX plugin")
    } else if rule.matches.iter().any(has_extension) {
        Some("a test in APISIX's terms")
    } else {
        rule.backends().iter().any(needs_its_settings).then_some("APISIX's settings for a backend's nodes or its TLS")
    }
}

fn has_extension(matcher: &Match) -> bool {
    matcher.conditions.is_some() || matches!(matcher.path, Path::Uris(_))
}

/// A backend is served without its other settings, such as retries, and its policy's status says so.
fn needs_its_settings(Backend { settings, weight: _, target: _, filters: _ }: &Backend) -> bool {
    let uses_tls = |settings: &UpstreamSettings| settings.scheme().is_some_and(|scheme| scheme.ends_with('s'));
    settings.as_deref().is_some_and(|settings| settings.name.is_some() || uses_tls(settings))
}

/// Names what a rule needs [`Capabilities::processing`](crate::gateway::ir::Capabilities) for.
pub fn required_processing(rule: &Rule) -> Option<&'static str> {
    let has_tests = rule.matches.iter().any(|matcher| !matcher.tests.is_empty());
    (has_tests || rule.processing().is_some()).then_some("a feature of nginx")
}
