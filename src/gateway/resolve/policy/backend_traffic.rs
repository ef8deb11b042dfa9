//! BackendTrafficPolicy, which sets load balancing, retries, time-outs and health checks for a Service.

use super::resolver::{Policy, PolicyResolver};
use crate::api::apisix::policy::{BackendPolicy, BackendPolicySpec};
use crate::api::policy::Target;
use crate::api::{Reason, non_empty};
use crate::gateway::ir::{ServicePort, UpstreamSettings};
use crate::gateway::resolve::upstream_settings::ShortInterval;

impl Policy for BackendPolicy {
    const NAME: &str = "backendtrafficpolicy";

    fn targets(&self) -> &[Target] {
        &self.spec.target_refs
    }
}

impl PolicyResolver<'_> {
    pub fn upstream_settings(&mut self, target: &ServicePort) -> UpstreamSettings {
        let check = |policy: &BackendPolicy| upstream_settings(&policy.spec).map(drop);
        let policies = self.attached_to_port(target, Reason::Invalid, check);
        policies.iter().for_each(|policy| self.record(policy, None));
        policies.last().and_then(|policy| upstream_settings(&policy.spec).ok()).unwrap_or_default()
    }
}

fn upstream_settings(spec: &BackendPolicySpec) -> Result<UpstreamSettings, String> {
    let mut settings = UpstreamSettings::default();
    // The API server defaults `scheme` to `http`, so that value is treated as unset.
    settings.set("scheme", non_empty(&spec.scheme).filter(|scheme| *scheme != "http"));
    settings.set_load_balancer(spec.loadbalancer.as_ref());
    settings.set_retries_and_timeouts(spec.retries, spec.timeout.as_ref())?;
    settings.pass_host(&spec.pass_host, &spec.upstream_host)?;
    settings.set_health_check(spec.health_check.as_ref(), ShortInterval::RoundUp)?;
    Ok(settings)
}
