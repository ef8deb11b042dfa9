//! APISIX's kinds. Traefik serves the rules that it can, and blocks those that need a plugin for access control.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::Protocol::{Http, Https, Tcp, Udp};
use testbed::{Authority, Backend, Call};

use super::capability::Capability::{CertificatePerHostname, Plugins, StreamRules, Subscribes, UpstreamSettings};
use super::env::TrafficEnv;
use super::expect::{backend_or_refused, certificate, sent_headers, target};
use super::manifests::{listener, merged, prefix, rule, section};

const ROUTE: &str = "ApisixRoute";

impl TrafficEnv {
    fn secret_name(&self, name: &str) -> Value {
        json!({"name": name, "namespace": self.namespace})
    }
}

fn to(service: &str) -> Value {
    json!({"serviceName": service, "servicePort": 80})
}

fn http(name: &str, matcher: Value, service: &str) -> Value {
    json!({"name": name, "match": matcher, "backends": [to(service)]})
}

fn expression(scope: &str, op: &str, value: &str) -> Value {
    json!([{"subject": {"scope": scope, "name": "Track"}, "op": op, "value": value}])
}

#[test]
fn an_apisix_route_matches_and_splits_by_weight() -> Result<()> {
    let env = TrafficEnv::http(&["app", "beta", "canary"])?;
    env.ingress_class()?;
    let weights = [merged(to("app"), json!({"weight": 75})), merged(to("beta"), json!({"weight": 25}))];
    let rules = [
        http("all", json!({"hosts": ["*.a.test"], "paths": ["/exact", "/below/*"], "methods": ["GET", "PUT"]}), "app"),
        http(
            "header",
            json!({"hosts": ["*.a.test"], "paths": ["/below/*"], "methods": ["GET"], "exprs": expression("Header", "RegexMatch", "^b")}),
            "beta",
        ),
        merged(
            http(
                "first",
                json!({"hosts": ["*.a.test"], "paths": ["/below/*"], "exprs": expression("Query", "Equal", "c")}),
                "canary",
            ),
            json!({"priority": 1}),
        ),
        json!({"name": "split", "match": {"paths": ["/split"]}, "backends": weights}),
    ];
    env.apply_with_class(ROUTE, "shop", json!({"http": rules}))?;
    env.expect_responses(&[
        ("http://x.y.a.test/exact", "app"),
        ("PUT http://x.a.test/below/more", "app"),
        ("POST http://x.a.test/exact", "404"),
        ("http://x.a.test/exact/more", "404"),
        ("http://a.test/exact", "404"),
        ("http://x.a.test/below/more | track: beta", "beta"),
        ("http://x.a.test/below/more?Track=c | track: beta", "canary"),
    ])?;
    env.expect_shares("/split", &[("app", 75), ("beta", 25)])?;
    env.wait_for_condition(ROUTE, "shop", "Accepted True Accepted")
}

#[test]
fn rules_with_plugins_are_served_or_refused_in_status() -> Result<()> {
    let env = TrafficEnv::http(&["app", "rest"])?;
    env.ingress_class()?;
    let plain = |name: &str, more| merged(http(name, json!({"paths": [format!("/{name}")]}), "app"), more);
    let limit = json!([{"name": "limit-count", "config": {"count": 1, "time_window": 600, "rejected_code": 429}}]);
    let rules = [
        http("rest", json!({"paths": ["/*"]}), "rest"),
        plain("key", json!({"authentication": {"enable": true, "type": "keyAuth", "keyAuth": {"header": "x-key"}}})),
        plain("limited", json!({"plugins": limit})),
        plain(
            "inside",
            json!({"match": {"remoteAddrs": ["127.0.0.0/8"], "exprs": expression("Cookie", "RegexMatch", "^(?=ok)")}}),
        ),
        plain(
            "tea",
            json!({"backends": null, "plugins": [{"name": "redirect", "config": {"uri": "/coffee", "ret_code": 301}}]}),
        ),
    ];
    env.apply_with_class(ROUTE, "shop", json!({"http": rules}))?;
    let credentials = |name, key| json!({"credentials": [{"type": "key-auth", "name": name, "config": {"key": key}}]});
    let consumer = |name, key| {
        env.apply(
            "Consumer",
            "client",
            json!({"spec": merged(credentials(name, key), json!({"gatewayRef": {"name": "edge"}}))}),
        )
    };
    consumer("main", "first")?;
    let table = [("/key", "401"), ("/key | x-key: first", "app"), ("/limited", "429"), ("/tea", "301")];
    env.expect_responses(&table.map(|(call, answer)| (call, Plugins.pick(answer, "500"))))?;
    env.expect_responses(&[
        ("/", "rest"),
        ("/inside", "rest"),
        ("/inside | cookie: Track=ok", Plugins.pick("app", "rest")),
    ])?;
    env.wait_for_condition(ROUTE, "shop", Plugins.pick("Accepted True Accepted", "Accepted False InvalidSpec"))?;
    env.wait_for_condition(
        "Consumer",
        "client",
        Plugins.pick("Available True ResourceSynced", "Available False ResourceSyncAbort"),
    )?;

    consumer("main", "rotated")?;
    env.expect_responses(&[
        ("/key | x-key: first", Plugins.pick("401", "500")),
        ("/key | x-key: rotated", Plugins.pick("app", "500")),
    ])?;
    let username = format!("{}_client", env.namespace);
    env.expect_output(
        sent_headers(&["x-consumer-username"]),
        &[("/key | x-key: rotated", Plugins.pick(&username, "500"))],
    )
}

