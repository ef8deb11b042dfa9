//! Ids, names and labels. They are apisix-ingress-controller's, so that taking over from it, or going back, keeps them.

use std::collections::HashSet;
use std::sync::Arc;

use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use serde_json::{Value, json};
use troupe_actors::{Key, Kind};

use super::held::Others;
use super::item::{Id, List};
use crate::api::selector::Labels;
use crate::gateway::model::{Route, Rule, Share, Transport};
use data_encoding::HEXLOWER;

pub const MANAGER: &str = "apisix-ingress-controller";
const OWNER: &str = "troupe.dev/owner";

/// The most that a name or a label may hold.
pub fn cut(text: &str) -> &str {
    &text[..text.floor_char_boundary(256)]
}

/// Those that say only that an item is troupe's.
pub fn own_labels(plane: &str) -> Value {
    json!({OWNER: cut(plane)})
}

/// `further_of` is the service of a rule's second or later backend. apisix-ingress-controller finds it by that label.
pub fn upstream_labels(plane: &str, further_of: Option<&str>) -> Value {
    let mut labels = json!({OWNER: cut(plane), "managed-by": MANAGER});
    further_of.into_iter().for_each(|service| labels["__ADC_UPSTREAM_SERVICE_ID"] = service.into());
    labels
}

pub fn labels(plane: &str, controller: &str, kind: Kind, key: &Key) -> Value {
    json!({
        OWNER: cut(plane),
        "k8s/kind": kind.name(),
        "k8s/namespace": key.namespace(),
        "k8s/name": key.name(),
        "k8s/controller-name": controller,
        "manager-by": MANAGER,
    })
}

/// Adds an object's own labels to those that say whose an item is. APISIX refuses an empty one.
pub fn with_own(mut labels: Value, own: &Labels) -> Value {
    for (name, value) in own.iter().filter(|(_, value)| !value.is_empty()) {
        labels.as_object_mut().map(|labels| labels.entry(&**name).or_insert(json!(value)));
    }
    labels
}

pub fn is_ours(labels: &Value, controller: &str) -> bool {
    is_troupes(labels) || labels["k8s/controller-name"] == controller
}

/// Whether troupe wrote an item, and not apisix-ingress-controller.
pub fn is_troupes(labels: &Value) -> bool {
    labels[OWNER].is_string()
}

/// The name of a consumer, if it is of the one kind whose credentials are items of their own.
pub fn holder_of_credentials(consumer: &Value) -> Option<Arc<str>> {
    consumer["username"].as_str().filter(|_| consumer["labels"]["k8s/kind"] == "Consumer").map(Arc::from)
}

/// `namesakes` counts the earlier credentials that have its name.
pub fn credential(username: &str, name: &str, namesakes: usize) -> Arc<str> {
    let identity = format!("{username}.{name}") + &"\n".repeat(namesakes);
    let digest = digest(&SHA1_FOR_LEGACY_USE_ONLY, identity.as_bytes());
    format!("{username}/credentials/{}", HEXLOWER.encode(digest.as_ref())).into()
}

pub fn stem(key: &Key) -> String {
    format!("{}_{}", key.namespace(), key.name())
}

/// Also that of its first backend's upstream, and of a stream route.
pub fn service(route: &Route, rule: &Rule, position: usize) -> String {
    let stem = stem(&route.key);
    match (&rule.scope, route.kind.name()) {
        (Some(scope), "ApisixRoute") => match scope.bindings.first().map(|binding| binding.transport) {
            Some(Transport::Udp) => format!("{stem}_{}_UDP", scope.name),
            Some(Transport::Tcp | Transport::Tls) => format!("{stem}_{}_TCP", scope.name),
            _ => format!("{stem}_{position}"),
        },
        (Some(scope), _) => format!("{stem}_{}", scope.name),
        (None, "HTTPRoute") => format!("{stem}_{position}"),
        (None, "GRPCRoute") => format!("{stem}_{position}_grpc"),
        (None, stream) => format!("{stem}_{position}_{}", stream.trim_end_matches("Route")),
    }
}

pub fn route(route: &Route, rule: &Rule, [position, nth]: [usize; 2]) -> String {
    match &rule.scope {
        Some(scope) => format!("{}_{}", stem(&route.key), scope.name),
        None => format!("{}_{position}-{nth}", stem(&route.key)),
    }
}

/// That of a second or later backend of the rule at `position`.
pub fn upstream(route: &Route, position: usize, share: &Share<'_>) -> String {
    match (share.tuning.and_then(|tuning| tuning.name.as_deref()), share.to) {
        (Some(name), _) => stem(&route.key.sibling(name)),
        (_, Some((target, _))) if !route.is_apisix_route() => {
            format!("Service_{}_{}", stem(&target.service), target.port)
        }
        _ => format!("{}_{position}_{}", stem(&route.key), share.position),
    }
}

pub fn ssl(kind: Kind, key: &Key, name: &str) -> String {
    format!("{kind}_{}{}{name}", stem(key), if name.is_empty() { "" } else { "_" })
}

/// Hands out ids. Ask in order of seniority, since the first to ask for one has it.
pub struct Ids<'a> {
    others: &'a Others,
    taken: HashSet<Id>,
}

impl<'a> Ids<'a> {
    pub fn new(others: &'a Others) -> Self {
        Self { others, taken: HashSet::new() }
    }

    /// The CRC-32 of `name` if that is free in all of `lists`. Otherwise a long id, which `detail` makes unique.
    pub fn take(&mut self, lists: &[List], name: &str, detail: impl FnOnce() -> String) -> Arc<str> {
        let short: Arc<str> = format!("{:x}", crc32fast::hash(name.as_bytes())).into();
        let ids = || lists.iter().map(|list| (*list, short.clone()));
        if ids().any(|id| self.taken.contains(&id) || self.others.ids.contains(&id)) {
            return long_id(&format!("{name} {}", detail()));
        }
        self.taken.extend(ids());
        short
    }
}

pub fn long_id(identity: &str) -> Arc<str> {
    format!("{:032x}", xxhash_rust::xxh3::xxh3_128(identity.as_bytes())).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_are_unpadded_crcs_until_they_collide() {
        let others = Others::default();
        let mut ids = Ids::new(&others);
        let mut take = |list, name| ids.take(&[list], name, String::new);
        assert_eq!(
            [&*take(List::Services, "default_httpbin_0"), &*take(List::Routes, "default_httpbin_0-0")],
            ["57a0729f", "ff8a9d9"]
        );
        assert_eq!(
            [take(List::Services, "default_httpbin_0").len(), take(List::Routes, "default_httpbin_0").len()],
            [32, 8]
        );
    }
}
