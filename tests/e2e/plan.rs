//! `troupe plan`, compared with what a real run then does.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use testbed::{Authority, CLASS, Cluster, GatewayEnv, Port, Ref, Relay, Scratch, Traefik, eventually, printed_crds};

use crate::{CommandOutput, binary, command, configure, elements, exclusive_cluster, launch, singleton, writes};

/// Runs `troupe plan` under the chart's roles, and checks that it made no write and no request for a Lease.
pub fn plan(cluster: &Cluster, arguments: &[&str]) -> Result<CommandOutput> {
    let (relay, xds) = (Relay::to_cluster(cluster)?, format!("--xds-url=https://{}", cluster.xds));
    // `as` takes the replaced operator's flags alone.
    let own = if arguments.contains(&"as") { &[][..] } else { &[&*xds] };
    let result = command(
        &cluster.kubeconfig(&cluster.new_operator(), Some(&relay.url()))?,
        &[&["plan"], own, arguments].concat(),
    )?;
    let unwanted: Vec<_> =
        relay.requests().into_iter().filter(|request| request.is_write() || request.is_lease()).collect();
    ensure!(unwanted.is_empty(), "{unwanted:?}");
    Ok(result)
}

pub fn changes(cluster: &Cluster, arguments: &[&str]) -> Result<Value> {
    let result = plan(cluster, &[&["-o", "json"], arguments].concat())?;
    ensure!(result.code == Some(2), "{result:?}");
    Ok(serde_json::from_str(&result.out)?)
}

pub fn wait_for_empty_plan(cluster: &Cluster, arguments: &[&str]) -> Result<()> {
    eventually("an empty plan", || {
        let CommandOutput { code, out, err } = plan(cluster, arguments)?;
        ensure!((code, &*out) == (Some(0), "No changes.\n"), "{out}{err}");
        Ok(())
    })
}

