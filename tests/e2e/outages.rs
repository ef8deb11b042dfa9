//! Causes outages under a real Prometheus, sees the right alerts fire and clear, and follows `docs/guides/outages.md`.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use testbed::{Backend, Cluster, Engine, Page, Prometheus, Protocol, Proxy, Scratch, documents, output, shell, until};

use crate::envoy::rejected_rule;
use crate::traffic::manifests::{listener, prefix, rule, secure};
use crate::traffic::{TrafficEnv, slice};
use crate::{binary, elements, exclusive_cluster, launch};

const ALERTS: &str = include_str!("../../observability/alerts.yaml");
const TRAFFIC: &str = include_str!("../../observability/traffic.json");
const PAGE: Page = Page(include_str!("../../docs/guides/outages.md"));
const URL: &str = "http://shop.test/";

/// The shipped rules, with seconds for their minutes.
fn quick_rules() -> Result<Value> {
    let mut rules = documents(&ALERTS.replace("[5m]", "[3s]"))?.remove(0);
    for group in rules["groups"].as_array_mut().into_iter().flatten() {
        group["rules"].as_array_mut().into_iter().flatten().for_each(|rule| rule["for"] = "4s".into());
    }
    // troupe's first writes count as repairs, which only a longer wait leaves out.
    rules["groups"][0]["rules"]
        .as_array_mut()
        .context("no rules")?
        .retain(|it| it["alert"] != "TroupeRepairsRepeating");
    Ok(rules)
}

struct Watched<'a> {
    cluster: &'a Cluster,
    env: &'a TrafficEnv,
    prometheus: Prometheus,
}

impl Watched<'_> {
    /// Waits until just these alerts fire. Requests are sent meanwhile, if `has_traffic`.
    fn expect(&self, alerts: &[&str], has_traffic: bool) -> Result<()> {
        let expected = BTreeSet::from_iter(alerts.iter().map(|name| format!("Troupe{name}")));
        until("the alerts", expected, || {
            has_traffic.then(|| self.env.proxy.send(&URL.into())).transpose()?;
            let firing = self.prometheus.query(r#"ALERTS{alertstate="firing"}"#)?;
            Ok(BTreeSet::from_iter(firing.iter().filter_map(|alert| alert["alertname"].as_str()).map(String::from)))
        })
    }

    /// Runs the commands under a heading of the page, and returns what they print.
    fn follow(&self, heading: &str) -> Result<String> {
        let (script, home) = (PAGE.section(&format!("{heading}\n"))?.commands().join("\n"), Scratch::new()?);
        ensure!(!script.is_empty(), "the page has no commands under {heading}");
        let variables =
            [("URL", URL), ("NAMESPACE", &self.env.namespace), ("KIND", "HTTPRoute"), ("TROUPE", "default")];
        output(shell(self.cluster, binary(), &home.path(""))?.envs(variables).arg(script))
    }

    fn expect_mention(&self, alert: &str, mention: &str) -> Result<()> {
        testbed::until_mentions("the runbook's commands", mention, || self.follow(&format!("Troupe{alert}")))
    }
}

