//! `jwt`.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{Issuer, Ref};

use super::env::serving;
use crate::merged;
use crate::traffic::capability::Capability::AllPolicies;
use crate::traffic::expect::sent_headers;

fn bearer(issuer: &Issuer, claims: Value) -> Result<String> {
    Ok(format!("/ | authorization: Bearer {}", issuer.sign(claims)?))
}

fn from(issuer: &Issuer, more: Value) -> Value {
    json!({"jwt": merged(json!({"issuer": issuer.url, "audiences": ["shop"]}), more)})
}

#[test]
fn keys_come_by_discovery_from_a_url_from_a_service_or_inline() -> Result<()> {
    let (env, issuer, stranger) = (serving()?, Issuer::start()?, Issuer::start()?);
    env.service_at("keys", issuer.port)?;
    let sources = [
        json!({}),
        json!({"jwksURI": format!("{}/keys", issuer.url)}),
        json!({"jwksURI": format!("http://keys.{}.svc/keys", env.namespace)}),
        json!({"jwks": issuer.keys}),
    ];
    let good = bearer(&issuer, json!({"aud": "shop"}))?;
    let unsigned = format!("/ | authorization: Bearer eyJhbGciOiJub25lIn0.{}.", good.split('.').nth(1).unwrap_or(""));
    let table = [
        (good.clone(), "app"),
        (bearer(&issuer, json!({"aud": ["blog", "shop"]}))?, "app"),
        ("/".into(), "401"),
        (unsigned, "401"),
        (good.replace(" | authorization: Bearer ", "?access_token="), "401"),
        (bearer(&stranger, json!({"aud": "shop", "iss": issuer.url}))?, "401"),
        (bearer(&issuer, json!({"aud": "shop", "exp": 1000}))?, "401"),
        (bearer(&issuer, json!({"aud": "shop", "iss": stranger.url}))?, "401"),
        (bearer(&issuer, json!({"aud": "shop", "iss": null}))?, "401"),
        (bearer(&issuer, json!({"aud": "blog"}))?, "403"),
        (bearer(&issuer, json!({}))?, "403"),
    ];
    for source in sources {
        if env.enforce_if(AllPolicies, "HTTPRoute/app", from(&issuer, source), "/")? {
            env.check_responses(&table)?;
        }
    }
    Ok(())
}

#[test]
fn claims_are_required_and_reach_the_backend_in_headers_that_no_client_can_supply() -> Result<()> {
    let (env, issuer) = (serving()?, Issuer::start()?);
    let required = json!([
        {"name": "sub"},
        {"name": "scope", "values": ["write"]},
        {"name": "realm.roles", "values": ["admin", "owner"]},
        {"name": "https://example.com/staff", "values": ["true"]},
    ]);
    let headers = json!([{"claim": "sub", "header": "X-User"}, {"claim": "realm.team", "header": "X-Team"}]);
    let policy = from(&issuer, json!({"requiredClaims": required, "claimHeaders": headers}));
    if !env.enforce_if(AllPolicies, "HTTPRoute/app", policy, "/")? {
        return Ok(());
    }
    let good = json!({
        "aud": "shop", "sub": "ann", "scope": "read write", "realm": {"roles": ["owner"]}, "https://example.com/staff": true,
    });
    let cases = [
        (json!({}), "ann -"),
        (json!({"realm": {"roles": "admin", "team": "web"}}), "ann web"),
        (json!({"sub": null}), "403"),
        (json!({"scope": "read writer"}), "403"),
        (json!({"realm": {"roles": ["guest"]}}), "403"),
        (json!({"https://example.com/staff": false}), "403"),
    ];
    for (change, expected) in cases {
        let call = bearer(&issuer, merged(good.clone(), change))? + " | x-user: root | x-team: root";
        env.check_output(sent_headers(&["x-user", "x-team"]), &[(call, expected)])?;
    }
    Ok(())
}

#[test]
fn a_url_is_held_to_external_names_and_a_service_elsewhere_to_a_grant() -> Result<()> {
    let (env, issuer) = (serving()?, Issuer::start()?);
    env.policy("jwt", "HTTPRoute/app", from(&issuer, json!({"jwksURI": "http://127.0.0.2:9/keys"})))?;
    let message = env.wait_for_policy("jwt", "False RefNotPermitted")?;
    assert!(message.contains("externalNames"), "{message}");

    let other = env.neighbour()?;
    other.service_at("keys", issuer.port)?;
    let policy = from(&issuer, json!({"jwksURI": format!("http://keys.{}.svc/keys", other.namespace)}));
    env.policy("jwt", "HTTPRoute/app", policy)?;
    let (message, call) =
        (env.wait_for_policy("jwt", "False RefNotPermitted")?, bearer(&issuer, json!({"aud": "shop"}))?);
    assert!(message.contains("ReferenceGrant"), "{message}");
    env.expect_responses(&[(&call, "500")])?;

    let from = json!({"group": "troupe.dev", "kind": "RoutePolicy", "namespace": env.namespace});
    let grant = json!({"spec": {"from": [from], "to": [{"group": "", "kind": "Service"}]}});
    env.api.apply(&Ref::new("ReferenceGrant", &other.namespace, "keys").manifest(grant))?;
    env.wait_for_policy("jwt", AllPolicies.pick("True Accepted", "False UnsupportedValue"))?;
    env.check_responses(&[(&call, AllPolicies.pick("app", "500"))])
}
