//! The leader fence, with the chart's service account and tokens that are bound to pods.

use anyhow::Result;
use serde_json::json;
use testbed::{Api, Cluster, Launch, Ref, chart, until, until_mentions};

use crate::{launch, singleton, wait_for_config};

const NAMESPACE: &str = "edge";
const REFUSAL: &str = "this pod does not hold the operator's Lease";

/// Starts a new API server, because its cached copy of a Lease can stay frozen once an earlier fence has been deleted.
fn install() -> Result<Cluster> {
    let cluster = Cluster::start(&[])?;
    cluster.run("helm", &["install", "troupe", chart::PATH, "--namespace", NAMESPACE, "--create-namespace"])?;
    Ok(cluster)
}

/// A pod that no kubelet runs, and its token.
struct Pod<'a> {
    cluster: &'a Cluster,
    token: String,
    api: Api,
}

impl<'a> Pod<'a> {
    fn new(cluster: &'a Cluster, name: &str) -> Result<Self> {
        let spec = json!({"serviceAccountName": "troupe", "containers": [{"name": "troupe", "image": "troupe"}]});
        cluster.api.create(&Ref::new("Pod", NAMESPACE, name).manifest(json!({"spec": spec})))?;
        let token = cluster.api.token(NAMESPACE, "troupe", Some(name))?;
        Ok(Self { cluster, api: cluster.api.with_token(&token), token })
    }

    fn launch(&self) -> Launch<'a> {
        launch(self.cluster).token(&self.token).args(&["--namespace", NAMESPACE]).short_lease()
    }

    fn wait_until_writes(&self, expected: &str) -> Result<()> {
        until_mentions("the fence", expected, || Ok(try_write(&self.api)))
    }
}

fn try_write(api: &Api) -> String {
    let outcome = api.try_create(&Ref::new("Secret", NAMESPACE, "probe").manifest(json!({})));
    if outcome == "ok" { "are let in".into() } else { outcome }
}

fn binding() -> Ref {
    Ref::new("ValidatingAdmissionPolicyBinding", "", "troupe-fence.edge.troupe-binding")
}

#[test]
fn only_the_holder_of_the_lease_gets_through() -> Result<()> {
    let cluster = install()?;
    // One pod's name is a prefix of the other's, to show that the fence compares whole names.
    let (first, second) = (Pod::new(&cluster, "troupe-ab")?, Pod::new(&cluster, "troupe-a")?);
    let (mut leader, standby) = (first.launch().lead()?, second.launch().start()?);

    second.wait_until_writes(REFUSAL)?;
    let unbound = cluster.api.with_token(&cluster.api.token(NAMESPACE, "troupe", None)?);
    assert_eq!([try_write(&first.api), try_write(&unbound), try_write(&cluster.api)], ["are let in"; 3]);

    // A crash leaves the Lease in the dead pod's name, and the standby must get past the fence to take it.
    leader.process.kill();
    standby.wait_to_lead()?;
    first.wait_until_writes(REFUSAL)?;
    cluster.api.create(&singleton(NAMESPACE).manifest(json!({})))?;
    wait_for_config(&cluster, NAMESPACE, "GuardReady", "True Running")?;

    cluster.api.delete(&Ref::new("Lease", NAMESPACE, "troupe"))?;
    until("the Lease's repair", true, || cluster.api.exists(&Ref::new("Lease", NAMESPACE, "troupe")))?;
    second.wait_until_writes("are let in")?;
    first.wait_until_writes(REFUSAL)?;

    cluster.api.patch(&singleton(NAMESPACE), &json!({"spec": {"guard": {"fence": false}}}))?;
    first.wait_until_writes("are let in")?;
    until("the fence to go", false, || cluster.api.exists(&binding()))
}

/// While no binding refers to the Lease, the API server's cached copy of it can freeze with the old holder.
#[test]
fn a_fence_that_was_gone_for_a_while_locks_no_later_leader_out() -> Result<()> {
    let cluster = install()?;
    let (first, second) = (Pod::new(&cluster, "old")?, Pod::new(&cluster, "new")?);
    let mut old = first.launch().lead()?;
    second.wait_until_writes(REFUSAL)?;
    old.process.kill();
    cluster.api.delete(&binding())?;
    second.wait_until_writes("are let in")?;

    let new = second.launch().lead()?;
    until("the repair", 1.0, || new.metric("troupe_repairs_total", "ValidatingAdmissionPolicyBinding"))?;
    new.wait_until_idle()?;
    // The API server reloads all policies together, so once this later edit applies, the fence is loaded too.
    cluster.api.patch(&crate::guard::policy("operatorconfig"), &json!({"metadata": {"annotations": {"troupe.dev/paused": "true"}}, "spec": {"validations": [{"expression": "false", "message": "loaded"}]}}))?;
    until_mentions("the policies to load", "loaded", || {
        Ok(cluster.api.try_create(&singleton(NAMESPACE).manifest(json!({}))))
    })?;
    assert_eq!(try_write(&second.api), "are let in");
    Ok(())
}

#[test]
fn two_leases_under_one_service_account_switch_the_fence_off() -> Result<()> {
    let cluster = install()?;
    let everything = json!({"rules": [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]});
    cluster.api.patch(&Ref::new("ClusterRole", "", "troupe.edge"), &everything)?;
    let (first, second) = (Pod::new(&cluster, "one")?, Pod::new(&cluster, "two")?);
    let one = first.launch().lead()?;
    second.wait_until_writes(REFUSAL)?;

    let two = second.launch().args(&["--lease-name=other"]).lead()?;
    second.wait_until_writes("are let in")?;
    [&one, &two].iter().try_for_each(|troupe| troupe.wait_until_idle())?;
    assert_eq!(try_write(&first.api), "are let in");
    assert!(one.process.log().contains("has been used with more than one Lease"));
    Ok(())
}
