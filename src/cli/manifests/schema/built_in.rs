//! The built-in kinds that troupe reads.

use std::any::TypeId;
use std::rc::Rc;

use k8s_openapi::api::{apps, autoscaling, batch, core, discovery, networking, policy, rbac};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use k8s_openapi::{NamespaceResourceScope, Resource};
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use super::definition::{Definition, Schema};
use super::trace::schema_of;

/// Holds what `built_in.yaml` adds to k8s-openapi's types.
pub struct BuiltIn(Rc<Json>);

impl BuiltIn {
    pub fn new(mut file: Json) -> Self {
        Self(file["types"].take().into())
    }

    pub fn metadata(&self) -> Json {
        schema_of::<ObjectMeta>(&self.0)
    }

    pub fn definitions(&self) -> Vec<Definition> {
        let mut autoscaler = self.define::<autoscaling::v2::HorizontalPodAutoscaler>();
        autoscaler.versions.extend(self.define::<autoscaling::v1::HorizontalPodAutoscaler>().versions);
        vec![
            self.define::<networking::v1::Ingress>(),
            self.define::<networking::v1::IngressClass>(),
            self.define::<discovery::v1::EndpointSlice>(),
            self.define::<core::v1::Service>(),
            self.define::<core::v1::Secret>(),
            self.define::<core::v1::ConfigMap>(),
            self.define::<core::v1::Namespace>(),
            self.define::<core::v1::ServiceAccount>(),
            self.define::<core::v1::Pod>(),
            self.define::<apps::v1::Deployment>(),
            self.define::<apps::v1::ReplicaSet>(),
            self.define::<apps::v1::StatefulSet>(),
            self.define::<apps::v1::DaemonSet>(),
            self.define::<batch::v1::Job>(),
            self.define::<batch::v1::CronJob>(),
            self.define::<policy::v1::PodDisruptionBudget>(),
            self.define::<rbac::v1::Role>(),
            self.define::<rbac::v1::RoleBinding>(),
            self.define::<rbac::v1::ClusterRole>(),
            self.define::<rbac::v1::ClusterRoleBinding>(),
            autoscaler,
        ]
    }

    fn define<T: Resource<Scope: 'static> + DeserializeOwned>(&self) -> Definition {
        let additions = self.0.clone();
        Definition {
            group: T::GROUP.into(),
            kind: T::KIND.into(),
            is_namespaced: TypeId::of::<T::Scope>() == TypeId::of::<NamespaceResourceScope>(),
            is_built_in: true,
            versions: vec![(T::VERSION.into(), Schema::new(move || schema_of::<T>(&additions)))],
            superseded: Vec::new(),
            module: None,
        }
    }
}
