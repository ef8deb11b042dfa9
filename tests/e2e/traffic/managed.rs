//! A proxy as troupe runs it, with a stand-in for the kubelet.

use std::io::{Read, Write};
use std::net::TcpStream;

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{Authority, Backend, Call, Jaeger, Pod, Proxy, Reply, decoded, until, until_mentions};

use super::backend_tls::{ca, policy};
use super::capability::Capability::{DefaultCertificatePerPort, Subscribes};
use super::env::{TrafficEnv, slice};
use super::expect::{backend_or_refused, certificate, returned_headers, sent_headers, target};
use super::manifests::{client_validation, listener, merged, prefix, rule, secure};

/// Creates the Gateway `edge` and starts its pod. The pod is in no EndpointSlice yet, so troupe has not configured it.
fn start_env(managed: Value, gateway: Value) -> Result<(TrafficEnv, Pod)> {
    let env = TrafficEnv::with_proxy(Proxy::managed(None))?;
    env.api.patch(&env.at("DataPlane", "edge"), &json!({"spec": {"managed": managed}}))?;
    env.services(&["app"])?;
    env.route("app", &[rule(prefix("/"), "app")])?;
    env.gateway_with("edge", gateway)?;
    let pod = Pod::start(&env.api, &env.namespace, "edge-proxy")?;
    Ok((env, pod))
}

pub(super) fn serving(managed: Value, gateway: Value) -> Result<TrafficEnv> {
    let (mut env, pod) = start_env(managed, gateway)?;
    env.proxy = Proxy::managed(Some(pod.wait_until_ready()?)).into();
    Ok(env)
}

pub(super) fn plain() -> Value {
    json!({"listeners": [listener("http", "HTTP", 8080, "")]})
}

#[test]
fn a_pod_is_ready_once_it_is_configured_and_the_gateway_programmed_once_it_is_ready() -> Result<()> {
    let (mut env, pod) = start_env(json!({}), plain())?;
    env.wait_for_condition("Gateway", "edge", "Programmed False Pending")?;
    assert!(Subscribes.is_supported() || !pod.is_ready()?);

    pod.publish(false)?;
    until("the probe", true, || pod.is_ready())?;
    until_mentions("the Gateway", "is ready on port 8080", || {
        Ok(env.status("Gateway", "edge")?["conditions"].to_string())
    })?;
    env.proxy = Proxy::managed(Some(pod.wait_until_ready()?)).into();
    assert_eq!(env.proxy.send(&"http://a.test:8080/".into())?.answer(), "app");
    env.wait_for_condition("Gateway", "edge", "Programmed True Programmed")?;
    let service = env.api.get(&env.at("Service", "edge-proxy"))?;
    assert_eq!(
        env.status("Gateway", "edge")?["addresses"],
        json!([{"type": "IPAddress", "value": service["spec"]["clusterIP"]}])
    );

    // The running pod lacks the new port, so that listener is accepted but not yet programmed.
    env.gateway(&[
        listener("http", "HTTP", 8080, ""),
        listener("new", "HTTP", 8081, ""),
        listener("taken", "HTTP", 61001, ""),
    ])?;
    env.wait_for_listener("edge", "new", "Programmed False Pending")?;
    env.wait_for_listener("edge", "new", "Accepted True Accepted")?;
    env.wait_for_listener("edge", "http", "Programmed True Programmed")?;
    env.wait_for_listener("edge", "taken", "Accepted False PortUnavailable")?;
    env.wait_for_condition("Gateway", "edge", "Programmed False Pending")?;

    // Without its DataPlane, the proxy keeps running unchanged.
    env.api.force_delete(&env.at("DataPlane", "edge"))?;
    env.wait_for_condition("Gateway", "edge", "Accepted False InvalidParameters")?;
    env.expect_responses(&[("http://a.test:8080/", "app")])?;
    env.api.get(&env.at("Deployment", "edge-proxy")).map(drop)
}

