//! Traefik as troupe runs it, with a stand-in for the kubelet.

use std::io::{Read, Write};
use std::net::TcpStream;

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{Authority, Backend, Call, Pod, Proxy, Reply, decoded, until, until_mentions};

use super::backend_tls::{ca, policy};
use super::expect::{certificate, reached, sent, target};
use super::manifests::{clients_of, listener, merged, prefix, rule, secure};
use super::site::{Site, slice};

/// With the Gateway `edge` and its pod, which troupe does not know of yet.
fn site(managed: Value, gateway: Value) -> Result<(Site, Pod)> {
    let site = Site::around(Proxy::managed(None))?;
    site.api.patch(&site.at("DataPlane", "edge"), &json!({"spec": {"managed": managed}}))?;
    site.services(&["app"])?;
    site.route("app", &[rule(prefix("/"), "app")])?;
    site.gateway_with("edge", gateway)?;
    let pod = Pod::start(&site.api, &site.namespace, "edge-proxy")?;
    Ok((site, pod))
}

fn serving(managed: Value, gateway: Value) -> Result<Site> {
    let (mut site, pod) = site(managed, gateway)?;
    site.proxy = Proxy::managed(Some(pod.come_up()?)).into();
    Ok(site)
}

fn plain() -> Value {
    json!({"listeners": [listener("http", "HTTP", 8080, "")]})
}

#[test]
fn a_pod_is_ready_once_it_is_configured_and_the_gateway_programmed_once_it_is_ready() -> Result<()> {
    let (mut site, pod) = site(json!({}), plain())?;
    site.says("Gateway", "edge", "Programmed False Pending")?;
    assert!(!pod.is_ready()?);

    pod.publish(false)?;
    until("the probe", true, || pod.is_ready())?;
    until_mentions("the Gateway", "is ready on port 8080", || {
        Ok(site.status("Gateway", "edge")?["conditions"].to_string())
    })?;
    site.proxy = Proxy::managed(Some(pod.come_up()?)).into();
    assert_eq!(site.proxy.send(&"http://a.test:8080/".into())?.answer(), "app");
    site.says("Gateway", "edge", "Programmed True Programmed")?;
    let service = site.api.get(&site.at("Service", "edge-proxy"))?;
    assert_eq!(
        site.status("Gateway", "edge")?["addresses"],
        json!([{"type": "IPAddress", "value": service["spec"]["clusterIP"]}])
    );

    // The pod lacks the new port, which is no fault of the listener's.
    site.gateway(&[
        listener("http", "HTTP", 8080, ""),
        listener("new", "HTTP", 8081, ""),
        listener("taken", "HTTP", 61001, ""),
    ])?;
    site.listener_says("edge", "new", "Programmed False Pending")?;
    site.listener_says("edge", "new", "Accepted True Accepted")?;
    site.listener_says("edge", "http", "Programmed True Programmed")?;
    site.listener_says("edge", "taken", "Accepted False PortUnavailable")?;
    site.says("Gateway", "edge", "Programmed False Pending")?;

    // With nothing to say what it should be, the proxy is left as it is.
    site.api.force_delete(&site.at("DataPlane", "edge"))?;
    site.says("Gateway", "edge", "Accepted False InvalidParameters")?;
    site.answers(&[("http://a.test:8080/", "app")])?;
    site.api.get(&site.at("Deployment", "edge-proxy")).map(drop)
}

#[test]
fn a_route_to_the_admin_port_gains_nothing_and_another_gateways_pod_is_told_nothing() -> Result<()> {
    let (mut site, pod) = site(json!({}), plain())?;
    let admin = pod.port("admin")?;
    site.proxy = Proxy::managed(Some(pod.come_up()?)).into();
    for scheme in ["http", "https"] {
        let port = json!({"name": "main", "port": 80, "appProtocol": scheme});
        let mut own = slice(scheme, &[merged(port.clone(), json!({"port": admin.port()}))], json!({}));
        own["endpoints"][0]["addresses"] = json!([admin.ip()]);
        site.apply("EndpointSlice", scheme, own)?;
        site.apply("Service", scheme, json!({"spec": {"clusterIP": "None", "ports": [port]}}))?;
        let spec = json!({"hostnames": [format!("{scheme}.test")], "rules": [rule(prefix("/"), scheme)]});
        site.route_with("HTTPRoute", scheme, spec)?;
    }
    site.answers(&[
        ("http://https.test:8080/api/rawdata", "401"),
        ("PUT http://https.test:8080/api/providers/rest", "401"),
        ("http://https.test:8080/api/rawdata | authorization: Basic dHJvdXBlOg==", "401"),
        ("http://http.test:8080/api/rawdata", "404"),
    ])?;

    site.gateway_with("other", plain())?;
    let mut impostor = slice("other-proxy", &[json!({"name": "tcp-8080", "port": 8080})], json!({}));
    impostor["endpoints"][0]["addresses"] = json!([admin.ip()]);
    site.apply("EndpointSlice", "impostor", impostor)?;
    until_mentions("the other Gateway", "invalid peer certificate", || Ok(site.status("Gateway", "other")?.to_string()))
}

#[test]
fn with_the_insecure_fallback_clients_are_asked_and_let_in_whatever_they_show() -> Result<()> {
    let mut tls = clients_of(json!({"group": "", "kind": "ConfigMap", "name": "staff"}));
    tls["frontend"]["default"]["validation"]["mode"] = "AllowInsecureFallback".into();
    let site = serving(json!({}), json!({"listeners": [secure("any", "HTTPS", 8443, "")], "tls": tls}))?;
    site.apply("ConfigMap", "staff", json!({"data": {"ca.crt": site.authority.pem()}}))?;
    site.certificate("any", "any", &["a.test"])?;
    let stranger = Authority::new("others")?.issue("stranger", &[])?;
    // It fails only in a handshake that asks for a certificate.
    let mut forger = site.authority.issue("forger", &[])?;
    forger.key.clone_from(&stranger.key);
    let call = || Call::from("https://a.test:8443/");
    site.shows(reached, &[(call(), "app"), (call().by(&stranger), "app"), (call().by(&forger), "refused")])
}

