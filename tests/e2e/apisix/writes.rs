//! troupe writes what has changed, and only what is its own.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::json;
use testbed::{AdminMode, until};

use super::site::{Site, backends, hosts, rule};
use super::{MODES, in_both_modes, legacy_id};
use crate::{launch, own_cluster};

#[test]
fn an_endpoint_change_touches_only_its_upstream() -> Result<()> {
    in_both_modes(|site| {
        site.open()?;
        site.service("other", &["192.0.2.2"])?;
        site.route_with("HTTPRoute", "other", json!([rule("/other", &["other"])]))?;
        site.serve("shop")?;
        site.wait_for_rest()?;
        let (before, id) = (site.admin.writes().len(), site.id("shop_0"));

        for addresses in [&["192.0.2.3", "192.0.2.4"][..], &[], &["192.0.2.1"]] {
            site.service("app", addresses)?;
            until("the nodes", addresses, || Ok(hosts(&site.admin.live("upstreams")[&id])))?;
        }
        site.wait_for_rest()?;
        let writes = site.admin.writes().split_off(before);
        assert!(writes.iter().all(|write| write.touched.iter().all(|list| *list == "upstreams")), "{writes:?}");
        let changed: Vec<_> = writes.into_iter().flat_map(|write| write.changed).collect();
        assert_eq!(changed, vec![format!("upstreams/{id}"); 3]);
        Ok(())
    })
}

#[test]
fn an_upstream_comes_before_its_use_and_goes_after_it() -> Result<()> {
    in_both_modes(|site| {
        site.open()?;
        site.service("canary", &["192.0.2.2"])?;
        site.serve("shop")?;
        site.wait_for_rest()?;
        let canary = legacy_id(&format!("Service_{}_canary_80", site.namespace));
        let (upstream, route) = (format!("upstreams/{canary}"), format!("routes/{}", site.id("shop_0-0")));

        let before = site.admin.writes().len();
        for services in [&["app", "canary"][..], &["app"]] {
            site.route_with("HTTPRoute", "shop", json!([rule("/shop", services)]))?;
            until("the canary", services.len() == 2, || Ok(site.admin.live("upstreams").contains_key(&canary)))?;
            site.wait_for_rest()?;
        }
        let writes = site.admin.writes().into_iter().skip(before).map(|write| [write.changed, write.deleted].concat());
        let steps: Vec<_> = writes.filter(|items| !items.is_empty()).collect();
        let [first, between @ .., last] = &steps[..] else { anyhow::bail!("{steps:?}") };
        assert_eq!([first, last], [&[upstream.as_str()]; 2]);
        // The service repeats its route's plugins.
        let (mut between, service) = (between.concat(), format!("services/{}", site.id("shop_0")));
        between.sort();
        assert_eq!(between, [&route, &route, &service, &service].map(String::as_str));

        site.delete("HTTPRoute", "shop")?;
        until("the upstreams", 0, || Ok(site.admin.live("upstreams").len()))
    })
}

