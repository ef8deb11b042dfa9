//! What counts is what requests get, and not how the objects are written.

use anyhow::Result;
use serde_json::{Value, json};

use super::{NONE, changes, entries, object, platform, policy, report, route, run, with_spec};
use crate::merged;
use crate::traffic::manifests::{
    exact, filtered, header, ingress_rule, new_path, new_prefix, prefix, redirect, request_headers, rewrite, rule,
    weighted,
};
use crate::traffic::policies::with_password;

fn regex(pattern: &str) -> Value {
    json!({"path": {"type": "RegularExpression", "value": pattern}})
}

fn shop(rules: &[Value]) -> [Value; 1] {
    [route("shop/shop", rules)]
}

#[test]
fn other_ways_to_write_the_same_print_nothing() -> Result<()> {
    let split = |weights: &[(&str, u32)]| json!({"backendRefs": weighted(weights)});
    let posting = merged(prefix("/a"), json!({"method": "POST"}));
    let pairs: [(&[Value], &[Value]); 7] = [
        (
            &[rule(prefix("/a"), "app")],
            &[rule(prefix("/a/b"), "app"), rule(posting, "app"), rule(prefix("/a/"), "app")],
        ),
        (&[rule(prefix("/a"), "app")], &[rule(regex("^/a(/.*)?$"), "app")]),
        (&[rule(regex("^/v[12]$"), "app")], &[rule(exact("/v1"), "app"), rule(exact("/v%32"), "app")]),
        (&[rule(regex(r"^/\d+$"), "app")], &[rule(regex("^/[0-9][0-9]*$"), "app")]),
        (&[split(&[("app", 1), ("next", 3)])], &[split(&[("next", 75), ("app", 20), ("app", 5)])]),
        (&[rewrite("/a", new_prefix("/b"))], &[rewrite("/a", new_prefix("/b")), rewrite("/a/x", new_prefix("/b/x"))]),
        (&[rule(prefix("/a"), "app")], &[rule(prefix("/a"), "app"), rule(prefix("/a"), "next")]),
    ];
    for (before, after) in pairs {
        assert_eq!(changes(&shop(before), &[route("shop/renamed", after)])?, NONE, "{after:?}");
    }
    let guarded = |name| {
        [
            route("shop/shop", &[rule(prefix("/"), "app")]),
            policy(name, "shop", merged(with_password(), json!({"basicAuth": {"realm": "shop"}}))),
        ]
    };
    assert_eq!(changes(&guarded("shop/old"), &guarded("shop/new"))?, NONE);
    Ok(())
}

#[test]
fn a_new_route_takes_only_what_no_stronger_rule_has() -> Result<()> {
    let canary = merged(prefix("/cart"), json!({"headers": [header("X-Canary", "yes")]}));
    let before = shop(&[rule(prefix("/"), "app"), rule(exact("/cart/pay"), "app"), rule(prefix("/blog"), "app")]);
    assert_eq!(
        changes(&before, &[before[0].clone(), route("shop/canary", &[rule(canary, "next")])])?,
        [
            "change: http(s)://shop.test/cart/* with header x-canary: yes, except /cart/pay | Service shop/app:80 → Service shop/next:80"
        ]
    );
    // Of two equal matches the older wins, and an object that only the files have is the newest, whatever its name.
    assert_eq!(changes(&before, &[before[0].clone(), route("shop/a", &[rule(prefix("/"), "next")])])?, NONE);
    Ok(())
}

#[test]
fn each_detail_that_differs_is_named_and_no_other() -> Result<()> {
    let (plain, to) =
        (rule(prefix("/a"), "app"), |code: u16| redirect("/a", json!({"hostname": "b.test", "statusCode": code})));
    let timed = |limit| merged(plain.clone(), json!({"timeouts": {"request": limit}}));
    let shares = merged(plain.clone(), json!({"backendRefs": weighted(&[("app", 9), ("next", 1)])}));
    let tagged = filtered("/a", &[request_headers(json!({"set": [header("X-A", "1")]}))]);
    for (before, after, expected) in [
        (timed("10s"), timed("5s"), "time-out 10s → time-out 5s"),
        (plain.clone(), shares, "Service shop/app:80 → 10% Service shop/next:80, 90% Service shop/app:80"),
        (plain.clone(), tagged, "no request header changes → set request header x-a: 1"),
        (
            rewrite("/a", new_prefix("/b")),
            rewrite("/a", new_path("/b")),
            "/a/* rewritten to /b/* → /a/* rewritten to /b",
        ),
        (to(302), to(301), "302 to http://b.test/PATH → 301 to http://b.test/PATH"),
    ] {
        let found = changes(&shop(&[before]), &shop(&[after]))?;
        assert!(found.iter().any(|entry| entry.ends_with(&format!("shop.test/a/* | {expected}"))), "{found:#?}");
    }
    Ok(())
}