#[test]
fn a_whole_port_checks_its_clients_and_a_listener_with_no_hostname_has_the_default_certificate() -> Result<()> {
    let listeners = [
        secure("any", "HTTPS", 8443, ""),
        secure("many", "HTTPS", 8443, "*.b.test"),
        secure("open", "HTTPS", 9443, ""),
    ];
    let exempt = json!({"frontend": {"perPort": [{"port": 9443, "tls": {}}]}});
    let tls = merged(clients_of(json!({"group": "", "kind": "ConfigMap", "name": "staff"})), exempt);
    let site = serving(json!({}), json!({"listeners": listeners, "tls": tls}))?;
    let (employee, stranger) =
        (site.authority.issue("employee", &[])?, Authority::new("others")?.issue("stranger", &[])?);
    site.apply("ConfigMap", "staff", json!({"data": {"ca.crt": site.authority.pem()}}))?;
    for (name, covered) in [("any", "a.test"), ("many", "*.b.test"), ("open", "c.test")] {
        site.certificate(name, name, &[covered])?;
    }
    site.route_with("HTTPRoute", "exact", json!({"hostnames": ["a.test"], "rules": [rule(prefix("/"), "app")]}))?;
    for url in
        ["https://a.test:8443/", "h2://x.y.b.test:8443/", "https://unknown.test:8443/", "https://127.0.0.1:8443/"]
    {
        let call = || Call::from(url);
        site.shows(reached, &[(call().by(&employee), "app"), (call().by(&stranger), "refused"), (call(), "refused")])?;
    }
    site.shows(
        reached,
        &[
            (Call::from("https://unknown.test:9443/"), "app"),
            (Call::from("https://a.test:8443/").sni("c.test"), "refused"),
        ],
    )?;
    site.shows(certificate, &[("https://unknown.test:9443/", "any"), ("https://c.test:9443/", "open")])
}

#[test]
fn backends_are_shown_the_gateways_certificate() -> Result<()> {
    let site =
        serving(json!({}), merged(plain(), json!({"tls": {"backend": {"clientCertificateRef": {"name": "own"}}}})))?;
    let mut server = site.authority.issue("vault", &["vault.test"])?;
    server.clients = Some(site.authority.pem());
    site.service("vault", Backend::web("vault", Some(&server))?, json!({}))?;
    site.apply("ConfigMap", "ca", json!({"data": {"ca.crt": site.authority.pem()}}))?;
    site.apply("BackendTLSPolicy", "vault", policy("vault", ca("ca", "vault.test")))?;
    site.route("vault", &[rule(prefix("/vault"), "vault")])?;
    site.says("Gateway", "edge", "ResolvedRefs False InvalidClientCertificateRef")?;
    site.shows(reached, &[("http://a.test:8080/vault", "refused")])?;

    site.certificate("own", "gateway", &[])?;
    site.says("Gateway", "edge", "ResolvedRefs True ResolvedRefs")?;
    site.answers(&[("http://a.test:8080/vault", "vault")])
}

#[test]
fn only_trusted_proxies_are_believed_about_the_client() -> Result<()> {
    let claim = "http://a.test:8080/ | x-forwarded-for: 192.0.2.7";
    for (trusted, expected) in [("127.0.0.0/8", "192.0.2.7,127.0.0.1"), ("10.0.0.0/8", "127.0.0.1")] {
        serving(json!({"trustedProxies": [trusted]}), plain())?
            .shows(sent(&["x-forwarded-for"]), &[(claim, expected)])?;
    }

    let (_site, pod) = site(json!({"trustedProxies": ["127.0.0.0/8"], "proxyProtocol": true}), plain())?;
    let (pod, mut answer) = (pod.come_up()?, String::new());
    let mut stream = TcpStream::connect(pod.port("tcp-8080")?)?;
    stream
        .write_all(b"PROXY TCP4 192.0.2.9 192.0.2.1 1234 80\r\nGET / HTTP/1.0\r\nx-forwarded-for: 192.0.2.7\r\n\r\n")?;
    stream.read_to_string(&mut answer)?;
    assert!(answer.contains(r#""x-forwarded-for":"192.0.2.9""#), "{answer}");
    Ok(())
}

#[test]
fn a_client_cannot_choose_its_real_address_behind_a_trusted_proxy() -> Result<()> {
    let site = serving(json!({"trustedProxies": ["127.0.0.0/8"]}), plain())?;
    let has_chosen =
        |reply: &Reply| format!("{} {}", reply.answer(), sent(&["x-real-ip"])(reply).contains("192.0.2.66"));
    site.shows(has_chosen, &[("http://a.test:8080/ | x-real-ip: 192.0.2.66", "app false")])
}

#[test]
fn semicolons_in_a_query_are_kept_and_so_are_double_slashes_if_that_is_asked_for() -> Result<()> {
    let site = serving(json!({"mergeSlashes": false}), plain())?;
    site.shows(
        |reply| decoded(&target(reply)),
        &[
            ("http://a.test:8080/bucket/dir//key", "a.test:8080/bucket/dir//key"),
            ("http://a.test:8080/?a=1;b=2", "a.test:8080/?a=1;b=2"),
        ],
    )
}
