//! troupe writes only the APISIX items that have changed, and never a foreign one.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::json;
use testbed::{AdminMode, until};

use super::env::{ApisixEnv, backends, hosts, rule};
use super::{MODES, in_both_modes, legacy_id};
use crate::{exclusive_cluster, launch};

#[test]
fn an_endpoint_change_touches_only_its_upstream() -> Result<()> {
    in_both_modes(|env| {
        env.attach_proxy()?;
        env.service("other", &["192.0.2.2"])?;
        env.route_with("HTTPRoute", "other", json!([rule("/other", &["other"])]))?;
        env.serve("shop")?;
        env.wait_until_idle()?;
        let (before, id) = (env.admin.writes().len(), env.id("shop_0"));

        for addresses in [&["192.0.2.3", "192.0.2.4"][..], &[], &["192.0.2.1"]] {
            env.service("app", addresses)?;
            until("the nodes", addresses, || Ok(hosts(&env.admin.live("upstreams")[&id])))?;
        }
        env.wait_until_idle()?;
        let writes = env.admin.writes().split_off(before);
        assert!(writes.iter().all(|write| write.touched.iter().all(|list| *list == "upstreams")), "{writes:?}");
        let changed: Vec<_> = writes.into_iter().flat_map(|write| write.changed).collect();
        assert_eq!(changed, vec![format!("upstreams/{id}"); 3]);
        Ok(())
    })
}

#[test]
fn an_upstream_comes_before_its_use_and_goes_after_it() -> Result<()> {
    in_both_modes(|env| {
        env.attach_proxy()?;
        env.service("canary", &["192.0.2.2"])?;
        env.serve("shop")?;
        env.wait_until_idle()?;
        let canary = legacy_id(&format!("Service_{}_canary_80", env.namespace));
        let (upstream, route) = (format!("upstreams/{canary}"), format!("routes/{}", env.id("shop_0-0")));

        let before = env.admin.writes().len();
        for services in [&["app", "canary"][..], &["app"]] {
            env.route_with("HTTPRoute", "shop", json!([rule("/shop", services)]))?;
            until("the canary", services.len() == 2, || Ok(env.admin.live("upstreams").contains_key(&canary)))?;
            env.wait_until_idle()?;
        }
        let writes = env.admin.writes().into_iter().skip(before).map(|write| [write.changed, write.deleted].concat());
        let steps: Vec<_> = writes.filter(|items| !items.is_empty()).collect();
        let [first, between @ .., last] = &steps[..] else { anyhow::bail!("{steps:?}") };
        assert_eq!([first, last], [&[upstream.as_str()]; 2]);
        // The service is written with the route, because it holds a copy of the route's plugins.
        let (mut between, service) = (between.concat(), format!("services/{}", env.id("shop_0")));
        between.sort();
        assert_eq!(between, [&route, &route, &service, &service].map(String::as_str));

        env.delete("HTTPRoute", "shop")?;
        until("the upstreams", 0, || Ok(env.admin.live("upstreams").len()))
    })
}

#[test]
fn nothing_is_written_when_idle_or_after_a_restart_but_what_changed_meanwhile() -> Result<()> {
    let cluster = exclusive_cluster()?;
    let mut troupe = launch(&cluster).lead()?;
    let envs = MODES.into_iter().map(|mode| ApisixEnv::start(&cluster, mode)).collect::<Result<Vec<_>>>()?;
    for env in &envs {
        env.admin.put("global_rules", json!({"id": "prometheus", "plugins": {"prometheus": {}}}));
        env.classes("GatewayProxy")?;
        env.gateway_proxy(
            json!({}),
            json!({"plugins": [{"name": "gzip", "enabled": true}], "pluginMetadata": {"cors": {}}}),
        )?;
        // Two things read back differently: an empty list of nodes in standalone mode, and private keys in etcd mode.
        env.service("empty", &[])?;
        env.route_with("HTTPRoute", "shop", json!([rule("/shop", &["app", "empty"])]))?;
        env.route_with("TCPRoute", "db", json!([{"backendRefs": backends(&["app"])}]))?;
        env.wait_for_owners("routes", &["HTTPRoute/shop"])?;
        env.wait_for_owners("stream_routes", &["TCPRoute/db"])?;
        env.wait_for_owners("ssls", &["Gateway/edge"])?;
    }
    envs.iter().try_for_each(ApisixEnv::wait_until_idle)?;
    let writes = || envs.iter().map(|env| env.admin.writes()).collect::<Vec<_>>();
    let count = |env: &ApisixEnv, request| env.admin.requests().iter().filter(|seen| seen.starts_with(request)).count();
    let (listing, download) = ("GET /apisix/admin/routes ", "GET /apisix/admin/configs ");
    let (before, listings, downloads) = (writes(), count(&envs[1], listing), count(&envs[0], download));

    until("two full comparisons", true, || Ok(count(&envs[1], listing) >= listings + 2))?;
    assert_eq!(count(&envs[0], download), downloads, "the digest says that nothing has changed");
    troupe.stop()?;
    troupe = launch(&cluster).lead()?;
    envs.iter().try_for_each(ApisixEnv::wait_until_idle)?;
    assert_eq!(writes(), before);

    // Global rules and plugin metadata have no labels, and private keys cannot be read back. After a restart, troupe
    // can detect changes to them only from `troupe-stamp`.
    troupe.stop()?;
    let certificates = |env: &ApisixEnv| {
        env.admin.live("ssls").into_values().map(|ssl| ssl["key"].to_string()).collect::<BTreeSet<_>>()
    };
    let old: Vec<_> = envs.iter().map(certificates).collect();
    for env in &envs {
        env.gateway_proxy(json!({}), json!({}))?;
        env.certificate("cert", &["secure.example.com", "stream.example.com"])?;
    }
    let _troupe = launch(&cluster).lead()?;
    for (env, old) in envs.iter().zip(old) {
        until("the global rules", ["prometheus"], || {
            Ok(env.admin.live("global_rules").into_keys().collect::<Vec<_>>())
        })?;
        until("the metadata", 0, || Ok(env.admin.live("plugin_metadata").len()))?;
        until("a new key", true, || Ok(certificates(env).is_disjoint(&old)))?;
        assert_eq!(env.violations(), [""; 0]);
    }
    Ok(())
}

