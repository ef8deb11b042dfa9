//! Text in a route is never interpreted as the proxy's rule language, variables or regular expressions.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::decoded;

use super::env::TrafficEnv;
use super::expect::{location, returned_headers, sent_headers, target};
use super::manifests::{
    exact, filtered, header, merged, new_path, new_prefix, prefix, redirect, request_headers, response_headers,
    rewrite, rule,
};

const TEXTS: [&str; 10] = [
    "$host",
    "${http_x_secret}x$1$$",
    "$env://PATH",
    "$ENV://PATH",
    "$secret://vault/1/a/b",
    r"\$host\\$uri\",
    "a`) || PathPrefix(`/",
    r#"a") || PathPrefix("/'"#,
    "^(a+)[b]*.?|c$",
    "{{ .Name }}%s%41",
];

#[test]
fn header_and_query_matches_are_literal() -> Result<()> {
    let env = TrafficEnv::http(&["app"])?;
    let rules =
        |field: &str| -> Vec<Value> { TEXTS.map(|text| rule(json!({field: [header("x-text", text)]}), "app")).into() };
    env.route("headers", &rules("headers"))?;
    env.route("queries", &rules("queryParams"))?;

    let encoded = |text: &str| text.bytes().map(|byte| format!("%{byte:02X}")).collect::<String>();
    let calls = |text| [format!("/ | x-text: {text}"), format!("/?x-text={}", encoded(text))];
    let hits = TEXTS.into_iter().flat_map(calls).map(|call| (call, "app"));
    // These values would match if the proxy expanded the texts as variables, or compiled them as regular expressions.
    let misses = ["any.test", "a", "aab", "c"].into_iter().flat_map(calls).map(|call| (call, "404"));
    env.expect_responses(&hits.chain(misses).collect::<Vec<_>>())
}

#[test]
fn path_matches_are_literal() -> Result<()> {
    let env = TrafficEnv::http(&["prefix", "exact"])?;
    // A path may hold backticks, double quotes and backslashes only encoded.
    let paths = ["/a+b", "/(c)", "/$host", "/d*", "/e/*/f", "/g.h", "/:i", "/j'%60%22k", "/l%5Cd", "/caf%C3%A9%20x"];
    env.route("prefixes", &paths.map(|path| rule(prefix(path), "prefix")))?;
    env.route("exacts", &paths.map(|path| rule(exact(path), "exact")))?;

    let hits = paths
        .into_iter()
        .flat_map(|path| [(path.into(), "exact"), (format!("{path}/x"), "prefix"), (format!("{path}x"), "404")]);
    let misses =
        ["/aab", "/aab/x", "/c", "/c/x", "/any.test", "/d", "/dd", "/e/x/f", "/e/x/f/x", "/gxh", "/gxh/x", "/l1"];
    env.expect_responses(&hits.chain(misses.map(|path| (path.into(), "404"))).collect::<Vec<_>>())
}

#[test]
fn header_values_are_literal() -> Result<()> {
    let env = TrafficEnv::http(&["app"])?;
    // APISIX cannot add a response header whose value has a colon.
    let addable = |text: &str| text.replace(':', "");
    let rules = TEXTS.iter().enumerate().map(|(index, text)| {
        let changes = |added: &str| json!({"set": [header("x-set", text)], "add": [header("x-add", added)]});
        filtered(&format!("/{index}"), &[request_headers(changes(text)), response_headers(changes(&addable(text)))])
    });
    env.route("values", &rules.collect::<Vec<_>>())?;

    for (index, text) in TEXTS.into_iter().enumerate() {
        let call = format!("/{index} | x-secret: leaked");
        env.expect_output(sent_headers(&["x-set", "x-add"]), &[(&call, &format!("{text} {text}"))])?;
        env.expect_output(returned_headers(&["x-set", "x-add"]), &[(&call, &format!("{text} {}", addable(text)))])?;
    }
    Ok(())
}

#[test]
fn rewritten_and_redirected_paths_are_literal() -> Result<()> {
    let env = TrafficEnv::http(&["app"])?;
    let texts = ["/$host/$1/$$", "/${uri}", "/$env:/PATH", r"/a\$uri\1", "/`b`'c'\"d\"", "/(e+)*[f]"];
    let (mut rewrites, mut redirects) = (Vec::new(), Vec::new());
    for (index, text) in texts.into_iter().enumerate() {
        // The matched prefix has special characters too, because it becomes part of the rewrite's pattern.
        let paths = ["full", "a+(b)$", "away", "c+(d)$"].map(|name| format!("/{index}/{name}"));
        let [full, start, away, away_start] = &paths;
        let elsewhere = |to| merged(to, json!({"hostname": "b.test"}));
        env.route(
            &format!("paths-{index}"),
            &[
                rewrite(full, new_path(text)),
                rewrite(start, new_prefix(text)),
                redirect(away, elsewhere(new_path(text))),
                redirect(away_start, elsewhere(new_prefix(text))),
            ],
        )?;
        rewrites.push((format!("{full}/x"), format!("any.test{text}")));
        rewrites.push((format!("{start}/$uri"), format!("any.test{text}/$uri")));
        redirects.push((format!("{away}/x"), format!("302 http://b.test{text}")));
        redirects.push((format!("{away_start}/$uri"), format!("302 http://b.test{text}/$uri")));
    }
    for (view, table) in [(target as fn(&_) -> _, rewrites), (location, redirects)] {
        let table: Vec<_> = table.iter().map(|(call, expected)| (call, expected.as_str())).collect();
        env.expect_output(|reply| decoded(&view(reply)), &table)?;
    }
    Ok(())
}