#[test]
fn nothing_is_written_at_rest_or_after_a_restart_but_what_changed_meanwhile() -> Result<()> {
    let cluster = own_cluster()?;
    let mut troupe = launch(&cluster).lead()?;
    let sites = MODES.into_iter().map(|mode| Site::start(&cluster, mode)).collect::<Result<Vec<_>>>()?;
    for site in &sites {
        site.admin.put("global_rules", json!({"id": "prometheus", "plugins": {"prometheus": {}}}));
        site.classes("GatewayProxy")?;
        site.gateway_proxy(
            json!({}),
            json!({"plugins": [{"name": "gzip", "enabled": true}], "pluginMetadata": {"cors": {}}}),
        )?;
        // Standalone gateways give an empty list of nodes back in another form, and etcd ones withhold keys.
        site.service("empty", &[])?;
        site.route_with("HTTPRoute", "shop", json!([rule("/shop", &["app", "empty"])]))?;
        site.route_with("TCPRoute", "db", json!([{"backendRefs": backends(&["app"])}]))?;
        site.wait_for_owners("routes", &["HTTPRoute/shop"])?;
        site.wait_for_owners("stream_routes", &["TCPRoute/db"])?;
        site.wait_for_owners("ssls", &["Gateway/edge"])?;
    }
    sites.iter().try_for_each(Site::wait_for_rest)?;
    let writes = || sites.iter().map(|site| site.admin.writes()).collect::<Vec<_>>();
    let count = |site: &Site, request| site.admin.requests().iter().filter(|seen| seen.starts_with(request)).count();
    let (listing, download) = ("GET /apisix/admin/routes ", "GET /apisix/admin/configs ");
    let (before, listings, downloads) = (writes(), count(&sites[1], listing), count(&sites[0], download));

    until("two full comparisons", true, || Ok(count(&sites[1], listing) >= listings + 2))?;
    assert_eq!(count(&sites[0], download), downloads, "the digest says that nothing has changed");
    troupe.stop()?;
    troupe = launch(&cluster).lead()?;
    sites.iter().try_for_each(Site::wait_for_rest)?;
    assert_eq!(writes(), before);

    // Global rules and metadata have no labels, and a key cannot be read back: only the gateway's stamp can tell.
    troupe.stop()?;
    let certificates =
        |site: &Site| site.admin.live("ssls").into_values().map(|ssl| ssl["key"].to_string()).collect::<BTreeSet<_>>();
    let old: Vec<_> = sites.iter().map(certificates).collect();
    for site in &sites {
        site.gateway_proxy(json!({}), json!({}))?;
        site.certificate("cert", &["secure.example.com", "stream.example.com"])?;
    }
    let _troupe = launch(&cluster).lead()?;
    for (site, old) in sites.iter().zip(old) {
        until("the global rules", ["prometheus"], || {
            Ok(site.admin.live("global_rules").into_keys().collect::<Vec<_>>())
        })?;
        until("the metadata", 0, || Ok(site.admin.live("plugin_metadata").len()))?;
        until("a new key", true, || Ok(certificates(site).is_disjoint(&old)))?;
        assert_eq!(site.violations(), [""; 0]);
    }
    Ok(())
}

#[test]
fn foreign_objects_survive_everything_that_troupe_does() -> Result<()> {
    in_both_modes(|site| {
        let made = rcgen::generate_simple_self_signed(["foreign.example.com".into()])?;
        let nodes = json!([{"host": "192.0.2.9", "port": 80, "weight": 1}]);
        let rival = json!({"k8s/kind": "HTTPRoute", "k8s/name": "theirs", "k8s/controller-name": "example.com/other"});
        let foreign = json!({
            "routes": [{"id": 7, "uri": "/7", "service_id": "s"}, {"id": "rival", "uri": "/r", "upstream_id": "m", "labels": rival}],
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
        site.admin.load(&foreign);
        let lists = || foreign.as_object().into_iter().flatten().map(|(list, _)| (list, site.admin.live(list)));
        let mut before: Vec<_> = lists().collect();

        site.open()?;
        site.route_with("TCPRoute", "db", json!([{"backendRefs": backends(&["app"])}]))?;
        site.serve("shop")?;
        site.wait_for_rest()?;
        // One that arrives while troupe is at work.
        let late = json!({"id": "late", "uri": "/late", "upstream_id": "u"});
        site.admin.put("routes", late.clone());
        before
            .iter_mut()
            .filter(|(list, _)| *list == "routes")
            .for_each(|(_, routes)| _ = routes.insert("late".into(), late.clone()));
        site.serve("new")?;

        site.close()?;
        until("only the foreign objects", before, || Ok(lists().collect::<Vec<_>>()))?;
        let touched = site.admin.writes().into_iter().flat_map(|write| write.deleted);
        let lost: Vec<_> = touched
            .filter(|item| item.split_once('/').is_some_and(|(list, id)| site.admin.live(list).contains_key(id)))
            .collect();
        assert_eq!(lost, [""; 0], "they were gone for a while");
        Ok(())
    })
}

#[test]
fn an_upstream_that_a_foreign_route_uses_is_left_and_blocks_nothing() -> Result<()> {
    super::in_mode(AdminMode::Etcd, |site| {
        site.excuse("is still using it now");
        site.open()?;
        site.serve("shop")?;
        site.admin.put("routes", json!({"id": "borrower", "uri": "/borrower", "upstream_id": site.id("shop_0")}));
        site.delete("HTTPRoute", "shop")?;
        site.serve("new")?;
        site.wait_for_owners("services", &["HTTPRoute/new"])?;
        site.wait_for_rest()?;
        assert!(site.admin.live("upstreams").contains_key(&site.id("shop_0")));
        site.wait_for("DataPlane", "edge", "Ready", "True")
    })
}
