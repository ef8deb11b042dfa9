//! What delivery publishes about a data plane's proxies, for the reconcilers that write status.

use std::collections::{BTreeMap, BTreeSet};

use troupe_actors::Derived;

use super::binding::Socket;
use super::config::PolicySet;
use super::policy::Policy;

/// The state of a data plane's proxies. It is published once each of them has been asked.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SyncStatus {
    /// For each instance's URL, or the address that it has connected from, why it does not hold the current configuration; `None` if it does.
    pub instances: BTreeMap<String, Option<String>>,
    /// What all the instances that have ever answered can do.
    pub features: ProxyFeatures,
    /// Names an older data plane that programs one of the instances under another URL.
    pub conflict: Option<String>,
}

impl Derived for SyncStatus {}

impl SyncStatus {
    pub fn is_serving(&self) -> bool {
        self.instances.values().any(Option::is_none)
    }
}

/// Says that a data plane has its first [`SyncStatus`], and so that its [`Rejection`]s are known. Routes read this
/// and not the status, which changes with every outage.
#[derive(PartialEq)]
pub struct InitialSyncDone(pub ProxyFeatures);

impl Derived for InitialSyncDone {}

/// The policies that a data plane's proxies hold, as one set for each. It is published with the [`SyncStatus`].
#[derive(Clone, Default)]
pub struct AppliedPolicies(pub Vec<PolicySet>);

impl Derived for AppliedPolicies {}

impl PartialEq for AppliedPolicies {
    fn eq(&self, other: &Self) -> bool {
        self.0.len() == other.0.len() && self.0.iter().zip(&other.0).all(|(one, other)| one.ptr_eq(other))
    }
}

impl AppliedPolicies {
    /// Whether there are proxies, and all of them hold this version of a policy.
    pub fn contains(&self, policy: &Policy) -> bool {
        !self.0.is_empty() && self.0.iter().all(|set| set.get(&policy.origin.key).is_some_and(|held| **held == *policy))
    }
}

/// Says that none of a data plane's proxies has held its configuration for a while.
#[derive(PartialEq)]
pub struct Outage;

impl Derived for Outage {}

/// What one running proxy can do, beyond its engine's capabilities.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ProxyFeatures {
    /// The ports on which it can serve routes, if it reports them.
    pub ports: Option<BTreeSet<Socket>>,
    /// The ports that it has been asked to listen on and cannot, each with the reason.
    pub unavailable_ports: BTreeMap<Socket, String>,
    /// Present if it ignores the time-outs of h2c backends. It holds the first version that does not.
    pub h2c_timeouts_from: Option<&'static str>,
}

impl ProxyFeatures {
    pub fn common_to<'a>(all: impl Iterator<Item = &'a Self> + Clone) -> Self {
        Self {
            ports: all.clone().filter_map(|one| one.ports.clone()).reduce(|common, next| &common & &next),
            unavailable_ports: all.clone().flat_map(|one| one.unavailable_ports.clone()).collect(),
            h2c_timeouts_from: all.into_iter().find_map(|one| one.h2c_timeouts_from),
        }
    }
}

/// Says that a route's current rules, a certificate or a plugin is not served. It is published under that one's id.
#[derive(Clone, Debug, PartialEq)]
pub struct Rejection {
    /// The generation of the route that was rejected; 0 for anything else.
    pub generation: i64,
    pub problem: String,
    /// The generation whose rules are served in its place.
    pub serving: Option<i64>,
}

impl Derived for Rejection {}

impl Rejection {
    /// The problem and its consequence, for an object that has no condition to say what is served in its place.
    pub fn message(&self) -> String {
        let consequence = if self.serving.is_some() { "Its last good rules are served" } else { "It is not served" };
        format!("{}. {consequence}", self.problem)
    }
}
