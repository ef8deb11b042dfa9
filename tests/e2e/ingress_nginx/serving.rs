//! What a class does apart from single requests: status, Events, tenants, streams and other engines.

use anyhow::Result;
use serde_json::json;
use testbed::{Authority, Backend, Engine, Protocol, Ref, Reply, until, until_mentions};

use super::env::{NginxEnv, config_map, ingress};
use crate::merged;
use crate::traffic::manifests::{prefix, rule};

/// The scripted backend's name, or else the status.
fn answer(reply: &Reply) -> String {
    if reply.status == "200" { reply.body.clone() } else { reply.status.clone() }
}

fn wait_for_event(env: &NginxEnv, [namespace, name]: [&str; 2], mention: &str) -> Result<()> {
    until_mentions("an Event", mention, || Ok(env.cluster.api.events(namespace, name)?.join("\n")))
}

#[test]
fn no_status_is_written_until_it_is_asked_for_and_the_config_map_then_outlives_its_owner() -> Result<()> {
    let (env, web) = (NginxEnv::start(json!({}))?, Ref::new("Ingress", "default", "web"));
    env.set_config_map(json!({"whitelist-source-range": "127.0.0.1"}))?;
    env.apply(&ingress("web", "a.test", &[("/", "a")], json!({"limit-rate": "1"})))?;
    let guarded = [("http://a.test/", "a"), ("http://a.test/ from 127.0.0.2", "403")];
    env.traffic.expect_output(answer, &guarded)?;
    wait_for_event(&env, ["default", "web"], "limit-rate is not honoured")?;
    let address = || Ok(env.cluster.api.get(&web)?["status"]["loadBalancer"].take());
    assert_eq!(address()?, json!({}));

    env.set_flags(json!({"publishStatus": true}))?;
    until("the address", json!({"ingress": [{"ip": "127.0.0.1"}]}), address)?;
    until("the copy", true, || env.cluster.api.exists(&Ref::new("ConfigMap", "default", "troupe-ingress-nginx")))?;
    env.cluster.api.delete(&Ref::of(&config_map(json!({}))))?;
    env.apply(&ingress("later", "b.test", &[("/", "b")], json!({})))?;
    env.traffic.expect_output(
        answer,
        &[guarded[0], guarded[1], ("http://b.test/", "b"), ("http://b.test/ from 127.0.0.2", "403")],
    )
}

#[test]
fn a_namespace_has_no_say_in_a_host_that_is_not_shared() -> Result<()> {
    let env = NginxEnv::start(json!({}))?;
    env.set_config_map(json!({"allow-snippet-annotations": "true", "annotations-risk-level": "Critical"}))?;
    env.apply(&ingress("web", "a.test", &[("/", "a"), ("/docs", "b")], json!({})))?;
    env.traffic.expect_output(answer, &[("http://a.test/", "a")])?;

    let takeover = json!({"use-regex": "true", "server-snippet": "return 418;", "app-root": "/mine"});
    env.apply(&ingress("other/paths", "a.test", &[("/api", "c")], takeover))?;
    env.apply(&ingress("other/canary", "a.test", &[("/", "c")], json!({"canary": "true", "canary-weight": "100"})))?;
    env.apply(&ingress("other/alias", "c.test", &[("/alias", "c")], json!({"server-alias": "a.test"})))?;
    wait_for_event(&env, ["other", "paths"], "sharedHostnames")?;
    env.wait_for_ingresses()?;
    let urls = ["http://a.test/", "http://a.test/api", "http://a.test/DOCS", "http://a.test/alias"];
    env.traffic.check_output(answer, &urls.map(|url| (url, "a")))
}

#[test]
fn routes_and_policies_keep_their_meaning_on_the_same_proxy() -> Result<()> {
    let env = NginxEnv::start(json!({}))?;
    let traffic = &env.traffic;
    traffic.services(&["app"])?;
    traffic.route_with("HTTPRoute", "open", json!({"hostnames": ["g.test"], "rules": [rule(prefix("/"), "app")]}))?;
    let guarded = merged(json!({"hostnames": ["g.test"]}), json!({"rules": [rule(prefix("/admin"), "app")]}));
    traffic.route_with("HTTPRoute", "admin", guarded)?;
    let policy = |group: &str, kind: &str| json!({"spec": {"targetRefs": [{"group": group, "kind": kind, "name": "admin"}], "clients": {"allow": ["127.0.0.2"]}}});
    traffic.apply("RoutePolicy", "admin", policy("gateway.networking.k8s.io", "HTTPRoute"))?;
    env.apply(&Ref::new("RoutePolicy", "default", "admin").manifest(policy("networking.k8s.io", "Ingress")))?;
    env.apply(&ingress("open", "a.test", &[("/", "a")], json!({})))?;
    env.apply(&ingress("admin", "a.test", &[("/admin", "b")], json!({})))?;

    traffic.expect_output(answer, &[("http://a.test/", "a"), ("http://a.test/admin from 127.0.0.2", "b")])?;
    traffic.expect_output(crate::traffic::expect::target, &[("http://g.test/x/..//%61?q", "g.test/a?q")])?;
    let spellings = ["/admin", "//admin", "/x/../admin", "/%61dmin/", "/./admin/x"];
    let calls =
        ["a.test", "g.test"].into_iter().flat_map(|host| spellings.map(|path| (format!("http://{host}{path}"), "403")));
    traffic.expect_output(answer, &Vec::from_iter(calls))
}

