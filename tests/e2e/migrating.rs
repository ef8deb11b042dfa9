//! Runs the commands in `docs/modules/migrating.md`. With no kubelet, the test starts a process for each Deployment.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use testbed::{
    Cluster, GatewayEnv, Page, PooledCluster, Process, Ref, Scratch, Troupe, output, printed_crds, shell, until,
    until_mentions,
};

use crate::handover::holder;
use crate::{binary, elements, exclusive_cluster, launch, writes};

const PAGE: Page = Page(include_str!("../../docs/modules/migrating.md"));
const NAMESPACE: &str = "troupe-system";

/// Replaces the kubectl commands that need a kubelet. `exec` runs troupe with the pod's variables, and treats exit code
/// 2 (the plan has changes) as success.
const PRELUDE: &str = r#"
kubectl() {
  case $1 in
    rollout) ;;
    exec) shift 6; env $POD troupe "$@" || [ $? = 2 ] ;;
    *) command kubectl "$@" ;;
  esac
}
"#;

struct OldOperator {
    /// The line of the page that sets this operator's shell variables.
    line: String,
    namespace: String,
    name: String,
    lease: String,
    elector: Option<Process>,
}

struct MigrationEnv {
    cluster: PooledCluster,
    scratch: Scratch,
    old_operators: Vec<OldOperator>,
    /// The running troupe, and the environment variables that the chart gave it.
    troupe: Option<(Troupe, BTreeMap<String, String>)>,
}

impl OldOperator {
    fn install(line: &str, cluster: &Cluster) -> Result<Self> {
        let value =
            |name| line.split_whitespace().find_map(|word| word.strip_prefix(name)).unwrap_or_default().to_owned();
        let old = Self {
            line: line.into(),
            namespace: value("NS="),
            name: value("OLD="),
            lease: value("LEASE="),
            elector: None,
        };
        let template =
            json!({"metadata": {"labels": {"app": "old"}}, "spec": {"containers": [{"name": "old", "image": "old"}]}});
        cluster.api.apply(&Ref::new("Namespace", "", &old.namespace).manifest(json!({})))?;
        cluster.api.apply(
            &old.deployment()
                .manifest(json!({"spec": {"selector": {"matchLabels": {"app": "old"}}, "template": template}})),
        )?;
        let client = json!({"service": {"namespace": old.namespace, "name": "webhooks"}});
        let webhook = json!({"name": "old.example.com", "clientConfig": client, "sideEffects": "None", "admissionReviewVersions": ["v1"]});
        cluster.api.apply(&old.webhooks().manifest(json!({"webhooks": [webhook]})))?;
        Ok(old)
    }

    fn deployment(&self) -> Ref {
        Ref::new("Deployment", &self.namespace, &self.name)
    }

    fn webhooks(&self) -> Ref {
        Ref::new("ValidatingWebhookConfiguration", "", &self.name)
    }
}

impl MigrationEnv {
    /// Runs the blocks under a heading for each of these operators. Returns what the last block printed.
    fn follow(&mut self, heading: &str, old_operators: std::ops::Range<usize>) -> Result<String> {
        let mut printed = None;
        for block in PAGE.section(heading)?.commands() {
            for line in self.old_operators[old_operators.clone()].iter().map(|old| old.line.clone()).collect::<Vec<_>>()
            {
                printed = Some(self.shell(&format!("{line}\n{block}"))?);
            }
            self.run_pods()?;
        }
        printed.with_context(|| format!("the page has no commands under {heading}"))
    }

    fn shell(&self, script: &str) -> Result<String> {
        let pod =
            self.troupe.iter().flat_map(|(_, variables)| variables).map(|(name, value)| format!("{name}={value}"));
        let mut shell = shell(&self.cluster, binary(), &self.scratch.path(""))?;
        output(shell.env("POD", pod.collect::<Vec<_>>().join(" ")).arg([PRELUDE, script].concat()))
    }

    fn run_pods(&mut self) -> Result<()> {
        let api = &self.cluster.api;
        if let Ok(deployment) = api.get(&Ref::new("Deployment", NAMESPACE, "troupe")) {
            let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
            let declared = elements(&deployment["spec"]["template"]["spec"]["containers"][0]["env"]).iter();
            let mut variables: BTreeMap<_, _> =
                declared.map(|variable| (text(&variable["name"]), text(&variable["value"]))).collect();
            let config = self.scratch.write(
                "config.yaml",
                text(&api.get(&Ref::new("ConfigMap", NAMESPACE, "troupe"))?["data"]["config.yaml"]),
            )?;
            let overrides = [
                ("TROUPE_CONFIG", &*config.display().to_string()),
                ("TROUPE_NAMESPACE", NAMESPACE),
                ("TROUPE_WEBHOOK_DRAIN", "0s"),
                ("TROUPE_POD_IP", "127.0.0.1"),
            ]
            .map(|(name, value)| (name.into(), value.into()));
            variables.extend(overrides);
            if self.troupe.as_ref().is_none_or(|(_, running)| *running != variables) {
                self.troupe.take().map(|(mut troupe, _)| troupe.stop()).transpose()?;
                let pod = launch(&self.cluster).token(&api.token(NAMESPACE, "troupe", None)?);
                self.troupe =
                    Some((variables.iter().fold(pod, |pod, (name, value)| pod.env(name, value)).lead()?, variables));
            }
        }
        for old in &mut self.old_operators {
            if !api.get(&old.deployment()).is_ok_and(|deployment| deployment["spec"]["replicas"] != 0) {
                old.elector = None;
            } else if old.elector.is_none() {
                let elector = old.elector.insert(self.cluster.start_go_elector(&old.namespace, &old.lease)?);
                until_mentions("the old operator to lead", "successfully acquired lease", || Ok(elector.log()))?;
            }
        }
        Ok(())
    }

