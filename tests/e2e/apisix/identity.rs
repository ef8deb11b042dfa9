//! APISIX items have the ids, names and labels that the Go controller gives them.

use anyhow::{Context, Result};
use serde_json::{Value, json};
use testbed::{AdminMode, Authority, CONTROLLER, until};

use super::env::{ApisixEnv, backends, hosts, owner, rule};
use super::{in_both_modes, legacy_id};

/// For each kind: an object's name, and the names of its APISIX service and route without the namespace prefix.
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

fn apply_every_kind(env: &ApisixEnv) -> Result<()> {
    env.service("second", &["192.0.2.2"])?;
    env.certificate("web", &["ingress.example.com"])?;
    KINDS.into_iter().try_for_each(|(kind, name, ..)| match kind {
        "Ingress" => env.ingress(name, json!([{"hosts": ["ingress.example.com"], "secretName": "web"}])),
        "HTTPRoute" => {
            let mut two_matches = rule("/a", &["app"]);
            two_matches["matches"] = json!([{"path": {"value": "/a"}}, {"path": {"value": "/b"}}]);
            env.route_with(kind, name, json!([rule("/shop", &["app", "second"]), two_matches])).map(drop)
        }
        "GRPCRoute" => {
            let rules = json!([{"matches": [{"method": {"service": "a.Echo"}}], "backendRefs": backends(&["app"])}]);
            env.route_with(kind, name, rules).map(drop)
        }
        _ => env.route_with(kind, name, json!([{"backendRefs": backends(&["app"])}])).map(drop),
    })
}

