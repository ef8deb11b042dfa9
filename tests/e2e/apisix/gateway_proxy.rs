//! GatewayProxy, the Go controller's kind for pointing at a proxy.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{AdminMode, ApisixAdmin, Backend, Ref, until, until_mentions};

use super::env::{ApisixEnv, blocking_global_plugins, wait_for_owners};
use super::{elements, in_both_modes, in_mode};

impl ApisixEnv {
    /// Applies the GatewayProxy `edge` for the stand-in. `control_plane` overrides fields of its `controlPlane`.
    pub fn gateway_proxy(&self, control_plane: Value, spec: Value) -> Result<()> {
        self.gateway_proxy_named("edge", control_plane, spec)
    }

    fn gateway_proxy_named(&self, name: &str, control_plane: Value, mut spec: Value) -> Result<()> {
        let mut merged = json!({
            "mode": if self.admin.mode == AdminMode::Etcd { "apisix" } else { "apisix-standalone" },
            "endpoints": [self.admin.url()],
            "auth": {"type": "AdminKey", "adminKey": {"value": ApisixAdmin::KEY}},
        });
        json_patch::merge(&mut merged, &control_plane);
        spec["provider"] = json!({"type": "ControlPlane", "controlPlane": merged});
        self.apply("GatewayProxy", name, json!({"spec": spec})).map(drop)
    }

    fn wait_for_warning(&self, mention: &str) -> Result<()> {
        until_mentions("a warning on the GatewayProxy", mention, || {
            Ok(self.events("GatewayProxy", "edge")?.lines().filter(|event| event.starts_with("\"Warning")).collect())
        })
    }

    /// Waits until the Gateway and the Ingress `web` have this IP address and this hostname, and no other.
    fn wait_for_addresses(&self, ip: &str, hostname: &str) -> Result<()> {
        let set = |value: &Value| elements(value).iter().map(Value::to_string).collect::<BTreeSet<_>>();
        let expected = json!([{"type": "IPAddress", "value": ip}, {"type": "Hostname", "value": hostname}]);
        until("the Gateway's addresses", set(&expected), || Ok(set(&self.status("Gateway", "edge")?["addresses"])))?;
        let expected = json!([{"ip": ip}, {"hostname": hostname}]);
        until("the Ingress's", set(&expected), || Ok(set(&self.status("Ingress", "web")?["loadBalancer"]["ingress"])))
    }

    fn set_load_balancer_status(&self, kind: &str, name: &str, ip: &str, hostname: &str) -> Result<()> {
        let status = json!({"loadBalancer": {"ingress": [{"ip": ip}, {"hostname": hostname}]}});
        self.api.patch_status(&self.at(kind, name), &json!([{"op": "add", "path": "/status", "value": status}]))
    }
}

#[test]
fn a_gateway_proxy_is_served_only_while_it_is_named() -> Result<()> {
    in_both_modes(|env| {
        let (second, unnamed) = (ApisixAdmin::start(env.admin.mode)?, ApisixAdmin::start(env.admin.mode)?);
        env.gateway_proxy_named("unnamed", json!({"endpoints": [unnamed.url()]}), json!({}))?;
        let plugins = json!({"plugins": [{"name": "gzip", "enabled": true}], "pluginMetadata": {"cors": {}}});
        env.gateway_proxy(json!({"endpoints": [env.admin.url(), second.url()]}), plugins)?;
        env.classes("GatewayProxy")?;
        env.route("shop")?;
        env.ingress("web", json!([]))?;
        for admin in [&env.admin, &second] {
            wait_for_owners(admin, "routes", &["HTTPRoute/shop", "Ingress/web"])?;
        }
        env.wait_for("Gateway", "edge", "Programmed", "True")?;

        env.delete("Gateway", "edge")?;
        env.wait_for_owners("routes", &["Ingress/web"])?;
        env.delete("GatewayProxy", "edge")?;
        env.ingress("late", json!([]))?;
        until_mentions("the Ingress", "does not exist", || env.events("Ingress", "late"))?;
        env.wait_for_owners("routes", &["Ingress/web"])?;
        env.api.delete(&Ref::new("IngressClass", "", &env.namespace))?;
        for admin in [&env.admin, &second] {
            for list in ["routes", "services", "upstreams", "ssls", "global_rules", "plugin_metadata", "plugin_configs"]
            {
                until(list, 0, || Ok(admin.live(list).len()))?;
            }
        }
        assert_eq!([unnamed.requests(), second.violations()], [[""; 0]; 2]);
        Ok(())
    })
}

