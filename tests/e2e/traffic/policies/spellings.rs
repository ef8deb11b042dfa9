//! No spelling of a path, a host or a method gets past a guarded route to its backend.
//!
//! Seeded requests are sent from outside the office. Each one that reaches the backend is read as the most lenient
//! server would read it, and must then be for nothing that is guarded.

use anyhow::{Result, ensure};
use fastrand::Rng;
use serde_json::json;
use testbed::{Received, decoded};

use super::env::{SHA, only_office, with_password};
use crate::merged;
use crate::traffic::TrafficEnv;
use crate::traffic::capability::Capability::CommonPolicies;
use crate::traffic::expect::backend_or_refused;
use crate::traffic::manifests::{exact, prefix, rule};

const REQUESTS: usize = 3000;
const PATHS: [&str; 7] = ["/admin", "/admin/users", "/api/keys", "/items", "/metrics", "/healthz", "/shop/cart"];

fn pick<'a>(random: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[random.usize(..choices.len())]
}

/// Usually `plain`, and now and then one of `others`.
fn sometimes<'a>(random: &mut Rng, plain: &'a str, others: &[&'a str]) -> &'a str {
    if random.u8(..4) == 0 { pick(random, others) } else { plain }
}

fn slash(random: &mut Rng) -> &'static str {
    sometimes(random, "/", &["//", "///", "%2F", "%2f", "/%2F", "\\", "%5C", "/./", "/%2e/", ";a=b/", "/;/", "/.;/"])
}

fn path(random: &mut Rng) -> String {
    let mut spelled = String::new();
    for segment in pick(random, &PATHS).split('/').skip(1) {
        if random.u8(..4) == 0 {
            let (detour, up) = (pick(random, &["x", "healthz", "admin"]), ["..", "%2e%2e", ".%2E", "..;", "..;a"]);
            spelled += &[slash(random), detour, slash(random), pick(random, &up)].concat();
        }
        spelled += slash(random);
        spelled.extend(segment.chars().map(|letter| match random.u8(..16) {
            0 => format!("%{:02x}", u32::from(letter)),
            1 => format!("%{:02X}", u32::from(letter)),
            _ => letter.into(),
        }));
    }
    let end = sometimes(random, "", &["/", "/.", ";a=b", "%2F", "?a=/healthz", "?", "/x/.."]);
    format!("{}{spelled}{end}", if spelled.starts_with('/') { "" } else { "/" })
}

fn host(random: &mut Rng) -> String {
    let name = pick(random, &["shop.test", "shop.test", "staff.test"]).chars();
    let name: String =
        name.map(|letter| if random.u8(..12) == 0 { letter.to_ascii_uppercase() } else { letter }).collect();
    [&name, sometimes(random, "", &[".", ".."]), sometimes(random, "", &[":80", ":1234", ":", ":080", ":80:80"])]
        .concat()
}

/// The segments of a path, without their parameters, and with every slash and dot taken at its word.
fn segments(path: &str) -> Vec<String> {
    let mut resolved = Vec::new();
    for segment in decoded(path).split(['/', '\\']).filter_map(|segment| segment.split(';').next()) {
        match segment {
            "" | "." => {}
            ".." => _ = resolved.pop(),
            _ => resolved.push(segment.to_owned()),
        }
    }
    resolved
}

fn is_guarded(method: &str, Received { host, path, .. }: &Received) -> bool {
    let (host, segments) = (host.split(':').next().unwrap_or_default().trim_end_matches('.'), segments(path));
    match Vec::from_iter(segments.iter().map(String::as_str))[..] {
        ["healthz", ..] if CommonPolicies.is_supported() => false,
        _ if host.eq_ignore_ascii_case("staff.test") => true,
        ["admin", ..] | ["api", "keys", ..] => true,
        ["items", ..] => method.eq_ignore_ascii_case("DELETE"),
        // With a final slash it is another path, to which an exact match does not apply.
        ["metrics"] => decoded(path).rsplit(['/', '\\']).next().is_none_or(|last| last.starts_with("metrics")),
        _ => false,
    }
}

