//! Gateway API's ListenerSet.

use serde::Deserialize;
use troupe_actors::{Index, Key, Kind, Object, Resource};

use super::OtherFields;
use super::gateway::{LISTENER_SET, Listener, ParentRef};

#[derive(PartialEq, Deserialize)]
pub struct ListenerSet {
    pub spec: ListenerSetSpec,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ListenerSetSpec {
    parent_ref: ParentRef,
    pub listeners: Vec<Listener>,
    #[serde(flatten)]
    pub other: OtherFields,
}

impl Resource for ListenerSet {
    const KIND: Kind = LISTENER_SET;
    const FROZEN_BY_PAUSE: bool = true;
}

impl ListenerSet {
    pub const BY_GATEWAY: Index<Object<Self>> = Index::new("gateway", |set| Vec::from_iter(Self::gateway(set)));

    pub fn gateway(set: &Object<Self>) -> Option<Key> {
        set.spec.parent_ref.gateway(set.key.namespace())
    }
}