#[test]
fn a_route_to_the_admin_port_is_unauthorized_and_another_gateways_pod_gets_no_push() -> Result<()> {
    let (mut env, pod) = start_env(json!({}), plain())?;
    let admin = pod.port(Subscribes.pick("probes", "admin"))?;
    env.proxy = Proxy::managed(Some(pod.wait_until_ready()?)).into();
    for scheme in ["http", "https"] {
        let port = json!({"name": "main", "port": 80, "appProtocol": scheme});
        let mut admin_slice = slice(scheme, &[merged(port.clone(), json!({"port": admin.port()}))], json!({}));
        admin_slice["endpoints"][0]["addresses"] = json!([admin.ip()]);
        env.apply("EndpointSlice", scheme, admin_slice)?;
        env.apply("Service", scheme, json!({"spec": {"clusterIP": "None", "ports": [port]}}))?;
        let spec = json!({"hostnames": [format!("{scheme}.test")], "rules": [rule(prefix("/"), scheme)]});
        env.route_with("HTTPRoute", scheme, spec)?;
    }
    if Subscribes.is_supported() {
        let calls = [
            ("", "/ready", "200"),
            ("", "/config_dump", "404"),
            ("POST ", "/quitquitquit", "404"),
            ("", "/drain/", "404"),
        ];
        return env.expect_responses(
            &calls.map(|(method, path, status)| (format!("{method}http://http.test:8080{path}"), status)),
        );
    }
    env.expect_responses(&[
        ("http://https.test:8080/api/rawdata", "401"),
        ("PUT http://https.test:8080/api/providers/rest", "401"),
        ("http://https.test:8080/api/rawdata | authorization: Basic dHJvdXBlOg==", "401"),
        ("http://http.test:8080/api/rawdata", "404"),
    ])?;

    env.gateway_with("other", plain())?;
    let mut misdirected = slice("other-proxy", &[json!({"name": "tcp-8080", "port": 8080})], json!({}));
    misdirected["endpoints"][0]["addresses"] = json!([admin.ip()]);
    env.apply("EndpointSlice", "misdirected", misdirected)?;
    until_mentions("the other Gateway", "invalid peer certificate", || Ok(env.status("Gateway", "other")?.to_string()))
}

#[test]
fn with_the_insecure_fallback_a_client_certificate_is_requested_but_not_required() -> Result<()> {
    let mut tls = client_validation(json!({"group": "", "kind": "ConfigMap", "name": "staff"}));
    tls["frontend"]["default"]["validation"]["mode"] = "AllowInsecureFallback".into();
    let env = serving(json!({}), json!({"listeners": [secure("any", "HTTPS", 8443, "")], "tls": tls}))?;
    env.apply("ConfigMap", "staff", json!({"data": {"ca.crt": env.authority.pem()}}))?;
    env.certificate("any", "any", &["a.test"])?;
    let untrusted = Authority::new("others")?.issue("untrusted", &[])?;
    // A client with the wrong key fails only if the server requests a certificate, which shows that the server does.
    let mut wrong_key = env.authority.issue("wrong-key", &[])?;
    wrong_key.key.clone_from(&untrusted.key);
    let call = || Call::from("https://a.test:8443/");
    env.expect_output(
        backend_or_refused,
        &[
            (call(), "app"),
            (call().with_client_cert(&untrusted), "app"),
            (call().with_client_cert(&wrong_key), "refused"),
        ],
    )
}

#[test]
fn a_whole_port_checks_its_clients_and_a_listener_with_no_hostname_has_the_default_certificate() -> Result<()> {
    let listeners = [
        secure("any", "HTTPS", 8443, ""),
        secure("many", "HTTPS", 8443, "*.b.test"),
        secure("open", "HTTPS", 9443, ""),
    ];
    let exempt = json!({"frontend": {"perPort": [{"port": 9443, "tls": {}}]}});
    let tls = merged(client_validation(json!({"group": "", "kind": "ConfigMap", "name": "staff"})), exempt);
    let env = serving(json!({}), json!({"listeners": listeners, "tls": tls}))?;
    let (employee, untrusted) =
        (env.authority.issue("employee", &[])?, Authority::new("others")?.issue("untrusted", &[])?);
    env.apply("ConfigMap", "staff", json!({"data": {"ca.crt": env.authority.pem()}}))?;
    for (name, covered) in [("any", "a.test"), ("many", "*.b.test"), ("open", "c.test")] {
        env.certificate(name, name, &[covered])?;
    }
    env.route_with("HTTPRoute", "exact", json!({"hostnames": ["a.test"], "rules": [rule(prefix("/"), "app")]}))?;
    for url in
        ["https://a.test:8443/", "h2://x.y.b.test:8443/", "https://unknown.test:8443/", "https://127.0.0.1:8443/"]
    {
        let call = || Call::from(url);
        env.expect_output(
            backend_or_refused,
            &[
                (call().with_client_cert(&employee), "app"),
                (call().with_client_cert(&untrusted), "refused"),
                (call(), "refused"),
            ],
        )?;
    }
    env.expect_output(
        backend_or_refused,
        &[
            (Call::from("https://unknown.test:9443/"), "app"),
            (Call::from("https://a.test:8443/").sni("c.test"), "refused"),
        ],
    )?;
    env.expect_output(
        certificate,
        &[
            ("https://unknown.test:9443/", DefaultCertificatePerPort.pick("open", "any")),
            ("https://c.test:9443/", "open"),
        ],
    )
}

