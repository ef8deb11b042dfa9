//! Envoy as troupe runs it, for Gateways and for Ingresses, with a stand-in for the kubelet.

use std::io::{Read, Write};
use std::net::TcpStream;

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{CONTROLLER, Pod, Proxy, Ref, until};

use crate::traffic::TrafficEnv;
use crate::traffic::manifests::{listener, prefix, rule, whole_host};

fn start(managed: Value) -> Result<TrafficEnv> {
    let env = TrafficEnv::with_proxy(Proxy::managed(None))?;
    env.api.patch(&env.at("DataPlane", "edge"), &json!({"spec": {"engine": "Envoy", "managed": managed}}))?;
    env.services(&["app"])?;
    Ok(env)
}

fn engine_of(env: &TrafficEnv, deployment: &str) -> Result<Value> {
    Ok(env.api.get(&env.at("Deployment", deployment))?["spec"]["template"]["spec"]["containers"][0]["name"].take())
}

#[test]
fn a_pod_that_stops_closes_its_connections_between_requests_and_waits_for_the_last() -> Result<()> {
    let env = start(json!({"drainSeconds": 1}))?;
    env.gateway(&[listener("http", "HTTP", 8080, "")])?;
    env.route("app", &[rule(prefix("/"), "app")])?;
    let pod = Pod::start(&env.api, &env.namespace, "edge-proxy")?.wait_until_ready()?;
    let (address, mut answer) = (pod.port("tcp-8080")?, String::new());
    testbed::until_mentions("the route", "app", || {
        Ok(testbed::http().get(format!("http://{address}/")).header("connection", "close").send()?.text()?)
    })?;

    let mut client = TcpStream::connect(address)?;
    client.write_all(b"GET / HTTP/1.1\r\nhost: a.test\r\nx-delay: 4000\r\n\r\n")?;
    pod.pre_stop()?;
    // The kubelet would now end the pod, so the whole answer must have been sent.
    drop(pod);
    client.read_to_string(&mut answer)?;
    assert!(answer.starts_with("HTTP/1.1 200") && answer.contains("connection: close"), "{answer}");
    Ok(())
}

#[test]
fn a_new_gateway_gets_envoy_and_an_existing_one_keeps_its_engine() -> Result<()> {
    let env = start(json!({}))?;
    let class = |annotations: Value| {
        let class = json!({"metadata": {"annotations": annotations}, "spec": {"controllerName": CONTROLLER}});
        env.api.apply(&Ref::new("GatewayClass", "", &env.namespace).manifest(class)).map(drop)
    };
    let gateway = |name| {
        env.apply(
            "Gateway",
            name,
            json!({"spec": {"gatewayClassName": env.namespace, "listeners": [listener("http", "HTTP", 80, "")]}}),
        )
    };
    class(json!({"troupe.dev/managed": "Traefik"}))?;
    gateway("old")?;
    until("the old Gateway's engine", "traefik", || engine_of(&env, "old-proxy"))?;
    let service = testbed::eventually("its Service", || env.api.get(&env.at("Service", "old-proxy")))?;

    class(json!({"troupe.dev/managed": "Traefik", "troupe.dev/new-gateways": "Envoy"}))?;
    testbed::until_mentions("the class", "HTTPRouteRetry", || {
        Ok(env.api.get(&Ref::new("GatewayClass", "", &env.namespace))?.to_string())
    })?;
    gateway("new")?;
    until("the new Gateway's engine", "envoy", || engine_of(&env, "new-proxy"))?;
    assert_eq!(env.api.get(&env.at("Deployment", "old-proxy"))?["metadata"]["generation"], 1);

    for engine in ["Envoy", "Traefik"] {
        class(json!({"troupe.dev/managed": engine}))?;
        until("the old Gateway's engine", engine.to_lowercase(), || engine_of(&env, "old-proxy"))?;
        assert_eq!(env.api.get(&env.at("Service", "old-proxy"))?, service);
    }
    Ok(())
}

#[test]
fn the_ingresses_of_a_class_share_one_proxy_that_starts_with_the_first() -> Result<()> {
    let env = start(json!({}))?;
    env.ingress_class()?;
    until("the finalizer", json!(["troupe.dev/in-use"]), || {
        Ok(env.api.get(&env.at("DataPlane", "edge"))?["metadata"]["finalizers"].take())
    })?;
    assert!(!env.api.exists(&env.at("Secret", "edge-ingress"))?);

    env.ingress("shop", json!({}), whole_host("shop"))?;
    let service = testbed::eventually("the Service", || env.api.get(&env.at("Service", "edge-ingress")))?;
    until("the Ingress's address", service["spec"]["clusterIP"].clone(), || {
        Ok(env.status("Ingress", "shop")?["loadBalancer"]["ingress"][0]["ip"].clone())
    })?;

    // The class's Ingresses can be of any namespace, so who owns a hostname has to be stored.
    until("the record", true, || {
        let maps = env.api.list("ConfigMap", "default")?;
        let is_its_record =
            |map: &&Value| map["metadata"]["annotations"]["troupe.dev/dataplane"] == format!("{}/edge", env.namespace);
        Ok(maps.iter().filter(is_its_record).any(|map| map["data"].to_string().contains("hostname shop")))
    })?;

    env.delete("Ingress", "shop")?;
    env.api.patch(&env.at("DataPlane", "edge"), &json!({"spec": {"managed": {"replicas": 3}}}))?;
    until("the proxy to stay", 3, || {
        Ok(env.api.get(&env.at("Deployment", "edge-ingress"))?["spec"]["replicas"].take())
    })?;
    assert_eq!(env.api.get(&env.at("Service", "edge-ingress"))?["metadata"]["uid"], service["metadata"]["uid"]);
    Ok(())
}
