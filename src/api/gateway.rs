//! Gateway API's classes, Gateways and grants.

use std::marker::PhantomData;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use troupe_actors::{Index, Key, Kind, Object, Resource};

use super::annotations::Annotated;
use super::policy::Ancestor;
use super::selector::{Labels, Selector};
use super::{OtherFields, nullable};

pub const GROUP: &str = "gateway.networking.k8s.io";
pub const V1: &str = "gateway.networking.k8s.io/v1";
pub(super) const LISTENER_SET: Kind = Kind::namespaced(V1, "ListenerSet", "listenersets");

fn default_group() -> Box<str> {
    GROUP.into()
}

#[derive(PartialEq, Deserialize)]
pub struct GatewayClass {
    #[serde(default)]
    pub metadata: ClassMetadata,
    pub spec: GatewayClassSpec,
}

#[derive(Default, PartialEq, Deserialize)]
pub struct ClassMetadata {
    #[serde(default, deserialize_with = "nullable")]
    pub annotations: ClassAnnotations,
}

#[derive(Default, PartialEq, Deserialize)]
pub struct ClassAnnotations {
    /// The engine of the managed proxy that each of the class's Gateways gets, unless a `parametersRef` names a data
    /// plane.
    #[serde(rename = "troupe.dev/managed")]
    pub managed: Option<Box<str>>,
    /// Takes the place of that for a Gateway with no proxy yet. A Gateway that has one then keeps its engine.
    #[serde(rename = "troupe.dev/new-gateways")]
    pub new_gateways: Option<Box<str>>,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct GatewayClassSpec {
    pub controller_name: Box<str>,
    pub parameters_ref: Option<ParametersRef>,
}

#[derive(PartialEq, Deserialize)]
pub struct ParametersRef {
    pub group: Box<str>,
    pub kind: Box<str>,
    pub name: Box<str>,
    /// Only a GatewayClass's reference has a namespace. A Gateway's is local.
    pub namespace: Option<Box<str>>,
}

impl ParametersRef {
    pub fn is(&self, kind: Kind) -> bool {
        *self.group == *kind.group() && *self.kind == *kind.name()
    }
}

impl Resource for GatewayClass {
    const KIND: Kind = Kind::global(V1, "GatewayClass", "gatewayclasses");
    const FROZEN_BY_PAUSE: bool = true;
}

#[derive(PartialEq, Deserialize)]
pub struct Gateway {
    #[serde(default)]
    pub metadata: Annotated,
    pub spec: GatewaySpec,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct GatewaySpec {
    pub gateway_class_name: Box<str>,
    pub listeners: Vec<Listener>,
    #[serde(default)]
    pub addresses: Vec<RequestedAddress>,
    #[serde(default)]
    pub infrastructure: Infrastructure,
    #[serde(default)]
    pub tls: GatewayTls,
    /// Decoded by [`Grants`]. It is named here so that it is not reported as unsupported.
    allowed_listeners: Option<IgnoredAny>,
    #[serde(flatten)]
    pub other: OtherFields,
}

#[derive(Default, PartialEq, Deserialize)]
pub struct GatewayTls {
    frontend: Option<Frontend>,
    #[serde(default)]
    pub backend: BackendTls,
    #[serde(flatten)]
    pub other: OtherFields,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct BackendTls {
    pub client_certificate_ref: Option<ObjectRef>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Frontend {
    default: FrontendTls,
    per_port: Vec<PortTls>,
}

#[derive(PartialEq, Deserialize)]
struct PortTls {
    port: u16,
    #[serde(default)]
    tls: FrontendTls,
}

#[derive(Default, PartialEq, Deserialize)]
struct FrontendTls {
    validation: Option<Validation>,
}

/// How a Gateway validates client certificates.
#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Validation {
    #[serde(default)]
    pub ca_certificate_refs: Vec<ObjectRef>,
    mode: Option<Box<str>>,
}

impl Validation {
    /// Whether clients without a valid certificate may connect. An unknown mode fails closed.
    pub fn allows_insecure_fallback(&self) -> bool {
        self.mode.as_deref() == Some("AllowInsecureFallback")
    }
}

impl GatewaySpec {
    /// The client certificate validation for `listener`. Gateway API applies it to HTTPS listeners only.
    pub fn validation(&self, listener: &Listener) -> Option<&Validation> {
        let frontend = self.tls.frontend.as_ref().filter(|_| &*listener.protocol == "HTTPS")?;
        let per_port = frontend.per_port.iter().find(|entry| entry.port == listener.port);
        per_port.map_or(&frontend.default, |entry| &entry.tls).validation.as_ref()
    }
}

/// A reference to a Secret, a ConfigMap or a Service. An absent `kind` means the default kind of the field that holds
/// the reference.
#[derive(PartialEq, Deserialize)]
pub struct ObjectRef {
    #[serde(default)]
    pub group: Box<str>,
    pub kind: Option<Box<str>>,
    pub namespace: Option<Box<str>>,
    pub name: Box<str>,
    pub port: Option<u16>,
}

impl ObjectRef {
    pub fn is(&self, kind: Kind) -> bool {
        *self.group == *kind.group() && self.kind.as_deref().is_none_or(|name| name == kind.name())
    }

