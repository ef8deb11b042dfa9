//! Ids, names and labels. They are apisix-ingress-controller's, so that taking over from it, or going back, keeps them.

use std::sync::Arc;

use data_encoding::HEXLOWER;
use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use serde_json::{Value, json};
use troupe_actors::Key;

use crate::gateway::ir::{Labels, Origin, Route, RouteProtocol, Rule, Transport, WeightedBackend};

pub const MANAGER: &str = "apisix-ingress-controller";
const OWNER: &str = "troupe.dev/owner";

/// Truncates `text` to the 256 bytes that APISIX allows in a name or a label.
pub fn cut(text: &str) -> &str {
    &text[..text.floor_char_boundary(256)]
}

/// The labels that mark an item as troupe's, without naming a Kubernetes object.
pub fn owner_labels(data_plane: &str) -> Value {
    json!({OWNER: cut(data_plane)})
}

/// An upstream's labels. For a rule's second or later backend, `further_of` is the rule's service, by which
/// apisix-ingress-controller finds the upstream.
pub fn upstream_labels(data_plane: &str, further_of: Option<&str>) -> Value {
    let mut labels = json!({OWNER: cut(data_plane), "managed-by": MANAGER});
    further_of.into_iter().for_each(|service| labels["__ADC_UPSTREAM_SERVICE_ID"] = service.into());
    labels
}

pub fn labels(data_plane: &str, controller: &str, Origin { kind, key, created: _ }: &Origin) -> Value {
    json!({
        OWNER: cut(data_plane),
        "k8s/kind": kind.name(),
        "k8s/namespace": key.namespace(),
        "k8s/name": key.name(),
        "k8s/controller-name": controller,
        "manager-by": MANAGER,
    })
}

/// Adds a Kubernetes object's labels to an item's ownership labels. Empty values are left out, because APISIX refuses
/// them.
pub fn with_object_labels(mut labels: Value, object_labels: &Labels) -> Value {
    for (name, value) in object_labels.iter().filter(|(_, value)| !value.is_empty()) {
        labels.as_object_mut().map(|labels| labels.entry(&**name).or_insert(json!(value)));
    }
    labels
}

pub fn is_ours(labels: &Value, controller: &str) -> bool {
    is_written_by_troupe(labels) || labels["k8s/controller-name"] == controller
}

/// Whether troupe wrote an item, and not apisix-ingress-controller.
pub fn is_written_by_troupe(labels: &Value) -> bool {
    labels[OWNER].is_string()
}

/// The name of a consumer, if it is of the one kind whose credentials are items of their own.
pub fn consumer_with_credentials(consumer: &Value) -> Option<Arc<str>> {
    consumer["username"].as_str().filter(|_| consumer["labels"]["k8s/kind"] == "Consumer").map(Arc::from)
}

/// The id of a credential. `same_name` counts the consumer's earlier credentials with the same name, which keeps ids
/// unique.
pub fn credential(username: &str, name: &str, same_name: usize) -> Arc<str> {
    let identity = format!("{username}.{name}") + &"\n".repeat(same_name);
    let digest = digest(&SHA1_FOR_LEGACY_USE_ONLY, identity.as_bytes());
    format!("{username}/credentials/{}", HEXLOWER.encode(digest.as_ref())).into()
}

pub fn stem(key: &Key) -> String {
    format!("{}_{}", key.namespace(), key.name())
}

/// The name of a rule's service. Its first backend's upstream, and a stream route, have the same name.
pub fn service(route: &Route, rule: &Rule, position: usize) -> String {
    let (stem, semantics) = (stem(&route.origin.key), route.semantics);
    match (&rule.hosts, semantics.protocol) {
        (Some(hosts), _) if semantics.is_native => match hosts.bindings.first().map(|binding| binding.transport) {
            Some(Transport::Udp) => format!("{stem}_{}_UDP", hosts.name),
            Some(Transport::Tcp | Transport::Tls) => format!("{stem}_{}_TCP", hosts.name),
            _ => format!("{stem}_{position}"),
        },
        (Some(hosts), _) => format!("{stem}_{}", hosts.name),
        (None, RouteProtocol::Http) => format!("{stem}_{position}"),
        (None, RouteProtocol::Grpc) => format!("{stem}_{position}_grpc"),
        (None, RouteProtocol::Stream) => {
            format!("{stem}_{position}_{}", route.origin.kind.name().trim_end_matches("Route"))
        }
    }
}

pub fn route(route: &Route, rule: &Rule, [position, nth]: [usize; 2]) -> String {
    match &rule.hosts {
        Some(hosts) => format!("{}_{}", stem(&route.origin.key), hosts.name),
        None => format!("{}_{position}-{nth}", stem(&route.origin.key)),
    }
}

/// The name of the upstream for a second or later backend of the rule at `position`.
pub fn upstream(route: &Route, position: usize, backend: &WeightedBackend<'_>) -> String {
    match (backend.settings.and_then(|settings| settings.name.as_deref()), backend.to) {
        (Some(name), _) => stem(&route.origin.key.sibling(name)),
        (_, Some((target, _))) if !route.semantics.is_native => {
            format!("Service_{}_{}", stem(&target.service), target.port)
        }
        _ => format!("{}_{position}_{}", stem(&route.origin.key), backend.position),
    }
}

pub fn ssl(origin: &Origin, name: &str) -> String {
    format!("{}_{}{}{name}", origin.kind, stem(&origin.key), if name.is_empty() { "" } else { "_" })
}

/// The id of an item whose short id is taken, or that has no short id.
pub fn long_id(identity: &str) -> Arc<str> {
    format!("{:032x}", xxhash_rust::xxh3::xxh3_128(identity.as_bytes())).into()
}
