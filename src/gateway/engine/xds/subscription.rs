//! What one proxy holds of one type of resource. Only its differences from the snapshot are stored.

use std::collections::{BTreeMap, HashSet};

use envoy_types::pb::envoy::service::discovery::v3::DeltaDiscoveryRequest;
use imbl::OrdMap;
use xxhash_rust::xxh3::xxh3_64;

use super::snapshot::{Name, Resource, ResourceType, Version};
use crate::gateway::ir::differences;

/// The most resources in one response, which bounds what a proxy that does not read can make troupe hold.
const BATCH: usize = 1_000;
/// The most names that a proxy may subscribe to, of one type.
pub const MAX_NAMES: usize = 1_000_000;

/// One entry of a response. `None` removes the resource.
pub type Update = (Name, Option<Resource>);

/// `None` for a resource that is absent.
type Versions = BTreeMap<Name, Option<Version>>;

pub struct Subscription {
    kind: ResourceType,
    wanted: OrdMap<Name, Resource>,
    /// The version that the proxy holds, for each name where that is not the wanted one.
    stale: Versions,
    /// Hashes of the names that the proxy has subscribed to.
    names: HashSet<u64>,
    /// What a proxy that reconnects was waiting for. Envoy takes no more clusters until it hears of each, if only that
    /// it has gone.
    awaited: Vec<Name>,
    phase: Phase,
    /// The response that has yet to be acknowledged, by its nonce. There is one at a time.
    in_flight: Option<(String, Versions)>,
    /// Each resource that the proxy has rejected, with the reason. It is not sent again until it changes.
    rejected: BTreeMap<Name, String>,
    /// A rejection does not say which resource is at fault, so responses are halved until one holds only that.
    batch: usize,
}

#[derive(PartialEq)]
enum Phase {
    Unasked,
    /// A proxy that starts waits for an answer about clusters and listeners, even if there are none.
    Unanswered,
    Open,
}

impl Subscription {
    pub fn new(kind: ResourceType) -> Self {
        let (wanted, stale, names, awaited, in_flight, rejected) = Default::default();
        Self { kind, wanted, stale, names, awaited, phase: Phase::Unasked, in_flight, rejected, batch: BATCH }
    }

    /// Makes `resources` the ones that the proxy should hold.
    pub fn want(&mut self, resources: &OrdMap<Name, Resource>) {
        let old = std::mem::replace(&mut self.wanted, resources.clone());
        for (name, [was, _]) in differences(&old, resources) {
            self.rejected.remove(name);
            let held = self.stale.get(name).copied().unwrap_or(was.map(|resource| resource.version));
            self.set_held(name, held);
        }
    }

    /// As [`want`](Self::want), but keeps the resources that `resources` lacks, since the proxy may still need them.
    pub fn want_also(&mut self, resources: &OrdMap<Name, Resource>) {
        let mut union = resources.clone();
        for (name, versions) in differences(&self.wanted, resources) {
            if let [Some(kept), None] = versions {
                union.insert(name.clone(), kept.clone());
            }
        }
        self.want(&union);
    }

    /// Takes a request. Returns false if the proxy now subscribes to too many names.
    pub fn receive(&mut self, request: DeltaDiscoveryRequest) -> bool {
        if let Some((_, sent)) = self.in_flight.take_if(|(nonce, _)| *nonce == request.response_nonce) {
            match request.error_detail {
                None => self.acknowledged(sent),
                Some(error) => self.refused(sent, error.message),
            }
        }
        if !self.kind.is_wildcard() {
            request.resource_names_unsubscribe.iter().for_each(|name| _ = self.names.remove(&hash(name)));
            for name in &request.resource_names_subscribe {
                self.names.insert(hash(name));
                self.send_again(name);
            }
        }
        if self.phase == Phase::Unasked {
            self.phase = if self.kind.is_wildcard() { Phase::Unanswered } else { Phase::Open };
            let names = request.resource_names_subscribe.iter().filter(|_| !self.kind.is_wildcard());
            let awaited = names.filter(|name| !request.initial_resource_versions.contains_key(*name));
            self.awaited = awaited
                .filter(|name| !self.wanted.contains_key(name.as_str()))
                .map(|name| Name::from(&**name))
                .collect();
            for (name, version) in request.initial_resource_versions {
                self.set_held(&name.into(), Some(Version::from_str_radix(&version, 16).unwrap_or_default()));
            }
        }
        self.names.len() <= MAX_NAMES
    }