#[test]
fn the_gateways_client_certificate_is_presented_to_backends() -> Result<()> {
    let env =
        serving(json!({}), merged(plain(), json!({"tls": {"backend": {"clientCertificateRef": {"name": "own"}}}})))?;
    let mut server = env.authority.issue("vault", &["vault.test"])?;
    server.clients = Some(env.authority.pem());
    env.service("vault", Backend::web("vault", Some(&server))?, json!({}))?;
    env.apply("ConfigMap", "ca", json!({"data": {"ca.crt": env.authority.pem()}}))?;
    env.apply("BackendTLSPolicy", "vault", policy("vault", ca("ca", "vault.test")))?;
    env.route("vault", &[rule(prefix("/vault"), "vault")])?;
    env.wait_for_condition("Gateway", "edge", "ResolvedRefs False InvalidClientCertificateRef")?;
    env.expect_output(backend_or_refused, &[("http://a.test:8080/vault", "refused")])?;

    env.certificate("own", "gateway", &[])?;
    env.wait_for_condition("Gateway", "edge", "ResolvedRefs True ResolvedRefs")?;
    env.expect_responses(&[("http://a.test:8080/vault", "vault")])
}

#[test]
fn only_trusted_proxies_may_set_the_client_address() -> Result<()> {
    let claim = "http://a.test:8080/ | x-forwarded-for: 192.0.2.7";
    for (trusted, expected) in [("127.0.0.0/8", "192.0.2.7,127.0.0.1"), ("10.0.0.0/8", "127.0.0.1")] {
        serving(json!({"trustedProxies": [trusted]}), plain())?
            .expect_output(sent_headers(&["x-forwarded-for"]), &[(claim, expected)])?;
    }

    let (_site, pod) = start_env(json!({"trustedProxies": ["127.0.0.0/8"], "proxyProtocol": true}), plain())?;
    let (pod, mut answer) = (pod.wait_until_ready()?, String::new());
    let mut stream = TcpStream::connect(pod.port("tcp-8080")?)?;
    stream
        .write_all(b"PROXY TCP4 192.0.2.9 192.0.2.1 1234 80\r\nGET / HTTP/1.0\r\nx-forwarded-for: 192.0.2.7\r\n\r\n")?;
    stream.read_to_string(&mut answer)?;
    assert!(answer.contains(r#""x-forwarded-for":"192.0.2.9""#), "{answer}");
    Ok(())
}

#[test]
fn a_client_cannot_choose_its_real_address_behind_a_trusted_proxy() -> Result<()> {
    let env = serving(json!({"trustedProxies": ["127.0.0.0/8"]}), plain())?;
    let has_chosen =
        |reply: &Reply| format!("{} {}", reply.answer(), sent_headers(&["x-real-ip"])(reply).contains("192.0.2.66"));
    env.expect_output(has_chosen, &[("http://a.test:8080/ | x-real-ip: 192.0.2.66", "app false")])
}

#[test]
fn semicolons_in_a_query_are_kept_and_so_are_double_slashes_if_that_is_asked_for() -> Result<()> {
    let env = serving(json!({"mergeSlashes": false}), plain())?;
    env.expect_output(
        |reply| decoded(&target(reply)),
        &[
            ("http://a.test:8080/bucket/dir//key", "a.test:8080/bucket/dir//key"),
            ("http://a.test:8080/?a=1;b=2", "a.test:8080/?a=1;b=2"),
        ],
    )
}

#[test]
fn the_settings_for_all_traffic_are_applied() -> Result<()> {
    let jaeger = Jaeger::start()?;
    let port: u16 = jaeger.collector.url().rsplit(':').next().unwrap_or_default().parse()?;
    let traffic = json!({
        "maxRequestHeadersKiB": 2,
        "idleConnectionTimeout": "1s",
        "minTLSVersion": "1.3",
        "compression": true,
        "tracing": {"host": "127.0.0.1", "port": port},
    });
    let listeners = [listener("http", "HTTP", 8080, ""), secure("any", "HTTPS", 8443, "")];
    let env = serving(json!({"traffic": traffic}), json!({"listeners": listeners}))?;
    env.certificate("any", "any", &["a.test"])?;
    let large = format!("http://a.test:8080/ | x-large: {}", "a".repeat(16_000));
    env.expect_responses(&[(&*large, "431"), ("https://a.test:8443/", "app")])?;
    let zipped = format!(
        "http://a.test:8080/ | accept-encoding: gzip | x-reply-content-type: application/json | x-filler: {}",
        "a".repeat(1200)
    );
    env.expect_output(returned_headers(&["content-encoding"]), &[(&*zipped, "gzip")])?;

    let old_client = reqwest::blocking::Client::builder().no_proxy().tls_danger_accept_invalid_certs(true);
    let old_client = old_client.tls_version_max(reqwest::tls::Version::TLS_1_2).build()?;
    let refusal = old_client.get(format!("https://{}/", env.proxy.address(8443)?)).send().unwrap_err();
    assert!(format!("{refusal:?}").contains("ProtocolVersion"), "{refusal:?}");

    let mut idle = TcpStream::connect(env.proxy.address(8080)?)?;
    idle.set_read_timeout(Some(std::time::Duration::from_secs(120)))?;
    idle.write_all(b"GET / HTTP/1.1\r\nhost: a.test\r\n\r\n")?;
    idle.read_to_end(&mut Vec::new())?;
    until_mentions("a span", &env.namespace, || Ok(jaeger.0("/api/services")?.to_string()))
}
