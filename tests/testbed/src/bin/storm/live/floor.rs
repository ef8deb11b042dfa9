//! The least that any Gateway controller must do: cache each route, and write its status once. It programs no proxy.

use anyhow::Result;
use futures::{StreamExt, future};
use kube::api::{Api, ApiResource, GroupVersionKind, Patch, PatchParams};
use kube::core::Object;
use kube::runtime::{WatchStreamExt, reflector, watcher};
use kube::{Client, ResourceExt};
use serde::Deserialize;
use serde_json::json;

type Route = Object<Spec, kube::core::NotUsed>;

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Spec {
    parent_refs: Vec<Named>,
    #[expect(dead_code, reason = "cached, as a real controller would have to")]
    rules: Box<serde_json::value::RawValue>,
}

#[derive(Clone, Debug, Deserialize)]
struct Named {
    name: String,
}

pub fn run_floor() -> Result<()> {
    actix::System::new().block_on(async {
        let client = Client::try_default().await?;
        let kind = ApiResource::from_gvk(&GroupVersionKind::gvk("gateway.networking.k8s.io", "v1", "HTTPRoute"));
        let routes = watcher(Api::<Route>::all_with(client.clone(), &kind), watcher::Config::default());
        let routes = routes.default_backoff().reflect(reflector::store::Writer::new(kind.clone())).applied_objects();
        let new = routes.filter_map(|route| future::ready(route.ok().filter(|route| route.status.is_none())));
        new.for_each_concurrent(16, async |route| {
            let conditions = ["Accepted", "ResolvedRefs"].map(|kind| {
                json!({"type": kind, "status": "True", "reason": kind, "message": "", "observedGeneration": 1, "lastTransitionTime": "2020-01-01T00:00:00Z"})
            });
            let parents = route.spec.parent_refs.iter().map(|parent| {
                json!({"parentRef": {"name": parent.name}, "controllerName": testbed::CONTROLLER, "conditions": conditions})
            });
            let patch = Patch::Merge(json!({"status": {"parents": parents.collect::<Vec<_>>()}}));
            let api = Api::<Route>::namespaced_with(client.clone(), &route.namespace().unwrap_or_default(), &kind);
            if let Err(error) = api.patch_status(&route.name_any(), &PatchParams::default(), &patch).await {
                eprintln!("{error}");
            }
        })
        .await;
        Ok(())
    })
}
