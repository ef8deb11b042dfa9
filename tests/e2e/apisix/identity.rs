//! Ids, names and labels, which are those of the Go controller.

use anyhow::{Context, Result};
use serde_json::{Value, json};
use testbed::{AdminMode, Authority, CONTROLLER, until};

use super::site::{Site, backends, hosts, owner, rule};
use super::{in_both_modes, legacy_id};

/// One object of each kind: the kind, its name, and the names of its service and its route, less the namespace.
const KINDS: [(&str, &str, &str, &str); 6] = [
    ("HTTPRoute", "shop", "shop_0", "shop_0-0"),
    ("GRPCRoute", "rpc", "rpc_0_grpc", "rpc_0-0"),
    ("Ingress", "web", "web_0-0", "web_0-0"),
    ("TCPRoute", "db", "db_0_TCP", "db_0_TCP"),
    ("UDPRoute", "dns", "dns_0_UDP", "dns_0_UDP"),
    ("TLSRoute", "mail", "mail_0_TLS", "mail_0_TLS"),
];

fn list_of(kind: &str) -> &'static str {
    if ["TCPRoute", "UDPRoute", "TLSRoute"].contains(&kind) { "stream_routes" } else { "routes" }
}

fn apply_every_kind(site: &Site) -> Result<()> {
    site.service("second", &["192.0.2.2"])?;
    site.certificate("web", &["ingress.example.com"])?;
    KINDS.into_iter().try_for_each(|(kind, name, ..)| match kind {
        "Ingress" => site.ingress(name, json!([{"hosts": ["ingress.example.com"], "secretName": "web"}])),
        "HTTPRoute" => {
            let mut two_matches = rule("/a", &["app"]);
            two_matches["matches"] = json!([{"path": {"value": "/a"}}, {"path": {"value": "/b"}}]);
            site.route_with(kind, name, json!([rule("/shop", &["app", "second"]), two_matches])).map(drop)
        }
        "GRPCRoute" => {
            let rules = json!([{"matches": [{"method": {"service": "a.Echo"}}], "backendRefs": backends(&["app"])}]);
            site.route_with(kind, name, rules).map(drop)
        }
        _ => site.route_with(kind, name, json!([{"backendRefs": backends(&["app"])}])).map(drop),
    })
}

fn owner_labels(site: &Site, kind: &str, name: &str) -> Value {
    json!({
        "k8s/kind": kind,
        "k8s/namespace": site.namespace,
        "k8s/name": name,
        "k8s/controller-name": CONTROLLER,
        "manager-by": "apisix-ingress-controller",
    })
}

/// An item's labels, without the one that only troupe sets.
fn legacy_labels(item: &Value) -> Result<Value> {
    let mut labels = item["labels"].as_object().cloned().unwrap_or_default();
    labels.remove("troupe.dev/owner").with_context(|| format!("{item} is not marked"))?;
    Ok(labels.into())
}

#[test]
fn every_kind_has_the_ids_names_and_labels_of_the_go_controller() -> Result<()> {
    assert_eq!(["default_httpbin_0", "default_httpbin_0-0"].map(legacy_id), ["57a0729f", "ff8a9d9"]);
    in_both_modes(|site| {
        let namespace = &site.namespace;
        site.open()?;
        apply_every_kind(site)?;
        for (kind, name, service_name, route_name) in
            KINDS.into_iter().chain([("HTTPRoute", "shop", "shop_1", "shop_1-1")])
        {
            let (id, labels) = (site.id(service_name), owner_labels(site, kind, name));
            let route = site.wait_for_item(list_of(kind), &site.id(route_name))?;
            let (service, upstream) = (site.wait_for_item("services", &id)?, site.wait_for_item("upstreams", &id)?);
            assert_eq!([&route["service_id"], &service["upstream_id"]], [&id, &id], "{kind}");
            let names = [route_name, service_name, service_name].map(|name| json!(format!("{namespace}_{name}")));
            assert_eq!([&route, &service, &upstream].map(|item| item["name"].clone()), names);
            assert_eq!([&legacy_labels(&route)?, &legacy_labels(&service)?], [&labels, &labels]);
            assert_eq!(upstream["labels"]["managed-by"], "apisix-ingress-controller");
            assert_eq!(hosts(&upstream), ["192.0.2.1"]);
        }

        let name = format!("Service_{namespace}_second_80");
        let second = site.wait_for_item("upstreams", &legacy_id(&name))?;
        assert_eq!((&second["name"], hosts(&second)), (&json!(name), vec!["192.0.2.2".into()]));
        for (kind, name, part) in
            [("Gateway", "edge", "https_0"), ("Gateway", "edge", "tls_0"), ("Ingress", "web", "0")]
        {
            let ssl = site.wait_for_item("ssls", &legacy_id(&format!("{kind}_{namespace}_{name}_{part}")))?;
            assert_eq!(legacy_labels(&ssl)?, owner_labels(site, kind, name));
        }
        Ok(())
    })
}

