//! `troupe render`.

mod golden;
mod pull_request;
mod schemas;
mod warnings;

use std::io::Write;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use testbed::{Authority, Backend, CLASS, CONTROLLER, GatewayEnv, Ref, Scratch, chart, documents, until};

use crate::{binary, gateway_env, shared_cluster};

struct Rendered {
    code: Option<i32>,
    text: String,
    result: Value,
    stderr: String,
}

impl Rendered {
    /// Finds an object in one list of the result, such as `created` or `changed`.
    fn object(&self, part: &str, kind: &str, name: &str) -> Result<&Value> {
        let mut all = self.result[part].as_array().into_iter().flatten();
        let found = all.find(|object| object["kind"] == kind && object["metadata"]["name"] == name);
        found.with_context(|| format!("no {kind} {name} is {part} in {}{}", self.text, self.stderr))
    }
}

fn render(arguments: &[&str], input: impl AsRef<[u8]>) -> Result<Rendered> {
    let mut command = Command::new(binary());
    command
        .arg("render")
        .args(arguments)
        .env_clear()
        .env("TROUPE_CONFIG", testbed::SETTINGS)
        .current_dir(format!("{}/deploy/examples", env!("CARGO_MANIFEST_DIR")));
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    child.stdin.take().into_iter().try_for_each(|mut pipe| pipe.write_all(input.as_ref()))?;
    let output = child.wait_with_output()?;
    let (text, stderr) = (String::from_utf8(output.stdout)?, String::from_utf8(output.stderr)?);
    let result = if arguments.contains(&"summary") { Value::Null } else { documents(&text)?.pop().unwrap_or_default() };
    Ok(Rendered { code: output.status.code(), result, text, stderr })
}

fn stream(objects: &[Value]) -> String {
    objects.iter().map(|object| format!("{object}\n")).collect()
}

fn without_times(mut status: Value) -> Value {
    match &mut status {
        Value::Object(members) => {
            members.remove("lastTransitionTime");
            members.values_mut().for_each(|member| *member = without_times(member.take()));
        }
        Value::Array(items) => items.iter_mut().for_each(|item| *item = without_times(item.take())),
        _ => {}
    }
    status
}

#[test]
fn rendering_manifests_or_a_clusters_dump_matches_what_the_cluster_does() -> Result<()> {
    let env = gateway_env(&[])?;
    let (backend, class) = (Backend::text("app")?, Ref::new("GatewayClass", "", CLASS));
    let bad = GatewayEnv::rule(json!({"path": {"type": "RegularExpression", "value": "/("}}), "app");
    let routes = [
        env.route("good", "app"),
        env.route("lost", "nobody"),
        env.route_with("bad", json!({"rules": [bad]})),
        env.route_with("bare", json!({"hostnames": ["a.test"]})),
    ];
    let mut objects = vec![
        env.data_plane(),
        env.gateway(),
        Backend::service(&env.namespace, "app"),
        backend.slice(&env.namespace, "app"),
    ];
    objects.extend(routes.clone());
    objects.iter().try_for_each(|object| env.api.apply(object).map(drop))?;
    objects.push(class.manifest(json!({"spec": {"controllerName": CONTROLLER}})));

    let rendered = render(&["-f", "-"], stream(&objects))?;
    assert_eq!(rendered.code, Some(3), "{}", rendered.stderr);
    let refused: Vec<_> =
        rendered.result["refused"].as_array().into_iter().flatten().map(|finding| &finding["at"]).collect();
    assert!(!refused.is_empty() && refused.iter().all(|at| *at == "standard input:7"), "{}", rendered.stderr);
    assert!(rendered.stderr.contains("standard input:6: warning: HTTPRoute "), "{}", rendered.stderr);
    for (kind, name) in
        ["good", "lost", "bad", "bare"].map(|name| ("HTTPRoute", name)).into_iter().chain([("Gateway", "edge")])
    {
        let mut expected = rendered.object("changed", kind, name)?["status"].clone();
        // The status repeats the parentRef, which only the API server fills with defaults.
        let forget_reference = |status: &mut Value| status.pointer_mut("/parents/0/parentRef").map(Value::take);
        forget_reference(&mut expected);
        until(&format!("the status of {kind} {name}"), expected, || {
            let mut status = without_times(env.status(kind, name)?);
            forget_reference(&mut status);
            Ok(status)
        })?;
    }
    let configuration = &rendered.result["proxies"][0]["configuration"];
    let rules = |routers: &Value| {
        let pushed = routers
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(name, _)| !name.contains('@') || name.ends_with("@rest"));
        Value::from_iter(
            pushed.map(|(name, router)| (name.trim_end_matches("@rest"), json!([router["rule"], router["priority"]]))),
        )
    };
    assert!(configuration.to_string().contains("/good"), "{configuration}");
    until("the routers", rules(&configuration["http"]["routers"]), || Ok(rules(&env.proxy.raw_data()?["routers"])))?;

    let kinds = "dataplanes,gateways,httproutes,services,endpointslices";
    let dump = shared_cluster()?.run("kubectl", &["get", kinds, "--namespace", &env.namespace, "--output=yaml"])?;
    let again = render(&["-f", "-"], format!("{dump}---\n{}", env.api.get(&class)?))?;
    let services = |rendered: &Rendered| rendered.result["proxies"][0]["configuration"]["http"]["services"].clone();
    assert_eq!((again.code, services(&again)), (Some(3), services(&rendered)), "{}", again.stderr);
    Ok(())
}

