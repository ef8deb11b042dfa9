//! Kinds of which troupe watches only a few objects, by name, mostly to compare them with their desired state.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value as Json;
use troupe_actors::{Cache, Key, Kind, Object, Resource, View};

use super::nullable;
use crate::api::{Problem, kinds};

pub type Strings = BTreeMap<String, String>;

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata {
    #[serde(deserialize_with = "nullable")]
    pub labels: Strings,
    #[serde(deserialize_with = "nullable")]
    pub annotations: Strings,
    #[serde(deserialize_with = "nullable")]
    pub owner_references: Vec<Json>,
}

impl Metadata {
    pub fn annotation(&self, name: &str) -> Option<&str> {
        self.annotations.get(name).map(String::as_str)
    }

    /// The name of the object's controlling owner, if that owner is a `kind`.
    pub fn controller(&self, kind: &str) -> Option<&str> {
        self.owner_references.iter().find(|owner| owner["controller"] == true && owner["kind"] == kind)?["name"]
            .as_str()
    }
}

/// An object whose body is kept whole, so that a field which somebody has added shows as drift.
pub trait Document: Resource {
    /// The field that holds the body.
    const BODY: &str;

    fn metadata(&self) -> &Metadata;
    fn body(&self) -> &Json;
}

/// Reads an object. `None` means that it does not exist, and an error that it could not be read.
pub fn read<'a, R: Resource>(view: &View<'a>, key: &Key) -> Result<Option<&'a Object<R>>, Problem> {
    view.try_get(key).map_err(|why| Problem::unreadable(R::KIND, key, &why))
}

macro_rules! named {
    ($name:ident = $kind:expr) => {
        named!($name = $kind, {});
    };
    ($name:ident = $kind:expr, $body:ident) => {
        named!($name = $kind, { #[serde(default)] pub $body: Json });

        impl Document for $name {
            const BODY: &str = stringify!($body);

            fn metadata(&self) -> &Metadata {
                &self.metadata
            }

            fn body(&self) -> &Json {
                &self.$body
            }
        }
    };
    ($name:ident = $kind:expr, { $($fields:tt)* }) => {
        #[derive(PartialEq, Deserialize)]
        pub struct $name {
            pub metadata: Metadata,
            $($fields)*
        }

        impl Resource for $name {
            const KIND: Kind = $kind;
            const CACHE: Cache = Cache::Named;
        }
    };
}

const ADMISSION: &str = "admissionregistration.k8s.io/v1";

named!(Policy = Kind::global(ADMISSION, "ValidatingAdmissionPolicy", "validatingadmissionpolicies"), spec);
named!(
    Binding = Kind::global(ADMISSION, "ValidatingAdmissionPolicyBinding", "validatingadmissionpolicybindings"),
    spec
);
named!(
    Webhooks = Kind::global(ADMISSION, "ValidatingWebhookConfiguration", "validatingwebhookconfigurations"),
    webhooks
);
named!(
    MutatingWebhooks = Kind::global(ADMISSION, "MutatingWebhookConfiguration", "mutatingwebhookconfigurations"),
    webhooks
);
named!(Crd = Kind::global("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions"), {
    pub spec: CrdSpec,
    #[serde(default)]
    pub status: CrdStatus,
});
named!(TlsSecret = kinds::SECRET, {
    #[serde(default, deserialize_with = "nullable")]
    data: BTreeMap<String, k8s_openapi::ByteString>,
});
named!(ClusterRole = kinds::CLUSTER_ROLE);
named!(ClusterVersion = Kind::global("config.openshift.io/v1", "ClusterVersion", "clusterversions"));
named!(Certificate = Kind::namespaced("cert-manager.io/v1", "Certificate", "certificates"));
named!(Service = kinds::SERVICE);
named!(Pod = kinds::POD);
named!(ReplicaSet = kinds::REPLICA_SET);

pub const LEASE: Kind = Kind::namespaced("coordination.k8s.io/v1", "Lease", "leases");

impl TlsSecret {
    /// The value of one of the Secret's keys, or nothing if the key is absent.
    pub fn pem(&self, key: &str) -> &[u8] {
        self.data.get(key).map_or(&[], |bytes| &bytes.0)
    }
}

#[derive(PartialEq, Deserialize)]
pub struct CrdSpec {
    pub group: String,
    pub names: CrdNames,
    pub scope: String,
    pub versions: Vec<CrdVersion>,
    #[serde(default)]
    pub conversion: Json,
}

#[derive(PartialEq, Deserialize)]
pub struct CrdVersion {
    pub name: String,
    pub storage: bool,
}

#[derive(PartialEq, Deserialize)]
pub struct CrdNames {
    pub kind: String,
    pub plural: String,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CrdStatus {
    #[serde(deserialize_with = "nullable")]
    pub stored_versions: Vec<String>,
}
