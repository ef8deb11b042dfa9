//! An ApisixRoute's backends.

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use super::Rules;
use crate::api::apisix::route::{HttpBackend, HttpRule, StreamBackend, StreamRule};
use crate::api::apisix::upstream::ApisixUpstream;
use crate::api::non_empty;
use crate::gateway::engine::EngineKind;
use crate::gateway::model::{Backend, Pick, ServicePort, Tuning};
use crate::gateway::{Problem, backend};

impl Rules<'_> {
    pub(super) fn backends(&mut self, rule: &HttpRule) -> Box<[Backend]> {
        let (services, mut all) = (rule.backends.as_deref().unwrap_or_default(), Vec::new());
        for (position, source) in services.iter().enumerate() {
            let way = |backend: &HttpBackend| {
                (
                    backend.service_name.clone(),
                    backend.service_port.clone(),
                    non_empty(&backend.subset).map(String::from),
                )
            };
            if services[..position].iter().any(|earlier| way(earlier) == way(source)) {
                self.fault(&rule.name, &format!("has Service {} twice", source.service_name));
            }
            let found = self.service(source, false);
            all.push(self.backend(&rule.name, source.weight, found));
        }
        for source in rule.upstreams.iter().flatten() {
            let (key, view) =
                (self.subject.key.sibling(non_empty(&source.name).unwrap_or_default()), self.subject.view);
            let missing = || Problem::new("BackendNotFound", format!("ApisixUpstream {key} does not exist"));
            let tuning =
                view.get::<ApisixUpstream>(&key).ok_or_else(missing).and_then(|found| found.standing_alone(&key, view));
            all.push(self.backend(&rule.name, source.weight, tuning.map(|tuning| (None, tuning))));
        }
        // There is nobody for it to leave the requests to.
        if let [only] = &mut all[..] {
            only.weight = only.weight.max(1);
        }
        all.into()
    }

    pub(super) fn stream_backend(&mut self, rule: &StreamRule, udp: bool) -> Backend {
        let StreamBackend { service_name, service_port, resolve_granularity, subset } = rule.backend.clone();
        let found =
            self.service(&HttpBackend { service_name, service_port, resolve_granularity, subset, weight: None }, udp);
        self.backend(&rule.name, None, found)
    }

    fn backend(
        &mut self,
        rule: &str,
        weight: Option<i64>,
        found: Result<(Option<ServicePort>, Tuning), Problem>,
    ) -> Backend {
        let weight = u32::try_from(weight.unwrap_or(100)).unwrap_or_else(|_| {
            self.fault(rule, "has a weight that is negative, or too large");
            0
        });
        let (target, tuning) = found.unwrap_or_else(|problem| {
            match problem.reason {
                "InvalidSpec" => self.fault(rule, &format!("has a backend that cannot be used: {}", problem.message)),
                _ => self.translator.note_unresolved(problem),
            }
            Default::default()
        });
        Backend::new(weight, target, tuning)
    }

    /// With the settings of the ApisixUpstream of its name.
    fn service(&mut self, source: &HttpBackend, udp: bool) -> Result<(Option<ServicePort>, Tuning), Problem> {
        let (key, view) = (self.subject.key.sibling(&source.service_name), self.subject.view);
        let invalid = |why: String| Problem::new("InvalidSpec", why);
        let port = match &source.service_port {
            IntOrString::Int(number) => u16::try_from(*number).map_err(|_| invalid(format!("{number} is no port")))?,
            IntOrString::String(name) => backend::named_port(view, &key, name)?,
        };
        let upstream = view.get::<ApisixUpstream>(&key);
        let tuning = upstream.map(|upstream| upstream.tuning(&key, Some(port), view)).transpose()?.unwrap_or_default();
        if !tuning.fields.is_empty() && self.subject.plane.engine != EngineKind::Apisix {
            self.translator
                .note_unresolved(Problem::new("UnsupportedValue", format!("ApisixUpstream {key} needs APISIX")));
        }
        let pick = match (non_empty(&source.resolve_granularity), non_empty(&source.subset)) {
            (Some("service"), None) => Some(Pick::ClusterIp),
            (Some("service"), Some(_)) => return Err(invalid("a cluster IP has no subsets".into())),
            (None | Some("endpoint" | "endpoints"), None) => None,
            (None | Some("endpoint" | "endpoints"), Some(name)) => {
                let Some(subset) = upstream.and_then(|upstream| upstream.subset(port, name)) else {
                    let message = format!("No ApisixUpstream {key} has the subset {name}, so no pod is selected");
                    return Err(Problem::new("BackendNotFound", message));
                };
                let labels = subset.labels.iter().map(|(name, value)| ((**name).into(), (**value).into()));
                Some(Pick::Pods(labels.collect()))
            }
            (Some(other), _) => {
                return Err(invalid(format!("resolveGranularity is {other:?}, and not endpoint or service")));
            }
        };
        let target = ServicePort { pick: pick.map(Box::new), ..ServicePort::new(key, port, udp) };
        Ok((Some(self.translator.checked(target)), tuning))
    }
}
