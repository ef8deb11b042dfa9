//! A GatewayClass's finalizer and features, and route kinds in older versions.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{
    CONTROLLER, GatewayCrds, GatewayEnv, PooledCluster, Ref, Traefik, condition, stand_in_crd, until, until_mentions,
};

use crate::{binary, crd, launch, shared_cluster};

#[test]
fn a_class_stays_while_a_gateway_uses_it_and_lists_its_engines_features() -> Result<()> {
    let env = GatewayEnv::bare(shared_cluster()?, Traefik::start()?)?;
    let (api, class) = (&env.api, Ref::new("GatewayClass", "", &env.namespace));
    api.apply(&env.data_plane())?;
    let has = |feature: &str| -> Result<bool> {
        let features = api.get(&class)?["status"]["supportedFeatures"].clone();
        Ok(features.as_array().is_some_and(|all| all.contains(&json!({"name": feature}))))
    };
    let features = || Ok([has("HTTPRoute")?, has("TLSRoute")?, has("HTTPRoute308RedirectStatusCode")?]);
    api.create(&class.manifest(json!({"spec": {"controllerName": CONTROLLER}})))?;
    until("what both engines share", [true, false, false], features)?;
    let parameters = json!({"group": "troupe.dev", "kind": "DataPlane", "namespace": env.namespace, "name": "edge"});
    api.patch(&class, &json!({"spec": {"parametersRef": parameters}}))?;
    until("Traefik's", [true, true, false], features)?;

    let mut gateway = env.gateway();
    gateway["spec"]["gatewayClassName"] = env.namespace.clone().into();
    api.apply(&gateway)?;
    until("the finalizer", json!(["apisix.apache.org/gc-protection"]), || {
        Ok(api.get(&class)?["metadata"]["finalizers"].clone())
    })?;
    api.delete(&class)?;
    until_mentions("the Event", "DeletionBlocked", || Ok(api.events("default", &env.namespace)?.concat()))?;
    env.service("app")?;
    env.serve("still", "app")?;
    api.delete(&Ref::of(&gateway))?;
    until("the class to go", false, || api.exists(&class))
}

#[test]
fn the_examples_are_valid() -> Result<()> {
    for example in ["hello", "managed", "apisix", "plugins", "apisix-kinds"] {
        let file = format!("{}/deploy/examples/{example}.yaml", env!("CARGO_MANIFEST_DIR"));
        shared_cluster()?.run("kubectl", &["apply", "--server-side", "--dry-run=server", "--filename", &file])?;
    }
    Ok(())
}

#[test]
fn a_stream_route_is_served_in_whichever_version_is_installed() -> Result<()> {
    const GROUP: &str = "gateway.networking.k8s.io";
    let cluster = PooledCluster::for_troupe(binary(), GatewayCrds::StandIns)?;
    let (api, name) = (&cluster.api, crd("tcproutes.gateway.networking.k8s.io"));
    if api.exists(&name)? {
        api.delete(&name)?;
        until("the CRD to go", false, || api.exists(&name))?;
    }
    cluster.install_crds(&[stand_in_crd(GROUP, "v1alpha2", "TCPRoute")])?;
    let (env, _troupe) = (GatewayEnv::start(&cluster)?, launch(&cluster).lead()?);
    env.service("app")?;
    api.patch(
        &env.at("Gateway", "edge"),
        &json!({"spec": {"listeners": [{"name": "tcp", "protocol": "TCP", "port": env.proxy.web.number}]}}),
    )?;
    let serve = |version: &str, service: &str| {
        let route = env.at(&format!("{GROUP}/{version}/TCPRoute"), service);
        api.create(&route.manifest(json!({"spec": {"parentRefs": [{"name": "edge"}], "rules": [{"backendRefs": [{"name": "app", "port": 80}]}]}})))?;
        until("its status", "True Accepted", || Ok(condition(&api.get(&route)?["status"]["parents"][0], "Accepted")))
    };
    serve("v1alpha2", "old")?;
    env.proxy.wait_for("/", "app")?;

    // Gateway API is upgraded under a running troupe, and the old version is no longer served.
    let mut versions: Vec<Value> = ["v1alpha2", "v1"]
        .map(|version| stand_in_crd(GROUP, version, "TCPRoute")["spec"]["versions"][0].clone())
        .into();
    (versions[0]["served"], versions[0]["storage"]) = (false.into(), false.into());
    let traffic = env.proxy.traffic("/");
    api.patch(&name, &json!({"spec": {"versions": versions}}))?;
    testbed::eventually("the new version", || api.list(&format!("{GROUP}/v1/TCPRoute"), &env.namespace))?;
    serve("v1", "new")?;
    assert_eq!(traffic.finish()?.1, [""; 0]);
    Ok(())
}
