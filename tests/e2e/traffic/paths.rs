//! Paths reach the backend with their encoding intact, and no other spelling of a path bypasses a rewrite or a block.

use anyhow::Result;
use serde_json::json;

use super::capability::Capability::{DecodedPathMatching, RemoveForwardedFor};
use super::env::TrafficEnv;
use super::expect::{backend_or_refused, location, sent_headers, target};
use super::manifests::{cors, exact, filtered, merged, new_prefix, prefix, redirect, request_headers, rewrite, rule};

#[test]
fn a_new_prefix_keeps_the_rest_of_the_path_as_it_was_written() -> Result<()> {
    let env = TrafficEnv::http(&["app"])?;
    let rules = [
        rewrite("/mq", new_prefix("/")),
        rewrite("/my/docs", new_prefix("/public")),
        redirect("/old", new_prefix("/new")),
    ];
    env.route("rewrites", &rules)?;
    env.expect_output(
        target,
        &[
            ("/mq/api/queues/%2F/jobs", "any.test/api/queues/%2F/jobs"),
            ("/mq/projects/group%2Fapp?to=%2F..%2F", "any.test/projects/group%2Fapp?to=%2F..%2F"),
            ("/mq?a=1", "any.test/?a=1"),
            ("/my/docs", "any.test/public"),
            ("/my/%64ocs/a%3Fb%25", "any.test/public/a%3Fb%25"),
            ("/my/docs/..a/b..", "any.test/public/..a/b.."),
        ],
    )?;
    env.expect_output(location, &[("/old/group%2Fapp?a=1", "302 http://any.test/new/group%2Fapp?a=1")])?;
    let escapes =
        ["..%2Fprivate", "..%2fprivate", "%2e%2e%2Fprivate", "a%2F..%2F..%2Fprivate", "..;/private", "..%5Cprivate"];
    env.expect_output(backend_or_refused, &escapes.map(|rest| (format!("/my/docs/{rest}"), "refused")))
}

#[test]
fn no_spelling_of_a_refused_path_reaches_the_backend() -> Result<()> {
    let env = TrafficEnv::http(&["app"])?;
    let annotations = json!({"nginx.ingress.kubernetes.io/auth-url": "http://login.test/"});
    let spec = json!({"parentRefs": [{"name": "edge"}], "rules": [rule(prefix("/admin"), "app")]});
    env.apply("HTTPRoute", "admin", json!({"metadata": {"annotations": annotations}, "spec": spec}))?;
    env.route("open", &[rule(prefix("/"), "app")])?;
    let spellings =
        ["/admin", "//admin", "/%61dmin/x", "/x/../admin", "/x/..%2Fadmin", "/admin%2Fx", "/%2Fadmin", "/admin/..%2Fx"];
    env.expect_responses(&[("/administer", "app")])?;
    let for_some_backends = ["/admin;a", "/;/admin", "/admin%5Cx"];
    env.expect_output(backend_or_refused, &for_some_backends.map(|path| (path, "refused")))?;
    env.expect_output(backend_or_refused, &spellings.map(|path| (path, "refused")))
}

#[test]
fn an_escape_in_a_routes_path_matches_in_either_case() -> Result<()> {
    let env = TrafficEnv::http(&["app"])?;
    env.route("escaped", &[rule(exact("/a%3ab"), "app")])?;
    env.expect_responses(&[("/a%3ab", "app"), ("/a%3Ab", "app"), ("/a:b", DecodedPathMatching.pick("app", "404"))])
}

#[test]
fn a_preflight_reaches_a_rule_that_matches_only_the_method_it_asks_about() -> Result<()> {
    let env = TrafficEnv::http(&["app"])?;
    let policy = cors(json!({"allowOrigins": ["https://app.test"], "allowMethods": ["PUT"]}));
    let only_put =
        merged(filtered("/put", &[policy]), json!({"matches": [merged(prefix("/put"), json!({"method": "PUT"}))]}));
    env.route("cors", &[only_put])?;
    let allowed = super::expect::returned_headers(&["access-control-allow-origin"]);
    let preflight = "OPTIONS /put | origin: https://app.test | access-control-request-method: PUT";
    env.expect_output(allowed, &[(preflight, "https://app.test"), ("OPTIONS /put", "404"), ("/put", "404")])
}

#[test]
fn a_filter_removes_the_clients_forwarded_address() -> Result<()> {
    let env = TrafficEnv::http(&["app"])?;
    env.route("private", &[filtered("/", &[request_headers(json!({"remove": ["X-Forwarded-For"]}))])])?;
    // APISIX's nginx always adds the peer's address to X-Forwarded-For.
    env.expect_output(
        sent_headers(&["x-forwarded-for"]),
        &[("/ | x-forwarded-for: 192.0.2.7", RemoveForwardedFor.pick("-", "127.0.0.1"))],
    )
}