/// Formats each change as `action name`.
pub fn titles(changes: &Value) -> Vec<String> {
    elements(changes).iter().map(|change| format!("{} {}", text(&change["action"]), text(&change["name"]))).collect()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn object_of(change: &Value) -> Ref {
    let (kind, key) = text(&change["name"]).split_once(' ').unwrap_or_default();
    let (namespace, name) = key.split_once('/').unwrap_or(("", key));
    let version = change["content"]["apiVersion"].as_str().map_or(String::new(), |version| format!("{version}/"));
    Ref::new(&(version + kind), namespace, name)
}

/// Whether `real` contains `planned`. A redacted or unknown value in the plan matches any value.
fn is_within(planned: &Value, real: &Value) -> bool {
    match planned {
        Value::Object(members) => members.iter().all(|(name, member)| is_within(member, &real[name])),
        Value::Array(items) => {
            items.len() == elements(real).len()
                && items.iter().zip(elements(real)).all(|(item, real)| is_within(item, real))
        }
        Value::String(message) if message == "(secret)" || message.starts_with("(unknown") => !real.is_null(),
        _ => planned == real,
    }
}

/// Checks that the writes after the first `skipped` went only to the planned objects, and left them as planned.
fn check_against(cluster: &Cluster, planned: &Value, skipped: usize) -> Result<()> {
    let written = writes(cluster)?.split_off(skipped).into_iter().filter(|path| !path.contains("/events"));
    let written: BTreeSet<_> = written.map(|path| path.trim_end_matches("/status").to_owned()).collect();
    let mut unplanned = written.clone();
    for change in elements(&planned["objects"]) {
        let object = object_of(change);
        let paths: Vec<_> =
            [object.path()].into_iter().chain((change["action"] == "create").then(|| object.collection())).collect();
        ensure!(paths.iter().any(|path| written.contains(path)), "{change} is not among {written:?}");
        unplanned.retain(|path| !paths.contains(path));
        if change["action"] == "delete" {
            ensure!(!cluster.api.exists(&object)?, "{change}");
            continue;
        }
        let real = cluster.api.get(&object)?;
        ensure!(change["content"].is_null() || is_within(&change["content"], &real), "{change} is not {real}");
        for field in elements(&change["fields"]).iter().filter(|field| !text(&field["path"]).contains('[')) {
            let found = real.pointer(&format!("/{}", text(&field["path"]).replace('.', "/")));
            ensure!(found.is_none_or(|found| is_within(&field["after"], found)), "{field} is not in {real}");
        }
    }
    ensure!(unplanned.is_empty(), "these were not planned: {unplanned:?}");
    Ok(())
}

#[test]
fn a_run_of_every_module_makes_the_planned_writes_and_leaves_none() -> Result<()> {
    let (cluster, scratch) = (exclusive_cluster()?, Scratch::new()?);
    cluster.grant_roles(&["--set=modules.cloud-sql=true,modules.app-routing=true"])?;
    cluster.install_crds(&printed_crds(binary(), "cloud-sql,app-routing")?)?;
    let azure = json!({"msi": "msi", "tenantId": "tenant", "location": "here", "clusterUid": "cluster", "defaultController": "public"});
    let settings = json!({"appRouting": azure, "gateway": {"externalNames": ["127.0.0.1"]}});
    let config = scratch.write("config.json", singleton("default").manifest(json!({"spec": settings})).to_string())?;
    let flags = ["--modules=gateway,guard,cloud-sql,app-routing", &format!("--config={}", config.display())];
    configure(&cluster, json!({}))?;

    let env = GatewayEnv::start(&cluster)?;
    env.service("app")?;
    env.api.apply(&env.route("shop", "app"))?;
    env.api.apply(&env.at("DataPlane", "own").manifest(json!({"spec": {"engine": "Traefik", "managed": {}}})))?;
    let infrastructure = json!({"parametersRef": {"group": "troupe.dev", "kind": "DataPlane", "name": "own"}});
    let listeners = json!([{"name": "http", "protocol": "HTTP", "port": 80}]);
    let managed =
        json!({"spec": {"gatewayClassName": CLASS, "infrastructure": infrastructure, "listeners": listeners}});
    env.api.apply(&env.at("Gateway", "own").manifest(managed))?;
    let metadata = json!({"labels": {"app": "web"}, "annotations": {"cloudsql.cloud.google.com/db": "0,old"}});
    let template = json!({"metadata": metadata, "spec": {"containers": [{"name": "app", "image": "app"}]}});
    env.api.apply(
        &env.at("Deployment", "web")
            .manifest(json!({"spec": {"selector": {"matchLabels": {"app": "web"}}, "template": template}})),
    )?;
    let proxy = json!({"workloadSelector": {"kind": "Deployment", "name": "web"}, "instances": [{"connectionString": "p:r:i", "portEnvName": "PORT"}]});
    env.api.apply(&env.at("AuthProxyWorkload", "db").manifest(json!({"spec": proxy})))?;

    let planned = changes(&cluster, &[&flags[..], &["--webhook-url=https://127.0.0.1:1"]].concat())?;
    assert_eq!(
        (&planned["summary"]["restart"], &planned["summary"]["push"], &planned["problems"]),
        (&json!(1), &json!(1), &json!([])),
        "{planned:#}"
    );
    let all = titles(&planned["objects"]).join("\n");
    for expected in [
        "create Deployment app-routing-system/nginx",
        "create ValidatingAdmissionPolicy ",
        "create Secret default/",
        "change Deployment edge-",
        "create Service edge-",
    ] {
        assert!(all.contains(expected), "{expected} is not among {all}");
    }
    let secrets = elements(&planned["objects"])
        .iter()
        .filter_map(|change| change["content"]["data"].as_object().filter(|_| change["content"]["kind"] == "Secret"));
    assert!(secrets.flat_map(|data| data.values()).all(|value| value == "(secret)"));
    assert_eq!((writes(&cluster)?.len(), &*env.proxy.get("/shop")?), (0, "404"));

    let mut troupe = launch(&cluster).args(&flags).with_webhooks().lead()?;
    let url = format!("https://{}", troupe.webhooks);
    let url_flag = format!("--webhook-url={url}");
    let flags = [&flags[..], &[&*url_flag]].concat();
    env.proxy.wait_for("/shop", "app")?;
    wait_for_empty_plan(&cluster, &flags)?;
    troupe.wait_until_idle()?;
    check_against(&cluster, &serde_json::from_str(&planned.to_string().replace("https://127.0.0.1:1", &url))?, 0)?;
    let pushed = env.proxy.raw_data()?;
    for item in elements(&planned["proxies"][0]["items"]) {
        let (section, name) = text(&item["name"]).split_once(' ').unwrap_or_default();
        assert!(pushed[format!("{section}s")][format!("{name}@rest")].is_object(), "{item} is not in {pushed}");
    }

    // The second plan has changes and deletions, where the first had mostly creations.
    troupe.stop()?;
    let nginx = Ref::new("Deployment", "app-routing-system", "nginx");
    let drift = json!([{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": "other"}]);
    cluster.api.send(reqwest::Method::PATCH, &nginx.path(), "application/json-patch+json", Some(&drift))?;
    env.api
        .patch(&env.at("Gateway", "own"), &json!({"spec": {"infrastructure": {"parametersRef": {"name": "edge"}}}}))?;
    let (planned, before) = (changes(&cluster, &flags)?, writes(&cluster)?.len());
    let rolled = elements(&planned["objects"]).iter().find(|change| change["restarts"] == true).unwrap_or(&Value::Null);
    assert_eq!(
        (elements(&rolled["fields"]).len(), &rolled["fields"][0]["before"]),
        (1, &json!("other")),
        "{planned:#}"
    );
    assert!(planned["summary"]["delete"].as_u64() >= Some(2), "{planned:#}");
    let message = plan(&cluster, &flags)?.out;
    assert!(
        message.contains("spec.template.spec.containers[controller].image\n      - other\n")
            && message.contains("This restarts pods"),
        "{message}"
    );
    let troupe = launch(&cluster).args(&flags).lead()?;
    wait_for_empty_plan(&cluster, &flags)?;
    troupe.wait_until_idle()?;
    check_against(&cluster, &planned, before)
}

#[test]
fn only_what_differs_in_a_traefik_is_listed_and_an_unreachable_one_is_an_error() -> Result<()> {
    let cluster = exclusive_cluster()?;
    let port = Port::reserve()?;
    let mut env = GatewayEnv::bare(
        &cluster,
        Traefik::start_with(
            &[&format!("--entrypoints.secure.address={port}"), "--api.insecure", "--providers.rest.insecure"],
            json!({}),
            &[],
        )?,
    )?;
    env.api.apply(&env.data_plane())?;
    ["app", "other"].into_iter().try_for_each(|name| env.service(name))?;
    let certificate = Authority::new("ca")?.issue("edge", &["example.com"])?;
    env.api.apply(&env.at("Secret", "cert").manifest(json!({"type": "kubernetes.io/tls", "stringData": {"tls.crt": certificate.certificate, "tls.key": certificate.key}})))?;
    let mut gateway = env.gateway();
    let secure = json!({"name": "https", "protocol": "HTTPS", "port": port.number, "tls": {"certificateRefs": [{"name": "cert"}]}});
    gateway["spec"]["listeners"] = json!([gateway["spec"]["listeners"][0], secure]);
    env.api.apply(&gateway)?;
    let backend = |name| json!({"name": name, "port": 80});
    let filters = json!([
        {"type": "RequestHeaderModifier", "requestHeaderModifier": {"set": [{"name": "Authorization", "value": "hunter2"}]}},
        {"type": "RequestMirror", "requestMirror": {"backendRef": backend("other")}},
    ]);
    let rich = json!({"matches": [{"path": {"value": "/rich"}}], "filters": filters, "timeouts": {"request": "5s"}, "backendRefs": [backend("app"), backend("other"), backend("none")]});
    env.api.apply(&env.route_with("rich", json!({"rules": [rich]})))?;
    env.api.apply(&env.route("shop", "app"))?;
    let message = plan(&cluster, &[])?.out;
    assert!(
        message.contains("+ router HTTPRoute_") && !message.contains("hunter2") && !message.contains("PRIVATE"),
        "{message}"
    );

    let mut troupe = launch(&cluster).lead()?;
    wait_for_empty_plan(&cluster, &[])?;
    troupe.stop()?;
    env.api.apply(&env.route("shop", "other"))?;
    let [router, service] = ["router HTTPRoute", "service Service"].map(|start| format!("{start}_{}", env.namespace));
    let expected = [
        format!("change {router}_shop_0_0_0"),
        format!("change {router}_shop_0_0_1"),
        format!("delete {service}_app_80"),
    ];
    let planned = changes(&cluster, &[])?;
    assert_eq!(titles(&planned["proxies"][0]["items"]), expected, "{planned:#}");
    env.proxy.wait_for("/shop", "app")?;

    configure(&cluster, json!({"gateway": {"paused": true}}))?;
    let CommandOutput { out, err, .. } = plan(&cluster, &[])?;
    assert!(!out.contains("HTTPRoute") && err.contains("the module gateway is paused"), "{out}{err}");

    configure(&cluster, json!({}))?;
    env.proxy.stop();
    let CommandOutput { code, out, err } = plan(&cluster, &[])?;
    assert!(
        code == Some(1)
            && out.contains("? The proxy")
            && !out.contains("HTTPRoute")
            && err.contains("the plan is incomplete"),
        "{out}{err}"
    );
    Ok(())
}

#[test]
fn a_mistake_or_a_missing_permission_is_an_error_and_never_a_plan() -> Result<()> {
    let cluster = exclusive_cluster()?;
    let fails = |user, arguments: &[&str], cause: &str| {
        let result = command(&cluster.kubeconfig(user, None)?, arguments)?;
        ensure!(
            result.code == Some(1)
                && result.out.is_empty()
                && result.err.contains(cause)
                && result.err.lines().count() == 1,
            "{result:?}"
        );
        Ok(())
    };
    fails("nobody", &["plan"], "is forbidden")?;
    fails("admin", &["plan", "--modules=mesh"], "invalid value 'mesh'")?;
    fails("admin", &["plan", "as", "aks-app-routing-operator", "-msi", "a"], "--tenant-id is required")?;
    fails("admin", &["plan", "--kubeconfig=/nonexistent", "as", "apisix-ingress-controller"], "/nonexistent")?;
    fails(
        "admin",
        &["plan", "--modules=guard", "as", "apisix-ingress-controller", "-o", "json"],
        "--modules has no effect",
    )?;
    let paths = json!({"enableDefaultDomain": true, "defaultDomainCertPath": "/nonexistent/crt", "defaultDomainKeyPath": "/nonexistent/key"});
    let (scratch, config) = (Scratch::new()?, singleton("default").manifest(json!({"spec": {"appRouting": paths}})));
    let config = format!("--config={}", scratch.write("config.json", config.to_string())?.display());
    let result = command(&cluster.kubeconfig("admin", None)?, &["plan", "--modules=app-routing", &config])?;
    assert!(result.code == Some(1) && result.err.contains("incomplete: cannot read /nonexistent/"), "{result:?}");
    cluster.stop_api_server();
    fails("admin", &["plan"], "cannot be reached")
}
