//! APISIX's own kinds. Traefik serves what it can of them, and nothing without a protection that it asks for.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::Protocol::{Http, Https, Tcp, Udp};
use testbed::{Authority, Backend, Call};

use super::capability::Capability::{CertificatePerHostname, Plugins, StreamRules, UpstreamSettings};
use super::expect::{certificate, reached, sent, target};
use super::manifests::{listener, merged, prefix, rule, section};
use super::site::Site;

const ROUTE: &str = "ApisixRoute";

impl Site {
    fn native(&self, kind: &str, name: &str, spec: Value) -> Result<()> {
        self.apply(kind, name, json!({"spec": merged(spec, json!({"ingressClassName": self.namespace}))}))
    }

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
    let site = Site::http(&["app", "beta", "canary"])?;
    site.ingress_class()?;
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
    site.native(ROUTE, "shop", json!({"http": rules}))?;
    site.answers(&[
        ("http://x.y.a.test/exact", "app"),
        ("PUT http://x.a.test/below/more", "app"),
        ("POST http://x.a.test/exact", "404"),
        ("http://x.a.test/exact/more", "404"),
        ("http://a.test/exact", "404"),
        ("http://x.a.test/below/more | track: beta", "beta"),
        ("http://x.a.test/below/more?Track=c | track: beta", "canary"),
    ])?;
    site.shares("/split", &[("app", 75), ("beta", 25)])?;
    site.says(ROUTE, "shop", "Accepted True Accepted")
}

#[test]
fn what_needs_apisix_is_refused_elsewhere() -> Result<()> {
    let site = Site::http(&["app", "rest"])?;
    site.ingress_class()?;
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
    site.native(ROUTE, "shop", json!({"http": rules}))?;
    let credentials = |name, key| json!({"credentials": [{"type": "key-auth", "name": name, "config": {"key": key}}]});
    let consumer = |name, key| {
        site.apply(
            "Consumer",
            "client",
            json!({"spec": merged(credentials(name, key), json!({"gatewayRef": {"name": "edge"}}))}),
        )
    };
    consumer("main", "first")?;
    let table = [("/key", "401"), ("/key | x-key: first", "app"), ("/limited", "429"), ("/tea", "301")];
    site.answers(&table.map(|(call, answer)| (call, Plugins.pick(answer, "500"))))?;
    site.answers(&[("/", "rest"), ("/inside", "rest"), ("/inside | cookie: Track=ok", Plugins.pick("app", "rest"))])?;
    site.says(ROUTE, "shop", Plugins.pick("Accepted True Accepted", "Accepted False InvalidSpec"))?;
    site.says(
        "Consumer",
        "client",
        Plugins.pick("Available True ResourceSynced", "Available False ResourceSyncAbort"),
    )?;

    consumer("main", "rotated")?;
    site.answers(&[
        ("/key | x-key: first", Plugins.pick("401", "500")),
        ("/key | x-key: rotated", Plugins.pick("app", "500")),
    ])?;
    let username = format!("{}_client", site.namespace);
    site.shows(sent(&["x-consumer-username"]), &[("/key | x-key: rotated", Plugins.pick(&username, "500"))])
}