#[test]
fn a_gateway_of_the_charts_class_gets_its_proxy_and_every_run_prints_the_same() -> Result<()> {
    let chart = chart::render(
        "troupe",
        "troupe-system",
        &["--api-versions=gateway.networking.k8s.io/v1/GatewayClass", "--api-versions=gateway.networking.k8s.io/v1"],
    )?;
    let gateway = "apiVersion: gateway.networking.k8s.io/v1\nkind: Gateway\nmetadata: {name: edge}\nspec:\n  gatewayClassName: troupe\n  listeners: [{name: web, protocol: HTTP, port: 80}]\n";
    let input = format!("\u{feff}{chart}\n---\n{gateway}").replace('\n', "\r\n");
    let rendered = render(&["-f", "-", "-n", "shop", "--strict"], &input)?;
    assert_eq!((rendered.code, &*rendered.stderr), (Some(0), ""));
    let deployment = &rendered.object("created", "Deployment", "edge-proxy")?["metadata"];
    assert_eq!([&deployment["namespace"], &deployment["ownerReferences"][0]["name"]], ["shop", "edge"]);
    assert_eq!(rendered.object("created", "Service", "edge-proxy")?["spec"]["ports"][0]["port"], 80);
    assert_eq!(rendered.object("created", "Secret", "edge-proxy")?["data"]["token"], "(secret)");

    let wide: Vec<_> = input.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(render(&["-f", "-", "-n", "shop", "-o", "json"], wide)?.result, rendered.result);

    let alone = render(&["-f", "-", "--strict"], gateway)?;
    assert!(
        alone.code == Some(3) && alone.stderr.contains("It names GatewayClass troupe, which is not in the input"),
        "{}",
        alone.stderr
    );
    Ok(())
}

#[test]
fn no_secret_is_printed() -> Result<()> {
    let identity = Authority::new("ca")?.issue("hello", &["hello.example.com"])?;
    let secret =
        |name| Ref::new("Secret", "default", name).manifest(json!({"stringData": {"key": format!("hunter2-{name}")}}));
    let mut objects = Vec::from(["apisix-admin", "csrf", "reports-key"].map(secret));
    objects.extend([identity.secret("default", "hello-tls"), Backend::service("default", "hello")]);
    let https =
        json!({"name": "https", "protocol": "HTTPS", "port": 443, "tls": {"certificateRefs": [{"name": "hello-tls"}]}});
    objects.push(
        Ref::new("Gateway", "default", "safe")
            .manifest(json!({"spec": {"gatewayClassName": "production", "listeners": [https]}})),
    );

    let traefik = json!({"parametersRef": {"group": "troupe.dev", "kind": "DataPlane", "name": "traefik"}});
    objects.extend([
        Ref::new("DataPlane", "default", "traefik").manifest(json!({"spec": {"engine": "Traefik", "managed": {}}})),
        Ref::new("Gateway", "default", "other").manifest(
            json!({"spec": {"gatewayClassName": "production", "infrastructure": traefik, "listeners": [https]}}),
        ),
    ]);

    let rendered = render(&["-f", "apisix.yaml", "plugins.yaml", "managed.yaml", "-", "-o", "json"], stream(&objects))?;
    assert_eq!(rendered.code, Some(0), "{}", rendered.stderr);
    for shown in
        ["\"csrf\"", "\"key-auth\"", "\"ssls\"", "\"keyFile\"", "Secret/default/hello-tls", "\"time_window\": 60"]
    {
        assert!(rendered.text.contains(shown), "{shown} is missing from {}", rendered.text);
    }
    assert!(!rendered.text.contains("hunter2") && !rendered.text.contains("PRIVATE KEY"), "{}", rendered.text);
    Ok(())
}