#[test]
fn streams_passthrough_grpc_and_mirrors_reach_their_backends() -> Result<()> {
    let named = |name: &str| json!({"namespace": "ingress-nginx", "name": name});
    let flags = json!({"tcpServicesConfigMap": named("tcp"), "udpServicesConfigMap": named("udp"), "enableSSLPassthrough": true});
    let env = NginxEnv::on(Engine::Envoy, &[(5432, Protocol::Tcp), (5353, Protocol::Udp)], flags)?;
    let (traffic, namespace) = (&env.traffic, &env.traffic.namespace);
    let identity = Authority::new("own")?.issue("of-the-pod", &["vault.test"])?;
    traffic.service("db", Backend::tcp("db", None)?, json!({}))?;
    traffic.service("dns", Backend::udp("dns")?, json!({"protocol": "UDP"}))?;
    traffic.service("vault", Backend::web("vault", Some(&identity))?, json!({}))?;
    traffic.services(&["rpc"])?;
    let copies = traffic.service("copies", Backend::web("copies", None)?, json!({}))?;
    for (name, data) in [
        ("tcp", json!({"5432": format!("{namespace}/db:main"), "80": "bad"})),
        ("udp", json!({"5353": format!("{namespace}/dns:80")})),
    ] {
        env.apply(&Ref::new("ConfigMap", "ingress-nginx", name).manifest(json!({"data": data})))?;
    }
    env.apply(&ingress(
        &format!("{namespace}/vault"),
        "vault.test",
        &[("/", "vault")],
        json!({"ssl-passthrough": "true"}),
    ))?;
    env.apply(&ingress(&format!("{namespace}/rpc"), "rpc.test", &[("/", "rpc")], json!({"backend-protocol": "GRPC"})))?;
    let mirror = json!({"mirror-target": format!("http://copies.{namespace}.svc/copy$request_uri")});
    env.apply(&ingress("web", "a.test", &[("/", "a")], mirror))?;

    traffic.expect_responses(&[
        ("tcp://any.test:5432", "db"),
        ("udp://any.test:5353", "dns"),
        ("https://vault.test/", "vault"),
        ("grpcs://rpc.test/shop.Cart/Add", "rpc"),
    ])?;
    traffic.expect_output(crate::traffic::expect::certificate, &[("https://vault.test/", "of-the-pod")])?;
    traffic.expect_output(answer, &[("http://a.test/x", "a")])?;
    until("a copy", true, || Ok(copies.hits("/copy/x") > 0))
}

#[test]
fn traefik_serves_what_it_can_and_refuses_the_rest() -> Result<()> {
    let env = NginxEnv::on(Engine::Traefik, &[], json!({}))?;
    env.apply(&ingress("web", "a.test", &[("/", "a"), ("/docs/", "b")], json!({})))?;
    env.apply(&ingress("far", "a.test", &[("/far", "c")], json!({"whitelist-source-range": "192.0.2.0/24"})))?;
    env.apply(&ingress("asks", "a.test", &[("/asks", "c")], json!({"auth-url": "http://auth.default.svc/"})))?;
    env.apply(&ingress("groups", "b.test", &[("/api/(.*)", "c")], json!({"rewrite-target": "/$1"})))?;
    let expected = [("/", "a"), ("/docs/x", "b"), ("/docs", "301"), ("/far", "403"), ("/asks", "503")];
    env.traffic.expect_output(answer, &expected.map(|(path, answer)| (format!("http://a.test{path}"), answer)))?;
    env.traffic.expect_output(answer, &[("http://b.test/api/x", "503")])?;
    wait_for_event(&env, ["default", "web"], "Traefik has none of nginx's")?;
    wait_for_event(&env, ["default", "groups"], "503")
}
