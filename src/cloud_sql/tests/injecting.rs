use serde_json::{Value, json};

use super::{TestEnv, instance, merged, proxy};
use crate::cloud_sql::webhooks;

const IMAGE: &str = "gcr.io/cloud-sql-connectors/cloud-sql-proxy:2.24.1";

fn pod(more: Value) -> Value {
    merged(
        json!({"kind": "Pod", "metadata": {"generateName": "web-"}, "spec": {"containers": [{"name": "app"}]}}),
        more,
    )
}

impl TestEnv {
    /// Returns the pod after the webhook, and checks that a second pass changes nothing.
    fn admit(&self, mut pod: Value) -> Value {
        let response = self.review(webhooks::pod, &pod, &Value::Null);
        assert_eq!(response.denials, [""; 0]);
        json_patch::patch(&mut pod, &serde_json::from_value::<json_patch::Patch>(response.patch.into()).unwrap())
            .unwrap();
        assert_eq!(self.review(webhooks::pod, &pod, &Value::Null).patch, [""; 0]);
        pod
    }
}

fn column(list: &Value, field: &str) -> Value {
    list.as_array().into_iter().flatten().map(|entry| entry[field].clone()).collect()
}

fn variables(container: &Value) -> Vec<String> {
    let text = |value: &Value| value.as_str().unwrap_or_default().replace("CSQL_PROXY_", "");
    container["env"]
        .as_array()
        .unwrap()
        .iter()
        .map(|variable| format!("{}={}", text(&variable["name"]), text(&variable["value"])))
        .collect()
}

#[test]
fn the_plain_proxy_is_exact_and_the_rest_of_the_pod_is_left_alone() {
    let env = TestEnv::with(&[proxy(
        "db",
        json!({"instances": [instance(json!({"portEnvName": "PORT", "hostEnvName": "HOST"}))]}),
    )]);
    let app_env =
        json!([{"name": "URL", "value": "$(HOST)"}, {"name": "PORT", "valueFrom": {}}, {"name": "PORT", "value": "1"}]);
    let mut stored =
        env.admit(pod(json!({"spec": {"later": 1, "containers": [{"name": "app", "env": app_env, "later": 1}]}})));

    let quit = "QUIT_URLS=http://localhost:9091/quitquitquit";
    assert_eq!(
        variables(&stored["spec"]["containers"][0]),
        ["HOST=127.0.0.1", quit, "URL=$(HOST)", "PORT=5000", "PORT=5000"]
    );
    let user_agent = format!("USER_AGENT=cloud-sql-proxy-operator/{}", crate::util::VERSION);
    assert_eq!(
        variables(&stored["spec"]["initContainers"][0]),
        [
            "HTTP_PORT=9801",
            "HTTP_ADDRESS=0.0.0.0",
            "HEALTH_CHECK=true",
            "EXIT_ZERO_ON_SIGTERM=true",
            "QUITQUITQUIT=true",
            "ADMIN_PORT=9091",
            &user_agent,
            "STRUCTURED_LOGS=true",
            "HOST=127.0.0.1",
            "PORT=5000",
            quit,
        ]
    );
    ["containers", "initContainers"].iter().for_each(|list| _ = stored["spec"][list][0]["env"].take());
    let probe = |path, period, failures| json!({"httpGet": {"path": path, "port": 9801}, "periodSeconds": period, "failureThreshold": failures, "timeoutSeconds": 10});
    let sidecar = json!({
        "name": "csql-shop-db", "image": IMAGE, "imagePullPolicy": "IfNotPresent", "restartPolicy": "Always",
        "args": ["p:r:i?port=5000"], "env": null, "ports": [{"containerPort": 9801, "protocol": "TCP"}],
        "resources": {"requests": {"cpu": "1", "memory": "2Gi"}},
        "securityContext": {
            "runAsNonRoot": true, "readOnlyRootFilesystem": true, "allowPrivilegeEscalation": false,
            "capabilities": {"drop": ["ALL"]}, "seccompProfile": {"type": "RuntimeDefault"},
        },
        "startupProbe": probe("/startup", 1, 60), "livenessProbe": probe("/liveness", 10, 3),
    });
    let spec =
        json!({"later": 1, "containers": [{"name": "app", "env": null, "later": 1}], "initContainers": [sidecar]});
    assert_eq!(stored["spec"], spec);
    assert_eq!(stored["metadata"]["annotations"], json!({"cloudsql.cloud.google.com/db": format!("3,{IMAGE}")}));
}

