//! Plugins, from PluginConfigs, ApisixPluginConfigs, ApisixGlobalRules and annotations.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{AdminMode, Ref, until, until_mentions};

use super::env::{ApisixEnv, blocking_global_plugins, hosts, rule};
use super::{in_both_modes, in_mode};
use crate::traffic::extension;
use crate::{configure, exclusive_cluster, launch};

impl ApisixEnv {
    /// Applies a PluginConfig, an ApisixPluginConfig or an ApisixGlobalRule.
    pub fn plugins(&self, kind: &str, name: &str, plugins: Value) -> Result<()> {
        let mut spec = json!({"plugins": plugins});
        if kind != "PluginConfig" {
            spec["ingressClassName"] = self.namespace.clone().into();
        }
        self.apply(kind, name, json!({"spec": spec})).map(drop)
    }

    /// Applies an HTTPRoute with these filters, followed by an ExtensionRef to the PluginConfig of the same name.
    pub fn extended_route(&self, name: &str, mut filters: Vec<Value>) -> Result<()> {
        filters.push(extension(name));
        let mut rule = rule(&format!("/{name}"), &["app"]);
        rule["filters"] = filters.into();
        self.route_with("HTTPRoute", name, json!([rule])).map(drop)
    }

    /// Replaces the annotations of the Ingress `web`, which are given without their prefix.
    fn annotate(&self, annotations: &[(&str, &str)]) -> Result<()> {
        let backend = json!({"service": {"name": "app", "port": {"name": "http"}}});
        let paths = json!([{"path": "/web", "pathType": "ImplementationSpecific", "backend": backend}]);
        let annotations = annotations.iter().map(|(name, value)| (format!("k8s.apisix.apache.org/{name}"), *value));
        let spec = json!({"ingressClassName": self.namespace, "rules": [{"http": {"paths": paths}}]});
        self.apply("Ingress", "web", json!({"metadata": {"annotations": Value::from_iter(annotations)}, "spec": spec}))
            .map(drop)
    }

    pub fn secret(&self, name: &str, data: Value) -> Result<()> {
        self.apply("Secret", name, json!({"stringData": data})).map(drop)
    }

    /// Waits until an object's highest-priority APISIX route has these plugins.
    pub fn wait_for_plugins(&self, name: &str, expected: Value) -> Result<()> {
        until(&format!("the plugins of {name}"), Some(expected), || {
            Ok(self
                .routes_of(name)
                .max_by_key(|route| route["priority"].as_i64())
                .map(|route| route["plugins"].clone()))
        })
    }

    /// An object's routes, without those that refuse other spellings of their paths.
    fn routes_of(&self, name: &str) -> impl Iterator<Item = Value> {
        let is_own = move |route: &Value| {
            route["labels"]["k8s/name"] == name && !route["name"].as_str().is_some_and(|it| it.contains("_spelled"))
        };
        self.admin.live("routes").into_values().filter(is_own)
    }

    fn wait_for_globals(&self, expected: Value) -> Result<()> {
        until("the global rules", expected, || {
            Ok(self.admin.live("global_rules").values().map(|rule| rule["plugins"].clone()).collect::<Value>())
        })
    }

    pub fn wait_for_message(&self, kind: &str, name: &str, mention: &str) -> Result<()> {
        until_mentions(&format!("{kind} {name}"), mention, || {
            Ok(self.status(kind, name)?.to_string() + &self.events(kind, name)?)
        })
    }
}

pub fn blocking_plugins() -> Value {
    json!({"fault-injection": {"abort": {"http_status": 500}}})
}