#[test]
fn an_apisix_tls_checks_its_clients_or_serves_none() -> Result<()> {
    let env = TrafficEnv::start(&[(80, Http), (443, Https)])?;
    env.ingress_class()?;
    env.services(&["app"])?;
    let (staff, guests) = (Authority::new("staff")?, Authority::new("guests")?);
    let (employee, guest) = (staff.issue("employee", &[])?, guests.issue("guest", &[])?);
    env.apply("Secret", "staff", json!({"stringData": {"ca.crt": staff.pem()}}))?;
    env.certificate("wide", "wide", &["*.a.test", "api.a.test"])?;
    env.certificate("vault", "vault", &["vault.a.test"])?;
    env.apply_with_class("ApisixTls", "wide", json!({"hosts": ["*.a.test"], "secret": env.secret_name("wide")}))?;
    let client = json!({"caSecret": env.secret_name("staff")});
    env.apply_with_class(
        "ApisixTls",
        "vault",
        json!({"hosts": ["vault.a.test"], "secret": env.secret_name("vault"), "client": client}),
    )?;
    let rules = [
        http("own", json!({"hosts": ["vault.a.test", "open.a.test"], "paths": ["/own"]}), "app"),
        http("wide", json!({"hosts": ["*.a.test"], "paths": ["/wide"]}), "app"),
        http("any", json!({"paths": ["/any"]}), "app"),
    ];
    env.apply_with_class(ROUTE, "shop", json!({"http": rules}))?;

    let vault = |path| Call::from(&*format!("https://vault.a.test{path}"));
    let expect = |employees| {
        ["/own", "/wide", "/any"].into_iter().try_for_each(|path| {
            env.expect_output(
                backend_or_refused,
                &[
                    (vault(path).with_client_cert(&employee), employees),
                    (vault(path).with_client_cert(&guest), "refused"),
                    (vault(path), "refused"),
                    (vault(path).sni("open.a.test"), "refused"),
                    (Call::from(&*format!("https://open.a.test{path}")), "app"),
                ],
            )
        })
    };
    expect("app")?;
    env.expect_output(
        certificate,
        &[(vault("/own").with_client_cert(&employee), "vault"), ("https://open.a.test/".into(), "wide")],
    )?;
    env.wait_for_condition("ApisixTls", "vault", "Accepted True Accepted")?;

    env.certificate("api", "api", &["api.a.test"])?;
    env.apply_with_class("ApisixTls", "younger", json!({"hosts": ["api.a.test"], "secret": env.secret_name("api")}))?;
    env.wait_for_condition("ApisixTls", "younger", "Accepted True Accepted")?;
    if CertificatePerHostname.is_supported() {
        env.expect_output(certificate, &[("https://api.a.test/", "api")])?;
    }

    env.delete("Secret", "staff")?;
    env.wait_for_condition("ApisixTls", "vault", "Accepted False InvalidSpec")?;
    expect("refused")
}

#[test]
fn stream_rules_and_their_plugins_are_served_or_refused_in_status() -> Result<()> {
    let env = TrafficEnv::start(&[(7001, Tcp), (7002, Udp), (7003, Tcp), (7004, Tcp)])?;
    env.ingress_class()?;
    env.gateway(&[listener("raw", "TCP", 7004, "")])?;
    env.service("db", Backend::tcp("db", None)?, json!({}))?;
    env.service("dns", Backend::udp("dns")?, json!({"protocol": "UDP"}))?;
    let stream = |name, protocol, port, service| json!({"name": name, "protocol": protocol, "match": {"ingressPort": env.proxy.port(port)}, "backend": to(service)});
    let outsiders = json!({"plugins": [{"name": "ip-restriction", "config": {"whitelist": ["192.0.2.0/24"]}}]});
    let rules = [
        stream("db", "TCP", 7001, "db"),
        stream("dns", "UDP", 7002, "dns"),
        merged(stream("blocked", "TCP", 7003, "db"), outsiders.clone()),
    ];
    env.apply_with_class(ROUTE, "streams", json!({"stream": rules}))?;
    env.route_with("TCPRoute", "raw", section("raw", "db"))?;
    // A proxy that subscribes opens only the ports that it has been told of.
    let closed = Subscribes.pick("unopened", "closed");
    env.expect_responses(&[
        ("tcp://any.test:7001", StreamRules.pick("db", closed)),
        ("udp://any.test:7002", StreamRules.pick("dns", "closed")),
        ("tcp://any.test:7003", closed),
        ("tcp://any.test:7004", "db"),
    ])?;
    env.wait_for_condition(ROUTE, "streams", StreamRules.pick("Accepted True Accepted", "Accepted False InvalidSpec"))?;

    let targets = json!({"targetRefs": [{"group": "gateway.networking.k8s.io", "kind": "TCPRoute", "name": "raw"}]});
    env.apply("L4RoutePolicy", "blocked", json!({"spec": merged(outsiders, targets)}))?;
    env.expect_responses(&[("tcp://any.test:7004", "closed")])?;
    env.wait_for_condition(
        "L4RoutePolicy",
        "blocked",
        StreamRules.pick("Accepted True Accepted", "Accepted False Invalid"),
    )
}

