//! `troupe render` refuses what an API server refuses, and nothing that it accepts.

use std::collections::BTreeMap;

use anyhow::Result;
use reqwest::Method;
use serde_json::{Value, json};
use testbed::{Ref, documents, oracles, printed_crds};

use super::{render, stream};
use crate::{binary, elements, exclusive_cluster, merged};

const VALID: &str = include_str!("valid.yaml");
/// Enables only the guard module, which reads none of these kinds, so that only the schema checks run.
const SCHEMAS_ONLY: [&str; 4] = ["-f", "-", "--modules=guard", "--output=json"];

/// The message with which `render` refuses each of `objects`, by position.
fn refusals(objects: &[Value]) -> Result<BTreeMap<usize, String>> {
    let rendered = render(&SCHEMAS_ONLY, stream(objects))?;
    anyhow::ensure!(matches!(rendered.code, Some(0 | 3)), "{}", rendered.stderr);
    let refusal = |found: &Value| {
        let line = found["at"].as_str().unwrap_or_default().trim_start_matches("standard input:");
        Ok((line.parse::<usize>()? - 1, found["message"].to_string()))
    };
    elements(&rendered.result["refused"]).iter().map(refusal).collect()
}

#[test]
fn each_mistake_is_named_at_the_line_of_its_field() -> Result<()> {
    let rendered = render(&SCHEMAS_ONLY, VALID)?;
    assert_eq!((rendered.code, &rendered.result["refused"]), (Some(0), &json!([])), "{}", rendered.stderr);
    let gateway_api = "apiVersion: gateway.networking.k8s.io/v1\nkind: GRPCRoute";
    let mistakes = [
        ("kind: HTTPRoute\n", "kind: HttpRoute\n", "did you mean HTTPRoute in gateway.networking.k8s.io/v1?"),
        ("kind: Secret\n", "kind: Secert\n", "did you mean Secret in v1?"),
        (gateway_api, "apiVersion: networking.k8s.io/v1\nkind: GRPCRoute", "did you mean GRPCRoute in gateway."),
        ("networking.k8s.io/v1\nkind: Ingress\n", "extensions/v1beta1\nkind: Ingress\n", "did you mean Ingress in"),
        ("apisix.apache.org/v2", "apisix.apache.org/v1", "there is no ApisixRoute in apisix.apache.org/v1; use"),
        ("  parentRefs:\n", "  parentRef:\n", "spec.parentRef: unknown field; did you mean parentRefs?"),
        ("weight: 0", "wieght: 0", "spec.rules[0].backendRefs[0].wieght: unknown field; did you mean weight?"),
        ("value: /cart%20a", "vaule: /cart", "spec.rules[0].matches[0].path.vaule: unknown field; did you mean value?"),
        ("- host: shop.example.com", "- hosts: [shop.example.com]", "spec.rules[0].hosts: unknown field"),
        ("hostnames: [shop.example.com]", "hostnames: ['https://shop.example.com']", "expected a lower-case hostname"),
        ("value: /cart%20a", "value: cart", "spec.rules[0].matches[0].path: the path must start with a slash"),
        ("{path: /cart,", "{path: cart,", "spec.rules[0].http.paths[0].path: expected a path that starts with a slash"),
        ("type: URLRewrite", "type: RequestMirror", "spec.rules[0].filters[0].requestMirror: is required by this type"),
        (
            "labels: {app: edge}",
            "labels: {app: 1.0}",
            "metadata.labels.app: expected a string; put the value in quotes",
        ),
        ("tls.crt: \"YQ==\\n\"", "tls.crt: hunter2", "data.tls.crt: expected base64"),
        ("{engine: Traefik,", "{managed: {}, engine: Traefik,", "DataPlane default/edge: spec: "),
    ];
    for (right, wrong, expected) in mistakes {
        let document = VALID.split("---\n").find(|document| document.contains(right)).unwrap_or_default();
        let line = 1 + document[..document.find(right).unwrap_or_default()].matches('\n').count();
        let rendered = render(&SCHEMAS_ONLY, document.replacen(right, wrong, 1))?;
        let start = format!("standard input:{line}: refused: ");
        let is_named = rendered.stderr.lines().any(|stderr| stderr.starts_with(&start) && stderr.contains(expected));
        assert!(rendered.code == Some(3) && is_named, "{wrong}: {}", rendered.stderr);
        assert!(!rendered.text.contains("hunter2"), "{}", rendered.text);
    }
    Ok(())
}

