//! Against a live cluster, the files are laid over it as `kubectl apply` would, and nothing is written.

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use testbed::{GatewayEnv, Relay, Scratch};

use super::{NONE, entries, write};
use crate::{command, exclusive_cluster, launch, merged};

#[test]
fn fields_are_dropped_and_objects_pruned_as_kubectl_would_and_ages_are_kept() -> Result<()> {
    let (cluster, scratch) = (exclusive_cluster()?, Scratch::new()?);
    let (mut troupe, env) = (launch(&cluster).lead()?, GatewayEnv::start(&cluster)?);
    ["app", "next"].into_iter().try_for_each(|name| env.service(name))?;
    let route = |name, path, service| {
        let route =
            env.route_with(name, json!({"rules": [GatewayEnv::rule(json!({"path": {"value": path}}), service)]}));
        merged(route, json!({"metadata": {"labels": {"app": "shop"}}}))
    };
    let with_host = |route| merged(route, json!({"spec": {"hostnames": ["shop.test"]}}));
    cluster.run(
        "kubectl",
        &["apply", "-f", &write(&scratch, "first.json", &[with_host(route("client", "/client", "app"))])?],
    )?;
    env.api.apply(&with_host(route("server", "/server", "app")))?;
    env.api.apply(&route("patched", "/patched", "app"))?;
    env.api.patch(&env.at("HTTPRoute", "patched"), &with_host(json!({})))?;
    env.serve("unlabelled", "app")?;
    troupe.stop()?;

    let relay = Relay::to_cluster(&cluster)?;
    let kubeconfig = cluster.kubeconfig(&cluster.new_operator(), Some(&relay.url()))?;
    let diff = |objects: &[Value], more: &[&str]| {
        let arguments = ["diff", "--namespace=default", "-f", &write(&scratch, "next.json", objects)?];
        let found = entries(&command(&kubeconfig, &[&arguments, more].concat())?)?;
        ensure!(!relay.requests().iter().any(|request| request.is_write()), "it has written");
        Ok(Vec::from_iter(
            found
                .iter()
                .map(|entry| entry.replace(&env.namespace, "").replace(&format!(":{}", env.proxy.web.number), "")),
        ))
    };
    // A field goes if it was applied before, and stays if somebody has set it in another way.
    for name in ["client", "server"] {
        assert_eq!(
            diff(&[env.route(name, "app")], &[])?,
            [format!("change: http://*/{name}/* | 404 → Service /app:80")]
        );
    }
    assert_eq!(diff(&[route("patched", "/patched", "app")], &[])?, NONE);
    assert_eq!(diff(&[route("a-new", "/unlabelled", "next")], &[])?, NONE);

    let kept = [with_host(route("client", "/client", "app")), route("patched", "/patched", "app")];
    assert_eq!(
        diff(&kept, &["--prune", "-l", "app in (shop)"])?,
        ["outage: http://shop.test/server/* | Service /app:80 → 404"]
    );
    assert_eq!(diff(&[env.route("unlabelled", "next")], &["-l", "app=shop"])?, NONE);

    // The API server has filled in the route's defaults, which is no edit.
    let target = json!({"group": "gateway.networking.k8s.io", "kind": "HTTPRoute", "name": "client"});
    let spec = json!({"targetRefs": [target], "clients": {"allow": ["192.0.2.0/24"]}});
    let files = [kept[0].clone(), env.at("RoutePolicy", "office").manifest(json!({"spec": spec}))];
    let printed = command(&kubeconfig, &["diff", "--namespace=default", "-f", &write(&scratch, "next.json", &files)?])?;
    assert!(printed.out.contains("/office is added") && !printed.out.contains("is changed"), "{printed:?}");
    Ok(())
}