#[test]
fn the_admin_api_is_found_through_a_service() -> Result<()> {
    in_both_modes(|env| {
        let port = if env.admin.mode == AdminMode::Etcd { env.admin.port() } else { 80 };
        env.gateway_proxy(json!({"endpoints": null, "service": {"name": "admin", "port": port}}), json!({}))?;
        env.classes("GatewayProxy")?;
        env.wait_for_warning("admin")?;
        if env.admin.mode == AdminMode::Etcd {
            // All pods share one etcd, so troupe calls the Service by name. Only an ExternalName resolves in the
            // testbed.
            let spec = json!({"type": "ExternalName", "externalName": "localhost", "ports": [{"port": port}]});
            env.apply("Service", "admin", json!({"spec": spec}))?;
            return env.serve("shop").map(drop);
        }

        // A standalone pod is not ready until it is configured, so troupe must push to unready endpoints too.
        let (unready, leaving) = (ApisixAdmin::start(env.admin.mode)?, ApisixAdmin::start(env.admin.mode)?);
        for (name, admin, conditions) in [
            ("leaving", &leaving, json!({"ready": false, "terminating": true})),
            ("unready", &unready, json!({"ready": false})),
            ("ready", &env.admin, json!({"ready": true})),
        ] {
            let slice = json!({
                "metadata": {"labels": {"kubernetes.io/service-name": "admin"}},
                "addressType": "FQDN",
                "ports": [{"name": "http", "port": admin.port()}],
                "endpoints": [{"addresses": ["127.0.0.1"], "conditions": conditions}],
            });
            env.apply("EndpointSlice", name, slice)?;
        }
        env.api.apply(&Backend::service(&env.namespace, "admin"))?;
        env.serve("shop")?;
        wait_for_owners(&unready, "routes", &["HTTPRoute/shop"])?;
        assert_eq!(leaving.requests(), [""; 0]);
        Ok(())
    })
}

#[test]
fn the_admin_key_follows_its_secret_and_appears_in_no_status_or_event() -> Result<()> {
    in_both_modes(|env| {
        let key = json!({"value": null, "valueFrom": {"secretKeyRef": {"name": "login", "key": "apisix"}}});
        env.gateway_proxy(json!({"auth": {"adminKey": key}}), json!({}))?;
        env.classes("GatewayProxy")?;
        env.wait_for_warning("login")?;
        env.apply("Secret", "login", json!({"stringData": {"apisix": "hunter2"}}))?;
        env.wait_for_warning("401")?;
        env.wait_for("Gateway", "edge", "Programmed", "False")?;
        let message = format!("{:?} {}", env.api.events(&env.namespace, "edge")?, env.status("Gateway", "edge")?);
        assert!(!message.contains("hunter2"), "{message}");

        for key in ["first", "second"] {
            env.admin.set_key(key);
            env.apply("Secret", "login", json!({"stringData": {"apisix": key}}))?;
            env.serve(key)?;
        }
        Ok(())
    })
}

#[test]
fn the_admin_apis_certificate_is_verified_only_on_request() -> Result<()> {
    in_mode(AdminMode::Standalone, |env| {
        let verify =
            |verify| env.gateway_proxy(json!({"endpoints": [env.admin.tls_url()], "tlsVerify": verify}), json!({}));
        verify(Some(true))?;
        env.classes("GatewayProxy")?;
        env.wait_for_warning("certificate")?;
        assert_eq!(env.admin.requests(), [""; 0]);

        for (name, setting) in [("absent", None), ("off", Some(false))] {
            verify(setting)?;
            env.serve(name)?;
        }
        verify(Some(true))?;
        env.wait_for("Gateway", "edge", "Programmed", "False")
    })
}