#[test]
fn a_plugin_config_and_its_secret_are_followed_and_fail_closed() -> Result<()> {
    in_both_modes(|env| {
        env.attach_proxy()?;
        let untouched = env.serve("other")?;
        let set = json!({"set": [{"name": "x-both", "value": "filter"}]});
        env.extended_route("shop", vec![json!({"type": "ResponseHeaderModifier", "responseHeaderModifier": set})])?;
        env.wait_for("HTTPRoute", "shop", "ResolvedRefs", "False PluginConfigNotFound")?;
        env.wait_for_plugins("shop", blocking_plugins())?;

        let config = json!({"headers": {"set": {"x-both": "plugin", "x-own": "$host"}}});
        let plugin = json!({"name": "response-rewrite", "config": config, "secretRef": {"name": "token"}});
        env.plugins("PluginConfig", "shop", json!([plugin]))?;
        env.wait_for("HTTPRoute", "shop", "ResolvedRefs", "False SecretNotFound")?;
        env.wait_for_plugins("shop", blocking_plugins())?;
        for token in ["first", "rotated"] {
            env.secret("token", json!({"headers.set.x-token": token}))?;
            let set = json!({"x-both": "filter", "x-own": "$host", "x-token": token});
            env.wait_for_plugins("shop", json!({"response-rewrite": {"headers": {"set": set}}}))?;
        }
        env.wait_for("HTTPRoute", "shop", "Accepted", "True Accepted")?;

        env.plugins("PluginConfig", "shop", json!([{"name": "key-auth", "config": ["not", "a", "map"]}]))?;
        env.wait_for("HTTPRoute", "shop", "ResolvedRefs", "False InvalidPlugin")?;
        env.wait_for_plugins("shop", blocking_plugins())?;
        assert_eq!(env.serve("other")?, untouched);
        Ok(())
    })
}

#[test]
fn a_rejected_edit_falls_back_only_if_no_access_control_is_lost() -> Result<()> {
    in_both_modes(|env| {
        env.admin.reject(|_, item| item["plugins"].to_string().contains("refused"));
        env.attach_proxy()?;
        env.extended_route("shop", Vec::new())?;
        let edit = |plugins: &Value| {
            let plugins = plugins.as_object().into_iter().flatten();
            env.plugins(
                "PluginConfig",
                "shop",
                plugins.map(|(name, config)| json!({"name": name, "config": config})).collect(),
            )
        };
        let good = json!({"echo": {"body": "a"}, "key-auth": {"header": "a"}});
        for (bad, served) in [
            (json!({"echo": {"body": "refused"}, "key-auth": {"header": "a"}}), &good),
            (json!({"echo": {"body": "a"}, "key-auth": {"header": "refused"}}), &blocking_plugins()),
            (json!({"echo": {"body": "refused"}, "key-auth": {"header": "a"}, "request-id": {}}), &blocking_plugins()),
        ] {
            // Editing the PluginConfig does not change the route's generation, so the fallback cannot depend on that.
            edit(&good)?;
            env.wait_for("HTTPRoute", "shop", "PartiallyInvalid", "absent")?;
            env.wait_for_plugins("shop", good.clone())?;
            env.wait_until_idle()?;
            edit(&bad)?;
            env.wait_for_message("HTTPRoute", "shop", "will not have it")?;
            env.wait_until_idle()?;
            env.wait_for_plugins("shop", served.clone())?;
        }
        Ok(())
    })
}

#[test]
fn a_broken_edit_that_adds_access_control_blocks_the_requests_that_it_covers() -> Result<()> {
    in_mode(AdminMode::Standalone, |env| {
        env.attach_proxy()?;
        env.plugins("PluginConfig", "login", json!([{"name": "key-auth"}]))?;
        env.route_with("HTTPRoute", "shop", json!([rule("/shop/admin", &["app"]), rule("/public", &["app"])]))?;
        env.wait_for("HTTPRoute", "shop", "Accepted", "True Accepted")?;
        env.wait_until_idle()?;

        let mut wider = rule("/shop", &["app"]);
        wider["filters"] = json!([extension("login")]);
        let broken = json!({"matches": [{"path": {"type": "RegularExpression", "value": "("}}]});
        env.route_with("HTTPRoute", "shop", json!([wider, rule("/public", &["app"]), broken]))?;
        until("what is closed", json!({"/shop": true, "/shop/admin": true, "/public": false}), || {
            let states = env.routes_of("shop").map(|route| {
                (route["uris"][0].as_str().unwrap_or_default().to_owned(), route["plugins"] == blocking_plugins())
            });
            Ok(Value::from_iter(states))
        })
    })
}

