//! Outages, exposures and takeovers.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{Authority, Ref};

use super::{NONE, changes, entries, object, platform, policy, report, route, run, with_spec};
use crate::merged;
use crate::traffic::manifests::{listener, new_prefix, prefix, redirect, rewrite, rule, weighted};
use crate::traffic::policies::{BCRYPT, with_password};

fn kinds(before: &[Value], after: &[Value]) -> Result<String> {
    Ok(Value::from_iter(report(before, after)?.iter().map(|change| change["kinds"].clone()))
        .to_string()
        .replace('"', ""))
}

#[test]
fn requests_that_lose_their_rule_their_backend_or_a_share_are_an_outage() -> Result<()> {
    let before = [route("shop/cart", &[rule(prefix("/cart"), "app")])];
    assert_eq!(changes(&before, &[])?, ["outage: http(s)://shop.test/cart/* | Service shop/app:80 → 404"]);
    let misspelt = [route("shop/cart", &[rule(prefix("/cart"), "ap")])];
    assert_eq!(changes(&before, &misspelt)?, ["outage: http(s)://shop.test/cart/* | Service shop/app:80 → 500"]);
    let shares = merged(rule(prefix("/cart"), "app"), json!({"backendRefs": weighted(&[("app", 9), ("ap", 1)])}));
    assert_eq!(kinds(&before, &[route("shop/cart", &[shares])])?, "[[outage]]");
    assert_eq!(kinds(&misspelt, &[])?, "[[]]");
    Ok(())
}