/// A route, its service and its upstream, as the Go controller leaves them.
pub fn left_behind(site: &Site, kind: &str, name: &str, service: &str, route: &str) -> Value {
    let (id, labels, version) = (site.id(service), owner_labels(site, kind, name), 1_798_000_000_123_u64);
    let mut item = json!({"id": site.id(route), "service_id": id, "labels": labels});
    if list_of(kind) == "routes" {
        item["uris"] = json!([format!("/{name}")]);
    }
    let nodes = json!([{"host": "192.0.2.99", "port": 8080, "weight": 1}]);
    let mut document = json!({
        list_of(kind): [item],
        "services": [{"id": id, "upstream_id": id, "labels": labels}],
        "upstreams": [{"id": id, "nodes": nodes, "labels": {"managed-by": "apisix-ingress-controller"}}],
    });
    for list in [list_of(kind), "services", "upstreams"] {
        document[format!("{list}_conf_version")] = version.into();
        document[list][0]["modifiedIndex"] = version.into();
    }
    document
}

#[test]
fn a_takeover_keeps_every_id_and_deletes_only_what_has_no_object() -> Result<()> {
    in_both_modes(|site| {
        let others = [("ApisixRoute", "crd", "crd_0", "crd_rule"), ("HTTPRoute", "gone", "gone_0", "gone_0-0")];
        for (kind, name, service, route) in KINDS.into_iter().chain(others) {
            site.admin.load(&left_behind(site, kind, name, service, route));
        }
        let old = Authority::new("old")?.issue("old", &["ingress.example.com"])?;
        let (id, labels) =
            (legacy_id(&format!("Ingress_{}_web_0", site.namespace)), owner_labels(site, "Ingress", "web"));
        let ssl = json!({"id": id, "snis": ["ingress.example.com"], "cert": old.certificate, "key": old.key, "labels": labels});
        site.admin.put("ssls", ssl);
        // Old sidecars wrote the upstream into the service, where it hides the one that is referred to.
        let shop = site.id("shop_0");
        let mut inline = site.wait_for_item("services", &shop)?;
        inline["upstream"] = json!({"nodes": [{"host": "192.0.2.98", "port": 8080, "weight": 1}]});
        site.admin.put("services", inline);

        // As in a real takeover, the objects are there before troupe has the proxy.
        apply_every_kind(site)?;
        site.native_route("crd", &[super::site::native_rule("rule", json!({}))])?;
        site.classes("DataPlane")?;
        site.wait_for("Gateway", "edge", "Accepted", "False")?;
        site.data_plane(&[site.admin.url()])?;
        site.wait_for("DataPlane", "edge", "Ready", "True")?;
        site.wait_for_rest()?;

        let mut deleted: Vec<_> = site.admin.writes().into_iter().flat_map(|write| write.deleted).collect();
        deleted.sort();
        let gone = [("routes", "gone_0-0"), ("services", "gone_0"), ("upstreams", "gone_0")];
        assert_eq!(deleted, gone.map(|(list, name)| format!("{list}/{}", site.id(name))));
        assert_eq!(hosts(&site.admin.live("upstreams")[&site.id("crd_0")]), ["192.0.2.1"]);
        assert_eq!(site.admin.live("services")[&shop]["upstream"], Value::Null);
        assert_ne!(site.admin.live("ssls")[&id]["key"], old.key);
        for (kind, _, service, _) in KINDS {
            assert_eq!(hosts(&site.admin.live("upstreams")[&site.id(service)]), ["192.0.2.1"], "{kind}");
        }
        if site.admin.mode == AdminMode::Standalone {
            assert!(site.admin.document()?["routes_conf_version"].as_u64() > Some(1_798_000_000_123));
        }
        Ok(())
    })
}

