//! Translates an ApisixRoute's backends: Services, and ApisixUpstreams that list their own nodes.

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use super::context::RuleBuilder;
use crate::api::apisix::route::{HttpBackend, HttpRule, StreamBackend, StreamRule};
use crate::api::apisix::upstream::ApisixUpstream;
use crate::api::{Problem, Reason, non_empty};
use crate::gateway::engine::engines_with;
use crate::gateway::ir::{Backend, EndpointSelector, ServicePort, UpstreamSettings};
use crate::gateway::resolve::backend;

impl RuleBuilder<'_> {
    pub(super) fn backends(&mut self, rule: &HttpRule) -> Box<[Backend]> {
        let (services, mut all) = (rule.backends.as_deref().unwrap_or_default(), Vec::new());
        for (position, source) in services.iter().enumerate() {
            let identity = |backend: &HttpBackend| {
                (
                    backend.service_name.clone(),
                    backend.service_port.clone(),
                    non_empty(&backend.subset).map(String::from),
                )
            };
            if services[..position].iter().any(|earlier| identity(earlier) == identity(source)) {
                self.note_invalid(&rule.name, &format!("has Service {} twice", source.service_name));
            }
            let resolved = self.service(source, false);
            all.push(self.backend(&rule.name, source.weight, resolved));
        }
        for source in rule.upstreams.iter().flatten() {
            let (key, view) =
                (self.context.key.sibling(non_empty(&source.name).unwrap_or_default()), self.context.view);
            let missing = || Problem::new(Reason::BackendNotFound, format!("ApisixUpstream {key} does not exist"));
            let settings = view
                .get::<ApisixUpstream>(&key)
                .ok_or_else(missing)
                .and_then(|upstream| upstream.standalone_settings(&key, view));
            all.push(self.backend(&rule.name, source.weight, settings.map(|settings| (None, settings))));
        }
        // A lone backend gets all the traffic even at weight 0, because no other backend can take it.
        if let [only] = &mut all[..] {
            only.weight = only.weight.max(1);
        }
        all.into()
    }

    pub(super) fn stream_backend(&mut self, rule: &StreamRule, udp: bool) -> Backend {
        let StreamBackend { service_name, service_port, resolve_granularity, subset } = rule.backend.clone();
        let resolved =
            self.service(&HttpBackend { service_name, service_port, resolve_granularity, subset, weight: None }, udp);
        self.backend(&rule.name, None, resolved)
    }

    /// Builds a backend, and records why it could not be resolved. An unresolved backend keeps its weight, so its share
    /// of the requests gets an error.
    fn backend(
        &mut self,
        rule: &str,
        weight: Option<i64>,
        resolved: Result<(Option<ServicePort>, UpstreamSettings), Problem>,
    ) -> Backend {
        let weight = u32::try_from(weight.unwrap_or(100)).unwrap_or_else(|_| {
            self.note_invalid(rule, "has a weight that is negative, or too large");
            0
        });
        let (target, settings) = resolved.unwrap_or_else(|problem| {
            match problem.reason {
                Reason::InvalidSpec => {
                    self.note_invalid(rule, &format!("has a backend that cannot be used: {}", problem.message))
                }
                _ => self.translator.note_unresolved(problem),
            }
            Default::default()
        });
        Backend::new(weight, target, settings)
    }

    /// Resolves a backend's Service port, and reads its settings from the ApisixUpstream that has the Service's name.
    fn service(&mut self, source: &HttpBackend, udp: bool) -> Result<(Option<ServicePort>, UpstreamSettings), Problem> {
        let (key, view) = (self.context.key.sibling(&source.service_name), self.context.view);
        let invalid = |why: String| Problem::new(Reason::InvalidSpec, why);
        let port = match &source.service_port {
            IntOrString::Int(number) => u16::try_from(*number).map_err(|_| invalid(format!("{number} is no port")))?,
            IntOrString::String(name) => backend::named_port(view, &key, name)?,
        };
        let upstream = view.get::<ApisixUpstream>(&key);
        let settings = upstream
            .map(|upstream| upstream.upstream_settings(&key, Some(port), view))
            .transpose()?
            .unwrap_or_default();
        if !settings.fields.is_empty() && !self.context.data_plane.capabilities().extensions {
            let message =
                format!("ApisixUpstream {key} needs {}", engines_with(|capabilities| capabilities.extensions));
            self.translator.note_unresolved(Problem::new(Reason::UnsupportedValue, message));
        }
        let selector = match (non_empty(&source.resolve_granularity), non_empty(&source.subset)) {
            (Some("service"), None) => Some(EndpointSelector::ClusterIp),
            (Some("service"), Some(_)) => return Err(invalid("a cluster IP has no subsets".into())),
            (None | Some("endpoint" | "endpoints"), None) => None,
            (None | Some("endpoint" | "endpoints"), Some(name)) => {
                let Some(subset) = upstream.and_then(|upstream| upstream.subset(port, name)) else {
                    let message = format!("No ApisixUpstream {key} has the subset {name}, so no pod is selected");
                    return Err(Problem::new(Reason::BackendNotFound, message));
                };
                let labels = subset.labels.iter().map(|(name, value)| ((**name).into(), (**value).into()));
                Some(EndpointSelector::Pods(labels.collect()))
            }
            (Some(other), _) => {
                return Err(invalid(format!("resolveGranularity is {other:?}, and not endpoint or service")));
            }
        };
        let target = ServicePort { selector: selector.map(Box::new), ..ServicePort::new(key, port, udp) };
        Ok((Some(self.translator.check_service_port(target)), settings))
    }
}
