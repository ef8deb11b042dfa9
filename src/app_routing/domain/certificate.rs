//! DefaultDomainCertificate. Doc comments on its types become the CRD's descriptions.

use k8s_openapi::ByteString;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use troupe_actors::{Condition, Event, Key, Kind, Needs, Plan, Reconciler, Resource, Status, View};

use super::source::Issued;
use crate::api::Reason;
use crate::app_routing::active::active_object;
use crate::app_routing::manifest::Manifest;
use crate::app_routing::schema::VERSION;
use crate::app_routing::{kinds, report};
use crate::config::AppRoutingSettings;

const FAILED: Reason = Reason::ApplyingCertificateSecretFailed;

#[derive(PartialEq, Deserialize)]
pub struct DomainCertificate {
    spec: Option<Spec>,
}

impl Resource for DomainCertificate {
    const KIND: Kind = Kind::namespaced(VERSION, "DefaultDomainCertificate", "defaultdomaincertificates");
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema, CustomResource)]
#[kube(
    group = "approuting.kubernetes.azure.com",
    version = "v1alpha1",
    kind = "DefaultDomainCertificate",
    root = "Whole",
    namespaced
)]
#[kube(status = "Report", doc = "A copy of the certificate for the cluster's default domain, key and all.")]
pub struct Spec {
    target: Target,
}

/// Where it goes.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[schemars(extend("minProperties" = 1, "maxProperties" = 1))]
#[schemars(extend("x-kubernetes-validations" = [{"rule": "self == oldSelf", "message": "cannot be changed"}]))]
struct Target {
    /// A Secret in this namespace, which troupe makes.
    #[schemars(length(max = 63), pattern("^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"))]
    secret: Option<String>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    /// `Available`: the Secret holds the current certificate.
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    conditions: Option<Vec<crate::api::Condition>>,
    /// The certificate's first name.
    domain: Option<String>,
    #[schemars(extend("format" = "date-time"))]
    expiration_time: Option<String>,
}

pub struct Certificates;

impl Reconciler for Certificates {
    type Object = DomainCertificate;
    const NAME: &str = "default-domain-certificate";

    fn needs(&self, needs: &mut Needs<'_>) {
        needs.read::<AppRoutingSettings>().read::<Issued>().own(kinds::SECRET).status();
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        plan.keep_owned();
        let Some((object, _)) = active_object::<DomainCertificate>(key, view, &mut plan, |_| true) else { return plan };
        let unavailable = |reason, why: String| Status::new().condition(Condition::no("Available", reason, why));
        let status = match (object.spec.as_ref().and_then(|spec| spec.target.secret.as_ref()), Issued::of(view)) {
            (None, _) => unavailable("InvalidSpec", "spec.target names no Secret".into()),
            (_, None) => return plan,
            (_, Some(Issued(Err(why)))) => unavailable("CertificateNotReady", why.clone()),
            (Some(name), Some(Issued(Ok(issued)))) => {
                let data =
                    json!({"tls.crt": ByteString(issued.chain.clone()), "tls.key": ByteString(issued.key.clone())});
                let secret = Manifest::new(
                    kinds::SECRET,
                    key.sibling(name),
                    &json!({}),
                    json!({"type": "kubernetes.io/tls", "data": data}),
                );
                if let Some(why) = secret.obstacle(view) {
                    plan.event(Event::warning(Reason::ConflictingSecretExists.as_str(), why.clone()));
                    unavailable("ConflictingSecretExists", why)
                } else if let Some(why) = report::failure(plan.apply(secret.json), view, FAILED) {
                    unavailable(FAILED.as_str(), why)
                } else if view.controlled(kinds::SECRET).is_empty() {
                    return plan;
                } else {
                    let status = Status::new()
                        .field("domain", &issued.domain)
                        .field("expirationTime", format!("{:.0}", issued.expires));
                    status.condition(Condition::yes(
                        "Available",
                        "CertificateSecretApplied",
                        format!("It is in the Secret {name}"),
                    ))
                }
            }
        };
        plan.status(status);
        plan
    }
}
