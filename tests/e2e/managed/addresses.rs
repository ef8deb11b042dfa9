//! The address of a Gateway that has its own proxy.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{Pod, until};

use super::Tenant;
use crate::shared_cluster;

fn asking(addresses: &[&str]) -> Value {
    json!({"addresses": addresses.iter().map(|value| json!({"type": "IPAddress", "value": value})).collect::<Value>()})
}

#[test]
fn a_load_balancers_address_is_reported_only_once_it_is_given() -> Result<()> {
    let (tenant, listeners) =
        (Tenant::new(shared_cluster()?)?, json!([{"name": "http", "protocol": "HTTP", "port": 8080}]));
    tenant.plane("Traefik", json!({}))?;
    tenant.gateway(crate::merged(asking(&["192.0.2.7"]), json!({"listeners": listeners})))?;
    let _pod = Pod::start(&tenant.api, &tenant.namespace, "edge-proxy")?.come_up()?;
    tenant.says("Programmed", "False AddressNotAssigned", "Service has no address")?;
    let spec = tenant.object("Service")?["spec"].take();
    assert_eq!((&spec["loadBalancerIP"], &spec["externalIPs"]), (&"192.0.2.7".into(), &Value::Null));

    for (given, expected) in [("192.0.2.8", "False AddressNotUsable"), ("192.0.2.7", "True Programmed")] {
        let status = json!([{"op": "add", "path": "/status/loadBalancer", "value": {"ingress": [{"ip": given}]}}]);
        tenant.api.patch_status(&tenant.at("Service", "edge-proxy"), &status)?;
        tenant.says("Programmed", expected, "")?;
        assert_eq!(tenant.status()?["addresses"][0]["value"], given);
    }
    Ok(())
}

#[test]
fn a_cluster_ip_is_given_up_only_for_one_that_can_be_had() -> Result<()> {
    let tenant = Tenant::new(shared_cluster()?)?;
    let has = |address: &str| until("the address", address, || Ok(tenant.status()?["addresses"][0]["value"].clone()));
    tenant.plane("Traefik", json!({"service": {"type": "ClusterIP"}}))?;
    tenant.gateway(asking(&["127.96.0.21"]))?;
    has("127.96.0.21")?;
    let uid = tenant.object("Service")?["metadata"]["uid"].take();

    for (spec, kind, expected, mention) in [
        (asking(&["192.0.2.1"]), "Programmed", "False AddressNotUsable", "192.0.2.1"),
        (asking(&["127.96.0.1"]), "Programmed", "False AddressNotUsable", "already allocated"),
        (asking(&["127.96.0.22", "127.96.0.23"]), "Programmed", "False AddressNotUsable", "only one"),
        (
            json!({"addresses": [{"type": "Hostname", "value": "a.test"}]}),
            "Accepted",
            "False UnsupportedAddress",
            "Hostname",
        ),
    ] {
        tenant.gateway(spec)?;
        tenant.says(kind, expected, mention)?;
        assert_eq!(tenant.object("Service")?["metadata"]["uid"], uid);
    }

    // The old Service is slow to go, and the spare holds the new address meanwhile.
    let hold = |finalizers: Value| {
        tenant.api.patch(&tenant.at("Service", "edge-proxy"), &json!({"metadata": {"finalizers": finalizers}}))
    };
    hold(json!(["example.com/slow"]))?;
    tenant.gateway(asking(&["127.96.0.22"]))?;
    until("its deletion", true, || Ok(tenant.object("Service")?["metadata"]["deletionTimestamp"].is_string()))?;
    let spare = format!("{}/services/edge-proxy-next", tenant.namespace);
    let written = || anyhow::Ok(shared_cluster()?.audit()?.iter().filter(|write| write.path.ends_with(&spare)).count());
    let before = written()?;
    tenant.gateway(crate::merged(asking(&["127.96.0.22"]), json!({"infrastructure": {"labels": {"round": "2"}}})))?;
    tenant.has("Deployment", "/metadata/labels/round", "2".into())?;
    assert_eq!(written()?, before);
    hold(Value::Null)?;
    has("127.96.0.22")?;
    until("one Service", 1, || Ok(tenant.api.list("Service", &tenant.namespace)?.len()))
}

#[test]
fn a_gateway_shows_as_many_addresses_as_its_status_can_hold() -> Result<()> {
    let tenant = Tenant::new(shared_cluster()?)?;
    tenant.plane("Traefik", json!({}))?;
    tenant.gateway(json!({}))?;
    tenant.object("Service")?;
    let ingress: Vec<_> = (1..=17).map(|host| json!({"ip": format!("192.0.2.{host}")})).collect();
    let status = json!([{"op": "add", "path": "/status/loadBalancer", "value": {"ingress": ingress}}]);
    tenant.api.patch_status(&tenant.at("Service", "edge-proxy"), &status)?;
    until("the addresses", 16, || Ok(crate::elements(&tenant.status()?["addresses"]).len()))
}
