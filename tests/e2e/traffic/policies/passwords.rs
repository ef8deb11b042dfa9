//! `basicAuth` and `apiKey`.

use std::process::Command;

use anyhow::Result;
use serde_json::json;
use testbed::{Reply, Scratch, output};

use super::env::{APR1, BCRYPT, SHA, basic, serving, with_password};
use crate::merged;
use crate::traffic::capability::Capability::{AllPolicies, CommonPolicies};
use crate::traffic::expect::{sent_headers, target};

#[test]
fn each_kind_of_hash_is_checked_and_the_backend_gets_the_name_but_not_the_password() -> Result<()> {
    let env = serving()?;
    let policy = merged(with_password(), json!({"basicAuth": {"realm": "Staff only", "userHeader": "X-User"}}));
    env.users(SHA)?;
    if !env.enforce_if(CommonPolicies, "HTTPRoute/app", policy, "/")? {
        return Ok(());
    }
    let challenge = |reply: &Reply| {
        let challenge = reply.headers.get("www-authenticate").and_then(|text| text.split(',').next());
        format!("{} {}", reply.status, challenge.unwrap_or("-"))
    };
    for (user, hash) in [("sha", SHA), ("apr", APR1), ("bcrypt", BCRYPT)] {
        env.secret("users", json!({"auth": format!("\u{feff}# Staff\r\n\r\n{user}:{hash}\r\n")}))?;
        let right = basic("/ | x-user: root | x_user: root", &format!("{user}:open sesame"));
        let expected = format!("{user} - -");
        env.expect_output(sent_headers(&["x-user", "x_user", "authorization"]), &[(right, &*expected)])?;
        let wrong = [
            "/".into(),
            "/ | authorization: Basic !".into(),
            "/ | authorization: Bearer token".into(),
            basic("/", &format!("{user}:open sesame!")),
            basic("/", &format!("{user}:")),
            basic("/", &format!("{user}:{hash}")),
            basic("/", "ann:open sesame"),
        ];
        env.check_output(challenge, &wrong.map(|call| (call, r#"401 Basic realm="Staff only""#)))?;
    }
    Ok(())
}

#[test]
#[ignore = "needs htpasswd"]
fn a_file_from_apaches_htpasswd_is_read() -> Result<()> {
    let (env, scratch) = (serving()?, Scratch::new()?);
    let file = scratch.write("users", "")?;
    let long = "a long one ".repeat(6);
    let users =
        [("-m", "apr", "pässword: with a colon"), ("-m", "long", &long), ("-B", "bcrypt", "$y €"), ("-s", "sha", "x")];
    for (flag, user, password) in users {
        output(Command::new("htpasswd").args(["-b", flag]).arg(&file).args([user, password]))?;
    }
    env.secret("users", json!({"auth": std::fs::read_to_string(file)?}))?;
    if env.enforce_if(CommonPolicies, "HTTPRoute/app", with_password(), "/")? {
        for (_, user, password) in users {
            let [right, wrong] = ["", "x"].map(|more| basic("/", &format!("{user}:{password}{more}")));
            env.check_responses(&[(wrong.clone(), "401"), (right, "app"), (wrong, "401")])?;
        }
    }
    Ok(())
}

#[test]
fn a_key_is_taken_from_a_header_or_the_query_and_is_not_passed_on() -> Result<()> {
    let env = serving()?;
    env.secret("partners", json!({"acme": "acme-key\n", "globex": "globex-key"}))?;
    env.secret("staff", json!({"ann": "ann-key", "bob": "bob-key"}))?;
    let secrets = json!([{"name": "partners"}, {"name": "staff", "key": "ann"}]);
    let policy = json!({"apiKey": {"secretRefs": secrets, "clientHeader": "X-Client"}});
    if !env.enforce_if(AllPolicies, "HTTPRoute/app", policy, "/")? {
        return Ok(());
    }
    env.check_output(
        sent_headers(&["x-client", "x-api-key"]),
        &[
            ("/ | x-api-key: acme-key | x-client: root", "acme -"),
            ("/ | x-api-key: ann-key", "ann -"),
            ("/ | x-api-key: bob-key", "401"),
            ("/?x-api-key=acme-key", "401"),
            ("/ | x-client: acme", "401"),
        ],
    )?;

    env.enforce("policy", "HTTPRoute/app", json!({"apiKey": {"secretRefs": secrets, "queryParameter": "key"}}))?;
    env.check_output(
        target,
        &[
            ("/list?key=globex-key&page=2", "any.test/list?page=2"),
            ("/list?key=globex-key", "any.test/list"),
            ("/list?z&key=globex-key&keys=%26b%3D+c&&a=", "any.test/list?z&keys=%26b%3D+c&&a="),
            ("/list?key=wrong", "401"),
            ("/list | x-api-key: globex-key", "401"),
        ],
    )?;
    env.secret("partners", json!({"acme": "acme-key", "globex": "a-new-key"}))?;
    env.expect_responses(&[("/?key=globex-key", "401"), ("/?key=a-new-key", "app")])
}
