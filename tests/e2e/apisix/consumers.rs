//! How ApisixConsumers and Consumers are translated.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{Ref, until};

use super::env::ApisixEnv;
use super::in_both_modes;

const KIND: &str = "ApisixConsumer";

impl ApisixEnv {
    fn consumer(&self, name: &str, credentials: Value) -> Result<()> {
        let spec = json!({"ingressClassName": self.namespace, "authParameter": credentials});
        self.apply(KIND, name, json!({"metadata": {"labels": {"team": "a", "empty": ""}}, "spec": spec})).map(drop)
    }

    fn username(&self, name: &str) -> String {
        format!("{}_{name}", self.namespace)
    }

    fn wait_for_consumer(&self, name: &str, plugins: Option<Value>) -> Result<()> {
        until(&format!("the consumer {name}"), plugins, || {
            Ok(self.admin.live("consumers").remove(&self.username(name)).map(|mut consumer| consumer["plugins"].take()))
        })
    }
}

#[test]
fn each_kind_of_credential_is_read_from_its_value_or_a_secret() -> Result<()> {
    in_both_modes(|env| {
        env.attach_proxy()?;
        let hmac = json!({"key_id": "h", "secret_key": "s", "signed_headers": ["a", "b"], "clock_skew": 5, "algorithm": "hmac-sha256", "encode_uri_params": true});
        for (field, plugin, settings, texts) in [
            ("keyAuth", "key-auth", json!({"key": "k"}), json!({"key": "k", "unrelated": "x"})),
            (
                "basicAuth",
                "basic-auth",
                json!({"username": "u", "password": "p"}),
                json!({"username": "u", "password": "p"}),
            ),
            (
                "jwtAuth",
                "jwt-auth",
                json!({"key": "j", "secret": "cw==", "base64_secret": true, "exp": 86400}),
                json!({"key": "j", "secret": "cw==", "base64_secret": "true\n", "public_key": ""}),
            ),
            ("wolfRBAC", "wolf-rbac", json!({"appid": "w"}), json!({"appid": "w"})),
            (
                "hmacAuth",
                "hmac-auth",
                hmac,
                json!({"access_key": "h", "secret_key": "s", "signed_headers": "a, b", "clock_skew": "5"}),
            ),
            ("ldapAuth", "ldap-auth", json!({"user_dn": "cn=a"}), json!({"user_dn": "cn=a"})),
        ] {
            let (name, expected) = (plugin, Some(json!({plugin: settings})));
            env.consumer(name, json!({field: {"value": settings, "secretRef": {"name": name}}}))?;
            env.wait_for_consumer(name, expected.clone())?;
            env.consumer(name, json!({field: {"secretRef": {"name": name}}}))?;
            env.wait_for(KIND, name, "Accepted", "False InvalidSpec")?;
            env.wait_for_consumer(name, None)?;
            env.secret(name, texts)?;
            env.wait_for_consumer(name, expected)?;
            env.wait_for(KIND, name, "Accepted", "True Accepted")?;
        }
        let labels = &env.wait_for_item("consumers", &env.username("key-auth"))?["labels"];
        assert_eq!(json!([labels["team"], labels["k8s/kind"], labels["empty"]]), json!(["a", KIND, null]));
        env.wait_until_idle()?;

        env.secret("jwt-auth", json!({"exp": "hunter2"}))?;
        env.wait_for_message(KIND, "jwt-auth", "has a value for exp that cannot be read")?;
        env.consumer("a.dot", json!({"keyAuth": {"value": {"key": "dot"}}}))?;
        env.wait_for_message(KIND, "a.dot", "no dot")?;
        env.secret("key-auth", json!({"key": ""}))?;
        env.wait_for_message(KIND, "key-auth", "has no key")?;
        env.wait_for_consumer("key-auth", None)
    })
}

#[test]
fn two_consumers_can_swap_keys_although_apisix_refuses_duplicates() -> Result<()> {
    in_both_modes(|env| {
        env.allow_violation("duplicate key");
        env.attach_proxy()?;
        for keys in [["one", "two"], ["two", "one"]] {
            let pairs = || ["a", "b"].into_iter().zip(keys);
            env.admin.stall();
            pairs().try_for_each(|(name, key)| env.consumer(name, json!({"keyAuth": {"value": {"key": key}}})))?;
            env.admin.resume();
            for (name, key) in pairs() {
                env.wait_for_consumer(name, Some(json!({"key-auth": {"key": key}})))?;
                env.wait_for(KIND, name, "Accepted", "True")?;
            }
        }
        Ok(())
    })
}

#[test]
fn a_rejected_consumer_keeps_its_credential_only_until_that_changes() -> Result<()> {
    in_both_modes(|env| {
        env.admin.reject(|_, item| item["plugins"].get("echo").is_some());
        env.attach_proxy()?;
        env.secret("key", json!({"key": "leaked"}))?;
        env.consumer("app", json!({"keyAuth": {"secretRef": {"name": "key"}}}))?;
        let leaked = Some(json!({"key-auth": {"key": "leaked"}}));
        env.wait_for_consumer("app", leaked.clone())?;

        let echo = |body: &str| json!({"plugins": [{"name": "echo", "enable": true, "config": {"body": body}}]});
        env.patch(KIND, "app", echo("refused"))?;
        env.wait_for(KIND, "app", "Accepted", "False SyncFailed")?;
        env.wait_until_idle()?;
        env.wait_for_consumer("app", leaked)?;
        env.secret("key", json!({"key": "rotated"}))?;
        env.wait_for_consumer("app", None)?;

        env.patch(KIND, "app", echo(&"a".repeat(200 << 10)))?;
        env.wait_for_message(KIND, "app", "would take 200 KiB")
    })
}