#[test]
fn the_other_modules_show_their_pods_and_objects_or_say_that_they_are_off() -> Result<()> {
    let rendered = render(&["-f", "cloud-sql.yaml", "--modules=cloud-sql", "--strict"], "")?;
    assert_eq!(rendered.code, Some(0), "{}", rendered.stderr);
    let pod = &rendered.result["pods"][0];
    assert_eq!(pod["metadata"]["generateName"], "shop-(unknown)-");
    assert!(pod["spec"].to_string().contains("my-project:europe-west1:orders"), "{pod}");

    let job = json!({"metadata": {"labels": {"database": "orders"}}, "spec": {"template": {"spec": {"containers": [{"name": "app"}]}}}});
    let nightly =
        Ref::new("CronJob", "default", "nightly").manifest(json!({"spec": {"schedule": "@daily", "jobTemplate": job}}));
    let rendered = render(&["-f", "cloud-sql.yaml", "-", "--modules=cloud-sql"], nightly.to_string())?;
    assert!(rendered.result["pods"][1]["spec"].to_string().contains("csql-default-reports"), "{}", rendered.text);

    let pod = Ref::new("Pod", "default", "alone")
        .manifest(json!({"spec": {"containers": [{"name": "app", "image": "app"}]}}));
    let proxy = Ref::new("AuthProxyWorkload", "default", "db").manifest(json!({"spec": {
        "workloadSelector": {"kind": "Pod", "name": "alone"}, "instances": [{"connectionString": "p:r:i", "port": 5432}],
    }}));
    let rendered = render(&["-f", "-", "--modules=cloud-sql", "--strict"], stream(&[pod, proxy]))?;
    assert_eq!(rendered.object("pods", "Pod", "alone")?["spec"]["initContainers"][0]["name"], "csql-default-db");
    assert_eq!((rendered.code, &rendered.result["deleted"]), (Some(0), &json!([])), "{}", rendered.stderr);

    let settings = Ref::new("OperatorConfig", "troupe-system", "troupe")
        .manifest(json!({"spec": {"appRouting": {"msi": "msi", "tenantId": "tenant"}}}));
    let rendered = render(&["-f", "app-routing.yaml", "-", "--modules=app-routing"], settings.to_string())?;
    assert_eq!(rendered.object("created", "HorizontalPodAutoscaler", "internal-0")?["spec"]["minReplicas"], 3);
    assert_eq!(rendered.object("changed", "Ingress", "shop")?["spec"]["tls"][0]["secretName"], "keyvault-shop");
    assert!(!rendered.stderr.contains("does not settle"), "{}", rendered.stderr);

    let off = render(&["-f", "cloud-sql.yaml"], "")?;
    assert!(
        off.stderr
            .starts_with("cloud-sql.yaml:2: warning: AuthProxyWorkload: It is left out without --modules cloud-sql"),
        "{}",
        off.stderr
    );
    Ok(())
}

