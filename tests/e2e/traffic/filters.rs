//! HTTPRoute's header, rewrite, mirror and CORS filters.

use anyhow::Result;
use serde_json::json;
use testbed::{Backend, Reply, until};

use super::capability::Capability::{BackendFilters, ColonInAddedHeader, CorsWildcardWithCredentials, MultipleMirrors};
use super::env::TrafficEnv;
use super::expect::{returned_headers, sent_headers, target};
use super::manifests::{
    backend, cors, filtered, header, merged, mirror, new_path, new_prefix, prefix, request_headers, response_headers,
    rewrite, rule,
};

#[test]
fn headers_are_set_added_and_removed_in_both_directions() -> Result<()> {
    let env = TrafficEnv::http(&["app"])?;
    let changes = json!({"set": [header("X-Set", "new")], "add": [header("X-Add", "more")], "remove": ["X-Drop"]});
    let (request, response) = (request_headers(changes.clone()), response_headers(changes));
    let rewritten = json!({"type": "URLRewrite", "urlRewrite": new_prefix("/new")});
    let rules = [
        filtered("/request", std::slice::from_ref(&request)),
        filtered("/response", std::slice::from_ref(&response)),
        filtered("/all", &[request, rewritten, response]),
    ];
    env.route("headers", &rules)?;

    let names = ["x-set", "x-add", "x-drop", "x-keep"];
    let with = |path, side| format!("{path}{}", names.map(|name| format!(" | {side}{name}: old")).concat());
    env.expect_output(
        sent_headers(&names),
        &[
            ("/request".into(), "new more - -"),
            (with("/request", ""), "new old,more - old"),
            (with("/all", ""), "new old,more - old"),
            (with("/response", ""), "old old old old"),
        ],
    )?;
    env.expect_output(
        returned_headers(&names),
        &[
            ("/response".into(), "new more - -"),
            (with("/response", "x-reply-"), "new old,more - old"),
            (with("/all", "x-reply-"), "new old,more - old"),
            (with("/request", "x-reply-"), "old old old old"),
        ],
    )?;
    env.expect_output(target, &[("/all/x", "any.test/new/x"), ("/request/a%2Fb?q=%26", "any.test/request/a%2Fb?q=%26")])
}

#[test]
fn hosts_and_paths_are_rewritten_and_the_query_is_kept() -> Result<()> {
    let env = TrafficEnv::http(&["app"])?;
    env.route(
        "rewrites",
        &[
            rewrite("/host", json!({"hostname": "inner.test"})),
            rewrite("/full", new_path("/one")),
            rewrite("/old/v1", new_prefix("/new")),
            rewrite("/strip", new_prefix("/")),
            rewrite("/slash/", new_prefix("/new/")),
            rewrite("/both", merged(new_prefix("/new"), json!({"hostname": "inner.test"}))),
            rewrite("/spaced", new_path("/a%20b")),
            rewrite("/caf%C3%A9", new_prefix("/th%C3%A9")),
            rewrite("/", new_prefix("/under")),
        ],
    )?;
    env.expect_output(
        target,
        &[
            ("/host/a?q=1", "inner.test/host/a?q=1"),
            ("/full/a/b?q=1", "any.test/one?q=1"),
            ("/old/v1", "any.test/new"),
            ("/old/v1/", "any.test/new/"),
            ("/old/v1/a/old/v1?q=1", "any.test/new/a/old/v1?q=1"),
            ("/old/v1/a%20b%3Fc", "any.test/new/a%20b%3Fc"),
            ("/strip", "any.test/"),
            ("/strip/", "any.test/"),
            ("/strip/a", "any.test/a"),
            ("/slash/a", "any.test/new/a"),
            ("/both/a", "inner.test/new/a"),
            ("/spaced", "any.test/a%20b"),
            ("/caf%C3%A9/a", "any.test/th%C3%A9/a"),
            ("/a/b", "any.test/under/a/b"),
        ],
    )
}

#[test]
fn a_mirror_gets_its_share_of_copies_and_never_spoils_the_answer() -> Result<()> {
    let env = TrafficEnv::http(&["app"])?;
    let copies = env.service("copies", Backend::web("copies", None)?, json!({}))?;
    let to = |service, share| [mirror(merged(json!({"backendRef": backend(service)}), share))];
    env.route(
        "mirrors",
        &[
            filtered("/always", &to("copies", json!({}))),
            filtered("/never", &to("copies", json!({"percent": 0}))),
            filtered("/percent", &to("copies", json!({"percent": 25}))),
            filtered("/fraction", &to("copies", json!({"fraction": {"numerator": 3, "denominator": 4}}))),
            filtered("/missing", &to("missing", json!({}))),
        ],
    )?;
    env.wait_for_condition("HTTPRoute", "mirrors", "ResolvedRefs False BackendNotFound")?;
    env.expect_responses(&["/always", "/never", "/percent", "/fraction", "/missing"].map(|path| (path, "app")))?;
    until("a first copy", true, || env.proxy.send(&"/always".into()).map(|_| copies.hits("/always") > 0))?;

    // APISIX samples at random, so the ranges allow five standard deviations either way.
    for (path, expected) in [("/always", 195..=200), ("/never", 0..=0), ("/percent", 19..=81), ("/fraction", 119..=181)]
    {
        let count = env.count_mirrored(path, 200, &copies, &copies)?;
        assert!(expected.contains(&count), "{count} of 200 requests for {path} were copied");
    }
    Ok(())
}