#[test]
fn a_secret_reaches_neither_a_status_nor_the_notes_in_the_proxy() -> Result<()> {
    use base64::Engine;

    in_mode(AdminMode::Etcd, |env| {
        env.admin.reject(|_, item| item["plugins"]["echo"]["before_body"] == "refused");
        env.attach_proxy()?;
        env.secret("token", json!({"body": "hunter2"}))?;
        let echo =
            |before| json!([{"name": "echo", "config": {"before_body": before}, "secretRef": {"name": "token"}}]);
        env.plugins("PluginConfig", "shop", echo("a"))?;
        env.extended_route("shop", Vec::new())?;
        env.wait_for_plugins("shop", json!({"echo": {"before_body": "a", "body": "hunter2"}}))?;
        env.wait_until_idle()?;

        env.plugins("PluginConfig", "shop", echo("refused"))?;
        env.wait_for_message("HTTPRoute", "shop", "the rest could quote a Secret")?;
        env.wait_until_idle()?;
        let labels = &env.wait_for_item("plugin_configs", "troupe-stamp")?["labels"];
        let text: String = (0..).map_while(|position| labels[format!("note-{position}")].as_str()).collect();
        let notes = String::from_utf8(base64::engine::general_purpose::URL_SAFE_NO_PAD.decode(text)?)?;
        assert!(notes.contains("shop/HTTPRoute") && !notes.contains("hunter2"), "{notes}");
        Ok(())
    })
}

