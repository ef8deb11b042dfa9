//! A resolved RoutePolicy, and how the policies on one rule combine.

use std::cmp::Reverse;
use std::sync::Arc;

use troupe_actors::Key;

use super::access::AccessPolicy;
use super::binding::Binding;
use super::ip_rules::IpRules;
use super::matching::{Path, is_under};
use super::origin::Origin;
use super::rule::{Action, Rule};
use super::service_port::ServicePort;
use super::tuning::{Retry, SessionAffinity, Tuning};
use crate::api::Problem;

#[derive(Clone, Debug, PartialEq)]
pub struct Policy {
    pub origin: Origin,
    pub generation: i64,
    /// The [id](super::id_of) of each target, with its listener or its rule.
    pub targets: Vec<(Key, Option<Box<str>>)>,
    /// Prefixes of whole segments. They have no final slash, and nothing that would need percent-encoding.
    pub except_paths: Vec<String>,
    /// In the order in which a request must pass them.
    pub access: Vec<AccessPolicy>,
    pub tuning: Tuning,
    /// Why the policy cannot be applied. It then has no part, and its requests are answered with an error.
    pub problem: Option<Problem>,
    /// Whether it comes from the route's own object, and not from a RoutePolicy.
    pub is_inline: bool,
}

impl Policy {
    /// A policy with no target and no part.
    pub fn empty(origin: Origin) -> Self {
        let (targets, except_paths, access, tuning) = Default::default();
        Self { origin, generation: 0, targets, except_paths, access, tuning, problem: None, is_inline: false }
    }

    /// Whether it can refuse a request.
    pub fn restricts(&self) -> bool {
        let Tuning { rate_limit, client_limits, max_request_body, .. } = &self.tuning;
        let has_limit = rate_limit.is_some() || client_limits.is_some() || max_request_body.is_some();
        self.problem.is_some() || !self.access.is_empty() || has_limit
    }

    /// About how many bytes a proxy needs for one copy of its access control.
    pub fn size(&self) -> usize {
        self.access.iter().map(AccessPolicy::size).sum()
    }

    pub fn services(&self) -> impl Iterator<Item = &ServicePort> {
        self.access.iter().filter_map(AccessPolicy::service)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct AttachedPolicy {
    pub policy: Arc<Policy>,
    pub scope: PolicyScope,
}

/// The part of a route that a policy applies to, from the least specific to the most.
#[derive(Clone, Debug, PartialEq)]
pub enum PolicyScope {
    /// The bindings that one Gateway provides.
    Gateway(Vec<Binding>),
    /// The bindings that one listener provides.
    Listener(Vec<Binding>),
    Route,
    /// The rules with this name.
    Rule(Box<str>),
}

impl PolicyScope {
    pub fn specificity(&self) -> u8 {
        match self {
            Self::Gateway(_) => 0,
            Self::Listener(_) => 1,
            Self::Route => 2,
            Self::Rule(_) => 3,
        }
    }

    /// Whether the policy can be somebody else's than the route.
    pub fn is_inherited(&self) -> bool {
        matches!(self, Self::Gateway(_) | Self::Listener(_))
    }

    fn covers(&self, rule: &Rule, binding: &Binding) -> bool {
        match self {
            Self::Gateway(bindings) | Self::Listener(bindings) => bindings.contains(binding),
            Self::Route => true,
            Self::Rule(name) => rule.name.as_ref() == Some(name),
        }
    }
}

/// The policies for some of one rule's requests.
#[derive(Clone)]
pub struct Policies<'a> {
    /// The excepted prefix under which these requests are. `None` for all the others.
    pub prefix: Option<&'a str>,
    /// The least specific first, and then the oldest first.
    pub applied: Vec<&'a AttachedPolicy>,
    /// Those that leave these requests alone.
    pub lifted: Vec<&'a AttachedPolicy>,
    /// The route's, whichever rules they are for.
    all: &'a [AttachedPolicy],
    rule: &'a Rule,
}

impl<'a> Policies<'a> {
    /// Those of a route's sorted policies that apply to `rule` at `binding`, outside of any excepted path.
    pub fn new(all: &'a [AttachedPolicy], rule: &'a Rule, binding: &Binding) -> Self {
        let applied = all.iter().filter(|attached| attached.scope.covers(rule, binding)).collect();
        Self { prefix: None, applied, lifted: Vec::new(), all, rule }
    }

    /// The policies under each excepted prefix that a match for `path` can reach, the narrowest first, and then `self`.
    pub fn by_prefix(self, path: &Path) -> Vec<Self> {
        let prefixes = self.applied.iter().flat_map(|attached| &attached.policy.except_paths);
        let mut prefixes: Vec<&str> = prefixes.map(String::as_str).filter(|it| path.can_be_under(it)).collect();
        prefixes.sort_unstable_by_key(|prefix| (Reverse(prefix.len()), *prefix));
        prefixes.dedup();
        let mut all: Vec<_> = prefixes.into_iter().map(|prefix| self.at(prefix)).collect();
        all.push(self);
        all
    }