    /// The referent's key, for a reference in an object in `namespace`.
    pub fn key(&self, namespace: &str) -> Key {
        Key::new(self.namespace.as_deref().unwrap_or(namespace), &self.name)
    }
}

#[derive(PartialEq, Deserialize)]
pub struct RequestedAddress {
    pub r#type: Option<Box<str>>,
    pub value: Option<Box<str>>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Infrastructure {
    pub labels: Labels,
    pub annotations: Labels,
    pub parameters_ref: Option<ParametersRef>,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Listener {
    pub name: Box<str>,
    pub hostname: Option<Box<str>>,
    pub port: u16,
    pub protocol: Box<str>,
    #[serde(default)]
    pub allowed_routes: AllowedRoutes,
    #[serde(default)]
    pub tls: ListenerTls,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ListenerTls {
    pub mode: Option<Box<str>>,
    pub certificate_refs: Vec<ObjectRef>,
    pub options: OtherFields,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct AllowedRoutes {
    pub namespaces: RouteNamespaces,
    pub kinds: Vec<RouteKind>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct RouteNamespaces {
    pub from: FromNamespaces,
    pub selector: Option<Selector>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
pub enum FromNamespaces {
    All,
    #[default]
    Same,
    Selector,
    /// Any value that a later Gateway API adds is read as this too, and so fails closed.
    #[serde(other)]
    None,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct RouteKind {
    #[serde(default = "default_group")]
    pub group: Box<str>,
    pub kind: Box<str>,
}

impl RouteKind {
    pub fn of(kind: Kind) -> Self {
        Self { group: kind.group().into(), kind: kind.name().into() }
    }

    pub fn is(&self, kind: Kind) -> bool {
        *self.group == *kind.group() && *self.kind == *kind.name()
    }
}

impl Resource for Gateway {
    const KIND: Kind = Kind::namespaced(V1, "Gateway", "gateways");
    const FROZEN_BY_PAUSE: bool = true;
}

impl Gateway {
    pub const BY_CLASS: Index<Object<Self>> =
        Index::new("class", |gateway| vec![Key::global(&gateway.spec.gateway_class_name)]);
}

/// The `allowedRoutes` and `allowedListeners` of a Gateway or a ListenerSet. They are decoded apart from the rest of
/// the spec because a pause freezes that, and revoking access must still take effect.
#[derive(PartialEq, Deserialize)]
pub struct Grants<R> {
    spec: GrantingSpec,
    #[serde(skip)]
    of: PhantomData<R>,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
struct GrantingSpec {
    listeners: Vec<GrantingListener>,
    #[serde(default)]
    allowed_listeners: AllowedListeners,
}

#[derive(Default, PartialEq, Deserialize)]
struct AllowedListeners {
    #[serde(default)]
    namespaces: ListenerNamespaces,
}

#[derive(Default, PartialEq, Deserialize)]
struct ListenerNamespaces {
    from: Option<FromNamespaces>,
    selector: Option<Selector>,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
struct GrantingListener {
    name: Box<str>,
    #[serde(default)]
    allowed_routes: AllowedRoutes,
}

impl<R: Resource> Resource for Grants<R> {
    const KIND: Kind = R::KIND;
}

impl<R> Grants<R> {
    /// The namespaces from which ListenerSets may attach.
    pub fn of_sets(&self) -> RouteNamespaces {
        let ListenerNamespaces { from, selector } = &self.spec.allowed_listeners.namespaces;
        RouteNamespaces { from: from.unwrap_or(FromNamespaces::None), selector: selector.clone() }
    }

    pub fn of(&self, listener: &str) -> Option<&AllowedRoutes> {
        self.spec.listeners.iter().find(|entry| *entry.name == *listener).map(|entry| &entry.allowed_routes)
    }
}

/// A route's reference to a Gateway or a ListenerSet. It is serialized into the route's `status.parents`.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ParentRef {
    #[serde(default = "default_group")]
    group: Box<str>,
    #[serde(default = "gateway_kind")]
    kind: Box<str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    namespace: Option<Box<str>>,
    name: Box<str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub section_name: Option<Box<str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub port: Option<u16>,
}

fn gateway_kind() -> Box<str> {
    Gateway::KIND.name().into()
}

impl ParentRef {
    /// This parent as the `ancestorRef` in a policy's status, for a route in `namespace`.
    pub fn as_ancestor(&self, namespace: &str) -> Ancestor {
        Ancestor {
            group: Some((*self.group).into()),
            kind: Some((*self.kind).into()),
            namespace: Some(self.namespace.as_deref().unwrap_or(namespace).into()),
            name: (*self.name).into(),
            section_name: self.section_name.as_deref().map(String::from),
            port: self.port,
        }
    }

    /// The key of the parent if it is a Gateway, for a reference in an object in `namespace`.
    pub fn gateway(&self, namespace: &str) -> Option<Key> {
        self.key(Gateway::KIND, namespace)
    }

    pub fn listener_set(&self, namespace: &str) -> Option<Key> {
        self.key(LISTENER_SET, namespace)
    }

    fn key(&self, kind: Kind, namespace: &str) -> Option<Key> {
        let is_meant = *self.group == *GROUP && *self.kind == *kind.name();
        is_meant.then(|| Key::new(self.namespace.as_deref().unwrap_or(namespace), &self.name))
    }

    /// A reference to all listeners of `gateway`.
    pub fn to(gateway: &Key) -> Self {
        let (namespace, name) = (Some(gateway.namespace().into()), gateway.name().into());
        Self { group: default_group(), kind: gateway_kind(), namespace, name, section_name: None, port: None }
    }
}

#[derive(PartialEq, Deserialize)]
pub struct ReferenceGrant {
    spec: GrantSpec,
}

#[derive(PartialEq, Deserialize)]
struct GrantSpec {
    from: Vec<GrantFrom>,
    to: Vec<GrantTo>,
}

#[derive(PartialEq, Deserialize)]
struct GrantFrom {
    group: Box<str>,
    kind: Box<str>,
    namespace: Box<str>,
}

#[derive(PartialEq, Deserialize)]
struct GrantTo {
    group: Box<str>,
    kind: Box<str>,
    name: Option<Box<str>>,
}

impl Resource for ReferenceGrant {
    // The version that every Gateway API release from 1.0 on serves.
    const KIND: Kind = Kind::namespaced("gateway.networking.k8s.io/v1beta1", "ReferenceGrant", "referencegrants");
    const OTHER_VERSIONS: &[&str] = &[V1];
    const KEEP_LAST_GOOD: bool = false;
}

impl ReferenceGrant {
    pub const BY_NAMESPACE: Index<Object<Self>> =
        Index::new("namespace", |grant| vec![Key::global(grant.key.namespace())]);

    /// Whether a `from` in `namespace` may refer to the `to` called `name` in this grant's namespace.
    pub fn permits(&self, from: Kind, namespace: &str, to: Kind, name: &str) -> bool {
        let is = |kind: Kind, group: &str, name: &str| kind.group() == group && kind.name() == name;
        self.spec.from.iter().any(|source| is(from, &source.group, &source.kind) && *source.namespace == *namespace)
            && self.spec.to.iter().any(|target| {
                is(to, &target.group, &target.kind) && target.name.as_deref().is_none_or(|granted| granted == name)
            })
    }
}