#[test]
fn upstream_settings_are_applied_or_refused_and_tls_is_never_dropped() -> Result<()> {
    let env = TrafficEnv::http(&["app"])?;
    env.ingress_class()?;
    env.route("web", &[rule(prefix("/web"), "app")])?;
    let targets = json!([{"group": "", "kind": "Service", "name": "app"}]);
    let check = json!({"active": {"httpPath": "/up", "healthy": {"interval": "1s", "successes": 1}}, "passive": {"unhealthy": {"tcpFailures": 0}}});
    let spec =
        json!({"targetRefs": targets, "passHost": "rewrite", "upstreamHost": "inner.test", "healthCheck": check});
    env.apply("BackendTrafficPolicy", "app", json!({"spec": spec}))?;
    env.wait_for_condition(
        "BackendTrafficPolicy",
        "app",
        UpstreamSettings.pick("Accepted True Accepted", "Accepted False Invalid"),
    )?;
    env.expect_output(target, &[("/web", UpstreamSettings.pick("inner.test/web", "any.test/web"))])?;

    let backend =
        env.service("secure", Backend::web("secure", Some(&env.authority.issue("secure", &[])?))?, json!({}))?;
    env.apply_with_class(
        "ApisixUpstream",
        "secure",
        json!({"scheme": "https", "loadbalancer": {"type": "chash", "key": "remote_addr"}}),
    )?;
    let nodes = json!([{"type": "Domain", "name": "127.0.0.1", "port": backend.port}]);
    env.apply_with_class("ApisixUpstream", "outside", json!({"scheme": "https", "externalNodes": nodes}))?;
    let outside = json!({"name": "outside", "match": {"paths": ["/outside"]}, "upstreams": [{"name": "outside"}]});
    env.apply_with_class(
        ROUTE,
        "shop",
        json!({"http": [http("secure", json!({"paths": ["/secure"]}), "secure"), outside]}),
    )?;
    env.expect_responses(&[
        ("/secure", UpstreamSettings.pick("secure", "500")),
        ("/outside", UpstreamSettings.pick("secure", "500")),
    ])
}

#[test]
fn a_broken_rule_opens_nothing_and_takes_no_other_routes_requests() -> Result<()> {
    let env = TrafficEnv::http(&["app", "beta"])?;
    env.ingress_class()?;
    let put = |name, matcher: Value, more| {
        let rule = merged(http("a", merged(json!({"hosts": ["a.test"], "paths": ["/*"]}), matcher), "app"), more);
        env.apply_with_class(ROUTE, name, json!({"http": [rule]}))
    };
    put("main", json!({}), json!({}))?;
    let canary = json!({"priority": 10, "backends": [to("beta")], "plugins": [{"name": "gzip"}]});
    put("canary", json!({"exprs": expression("Header", "Equals", "beta")}), canary)?;
    env.wait_for_condition(ROUTE, "canary", "Accepted False InvalidSpec")?;
    env.wait_for_condition(ROUTE, "main", "Accepted True Accepted")?;
    put("other", json!({"hosts": ["b.test"]}), json!({}))?;
    env.expect_responses(&[("http://b.test/", "app"), ("http://a.test/", "app")])?;

    put("main", json!({"hosts": ["a.test/"]}), json!({}))?;
    env.wait_for_condition(ROUTE, "main", "Accepted False InvalidSpec")?;
    put("other", json!({"hosts": ["b.test"], "remoteAddrs": ["10.0.0.0/8", "10.0.0.300"]}), json!({}))?;
    env.expect_responses(&[("http://b.test/", "500"), ("http://a.test/", "app")])?;

    let body = json!([{"subject": {"scope": "Body", "name": "a["}, "op": "Equal", "value": "1"}]);
    put("main", json!({"exprs": body}), json!({"authentication": {"enable": true, "type": "keyAuth"}}))?;
    env.expect_responses(&[("http://a.test/", "500")])
}
