//! The address of a Gateway that has a managed proxy.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{Pod, until};

use super::ManagedEnv;
use crate::shared_cluster;

fn with_addresses(addresses: &[&str]) -> Value {
    json!({"addresses": addresses.iter().map(|value| json!({"type": "IPAddress", "value": value})).collect::<Value>()})
}

#[test]
fn a_load_balancers_address_is_reported_only_once_it_is_assigned() -> Result<()> {
    let (env, listeners) =
        (ManagedEnv::new(shared_cluster()?)?, json!([{"name": "http", "protocol": "HTTP", "port": 8080}]));
    env.apply_data_plane("Traefik", json!({}))?;
    env.gateway(crate::merged(with_addresses(&["192.0.2.7"]), json!({"listeners": listeners})))?;
    let _pod = Pod::start(&env.api, &env.namespace, "edge-proxy")?.wait_until_ready()?;
    env.wait_for_condition("Programmed", "False AddressNotAssigned", "Service has no address")?;
    let spec = env.object("Service")?["spec"].take();
    assert_eq!((&spec["loadBalancerIP"], &spec["externalIPs"]), (&"192.0.2.7".into(), &Value::Null));

    for (assigned, expected) in [("192.0.2.8", "False AddressNotUsable"), ("192.0.2.7", "True Programmed")] {
        let status = json!([{"op": "add", "path": "/status/loadBalancer", "value": {"ingress": [{"ip": assigned}]}}]);
        env.api.patch_status(&env.at("Service", "edge-proxy"), &status)?;
        env.wait_for_condition("Programmed", expected, "")?;
        assert_eq!(env.status()?["addresses"][0]["value"], assigned);
    }
    Ok(())
}

#[test]
fn a_cluster_ip_is_released_only_once_the_new_one_is_allocated() -> Result<()> {
    let env = ManagedEnv::new(shared_cluster()?)?;
    let wait_for_address =
        |address: &str| until("the address", address, || Ok(env.status()?["addresses"][0]["value"].clone()));
    env.apply_data_plane("Traefik", json!({"service": {"type": "ClusterIP"}}))?;
    env.gateway(with_addresses(&["127.96.0.21"]))?;
    wait_for_address("127.96.0.21")?;
    let uid = env.object("Service")?["metadata"]["uid"].take();

    for (spec, kind, expected, mention) in [
        (with_addresses(&["192.0.2.1"]), "Programmed", "False AddressNotUsable", "192.0.2.1"),
        (with_addresses(&["127.96.0.1"]), "Programmed", "False AddressNotUsable", "already allocated"),
        (with_addresses(&["127.96.0.22", "127.96.0.23"]), "Programmed", "False AddressNotUsable", "only one"),
        (
            json!({"addresses": [{"type": "Hostname", "value": "a.test"}]}),
            "Accepted",
            "False UnsupportedAddress",
            "Hostname",
        ),
    ] {
        env.gateway(spec)?;
        env.wait_for_condition(kind, expected, mention)?;
        assert_eq!(env.object("Service")?["metadata"]["uid"], uid);
    }

    // A finalizer delays the old Service's deletion, while the replacement Service reserves the new address.
    let hold = |finalizers: Value| {
        env.api.patch(&env.at("Service", "edge-proxy"), &json!({"metadata": {"finalizers": finalizers}}))
    };
    hold(json!(["example.com/slow"]))?;
    env.gateway(with_addresses(&["127.96.0.22"]))?;
    until("its deletion", true, || Ok(env.object("Service")?["metadata"]["deletionTimestamp"].is_string()))?;
    let replacement = format!("{}/services/edge-proxy-next", env.namespace);
    let written =
        || anyhow::Ok(shared_cluster()?.audit()?.iter().filter(|write| write.path.ends_with(&replacement)).count());
    let before = written()?;
    env.gateway(crate::merged(
        with_addresses(&["127.96.0.22"]),
        json!({"infrastructure": {"labels": {"round": "2"}}}),
    ))?;
    env.wait_for_field("Deployment", "/metadata/labels/round", "2".into())?;
    assert_eq!(written()?, before);
    hold(Value::Null)?;
    wait_for_address("127.96.0.22")?;
    until("one Service", 1, || Ok(env.api.list("Service", &env.namespace)?.len()))
}

#[test]
fn a_gateway_lists_as_many_addresses_as_its_status_can_hold() -> Result<()> {
    let env = ManagedEnv::new(shared_cluster()?)?;
    env.apply_data_plane("Traefik", json!({}))?;
    env.gateway(json!({}))?;
    env.object("Service")?;
    let ingress: Vec<_> = (1..=17).map(|host| json!({"ip": format!("192.0.2.{host}")})).collect();
    let status = json!([{"op": "add", "path": "/status/loadBalancer", "value": {"ingress": ingress}}]);
    env.api.patch_status(&env.at("Service", "edge-proxy"), &status)?;
    until("the addresses", 16, || Ok(crate::elements(&env.status()?["addresses"]).len()))
}