#[test]
fn no_spelling_gets_past_a_guarded_route() -> Result<()> {
    let env = TrafficEnv::http(&["app"])?;
    env.route("open", &[rule(prefix("/"), "app"), rule(prefix("/api"), "app")])?;
    let deleting = merged(prefix("/items"), json!({"method": "DELETE"}));
    env.route(
        "guarded",
        &[prefix("/admin"), prefix("/api/keys"), exact("/metrics"), deleting].map(|it| rule(it, "app")),
    )?;
    env.route_with("HTTPRoute", "staff", json!({"hostnames": ["staff.test"], "rules": [rule(prefix("/"), "app")]}))?;
    env.enforce("paths", "HTTPRoute/guarded", only_office())?;
    let exception = json!({"exceptPaths": CommonPolicies.pick(Some(["/healthz"]), None)});
    env.enforce("host", "HTTPRoute/staff", merged(only_office(), exception))?;
    env.expect_responses(&[
        ("/items", "app"),
        ("/administer", "app"),
        ("/admin", "403"),
        ("/admin from 127.0.7.1", "app"),
    ])?;

    let seed = std::env::var("TROUPE_SEED").map_or(Ok(1), |seed| seed.parse())?;
    let (mut random, mut served, mut refused) = (Rng::with_seed(seed), 0, 0);
    for _ in 0..REQUESTS {
        let method = pick(&mut random, &["GET", "GET", "POST", "DELETE", "delete", "Delete"]);
        let host = host(&mut random);
        // The HTTP/2 client cannot send two ports.
        let scheme = if host.ends_with(":80:80") { "http" } else { sometimes(&mut random, "http", &["h2c"]) };
        let call = format!("{method} {scheme}://any.test{} | host: {host}", path(&mut random));
        let reply = env.proxy.send(&(&call).into())?;
        refused += usize::from(reply.status == "403");
        if let Some(received) = reply.received {
            ensure!(!is_guarded(method, &received), "with TROUPE_SEED={seed}, {call} got through as {received:?}");
            served += 1;
        }
    }
    ensure!(served.min(refused) > REQUESTS / 20, "only {served} were served, and {refused} refused by a policy");
    Ok(())
}

#[test]
fn a_laxer_route_takes_no_spelling_from_a_stricter_one_and_a_pattern_is_guarded_in_its_escapes() -> Result<()> {
    let env = TrafficEnv::http(&["app"])?;
    let reading = merged(prefix("/files"), json!({"method": "GET"}));
    env.route("public", &[rule(prefix("/public"), "app"), rule(reading, "app")])?;
    env.route("staff", &[rule(prefix("/"), "app")])?;
    env.users(SHA)?;
    env.enforce("platform", "Gateway/edge", json!({"clients": {"deny": ["192.0.2.13"]}}))?;
    if !env.enforce_if(CommonPolicies, "HTTPRoute/staff", with_password(), "/")? {
        return Ok(());
    }
    env.expect_responses(&[("/public/x", "app"), ("/files", "app"), ("MOVE /files", "401")])?;
    let others = ["/public%2Fx", "/public;x", "/;x/public", "BREW /files", "get /files"];
    env.check_output(backend_or_refused, &others.map(|call| (call, "refused")))?;

    env.route("public", &[rule(prefix("/"), "app")])?;
    env.route("staff", &[rule(json!({"path": {"type": "RegularExpression", "value": "^/users/@me"}}), "app")])?;
    env.expect_responses(&[("/users/@me", "401"), ("/users/%40me", "400"), ("/users/a%3Ab", "app")])
}

#[test]
fn a_pattern_is_guarded_against_parameters_and_backslashes() -> Result<()> {
    let env = TrafficEnv::http(&["app"])?;
    env.route("open", &[rule(prefix("/"), "app")])?;
    env.route("staff", &[rule(json!({"path": {"type": "RegularExpression", "value": "^/users/[0-9]+$"}}), "app")])?;
    env.enforce("office", "HTTPRoute/staff", only_office())?;
    env.expect_responses(&[("/users/me", "app"), ("/users/1", "403"), ("/users/1 from 127.0.7.1", "app")])?;
    env.check_output(backend_or_refused, &["/users;a/1", "/users/1;a", "/users%5C1"].map(|call| (call, "refused")))
}
