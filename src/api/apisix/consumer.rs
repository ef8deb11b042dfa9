//! ApisixConsumer and Consumer.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Status;
use super::plugins::{Literal, Switchable};
use super::resource::resource;
use crate::api::Anything;
use crate::api::core::Labelled;

resource!(ApisixConsumer(ApisixConsumerSpec) = "v2", "ApisixConsumer", "apisixconsumers", metadata: Labelled);
resource!(Consumer(ConsumerSpec) = "v1alpha1", "Consumer", "consumers", metadata: Labelled);

/// How the client proves who it is, and what is done to its requests.
#[derive(Clone, Default, PartialEq, Deserialize, Serialize, JsonSchema, CustomResource)]
#[kube(group = "apisix.apache.org", version = "v2", kind = "ApisixConsumer", shortname = "ac", namespaced)]
#[kube(root = "WholeApisixConsumer", status = "Status", doc = "A client that APISIX knows, as NAMESPACE_NAME.")]
#[serde(rename_all = "camelCase")]
pub struct ApisixConsumerSpec {
    /// The IngressClass whose proxy knows it. Without one, the default class.
    pub ingress_class_name: Option<String>,
    pub auth_parameter: Option<Credentials>,
    /// These run for its requests, in place of a route's of the same name.
    pub plugins: Option<Vec<Switchable>>,
}

/// Prints no fields, because the spec can hold a password.
impl std::fmt::Debug for ApisixConsumerSpec {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ApisixConsumerSpec").finish_non_exhaustive()
    }
}

/// Only one counts: the first of keyAuth, basicAuth, jwtAuth, wolfRBAC, hmacAuth and ldapAuth.
#[derive(Clone, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Credentials {
    pub key_auth: Option<Credential<KeyAuth>>,
    pub basic_auth: Option<Credential<BasicAuth>>,
    pub jwt_auth: Option<Credential<JwtAuth>>,
    #[serde(rename = "wolfRBAC")]
    pub wolf_rbac: Option<Credential<WolfRbac>>,
    pub hmac_auth: Option<Credential<HmacAuth>>,
    #[schemars(extend("required" = ["secretRef"]))]
    pub ldap_auth: Option<Credential<LdapAuth>>,
}

/// Its value, or else a Secret whose keys are named as the value's fields are.
#[derive(Clone, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Credential<V> {
    pub value: Option<V>,
    pub secret_ref: Option<LocalRef>,
}

/// A Secret in this namespace.
#[derive(Clone, PartialEq, Deserialize, Serialize, JsonSchema)]
#[schemars(extend("x-kubernetes-map-type" = "atomic"))]
pub struct LocalRef {
    #[serde(default)]
    pub name: String,
}

/// For `key-auth`.
#[derive(Clone, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct KeyAuth {
    key: String,
}

/// For `basic-auth`.
#[derive(Clone, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct BasicAuth {
    username: String,
    password: String,
}

/// For `jwt-auth`.
#[derive(Clone, PartialEq, Deserialize, Serialize, JsonSchema)]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "!has(self.algorithm) || size(self.algorithm) == 0 || self.algorithm in ['HS256','HS384','HS512'] || (has(self.public_key) && size(self.public_key.trim()) > 0) || (has(self.private_key) && size(self.private_key.trim()) > 0)",
    "message": "this algorithm needs public_key or private_key",
}]))]
pub struct JwtAuth {
    /// What its tokens name it by.
    key: String,
    /// For the HS algorithms.
    secret: Option<String>,
    base64_secret: Option<bool>,
    public_key: Option<String>,
    private_key: Option<String>,
    /// HS256 by default.
    algorithm: Option<String>,
    /// In seconds; a day by default.
    exp: Option<i64>,
    /// By how many seconds clocks may differ.
    lifetime_grace_period: Option<i64>,
}

/// For `wolf-rbac`.
#[derive(Clone, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct WolfRbac {
    server: Option<String>,
    appid: Option<String>,
    header_prefix: Option<String>,
}

/// For `hmac-auth`.
#[derive(Clone, PartialEq, Deserialize, Serialize, JsonSchema)]
#[schemars(extend("oneOf" = [{"required": ["key_id", "secret_key"]}, {"required": ["access_key", "secret_key"]}]))]
pub struct HmacAuth {
    key_id: Option<String>,
    /// The older name of `key_id`.
    access_key: Option<String>,
    secret_key: String,
    algorithm: Option<String>,
    clock_skew: Option<i64>,
    signed_headers: Option<Vec<String>>,
    keep_headers: Option<bool>,
    encode_uri_params: Option<bool>,
    validate_request_body: Option<bool>,
    max_req_body: Option<i64>,
}

/// For `ldap-auth`.
#[derive(Clone, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct LdapAuth {
    user_dn: String,
}

/// The client's credentials, and what is done to its requests.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema, CustomResource)]
#[kube(group = "apisix.apache.org", version = "v1alpha1", kind = "Consumer", namespaced)]
#[kube(root = "WholeConsumer", status = "Status", doc = "A client that a Gateway's APISIX knows, as NAMESPACE_NAME.")]
#[serde(rename_all = "camelCase")]
pub struct ConsumerSpec {
    pub gateway_ref: Option<GatewayRef>,
    /// Any one of them lets the client in.
    pub credentials: Option<Vec<NamedCredential>>,
    /// These run for its requests, in place of a route's of the same name.
    pub plugins: Option<Vec<Literal>>,
}

/// The Gateway whose proxy knows it.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct GatewayRef {
    #[schemars(extend("default" = "gateway.networking.k8s.io"))]
    pub group: Option<String>,
    #[schemars(extend("default" = "Gateway"))]
    pub kind: Option<String>,
    /// By default this one.
    pub namespace: Option<String>,
    #[schemars(length(min = 1))]
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("oneOf" = [{"required": ["config"]}, {"required": ["secretRef"]}]))]
pub struct NamedCredential {
    /// The plugin.
    #[schemars(extend("enum" = ["jwt-auth", "basic-auth", "key-auth", "hmac-auth"]))]
    pub r#type: String,
    /// Unique within the Consumer.
    pub name: Option<String>,
    /// Its settings, as APISIX takes them.
    pub config: Option<Anything>,
    pub secret_ref: Option<GrantedRef>,
}

/// A Secret whose keys are the settings.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct GrantedRef {
    pub name: String,
    /// Any other than this one needs a ReferenceGrant.
    pub namespace: Option<String>,
}