#[test]
fn every_setting_has_its_variable_or_parameter() {
    let telemetry = json!({
        "httpPort": 1, "telemetrySampleRate": 0, "disableTraces": true, "disableMetrics": true, "prometheusNamespace": "",
        "telemetryProject": "a", "telemetryPrefix": "$(SECRET)", "quotaProject": "c",
    });
    let options = json!({
        "image": "own", "telemetry": telemetry, "adminServer": {"port": 2, "enableAPIs": ["Debug"]}, "quiet": true,
        "authentication": {"impersonationChain": ["x", "y"], "credentialsFileSecret": {"name": "key", "key": "a.json"}},
        "refreshStrategy": "lazy", "sqlAdminAPIEndpoint": "e", "maxConnections": 7, "maxSigtermDelay": 8, "minSigtermDelay": 9,
        "resources": {}, "securityContext": {},
    });
    let instances = [instance(json!({"port": 3, "autoIAMAuthN": false, "privateIP": false, "psc": true}))];
    let stored = TestEnv::with(&[proxy("db", json!({"authProxyContainer": options, "instances": instances}))])
        .admit(pod(json!({})));
    let sidecar = &stored["spec"]["initContainers"][0];
    let mut all = variables(sidecar);
    all.retain(|variable| !variable.starts_with("USER_AGENT"));
    assert_eq!(
        all.join(" "),
        "HTTP_PORT=1 HTTP_ADDRESS=0.0.0.0 HEALTH_CHECK=true EXIT_ZERO_ON_SIGTERM=true QUITQUITQUIT=true ADMIN_PORT=2 \
         TELEMETRY_SAMPLE_RATE=0 DISABLE_TRACES=true DISABLE_METRICS=true PROMETHEUS=true PROMETHEUS_NAMESPACE= \
         TELEMETRY_PROJECT=a TELEMETRY_PREFIX=$$(SECRET) QUOTA_PROJECT=c DEBUG=true IMPERSONATE_SERVICE_ACCOUNT=x,y \
         CREDENTIALS_FILE=/var/run/secrets/cloud-sql/credentials.json STRUCTURED_LOGS=true QUIET=true LAZY_REFRESH=true \
         SQLADMIN_API_ENDPOINT=e MAX_CONNECTIONS=7 MAX_SIGTERM_DELAY=8s MIN_SIGTERM_DELAY=9s \
         QUIT_URLS=http://localhost:2/quitquitquit"
    );
    assert_eq!(sidecar["args"], json!(["p:r:i?auto-iam-authn=false&port=3&private-ip=false&psc=true"]));
    assert_eq!(json!([sidecar["image"], sidecar["resources"], sidecar["securityContext"]]), json!(["own", {}, {}]));
    assert_eq!(stored["metadata"]["annotations"]["cloudsql.cloud.google.com/db"], "3,");
    assert_eq!(stored["spec"]["volumes"][0]["secret"]["items"], json!([{"key": "a.json", "path": "credentials.json"}]));
    assert_eq!(column(&sidecar["volumeMounts"], "name"), column(&stored["spec"]["volumes"], "name"));
    assert_eq!(stored["spec"]["containers"][0]["volumeMounts"], Value::Null);
}

#[test]
fn ports_avoid_the_pods_own_and_those_named_later_in_whatever_order_proxies_came() {
    let picked = || instance(json!({"portEnvName": ""}));
    let mut proxies = [
        proxy("a", json!({"instances": [picked(), picked()]})),
        proxy(
            "b",
            json!({"instances": [instance(json!({"port": 5001}))], "authProxyContainer": {"telemetry": {"httpPort": 9801}}}),
        ),
    ];
    let busy = pod(
        json!({"spec": {"containers": [{"name": "app", "ports": [{"containerPort": 5000}, {"containerPort": 9091}]}]}}),
    );
    let stored = TestEnv::with(&proxies).admit(busy.clone());
    let sidecars = &stored["spec"]["initContainers"];
    assert_eq!(column(sidecars, "args"), json!([["p:r:i?port=5002", "p:r:i?port=5003"], ["p:r:i?port=5001"]]));
    assert_eq!([0, 1].map(|nth| variables(&sidecars[nth])[0].clone()), ["HTTP_PORT=9802", "HTTP_PORT=9801"]);
    assert_eq!(
        variables(&stored["spec"]["containers"][0]),
        ["QUIT_URLS=http://localhost:9092/quitquitquit http://localhost:9093/quitquitquit"]
    );
    proxies.reverse();
    assert_eq!(TestEnv::with(&proxies).admit(busy), stored);
}

