//! How ApisixTls objects are translated.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::Authority;

use super::env::apisix_rule;
use super::{in_both_modes, legacy_id};

const KIND: &str = "ApisixTls";

#[test]
fn a_certificate_follows_its_secret_and_a_younger_one_for_its_host_reports_the_conflict() -> Result<()> {
    in_both_modes(|env| {
        env.attach_proxy()?;
        let id = legacy_id(&format!("ApisixTls_{}_a-shop", env.namespace));
        env.put(KIND, "a-shop", json!({"hosts": ["Shop.example.com", "shop.example.com", "*.shop.example.com"], "secret": env.secret_name("shop")}))?;
        env.wait_for_message(KIND, "a-shop", "shop does not exist")?;
        for name in ["first", "rotated"] {
            let pair = &Authority::new("shop")?.issue(name, &[])?.secret("", "")["stringData"];
            env.secret("shop", json!({"cert": pair["tls.crt"], "key": pair["tls.key"]}))?;
            env.wait_for_field("ssls", &id, "/cert", pair["tls.crt"].clone())?;
        }
        env.wait_for_field("ssls", &id, "/snis", json!(["*.shop.example.com", "shop.example.com"]))?;
        env.wait_for(KIND, "a-shop", "Accepted", "True Accepted")?;

        env.put(KIND, "b-younger", json!({"hosts": ["shop.example.com"], "secret": env.secret_name("cert")}))?;
        env.wait_for_message(KIND, "b-younger", "is presented for shop.example.com")?;
        env.patch(KIND, "a-shop", json!({"ingressClassName": "another"}))?;
        env.wait_for_owners("ssls", &["Gateway/edge", "ApisixTls/b-younger"])?;
        env.wait_for(KIND, "b-younger", "Accepted", "True Accepted")
    })
}

#[test]
fn a_host_whose_clients_cannot_be_checked_has_no_https() -> Result<()> {
    in_both_modes(|env| {
        env.attach_proxy()?;
        env.apply_apisix_route("vault", &[apisix_rule("a", json!({"match": {"hosts": ["vault.example.com"]}}))])?;
        let client = json!({"caSecret": env.secret_name("ca"), "depth": 2, "skip_mtls_uri_regex": ["^/health"]});
        env.put(
            KIND,
            "vault",
            json!({"hosts": ["vault.example.com"], "secret": env.secret_name("cert"), "client": client}),
        )?;
        let (route, ssl) = (env.id("vault_a"), legacy_id(&format!("ApisixTls_{}_vault", env.namespace)));
        let expect_blocked = || {
            env.wait_for_field("routes", &route, "/vars", super::env::vars(json!(["scheme", "==", "http"])))?;
            env.wait_for_field("ssls", &ssl, "", Value::Null)?;
            env.wait_for(KIND, "vault", "Accepted", "False InvalidSpec")
        };
        expect_blocked()?;

        let ca = Authority::new("staff")?.pem();
        env.secret("ca", json!({"ca.crt": ca}))?;
        env.wait_for_field(
            "ssls",
            &ssl,
            "/client",
            json!({"ca": ca, "depth": 2, "skip_mtls_uri_regex": ["^/health"]}),
        )?;
        let alternatives =
            json!(["OR", ["scheme", "==", "http"], ["ssl_client_verify", "==", "SUCCESS"], ["uri", "~~", "^/health"]]);
        env.wait_for_field("routes", &route, "/vars", super::env::vars(alternatives))?;
        env.wait_for(KIND, "vault", "Accepted", "True Accepted")?;

        env.secret("ca", json!({"ca.crt": "not a certificate"}))?;
        expect_blocked()
    })
}