#[test]
fn a_consumer_adopts_the_go_controllers_item_but_no_foreign_name_or_key() -> Result<()> {
    in_both_modes(|env| {
        env.allow_violation("duplicate key");
        let key = |key: &str| json!({"key-auth": {"key": key}});
        let inherited = json!({"k8s/kind": KIND, "k8s/controller-name": testbed::CONTROLLER});
        for (name, labels) in [("a-older", &inherited), ("gone", &inherited), ("foreign", &json!({"by": "hand"}))] {
            env.admin.put("consumers", json!({"username": env.username(name), "labels": labels, "plugins": key(name)}));
        }
        for (name, key) in [("a-older", "same"), ("b-younger", "same"), ("foreign", "other")] {
            env.consumer(name, json!({"keyAuth": {"value": {"key": key}}}))?;
        }
        env.attach_proxy()?;

        env.wait_for_message(KIND, "b-younger", "An older consumer has the same key")?;
        env.wait_for_message(KIND, "foreign", "that is not troupe's")?;
        for (name, expected) in
            [("a-older", Some(key("same"))), ("b-younger", None), ("gone", None), ("foreign", Some(key("foreign")))]
        {
            env.wait_for_consumer(name, expected)?;
        }
        env.delete(KIND, "a-older")?;
        env.wait_for_consumer("a-older", None)?;
        env.wait_for_consumer("b-younger", Some(key("same")))?;
        env.wait_for(KIND, "b-younger", "Accepted", "True Accepted")
    })
}

#[test]
fn a_gateways_consumer_has_one_item_for_each_resolved_credential() -> Result<()> {
    in_both_modes(|env| {
        let credential = |id: &str| format!("{}/credentials/{id}", env.username("app"));
        let inherited = json!({"k8s/kind": "Consumer", "k8s/controller-name": testbed::CONTROLLER});
        env.admin.put("consumers", json!({"username": env.username("app"), "labels": inherited}));
        env.admin.put("consumers", json!({"id": credential("stale"), "plugins": {"key-auth": {"key": "stale"}}}));
        let vault = env.other_namespace()?;
        let secret =
            |key: &str| env.api.apply(&Ref::new("Secret", &vault, "key").manifest(json!({"stringData": {"key": key}})));
        secret("first")?;
        let credentials = json!([
            {"type": "basic-auth", "name": "basic", "config": {"username": "u", "password": "p"}},
            {"type": "key-auth", "name": "key", "secretRef": {"name": "key", "namespace": vault}},
        ]);
        let plugins = json!([{"name": "limit-count", "config": {"count": 1, "time_window": 1}}]);
        env.apply(
            "Consumer",
            "app",
            json!({"spec": {"gatewayRef": {"name": "edge"}, "credentials": credentials, "plugins": plugins}}),
        )?;
        env.attach_proxy()?;

        let wait_for_credentials = |expected: &[(&str, Value)]| {
            let expected = expected.iter().map(|(name, plugins)| {
                (credential(&sha1(&format!("{}.{name}", env.username("app")))), plugins.clone())
            });
            until("the credentials", BTreeMap::from_iter(expected), || {
                let live = env.admin.live("consumers").into_iter().filter(|(id, _)| id.contains('/'));
                Ok(live.map(|(id, item)| (id, item["plugins"].clone())).collect::<BTreeMap<_, _>>())
            })
        };
        let basic = || ("basic", json!({"basic-auth": {"username": "u", "password": "p"}}));
        wait_for_credentials(&[basic()])?;
        env.wait_for_consumer("app", Some(json!({"limit-count": plugins[0]["config"]})))?;
        env.wait_for("Consumer", "app", "Available", "False ResourceSyncAbort")?;
        env.wait_for_message("Consumer", "app", "No ReferenceGrant")?;

        env.grant(&vault, "Consumer", ("", "Secret"))?;
        for key in ["first", "rotated"] {
            secret(key)?;
            wait_for_credentials(&[basic(), ("key", json!({"key-auth": {"key": key}}))])?;
        }
        env.wait_for("Consumer", "app", "Available", "True ResourceSynced")?;
        env.wait_until_idle()?;

        env.consumer("app", json!({"keyAuth": {"value": {"key": "same-name"}}}))?;
        env.delete("Consumer", "app")?;
        env.wait_for_consumer("app", Some(json!({"key-auth": {"key": "same-name"}})))?;
        wait_for_credentials(&[])
    })
}

#[test]
fn a_rejected_consumer_brings_no_credential_and_holds_up_no_other() -> Result<()> {
    in_both_modes(|env| {
        env.admin.reject(|_, item| item["plugins"].get("echo").is_some());
        env.attach_proxy()?;
        for (name, plugins) in [("broken", json!([{"name": "echo", "config": {"body": "a"}}])), ("sound", json!([]))] {
            let credentials = json!([{"type": "key-auth", "config": {"key": name}}, {"type": "key-auth", "config": {"key": format!("{name}-too")}}]);
            env.apply(
                "Consumer",
                name,
                json!({"spec": {"gatewayRef": {"name": "edge"}, "credentials": credentials, "plugins": plugins}}),
            )?;
        }
        env.wait_for_message("Consumer", "broken", "APISIX rejected")?;
        env.wait_for("Consumer", "sound", "Available", "True")?;
        env.wait_until_idle()?;
        let ids: Vec<_> = env.admin.live("consumers").into_keys().collect();
        assert!(ids.len() == 3 && ids.iter().all(|id| id.starts_with(&env.username("sound"))), "{ids:?}");
        Ok(())
    })
}

fn sha1(text: &str) -> String {
    let digest = ring::digest::digest(&ring::digest::SHA1_FOR_LEGACY_USE_ONLY, text.as_bytes());
    digest.as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}
