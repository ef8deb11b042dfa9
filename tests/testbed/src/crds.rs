//! The CRDs that troupe reads but does not define.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::api::plural;
use crate::shared::Cache;
use crate::{Ref, documents};

const GROUP: &str = "gateway.networking.k8s.io";
const KINDS: [&str; 10] = [
    "GatewayClass",
    "Gateway",
    "HTTPRoute",
    "GRPCRoute",
    "TCPRoute",
    "TLSRoute",
    "UDPRoute",
    "ReferenceGrant",
    "ListenerSet",
    "BackendTLSPolicy",
];

/// The folder of other projects' reference files, if there is one.
pub fn oracles() -> Option<PathBuf> {
    std::env::var_os("TROUPE_ORACLES").filter(|folder| !folder.is_empty()).map(PathBuf::from)
}

/// The folder that `TROUPE_ORACLES` names, for a test that is `#[ignore]`d because it cannot run without it.
pub fn required_oracles() -> Result<PathBuf> {
    oracles().context("this test needs TROUPE_ORACLES")
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum GatewayCrds {
    /// The official CRDs that troupe reads if `TROUPE_ORACLES` is set, and stand-ins otherwise.
    Best,
    /// CRDs with no schema, which store objects that the official CRDs would refuse.
    StandIns,
    /// Every official CRD, for a controller that needs them all.
    AllOfficial,
}

impl GatewayCrds {
    pub fn manifests(self) -> Result<Vec<Value>> {
        static READ: Cache<Vec<Value>> = Cache::new();
        READ.get_or_make(format!("{self:?}"), || self.read())
    }

    fn read(self) -> Result<Vec<Value>> {
        let Some(folder) = oracles().filter(|_| self != Self::StandIns) else {
            anyhow::ensure!(self != Self::AllOfficial, "the official Gateway API CRDs are needed; set TROUPE_ORACLES");
            let stand_in = |kind| stand_in_crd(GROUP, if kind == "ReferenceGrant" { "v1beta1" } else { "v1" }, kind);
            return Ok(KINDS.map(stand_in).into());
        };
        let folder = folder.join("gateway/gateway-api-crds");
        let mut crds = Vec::new();
        for file in std::fs::read_dir(&folder).with_context(|| format!("TROUPE_ORACLES has no {}", folder.display()))? {
            let path = file?.path();
            let is_wanted = |kind: &&str| path.ends_with(format!("{GROUP}_{}.yaml", plural(kind)));
            if path.extension().is_some_and(|yaml| yaml == "yaml")
                && (self == Self::AllOfficial || KINDS.iter().any(is_wanted))
            {
                crds.extend(documents(&std::fs::read_to_string(path)?)?);
            }
        }
        crds.iter_mut().for_each(remove_descriptions);
        Ok(crds)
    }
}

/// Descriptions are two thirds of the official CRDs, and of the time that the API server takes to install them.
fn remove_descriptions(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|name, field| name != "description" || !field.is_string());
            fields.values_mut().for_each(remove_descriptions);
        }
        Value::Array(items) => items.iter_mut().for_each(remove_descriptions),
        _ => {}
    }
}

/// A CRD with a status subresource, which stores anything.
pub fn stand_in_crd(group: &str, version: &str, kind: &str) -> Value {
    Ref::new("CustomResourceDefinition", "", &format!("{}.{group}", plural(kind))).manifest(json!({
        "metadata": {"annotations": {"api-approved.kubernetes.io": "unapproved, a stand-in for tests"}},
        "spec": {
            "group": group,
            "names": {"kind": kind, "plural": plural(kind)},
            "scope": if kind == "GatewayClass" { "Cluster" } else { "Namespaced" },
            "versions": [{
                "name": version,
                "served": true,
                "storage": true,
                "subresources": {"status": {}},
                "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}},
            }],
        },
    }))
}
