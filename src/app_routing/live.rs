//! What the module reads back from the cluster.

use std::borrow::Cow;

use serde::Deserialize;
use troupe_actors::{Cache, Index, Key, Kind, Needs, Object, Resource, View};

use super::kinds;
use crate::api::document::Strings;
use crate::api::nullable;

/// Caches only the module's objects. The runtime watches applied objects with the same selector, so the two share one
/// watch.
pub const MANAGED_OBJECTS: Cache =
    Cache::Labelled(Cow::Borrowed("app.kubernetes.io/managed-by=aks-app-routing-operator"));

pub const CLIENT_ID: &str = "azure.workload.identity/client-id";

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Owners {
    #[serde(deserialize_with = "nullable")]
    owner_references: Box<[Owner]>,
}

#[derive(PartialEq, Deserialize)]
pub struct Owner {
    pub kind: Box<str>,
    pub name: Box<str>,
    controller: Option<bool>,
}

impl Owners {
    pub fn controller(&self) -> Option<&Owner> {
        self.owner_references.iter().find(|owner| owner.controller == Some(true))
    }
}

/// A Deployment that the module manages.
#[derive(PartialEq, Deserialize)]
pub struct Deployment {
    spec: DeploymentSpec,
    #[serde(default)]
    pub status: DeploymentStatus,
}

#[derive(PartialEq, Deserialize)]
struct DeploymentSpec {
    selector: Selector,
    template: Template,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Selector {
    #[serde(default)]
    match_labels: Strings,
}

#[derive(PartialEq, Deserialize)]
struct Template {
    spec: PodSpec,
}

#[derive(PartialEq, Deserialize)]
struct PodSpec {
    containers: Box<[Container]>,
}

#[derive(PartialEq, Deserialize)]
struct Container {
    #[serde(default)]
    args: Box<[Box<str>]>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct DeploymentStatus {
    pub replicas: u32,
    pub ready_replicas: u32,
    pub available_replicas: u32,
    pub unavailable_replicas: u32,
    conditions: Box<[DeploymentCondition]>,
}

#[derive(PartialEq, Deserialize)]
struct DeploymentCondition {
    r#type: Box<str>,
    status: Box<str>,
}

impl DeploymentStatus {
    pub fn is(&self, kind: &str) -> Option<bool> {
        let known =
            self.conditions.iter().find(|condition| *condition.r#type == *kind && *condition.status != *"Unknown");
        known.map(|condition| *condition.status == *"True")
    }
}

impl Resource for Deployment {
    const KIND: Kind = kinds::DEPLOYMENT;
    const CACHE: Cache = MANAGED_OBJECTS;
}

impl Deployment {
    /// Indexes a Deployment by its key, so that looking up an absent one costs no request. nginx's is also indexed by
    /// its IngressClass.
    const BY_TERM: Index<Object<Self>> = Index::new("term", |deployment| {
        let classes = deployment
            .values_of("--ingress-class=")
            .filter(|_| deployment.values_of("--election-id=").next().is_some());
        classes.map(|class| Self::class_term(&deployment.key, class)).chain([deployment.key.clone()]).collect()
    });

    fn class_term(beside: &Key, class: &str) -> Key {
        beside.sibling(&format!("class {class}"))
    }

    pub fn needs(needs: &mut Needs<'_>) {
        needs.watch::<Self>().index(&Self::BY_TERM);
    }

    pub fn at<'a>(view: &View<'a>, key: &Key) -> Option<&'a Object<Self>> {
        view.find(&Self::BY_TERM, key).next().map(|(_, deployment)| deployment)
    }

    pub fn serving<'a>(
        view: &View<'a>,
        namespace: &str,
        class: &str,
    ) -> impl Iterator<Item = &'a Object<Self>> + use<'a> {
        view.find(&Self::BY_TERM, &Self::class_term(&Key::new(namespace, ""), class)).map(|(_, deployment)| deployment)
    }

    pub fn selector(&self) -> &Strings {
        &self.spec.selector.match_labels
    }

    /// The values of `flag` in the containers' arguments.
    pub fn values_of<'a>(&'a self, flag: &'a str) -> impl Iterator<Item = &'a str> {
        self.spec
            .template
            .spec
            .containers
            .iter()
            .flat_map(|container| &container.args)
            .filter_map(move |argument| argument.strip_prefix(flag))
    }
}

#[derive(PartialEq, Deserialize)]
pub struct Account {
    metadata: AccountMetadata,
}

#[derive(PartialEq, Deserialize)]
struct AccountMetadata {
    #[serde(default)]
    annotations: AccountAnnotations,
}

#[derive(Default, PartialEq, Deserialize)]
struct AccountAnnotations {
    #[serde(rename = "azure.workload.identity/client-id", default)]
    client_id: Box<str>,
}

impl Resource for Account {
    const KIND: Kind = kinds::ACCOUNT;
    const CACHE: Cache = Cache::Metadata;
}

impl Account {
    pub fn client_id<'a>(view: &View<'a>, key: &Key) -> Result<&'a str, String> {
        let account = view.get::<Self>(key).ok_or_else(|| format!("ServiceAccount {key} does not exist"))?;
        let id = Some(&*account.metadata.annotations.client_id).filter(|id| !id.is_empty());
        id.ok_or_else(|| format!("ServiceAccount {key} has no annotation {CLIENT_ID}"))
    }
}