#[test]
fn enabled_plugins_become_global_rules_unless_refused_or_held_by_another_rule() -> Result<()> {
    in_both_modes(|env| {
        let foreign = json!({"id": "third-party", "plugins": {"prometheus": {"prefer_name": true}}});
        env.admin.put("global_rules", foreign.clone());
        // This rule looks like one that the Go controller left, so troupe adopts it.
        env.admin.put("global_rules", json!({"id": "gzip", "plugins": {"gzip": {"comp_level": 9}}}));
        env.admin.reject(|_, item| item["plugins"].get("echo").is_some());
        let plugins = json!([
            {"name": "gzip", "enabled": true, "config": {"comp_level": 2}},
            {"name": "request-id", "enabled": true},
            {"name": "echo", "enabled": true, "config": {"body": "refused"}},
            {"name": "prometheus", "enabled": true},
            {"name": "cors", "enabled": false},
            {"name": "csrf"},
        ]);
        let metadata = json!({"http-logger": {"log_format": {"host": "$host"}}});
        env.gateway_proxy(json!({}), json!({"plugins": plugins, "pluginMetadata": metadata}))?;
        env.classes("GatewayProxy")?;
        env.serve("shop")?;
        env.wait_for_warning("\"Rejected\"")?;
        env.wait_for_warning("echo")?;

        let live = |list| Ok(env.admin.live(list).into_values().collect::<Value>());
        let rule = |name: &str, settings| json!({"id": name, "plugins": {name: settings}});
        let expected = json!([rule("gzip", json!({"comp_level": 2})), rule("request-id", json!({})), foreign]);
        until("the rules", expected, || live("global_rules"))?;
        until("the metadata", json!([{"id": "http-logger", "log_format": {"host": "$host"}}]), || {
            live("plugin_metadata")
        })?;

        env.gateway_proxy(
            json!({}),
            json!({"plugins": [{"name": "gzip", "enabled": true, "config": {"comp_level": 3}}]}),
        )?;
        until("the new rules", json!([rule("gzip", json!({"comp_level": 3})), foreign]), || live("global_rules"))?;
        until("no metadata", json!([]), || live("plugin_metadata"))
    })
}

#[test]
fn a_rejected_access_control_plugin_blocks_all_requests_until_it_is_fixed() -> Result<()> {
    in_both_modes(|env| {
        env.admin.reject(|_, item| item["plugins"]["key-auth"]["header"] == "refused");
        let protect = |header| {
            let plugin = json!({"name": "key-auth", "enabled": true, "config": {"header": header}});
            env.gateway_proxy(json!({}), json!({"plugins": [plugin]}))
        };
        let plugins =
            || Ok(env.admin.live("global_rules").values().map(|rule| rule["plugins"].clone()).collect::<Value>());
        env.route("shop")?;
        env.classes("GatewayProxy")?;
        env.wait_for("Gateway", "edge", "Accepted", "False")?;
        protect("refused")?;
        env.wait_for_owners("routes", &["HTTPRoute/shop"])?;
        let writes = env.admin.writes();
        let first = |list| writes.iter().position(|write| write.changed.iter().any(|id| id.starts_with(list)));
        assert!(first("global_rules/").is_some() && first("global_rules/") <= first("routes/"));
        assert_eq!(plugins()?, json!([blocking_global_plugins()]));

        protect("x-key")?;
        until("the protection", json!([{"key-auth": {"header": "x-key"}}]), plugins)
    })
}

