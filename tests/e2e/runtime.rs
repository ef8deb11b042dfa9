//! Features of the runtime, tested through a small operator that runs inside the test.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread::JoinHandle;

use anyhow::{Result, anyhow, ensure};
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::{Value, json};
use testbed::{Cluster, Ref, Relay, condition, eventually, stand_in_crd, until};
use tokio::sync::oneshot;
use troupe_actors::{
    Cache, Condition, Error, Event, Handle, Key, Kind, Needs, Operator, Plan, Reconciler, Resource, Runnable, Settings,
    Status, View,
};

use crate::shared_cluster;

const WIDGET: &str = "example.com/v1/Widget";
const FINALIZER: &str = "example.com/tidy";
const SERVICES: Kind = Kind::namespaced("v1", "Service", "services");

#[derive(PartialEq, Deserialize)]
struct Widget {
    spec: Spec,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
struct Spec {
    /// Services to own, with their ports.
    services: BTreeMap<String, u32>,
    deadline: Option<Timestamp>,
    panics: usize,
    key: bool,
}

impl Resource for Widget {
    const KIND: Kind = Kind::namespaced("example.com/v1", "Widget", "widgets");
}

#[derive(PartialEq, Deserialize)]
struct Secret {
    #[serde(default)]
    data: BTreeMap<String, String>,
}

impl Resource for Secret {
    const KIND: Kind = Kind::namespaced("v1", "Secret", "secrets");
    const CACHE: Cache = Cache::OnDemand;
}

struct Widgets {
    namespace: String,
    panics: AtomicUsize,
}

impl Reconciler for Widgets {
    type Object = Widget;
    const NAME: &str = "widget";

    fn needs(&self, needs: &mut Needs<'_>) {
        needs.own(SERVICES).watch::<Secret>().status().at_start(Key::new(&self.namespace, "default"));
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        if key.namespace() != self.namespace {
            // This Widget belongs to another test's operator, and an empty plan would prune its Services.
            plan.keep_owned();
            return plan;
        }
        let Some(widget) = view.get::<Widget>(key) else {
            if *key == Key::new(&self.namespace, "default") {
                plan.create_if_absent::<Widget>(key.clone(), || Ok(json!({"spec": {}})));
            }
            return plan;
        };
        assert!(widget.spec.panics == 0 || self.panics.fetch_add(1, Relaxed) >= widget.spec.panics, "asked to panic");
        let secret = view.get::<Secret>(key);
        if widget.meta.deleting {
            secret.map(|secret| plan.delete(secret));
            plan.release_finalizer(FINALIZER);
            return plan;
        }

        plan.hold_finalizer(FINALIZER).event(Event::normal("Seen", "A widget"));
        for (name, port) in &widget.spec.services {
            plan.apply(
                Ref::new("Service", key.namespace(), name).manifest(json!({"spec": {"ports": [{"port": port}]}})),
            );
        }
        if widget.spec.key {
            plan.create_if_absent::<Secret>(key.clone(), || Ok(json!({"stringData": {"key": Timestamp::now()}})));
            secret
                .filter(|secret| !secret.data.contains_key("seen"))
                .map(|secret| plan.patch(secret, json!({"stringData": {"seen": "1"}})));
        }
        let written = match view.lasting_failure() {
            Some(failure) => Condition::no("Written", "Failed", failure.to_string()),
            None => Condition::yes("Written", "Written", ""),
        };
        let is_due = widget.spec.deadline.map(|deadline| view.has_passed(deadline).then(|| view.now() >= deadline));
        plan.status(Status::new().condition(written).field("due", is_due));
        plan
    }
}

/// An operator on a thread of its own, behind a relay that counts its writes.
struct Running {
    relay: Relay,
    stop: oneshot::Sender<()>,
    thread: JoinHandle<Result<(), Error>>,
}

struct WidgetEnv {
    cluster: &'static Cluster,
    namespace: String,
}

impl WidgetEnv {
    fn new() -> Result<Self> {
        let cluster = shared_cluster()?;
        eventually("the CRD", || cluster.install_crds(&[stand_in_crd("example.com", "v1", "Widget")]))?;
        Ok(Self { cluster, namespace: cluster.namespace("widgets")? })
    }

    fn run(&self, extend: fn(Operator) -> Operator) -> Result<Running> {
        let (relay, (stop, stopped)) = (Relay::to_cluster(self.cluster)?, oneshot::channel());
        let mut settings = Settings::default();
        settings.kubeconfig = Some(self.cluster.kubeconfig("admin", Some(&relay.url()))?);
        settings.namespace = Some(self.namespace.clone());
        let widgets = Widgets { namespace: self.namespace.clone(), panics: AtomicUsize::new(0) };
        let run = move || {
            extend(Operator::new("widgets").reconciler(widgets)).run_until(settings, async { _ = stopped.await })
        };
        Ok(Running { relay, stop, thread: std::thread::spawn(run) })
    }