#[test]
fn mistakes_that_set_no_condition_are_reported_too() -> Result<()> {
    let backend = json!({"service": {"name": "hello", "port": {"number": 80}}});
    let ingress =
        |class, metadata| json!({"metadata": metadata, "spec": {"ingressClassName": class, "defaultBackend": backend}});
    let credentials = json!({"basicAuth": {"value": {"username": "a", "password": 987_654}}});
    for (kind, body, code, expected) in [
        (
            "Ingress",
            ingress("apisix", json!({"annotations": {"k8s.apisix.apache.org/auth-type": "x"}})),
            3,
            "k8s.apisix.apache.org/auth-type",
        ),
        (
            "Ingress",
            ingress("apisix", json!({"labels": {"version": 1.0}})),
            3,
            "metadata.labels.version: expected a string",
        ),
        ("Ingress", ingress("typo", json!({})), 0, "It names IngressClass typo"),
        (
            "HTTPRoute",
            json!({"spec": {"parentRefs": [{"name": "apisix"}, {"name": "typo"}]}}),
            0,
            "It names Gateway default/typo",
        ),
        ("ApisixConsumer", json!({"spec": {"authParameter": credentials}}), 3, "spec.authParameter"),
    ] {
        let rendered = render(&["-f", "apisix.yaml", "-"], Ref::new(kind, "default", "it").manifest(body).to_string())?;
        assert!(
            rendered.code == Some(code) && rendered.stderr.contains(&format!("{kind} default/it: {expected}")),
            "{}",
            rendered.stderr
        );
        assert!(!rendered.text.contains("987654"), "{}", rendered.stderr);
    }
    Ok(())
}

#[test]
fn settings_and_manifests_are_read_alike() -> Result<()> {
    let (scratch, utf16) =
        (Scratch::new()?, |text: String| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    let settings = "apiVersion: troupe.dev/v1\nkind: OperatorConfig\nspec: {gateway: {controllerName: a.io/b}}";
    let objects = "apiVersion: gateway.networking.k8s.io/v1\nkind: GatewayClass\nmetadata: {name: a}\nspec: {controllerName: a.io/b}\n\
                   ---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {commit: 1234e567}";
    let [settings, objects] =
        [settings, objects].map(|text| utf16(format!("\u{feff}---\n# empty\n---\n{text}\n---\n")));
    let config = scratch.path("config.yaml").display().to_string();
    std::fs::write(&config, settings)?;
    let rendered = render(&["-f", "-", "--strict", "--config", &config], objects)?;
    assert_eq!((rendered.code, &*rendered.stderr), (Some(0), ""));
    assert_eq!(rendered.object("changed", "GatewayClass", "a")?["status"]["conditions"][0]["status"], "True");
    Ok(())
}

#[test]
fn a_folder_is_read_whole_and_each_mistake_has_its_file_and_line() -> Result<()> {
    let scratch = Scratch::new()?;
    let folder = scratch.path("manifests").display().to_string();
    std::fs::create_dir_all(format!("{folder}/deep/.git"))?;
    scratch.write("manifests/deep/.git/state.json", "[")?;
    scratch.write("manifests/notes.md", "[")?;
    scratch.write("manifests/kustomization.yaml", "resources: [deep]\n")?;
    let start = "# A comment\napiVersion: gateway.networking.k8s.io/v1\nkind: Gateway\n";
    let spec = "spec: {gatewayClassName: a, listeners: [{name: a, port: 80, protocol: HTTP}]}";
    for (rest, code, expected) in [
        (
            "metadata: {name: a}\nspec: {gatewayClassName: a, listeners: 3}",
            3,
            "a.yml:5: refused: Gateway default/a: spec.listeners: expected",
        ),
        (
            &format!("metadata: {{name: a, generation: old}}\n{spec}"),
            3,
            "a.yml:4: refused: Gateway default/a: metadata.gen",
        ),
        (&format!("metadata: 3\n{spec}"), 3, "a.yml:4: refused: Gateway: metadata: expected a map"),
        ("metadata: {name: a}\n spec: {", 1, "line 5"),
    ] {
        scratch.write("manifests/deep/a.yml", format!("{start}{rest}"))?;
        let Rendered { code: actual, stderr, .. } = render(&["-f", &folder], "")?;
        let mistakes: Vec<_> = stderr.lines().filter(|line| !line.contains("It names GatewayClass")).collect();
        let is_named = matches!(mistakes[..], [only] if only.contains("deep/a.yml") && only.contains(expected));
        assert!(actual == Some(code) && is_named, "{stderr}");
    }
    for (path, expected) in [
        ("/dev/zero", "larger than 32 MiB"),
        ("/nonexistent", "cannot read /nonexistent: No such file"),
        ("-", "no objects"),
    ] {
        let Rendered { code, stderr, .. } = render(&["-f", path], "")?;
        assert!(code == Some(1) && stderr.contains(expected), "{stderr}");
    }
    Ok(())
}
