//! HTTPRoutePolicy, which sets the priority of a route's rules and adds APISIX `vars` to their matches.

use troupe_actors::{Key, Kind};

use super::resolver::{Policy, PolicyResolver, RequiredCapability};
use crate::api::apisix::policy::HttpPolicy;
use crate::api::policy::Target;
use crate::gateway::ir::Rule;

impl Policy for HttpPolicy {
    const NAME: &str = "httproutepolicy";

    fn targets(&self) -> &[Target] {
        &self.spec.target_refs
    }

    fn required_capability(&self) -> Option<RequiredCapability> {
        self.spec.vars.as_ref().filter(|vars| !vars.is_empty()).map(|_| RequiredCapability::Extensions)
    }
}

impl PolicyResolver<'_> {
    /// Applies a route's HTTPRoutePolicies to its rules. The oldest policy that sets a priority decides it, and a
    /// policy with a different priority is conflicted. `names` holds the rules' names, or is `None` if the kind has no
    /// named rules.
    pub fn apply_route_policies(&mut self, kind: Kind, key: &Key, rules: &mut [Rule], names: Option<&[Option<&str>]>) {
        let mut candidates = self.candidates::<HttpPolicy>(kind, key);
        candidates.retain(|(policy, section)| {
            let unknown = section.filter(|_| names.is_some_and(|names| !names.contains(section)));
            if let Some(name) = unknown {
                self.invalid(policy, format!("{kind} {key} has no rule called {name}"));
            }
            unknown.is_none()
        });
        for (position, rule) in rules.iter_mut().enumerate() {
            let targets_rule =
                |section: Option<&str>| section.is_none() || names.is_none_or(|names| names[position] == section);
            let mut policies: Vec<_> =
                candidates.iter().filter(|(_, section)| targets_rule(*section)).map(|(policy, _)| *policy).collect();
            policies.dedup_by_key(|policy| &policy.key);
            let winner = policies.iter().find(|policy| policy.spec.priority.is_some()).copied();
            rule.priority = winner.and_then(|winner| winner.spec.priority);
            for policy in policies {
                if let Some(winner) = winner
                    && policy.spec.priority.is_some()
                    && policy.spec.priority != rule.priority
                {
                    self.conflicted(policy, winner, &format!("the priority of {kind} {key}"));
                    continue;
                }
                self.record(policy, None);
                for var in policy.spec.vars.iter().flatten() {
                    for matcher in &mut rule.matches {
                        matcher.conditions.get_or_insert_default().vars.push(var.0.clone());
                    }
                }
            }
        }
    }
}
