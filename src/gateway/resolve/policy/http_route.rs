//! HTTPRoutePolicy.

use troupe_actors::{Key, Kind};

use super::resolver::{Policy, PolicyResolver, RequiredCapability};
use crate::api::apisix::policy::{HttpPolicy, Target};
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
    /// Applies every policy that agrees with the oldest priority. `names` are those of the rules, if they can have any.
    pub fn apply_route_policies(&mut self, kind: Kind, key: &Key, rules: &mut [Rule], names: Option<&[Option<&str>]>) {
        let mut candidates = self.candidates::<HttpPolicy>(kind, key);
        candidates.retain(|(policy, section)| {
            let unknown = section.filter(|_| names.is_some_and(|names| !names.contains(section)));
            unknown.map(|name| self.invalid(policy, format!("{kind} {key} has no rule called {name}"))).is_none()
        });
        for (position, rule) in rules.iter_mut().enumerate() {
            let is_for_it =
                |section: Option<&str>| section.is_none() || names.is_none_or(|names| names[position] == section);
            let mut own: Vec<_> =
                candidates.iter().filter(|(_, section)| is_for_it(*section)).map(|(policy, _)| *policy).collect();
            own.dedup_by_key(|policy| &policy.key);
            let first = own.iter().find(|policy| policy.spec.priority.is_some()).copied();
            rule.priority = first.and_then(|first| first.spec.priority);
            for policy in own {
                if let Some(first) =
                    first.filter(|_| policy.spec.priority.is_some() && policy.spec.priority != rule.priority)
                {
                    self.conflicted(policy, first, &format!("the priority of {kind} {key}"));
                    continue;
                }
                self.record(policy, None);
                for var in policy.spec.vars.iter().flatten() {
                    rule.matches
                        .iter_mut()
                        .for_each(|matcher| matcher.conditions.get_or_insert_default().vars.push(var.0.clone()));
                }
            }
        }
    }
}
