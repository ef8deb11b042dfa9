//! L4RoutePolicy, which adds APISIX plugins to a TCPRoute, UDPRoute or TLSRoute.

use troupe_actors::{Key, Kind};

use super::resolver::{Policy, PolicyResolver};
use crate::api::apisix::policy::StreamPolicy;
use crate::api::policy::Target;
use crate::api::{Problem, Reason};
use crate::gateway::ir::Plugins;
use crate::gateway::resolve::plugin;

impl Policy for StreamPolicy {
    const NAME: &str = "l4routepolicy";

    fn targets(&self) -> &[Target] {
        &self.spec.target_refs
    }
}

impl PolicyResolver<'_> {
    /// The plugins of the route's oldest L4RoutePolicy. If they cannot be resolved, this fails and does not fall back
    /// to a newer policy.
    pub fn stream_plugins(&mut self, kind: Kind, key: &Key) -> Result<Plugins, Problem> {
        let mut winner = None;
        for (policy, section) in self.candidates::<StreamPolicy>(kind, key) {
            match (section, winner) {
                (Some(_), _) => {
                    self.invalid(policy, format!("It has no effect on {kind} {key}, as it names a section"))
                }
                (None, Some(winner)) => self.conflicted(policy, winner, &format!("{kind} {key}")),
                (None, None) => winner = Some(policy),
            }
        }
        let Some(policy) = winner else { return Ok(Plugins::default()) };
        let plugins = plugin::resolve(self.view, &policy.key, policy.spec.plugins.iter().flatten().map(Into::into));
        self.record(policy, plugins.as_ref().err().map(|problem| Problem::new(Reason::Invalid, &problem.message)));
        plugins
    }
}