    fn at(&self, kind: &str, name: &str) -> Ref {
        Ref::new(kind, &self.namespace, name)
    }

    fn apply(&self, name: &str, spec: Value) -> Result<Value> {
        self.cluster.api.apply(&self.at(WIDGET, name).manifest(json!({"spec": spec})))
    }

    fn wait_for_written(&self, name: &str, expected: &str) -> Result<()> {
        until(name, expected, || Ok(condition(&self.cluster.api.get(&self.at(WIDGET, name))?["status"], "Written")))
    }

    fn wait_for_services(&self, expected: &str) -> Result<()> {
        until("the Services", expected, || {
            let services = self.cluster.api.list("Service", &self.namespace)?;
            let ports = services
                .iter()
                .map(|service| format!("{}:{}", service["metadata"]["name"], service["spec"]["ports"][0]["port"]));
            Ok(ports.collect::<Vec<_>>().join(" ").replace('"', ""))
        })
    }
}

impl Running {
    /// Stops the operator, and returns the paths that it wrote to.
    fn finish(self) -> Result<Vec<String>> {
        drop(self.stop);
        self.thread.join().map_err(|_| anyhow!("the operator panicked"))??;
        Ok(self
            .relay
            .requests()
            .into_iter()
            .filter(testbed::RecordedRequest::is_write)
            .map(|request| request.path)
            .collect())
    }
}

#[test]
fn owned_objects_are_applied_repaired_and_pruned_and_then_not_written_again() -> Result<()> {
    let env = WidgetEnv::new()?;
    let (api, running) = (&env.cluster.api, env.run(|operator| operator)?);
    let widget = env.apply("shop", json!({"services": {"a": 80, "b": 81}}))?;
    env.wait_for_services("a:80 b:81")?;
    assert_eq!(api.get(&env.at("Service", "a"))?["metadata"]["ownerReferences"][0]["uid"], widget["metadata"]["uid"]);

    // Remove the label that the cache selects on, which hides the Service from the operator's watch.
    let labels = json!({"app.kubernetes.io/managed-by": null, "third-party": "kept"});
    api.patch(&env.at("Service", "a"), &json!({"metadata": {"labels": labels}}))?;
    api.delete(&env.at("Service", "b"))?;
    let repaired = json!({"app.kubernetes.io/managed-by": "widgets", "third-party": "kept"});
    until("the label", repaired, || Ok(api.get(&env.at("Service", "a"))?["metadata"]["labels"].take()))?;
    env.wait_for_services("a:80 b:81")?;

    env.apply("shop", json!({"services": {"a": 90}}))?;
    env.wait_for_services("a:90")?;
    until("the status", 2, || {
        Ok(api.get(&env.at(WIDGET, "shop"))?["status"]["conditions"][0]["observedGeneration"].clone())
    })?;
    until("the Event", ["Seen x1: A widget"], || api.events(&env.namespace, "shop"))?;
    running.finish()?;

    let running = env.run(|operator| operator)?;
    eventually("the old Event to be found", || {
        ensure!(running.relay.requests().iter().any(|request| request.path.contains("/events/shop.")), "not yet");
        Ok(())
    })?;
    env.apply("sentinel", json!({"services": {"z": 1}}))?;
    env.wait_for_services("a:90 z:1")?;
    until("the Event", 1, || Ok(api.events(&env.namespace, "sentinel")?.len()))?;
    let writes = running.finish()?;
    assert!(writes.iter().all(|path| !path.contains("/shop") && !path.ends_with("/services/a")), "{writes:?}");
    assert_eq!(api.events(&env.namespace, "shop")?, ["Seen x1: A widget"]);
    Ok(())
}

#[test]
fn a_plan_stops_at_a_failure_which_its_reconciler_can_read() -> Result<()> {
    let env = WidgetEnv::new()?;
    let api = &env.cluster.api;
    let foreign = api.apply(&env.at("Service", "b").manifest(json!({"spec": {"ports": [{"port": 7}]}})))?;
    let running = env.run(|operator| operator)?;

    env.apply("shop", json!({"services": {"a": 80, "b": 81, "c": 82}}))?;
    env.wait_for_written("shop", "False Failed")?;
    env.wait_for_services("a:80 b:7")?;
    assert_eq!(api.get(&env.at("Service", "b"))?, foreign);
    let message = format!(
        "WriteFailed x1: cannot apply Service {}/b: it already exists, and belongs to somebody else",
        env.namespace
    );
    until("the Event", ["Seen x1: A widget", &message], || api.events(&env.namespace, "shop"))?;

    env.apply("shop", json!({"services": {"a": 80, "c": 70000}}))?;
    until("the server's refusal", true, || {
        Ok(api.get(&env.at(WIDGET, "shop"))?["status"].to_string().contains("70000"))
    })?;
    env.apply("shop", json!({"services": {"a": 80, "c": 82}}))?;
    env.wait_for_written("shop", "True Written")?;
    env.wait_for_services("a:80 b:7 c:82")?;
    running.finish().map(drop)
}

#[test]
fn key_material_is_made_once_and_a_finalizer_cleans_up() -> Result<()> {
    let env = WidgetEnv::new()?;
    let (api, running) = (&env.cluster.api, env.run(|operator| operator)?);
    env.apply("shop", json!({"key": true, "services": {"a": 80}}))?;
    until("the patch", "MQ==", || Ok(api.get(&env.at("Secret", "shop"))?["data"]["seen"].take()))?;
    assert_eq!(api.get(&env.at(WIDGET, "shop"))?["metadata"]["finalizers"], json!([FINALIZER]));

    api.delete(&env.at(WIDGET, "shop"))?;
    until("the widget to go", false, || api.exists(&env.at(WIDGET, "shop")))?;
    // No garbage collector runs here, so the operator deleted these before it removed its finalizer.
    assert!(!api.exists(&env.at("Secret", "shop"))? && !api.exists(&env.at("Service", "a"))?);
    let secret_writes: Vec<_> = running.finish()?.into_iter().filter(|path| path.contains("/secrets")).collect();
    assert_eq!(secret_writes.len(), 3, "one create, one patch and one delete: {secret_writes:?}");
    Ok(())
}

#[test]
fn a_start_up_key_creates_its_object_and_a_deadline_wakes_its_key() -> Result<()> {
    let env = WidgetEnv::new()?;
    let (api, running) = (&env.cluster.api, env.run(|operator| operator)?);
    env.wait_for_written("default", "True Written")?;
    let first = api.get(&env.at(WIDGET, "default"))?["metadata"]["uid"].take();
    until("the finalizer", json!([FINALIZER]), || {
        Ok(api.get(&env.at(WIDGET, "default"))?["metadata"]["finalizers"].take())
    })?;
    api.delete(&env.at(WIDGET, "default"))?;
    until("another", true, || Ok(api.get(&env.at(WIDGET, "default"))?["metadata"]["uid"] != first))?;

    env.apply("timed", json!({"deadline": Timestamp::now() + SignedDuration::from_secs(2)}))?;
    until("the deadline", true, || Ok(api.get(&env.at(WIDGET, "timed"))?["status"]["due"].take()))?;
    running.finish().map(drop)
}

#[test]
fn a_panic_costs_its_key_a_retry_and_nothing_more() -> Result<()> {
    let env = WidgetEnv::new()?;
    env.apply("flaky", json!({"panics": 3}))?;
    let running = env.run(|operator| operator)?;
    env.wait_for_written("flaky", "True Written")?;

    env.apply("always-panics", json!({"panics": 1_000_000}))?;
    env.apply("fine", json!({}))?;
    env.wait_for_written("fine", "True Written")?;
    env.wait_for_written("always-panics", "absent")?;
    running.finish().map(drop)
}

#[test]
fn a_dead_actor_ends_the_operator_and_is_named() -> Result<()> {
    struct Panicking;

    impl Runnable for Panicking {
        fn needs(&self, _: &mut Needs<'_>) {}

        fn start(self, runtime: Handle) -> Result<(), Error> {
            actix::spawn(async move {
                let _crash_guard = runtime.crash_guard("panicking");
                let mut changes = std::pin::pin!(runtime.gate().changes());
                while futures::StreamExt::next(&mut changes).await.is_some() {
                    assert!(runtime.gate().permit().is_none(), "asked to panic while leading");
                }
            });
            Ok(())
        }
    }

    let env = WidgetEnv::new()?;
    let running = env.run(|operator| operator.runnable(Panicking))?;
    until("the operator to end", true, || Ok(running.thread.is_finished()))?;
    let error = running.finish().err().map(|error| error.to_string());
    assert_eq!(error.as_deref(), Some("the panicking actor died; stopping, so that a fresh process can take over"));
    assert_eq!(env.cluster.api.get(&env.at("Lease", "widgets"))?["spec"]["holderIdentity"], "");
    Ok(())
}
