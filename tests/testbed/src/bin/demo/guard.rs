//! An admission policy that troupe recreates, and an OperatorConfig that its webhook converts.

use anyhow::Result;
use serde_json::json;
use testbed::{Api, Ref, condition, eventually, until, until_mentions};

use crate::Summary;

const POLICY: &str = "operatorconfig-namespace-policy";

fn config(version: &str, namespace: &str) -> Ref {
    Ref::new(&format!("troupe.dev/{version}/OperatorConfig"), namespace, "troupe")
}

pub fn run(api: &Api) -> Result<Summary> {
    let old = config("v1beta1", "default").manifest(json!({"spec": {"guard_fence": true}}));
    eventually("conversion", || api.apply(&old))?;
    until("the guard", "True Running", || Ok(condition(&api.get(&config("v1", "default"))?["status"], "GuardReady")))?;

    let policy = Ref::new("ValidatingAdmissionPolicy", "", POLICY);
    api.delete(&policy)?;
    eventually("the policy to come back", || api.get(&policy))?;
    let misplaced = config("v1", "kube-public").manifest(json!({}));
    until_mentions("a refusal", "may only be created in the namespace default", || Ok(api.try_create(&misplaced)))?;

    Ok(Summary {
        outcome: "a policy keeps the OperatorConfig in one namespace. It was deleted, and has come back.".into(),
        to_try: vec![
            format!("kubectl delete validatingadmissionpolicy {POLICY}"),
            format!("kubectl get events --field-selector involvedObject.name={POLICY}"),
        ],
    })
}
