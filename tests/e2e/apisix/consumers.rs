//! ApisixConsumer.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::until;

use super::in_both_modes;
use super::site::Site;

const KIND: &str = "ApisixConsumer";

impl Site {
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
    in_both_modes(|site| {
        site.open()?;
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
            site.consumer(name, json!({field: {"value": settings, "secretRef": {"name": name}}}))?;
            site.wait_for_consumer(name, expected.clone())?;
            site.consumer(name, json!({field: {"secretRef": {"name": name}}}))?;
            site.wait_for(KIND, name, "Accepted", "False InvalidSpec")?;
            site.wait_for_consumer(name, None)?;
            site.secret(name, texts)?;
            site.wait_for_consumer(name, expected)?;
            site.wait_for(KIND, name, "Accepted", "True Accepted")?;
        }
        let labels = &site.wait_for_item("consumers", &site.username("key-auth"))?["labels"];
        assert_eq!(json!([labels["team"], labels["k8s/kind"], labels["empty"]]), json!(["a", KIND, null]));
        site.wait_for_rest()?;

        site.secret("jwt-auth", json!({"exp": "hunter2"}))?;
        site.wait_to_be_told(KIND, "jwt-auth", "has a value for exp that cannot be read")?;
        site.consumer("a.dot", json!({"keyAuth": {"value": {"key": "dot"}}}))?;
        site.wait_to_be_told(KIND, "a.dot", "no dot")?;
        site.secret("key-auth", json!({"key": ""}))?;
        site.wait_to_be_told(KIND, "key-auth", "has no key")?;
        site.wait_for_consumer("key-auth", None)
    })
}

#[test]
fn a_rejected_consumer_keeps_its_credential_only_until_that_changes() -> Result<()> {
    in_both_modes(|site| {
        site.admin.reject(|_, item| item["plugins"].get("echo").is_some());
        site.open()?;
        site.secret("key", json!({"key": "leaked"}))?;
        site.consumer("app", json!({"keyAuth": {"secretRef": {"name": "key"}}}))?;
        let leaked = Some(json!({"key-auth": {"key": "leaked"}}));
        site.wait_for_consumer("app", leaked.clone())?;

        let echo = |body: &str| json!({"plugins": [{"name": "echo", "enable": true, "config": {"body": body}}]});
        site.patch(KIND, "app", echo("refused"))?;
        site.wait_for(KIND, "app", "Accepted", "False SyncFailed")?;
        site.wait_for_rest()?;
        site.wait_for_consumer("app", leaked)?;
        site.secret("key", json!({"key": "rotated"}))?;
        site.wait_for_consumer("app", None)?;

        site.patch(KIND, "app", echo(&"a".repeat(200 << 10)))?;
        site.wait_to_be_told(KIND, "app", "would take 200 KiB")
    })
}

#[test]
fn a_consumer_takes_over_its_predecessor_and_nobody_elses_name_or_key() -> Result<()> {
    in_both_modes(|site| {
        let key = |key: &str| json!({"key-auth": {"key": key}});
        let inherited = json!({"k8s/kind": KIND, "k8s/controller-name": testbed::CONTROLLER});
        for (name, labels) in [("a-older", &inherited), ("gone", &inherited), ("foreign", &json!({"by": "hand"}))] {
            site.admin
                .put("consumers", json!({"username": site.username(name), "labels": labels, "plugins": key(name)}));
        }
        for (name, key) in [("a-older", "same"), ("b-younger", "same"), ("foreign", "other")] {
            site.consumer(name, json!({"keyAuth": {"value": {"key": key}}}))?;
        }
        site.open()?;

        site.wait_to_be_told(KIND, "b-younger", "An older consumer has the same key")?;
        site.wait_to_be_told(KIND, "foreign", "that is not troupe's")?;
        for (name, expected) in
            [("a-older", Some(key("same"))), ("b-younger", None), ("gone", None), ("foreign", Some(key("foreign")))]
        {
            site.wait_for_consumer(name, expected)?;
        }
        site.delete(KIND, "a-older")?;
        site.wait_for_consumer("a-older", None)?;
        site.wait_for_consumer("b-younger", Some(key("same")))?;
        site.wait_for(KIND, "b-younger", "Accepted", "True Accepted")
    })
}