#[test]
fn other_projects_kinds_and_later_or_experimental_fields_pass() -> Result<()> {
    let foreign = [
        "networking.istio.io/v1/Gateway",
        "serving.knative.dev/v1/Service",
        "policy.linkerd.io/v1beta3/HTTPRoute",
        "gateway.envoyproxy.io/v1alpha1/BackendTrafficPolicy",
        "gateway.networking.x-k8s.io/v1alpha1/XBackendTrafficPolicy",
        "networking.k8s.io/v1/NetworkPolicy",
        "networking.k8s.io/v1/ServiceCIDR",
        "v1/Endpoints",
        "v1/Node",
    ];
    let mut objects = Vec::from(foreign.map(|kind| Ref::new(kind, "", "a").manifest(json!({"spec": {"anything": 1}}))));
    let pod = json!({"hostnameOverride": "a", "containers": [{"name": "app", "image": "app"}]});
    let route = json!({"useDefaultGateways": "All", "rules": [{"retry": {"attempts": 2}}]});
    objects.extend(
        [("Pod", pod), ("HTTPRoute", route)]
            .map(|(kind, spec)| Ref::new(kind, "", "a").manifest(json!({"spec": spec}))),
    );
    let rendered = render(&[&SCHEMAS_ONLY[..], &["--strict"]].concat(), stream(&objects))?;
    assert_eq!((rendered.code, &*rendered.stderr), (Some(0), ""));
    Ok(())
}

/// Copies of `value` that differ from it in one place, each with a description of the change.
fn mutants(value: &Value) -> Vec<(String, Value)> {
    let mut others = vec![json!(true)];
    let mut nested = Vec::new();
    match value {
        Value::String(_) => {
            others.extend(["", "Not a name", "a.b", "https://a.b/c", &"a".repeat(254)].map(Value::from))
        }
        Value::Number(_) => others.extend([json!(-1), json!(0), json!(65536), json!(1.5), json!("1")]),
        Value::Array(items) => {
            others.extend([json!([]), [&items[..], &items[..1]].concat().into(), vec![items[0].clone(); 17].into()]);
            for (position, item) in items.iter().enumerate() {
                nested.extend(mutants(item).into_iter().map(|(change, item)| {
                    let mut copy = value.clone();
                    copy[position] = item;
                    (format!("[{position}]{change}"), copy)
                }));
            }
        }
        Value::Object(members) => {
            nested.push((" + unknown".into(), merged(value.clone(), json!({"unknown": "a"}))));
            for (name, member) in members {
                nested.push((format!(" - {name}"), merged(value.clone(), json!({name: null}))));
                nested.extend(mutants(member).into_iter().map(|(change, member)| {
                    let mut copy = value.clone();
                    copy[name] = member;
                    (format!(".{name}{change}"), copy)
                }));
            }
        }
        _ => {}
    }
    others.into_iter().map(|other| (format!(" = {:.24}", other.to_string()), other)).chain(nested).collect()
}

/// Gateway API's kinds are compared only if `TROUPE_ORACLES` has the official CRDs.
#[test]
fn a_real_api_server_agrees_on_every_small_change_to_a_valid_manifest() -> Result<()> {
    let cluster = exclusive_cluster()?;
    cluster.install_crds(&printed_crds(binary(), "cloud-sql,app-routing")?)?;
    let (mut disagreements, mut compared) = (Vec::new(), 0);
    for valid in documents(VALID)? {
        let api_version = valid["apiVersion"].as_str().unwrap_or_default();
        if api_version.starts_with("gateway.") && oracles().is_none() {
            continue;
        }
        let path = format!("{}?dryRun=All&fieldValidation=Strict", Ref::of(&valid).collection());
        let dry_run =
            |object: &Value| cluster.api.send(Method::POST, &path, "application/json", Some(object)).map(drop);
        testbed::eventually("the valid manifest to be taken", || dry_run(&valid))?;
        // These three fields are part of the request's URL, so changes to them are skipped.
        let identity =
            |object: &Value| ["/apiVersion", "/kind", "/metadata/namespace"].map(|at| object.pointer(at).cloned());
        let (changes, objects): (Vec<_>, Vec<_>) =
            mutants(&valid).into_iter().filter(|(_, object)| identity(object) == identity(&valid)).unzip();
        for (changes, objects) in changes.chunks(200).zip(objects.chunks(200)) {
            let mut refusals = refusals(objects)?;
            for (position, (change, object)) in changes.iter().zip(objects).enumerate() {
                // The API server validates built-in kinds in Go code, and `built_in.yaml` has only the common rules of
                // that code.
                let is_built_in = !api_version.contains('.')
                    || api_version.ends_with(".k8s.io/v1") && !api_version.starts_with("gateway.");
                match (dry_run(object).err().map(|error| error.to_string()), refusals.remove(&position)) {
                    (None, Some(render_error)) => {
                        disagreements.push(format!("{}{change}: only troupe says {render_error}", valid["kind"]))
                    }
                    (Some(server_error), None) if !(is_built_in && server_error.contains(": 422 ")) => {
                        disagreements.push(format!("{}{change}: only the server says {server_error}", valid["kind"]));
                    }
                    _ => compared += 1,
                }
            }
        }
    }
    assert!(disagreements.is_empty() && compared > 500, "{}", disagreements.join("\n"));
    Ok(())
}
