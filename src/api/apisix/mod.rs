//! The kinds of the group `apisix.apache.org`, whose CRDs troupe defines. Doc comments in these modules become the CRDs'
//! descriptions.

mod common;
pub mod consumer;
pub mod gateway_proxy;
pub mod plugins;
pub mod policy;
mod resource;
pub mod route;
pub mod tls;
pub mod upstream;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::CustomResourceExt;

use super::with_optional_spec;
pub use common::{SecretName, Status};

pub fn crds() -> impl Iterator<Item = CustomResourceDefinition> {
    let all = [
        gateway_proxy::Whole::crd(),
        route::Whole::crd(),
        upstream::Whole::crd(),
        tls::Whole::crd(),
        consumer::WholeApisixConsumer::crd(),
        consumer::WholeConsumer::crd(),
        plugins::WholeGlobalRule::crd(),
        plugins::WholeApisixPluginConfig::crd(),
        plugins::WholePluginConfig::crd(),
        policy::WholeBackendPolicy::crd(),
        policy::WholeHttpPolicy::crd(),
        policy::WholeStreamPolicy::crd(),
    ];
    all.into_iter().map(with_optional_spec)
}