    /// The policies for a request with this path.
    pub fn at(&self, path: &'a str) -> Self {
        // A rule that rewrites an excepted prefix could lead it to any path of its backend.
        let rewrites = |prefix: &str| {
            self.rule.filters().path.is_some() && self.rule.matches.iter().any(|it| is_under(it.prefix(), prefix))
        };
        let excepts = |it: &&AttachedPolicy| {
            let mut prefixes = it.policy.except_paths.iter().filter(|prefix| is_under(path, prefix));
            prefixes.any(|prefix| !it.scope.is_inherited() || !rewrites(prefix))
        };
        let (lifted, applied) = self.applied.iter().copied().partition(excepts);
        Self { prefix: Some(path), applied, lifted, all: self.all, rule: self.rule }
    }

    /// The headers in which the route's other policies name a client. Its backend trusts them here too.
    pub fn other_identity_headers(&self) -> impl Iterator<Item = &'a str> {
        let is_other = |it: &&AttachedPolicy| self.applied.iter().all(|own| own.policy.origin != it.policy.origin);
        self.all.iter().filter(is_other).flat_map(|it| &it.policy.access).flat_map(AccessPolicy::identity_headers)
    }

    /// The lifted access control of a Gateway. Browsers send its credentials anyway, and the route must not get them.
    pub fn lifted_from_gateway(&self) -> impl Iterator<Item = &'a AccessPolicy> {
        self.lifted.iter().filter(|it| it.scope.is_inherited()).flat_map(|it| &it.policy.access)
    }

    /// For each of [`access`](Self::access) that asks a service, the credentials which earlier ones have finished with.
    pub fn withheld_from(&self, position: usize) -> Vec<&'a str> {
        let all: Vec<_> = self.access().map(|(_, access)| access).collect();
        let Some((earlier, [AccessPolicy::ExternalAuth(_), later @ ..])) = all.split_at_checked(position) else {
            return Vec::new();
        };
        // nginx shows its own password to its own authorization service.
        let of_others =
            earlier.iter().zip(self.access()).filter(|(_, (policy, _))| !policy.is_some_and(|it| it.is_inline));
        let used = of_others
            .map(|(access, _)| *access)
            .chain(self.lifted_from_gateway())
            .filter_map(AccessPolicy::credential_header);
        used.filter(|name| later.iter().all(|later| later.credential_header() != Some(name))).collect()
    }

    pub fn is_closed(&self) -> bool {
        self.applied.iter().any(|attached| attached.policy.problem.is_some())
    }

    /// Whether some of the rule's requests can be refused.
    pub fn restrict(&self) -> bool {
        !self.rule.filters().access.is_empty() || self.applied.iter().any(|attached| attached.policy.restricts())
    }

    /// Whether both refuse the same requests, so that a client gains nothing by reaching one in place of the other.
    pub fn restrict_alike(&self, other: &Self) -> bool {
        let restricting = |it: &Self| {
            Vec::from_iter(it.applied.iter().map(|it| &it.policy).filter(|it| it.restricts()).map(Arc::as_ptr))
        };
        restricting(self) == restricting(other) && self.rule.filters().access == other.rule.filters().access
    }

    pub fn have_exceptions(&self) -> bool {
        self.applied.iter().any(|attached| !attached.policy.except_paths.is_empty())
    }

    /// Whether the rule only redirects to HTTPS. It then asks for no credential, which would be sent in the clear.
    fn skips_credentials(&self) -> bool {
        matches!(&self.rule.action, Action::Redirect(to) if to.https == Some(true) && to.host.is_none() && to.path.is_none())
    }

    /// All that a request must pass, in order, each with its policy. The rule's own have none, and come last.
    pub fn access(&self) -> impl Iterator<Item = (Option<&'a Policy>, &'a AccessPolicy)> {
        let is_first = |(position, it): &(usize, &&AttachedPolicy)| {
            self.applied[..*position].iter().all(|earlier| earlier.policy.origin != it.policy.origin)
        };
        let policies = self.applied.iter().enumerate().filter(is_first).map(|(_, attached)| &*attached.policy);
        let attached = policies.flat_map(|policy| policy.access.iter().map(move |access| (Some(policy), access)));
        let all = attached.chain(self.rule.filters().access.iter().map(|access| (None, access)));
        all.filter(|(_, access)| matches!(access, AccessPolicy::IpRules(_)) || !self.skips_credentials())
    }

    /// The only access control that applies to a stream.
    pub fn ip_rules(&self) -> Vec<&'a IpRules> {
        self.access()
            .filter_map(|(_, it)| if let AccessPolicy::IpRules(rules) = it { Some(rules) } else { None })
            .collect()
    }

    /// One part of the tuning, from the most specific policy that has it, and among those from the oldest. An inline
    /// policy holds defaults, so any other comes first.
    pub fn tuning<T>(&self, part: impl Fn(&'a Tuning) -> Option<T>) -> Option<(&'a Arc<Policy>, T)> {
        let having = self.applied.iter().filter_map(|attached| Some((*attached, part(&attached.policy.tuning)?)));
        let (winner, value) =
            having.min_by_key(|(attached, _)| (attached.policy.is_inline, Reverse(attached.scope.specificity())))?;
        Some((&winner.policy, value))
    }

    /// The rule's own field is more specific than any policy.
    pub fn retry(&self) -> Option<&'a Retry> {
        self.rule.filters().retry.as_ref().or_else(|| Some(self.tuning(|it| it.retry.as_ref())?.1))
    }

    pub fn session_affinity(&self) -> Option<&'a SessionAffinity> {
        let own = self.rule.filters().session_affinity.as_ref();
        own.or_else(|| Some(self.tuning(|it| it.session_affinity.as_ref())?.1))
    }
}
