//! The objects that have a say in what ingress-nginx serves, from files or from a cluster that is only read.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use futures::{StreamExt, TryStreamExt};
use http::Method;
use serde_json::Value as Json;
use troupe_actors::{Key, Kind, Resource};

use crate::api::Severity;
use crate::api::core::{ConfigMap, Namespace, Secret, Service};
use crate::api::gateway::{Gateway, ReferenceGrant};
use crate::api::http_route::HttpRoute;
use crate::api::ingress::{Ingress, IngressClass};
use crate::api::listener_set::ListenerSet;
use crate::api::route_policy::RoutePolicy;
use crate::api::stream_route::TlsRoute;
use crate::cli::args::NginxInput;
use crate::cli::client::{Client, Refusal};
use crate::cli::manifests::{self, Admission, converted};
use crate::cli::object::key_of;
use crate::config::OperatorConfig;
use crate::gateway::AssumedSecrets;

pub const WORKLOADS: [Kind; 2] =
    [Kind::namespaced("apps/v1", "Deployment", "deployments"), Kind::namespaced("apps/v1", "DaemonSet", "daemonsets")];
/// Nothing can be said without these.
const REQUIRED: [Kind; 6] =
    [Ingress::KIND, Service::KIND, ConfigMap::KIND, Namespace::KIND, WORKLOADS[0], WORKLOADS[1]];
/// A role that may only view a cluster lacks some of these, and a cluster without troupe has few.
const OPTIONAL: [Kind; 9] = [
    IngressClass::KIND,
    Secret::KIND,
    Gateway::KIND,
    ListenerSet::KIND,
    HttpRoute::KIND,
    TlsRoute::KIND,
    ReferenceGrant::KIND,
    RoutePolicy::KIND,
    OperatorConfig::KIND,
];

#[derive(Default)]
pub struct Objects {
    by_kind: BTreeMap<&'static str, BTreeMap<Key, Json>>,
    /// The client, if the objects are a cluster's.
    cluster: Option<(Client, tokio::runtime::Runtime)>,
    /// Whether a Secret that is not here may exist all the same.
    pub hides_secrets: bool,
}

impl Objects {
    pub fn read(input: &NginxInput) -> Result<Self> {
        if input.filename.is_empty() { Self::of_cluster(input) } else { Self::of_files(input) }
    }

    fn of_files(input: &NginxInput) -> Result<Self> {
        let (mut objects, namespace) = (Self { hides_secrets: true, ..Self::default() }, &input.default_namespace);
        let mut admission = Admission::new(namespace)?;
        for manifest in manifests::read(&input.filename)? {
            let written = manifest.to_json();
            let group = written["apiVersion"].as_str().and_then(|it| it.split_once('/')).map_or("", |(group, _)| group);
            // An Ingress of a version that is no longer served has another group, and must not be overlooked.
            let is_its =
                |kind: &Kind| written["kind"] == kind.name() && (kind.group() == group || group == "extensions");
            let Some(kind) = REQUIRED.into_iter().chain(OPTIONAL).find(is_its) else { continue };
            let Some(admitted) = admission.admit(&manifest) else { continue };
            ensure!(
                kind != Ingress::KIND || written["apiVersion"] == kind.api_version(),
                "{}: an Ingress must be of {}",
                admitted.location,
                kind.api_version()
            );
            let mut object = converted(kind, admitted.to_json()).map_err(anyhow::Error::msg)?;
            let is_global = [Namespace::KIND, IngressClass::KIND].contains(&kind);
            if !is_global && object["metadata"].is_object() && key_of(&object).namespace().is_empty() {
                object["metadata"]["namespace"] = namespace.clone().into();
            } else if let Some(metadata) = object["metadata"].as_object_mut().filter(|_| is_global) {
                metadata.remove("namespace");
            }
            objects.insert(kind, object);
        }
        let refused = Vec::from_iter(admission.findings.0.iter().filter(|it| it.severity == Severity::Refused));
        refused.iter().for_each(|finding| eprintln!("{finding}"));
        ensure!(refused.is_empty(), "the API server would refuse the input");
        Ok(objects)
    }

    fn of_cluster(input: &NginxInput) -> Result<Self> {
        let (mut objects, runtime) = (Self::default(), crate::util::tokio::new()?);
        let client = runtime.block_on(Client::new(input.kubeconfig.clone()))?;
        for kind in REQUIRED.into_iter().chain(OPTIONAL) {
            // Other Secrets are read only if an Ingress names them.
            let fields = if kind == Secret::KIND { "type=kubernetes.io/tls" } else { "" };
            let error = match runtime.block_on(client.list(kind, [fields, ""])) {
                Ok(all) => {
                    all.into_iter().for_each(|object| objects.insert(kind, object));
                    continue;
                }
                Err(error) => error,
            };
            match error.downcast_ref().filter(|_| OPTIONAL.contains(&kind)) {
                Some(Refusal::Forbidden(_)) if kind == Secret::KIND => objects.hides_secrets = true,
                Some(Refusal::Forbidden(why)) => eprintln!("warning: taken to be empty: {why}"),
                Some(_) => {}
                None => return Err(error.context(format!("cannot list {}", kind.plural()))),
            }
        }
        Ok(Self { cluster: Some((client, runtime)), ..objects })
    }

    /// Reads the named Secrets from the cluster, if that shows them.
    pub fn fetch(&mut self, secrets: &AssumedSecrets) -> Result<()> {
        let Some((client, runtime)) = self.cluster.as_ref().filter(|_| !self.hides_secrets) else { return Ok(()) };
        let get = async |key: &Key| match client
            .send(Method::GET, Secret::KIND, [key.namespace(), key.name()], Json::Null)
            .await
        {
            Err(error) if matches!(error.downcast_ref(), Some(Refusal::NotFound(_))) => Ok(None),
            read => read.map(Some).with_context(|| format!("cannot read Secret {key}")),
        };
        let keys =
            secrets.missing().filter(|key| [key.namespace(), key.name()].into_iter().all(crate::api::is_dns_name));
        let found: Vec<_> =
            runtime.block_on(futures::stream::iter(keys).map(get).buffer_unordered(16).try_collect())?;
        found.into_iter().flatten().for_each(|secret| self.insert(Secret::KIND, secret));
        Ok(())
    }

    pub fn is_live(&self) -> bool {
        self.cluster.is_some()
    }

    pub fn insert(&mut self, kind: Kind, object: Json) {
        self.by_kind.entry(kind.name()).or_default().insert(key_of(&object), object);
    }

    pub fn all(&self, kind: Kind) -> impl Iterator<Item = (&Key, &Json)> + use<'_> {
        self.by_kind.get(kind.name()).into_iter().flatten()
    }

    pub fn get(&self, kind: Kind, key: &Key) -> Option<&Json> {
        self.by_kind.get(kind.name())?.get(key)
    }

    pub fn names(&self) -> impl Iterator<Item = (&'static str, &Key)> {
        self.by_kind.iter().flat_map(|(kind, all)| all.keys().map(|key| (*kind, key)))
    }
}
