//! This troupe takes over a Traefik that the last release configured.

use anyhow::{Context, Result};
use serde_json::json;
use testbed::{Backend, GatewayEnv, Ref, Traefik, http, until};

use crate::{exclusive_cluster, launch};

/// What release c8016f3 sent for the objects below, with placeholders for the values that differ in each run.
const PUSHED: &str = include_str!("../released/c8016f3/traefik.json");
/// Routes that are edited to a regular expression which troupe refuses, and to one which only Traefik does.
const BROKEN: [(&str, &str); 2] = [("unclosed", "^/shop/("), ("too-many", "^/shop/a{1001}")];

#[test]
fn a_released_configuration_is_taken_over_with_its_last_good_rules_and_no_failed_request() -> Result<()> {
    let (cluster, backend) = (exclusive_cluster()?, Backend::text("app")?);
    let mut env = GatewayEnv::bare(&cluster, Traefik::start()?)?;
    env.namespace = "upgrade".into();
    let namespace = Ref::new("Namespace", "", "upgrade").manifest(json!({}));
    let (service, slice) = (Backend::service("upgrade", "app"), backend.slice("upgrade", "app"));
    for object in [namespace, service, slice, env.data_plane(), env.gateway(), env.route("steady", "app")] {
        env.api.apply(&object)?;
    }
    let mut pushed = PUSHED.replace("@PORT@", &backend.port.to_string());
    for (name, pattern) in BROKEN {
        env.api.apply(&env.route(name, "app"))?;
        let rule = GatewayEnv::rule(json!({"path": {"type": "RegularExpression", "value": pattern}}), "app");
        let edited = env.api.apply(&env.route_with(name, json!({"rules": [rule]})))?;
        pushed = pushed.replace(&format!("@UID {name}@"), edited["metadata"]["uid"].as_str().context("no UID")?);
    }
    http().put(format!("{}/api/providers/rest", env.proxy.admin.url())).body(pushed).send()?.error_for_status()?;
    let paths = ["/steady", "/unclosed", "/too-many"];
    paths.iter().try_for_each(|path| env.proxy.wait_for(path, "app"))?;

    let traffic = paths.map(|path| env.proxy.traffic(path));
    let troupe = launch(&cluster).lead()?;
    until("the proxy to be in sync", 1.0, || troupe.metric("troupe_proxy_in_sync", ""))?;
    for (name, _) in BROKEN {
        env.wait_for("HTTPRoute", name, "PartiallyInvalid", "True UnsupportedValue")?;
        assert!(env.route_status(name)?.to_string().contains("Fall Back: the rules of generation 1"));
    }
    env.serve("new", "app")?;
    for traffic in traffic {
        assert_eq!(traffic.finish()?.1, [""; 0]);
    }
    Ok(())
}