#[test]
fn each_outage_fires_its_alert_until_it_is_mended() -> Result<()> {
    let cluster = exclusive_cluster()?;
    let mut troupe = launch(&cluster).long_lease().lead()?;
    let env = TrafficEnv::in_cluster(
        &cluster,
        Proxy::start_engine(Engine::Envoy, &[(80, Protocol::Http), (443, Protocol::Https)])?,
    )?;
    let certificate = || env.certificate("shop", "shop", &["shop.test"]);
    certificate()?;
    env.gateway(&[listener("http", "HTTP", 80, ""), secure("shop", "HTTPS", 443, "")])?;
    let backend = env.service("app", Backend::web("app", None)?, json!({}))?;
    let route = || env.route("app", &[rule(prefix("/"), "app")]);
    route()?;
    env.expect_responses(&[(URL, "app")])?;
    let envoy = env.proxy.envoy()?;
    let targets = [
        (troupe.port.to_string(), json!({"namespace": "default"})),
        (envoy.probes.to_string(), json!({"namespace": env.namespace, "gateway": "edge"})),
    ];
    let watched = Watched { cluster: &cluster, env: &env, prometheus: Prometheus::start(&targets, &quick_rules()?)? };
    until("a scrape of each", 2, || Ok(watched.prometheus.query("troupe_proxies > 0 or envoy_server_live")?.len()))?;
    watched.expect(&[], true)?;
    assert!(
        watched
            .follow("When something is down")?
            .contains("/edge  troupe  127.0.0.1  -        True        1\n\nNo object has")
    );
    assert!(watched.follow("I get 404, 500 or 503")?.contains("HTTPRoute"));

    let columns = cluster.run("kubectl", &["get", "dataplanes", "--namespace", &env.namespace])?;
    let columns = Vec::from_iter(columns.split_whitespace()).join(" ");
    assert!(columns.starts_with(r#"NAME ENGINE ACCEPTED READY ADDRESSES AGE edge Envoy True True ["127"#), "{columns}");

    // Healthy churn, for longer than a rule waits.
    let mut round = 0;
    until("enough scrapes", 1, || {
        round += 1;
        env.services(&["other"])?;
        env.route("other", &[rule(prefix(&format!("/{round}")), "other")])?;
        env.expect_responses(&[(format!("/{round}"), "other")])?;
        env.delete("HTTPRoute", "other")?;
        Ok(watched.prometheus.query("count_over_time(envoy_server_live[1m]) > 30")?.len())
    })?;
    let ever = r#"count_over_time(ALERTS{alertstate="firing"}[8s])"#;
    assert_eq!(watched.prometheus.query(ever)?, Vec::<Value>::new());

    env.delete("Service", "app")?;
    watched.expect(&["BackendMissing"], false)?;
    watched.expect_mention("BackendMissing", "/app: BackendNotFound")?;
    env.service_at("app", backend.port)?;
    watched.expect(&[], false)?;

    env.apply(
        "EndpointSlice",
        "app",
        slice("app", &[json!({"name": "main", "port": backend.port})], json!({"ready": false})),
    )?;
    watched.expect(&["BackendWithoutPods"], false)?;
    watched.expect_mention("BackendWithoutPods", "/app has no ready pod")?;
    env.service_at("app", backend.port)?;

    let elsewhere = json!({"backendRefs": [{"name": "app", "namespace": "default", "port": 80}]});
    env.route("app", &[elsewhere])?;
    watched.expect(&["RouteClosed"], false)?;
    watched.expect_mention("RouteClosed", "RefNotPermitted")?;
    route()?;
    watched.expect(&[], false)?;
    let require = |policy: Value| json!({"metadata": {"annotations": {"troupe.dev/required-policies": policy}}});
    env.api.patch(&env.at("HTTPRoute", "app"), &require("deleted".into()))?;
    watched.expect(&["RouteClosed"], false)?;
    env.api.patch(&env.at("HTTPRoute", "app"), &require(Value::Null))?;

    env.delete("Secret", "shop")?;
    watched.expect(&["CertificateMissing", "GatewayNotProgrammed"], false)?;
    watched.expect_mention("CertificateMissing", "/edge: InvalidCertificateRef")?;
    env.api.apply(&env.authority.issue_expiring("shop", &["shop.test"], 5)?.secret(&env.namespace, "shop"))?;
    watched.expect(&["ServedCertificateExpiring"], false)?;
    env.api.apply(&env.authority.issue_expiring("shop", &["shop.test"], 2)?.secret(&env.namespace, "shop"))?;
    watched.expect(&["ServedCertificateExpiring", "ServedCertificateNearlyExpired"], false)?;
    certificate()?;

    env.route("app", &[rejected_rule("app")])?;
    watched.expect(&["RulesRejected"], false)?;
    watched.expect_mention("RulesRejected", "Envoy has rejected it")?;
    route()?;

    backend.fail_with(Some(502));
    watched.expect(&["ErrorsRising"], true)?;
    check_traffic_dashboard(&watched)?;
    backend.fail_with(None);
    watched.expect(&[], true)?;

    let rules = documents(ALERTS)?.remove(0);
    for rule in elements(&rules["groups"]).iter().flat_map(|group| elements(&group["rules"])) {
        let name = rule["alert"].as_str().context("a rule has no name")?;
        assert_eq!(rule["annotations"]["action"], format!("Follow docs/guides/outages.md#{}.", name.to_lowercase()));
        watched.follow(name)?;
    }

    envoy.process.terminate()?;
    watched.expect(&["NoProxy", "GatewayNotProgrammed"], false)?;
    watched.expect_mention("NoProxy", "No proxy is connected")?;
    let _second = testbed::Envoy::start(binary(), &cluster, [&env.namespace, "edge"], &[])?;
    watched.expect(&[], false)?;

    troupe.stop()?;
    watched.expect(&["NoLeader"], false)?;
    let _successor = launch(&cluster).long_lease().on_port(troupe.port).lead()?;
    watched.expect(&[], false)
}

/// Each query must give a series, under the name that Kubernetes knows.
fn check_traffic_dashboard(Watched { env, prometheus, .. }: &Watched<'_>) -> Result<()> {
    let text = TRAFFIC.replace("$namespace", ".+").replace("$gateway", ".+").replace("$__rate_interval", "1m");
    let dashboard: Value = serde_json::from_str(&text)?;
    let queries =
        Vec::from_iter(elements(&dashboard["panels"]).iter().filter_map(|it| it["targets"][0]["expr"].as_str()));
    let names = ["edge".into(), format!("HTTPRoute/{}/app", env.namespace), format!("{}/app/80", env.namespace)];
    assert_eq!(queries.len(), 10);
    prometheus.query(queries[9])?;
    queries.chunks(3).zip(names).try_for_each(|(queries, name)| {
        queries.iter().try_for_each(|query| {
            testbed::until_mentions(query, &format!("\"{name}\""), || {
                env.proxy.send(&URL.into())?;
                Ok(json!(prometheus.query(query)?).to_string())
            })
        })
    })
}
