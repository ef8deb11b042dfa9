//! Translates a GRPCRoute to the IR. A gRPC method is matched as the path `/SERVICE/METHOD`.

use super::http::named_matches;
use super::kind::Translate;
use super::rule::RuleParts;
use crate::api::annotations::Annotated;
use crate::api::grpc_route::{GrpcMatch, GrpcRoute, GrpcRule, MethodMatch};
use crate::api::http_route::RouteSpec;
use crate::gateway::ir::{Filters, Match, Path, RouteProtocol, Rule, StringMatch};
use crate::gateway::source::translator::RouteTranslator;

impl Translate for GrpcRoute {
    const NAME: &str = "grpcroute";
    const PROTOCOL: RouteProtocol = RouteProtocol::Grpc;
    type Rule = GrpcRule;

    fn spec(&self) -> &RouteSpec<GrpcRule> {
        &self.spec
    }

    fn metadata(&self) -> &Annotated {
        &self.metadata
    }

    fn translate(rules: &[GrpcRule], translator: &mut RouteTranslator<'_>) -> Vec<Rule> {
        let match_all = [GrpcMatch::default()];
        let rules = rules.iter().enumerate().map(|(position, rule)| {
            let matches = if rule.matches.is_empty() { &match_all[..] } else { &rule.matches };
            translator.rule(RuleParts {
                position,
                name: &rule.name,
                matches: matches.iter().map(matcher).collect(),
                filters: &rule.filters,
                backend_refs: &rule.backend_refs,
                session_persistence: rule.session_persistence.as_deref(),
                base_filters: rule.other.names().next().map_or(Ok(Filters::default()), |unknown| Err(unknown.into())),
            })
        });
        rules.collect()
    }
}

/// Translates one match. The error is the name of an unknown match type.
fn matcher(source: &GrpcMatch) -> Result<Match, Box<str>> {
    let MethodMatch { r#type, service, method } = &source.method;
    let [service, method] = [service, method].map(|name| name.as_deref().filter(|name| !name.is_empty()));
    let path = match (r#type.as_deref().unwrap_or("Exact"), service, method) {
        ("Exact" | "RegularExpression", None, None) => Path::Prefix("".into()),
        ("Exact", Some(service), Some(method)) => Path::Exact(format!("/{service}/{method}").into()),
        ("Exact", Some(service), None) => Path::Prefix(format!("/{service}").into()),
        ("Exact", None, Some(method)) => Path::Method(method.into()),
        ("RegularExpression", ..) => {
            // Both patterns are embedded in one anchored path pattern, so their `^` and `$` are removed.
            let [service, method] = [service, method].map(|pattern| {
                let pattern = pattern.unwrap_or("[^/]+").trim_start_matches('^');
                pattern.strip_suffix('$').filter(|rest| !rest.ends_with('\\')).unwrap_or(pattern)
            });
            Path::Regex(format!("^/(?:{service})/(?:{method})$").into())
        }
        (unknown, ..) => return Err(unknown.into()),
    };
    let mut headers = named_matches(&source.headers, str::to_ascii_lowercase)?.into_vec();
    // Matching on the content type leaves requests that are not gRPC to the hostname's HTTPRoutes.
    if headers.iter().all(|(name, _)| &**name != "content-type") {
        headers.push(("content-type".into(), StringMatch::Regex("^application/grpc".into())));
    }
    Ok(Match { headers: headers.into(), ..Match::of(path) })
}
