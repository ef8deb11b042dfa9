//! ApisixTls.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::resource::resource;
use super::{SecretName, Status};

resource!(ApisixTls(TlsSpec) = "v2", "ApisixTls", "apisixtlses");

/// The certificate, and the names that it is for.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema, CustomResource)]
#[kube(group = "apisix.apache.org", version = "v2", kind = "ApisixTls", plural = "apisixtlses", shortname = "atls")]
#[kube(root = "Whole", status = "Status", namespaced, doc = "A certificate that a proxy presents.")]
#[kube(printcolumn = r#"{"name": "SNIs", "type": "string", "jsonPath": ".spec.hosts"}"#)]
#[kube(printcolumn = r#"{"name": "Secret Name", "type": "string", "jsonPath": ".spec.secret.name"}"#)]
#[kube(printcolumn = r#"{"name": "Secret Namespace", "type": "string", "jsonPath": ".spec.secret.namespace"}"#)]
#[kube(printcolumn = r#"{"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"}"#)]
#[serde(rename_all = "camelCase")]
pub struct TlsSpec {
    /// The IngressClass whose proxy presents it. Without one, the default class.
    pub ingress_class_name: Option<String>,
    #[schemars(length(min = 1), inner(pattern(r"^\*?[0-9a-zA-Z-.]+$")))]
    pub hosts: Vec<String>,
    /// It has `cert` and `key`, or else `tls.crt` and `tls.key`.
    pub secret: SecretName,
    pub client: Option<Clients>,
}

/// Demands a certificate of each client.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct Clients {
    /// It has the CA in `cert`, or else `tls.crt`, or else `ca.crt`.
    #[serde(rename = "caSecret")]
    pub ca_secret: Option<SecretName>,
    /// How many intermediate CAs a client's chain may have; 1 by default.
    pub depth: Option<i64>,
    /// Regular expressions for the paths that need no certificate.
    pub skip_mtls_uri_regex: Option<Vec<String>>,
}
