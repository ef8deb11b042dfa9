//! An NginxIngressController, and the objects that it gets.

use anyhow::{Context, Result};
use testbed::{Api, Ref, documents, eventually, until};

use crate::Summary;

const EXAMPLE: &str = include_str!("../../../../../deploy/examples/app-routing.yaml");
const NAMESPACE: &str = "app-routing-system";
const NAME: &str = "internal-0";

pub fn run(api: &Api) -> Result<Summary> {
    // Only the example's first object is applied, because the others need Azure.
    let controller = api.apply(documents(EXAMPLE)?.first().context("the example is empty")?)?;
    let namespaced = ["Deployment", "Service", "ConfigMap", "HorizontalPodAutoscaler"];
    let objects = namespaced.map(|kind| Ref::new(kind, NAMESPACE, NAME));
    for object in objects.iter().chain([&Ref::new("IngressClass", "", "internal")]) {
        until(&object.path(), controller["metadata"]["uid"].clone(), || {
            Ok(api.get(object)?["metadata"]["ownerReferences"][0]["uid"].take())
        })?;
    }
    let service = Ref::new("Service", NAMESPACE, NAME);
    api.delete(&service)?;
    eventually("the Service to come back", || api.get(&service))?;

    Ok(Summary {
        outcome: "the NginxIngressController `internal` has its IngressClass, and all that runs an nginx.".into(),
        to_try: vec![
            format!("kubectl -n {NAMESPACE} delete service {NAME}    # it comes back"),
            format!("kubectl -n {NAMESPACE} get nginxingresscontrollers,ingressclasses,deployments,services"),
        ],
    })
}
