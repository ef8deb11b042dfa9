//! Attaches policies to their targets, and decides between those that conflict.

use troupe_actors::{Derived, Index, Key, Kind, Object, Resource, Status, View};

use crate::api::core::Service;
use crate::api::policy::{Ancestor, Target};
use crate::api::{Problem, Reason};
use crate::gateway::engine::Engine;
use crate::gateway::ir::{Capabilities, ServicePort, Verification, id_of};

/// A kind of policy that attaches to other objects through `targetRefs`.
pub trait Policy: Resource {
    /// The name of the reconciler that writes this kind's status.
    const NAME: &str;
    /// Indexes policies by the [`id_of`] each target. The group is ignored: users often get it wrong, and the kind is
    /// unambiguous.
    const BY_TARGET: Index<Object<Self>> = Index::new("target", |policy| {
        policy.targets().iter().map(|target| id_of(&target.kind, &policy.key.sibling(&target.name))).collect()
    });

    fn targets(&self) -> &[Target];

    /// What an engine must be able to do in order to apply the policy.
    fn required_capability(&self) -> Option<RequiredCapability> {
        Some(RequiredCapability::Extensions)
    }

    /// Adds any conditions other than `Accepted` to one ancestor's entry in the policy's status.
    fn add_conditions(entry: Status, _: &Key, _: &View<'_>) -> Status {
        entry
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum RequiredCapability {
    Extensions,
    VerifiesBackends,
    VerifiesAnyName,
}

impl RequiredCapability {
    pub fn to_verify(verification: &Verification) -> Self {
        if verification.single_name().is_some() { Self::VerifiesBackends } else { Self::VerifiesAnyName }
    }

    pub fn is_in(self, capabilities: &Capabilities) -> bool {
        match self {
            Self::Extensions => capabilities.extensions,
            Self::VerifiesBackends => capabilities.verifies_backends,
            Self::VerifiesAnyName => capabilities.verifies_any_name,
        }
    }
}

/// Whether one policy was applied to one route, and if not, why.
#[derive(Clone, PartialEq)]
pub struct PolicyResult {
    pub policy: Key,
    pub required_capability: Option<RequiredCapability>,
    pub problem: Option<Problem>,
}

/// The results of all the policies that affect one route. It is published under the route's id.
#[derive(PartialEq)]
pub struct AttachedPolicies {
    pub policy_results: Vec<PolicyResult>,
    pub rule_names: Vec<Box<str>>,
    pub ancestors: Vec<PolicyAncestor>,
}

/// A Gateway or an IngressClass that serves the route.
#[derive(PartialEq)]
pub struct PolicyAncestor {
    pub ancestor: Ancestor,
    /// `None` if the route is on none of its listeners.
    pub data_plane: Option<Key>,
    pub engine: &'static dyn Engine,
    /// Whether the proxy has rejected the route. `None` until that is known.
    pub is_rejected: Option<bool>,
}

impl Derived for AttachedPolicies {}

impl AttachedPolicies {
    pub const BY_POLICY: Index<Self> =
        Index::new("policy", |attached| attached.policy_results.iter().map(|result| result.policy.clone()).collect());
}

/// Finds the policies that affect one route, resolves their conflicts, and records a result for each.
pub struct PolicyResolver<'a> {
    pub(super) view: &'a View<'a>,
    pub policy_results: Vec<PolicyResult>,
}

/// A policy, and the `sectionName` of its target.
type Candidate<'a, P> = (&'a Object<P>, Option<&'a str>);

impl<'a> PolicyResolver<'a> {
    pub fn new(view: &'a View<'a>) -> Self {
        Self { view, policy_results: Vec::new() }
    }

    /// The policies that target an object, oldest first and then by name, which is Gateway API's order of precedence.
    pub(super) fn candidates<P: Policy>(&self, kind: Kind, key: &Key) -> Vec<Candidate<'a, P>> {
        let mut candidates = Vec::new();
        for (_, policy) in self.view.find(&P::BY_TARGET, &id_of(kind, key)) {
            let targets =
                policy.targets().iter().filter(|target| target.kind == kind.name() && target.name == key.name());
            candidates.extend(targets.map(|target| (policy, target.section_name.as_deref())));
        }
        candidates.sort_by_key(|(policy, _)| policy.meta.created);
        candidates
    }

    /// The policies in effect for a Service port: the oldest for the whole Service, and then the oldest for the port
    /// itself, which overrides it. A policy that fails `check` is recorded as invalid and skipped.
    pub(super) fn attached_to_port<P: Policy>(
        &mut self,
        target: &ServicePort,
        unknown_port_reason: Reason,
        check: impl Fn(&P) -> Result<(), String>,
    ) -> Vec<&'a Object<P>> {
        let key = &target.service;
        let candidates = self.candidates::<P>(Service::KIND, key);
        if candidates.is_empty() {
            return Vec::new();
        }
        let Some(service) = self.view.get::<Service>(key) else { return Vec::new() };
        let port = service.port(target.port, target.udp).map(|port| &*port.name);
        let [mut for_service, mut for_port] = [None, None];
        for (policy, section) in candidates {
            let winner = match section {
                None => &mut for_service,
                Some(_) if section == port => &mut for_port,
                Some(other) if service.port_number(other).is_some() => continue,
                Some(other) => {
                    let message = format!("Service {key} has no port called {other}");
                    self.record(policy, Some(Problem::new(unknown_port_reason, message)));
                    continue;
                }
            };
            match check(policy) {
                Ok(()) => self.conflicted(policy, *winner.get_or_insert(policy), &format!("Service {key}")),
                Err(why) => self.invalid(policy, format!("The policy {why}")),
            }
        }
        for_service.into_iter().chain(for_port).collect()
    }

    /// Records that a policy is applied, or why it is not.
    pub(super) fn record<P: Policy>(&mut self, policy: &Object<P>, problem: Option<Problem>) {
        let result = PolicyResult {
            policy: id_of(P::KIND, &policy.key),
            required_capability: policy.required_capability(),
            problem,
        };
        if !self.policy_results.contains(&result) {
            self.policy_results.push(result);
        }
    }

    pub(super) fn invalid<P: Policy>(&mut self, policy: &Object<P>, why: String) {
        self.record(policy, Some(Problem::new(Reason::Invalid, why)));
    }

    /// Records that `policy` lost to `winner`. A policy that names the same target twice does not conflict with itself.
    pub(super) fn conflicted<P: Policy>(&mut self, policy: &Object<P>, winner: &Object<P>, target: &str) {
        if policy.key != winner.key {
            let message = format!("The older {} {} counts for {target}", P::KIND, winner.key.name());
            self.record(policy, Some(Problem::new(Reason::Conflicted, message)));
        }
    }
}