#[test]
fn an_edit_to_another_object_is_named_as_the_cause_and_the_route_says_why() -> Result<()> {
    let across =
        merged(rule(prefix("/"), "app"), json!({"backendRefs": [{"name": "app", "namespace": "blog", "port": 80}]}));
    let from = json!([{"group": "gateway.networking.k8s.io", "kind": "HTTPRoute", "namespace": "shop"}]);
    let grant = object("ReferenceGrant", "blog/shop", json!({"from": from, "to": [{"group": "", "kind": "Service"}]}));
    let [shop, unrelated] =
        [route("shop/shop", &[across]), object("Service", "shop/new", json!({"ports": [{"port": 80}]}))];
    let found = report(&[shop.clone(), grant], &[shop, unrelated])?;
    let causes = Vec::from_iter(
        crate::elements(&found[0]["causes"]).iter().map(|it| format!("{} {}", it["object"], it["edit"])),
    );
    assert_eq!(causes, [r#""ReferenceGrant blog/shop" "removed""#]);
    assert!(found[0]["reasons"][0].as_str().is_some_and(|why| why.contains("ReferenceGrant")), "{found:#?}");
    Ok(())
}

#[test]
fn a_certificate_that_goes_or_no_longer_fits_is_an_outage_and_a_renewed_one_is_a_change() -> Result<()> {
    let (authority, shop) = (Authority::new("ca")?, route("shop/shop", &[rule(prefix("/"), "app")]));
    let with = |host| authority.issue("leaf", &[host]).map(|it| [shop.clone(), it.secret("shop", "https")]);
    let (before, held) = (with("shop.test")?, "the certificate in Secret shop/https");
    assert_eq!(
        changes(&before, &with("*.test")?)?,
        [format!("change: https://shop.test/* | {held} → {held}, with other settings")]
    );
    assert_eq!(
        changes(&before, &with("blog.test")?)?,
        [format!("outage: https://shop.test/* | {held} → {held}, which is for other names")]
    );
    assert_eq!(changes(&before, &[shop])?, ["outage: https://shop.test/* | Service shop/app:80 → no TLS handshake"]);
    Ok(())
}

#[test]
fn a_renamed_route_that_leaves_its_policy_behind_is_an_exposure() -> Result<()> {
    let (rules, staff) = ([rule(prefix("/admin"), "app")], policy("shop/staff", "admin", with_password()));
    assert_eq!(
        changes(&[route("shop/admin", &rules), staff.clone()], &[route("shop/renamed", &rules), staff])?,
        [
            "exposure: http(s)://shop.test/admin/* | basicAuth for an unknown number of users in the realm staff (RoutePolicy shop/staff) → no access control"
        ]
    );
    let allowing =
        |range| [route("shop/admin", &rules), policy("shop/office", "admin", json!({"clients": {"allow": [range]}}))];
    assert_eq!(kinds(&allowing("192.0.2.0/24"), &allowing("0.0.0.0/0"))?, "[[exposure]]");
    assert_eq!(kinds(&allowing("192.0.2.0/24"), &allowing("198.51.100.0/24"))?, "[[]]");
    Ok(())
}

#[test]
fn a_new_way_to_a_guarded_path_of_a_backend_is_an_exposure_and_one_to_an_open_path_is_not() -> Result<()> {
    let before = [
        route("shop/open", &[rule(prefix("/"), "app")]),
        route("shop/admin", &[rule(prefix("/admin"), "app")]),
        policy("shop/staff", "admin", with_password()),
    ];
    let with = |rule: Value, host| {
        [&before[..], &[with_spec(route("shop/new", &[rule]), json!({"hostnames": [host]}))]].concat()
    };
    for (after, example) in [
        (with(rule(prefix("/"), "app"), "beta.test"), "http://beta.test/admin"),
        (with(rewrite("/v2", new_prefix("/")), "shop.test"), "http://shop.test/v2/admin"),
    ] {
        let found = report(&before, &after)?;
        assert_eq!(
            (&found[0]["kinds"], &found[0]["classes"][0]["example"]["url"]),
            (&json!(["exposure"]), &json!(example))
        );
        assert_eq!(found[0]["reasons"], json!(["/admin on Service shop/app:80 needed a credential"]));
    }
    assert_eq!(kinds(&before, &with(rule(prefix("/public"), "app"), "beta.test"))?, "[[]]");
    assert_eq!(kinds(&before, &with(rule(prefix("/"), "next"), "beta.test"))?, "[[]]");
    // A backend that was guarded as a whole is exposed by any path.
    assert_eq!(kinds(&before[1..], &with(rule(prefix("/public"), "app"), "beta.test")[1..])?, "[[exposure]]");
    Ok(())
}

#[test]
fn a_backend_that_needed_tls_and_no_longer_does_is_exposed() -> Result<()> {
    let on = |listener, route| with_spec(route, json!({"parentRefs": [{"name": "edge", "sectionName": listener}]}));
    let (shop, upgrade) = (
        route("shop/shop", &[rule(prefix("/"), "app")]),
        route("shop/upgrade", &[redirect("/", json!({"scheme": "https"}))]),
    );
    assert_eq!(
        changes(&[on("https", shop.clone()), on("http", upgrade)], &[shop])?,
        ["exposure: http://shop.test/* | 302 to https://HOST/PATH → Service shop/app:80"]
    );
    Ok(())
}

#[test]
fn another_teams_prefix_is_a_takeover_unless_the_hostname_is_not_theirs_to_have() -> Result<()> {
    let (shop, blog) =
        (route("shop/shop", &[rule(prefix("/"), "app")]), route("blog/blog", &[rule(prefix("/cart"), "app")]));
    assert_eq!(
        changes(std::slice::from_ref(&shop), &[shop.clone(), blog.clone()])?,
        ["takeover: http(s)://shop.test/cart/* | Service shop/app:80 → Service blog/app:80"]
    );

    // Through a Gateway of its own on the same proxy, a namespace has no consent.
    let plane = json!({"group": "troupe.dev", "kind": "DataPlane", "name": "edge", "namespace": "shop"});
    let listeners = json!([{"name": "http", "protocol": "HTTP", "port": 80, "hostname": "shop.test"}]);
    let shared = [
        object("DataPlane", "shop/edge", json!({"engine": "Envoy", "external": {"addresses": ["192.0.2.1"]}})),
        object("GatewayClass", "shared", json!({"controllerName": testbed::CONTROLLER, "parametersRef": plane})),
        shop,
    ];
    let before = [&platform("Envoy")[..], &shared].concat();
    let own = [
        object("Gateway", "blog/edge", json!({"gatewayClassName": "shared", "listeners": listeners})),
        with_spec(blog, json!({"parentRefs": [{"name": "edge"}]})),
    ];
    let printed = run([&before, &[&before[..], &own].concat()], &[])?;
    assert_eq!(entries(&printed)?, NONE);
    assert!(printed.out.contains("Gateway blog/edge"), "{}", printed.out);
    Ok(())
}

/// A second Gateway, `shop/inner`, whose proxy has a Service with these settings.
fn inner(service: Value) -> [Value; 2] {
    let plane = json!({"parametersRef": {"group": "troupe.dev", "kind": "DataPlane", "name": "inner"}});
    let spec =
        json!({"gatewayClassName": "troupe", "infrastructure": plane, "listeners": [listener("http", "HTTP", 80, "")]});
    let managed = json!({"engine": "Envoy", "managed": {"service": service}});
    [object("Gateway", "shop/inner", spec), object("DataPlane", "shop/inner", managed)]
}

#[test]
fn a_way_round_a_policy_or_an_internal_service_is_an_exposure_from_any_gateway() -> Result<()> {
    let open = route("shop/open", &[rule(prefix("/"), "app")]);
    let admin = with_spec(route("shop/admin", &[rule(prefix("/"), "app")]), json!({"parentRefs": [{"name": "inner"}]}));
    let side = |service, more: &[Value]| [&inner(service)[..], std::slice::from_ref(&admin), more].concat();
    let guarded = [policy("shop/staff", "admin", with_password()), open.clone()];
    assert_eq!(kinds(&side(json!({}), &guarded[..1]), &side(json!({}), &guarded))?, "[[exposure]]");
    assert_eq!(kinds(&side(json!({}), &[]), &side(json!({}), &guarded[1..]))?, "[[]]");
    for internal in [
        json!({"type": "ClusterIP"}),
        json!({"loadBalancerSourceRanges": ["10.0.0.0/8"]}),
        json!({"annotations": {"networking.gke.io/load-balancer-type": "Internal"}}),
    ] {
        let before = side(internal.clone(), &[]);
        assert_eq!(kinds(&before, &side(internal.clone(), &guarded[1..]))?, "[[exposure]]", "{internal}");
        assert_eq!(kinds(&before, &side(json!({}), &[]))?, "[[exposure]]", "{internal}");
        assert_eq!(kinds(&side(json!({}), &[]), &before)?, "[[]]", "{internal}");
    }
    Ok(())
}

#[test]
fn a_policy_that_goes_is_an_exposure_even_if_the_input_lacks_what_it_needs() -> Result<()> {
    let to = |service| route("shop/shop", &[rule(prefix("/"), service)]);
    let guard = |spec| policy("shop/guard", "shop", spec);
    // This issuer is not under `externalNames`, so its route is closed.
    let token = guard(json!({"jwt": {"issuer": "https://id.example.org", "audiences": ["shop"]}}));
    assert_eq!(kinds(&[to("app"), token], &[to("app")])?, "[[exposure]]");
    assert_eq!(kinds(&[to("elsewhere"), guard(with_password())], &[to("elsewhere")])?, "[[exposure]]");

    // The base still has the Secret that the change brings into the repository.
    let users = Ref::new("Secret", "shop", "users").manifest(json!({"stringData": {"auth": format!("ann:{BCRYPT}")}}));
    let before = [to("app"), guard(with_password())];
    let after = [to("app"), guard(merged(with_password(), json!({"exceptPaths": ["/admin"]}))), users.clone()];
    assert_eq!(kinds(&before, &after)?, "[[exposure],[]]");
    let sealed = merged(users.clone(), json!({"apiVersion": "bitnami.com/v1alpha1", "kind": "SealedSecret"}));
    assert_eq!(kinds(&[&before[..], &[users]].concat(), &[&before[..], &[sealed]].concat())?, "[]");
    Ok(())
}

#[test]
fn addresses_and_claims_count_by_whom_they_admit() -> Result<()> {
    let with = |spec| [route("shop/shop", &[rule(prefix("/"), "app")]), policy("shop/guard", "shop", spec)];
    let clients = |clients| with(json!({"clients": clients}));
    let (office, nobody) = (clients(json!({"allow": ["10.0.0.0/8"]})), clients(json!({"deny": ["0.0.0.0/0", "::/0"]})));
    let issuer = json!({"issuer": "http://next.shop.svc", "audiences": ["a", "b"]});
    let token = |more| with(json!({"jwt": merged(issuer.clone(), more)}));
    let trusting =
        object("DataPlane", "shop/edge", json!({"engine": "Envoy", "managed": {"trustedProxies": ["0.0.0.0/0"]}}));
    for (before, after, expected) in [
        (&office[..], &clients(json!({"allow": ["0.0.0.0/1", "128.0.0.0/1"]}))[..], "[[exposure]]"),
        (&office, &clients(json!({"allow": ["10.0.0.0/8", "::/0"]})), "[[exposure]]"),
        (&office, &clients(json!({"deny": ["192.0.2.1"]})), "[[exposure]]"),
        (&office, &[&office[..], &[trusting]].concat(), "[[exposure]]"),
        (&clients(json!({"deny": ["192.0.2.1"]})), &office[..1], "[[]]"),
        (&nobody, &office[..1], "[[exposure]]"),
        (&office[..1], &nobody, "[[outage]]"),
        (
            &token(json!({"requiredClaims": [{"name": "group", "values": ["staff"]}]})),
            &token(json!({})),
            "[[exposure]]",
        ),
        (&token(json!({})), &token(json!({"audiences": ["b", "a"]})), "[]"),
    ] {
        assert_eq!(kinds(before, after)?, expected, "{before:?} {after:?}");
    }
    Ok(())
}

#[test]
fn a_redirect_to_the_requests_own_url_is_an_outage() -> Result<()> {
    let upgrade = route("shop/a", &[redirect("/", json!({"scheme": "https"}))]);
    let shop = route("shop/shop", &[rule(prefix("/"), "app")]);
    let before =
        [with_spec(upgrade.clone(), json!({"parentRefs": [{"name": "edge", "sectionName": "http"}]})), shop.clone()];
    assert_eq!(
        changes(&before, &[upgrade, shop])?,
        ["outage: https://shop.test/* | Service shop/app:80 → 302 to https://HOST/PATH, which is a loop"]
    );
    Ok(())
}
