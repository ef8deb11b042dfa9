//! The proxy's container.

use serde_json::{Value as Json, json};

use super::names;
use super::ports::Ports;
use super::spec::{AuthProxyRef, Instance, SecretKey, Spec, Telemetry};
use crate::api::non_empty;
use crate::config::CloudSqlSettings;
use crate::util::literal;

const PREFIX: &str = "CSQL_PROXY_";
const CREDENTIALS: [&str; 2] = ["/var/run/secrets/cloud-sql", "credentials.json"];

/// What the proxy's container depends on, besides its AuthProxyWorkload.
pub struct Context<'a> {
    pub settings: &'a CloudSqlSettings,
    pub default_image: &'a str,
    pub ports: &'a Ports,
    pub is_native: bool,
    pub pod_has_seccomp: bool,
}

/// The proxy's container, without the variables and mounts that every container of the pod gets.
pub fn container(proxy: &AuthProxyRef<'_>, context: &Context<'_>) -> Json {
    let options = proxy.spec.proxy();
    let mut container = options.container.as_ref().map_or_else(|| generated(proxy, context), |whole| json!(whole));
    if let Some(patch) = options.container_patch.as_ref().filter(|_| options.container.is_none()) {
        merge(&mut container, json!(patch));
    }
    container["name"] = names::container(proxy.key).into();
    // Without this, the kubelet would treat the proxy as an ordinary init container and wait for it to exit.
    if context.is_native && container["restartPolicy"].is_null() {
        container["restartPolicy"] = "Always".into();
    }
    container
}

/// The container for an AuthProxyWorkload that supplies none. It has no `preStop` hook: the kubelet cannot reach the
/// admin port, and the proxy stops on SIGTERM.
fn generated(
    proxy: &AuthProxyRef<'_>,
    Context { settings, default_image, ports, pod_has_seccomp, .. }: &Context<'_>,
) -> Json {
    let (spec, options) = (proxy.spec, proxy.spec.proxy());
    let probe = |path, period, failures| json!({"httpGet": {"path": path, "port": ports.health}, "periodSeconds": period, "failureThreshold": failures, "timeoutSeconds": 10});
    let mut restricted = json!({
        "runAsNonRoot": true, "readOnlyRootFilesystem": true, "allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]},
    });
    if !pod_has_seccomp {
        restricted["seccompProfile"] = json!({"type": "RuntimeDefault"});
    }
    let resources =
        settings.resources.as_ref().map_or(json!({"requests": {"cpu": "1", "memory": "2Gi"}}), |chosen| json!(chosen));
    let mut container = json!({
        "image": non_empty(&options.image).unwrap_or(default_image),
        "imagePullPolicy": "IfNotPresent",
        "args": spec.instances.iter().zip(&ports.instances).map(|(instance, port)| argument(instance, *port)).collect::<Json>(),
        "env": variables(spec, ports).iter().map(variable).collect::<Json>(),
        "ports": [{"containerPort": ports.health, "protocol": "TCP"}],
        "resources": options.resources.as_ref().map_or(resources, |custom| json!(custom)),
        "securityContext": options.security_context.as_ref().map_or(restricted, |custom| json!(custom)),
        "startupProbe": probe("/startup", 1, 60),
        "livenessProbe": probe("/liveness", 10, 3),
    });
    if let Some(volume) = credentials_volume(proxy) {
        container["volumeMounts"] = json!([{"name": volume["name"], "mountPath": CREDENTIALS[0], "readOnly": true}]);
    }
    container
}

fn credentials(spec: &Spec) -> Option<&SecretKey> {
    let options = Some(spec.proxy()).filter(|options| options.container.is_none())?;
    options.authentication.as_ref()?.credentials_file_secret.as_ref()
}

pub fn credentials_volume(proxy: &AuthProxyRef<'_>) -> Option<Json> {
    let SecretKey { name, key } = credentials(proxy.spec)?;
    let secret = json!({"secretName": name, "items": [{"key": key, "path": CREDENTIALS[1]}], "defaultMode": 0o644});
    Some(json!({"name": names::volume(proxy.key, "credentials"), "secret": secret}))
}

fn argument(instance: &Instance, port: i32) -> String {
    let switch = |name, value: Option<bool>| value.map(|value| format!("{name}={value}"));
    let socket = non_empty(&instance.unix_socket_path).map(|path| format!("unix-socket-path={path}"));
    let parameters = [
        switch("auto-iam-authn", instance.auto_iam_authn),
        socket.is_none().then(|| format!("port={port}")),
        switch("private-ip", instance.private_ip),
        switch("psc", instance.psc),
        socket,
    ];
    let parameters: Vec<_> = parameters.into_iter().flatten().collect();
    literal(&format!("{}?{}", non_empty(&instance.connection_string).unwrap_or_default(), parameters.join("&")))
}

/// An `env` entry as the API server stores it, which leaves out an empty `value`.
pub fn variable((name, value): &(String, String)) -> Json {
    if value.is_empty() { json!({"name": name}) } else { json!({"name": name, "value": literal(value)}) }
}

