//! An AuthProxyWorkload, and a pod that gets its sidecar.

use anyhow::{Context, Result, bail};
use serde_json::json;
use testbed::{Api, Ref, documents, eventually, until};

use crate::Summary;

const EXAMPLE: &str = include_str!("../../../../../deploy/examples/cloud-sql.yaml");
const SIDECAR: &str = "csql-shop-shop";

pub fn run(api: &Api) -> Result<Summary> {
    // The demo runs troupe in `default`, and pods in troupe's namespace get no sidecar.
    api.create(&Ref::new("Namespace", "", "shop").manifest(json!({})))?;
    let objects = documents(&EXAMPLE.replace("namespace: default", "namespace: shop"))?;
    let [workload, deployment, ..] = objects.as_slice() else { bail!("the example has no Deployment") };
    eventually("the webhooks", || api.apply(workload))?;
    until("its status", true, || Ok(api.get(&Ref::of(workload))?["status"].is_object()))?;
    api.apply(deployment)?;
    eventually("a pod with the sidecar", || {
        let mut pods = api.list("Pod", "shop")?.into_iter();
        pods.find(|pod| pod["spec"]["initContainers"][0]["name"] == SIDECAR).context("there is none")
    })?;

    Ok(Summary {
        outcome: format!("an AuthProxyWorkload has given a Deployment's pod the sidecar {SIDECAR}."),
        to_try: vec!["kubectl -n shop get authproxyworkloads".into(), "kubectl -n shop describe pods".into()],
    })
}