#[test]
fn every_annotation_has_its_effect() -> Result<()> {
    let first = [
        ("use-regex", "true"),
        ("enable-websocket", "true"),
        ("plugin-config-name", "shared"),
        ("upstream-scheme", "HTTPS"),
        ("upstream-retries", "0"),
        ("upstream-connect-timeout", "3"),
        ("upstream-read-timeout", "4s"),
        ("enable-cors", "true"),
        ("cors-allow-origin", "https://a.test"),
        ("cors-allow-headers", "x-a,x-b"),
        ("cors-allow-methods", "GET,PUT"),
        ("enable-csrf", "true"),
        ("csrf-key", "key"),
        ("http-to-https", "true"),
        ("rewrite-target", "/new"),
        ("enable-response-rewrite", "true"),
        ("response-rewrite-status-code", "201"),
        ("response-rewrite-body", "aGk="),
        ("response-rewrite-body-base64", "true"),
        ("response-rewrite-add-header", "X-A:1, X-B:2"),
        ("response-rewrite-set-header", "X-C:http://c"),
        ("response-rewrite-remove-header", "Server"),
        ("auth-uri", "http://sso.test"),
        ("auth-ssl-verify", "false"),
        ("auth-request-headers", "a, b"),
        ("auth-upstream-headers", "c"),
        ("auth-client-headers", "d"),
        ("allowlist-source-range", "10.0.0.0/8, ::1"),
        ("http-allow-methods", "GET"),
        ("auth-type", "keyAuth"),
    ];
    in_both_modes(|env| {
        env.attach_proxy()?;
        let shared =
            json!([{"name": "cors", "config": {"max_age": 1}}, {"name": "gzip"}, {"name": "echo", "enable": false}]);
        env.plugins("ApisixPluginConfig", "shared", shared)?;
        env.annotate(&first)?;
        let abort = |test: Value| json!({"abort": {"http_status": 405, "vars": [[test]]}});
        let headers = json!({"add": ["X-A:1", "X-B:2"], "set": {"X-C": "http://c"}, "remove": ["Server"]});
        let forward = json!({
            "uri": "http://sso.test",
            "ssl_verify": false,
            "request_headers": ["a", "b"],
            "upstream_headers": ["c"],
            "client_headers": ["d"],
        });
        let expected = json!({
            "gzip": {},
            "cors": {"allow_origins": "https://a.test", "allow_headers": "x-a,x-b", "allow_methods": "GET,PUT"},
            "csrf": {"key": "key"},
            "redirect": {"http_to_https": true},
            "proxy-rewrite": {"uri": "/new"},
            "response-rewrite": {"status_code": 201, "body": "aGk=", "body_base64": true, "headers": headers},
            "forward-auth": forward,
            "ip-restriction": {"whitelist": ["10.0.0.0/8", "::1"]},
            "fault-injection": abort(json!(["request_method", "!", "in", ["GET"]])),
            "key-auth": {},
        });
        env.wait_for_plugins("web", expected)?;
        env.wait_for("ApisixPluginConfig", "shared", "Accepted", "True Accepted")?;
        let item = |list| env.wait_for_item(list, &env.id("web_0-0"));
        let (route, upstream) = (item("routes")?, item("upstreams")?);
        assert_eq!(json!([route["uris"], route["enable_websocket"]]), json!([["/*"], true]));
        assert!(route["vars"].to_string().contains(r#"["uri","~~","/web"]"#), "{route}");
        assert_eq!(json!([upstream["scheme"], upstream["retries"]]), json!(["https", 0]));
        let timeouts = |upstream: &Value| ["connect", "send", "read"].map(|phase| upstream["timeout"][phase].as_f64());
        assert_eq!(timeouts(&upstream), [3.0, 60.0, 4.0].map(Some));

        // An annotation may use nginx variables, so this unescaped `$` is intended.
        env.allow_violation("b.test$request_uri");
        env.annotate(&[
            ("svc-namespace", &env.namespace),
            ("upstream-send-timeout", "5"),
            ("http-redirect", "https://b.test$request_uri"),
            ("http-redirect-code", "308"),
            ("rewrite-target-regex", "^/web(.*)"),
            ("rewrite-target-regex-template", "/$1"),
            ("blocklist-source-range", "192.0.2.0/24"),
            ("http-block-methods", "DELETE"),
            ("auth-type", "basicAuth"),
        ])?;
        let expected = json!({
            "redirect": {"uri": "https://b.test$request_uri", "ret_code": 308},
            "proxy-rewrite": {"regex_uri": ["^/web(.*)", "/$1"]},
            "ip-restriction": {"blacklist": ["192.0.2.0/24"]},
            "fault-injection": abort(json!(["request_method", "in", ["DELETE"]])),
            "basic-auth": {},
        });
        env.wait_for_plugins("web", expected)?;
        assert_eq!(timeouts(&item("upstreams")?), [60.0, 5.0, 60.0].map(Some));
        assert!(!env.events("Ingress", "web")?.contains("Annotation"));
        Ok(())
    })
}

#[test]
fn an_ingress_is_blocked_while_its_access_control_cannot_be_applied() -> Result<()> {
    in_mode(AdminMode::Standalone, |env| {
        env.attach_proxy()?;
        env.plugins("ApisixPluginConfig", "keyless", json!([{"name": "key-auth", "secretRef": "absent"}]))?;
        env.wait_for("ApisixPluginConfig", "keyless", "Accepted", "False InvalidSpec")?;
        env.apply("ApisixPluginConfig", "third-party", json!({"spec": {"ingressClassName": "other", "plugins": []}}))?;
        for (name, value, mention) in [
            ("auth-type", "jwtAuth", "not basicAuth or keyAuth"),
            ("enable-csrf", "true", "needs csrf-key"),
            ("auth-signin", "/login", "without k8s.apisix.apache.org/auth-signin"),
            ("plugin-config-name", "missing", "missing does not exist"),
            ("plugin-config-name", "keyless", "absent, which does not exist"),
            ("plugin-config-name", "third-party", "IngressClass other"),
        ] {
            env.annotate(&[("upstream-retries", "many")])?;
            env.wait_for_plugins("web", Value::Null)?;
            env.annotate(&[(name, value)])?;
            env.wait_for_plugins("web", blocking_plugins())?;
            env.wait_for_message("Ingress", "web", mention)?;
        }
        assert_eq!(env.status("ApisixPluginConfig", "third-party")?, Value::Null);
        env.wait_for_message("Ingress", "web", "not a whole number")
    })
}

#[test]
fn another_namespaces_service_needs_a_grant_unless_strict_references_is_off() -> Result<()> {
    let cluster = exclusive_cluster()?;
    configure(&cluster, json!({"gateway": {"strictReferences": false}}))?;
    let (env, other) =
        (ApisixEnv::start(&cluster, AdminMode::Standalone)?, ApisixEnv::start(&cluster, AdminMode::Standalone)?);
    let _troupe = launch(&cluster).lead()?;
    other.service("app", &["192.0.2.9"])?;
    env.attach_proxy()?;
    env.annotate(&[("svc-namespace", &other.namespace)])?;
    let is_reached =
        || until("the endpoint", ["192.0.2.9"], || Ok(hosts(&env.wait_for_item("upstreams", &env.id("web_0-0"))?)));
    is_reached()?;

    configure(&cluster, json!({}))?;
    env.wait_for_plugins("web", blocking_plugins())?;
    env.wait_for_message("Ingress", "web", "RefNotPermitted")?;
    let from = json!({"group": "networking.k8s.io", "kind": "Ingress", "namespace": env.namespace});
    let grant = json!({"spec": {"from": [from], "to": [{"group": "", "kind": "Service"}]}});
    env.api.apply(&Ref::new("ReferenceGrant", &other.namespace, "ingresses").manifest(grant))?;
    env.wait_for_plugins("web", Value::Null)?;
    is_reached()
}

#[test]
fn the_oldest_global_rule_wins_a_plugin_and_a_missing_secret_fails_closed() -> Result<()> {
    in_both_modes(|env| {
        const KIND: &str = "ApisixGlobalRule";
        let gzip = |level| json!({"name": "gzip", "config": {"comp_level": level}});
        env.attach_proxy()?;
        env.plugins(KIND, "a-older", json!([gzip(1), {"name": "echo", "enable": false}]))?;
        env.plugins(KIND, "b-younger", json!([gzip(2), {"name": "request-id"}]))?;
        env.wait_for_globals(json!([{"gzip": {"comp_level": 1}}, {"request-id": {}}]))?;
        env.wait_for(KIND, "a-older", "Accepted", "True Accepted")?;
        env.wait_for(KIND, "b-younger", "Accepted", "False SyncFailed")?;
        env.wait_for_message(KIND, "b-younger", "an older ApisixGlobalRule")?;
        env.delete(KIND, "a-older")?;
        env.wait_for_globals(json!([{"gzip": {"comp_level": 2}}, {"request-id": {}}]))?;
        env.wait_for(KIND, "b-younger", "Accepted", "True Accepted")?;

        env.plugins(KIND, "b-younger", json!([{"name": "key-auth", "secretRef": "header"}]))?;
        env.wait_for(KIND, "b-younger", "Accepted", "False InvalidSpec")?;
        env.wait_for_globals(json!([blocking_global_plugins()]))?;
        for header in ["first", "rotated"] {
            env.secret("header", json!({"header": header}))?;
            env.wait_for_globals(json!([{"key-auth": {"header": header}}]))?;
        }
        env.delete("Secret", "header")?;
        env.wait_for_message(KIND, "b-younger", "header, which does not exist")?;
        env.wait_until_idle()?;
        env.wait_for_globals(json!([{"key-auth": {"header": "rotated"}}]))?;

        // A rule that moves to another controller's class is removed, as if it had been deleted.
        env.patch(KIND, "b-younger", json!({"ingressClassName": "other"}))?;
        env.wait_for_globals(json!([]))
    })
}