/// The Go controller's routes have no hosts or plugins, and its sidecar reads only what hangs from a service.
#[test]
fn the_go_controller_can_read_every_item_and_its_routes_are_safe_on_troupes_services() -> Result<()> {
    in_both_modes(|site| {
        site.open()?;
        apply_every_kind(site)?;
        let redirect = json!({"type": "RequestRedirect", "requestRedirect": {"scheme": "https"}});
        site.route_with(
            "HTTPRoute",
            "moved",
            json!([{"matches": [{"path": {"value": "/moved"}}], "filters": [redirect]}]),
        )?;
        site.patch("HTTPRoute", "moved", json!({"hostnames": ["moved.example.com"]}))?;
        let mut listeners = site.api.get(&site.at("Gateway", "edge"))?["spec"]["listeners"].take();
        let isolated = json!({"name": "own", "protocol": "HTTP", "port": 80, "hostname": "own.example.com"});
        listeners.as_array_mut().context("no listeners")?.push(isolated);
        site.patch("Gateway", "edge", json!({"listeners": listeners}))?;
        site.wait_for_field("services", &site.id("moved_0"), "/hosts", json!(["moved.example.com"]))?;
        until("a route of the Gateway's", true, || {
            Ok(site.admin.live("routes").values().any(|route| owner(route).as_deref() == Some("Gateway/edge")))
        })?;
        site.wait_for_rest()?;

        let [services, upstreams] = ["services", "upstreams"].map(|list| site.admin.live(list));
        assert!(services[&site.id("moved_0")]["plugins"]["redirect"].is_object());
        for route in ["routes", "stream_routes"].into_iter().flat_map(|list| site.admin.live(list).into_values()) {
            let service = route["service_id"].as_str().and_then(|id| services.get(id));
            assert!(route["name"].is_string() && service.is_some(), "{route}");
        }
        assert!(services.iter().all(|(id, service)| service["upstream_id"] == **id && upstreams.contains_key(id)));
        let further = upstreams.iter().filter(|(id, _)| !services.contains_key(*id));
        let further: Vec<_> = further.map(|(_, upstream)| &upstream["labels"]["__ADC_UPSTREAM_SERVICE_ID"]).collect();
        assert_eq!(further, [&json!(site.id("shop_0"))]);
        Ok(())
    })
}

#[test]
fn of_two_objects_with_one_id_the_younger_gets_another() -> Result<()> {
    in_both_modes(|site| {
        let foreign =
            json!({"id": site.id("taken_0-0"), "uri": "/foreign", "upstream": {"nodes": {"192.0.2.9:80": 1}}});
        site.admin.put("routes", foreign.clone());
        site.open()?;
        // These two names have one CRC. The older is the later in the alphabet, so that only age can decide.
        assert_eq!(site.id("plumless_0-0"), site.id("buckeroo_0-0"));
        let created = site.route("plumless")?["metadata"]["creationTimestamp"].take();
        let created: jiff::Timestamp = serde_json::from_value(created)?;
        until("a later second", true, || Ok(jiff::Timestamp::now().as_second() > created.as_second()))?;
        site.route("buckeroo")?;
        site.route("taken")?;
        site.ingress("plumless", json!([]))?;
        site.route_with("GRPCRoute", "plumless", json!([{"backendRefs": backends(&["app"])}]))?;

        let younger = ["GRPCRoute/plumless", "HTTPRoute/buckeroo", "HTTPRoute/taken", "Ingress/plumless"];
        site.wait_for_owners("routes", &[&younger[..], &["HTTPRoute/plumless"]].concat())?;
        site.wait_for_rest()?;
        let (routes, services) = (site.admin.live("routes"), site.admin.live("services"));
        assert_eq!(routes[&site.id("taken_0-0")], foreign);
        assert_eq!(owner(&routes[&site.id("plumless_0-0")]).as_deref(), Some("HTTPRoute/plumless"));
        assert_eq!(owner(&services[&site.id("plumless_0")]).as_deref(), Some("HTTPRoute/plumless"));
        for name in younger {
            let (id, route) = routes.iter().find(|(_, route)| owner(route).as_deref() == Some(name)).context(name)?;
            assert!(id.len() == 32 && id.chars().all(|digit| digit.is_ascii_hexdigit()), "{name} has {id}");
            let service = &services[route["service_id"].as_str().context("no service")?];
            assert_eq!(owner(service).as_deref(), Some(name));
        }
        Ok(())
    })
}

#[test]
fn a_long_name_is_cut_and_its_id_comes_from_the_whole() -> Result<()> {
    in_both_modes(|site| {
        site.open()?;
        for name in ["a", "b"].map(|end| "n".repeat(252) + end) {
            site.route_with("HTTPRoute", &name, json!([rule("/long", &["app"])]))?;
            let route = site.wait_for_item("routes", &site.id(&format!("{name}_0-0")))?;
            assert_eq!(route["name"], format!("{}_{name}", site.namespace)[..256]);
            assert_eq!(route["labels"]["k8s/name"], name);
        }
        Ok(())
    })
}