fn owner_labels(env: &ApisixEnv, kind: &str, name: &str) -> Value {
    json!({
        "k8s/kind": kind,
        "k8s/namespace": env.namespace,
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
    in_both_modes(|env| {
        let namespace = &env.namespace;
        env.attach_proxy()?;
        apply_every_kind(env)?;
        for (kind, name, service_name, route_name) in
            KINDS.into_iter().chain([("HTTPRoute", "shop", "shop_1", "shop_1-1")])
        {
            let (id, labels) = (env.id(service_name), owner_labels(env, kind, name));
            let route = env.wait_for_item(list_of(kind), &env.id(route_name))?;
            let (service, upstream) = (env.wait_for_item("services", &id)?, env.wait_for_item("upstreams", &id)?);
            assert_eq!([&route["service_id"], &service["upstream_id"]], [&id, &id], "{kind}");
            let names = [route_name, service_name, service_name].map(|name| json!(format!("{namespace}_{name}")));
            assert_eq!([&route, &service, &upstream].map(|item| item["name"].clone()), names);
            assert_eq!([&legacy_labels(&route)?, &legacy_labels(&service)?], [&labels, &labels]);
            assert_eq!(upstream["labels"]["managed-by"], "apisix-ingress-controller");
            assert_eq!(hosts(&upstream), ["192.0.2.1"]);
        }

        let name = format!("Service_{namespace}_second_80");
        let second = env.wait_for_item("upstreams", &legacy_id(&name))?;
        assert_eq!((&second["name"], hosts(&second)), (&json!(name), vec!["192.0.2.2".into()]));
        for (kind, name, part) in
            [("Gateway", "edge", "https_0"), ("Gateway", "edge", "tls_0"), ("Ingress", "web", "0")]
        {
            let ssl = env.wait_for_item("ssls", &legacy_id(&format!("{kind}_{namespace}_{name}_{part}")))?;
            assert_eq!(legacy_labels(&ssl)?, owner_labels(env, kind, name));
        }
        Ok(())
    })
}

/// A route, its service and its upstream, as the Go controller leaves them.
pub fn go_controller_items(env: &ApisixEnv, kind: &str, name: &str, service: &str, route: &str) -> Value {
    let (id, labels, version) = (env.id(service), owner_labels(env, kind, name), 1_798_000_000_123_u64);
    let mut item = json!({"id": env.id(route), "service_id": id, "labels": labels});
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
    in_both_modes(|env| {
        let others = [("ApisixRoute", "crd", "crd_0", "crd_rule"), ("HTTPRoute", "gone", "gone_0", "gone_0-0")];
        for (kind, name, service, route) in KINDS.into_iter().chain(others) {
            env.admin.load(&go_controller_items(env, kind, name, service, route));
        }
        let old = Authority::new("old")?.issue("old", &["ingress.example.com"])?;
        let (id, labels) =
            (legacy_id(&format!("Ingress_{}_web_0", env.namespace)), owner_labels(env, "Ingress", "web"));
        let ssl = json!({"id": id, "snis": ["ingress.example.com"], "cert": old.certificate, "key": old.key, "labels": labels});
        env.admin.put("ssls", ssl);
        // Old ADC sidecars wrote the upstream inline in the service, where it overrides `upstream_id`.
        let shop = env.id("shop_0");
        let mut inline = env.wait_for_item("services", &shop)?;
        inline["upstream"] = json!({"nodes": [{"host": "192.0.2.98", "port": 8080, "weight": 1}]});
        env.admin.put("services", inline);

        // As in a real takeover, the objects exist before a DataPlane points troupe at the proxy.
        apply_every_kind(env)?;
        env.apply_apisix_route("crd", &[super::env::apisix_rule("rule", json!({}))])?;
        env.classes("DataPlane")?;
        env.wait_for("Gateway", "edge", "Accepted", "False")?;
        testbed::until("the Ingress's warning", false, || Ok(env.api.events(&env.namespace, "web")?.is_empty()))?;
        env.data_plane(&[env.admin.url()])?;
        env.wait_for("DataPlane", "edge", "Ready", "True")?;
        env.wait_until_idle()?;

        let mut deleted: Vec<_> = env.admin.writes().into_iter().flat_map(|write| write.deleted).collect();
        deleted.sort();
        let gone = [("routes", "gone_0-0"), ("services", "gone_0"), ("upstreams", "gone_0")];
        assert_eq!(deleted, gone.map(|(list, name)| format!("{list}/{}", env.id(name))));
        assert_eq!(hosts(&env.admin.live("upstreams")[&env.id("crd_0")]), ["192.0.2.1"]);
        assert_eq!(env.admin.live("services")[&shop]["upstream"], Value::Null);
        assert_ne!(env.admin.live("ssls")[&id]["key"], old.key);
        for (kind, _, service, _) in KINDS {
            assert_eq!(hosts(&env.admin.live("upstreams")[&env.id(service)]), ["192.0.2.1"], "{kind}");
        }
        if env.admin.mode == AdminMode::Standalone {
            assert!(env.admin.document()?["routes_conf_version"].as_u64() > Some(1_798_000_000_123));
        }
        Ok(())
    })
}

/// A rollback must be safe: the Go controller's routes rely on their service for hosts and plugins, and its ADC sidecar
/// reads only items that belong to a service.
#[test]
fn the_go_controller_can_read_every_item_and_its_routes_are_safe_on_troupes_services() -> Result<()> {
    in_both_modes(|env| {
        env.attach_proxy()?;
        apply_every_kind(env)?;
        let redirect = json!({"type": "RequestRedirect", "requestRedirect": {"scheme": "https"}});
        env.route_with(
            "HTTPRoute",
            "moved",
            json!([{"matches": [{"path": {"value": "/moved"}}], "filters": [redirect]}]),
        )?;
        env.patch("HTTPRoute", "moved", json!({"hostnames": ["moved.example.com"]}))?;
        let mut listeners = env.api.get(&env.at("Gateway", "edge"))?["spec"]["listeners"].take();
        let isolated = json!({"name": "own", "protocol": "HTTP", "port": 80, "hostname": "own.example.com"});
        listeners.as_array_mut().context("no listeners")?.push(isolated);
        env.patch("Gateway", "edge", json!({"listeners": listeners}))?;
        env.wait_for_field("services", &env.id("moved_0"), "/hosts", json!(["moved.example.com"]))?;
        until("a route of the Gateway's", true, || {
            Ok(env.admin.live("routes").values().any(|route| owner(route).as_deref() == Some("Gateway/edge")))
        })?;
        env.wait_until_idle()?;

        let [services, upstreams] = ["services", "upstreams"].map(|list| env.admin.live(list));
        assert!(services[&env.id("moved_0")]["plugins"]["redirect"].is_object());
        for route in ["routes", "stream_routes"].into_iter().flat_map(|list| env.admin.live(list).into_values()) {
            let service = route["service_id"].as_str().and_then(|id| services.get(id));
            assert!(route["name"].is_string() && service.is_some(), "{route}");
        }
        assert!(services.iter().all(|(id, service)| service["upstream_id"] == **id && upstreams.contains_key(id)));
        let further = upstreams.iter().filter(|(id, _)| !services.contains_key(*id));
        let further: Vec<_> = further.map(|(_, upstream)| &upstream["labels"]["__ADC_UPSTREAM_SERVICE_ID"]).collect();
        assert_eq!(further, [&json!(env.id("shop_0"))]);
        Ok(())
    })
}

#[test]
fn of_two_objects_with_one_id_the_younger_gets_another() -> Result<()> {
    in_both_modes(|env| {
        let foreign = json!({"id": env.id("taken_0-0"), "uri": "/foreign", "upstream": {"nodes": {"192.0.2.9:80": 1}}});
        env.admin.put("routes", foreign.clone());
        env.attach_proxy()?;
        // These two names have the same CRC. The older route sorts later, so that only age can make it win.
        assert_eq!(env.id("plumless_0-0"), env.id("buckeroo_0-0"));
        let created = env.route("plumless")?["metadata"]["creationTimestamp"].take();
        let created: jiff::Timestamp = serde_json::from_value(created)?;
        until("a later second", true, || Ok(jiff::Timestamp::now().as_second() > created.as_second()))?;
        env.route("buckeroo")?;
        env.route("taken")?;
        env.ingress("plumless", json!([]))?;
        env.route_with("GRPCRoute", "plumless", json!([{"backendRefs": backends(&["app"])}]))?;

        let younger = ["GRPCRoute/plumless", "HTTPRoute/buckeroo", "HTTPRoute/taken", "Ingress/plumless"];
        env.wait_for_owners("routes", &[&younger[..], &["HTTPRoute/plumless"]].concat())?;
        env.wait_until_idle()?;
        let (routes, services) = (env.admin.live("routes"), env.admin.live("services"));
        assert_eq!(routes[&env.id("taken_0-0")], foreign);
        assert_eq!(owner(&routes[&env.id("plumless_0-0")]).as_deref(), Some("HTTPRoute/plumless"));
        assert_eq!(owner(&services[&env.id("plumless_0")]).as_deref(), Some("HTTPRoute/plumless"));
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
    in_both_modes(|env| {
        env.attach_proxy()?;
        for name in ["a", "b"].map(|end| "n".repeat(252) + end) {
            env.route_with("HTTPRoute", &name, json!([rule("/long", &["app"])]))?;
            let route = env.wait_for_item("routes", &env.id(&format!("{name}_0-0")))?;
            assert_eq!(route["name"], format!("{}_{name}", env.namespace)[..256]);
            assert_eq!(route["labels"]["k8s/name"], name);
        }
        Ok(())
    })
}