#[test]
fn a_copied_pod_keeps_its_proxys_ports_and_has_it_once() {
    let earlier = json!({"name": "csql-shop-db", "args": ["p:r:i?port=5007"], "env": [{"name": "CSQL_PROXY_HTTP_PORT", "value": "9807"}]});
    let stored = TestEnv::with(&[proxy("db", json!({}))])
        .admit(pod(json!({"spec": {"containers": [{"name": "app"}, earlier]}})));
    assert_eq!(column(&stored["spec"]["containers"], "name"), json!(["app"]));
    let sidecar = &stored["spec"]["initContainers"][0];
    assert_eq!(json!([sidecar["args"], sidecar["ports"][0]["containerPort"]]), json!([["p:r:i?port=5007"], 9807]));
}

#[test]
fn sockets_in_one_folder_share_a_volume_in_every_container() {
    let socket = |connection, path| json!({"connectionString": connection, "unixSocketPath": path});
    let instances = [
        merged(socket("P:r:a", "/sql/a"), json!({"unixSocketPathEnvName": "SOCKET", "hostEnvName": "IGNORED"})),
        socket("p:r:b", "/sql//b"),
        socket("db.example.com", "/other/c"),
    ];
    let stored = TestEnv::with(&[proxy("db", json!({"instances": instances}))])
        .admit(pod(json!({"spec": {"initContainers": [{"name": "migrate"}]}})));
    let (spec, second) = (&stored["spec"], &stored["spec"]["volumes"][1]["name"]);
    assert!(second.as_str().unwrap().starts_with("csql-db-unix-db-example-com-"));
    assert_eq!(
        spec["volumes"],
        json!([{"name": "csql-db-unix-p-r-a", "emptyDir": {}}, {"name": second, "emptyDir": {}}])
    );
    for container in [&spec["containers"][0], &spec["initContainers"][0], &spec["initContainers"][1]] {
        let mounts =
            json!([{"name": "csql-db-unix-p-r-a", "mountPath": "/sql"}, {"name": second, "mountPath": "/other"}]);
        assert_eq!(container["volumeMounts"], mounts);
    }
    assert_eq!(variables(&spec["containers"][0])[..1], ["SOCKET=/sql/a"]);
    assert_eq!(spec["initContainers"][0]["args"][0], "P:r:a?unix-socket-path=/sql/a");
}

#[test]
fn a_proxy_goes_where_it_or_the_settings_say() {
    let meshed = pod(json!({"spec": {"initContainers": [{"name": "mesh"}, {"name": "migrate"}]}}));
    for (setting, placement, expected) in [
        ("Auto", json!(null), json!([["csql-shop-db", "mesh", "migrate"], ["app"]])),
        ("Auto", json!({"after": ["mesh", "absent"]}), json!([["mesh", "csql-shop-db", "migrate"], ["app"]])),
        ("Classic", json!(null), json!([["mesh", "migrate"], ["app", "csql-shop-db"]])),
        ("Classic", json!({"mode": "Native"}), json!([["csql-shop-db", "mesh", "migrate"], ["app"]])),
    ] {
        let mut env = TestEnv::new(json!({"sidecar": setting}));
        env.0.put(&proxy("db", json!({"authProxyContainer": {"sidecar": placement}}))).unwrap();
        let spec = &env.admit(meshed.clone())["spec"];
        assert_eq!(json!([column(&spec["initContainers"], "name"), column(&spec["containers"], "name")]), expected);
        assert_eq!(spec["containers"][1]["restartPolicy"], Value::Null);
    }
}

#[test]
fn a_container_can_be_patched_or_replaced_and_resources_have_a_default() {
    let mut env =
        TestEnv::new(json!({"image": "chosen", "resources": {"requests": {"cpu": 2}, "limits": {"memory": "1Gi"}}}));
    let patch = json!({"env": [{"name": "CSQL_PROXY_STRUCTURED_LOGS", "value": "false"}], "startupProbe": {"tcpSocket": {"port": 1}}, "livenessProbe": {"periodSeconds": 3}});
    env.0.put(&proxy("a", json!({"authProxyContainer": {"containerPatch": patch}}))).unwrap();
    env.0.put(&proxy("b", json!({"authProxyContainer": {"container": {"name": "x", "image": "whole"}}}))).unwrap();
    let stored = env.admit(pod(json!({})));
    let [patched, whole] = [0, 1].map(|nth| &stored["spec"]["initContainers"][nth]);
    assert_eq!(
        json!([patched["image"], patched["resources"]]),
        json!(["chosen", {"requests": {"cpu": "2"}, "limits": {"memory": "1Gi"}}])
    );
    assert_eq!(
        patched["startupProbe"],
        json!({"tcpSocket": {"port": 1}, "periodSeconds": 1, "failureThreshold": 60, "timeoutSeconds": 10})
    );
    assert_eq!(
        json!([patched["livenessProbe"]["periodSeconds"], patched["livenessProbe"]["httpGet"]["port"]]),
        json!([3, 9801])
    );
    assert_eq!(
        variables(patched).iter().filter(|variable| variable.starts_with("STRUCTURED")).collect::<Vec<_>>(),
        ["STRUCTURED_LOGS=false"]
    );
    let shared = &stored["spec"]["containers"][0]["env"];
    assert_eq!(*whole, json!({"name": "csql-shop-b", "image": "whole", "restartPolicy": "Always", "env": shared}));
    assert_eq!(column(shared, "name"), json!(["a", "CSQL_PROXY_QUIT_URLS"]));
}

