//! Whatever users ask for, APISIX gets items that it accepts and interprets correctly. The stand-in checks each write.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{condition, required_oracles};

use super::env::{backends, hosts, owner, rule};
use super::{elements, in_both_modes};

/// A rule to the Service `app`. `filters` maps each filter's type to its settings.
fn filtered(prefix: &str, filters: Value) -> Value {
    let mut rule = rule(prefix, if filters.get("RequestRedirect").is_some() { &[] } else { &["app"] });
    let filters = filters.as_object().into_iter().flatten().map(|(kind, settings)| {
        let field = kind.replace("URL", "url").replace("CORS", "cors");
        let field = field[..1].to_lowercase() + &field[1..];
        json!({"type": kind, field: settings})
    });
    rule["filters"] = filters.collect();
    rule
}

fn weighted(prefix: &str, shares: &[(&str, u32)]) -> Value {
    let mut rule = rule(prefix, &[]);
    rule["backendRefs"] =
        shares.iter().map(|(name, weight)| json!({"name": name, "port": 80, "weight": weight})).collect();
    rule
}

#[test]
#[ignore = "needs TROUPE_ORACLES"]
fn every_filter_and_kind_is_valid_under_the_schema() -> Result<()> {
    required_oracles()?;
    let headers =
        json!({"set": [{"name": "X-A", "value": "a: 1"}], "add": [{"name": "X-B", "value": "b"}], "remove": ["X-C"]});
    let prefix = |to| json!({"type": "ReplacePrefixMatch", "replacePrefixMatch": to});
    let full = json!({"type": "ReplaceFullPath", "replaceFullPath": "/"});
    let mirror = |mut mirror: Value| {
        mirror["backendRef"] = json!({"name": "six", "port": 80});
        json!({"RequestMirror": mirror})
    };
    let cors = json!({
        "allowOrigins": ["https://a.example.com", "https://*.b.example.com"],
        "allowMethods": ["*"],
        "exposeHeaders": ["X-A"],
        "allowCredentials": true,
        "maxAge": 60,
    });
    let rules = json!([
        filtered("/headers", json!({"RequestHeaderModifier": headers, "ResponseHeaderModifier": headers})),
        filtered("/none", json!({"RequestHeaderModifier": {}, "ResponseHeaderModifier": {"set": []}})),
        filtered("/rewrite", json!({"URLRewrite": {"hostname": "b.example.com", "path": prefix("/")}, "RequestHeaderModifier": headers})),
        filtered("/full", json!({"URLRewrite": {"path": full}})),
        filtered("/redirect", json!({"RequestRedirect": {"scheme": "https", "port": 8443, "statusCode": 308, "path": prefix("/b")}})),
        filtered("/home", json!({"RequestRedirect": {"path": full}})),
        filtered("/cors", json!({"CORS": cors})),
        filtered("/any", json!({"CORS": {"allowOrigins": ["*"], "allowHeaders": ["*"]}})),
        filtered("/mirror", mirror(json!({"percent": 10}))),
        filtered("/never", mirror(json!({"percent": 0}))),
        filtered("/rare", mirror(json!({"fraction": {"numerator": 1, "denominator": 1_000_000}}))),
        weighted("/split", &[("app", 3), ("six", 1), ("missing", 1)]),
        {"timeouts": {"request": "500ms"}, "backendRefs": backends(&["app"]), "matches": [{
            "path": {"type": "RegularExpression", "value": "/u/[0-9]+"},
            "method": "POST",
            "headers": [{"name": "X-A", "value": "a"}, {"type": "RegularExpression", "name": "X-B", "value": "b+"}],
            "queryParams": [{"name": "q", "value": "a b"}],
        }]},
        {"timeouts": {"request": "0s"}, "backendRefs": backends(&["app"]), "matches": [{"path": {"type": "Exact", "value": "/"}}]},
        {},
    ]);
    in_both_modes(|env| {
        env.attach_proxy()?;
        env.service("six", &["2001:db8::1"])?;
        let hostnames = ["secure.example.com", "*.example.com"];
        env.apply(
            "HTTPRoute",
            "all",
            json!({"spec": {"parentRefs": [{"name": "edge"}], "hostnames": hostnames, "rules": rules}}),
        )?;
        let mut grpc = filtered(
            "",
            json!({"RequestHeaderModifier": headers, "RequestMirror": mirror(json!({}))["RequestMirror"]}),
        );
        grpc["matches"] =
            json!([{"method": {"service": "a.Echo", "method": "Say"}}, {"method": {"method": "Say"}}, {}]);
        env.route_with("GRPCRoute", "all", json!([grpc, {"backendRefs": backends(&["missing"])}]))?;
        for kind in ["TCPRoute", "UDPRoute", "TLSRoute"] {
            env.route_with(kind, "all", json!([{"backendRefs": backends(&["app", "six", "missing"])}]))?;
        }
        env.certificate("web", &["*.example.com"])?;
        env.ingress("all", json!([{"secretName": "web"}]))?;
        env.patch("Ingress", "all", json!({"defaultBackend": {"service": {"name": "app", "port": {"name": "http"}}}}))?;

        env.wait_for_owners("routes", &["HTTPRoute/all", "GRPCRoute/all", "Ingress/all"])?;
        env.wait_for_owners("stream_routes", &["TCPRoute/all", "UDPRoute/all", "TLSRoute/all"])?;
        env.wait_for_owners("ssls", &["Gateway/edge", "Ingress/all"])?;
        env.wait_until_idle()?;
        // A rule that troupe dropped would cause no violation either, so check that none was dropped.
        for kind in ["HTTPRoute", "GRPCRoute", "TCPRoute", "UDPRoute", "TLSRoute"] {
            env.wait_for(kind, "all", "Accepted", "True")?;
            let status = env.status(kind, "all")?;
            assert_eq!(condition(&status, "PartiallyInvalid"), "absent", "{kind}: {status}");
        }
        let routes = env.admin.live("routes");
        let plugins =
            routes.values().filter_map(|route| route["plugins"].as_object()).flat_map(|plugins| plugins.keys());
        let plugins: BTreeSet<_> = plugins.map(String::as_str).collect();
        let expected = [
            "cors",
            "fault-injection",
            "proxy-mirror",
            "proxy-rewrite",
            "redirect",
            "response-rewrite",
            "traffic-split",
        ];
        assert!(plugins.is_superset(&expected.into()), "{plugins:?}");
        assert!(env.admin.live("upstreams").values().any(|upstream| hosts(upstream) == ["[2001:db8::1]"]));
        Ok(())
    })
}