#[test]
fn foreign_objects_survive_everything_that_troupe_does() -> Result<()> {
    in_both_modes(|env| {
        let made = rcgen::generate_simple_self_signed(["foreign.example.com".into()])?;
        let nodes = json!([{"host": "192.0.2.9", "port": 80, "weight": 1}]);
        let foreign_labels =
            json!({"k8s/kind": "HTTPRoute", "k8s/name": "third-party", "k8s/controller-name": "example.com/other"});
        let foreign = json!({
            "routes": [{"id": 7, "uri": "/7", "service_id": "s"}, {"id": "second", "uri": "/r", "upstream_id": "m", "labels": foreign_labels}],
            "services": [{"id": "s", "upstream_id": "u"}],
            "upstreams": [{"id": "m", "nodes": nodes, "labels": {"managed-by": "apisix-ingress-controller"}}, {"id": "u", "nodes": []}],
            "ssls": [{"id": "c", "sni": "foreign.example.com", "cert": made.cert.pem(), "key": made.signing_key.serialize_pem()}],
            "stream_routes": [{"id": "t", "server_port": 9300, "upstream_id": "u"}],
            "consumers": [{"username": "jack", "group_id": "g"}, {"id": "jack/credentials/k", "plugins": {"key-auth": {"key": "k"}}}],
            "consumer_groups": [{"id": "g", "plugins": {}}],
            "global_rules": [{"id": "gzip", "plugins": {"gzip": {}}}],
            "plugin_configs": [{"id": "p", "plugins": {}}],
            "plugin_metadata": [{"id": "cors"}],
            "protos": [{"id": "p", "content": "syntax = \"proto3\";"}],
        });
        env.admin.load(&foreign);
        let lists = || foreign.as_object().into_iter().flatten().map(|(list, _)| (list, env.admin.live(list)));
        let mut before: Vec<_> = lists().collect();

        env.attach_proxy()?;
        env.route_with("TCPRoute", "db", json!([{"backendRefs": backends(&["app"])}]))?;
        env.serve("shop")?;
        env.wait_until_idle()?;
        // A foreign route that is added while troupe runs must survive too.
        let late = json!({"id": "late", "uri": "/late", "upstream_id": "u"});
        env.admin.put("routes", late.clone());
        before
            .iter_mut()
            .filter(|(list, _)| *list == "routes")
            .for_each(|(_, routes)| _ = routes.insert("late".into(), late.clone()));
        env.serve("new")?;

        env.detach_proxy()?;
        until("only the foreign objects", before, || Ok(lists().collect::<Vec<_>>()))?;
        let touched = env.admin.writes().into_iter().flat_map(|write| write.deleted);
        let lost: Vec<_> = touched
            .filter(|item| item.split_once('/').is_some_and(|(list, id)| env.admin.live(list).contains_key(id)))
            .collect();
        assert_eq!(lost, [""; 0], "they were gone for a while");
        Ok(())
    })
}

#[test]
fn an_upstream_that_a_foreign_route_uses_is_left_and_blocks_nothing() -> Result<()> {
    super::in_mode(AdminMode::Etcd, |env| {
        env.allow_violation("is still using it now");
        env.attach_proxy()?;
        env.serve("shop")?;
        env.admin.put("routes", json!({"id": "borrower", "uri": "/borrower", "upstream_id": env.id("shop_0")}));
        env.delete("HTTPRoute", "shop")?;
        env.serve("new")?;
        env.wait_for_owners("services", &["HTTPRoute/new"])?;
        env.wait_until_idle()?;
        assert!(env.admin.live("upstreams").contains_key(&env.id("shop_0")));
        env.wait_for("DataPlane", "edge", "Ready", "True")
    })
}