#[test]
fn a_conflict_names_both_parties() {
    let env = TestEnv::with(&[
        proxy("a", json!({"instances": [instance(json!({"port": 80, "portEnvName": "PORT", "hostEnvName": "HOST"}))]})),
        proxy("b", json!({"instances": [instance(json!({"port": 81, "portEnvName": "PORT", "hostEnvName": "HOST"}))]})),
    ]);
    let busy = pod(json!({"spec": {"containers": [{"name": "app", "ports": [{"containerPort": 80}]}]}}));
    assert_eq!(
        env.review(webhooks::pod, &busy, &Value::Null).denials,
        [
            "PortConflict: port 80 is used by both container app and spec.instances.0.port of AuthProxyWorkload a",
            "EnvVarConflict: PORT is set by both spec.instances.0.portEnvName of AuthProxyWorkload a and spec.instances.0.portEnvName of AuthProxyWorkload b",
        ]
    );
}

#[test]
fn owners_count_by_group_and_uid_through_any_depth_and_a_cycle_ends() {
    let owner = |version, kind, name, uid| json!({"ownerReferences": [{"apiVersion": version, "kind": kind, "name": name, "uid": uid}]});
    let workload = |kind, name, more| {
        let metadata = merged(json!({"namespace": "shop", "name": name, "uid": name, "labels": {"tier": name}}), more);
        json!({"apiVersion": "apps/v1", "kind": kind, "metadata": metadata})
    };
    let env = TestEnv::with(&[
        workload("Deployment", "web", owner("apps/v1", "ReplicaSet", "web-1", "web-1")),
        workload("ReplicaSet", "web-1", owner("apps/v1", "Deployment", "web", "web")),
        proxy(
            "a",
            json!({"workloadSelector": {"kind": "Deployment.v1.apps", "selector": {"matchLabels": {"tier": "web"}}}}),
        ),
        proxy("b", json!({"workloadSelector": {"kind": "ReplicaSet", "name": "web-1", "selector": null}})),
        proxy("c", json!({"workloadSelector": {"kind": "StatefulSet"}})),
    ]);
    let proxies = |version| {
        column(
            &env.admit(pod(json!({"metadata": owner(version, "ReplicaSet", "web-1", "web-1")})))["spec"]["initContainers"],
            "name",
        )
    };
    assert_eq!([proxies("apps/v1"), proxies("example.com/v1")], [json!(["csql-shop-a", "csql-shop-b"]), json!([])]);
}

#[test]
fn an_object_that_is_no_pod_is_admitted() {
    let env = TestEnv::with(&[proxy("db", json!({}))]);
    for odd in [
        json!(1),
        json!([]),
        json!({}),
        json!({"spec": 1}),
        json!({"spec": {"containers": [1]}}),
        json!({"metadata": null}),
    ] {
        assert_eq!(env.review(webhooks::pod, &odd, &Value::Null).denials, [""; 0], "{odd}");
    }
}

#[test]
fn a_copy_of_the_proxy_that_a_later_webhook_adds_is_taken_out_again() {
    let env = TestEnv::with(&[proxy("db", json!({}))]);
    let once = env.admit(pod(json!({})));
    let mut twice = once.clone();
    twice["spec"]["initContainers"].as_array_mut().unwrap().insert(0, json!({"name": "csql-shop-db", "image": "go"}));
    assert_eq!(env.admit(twice), once);
}

#[test]
fn a_udp_port_of_the_application_is_no_conflict() {
    let env = TestEnv::with(&[proxy("db", json!({"instances": [instance(json!({"port": 5432}))]}))]);
    let with = |protocol| {
        let ports = json!([{"containerPort": 5432, "protocol": protocol}]);
        pod(json!({"spec": {"containers": [{"name": "app", "ports": ports}]}}))
    };
    assert_eq!(env.admit(with("UDP"))["spec"]["initContainers"][0]["args"], json!(["p:r:i?port=5432"]));
    assert_eq!(env.review(webhooks::pod, &with("TCP"), &Value::Null).denials.len(), 1);
}
