//! Which rule a request goes to.

use anyhow::Result;
use serde_json::json;
use testbed::Protocol::Http;

use super::capability::Capability::RegexBeforePrefix;
use super::env::TrafficEnv;
use super::manifests::{exact, header, listener, merged, prefix, rule, section};

#[test]
fn the_most_specific_match_of_any_route_wins() -> Result<()> {
    let app = |more| merged(prefix("/app"), more);
    let regex = |path| json!({"path": {"type": "RegularExpression", "value": path}});
    let pattern = |name, value| json!([{"type": "RegularExpression", "name": name, "value": value}]);
    let matches = [
        ("root", prefix("/")),
        ("prefix", prefix("/app/")),
        ("longer", prefix("/app/v2")),
        ("exact", exact("/app/v2")),
        ("regex", regex(r"^/(app|user)/\d+$")),
        ("method", app(json!({"method": "POST"}))),
        ("header", app(json!({"headers": [header("X-Tier", "gold")]}))),
        ("headers", app(json!({"headers": [header("X-Tier", "gold"), header("x-zone", "eu")]}))),
        ("pattern", app(json!({"headers": pattern("x-build", "^v[0-9]+$")}))),
        ("query", app(json!({"queryParams": pattern("v", "^[12]$")}))),
        ("queries", app(json!({"queryParams": [header("v", "1"), header("Lang", "en gb")]}))),
    ];
    let env = TrafficEnv::http(&matches.each_ref().map(|(name, _)| *name))?;
    for (name, matcher) in matches {
        env.route(name, &[rule(matcher, name)])?;
    }
    env.expect_responses(&[
        ("/", "root"),
        ("/apple", "root"),
        ("/APP", "root"),
        ("/app", "prefix"),
        ("/app/", "prefix"),
        ("/app/v2x", "prefix"),
        ("/app/v2/", "longer"),
        ("/app/v2/x", "longer"),
        ("/app/v2", "exact"),
        ("POST /app/v2/x | x-tier: gold", "longer"),
        ("/user/42", "regex"),
        ("/user/42/x", "root"),
        ("/app/42", RegexBeforePrefix.pick("regex", "prefix")),
        ("POST /app | x-tier: gold | x-zone: eu", "method"),
        ("/app | x-tier: gold | x-zone: eu", "headers"),
        ("/app?v=1&Lang=en%20gb | x-tier: gold", "header"),
        ("/app | x-tier: GOLD", "prefix"),
        ("/app | x-zone: eu", "prefix"),
        ("/app | x-build: v12", "pattern"),
        ("/app | x-build: v12b", "prefix"),
        ("/app?v=1&Lang=en%20gb", "queries"),
        ("/app?v=1&lang=en%20gb", "query"),
        ("/app?v=3", "prefix"),
    ])
}

#[test]
fn a_tie_goes_to_the_older_route_and_then_the_earlier_rule() -> Result<()> {
    let env = TrafficEnv::http(&["first", "second", "younger"])?;
    let either = merged(rule(prefix("/"), "first"), json!({"matches": [prefix("/a"), exact("/b")]}));
    env.route("z-older", &[either, rule(prefix("/a"), "second"), rule(prefix("/b"), "second")])?;
    env.wait_until_older("HTTPRoute", "z-older")?;
    env.route("a-younger", &[rule(prefix("/a"), "younger"), rule(prefix("/c"), "younger")])?;
    env.expect_responses(&[("/a", "first"), ("/b", "first"), ("/b/x", "second"), ("/c", "younger"), ("/d", "404")])?;

    env.delete("HTTPRoute", "z-older")?;
    env.expect_responses(&[("/a", "younger"), ("/b", "404")])
}

#[test]
fn the_most_specific_hostname_wins_whatever_the_path() -> Result<()> {
    let env = TrafficEnv::http(&["any", "wide", "narrow", "one"])?;
    env.route("any", &[rule(exact("/x/y"), "any")])?;
    for (name, hostname, path) in
        [("wide", "*.a.test", "/"), ("narrow", "*.b.a.test", "/"), ("one", "c.b.a.test", "/x")]
    {
        env.route_with("HTTPRoute", name, json!({"hostnames": [hostname], "rules": [rule(prefix(path), name)]}))?;
    }
    env.expect_responses(&[
        ("http://a.test/x/y", "any"),
        ("http://a.test/", "404"),
        ("http://xa.test/", "404"),
        ("http://b.a.test/x/y", "wide"),
        ("http://y.z.a.test/", "wide"),
        ("http://d.b.a.test/x/y", "narrow"),
        ("http://c.b.a.test/x/y", "one"),
        ("http://C.B.a.test:80/x", "one"),
        ("http://c.b.a.test/other", "narrow"),
    ])
}

#[test]
fn a_route_serves_only_the_hostnames_that_it_shares_with_its_listener() -> Result<()> {
    let env = TrafficEnv::start(&[(80, Http)])?;
    env.gateway(&[listener("one", "HTTP", 80, "shop.a.test"), listener("many", "HTTP", 80, "*.b.test")])?;
    for (name, listener, hostnames) in [
        ("wider", "one", json!(["*.a.test"])),
        ("narrower", "many", json!(["x.b.test", "*.y.b.test", "b.test", "c.test"])),
        ("apart", "one", json!(["d.test"])),
    ] {
        env.services(&[name])?;
        env.route_with("HTTPRoute", name, merged(section(listener, name), json!({"hostnames": hostnames})))?;
    }
    env.wait_for_condition("HTTPRoute", "apart", "Accepted False NoMatchingListenerHostname")?;
    env.expect_responses(&[
        ("http://shop.a.test/", "wider"),
        ("http://blog.a.test/", "404"),
        ("http://x.b.test/", "narrower"),
        ("http://z.y.b.test/", "narrower"),
        ("http://z.b.test/", "404"),
        ("http://b.test/", "404"),
        ("http://c.test/", "404"),
        ("http://d.test/", "404"),
    ])
}