#[test]
fn regular_expressions_are_compared_by_what_they_match_or_said_to_be_beyond_that() -> Result<()> {
    let found = report(&shop(&[rule(regex("^/v[1-3]/"), "app")]), &shop(&[rule(regex("^/v[12]/"), "app")]))?;
    assert_eq!((found.len(), &found[0]["classes"][0]["example"]["url"]), (1, &json!("http://shop.test/v3/")));

    // Such a pattern needs a state for each of a million endings.
    let [before, after] = ["a[ab]{20}$", "a[ab]{19}[ab]$"]
        .map(|pattern| [platform("Envoy"), shop(&[rule(regex(pattern), "app")]).into()].concat());
    let printed = run([&before, &after], &["--fail-on=exposure"])?;
    let found = entries(&printed)?;
    assert!(!found.is_empty() && found.iter().all(|entry| entry.starts_with("may differ: ")), "{}", printed.out);
    Ok(())
}

#[test]
fn a_wildcard_of_an_ingress_covers_one_label_and_a_routes_covers_more() -> Result<()> {
    let spec = json!({"ingressClassName": "edge", "rules": [ingress_rule("*.shop.test", &[("Prefix", "/", "app")])]});
    let parameters = json!({"apiGroup": "troupe.dev", "kind": "DataPlane", "name": "edge", "namespace": "shop", "scope": "Namespace"});
    let class = object("IngressClass", "edge", json!({"controller": testbed::CONTROLLER, "parameters": parameters}));
    let external =
        object("DataPlane", "shop/edge", json!({"engine": "Envoy", "external": {"addresses": ["192.0.2.1"]}}));
    let wide = with_spec(route("shop/shop", &[rule(prefix("/"), "app")]), json!({"hostnames": ["*.shop.test"]}));
    assert_eq!(
        changes(&[class.clone(), external.clone(), wide], &[class, external, object("Ingress", "shop/shop", spec)])?,
        ["outage: http(s)://*.*.shop.test/* | Service shop/app:80 → 404"]
    );
    Ok(())
}

#[test]
fn a_change_of_engine_shows_what_it_ranks_otherwise_and_what_it_refuses() -> Result<()> {
    let routes = shop(&[
        rule(prefix("/a"), "app"),
        rule(regex("^/a/[0-9]+$"), "next"),
        redirect("/old", json!({"statusCode": 308, "hostname": "new.test"})),
    ]);
    let on = |engine| [platform(engine), routes.clone().into()].concat();
    let to_traefik = entries(&run([&on("Envoy"), &on("Traefik")], &[])?)?;
    assert_eq!(to_traefik.len(), 3, "{to_traefik:#?}");
    assert!(
        to_traefik[..2]
            .iter()
            .all(|it| it.starts_with("outage: http") && it.contains("/old/* | 308 to") && it.ends_with("→ 500"))
    );
    assert_eq!(to_traefik[2], "change: every request | engine Envoy → engine Traefik");
    let to_apisix = entries(&run([&on("Envoy"), &on("APISIX")], &[])?)?;
    let is_reranked = |entry: &String| {
        entry.contains("^/a/[0-9]+$") && entry.contains("Service shop/next:80; no time-out → Service shop/app:80")
    };
    assert!(to_apisix.iter().any(is_reranked), "{to_apisix:#?}");
    Ok(())
}

#[test]
fn streams_are_compared_too() -> Result<()> {
    let db = |service| {
        let rules = json!([{"backendRefs": [{"name": service, "port": 80}]}]);
        object("TCPRoute", "shop/db", json!({"parentRefs": [{"name": "edge"}], "rules": rules}))
    };
    assert_eq!(
        changes(&[db("app")], &[db("next")])?,
        ["change: tcp://*:5432 | Service shop/app:80 → Service shop/next:80"]
    );
    assert_eq!(changes(&[db("app")], &[])?, ["outage: tcp://*:5432 | Service shop/app:80 → no connection"]);
    Ok(())
}

#[test]
fn a_broken_edit_keeps_its_last_good_rules_and_is_reported() -> Result<()> {
    let [before, after] =
        [prefix("/"), regex("/(")].map(|it| [platform("Envoy"), shop(&[rule(it, "app")]).into()].concat());
    let printed = run([&before, &after], &[])?;
    assert!(entries(&printed)?.is_empty() && printed.out.contains("invalid regular expression"), "{}", printed.out);
    Ok(())
}