    /// Has a resource sent once more, whatever the proxy holds.
    pub fn send_again(&mut self, name: &str) {
        let Some((name, _)) = self.wanted.get_key_value(name) else { return };
        self.stale.insert(name.clone(), None);
        // An acknowledgement that is still to come is about an earlier copy.
        self.in_flight.iter_mut().for_each(|(_, sent)| _ = sent.remove(name));
    }

    /// Notes the version of a resource that the proxy holds.
    pub fn set_held(&mut self, name: &Name, held: Option<Version>) {
        let wanted = self.wanted.get_key_value(name);
        match wanted.map(|(_, resource)| resource.version) {
            version if version == held || (version.is_none() && !self.kind.is_wildcard()) => self.stale.remove(name),
            _ => self.stale.insert(wanted.map_or(name, |(shared, _)| shared).clone(), held),
        };
    }

    /// The next response, if one is due and none is in flight. It removes resources only `with_removals`.
    pub fn next(&mut self, nonce: impl FnOnce() -> String, with_removals: bool) -> Option<(String, Vec<Update>)> {
        if self.phase == Phase::Unasked || self.in_flight.is_some() {
            return None;
        }
        let due = self.due().map(|name| (name.clone(), self.wanted.get(name).cloned()));
        let mut updates: Vec<_> = due.filter(|(_, new)| with_removals || new.is_some()).take(self.batch).collect();
        let gone = std::mem::take(&mut self.awaited).into_iter().filter(|name| !self.wanted.contains_key(name));
        updates.extend(gone.map(|name| (name, None)));
        if updates.is_empty() && self.phase == Phase::Open {
            return None;
        }
        let sent = updates.iter().map(|(name, resource)| (name.clone(), resource.as_ref().map(|it| it.version)));
        let (nonce, _) = self.in_flight.insert((nonce(), sent.collect()));
        self.phase = Phase::Open;
        Some((nonce.clone(), updates))
    }

    pub fn is_asked(&self) -> bool {
        self.phase != Phase::Unasked
    }

    /// Whether the proxy has answered for every resource that it has asked for. Removals count only `with_removals`.
    pub fn is_settled(&self, with_removals: bool) -> bool {
        self.in_flight.is_none()
            && self.phase != Phase::Unanswered
            && !self.due().any(|name| with_removals || self.wanted.contains_key(name))
    }

    /// The wanted resources of which the proxy holds no version, and which it has not rejected.
    pub fn missing(&self) -> impl Iterator<Item = &Name> {
        let missing = self.stale.iter().filter(|(name, held)| held.is_none() && !self.rejected.contains_key(*name));
        missing.map(|(name, _)| name)
    }

    pub fn rejected(&self) -> &BTreeMap<Name, String> {
        &self.rejected
    }

    /// Whether the proxy goes on with an older version of a resource, because it has rejected the wanted one.
    pub fn keeps_old_versions(&self) -> bool {
        self.rejected.keys().any(|name| self.stale.get(name).is_some_and(Option::is_some))
    }

    /// Has the rejected resources sent once more.
    pub fn retry(&mut self) {
        self.rejected.clear();
    }

    fn due(&self) -> impl Iterator<Item = &Name> {
        let is_subscribed = |name: &Name| self.kind.is_wildcard() || self.names.contains(&hash(name));
        self.stale.keys().filter(move |name| is_subscribed(name) && !self.rejected.contains_key(*name))
    }

    fn acknowledged(&mut self, sent: Versions) {
        self.batch = (self.batch * 2).min(BATCH);
        sent.into_iter().for_each(|(name, version)| self.set_held(&name, version));
    }

    fn refused(&mut self, sent: Versions, reason: String) {
        self.batch = sent.len().div_ceil(2).max(1);
        if let Some((name, version)) = sent.first_key_value().filter(|_| sent.len() == 1)
            && self.wanted.get(name).map(|resource| resource.version) == *version
        {
            self.rejected.insert(name.clone(), reason);
        }
    }
}

fn hash(name: &str) -> u64 {
    xxh3_64(name.as_bytes())
}