#[test]
fn cors_admits_only_the_listed_origins() -> Result<()> {
    let env = TrafficEnv::http(&["app"])?;
    let listed = cors(json!({
        "allowOrigins": ["https://www.a.test", "https://*.b.test"],
        "allowMethods": ["GET", "PUT"],
        "allowHeaders": ["x-one", "x-two"],
        "exposeHeaders": ["x-three"],
        "allowCredentials": true,
        "maxAge": 600,
    }));
    let open = cors(json!({"allowOrigins": ["*"], "allowMethods": ["PUT"]}));
    env.route("cors", &[filtered("/listed", &[listed]), filtered("/open", &[open])])?;

    let simple = |path, origin| format!("{path} | origin: {origin}");
    let preflight = |path, origin| format!("OPTIONS {} | access-control-request-method: PUT", simple(path, origin));
    let admitted = ["https://www.a.test", "https://x.b.test", "https://x.y.b.test"].map(|origin| (origin, origin));
    let others = [
        "http://www.a.test",
        "https://wwwxa.test",
        "https://www.a.test.c.test",
        "https://b.test",
        "https://xb.test",
        "null",
    ];
    let origins = admitted.into_iter().chain(others.map(|origin| (origin, "-")));
    let calls =
        origins.flat_map(|(origin, seen)| [(simple("/listed", origin), seen), (preflight("/listed", origin), seen)]);
    env.expect_output(returned_headers(&["access-control-allow-origin"]), &calls.collect::<Vec<_>>())?;

    let names =
        ["allow-methods", "allow-headers", "allow-credentials", "max-age"].map(|name| format!("access-control-{name}"));
    let asking = preflight("/listed", "https://www.a.test") + " | access-control-request-headers: x-one,x-two";
    env.expect_output(
        returned_headers(&names.each_ref().map(String::as_str)),
        &[(&asking, "GET,PUT x-one,x-two true 600")],
    )?;
    env.expect_output(|reply| reply.received.is_some().to_string(), &[(&asking, "false")])?;
    env.expect_responses(&[(format!("OPTIONS {}", simple("/listed", "https://www.a.test")), "app")])?;
    let on_use = returned_headers(&["access-control-expose-headers", "access-control-allow-credentials"]);
    env.expect_output(on_use, &[(simple("/listed", "https://www.a.test"), "x-three true")])?;

    // A proxy may allow any origin by repeating it or by sending `*`.
    let view = returned_headers(&["access-control-allow-origin", "access-control-allow-credentials"]);
    let anybody = [simple("/open", "https://c.test"), preflight("/open", "https://c.test")];
    env.expect_output(|reply| view(reply).replace("https://c.test", "*"), &anybody.map(|call| (call, "* -")))
}

#[test]
fn a_filter_that_the_engine_lacks_is_refused_in_status_and_answers_500() -> Result<()> {
    let env = TrafficEnv::http(&["app", "rest"])?;
    let [one, two] = ["one", "two"].map(|name| env.service(name, Backend::web(name, None)?, json!({})));
    let (one, two) = (one?, two?);
    let tag = request_headers(json!({"set": [header("x-tag", "set")]}));
    let tagged = json!({"backendRefs": [merged(backend("app"), json!({"filters": [tag]}))]});
    let colon = response_headers(json!({"add": [header("x-link", "https://a.test")]}));
    let trusting = cors(json!({"allowOrigins": ["https://a.test"], "allowHeaders": ["*"], "allowCredentials": true}));
    let unknown =
        json!({"type": "ExtensionRef", "extensionRef": {"group": "example.com", "kind": "Lock", "name": "a"}});
    let mirrors = ["one", "two"].map(|name| mirror(json!({"backendRef": backend(name)})));
    let cases = [
        ("mirrors", filtered("/mirrors", &mirrors), MultipleMirrors.pick(Some("app"), None)),
        ("backend", merged(filtered("/backend", &[]), tagged), BackendFilters.pick(Some("app"), None)),
        ("colon", filtered("/colon", &[colon]), ColonInAddedHeader.pick(Some("app"), None)),
        ("trusting", filtered("/trusting", &[trusting]), CorsWildcardWithCredentials.pick(Some("app"), None)),
    ];
    env.route("rest", &[rule(prefix("/"), "rest"), filtered("/unknown", &[unknown])])?;
    env.expect_responses(&[("/", "rest"), ("/unknown", "500")])?;
    env.wait_for_condition("HTTPRoute", "rest", "PartiallyInvalid True UnsupportedValue")?;
    for (name, rule, served) in cases {
        env.route(name, &[rule])?;
        env.wait_for_condition(
            "HTTPRoute",
            name,
            served.map_or("Accepted False UnsupportedValue", |_| "Accepted True Accepted"),
        )?;
        env.expect_responses(&[(format!("/{name}"), served.unwrap_or("500"))])?;
    }

    env.expect_output(sent_headers(&["x-tag"]), &[("/backend", BackendFilters.pick("set", "500"))])?;
    env.expect_output(returned_headers(&["x-link"]), &[("/colon", ColonInAddedHeader.pick("https://a.test", "500"))])?;
    let copied = |_: &Reply| [&one, &two].map(|copies| copies.hits("/mirrors").min(1).to_string()).join(" ");
    env.expect_output(copied, &[("/mirrors", MultipleMirrors.pick("1 1", "0 0"))])
}