    fn wait_for_the_switch(&self) -> Result<()> {
        for OldOperator { namespace, lease, .. } in &self.old_operators {
            until_mentions("the Lease", "_troupe", || holder(&self.cluster, namespace, lease))?;
        }
        until("the plan", "No changes.\n", || self.shell(PAGE.section("3.")?.commands()[1]))
    }
}

#[test]
fn all_three_operators_are_replaced_by_the_pages_commands_and_one_comes_back() -> Result<()> {
    let (cluster, scratch) = (exclusive_cluster()?, Scratch::new()?);
    cluster.install_crds(&printed_crds(binary(), "cloud-sql,app-routing")?)?;
    let (api, env) = (cluster.api.clone(), GatewayEnv::start(&cluster)?);
    // A cluster that is migrating has no OperatorConfig CRD until the chart installs it.
    api.delete(&crate::crd("operatorconfigs.troupe.dev"))?;
    until("the CRD", false, || api.exists(&crate::crd("operatorconfigs.troupe.dev")))?;
    env.service("app")?;
    api.apply(&env.route("shop", "app"))?;
    let proxy = json!({"workloadSelector": {"kind": "Deployment", "name": "web"}, "instances": [{"connectionString": "p:r:i", "portEnvName": "PORT"}]});
    let proxy = Ref::of(&api.apply(&env.at("AuthProxyWorkload", "db").manifest(json!({"spec": proxy})))?);
    let azure = json!({"msi": "msi", "tenantId": "tenant", "location": "here", "clusterUid": "cluster", "defaultController": "public"});
    let settings = json!({"appRouting": azure, "gateway": {"externalNames": ["127.0.0.1"]}});
    scratch.write("values.yaml", json!({"settings": settings}).to_string())?;
    std::os::unix::fs::symlink(Path::new(env!("CARGO_MANIFEST_DIR")).join("deploy"), scratch.path("deploy"))?;
    let old_operators = PAGE
        .section("2.")?
        .commands()
        .concat()
        .lines()
        .map(|line| OldOperator::install(line, &cluster))
        .collect::<Result<_>>()?;
    let mut migration = MigrationEnv { cluster, scratch, old_operators, troupe: None };
    migration.run_pods()?;

    migration.follow("1.", 0..1)?;
    let planned = migration.follow("3.", 0..3)?;
    for expected in ["~ HTTPRoute ", "~ AuthProxyWorkload ", "+ Deployment app-routing-system/nginx", "1 to push"] {
        assert!(planned.contains(expected), "{expected} is not in {planned}");
    }
    let is_installation_write = |path: &&String| {
        path.contains("admissionregistration")
            || path.contains(NAMESPACE)
            || path.contains("operatorconfigs")
            || path.contains("/events")
    };
    assert_eq!(writes(&migration.cluster)?.iter().find(|path| !is_installation_write(path)), None);
    assert_eq!(env.proxy.get("/shop")?, "404");

    migration.follow("4.", 0..3)?;
    migration.wait_for_the_switch()?;
    env.proxy.wait_for("/shop", "app")?;
    let have_webhooks = |migration: &MigrationEnv| {
        migration.old_operators.iter().map(|old| api.exists(&old.webhooks())).collect::<Result<Vec<_>>>()
    };
    assert_eq!(have_webhooks(&migration)?, [false, true, false]);

    migration.follow("The way back", 0..1)?;
    assert_eq!((have_webhooks(&migration)?, &*env.proxy.get("/shop")?), (vec![true, true, false], "app"));
    migration.follow("3.", 0..1)?;
    migration.follow("4.", 0..1)?;
    migration.wait_for_the_switch()?;

    migration.follow("5.", 0..3)?;
    migration.old_operators.iter().try_for_each(|old| api.delete(&Ref::new("Lease", &old.namespace, &old.lease)))?;
    env.serve("later", "app")?;
    assert!(api.exists(&proxy)? && api.exists(&Ref::new("Deployment", "app-routing-system", "nginx"))?);
    Ok(())
}
