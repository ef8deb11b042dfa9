//! The webhooks: one gives pods their proxies, and two default and check AuthProxyWorkloads.

use serde::Deserialize;
use serde_json::json;
use troupe_actors::{Key, Meta, Needs, View};

use super::inject::inject;
use super::kinds::POD;
use super::spec::{AuthProxy, AuthProxyRef};
use super::version::HasSidecars;
use super::workload::Workload;
use super::{matching, validation, workload_state};
use crate::config::{CloudSqlSettings, Section};
use crate::module::Installation;
use crate::module::admission::{Admission, AdmissionFn, CacheReview, Request, Response, Webhook};

/// The namespaces whose pods bypass the webhook, so that a broken webhook cannot keep troupe or the cluster's own pods
/// from starting.
pub fn excluded_namespaces(installation: &Installation) -> Vec<String> {
    let operator_namespace = Some(&installation.namespace)
        .filter(|namespace| installation.registers_webhooks && *namespace != "kube-system");
    ["kube-system".into()].into_iter().chain(operator_namespace.cloned()).collect()
}

pub fn all(excluded_namespaces: &[String]) -> Vec<Webhook> {
    let needs = |needs: &mut Needs<'_>| {
        matching::needs(needs.read::<CloudSqlSettings>().read::<HasSidecars>());
        matching::needs_live(needs);
    };
    let elsewhere = json!({"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": excluded_namespaces});
    let pods = Admission {
        kind: POD.kind,
        paths: vec!["/mutate-pods".into()],
        review: AdmissionFn::WithCache(CacheReview { needs, review: pod }),
        mutates: true,
        operations: &["CREATE"],
        overrides: json!({
            "name": "pods.cloud-sql.troupe.dev",
            "timeoutSeconds": 2,
            "namespaceSelector": {"matchExpressions": [elsewhere]},
            // A later webhook can add containers, such as a mesh's sidecar or cloud-sql-proxy-operator's copy of a
            // proxy.
            "reinvocationPolicy": "IfNeeded",
        }),
    };
    // These webhooks fail closed, because a changed selector could not be changed back. They skip updates that leave
    // the spec alone, so that a finalizer can be removed while troupe is down. The expression uses `has`, because
    // Kubernetes 1.28 has no optional fields in CEL.
    let differs = "has(object.spec) != has(oldObject.spec) || (has(object.spec) && object.spec != oldObject.spec)";
    let is_edit = json!({"name": "spec-changes", "expression": format!("oldObject == null || {differs}")});
    let overrides = json!({"failurePolicy": "Fail", "timeoutSeconds": 10, "matchConditions": [is_edit]});
    let checking = Admission::validating::<AuthProxy>(AdmissionFn::WithCache(CacheReview {
        needs: matching::needs,
        review: check,
    }));
    let defaulting = Admission::mutating::<AuthProxy>(AdmissionFn::Stateless(|request, _| default(request)));
    [pods, Admission { overrides: overrides.clone(), ..defaulting }, Admission { overrides, ..checking }]
        .map(Webhook::Admission)
        .into()
}

pub fn pod(request: &Request, view: &View<'_>) -> Response {
    let (key, Ok(pod)) = (request.key(), Workload::deserialize(&request.object)) else { return Response::default() };
    let proxies = matching::for_new_pod(view, &key, &pod);
    if proxies.is_empty() {
        return Response::default();
    }
    match inject(&request.object, &pod, &proxies, CloudSqlSettings::of(view), HasSidecars::of(view)) {
        Ok(patch) => Response { patch, ..Response::default() },
        Err(denials) => Response { denials, ..Response::default() },
    }
}

/// Defaults `rolloutStrategy` and nothing else, because any change to a stored spec would roll its workloads.
fn default(request: &Request) -> Response {
    let container = &request.object["spec"]["authProxyContainer"];
    let lacks_it = container.is_object() && container["rolloutStrategy"].as_str().is_none_or(str::is_empty);
    let operation = json!({"op": "add", "path": "/spec/authProxyContainer/rolloutStrategy", "value": "Workload"});
    Response { patch: Vec::from_iter(lacks_it.then_some(operation)), ..Response::default() }
}

pub fn check(request: &Request, view: &View<'_>) -> Response {
    let Request { object, old_object, .. } = request;
    if !old_object.is_null() && object["spec"] == old_object["spec"] {
        return Response::default();
    }
    let new: AuthProxy = match serde_path_to_error::deserialize(object) {
        Ok(new) => new,
        Err(error) => {
            return Response {
                causes: vec![(error.path().to_string(), error.inner().to_string())],
                ..Response::default()
            };
        }
    };
    // With `generateName`, only the object has the name, and the request does not.
    let key = Key::new(request.key().namespace(), object["metadata"]["name"].as_str().unwrap_or_default());
    let proxy = AuthProxyRef { key: &key, meta: &Meta::default(), spec: &new.spec };
    let mut errors = validation::errors(&proxy);
    if let Ok(old) = AuthProxy::deserialize(old_object) {
        let previous = validation::errors(&AuthProxyRef { spec: &old.spec, ..proxy });
        errors.retain(|error| !error.is_tolerated || !previous.contains(error));
        errors.extend(validation::changes(&old.spec, &new.spec));
    }

    let workloads = proxy.workloads(view);
    let conflict = match &workloads[..] {
        [] => workload_state::conflicts(&proxy, None, view),
        all => all.iter().find_map(|workload| workload_state::conflicts(&proxy, Some(workload), view)),
    };
    let conflict =
        conflict.filter(|_| errors.is_empty()).map(|conflict| format!("New pods will be refused. {conflict}"));
    Response {
        warnings: conflict
            .into_iter()
            .chain(workloads.iter().find_map(|workload| workload_state::short_grace(&proxy, workload)))
            .collect(),
        causes: errors.into_iter().map(|error| (error.field, error.message)).collect(),
        ..Response::default()
    }
}
