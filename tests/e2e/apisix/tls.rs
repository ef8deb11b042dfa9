//! ApisixTls.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::Authority;

use super::site::native_rule;
use super::{in_both_modes, legacy_id};

const KIND: &str = "ApisixTls";

#[test]
fn a_certificate_follows_its_secret_and_a_younger_one_for_its_name_is_told() -> Result<()> {
    in_both_modes(|site| {
        site.open()?;
        let id = legacy_id(&format!("ApisixTls_{}_a-shop", site.namespace));
        site.put(KIND, "a-shop", json!({"hosts": ["Shop.example.com", "shop.example.com", "*.shop.example.com"], "secret": site.secret_name("shop")}))?;
        site.wait_to_be_told(KIND, "a-shop", "shop does not exist")?;
        for name in ["first", "rotated"] {
            let pair = &Authority::new("shop")?.issue(name, &[])?.secret("", "")["stringData"];
            site.secret("shop", json!({"cert": pair["tls.crt"], "key": pair["tls.key"]}))?;
            site.wait_for_field("ssls", &id, "/cert", pair["tls.crt"].clone())?;
        }
        site.wait_for_field("ssls", &id, "/snis", json!(["*.shop.example.com", "shop.example.com"]))?;
        site.wait_for(KIND, "a-shop", "Accepted", "True Accepted")?;

        site.put(KIND, "b-rival", json!({"hosts": ["shop.example.com"], "secret": site.secret_name("cert")}))?;
        site.wait_to_be_told(KIND, "b-rival", "is presented for shop.example.com")?;
        site.patch(KIND, "a-shop", json!({"ingressClassName": "another"}))?;
        site.wait_for_owners("ssls", &["Gateway/edge", "ApisixTls/b-rival"])?;
        site.wait_for(KIND, "b-rival", "Accepted", "True Accepted")
    })
}

#[test]
fn a_host_whose_clients_cannot_be_checked_has_no_https() -> Result<()> {
    in_both_modes(|site| {
        site.open()?;
        site.native_route("vault", &[native_rule("a", json!({"match": {"hosts": ["vault.example.com"]}}))])?;
        let client = json!({"caSecret": site.secret_name("ca"), "depth": 2, "skip_mtls_uri_regex": ["^/health"]});
        site.put(
            KIND,
            "vault",
            json!({"hosts": ["vault.example.com"], "secret": site.secret_name("cert"), "client": client}),
        )?;
        let (route, ssl) = (site.id("vault_a"), legacy_id(&format!("ApisixTls_{}_vault", site.namespace)));
        let shut = || {
            site.wait_for_field("routes", &route, "/vars", super::site::vars(json!(["scheme", "==", "http"])))?;
            site.wait_for_field("ssls", &ssl, "", Value::Null)?;
            site.wait_for(KIND, "vault", "Accepted", "False InvalidSpec")
        };
        shut()?;

        let ca = Authority::new("staff")?.pem();
        site.secret("ca", json!({"ca.crt": ca}))?;
        site.wait_for_field(
            "ssls",
            &ssl,
            "/client",
            json!({"ca": ca, "depth": 2, "skip_mtls_uri_regex": ["^/health"]}),
        )?;
        let ways =
            json!(["OR", ["scheme", "==", "http"], ["ssl_client_verify", "==", "SUCCESS"], ["uri", "~~", "^/health"]]);
        site.wait_for_field("routes", &route, "/vars", super::site::vars(ways))?;
        site.wait_for(KIND, "vault", "Accepted", "True Accepted")?;

        site.secret("ca", json!({"ca.crt": "not a certificate"}))?;
        shut()
    })
}