#[test]
fn nothing_is_sent_that_apisix_would_accept_and_get_wrong() -> Result<()> {
    let values = ["$http_apikey", r"\$a", "$env://A", "${a}", "5$"];
    let set: Vec<_> =
        (0..).zip(values).map(|(number, value)| json!({"name": format!("x-{number}"), "value": value})).collect();
    let path = json!({"path": {"type": "ReplaceFullPath", "replaceFullPath": "/$remote_addr"}});
    let prefix = json!({"path": {"type": "ReplacePrefixMatch", "replacePrefixMatch": "/$remote_addr"}});
    let rules = json!([
        filtered(
            "/headers",
            json!({"RequestHeaderModifier": {"set": set}, "ResponseHeaderModifier": {"add": [set[0]]}})
        ),
        filtered("/rewrite", json!({"URLRewrite": path})),
        filtered("/redirect", json!({"RequestRedirect": path})),
        filtered("/a(b", json!({"URLRewrite": prefix})),
        filtered("/a$b", json!({"RequestRedirect": prefix})),
        rule("/c++", &["app"]),
        rule("/a*b/c", &["app"]),
        rule("/", &["app"]),
        weighted("/zero", &[("app", 0), ("other", 0)]),
        weighted("/twice", &[("app", 1), ("other", 1), ("other", 2), ("app", 3)]),
        weighted("/late", &[("missing", 1), ("app", 0), ("other", 1)]),
    ]);
    in_both_modes(|env| {
        env.attach_proxy()?;
        env.service("other", &["192.0.2.2", "192.0.2.2"])?;
        let (one, other) = (rcgen::generate_simple_self_signed(["a.example.com".into()])?, rcgen::KeyPair::generate()?);
        let pair = json!({"tls.crt": one.cert.pem(), "tls.key": other.serialize_pem()});
        env.apply("Secret", "unfit", json!({"type": "kubernetes.io/tls", "stringData": pair}))?;
        env.certificate("star", &["*"])?;
        env.ingress("web", json!([{"secretName": "unfit"}, {"secretName": "star"}]))?;
        env.route_with("HTTPRoute", "odd", rules.clone())?;
        env.route_with(
            "HTTPRoute",
            "regex",
            json!([{"matches": [{"path": {"type": "RegularExpression", "value": "/("}}]}]),
        )?;
        env.route_with("TCPRoute", "zero", json!([{"backendRefs": rules[8]["backendRefs"]}]))?;
        env.route_with("UDPRoute", "twice", json!([{"backendRefs": rules[9]["backendRefs"]}]))?;

        env.wait_for("HTTPRoute", "regex", "Accepted", "False UnsupportedValue")?;
        env.wait_for("HTTPRoute", "odd", "Accepted", "True")?;
        env.wait_for("TCPRoute", "zero", "Accepted", "True")?;
        env.wait_for_item("stream_routes", &env.id("twice_0_UDP"))?;
        env.wait_for_owners("routes", &["HTTPRoute/odd", "Ingress/web"])?;
        env.wait_until_idle()?;
        // Check that every rule is served, because a dropped rule would cause no violation either.
        let routes = env.admin.live("routes");
        for position in 0..elements(&rules).len() {
            let route = routes.get(&env.id(&format!("odd_{position}-0")));
            assert_eq!(route.and_then(owner).as_deref(), Some("HTTPRoute/odd"), "rule {position}");
        }
        let headers = &routes[&env.id("odd_0-0")]["plugins"]["proxy-rewrite"]["headers"];
        assert!(headers.to_string().contains("??$}http_apikey"), "{headers}");
        Ok(())
    })
}
