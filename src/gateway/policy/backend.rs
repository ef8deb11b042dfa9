//! BackendTrafficPolicy.

use troupe_actors::Resource;

use super::{Court, Policy};
use crate::api::apisix::policy::{BackendPolicy, BackendPolicySpec, Target};
use crate::api::core::Service;
use crate::api::non_empty;
use crate::gateway::model::{ServicePort, Tuning};
use crate::gateway::tuning::Hasty;

impl Policy for BackendPolicy {
    const NAME: &str = "backendtrafficpolicy";

    fn targets(&self) -> &[Target] {
        &self.spec.target_refs
    }
}

impl Court<'_> {
    /// That of the oldest valid policy for the port, or else for its whole Service.
    pub fn tuning(&mut self, target: &ServicePort) -> Tuning {
        let (key, candidates) = (&target.service, self.candidates::<BackendPolicy>(Service::KIND, &target.service));
        let Some(service) = candidates.first().and_then(|_| self.view.get::<Service>(key)) else {
            return Tuning::default();
        };
        let port = service.port(target.port, target.udp).map(|port| &*port.name);
        let [mut whole, mut own] = [None, None];
        for (policy, section) in candidates {
            let winner = match section {
                None => &mut whole,
                Some(_) if section == port => &mut own,
                Some(other) => {
                    if service.port_number(other).is_none() {
                        self.invalid(policy, format!("Service {key} has no port called {other}"));
                    }
                    continue;
                }
            };
            match (tuning(&policy.spec), &winner) {
                (Err(why), _) => self.invalid(policy, format!("The policy {why}")),
                (Ok(_), Some((winner, _))) => self.conflicted(policy, *winner, &format!("Service {key}")),
                (Ok(tuning), None) => {
                    self.rule(policy, None);
                    *winner = Some((policy, tuning));
                }
            }
        }
        own.or(whole).map(|(_, tuning)| tuning).unwrap_or_default()
    }
}

fn tuning(spec: &BackendPolicySpec) -> Result<Tuning, String> {
    let mut tuning = Tuning::default();
    // The API server fills that in, so it cannot be told from none.
    tuning.set("scheme", non_empty(&spec.scheme).filter(|scheme| *scheme != "http"));
    tuning.balance(spec.loadbalancer.as_ref());
    tuning.persist(spec.retries, spec.timeout.as_ref())?;
    tuning.pass_host(&spec.pass_host, &spec.upstream_host)?;
    tuning.check_health(spec.health_check.as_ref(), Hasty::Slowed)?;
    Ok(tuning)
}
