//! The `gateway` and `guard` modules under the fault harness.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{Backend, FaultEnv, FaultGroup, Ref, Scenario};

use crate::{binary, configure, crd, exclusive_cluster, guard, singleton};

#[test]
fn the_gateway_module_survives_crashes() -> Result<()> {
    run_gateway_scenario(FaultGroup::Crashes)
}

#[test]
fn the_gateway_module_survives_bad_connections() -> Result<()> {
    run_gateway_scenario(FaultGroup::BadConnections)
}

#[test]
fn the_gateway_module_survives_outages() -> Result<()> {
    run_gateway_scenario(FaultGroup::Outages)
}

fn run_gateway_scenario(group: FaultGroup) -> Result<()> {
    let (blue, green) = (Backend::text("blue")?, Backend::text("green")?);
    Scenario::new(binary(), &["DataPlane", "Gateway", "HTTPRoute", "Service", "EndpointSlice"])
        .args(&["--modules=gateway"])
        .step(|env| apply(env, &[env.data_plane(), env.gateway(), env.route("shop", "app"), env.route("old", "app")]))
        .step(|env| apply(env, &[Backend::service(&env.namespace, "app"), blue.slice(&env.namespace, "app")]))
        .step(|env| {
            env.api.delete(&env.at("HTTPRoute", "shop"))?;
            env.api.apply(&env.route_with("shop", json!({"hostnames": ["shop.example.com"]})))
        })
        .step(|env| apply(env, &[green.slice(&env.namespace, "app"), env.route("new", "app")]))
        .step(|env| env.api.delete(&env.at("HTTPRoute", "old")))
        .only(group)
        .survives_faults(&exclusive_cluster()?)
}

#[test]
fn xds_survives_crashes() -> Result<()> {
    run_xds_scenario(FaultGroup::Crashes)
}

#[test]
fn xds_survives_bad_connections() -> Result<()> {
    run_xds_scenario(FaultGroup::BadConnections)
}

#[test]
fn xds_survives_outages() -> Result<()> {
    run_xds_scenario(FaultGroup::Outages)
}

fn run_xds_scenario(group: FaultGroup) -> Result<()> {
    let (blue, green) = (Backend::text("blue")?, Backend::text("green")?);
    let service = |env: &FaultEnv, name| [Backend::service(&env.namespace, name), blue.slice(&env.namespace, name)];
    Scenario::new(binary(), &["DataPlane", "Gateway", "HTTPRoute", "Service", "EndpointSlice"])
        .args(&["--modules=gateway"])
        .on_envoy()
        .step(|env| {
            apply(
                env,
                &[&service(env, "old")[..], &[env.data_plane(), env.gateway(), env.route("shop", "old")]].concat(),
            )
        })
        .step(|env| apply(env, &[&service(env, "new")[..], &[env.route("shop", "new")]].concat()))
        .step(|env| {
            let rejected = env.route_with("rejected", json!({"rules": [crate::envoy::rejected_rule("new")]}));
            apply(env, &[rejected, green.slice(&env.namespace, "new")])
        })
        .only(group)
        .survives_faults(&exclusive_cluster()?)
}

fn apply(env: &FaultEnv, objects: &[Value]) -> Result<()> {
    objects.iter().try_for_each(|object| env.api.apply(object).map(drop))
}

#[test]
fn the_guard_module_survives_faults() -> Result<()> {
    let cluster = exclusive_cluster()?;
    let (widgets, gadgets) = (&guard::foreign_crd(&cluster, "Widget")?, &guard::foreign_crd(&cluster, "Gadget")?);
    let conversion = json!({"service": "convert", "ca": "OLM"});
    let listed = [
        json!({"name": widgets, "namespace": "default", "conversion": conversion}),
        json!({"name": gadgets, "namespace": "default"}),
    ];
    guard::grant(&cluster, &listed)?;
    let (first, second) = (guard::new_ca()?, guard::new_ca()?);
    let set_ca = |env: &FaultEnv, ca: &str| {
        env.api.apply(&Ref::new("Secret", "default", "convert-cert").manifest(json!({"data": {"olmCAKey": ca}})))
    };
    let kinds = ["ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"];

    Scenario::new(binary(), &[])
        .args(&["--modules=guard"])
        .with_extra_state(
            |env| {
                env.api
                    .patch(&crd(widgets), &json!({"spec": {"conversion": {"strategy": "None", "webhook": null}}}))?;
                env.api.delete(&Ref::new("OperatorConfig", "default", ""))?;
                set_ca(env, &first)?;
                kinds.iter().try_for_each(|kind| env.api.delete(&Ref::new(kind, "", "")))
            },
            |env| {
                let mut objects = vec![env.api.get(&crd(widgets))?, env.api.get(&singleton("default"))?];
                for kind in kinds {
                    objects.extend(env.api.list(kind, "")?);
                }
                // The generation counts repairs, and a fault may merge two of them.
                objects.iter_mut().for_each(|object| object["metadata"]["generation"] = 0.into());
                Ok(objects)
            },
        )
        .step(|_| configure(&cluster, json!({"guard": {"crds": listed}})))
        .step(|env| set_ca(env, &second))
        .step(|_| configure(&cluster, json!({"guard": {"crds": [listed[0]]}})))
        .survives_faults(&cluster)
}