#[test]
fn an_apisix_tls_checks_its_clients_or_serves_none() -> Result<()> {
    let site = Site::start(&[(80, Http), (443, Https)])?;
    site.ingress_class()?;
    site.services(&["app"])?;
    let (staff, guests) = (Authority::new("staff")?, Authority::new("guests")?);
    let (employee, guest) = (staff.issue("employee", &[])?, guests.issue("guest", &[])?);
    site.apply("Secret", "staff", json!({"stringData": {"ca.crt": staff.pem()}}))?;
    site.certificate("wide", "wide", &["*.a.test", "api.a.test"])?;
    site.certificate("vault", "vault", &["vault.a.test"])?;
    site.native("ApisixTls", "wide", json!({"hosts": ["*.a.test"], "secret": site.secret_name("wide")}))?;
    let client = json!({"caSecret": site.secret_name("staff")});
    site.native(
        "ApisixTls",
        "vault",
        json!({"hosts": ["vault.a.test"], "secret": site.secret_name("vault"), "client": client}),
    )?;
    let rules = [
        http("own", json!({"hosts": ["vault.a.test", "open.a.test"], "paths": ["/own"]}), "app"),
        http("wide", json!({"hosts": ["*.a.test"], "paths": ["/wide"]}), "app"),
        http("any", json!({"paths": ["/any"]}), "app"),
    ];
    site.native(ROUTE, "shop", json!({"http": rules}))?;

    let vault = |path| Call::from(&*format!("https://vault.a.test{path}"));
    let expect = |employees| {
        ["/own", "/wide", "/any"].into_iter().try_for_each(|path| {
            site.shows(
                reached,
                &[
                    (vault(path).by(&employee), employees),
                    (vault(path).by(&guest), "refused"),
                    (vault(path), "refused"),
                    (vault(path).sni("open.a.test"), "refused"),
                    (Call::from(&*format!("https://open.a.test{path}")), "app"),
                ],
            )
        })
    };
    expect("app")?;
    site.shows(certificate, &[(vault("/own").by(&employee), "vault"), ("https://open.a.test/".into(), "wide")])?;
    site.says("ApisixTls", "vault", "Accepted True Accepted")?;

    site.certificate("api", "api", &["api.a.test"])?;
    site.native("ApisixTls", "younger", json!({"hosts": ["api.a.test"], "secret": site.secret_name("api")}))?;
    site.says("ApisixTls", "younger", "Accepted True Accepted")?;
    if CertificatePerHostname.is_supported() {
        site.shows(certificate, &[("https://api.a.test/", "api")])?;
    }

    site.delete("Secret", "staff")?;
    site.says("ApisixTls", "vault", "Accepted False InvalidSpec")?;
    expect("refused")
}

#[test]
fn stream_rules_and_their_plugins_need_apisix() -> Result<()> {
    let site = Site::start(&[(7001, Tcp), (7002, Udp), (7003, Tcp), (7004, Tcp)])?;
    site.ingress_class()?;
    site.gateway(&[listener("raw", "TCP", 7004, "")])?;
    site.service("db", Backend::tcp("db", None)?, json!({}))?;
    site.service("dns", Backend::udp("dns")?, json!({"protocol": "UDP"}))?;
    let stream = |name, protocol, port, service| json!({"name": name, "protocol": protocol, "match": {"ingressPort": site.proxy.port(port)}, "backend": to(service)});
    let outsiders = json!({"plugins": [{"name": "ip-restriction", "config": {"whitelist": ["192.0.2.0/24"]}}]});
    let rules = [
        stream("db", "TCP", 7001, "db"),
        stream("dns", "UDP", 7002, "dns"),
        merged(stream("shut", "TCP", 7003, "db"), outsiders.clone()),
    ];
    site.native(ROUTE, "streams", json!({"stream": rules}))?;
    site.route_with("TCPRoute", "raw", section("raw", "db"))?;
    site.answers(&[
        ("tcp://any.test:7001", StreamRules.pick("db", "closed")),
        ("udp://any.test:7002", StreamRules.pick("dns", "closed")),
        ("tcp://any.test:7003", "closed"),
        ("tcp://any.test:7004", "db"),
    ])?;
    site.says(ROUTE, "streams", StreamRules.pick("Accepted True Accepted", "Accepted False InvalidSpec"))?;

    let targets = json!({"targetRefs": [{"group": "gateway.networking.k8s.io", "kind": "TCPRoute", "name": "raw"}]});
    site.apply("L4RoutePolicy", "shut", json!({"spec": merged(outsiders, targets)}))?;
    site.answers(&[("tcp://any.test:7004", "closed")])?;
    site.says("L4RoutePolicy", "shut", StreamRules.pick("Accepted True Accepted", "Accepted False Invalid"))
}

