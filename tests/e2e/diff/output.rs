//! What the command reads and prints, and its exit status.

use std::process::Command;

use anyhow::Result;
use serde_json::{Value, json};
use testbed::Scratch;

use super::{changes, object, platform, policy, route, run, with_spec};
use crate::traffic::manifests::{filtered, header, prefix, request_headers, rule};
use crate::traffic::policies::with_password;
use crate::{binary, merged};

const BASE: &str = "\
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge}
spec:
  gatewayClassName: troupe
  listeners: [{name: https, protocol: HTTPS, port: 443, tls: {certificateRefs: [{name: web}]}}]
---
apiVersion: v1
kind: Service
metadata: {name: cart}
spec: {ports: [{port: 80}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: cart}
spec:
  parentRefs: [{name: edge}]
  hostnames: [shop.example.com]
  rules:
    - backendRefs: [{name: cart, port: 80}]
    - matches: [{path: {value: /cart}}]
      backendRefs:
        - name: cart
          port: 80
";

fn on_envoy(own: &[Value]) -> Vec<Value> {
    [&platform("Envoy"), own].concat()
}

#[test]
fn the_manuals_example_is_what_is_printed_from_a_folder_or_a_pipe() -> Result<()> {
    let scratch = Scratch::new()?;
    for (folder, text) in
        [("main", BASE.into()), ("branch", BASE.replace("          port: 80", "          port: 8080"))]
    {
        std::fs::create_dir(scratch.path(folder))?;
        scratch.write(&format!("{folder}/shop.yaml"), text)?;
    }
    std::fs::create_dir(scratch.path("empty"))?;
    let diff = |arguments: &str| {
        let mut troupe = Command::new(binary());
        troupe.current_dir(scratch.path("")).env_clear().stdin(std::fs::File::open(scratch.path("branch/shop.yaml"))?);
        let output = troupe.args(["diff", "-n", "shop"]).args(arguments.split(' ')).output()?;
        anyhow::Ok((output.status.code(), String::from_utf8([output.stdout, output.stderr].concat())?))
    };
    let (code, text) = diff("--base main -f branch")?;
    assert!(
        code == Some(1)
            && include_str!("../../../docs/guides/pull-requests.md").contains(&format!("```text\n{text}```")),
        "{text}"
    );
    assert_eq!(diff("--base main -f -")?, (code, text.replace("branch/shop.yaml", "standard input")));

    for (arguments, expected) in [
        ("--base branch -f -", 0),
        ("--base main -f branch --fail-on exposure,takeover", 0),
        ("--base main -f branch --fail-on outage", 1),
        ("--base empty -f branch", 1),
        ("--base /dev/null -f branch", 2),
        ("--base main -f nowhere", 2),
        ("--base - -f -", 2),
        ("--base main -f branch --prune -l a", 2),
    ] {
        assert_eq!(diff(arguments)?.0, Some(expected), "{arguments}");
    }
    Ok(())
}

#[test]
fn a_mistake_in_the_change_is_an_error_and_one_in_the_base_is_not() -> Result<()> {
    let (good, bad) =
        (route("shop/good", &[rule(prefix("/"), "app")]), route("blog/bad", &[json!({"backendRef": []})]));
    assert_eq!(
        run([&on_envoy(std::slice::from_ref(&bad)), &on_envoy(&[bad.clone(), good.clone()])], &["--fail-on=outage"])?
            .code,
        Some(0)
    );
    let printed = run([&on_envoy(&[]), &on_envoy(&[bad])], &[])?;
    assert!(
        printed.code == Some(2) && printed.err.contains("next.json:6: refused: HTTPRoute blog/bad: spec.rules[0]"),
        "{printed:?}"
    );

    // Silence must not be mistaken for no change.
    let stray = with_spec(good.clone(), json!({"parentRefs": [{"name": "other"}]}));
    assert!(run([&on_envoy(&[]), &on_envoy(&[stray])], &[])?.out.contains("so its requests are not compared"));
    let alone = run([&platform("Envoy")[2..], &[good]], &[])?;
    assert!(alone.code == Some(2) && alone.err.contains("neither side has a proxy"), "{alone:?}");
    Ok(())
}

#[test]
fn many_like_changes_are_folded_into_one() -> Result<()> {
    let routes = |limit: &str| {
        let each = (0..100).map(|number| {
            let own = merged(
                rule(prefix(&format!("/r{number}")), "app"),
                json!({"timeouts": {"request": format!("{}{limit}", number + 1)}}),
            );
            route(&format!("shop/r{number}"), &[own])
        });
        on_envoy(&Vec::from_iter(each))
    };
    for (after, expected) in [(routes("ms"), "99 more such changes"), (on_envoy(&[]), "; and 97 more")] {
        let printed = run([&routes("s"), &after], &[])?.out;
        assert!(printed.lines().count() <= 10 && printed.contains(expected), "{printed}");
    }
    Ok(())
}

#[test]
fn users_text_stays_text_in_a_terminal_a_shell_and_markdown() -> Result<()> {
    const TEXT: &str = "``a'$(id)` ![x](y) <b>@all \u{202e}";
    let after =
        on_envoy(&[route("shop/shop", &[rule(merged(prefix("/"), json!({"headers": [header("X-A", TEXT)]})), "app")])]);
    let print = |form| run([&on_envoy(&[]), &after], &["-o", form]).map(|printed| printed.out);
    assert!(!print("text")?.contains('\u{202e}'));
    let markdown = print("markdown")?;
    let outside = markdown.lines().filter(|line| line.contains("@all")).flat_map(|line| line.split("```").step_by(2));
    assert_eq!(String::from_iter(outside), "- **change**:   - Try: ", "{markdown}");

    let report: Value = serde_json::from_str(&print("json")?)?;
    let command = report["changes"][0]["classes"][0]["example"]["command"].as_str().unwrap_or_default();
    let echoed =
        testbed::output(Command::new("sh").args(["-c", &format!(r#"curl() {{ printf '%s\n' "$@"; }}; {command}"#)]))?;
    assert_eq!(echoed, format!("-H\nx-a: {TEXT}\nhttp://shop.test/\n"));
    Ok(())
}

#[test]
fn an_edit_that_cannot_be_judged_is_never_silent() -> Result<()> {
    let shop = route("shop/shop", &[rule(prefix("/"), "app")]);
    let stray = with_spec(shop.clone(), json!({"parentRefs": [{"name": "other"}]}));
    let guard = policy("shop/guard", "shop", with_password());
    let moved = object("Service", "shop/app", json!({"ports": [{"port": 80, "targetPort": 8080}]}));
    for (before, after, expected) in [
        (vec![stray.clone()], vec![], "HTTPRoute shop/shop: No proxy of troupe's has it on either side"),
        (vec![stray.clone(), guard], vec![stray.clone()], "No proxy of troupe's has HTTPRoute shop/shop"),
        (vec![shop.clone()], vec![shop.clone(), moved], "Its selector or a targetPort changes"),
        (vec![shop.clone()], vec![shop, stray], "It replaces the one at"),
    ] {
        let printed = run([&on_envoy(&before), &on_envoy(&after)], &[])?;
        assert!(printed.out.contains(expected), "{printed:?}");
    }
    Ok(())
}

#[test]
fn a_credential_in_a_header_is_compared_and_not_printed() -> Result<()> {
    let with = |token| {
        let set = request_headers(json!({"set": [header("Authorization", token)]}));
        on_envoy(&[route("shop/shop", &[filtered("/", &[set])])])
    };
    let printed = run([&with("Bearer old"), &with("Bearer new")], &[])?;
    assert!(printed.code == Some(1) && !printed.out.contains("Bearer"), "{printed:?}");
    Ok(())
}

#[test]
fn another_external_name_is_a_change() -> Result<()> {
    let settings =
        object("OperatorConfig", "troupe-system/troupe", json!({"gateway": {"externalNames": ["*.example.org"]}}));
    let with = |name| {
        let service = object("Service", "shop/far", json!({"type": "ExternalName", "externalName": name}));
        [settings.clone(), service, route("shop/shop", &[rule(prefix("/"), "far")])]
    };
    assert_eq!(
        changes(&with("a.example.org"), &with("b.example.org"))?,
        ["change: http(s)://shop.test/* | external name a.example.org:80 → external name b.example.org:80"]
    );
    Ok(())
}