#[test]
fn addresses_come_from_status_address_or_the_published_service_and_outlast_an_outage() -> Result<()> {
    in_mode(AdminMode::Standalone, |env| {
        let publish = |service: &str| env.gateway_proxy(json!({}), json!({"publishService": service}));
        let ports = json!([{"name": "http", "port": 80, "targetPort": 9080}]);
        env.apply("Service", "balanced", json!({"spec": {"type": "LoadBalancer", "ports": ports}}))?;
        env.set_load_balancer_status("Service", "balanced", "192.0.2.10", "balanced.example.com")?;
        let listed = ["listed.example.com", "192.0.2.20", "192.0.2.20"];
        env.gateway_proxy(json!({}), json!({"statusAddress": listed}))?;
        env.classes("GatewayProxy")?;
        env.ingress("web", json!([]))?;
        env.wait_for_addresses("192.0.2.20", "listed.example.com")?;

        // Without a published Service, troupe cannot map a listener's port to the proxy's port.
        let vars = env.serve("shop")?["vars"].to_string();
        assert!(vars.contains("scheme") && !vars.contains("server_port"), "{vars}");
        env.patch("GatewayProxy", "edge", json!({"publishService": format!("{}/balanced", env.namespace)}))?;
        until_mentions("the real port", "9080", || Ok(env.serve("shop")?["vars"].to_string()))?;
        env.wait_for_addresses("192.0.2.20", "listed.example.com")?;

        publish("balanced")?;
        env.wait_for_addresses("192.0.2.10", "balanced.example.com")?;
        env.set_load_balancer_status("Service", "balanced", "192.0.2.11", "balanced.example.com")?;
        env.wait_for_addresses("192.0.2.11", "balanced.example.com")?;

        // A ClusterIP Service gets the addresses of another controller's Ingress that points at it.
        env.apply("Service", "inner", json!({"spec": {"ports": ports}}))?;
        let paths = json!([{"path": "/", "pathType": "Prefix", "backend": {"service": {"name": "inner", "port": {"number": 80}}}}]);
        env.apply(
            "Ingress",
            "front",
            json!({"spec": {"ingressClassName": "other", "rules": [{"http": {"paths": paths}}]}}),
        )?;
        env.set_load_balancer_status("Ingress", "front", "192.0.2.30", "front.example.com")?;
        publish("inner")?;
        env.wait_for_addresses("192.0.2.30", "front.example.com")?;

        env.admin.stall();
        env.wait_for("Gateway", "edge", "Programmed", "False")?;
        env.wait_for_warning(&env.admin.port().to_string())?;
        env.wait_for_addresses("192.0.2.30", "front.example.com")
    })
}

#[test]
fn with_no_map_of_ports_a_route_keeps_off_other_listeners_and_a_lone_stream_takes_any_port() -> Result<()> {
    in_mode(AdminMode::Standalone, |env| {
        env.allow_violation("takes the connections of every port");
        env.gateway_proxy(json!({}), json!({}))?;
        env.classes("GatewayProxy")?;
        let listen = |ports: &[(&str, &str, u16)]| {
            let listeners =
                ports.iter().map(|(name, protocol, port)| json!({"name": name, "protocol": protocol, "port": port}));
            env.patch("Gateway", "edge", json!({"listeners": listeners.collect::<Value>()}))
        };
        listen(&[("public", "HTTP", 9080), ("http", "HTTP", 9081), ("tcp", "TCP", 5432)])?;
        env.route_with("TCPRoute", "db", json!([{"backendRefs": super::env::backends(&["app"])}]))?;
        until_mentions("the route", r#"["server_port","!","in",["9080"]]"#, || {
            Ok(env.serve("internal")?["vars"].to_string())
        })?;
        let stream = env.id("db_0_TCP");
        env.wait_for_item("stream_routes", &stream)?;
        env.wait_for_field("stream_routes", &stream, "/server_port", Value::Null)?;

        listen(&[("tcp", "TCP", 9100), ("other", "TCP", 9101)])?;
        env.wait_for_field("stream_routes", &stream, "/server_port", json!(9100))
    })
}