#[test]
fn settings_for_a_backend_need_apisix_and_tls_is_never_dropped() -> Result<()> {
    let site = Site::http(&["app"])?;
    site.ingress_class()?;
    site.route("web", &[rule(prefix("/web"), "app")])?;
    let targets = json!([{"group": "", "kind": "Service", "name": "app"}]);
    let check = json!({"active": {"httpPath": "/up", "healthy": {"interval": "1s", "successes": 1}}, "passive": {"unhealthy": {"tcpFailures": 0}}});
    let spec =
        json!({"targetRefs": targets, "passHost": "rewrite", "upstreamHost": "inner.test", "healthCheck": check});
    site.apply("BackendTrafficPolicy", "app", json!({"spec": spec}))?;
    site.says(
        "BackendTrafficPolicy",
        "app",
        UpstreamSettings.pick("Accepted True Accepted", "Accepted False Invalid"),
    )?;
    site.shows(target, &[("/web", UpstreamSettings.pick("inner.test/web", "any.test/web"))])?;

    let backend =
        site.service("secure", Backend::web("secure", Some(&site.authority.issue("secure", &[])?))?, json!({}))?;
    site.native(
        "ApisixUpstream",
        "secure",
        json!({"scheme": "https", "loadbalancer": {"type": "chash", "key": "remote_addr"}}),
    )?;
    let nodes = json!([{"type": "Domain", "name": "127.0.0.1", "port": backend.port}]);
    site.native("ApisixUpstream", "outside", json!({"scheme": "https", "externalNodes": nodes}))?;
    let outside = json!({"name": "outside", "match": {"paths": ["/outside"]}, "upstreams": [{"name": "outside"}]});
    site.native(ROUTE, "shop", json!({"http": [http("secure", json!({"paths": ["/secure"]}), "secure"), outside]}))?;
    site.answers(&[
        ("/secure", UpstreamSettings.pick("secure", "500")),
        ("/outside", UpstreamSettings.pick("secure", "500")),
    ])
}

#[test]
fn a_broken_rule_opens_nothing_and_takes_no_other_routes_requests() -> Result<()> {
    let site = Site::http(&["app", "beta"])?;
    site.ingress_class()?;
    let put = |name, matcher: Value, more| {
        let rule = merged(http("a", merged(json!({"hosts": ["a.test"], "paths": ["/*"]}), matcher), "app"), more);
        site.native(ROUTE, name, json!({"http": [rule]}))
    };
    put("main", json!({}), json!({}))?;
    let canary = json!({"priority": 10, "backends": [to("beta")], "plugins": [{"name": "gzip"}]});
    put("canary", json!({"exprs": expression("Header", "Equals", "beta")}), canary)?;
    site.says(ROUTE, "canary", "Accepted False InvalidSpec")?;
    site.says(ROUTE, "main", "Accepted True Accepted")?;
    put("other", json!({"hosts": ["b.test"]}), json!({}))?;
    site.answers(&[("http://b.test/", "app"), ("http://a.test/", "app")])?;

    put("main", json!({"hosts": ["a.test/"]}), json!({}))?;
    site.says(ROUTE, "main", "Accepted False InvalidSpec")?;
    put("other", json!({"hosts": ["b.test"], "remoteAddrs": ["10.0.0.0/8", "10.0.0.300"]}), json!({}))?;
    site.answers(&[("http://b.test/", "500"), ("http://a.test/", "app")])?;

    let body = json!([{"subject": {"scope": "Body", "name": "a["}, "op": "Equal", "value": "1"}]);
    put("main", json!({"exprs": body}), json!({"authentication": {"enable": true, "type": "keyAuth"}}))?;
    site.answers(&[("http://a.test/", "500")])
}