/// The environment variables that configure this proxy. No other container gets them.
pub fn variables(spec: &Spec, ports: &Ports) -> Vec<(String, String)> {
    let (options, none) = (spec.proxy(), Telemetry::default());
    let telemetry = options.telemetry.as_ref().unwrap_or(&none);
    let on = |is_on: bool| is_on.then(|| "true".to_owned());
    let amount =
        |amount: Option<i64>, unit| amount.filter(|amount| *amount != 0).map(|amount| format!("{amount}{unit}"));
    let mut apis = options.admin_server.iter().flat_map(|server| server.enable_apis.iter().flatten());
    let chain = options
        .authentication
        .as_ref()
        .and_then(|auth| auth.impersonation_chain.as_ref())
        .filter(|chain| !chain.is_empty());
    let all = [
        ("HTTP_PORT", Some(ports.health.to_string())),
        ("HTTP_ADDRESS", Some("0.0.0.0".into())),
        ("HEALTH_CHECK", on(true)),
        ("EXIT_ZERO_ON_SIGTERM", on(true)),
        ("QUITQUITQUIT", on(true)),
        ("ADMIN_PORT", Some(ports.admin.to_string())),
        ("TELEMETRY_SAMPLE_RATE", telemetry.telemetry_sample_rate.map(|rate| rate.to_string())),
        ("DISABLE_TRACES", on(telemetry.disable_traces == Some(true))),
        ("DISABLE_METRICS", on(telemetry.disable_metrics == Some(true))),
        ("PROMETHEUS", on(telemetry.prometheus == Some(true) || telemetry.prometheus_namespace.is_some())),
        ("PROMETHEUS_NAMESPACE", telemetry.prometheus_namespace.clone()),
        ("TELEMETRY_PROJECT", telemetry.telemetry_project.clone()),
        ("TELEMETRY_PREFIX", telemetry.telemetry_prefix.clone()),
        ("QUOTA_PROJECT", telemetry.quota_project.clone()),
        ("DEBUG", on(apis.any(|api| api == "Debug"))),
        ("IMPERSONATE_SERVICE_ACCOUNT", chain.map(|chain| chain.join(","))),
        ("CREDENTIALS_FILE", credentials(spec).map(|_| CREDENTIALS.join("/"))),
        ("USER_AGENT", Some(format!("cloud-sql-proxy-operator/{}", crate::util::VERSION))),
        ("STRUCTURED_LOGS", on(true)),
        ("QUIET", on(options.quiet == Some(true))),
        ("LAZY_REFRESH", on(options.refresh_strategy.as_deref() == Some("lazy"))),
        ("SQLADMIN_API_ENDPOINT", non_empty(&options.sql_admin_api_endpoint).map(String::from)),
        ("MAX_CONNECTIONS", amount(options.max_connections, "")),
        ("MAX_SIGTERM_DELAY", amount(options.max_sigterm_delay, "s")),
        ("MIN_SIGTERM_DELAY", amount(options.min_sigterm_delay, "s")),
    ];
    all.into_iter().filter_map(|(name, value)| Some((format!("{PREFIX}{name}"), value?))).collect()
}

/// Reads the ports back from an existing proxy container. A port that is not found is 0.
pub fn ports_of(container: &Json) -> Ports {
    let list = |name: &str| container[name].as_array().into_iter().flatten();
    let variable = |name: &str| {
        let found = list("env").find(|entry| entry["name"] == format!("{PREFIX}{name}"));
        found.and_then(|entry| entry["value"].as_str()?.parse().ok()).unwrap_or(0)
    };
    let port = |argument: &Json| {
        argument.as_str()?.split(['?', '&']).find_map(|part| part.strip_prefix("port=")?.parse().ok())
    };
    let instances = list("args").map(|argument| port(argument).unwrap_or(0)).collect();
    Ports { health: variable("HTTP_PORT"), admin: variable("ADMIN_PORT"), instances }
}

/// Applies `containerPatch`. It is a merge patch, except that `env`, `volumeMounts` and `ports` are merged by key, and
/// that a probe's new handler replaces `httpGet`.
fn merge(container: &mut Json, mut patch: Json) {
    const HANDLERS: [&str; 4] = ["httpGet", "exec", "tcpSocket", "grpc"];
    for (list, key) in [("env", "name"), ("volumeMounts", "mountPath"), ("ports", "containerPort")] {
        if let (Some(Json::Array(more)), Some(entries)) = (patch.get_mut(list), container[list].as_array()) {
            let kept: Vec<_> =
                entries.iter().filter(|entry| more.iter().all(|other| other[key] != entry[key])).cloned().collect();
            more.splice(..0, kept);
        }
    }
    for probe in ["startupProbe", "livenessProbe"] {
        if HANDLERS[1..].iter().any(|handler| patch[probe][handler].is_object()) {
            container[probe].as_object_mut().and_then(|fields| fields.remove(HANDLERS[0]));
        }
    }
    json_patch::merge(container, &patch);
}
