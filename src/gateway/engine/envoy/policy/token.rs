//! Checks a signed token, and then its claims.

use envoy_types::pb::envoy::config::rbac::v3::{SourcedMetadata, principal::Identifier};
use envoy_types::pb::envoy::config::route::v3::{RouteMatch, route_match::PathSpecifier};
use envoy_types::pb::envoy::extensions::filters::http::jwt_authn::v3::{
    JwtAuthentication, JwtClaimToHeader, JwtHeader, JwtProvider, JwtRequirement, RequirementRule, jwt_claim_to_header,
    jwt_provider, jwt_requirement::RequiresType, requirement_rule::RequirementType,
};
use envoy_types::pb::envoy::r#type::matcher::v3::metadata_matcher::{PathSegment, path_segment::Segment};
use envoy_types::pb::envoy::r#type::matcher::v3::value_matcher::MatchPattern;
use envoy_types::pb::envoy::r#type::matcher::v3::{
    DoubleMatcher, ListMatcher, MetadataMatcher, OrMatcher, StringMatcher, ValueMatcher, double_matcher, list_matcher,
    string_matcher,
};
use envoy_types::pb::google::protobuf::Any;
use xxhash_rust::xxh3::xxh3_64;

use super::clients::{admitting, not};
use crate::gateway::engine::envoy::matching::exact;
use crate::gateway::engine::xds::proto::{any, default, inline};
use crate::gateway::ir::{ClaimPath, ClaimTest, Jwt};

const METADATA_NAMESPACE: &str = "envoy.filters.http.jwt_authn";
const PROVIDER: &str = "issuer";

/// The token is read from `header`, which is then removed. Without one it is a bearer token, which the backend gets too.
pub fn filters(jwt: &Jwt, header: Option<&str>) -> Vec<Any> {
    let Jwt { issuer, audiences, keys, required_claims, claim_headers } = jwt;
    let payload = format!("{:016x}", xxh3_64(format!("{issuer} {header:?}").as_bytes()));
    let (name, value_prefix) = header.map_or(("Authorization", "Bearer "), |name| (name, ""));
    let to_header = |(path, header): &(ClaimPath, String)| JwtClaimToHeader {
        header_name: header.clone(),
        claim_path: path.iter().map(|key| jwt_claim_to_header::PathSegment { key: key.clone() }).collect(),
        ..default()
    };
    let provider = JwtProvider {
        issuer: issuer.clone(),
        audiences: audiences.clone(),
        jwks_source_specifier: inline(keys).map(jwt_provider::JwksSourceSpecifier::LocalJwks),
        from_headers: vec![JwtHeader { name: name.into(), value_prefix: value_prefix.into() }],
        forward: header.is_none(),
        payload_in_metadata: payload.clone(),
        normalize_payload_in_metadata: Some(jwt_provider::NormalizePayload {
            space_delimited_claims: vec!["scope".into(), "scp".into()],
        }),
        claim_to_headers: claim_headers.iter().map(to_header).collect(),
        ..default()
    };
    let requirement = JwtRequirement { requires_type: Some(RequiresType::ProviderName(PROVIDER.into())) };
    let always = RequirementRule {
        r#match: Some(RouteMatch { path_specifier: Some(PathSpecifier::Prefix(String::new())), ..default() }),
        requirement_type: Some(RequirementType::Requires(requirement)),
    };
    let signature =
        JwtAuthentication { providers: [(PROVIDER.into(), provider)].into(), rules: vec![always], ..default() };
    let claims = required_claims.iter().map(|(path, test)| claim(&payload, path, test));
    [any(&signature)].into_iter().chain((!required_claims.is_empty()).then(|| admitting(claims))).collect()
}

fn claim(payload: &str, path: &ClaimPath, test: &ClaimTest) -> Identifier {
    let matches = |pattern| {
        let keys = [payload].into_iter().chain(path.iter().map(String::as_str));
        let path = keys.map(|key| PathSegment { segment: Some(Segment::Key(key.into())) }).collect();
        let matcher =
            MetadataMatcher { filter: METADATA_NAMESPACE.into(), path, value: Some(value(pattern)), invert: false };
        Identifier::SourcedMetadata(SourcedMetadata { metadata_matcher: Some(matcher), ..default() })
    };
    let ending = |suffix: &String| {
        let match_pattern = Some(string_matcher::MatchPattern::Suffix(suffix.clone()));
        MatchPattern::StringMatch(StringMatcher { match_pattern, ignore_case: true })
    };
    match test {
        ClaimTest::Present => matches(itself_or_listed(MatchPattern::PresentMatch(true))),
        ClaimTest::OneOf(values) => matches(itself_or_listed(one_of(values.iter().flat_map(|it| spellings(it))))),
        ClaimTest::EndsWith(suffixes) => matches(one_of(suffixes.iter().map(ending))),
        ClaimTest::NotFalse => not(matches(one_of(spellings("false")))),
    }
}

/// A claim is JSON, so `true` and `7` need not be text.
fn spellings(text: &str) -> impl Iterator<Item = MatchPattern> {
    let number = text.parse::<i32>().ok().filter(|number| number.to_string() == text);
    let number = number.map(|it| DoubleMatcher { match_pattern: Some(double_matcher::MatchPattern::Exact(it.into())) });
    let others = text.parse().ok().map(MatchPattern::BoolMatch).or(number.map(MatchPattern::DoubleMatch));
    [MatchPattern::StringMatch(exact(text))].into_iter().chain(others)
}

fn itself_or_listed(pattern: MatchPattern) -> MatchPattern {
    let listed = ListMatcher { match_pattern: Some(list_matcher::MatchPattern::OneOf(value(pattern.clone()).into())) };
    one_of([pattern, MatchPattern::ListMatch(listed.into())].into_iter())
}

/// Envoy refuses a choice of fewer than two.
fn one_of(patterns: impl Iterator<Item = MatchPattern>) -> MatchPattern {
    match <[_; 1]>::try_from(Vec::from_iter(patterns)) {
        Ok([only]) => only,
        Err(several) => MatchPattern::OrMatch(OrMatcher { value_matchers: several.into_iter().map(value).collect() }),
    }
}

fn value(pattern: MatchPattern) -> ValueMatcher {
    ValueMatcher { match_pattern: Some(pattern) }
}
