//! A route's rules in the routing model, and what was wrong with them.

use std::borrow::Cow;
use std::sync::Arc;

use troupe_actors::{Key, Kind, Resource, View};

use crate::api::core::Service;
use crate::api::gateway::ObjectRef;
use crate::api::grpc_route::GrpcRoute;
use crate::api::http_route::{BackendRef, Filter, HttpRoute};
use crate::api::ingress::Ingress;
use crate::gateway::annotations::Unhonoured;
use crate::gateway::data_plane::PlaneRef;
use crate::gateway::engine::EngineKind;
use crate::gateway::external::External;
use crate::gateway::model::{Action, Backend, Filters, Match, Protocol, Rule, ServicePort, Tests, Trust, Tuning};
use crate::gateway::policy::{Court, Ruling};
use crate::gateway::proxy::Inspected;
use crate::gateway::{Problem, backend};

#[derive(Clone, Default)]
pub struct Translation {
    pub rules: Arc<[Rule]>,
    /// Why the rules cannot be served at all.
    pub fault: Option<String>,
    /// For each rule that only refuses requests, why.
    pub refused: Vec<String>,
    pub unresolved: Vec<Problem>,
    pub rulings: Vec<Ruling>,
    /// As a [`Route`](crate::gateway::model::Route)'s.
    pub closes_hosts: bool,
    /// A Service that is sent HTTP/2 without TLS, by a rule with a time-out.
    timed_h2c: Option<Key>,
    /// A Service that asks for HTTP/2 without TLS, for requests that need not be gRPC.
    h2c: Option<Key>,
    /// What is unresolved too, on an engine that verifies no backend's certificate.
    unverifiable: Vec<Problem>,
    /// Whether a GRPCRoute has a mirror.
    mirrors_grpc: bool,
}

impl Translation {
    /// Says which rules only refuse requests, if any do.
    pub fn refusal(&self) -> Option<String> {
        let mut reasons = self.refused.clone();
        reasons.dedup();
        (!reasons.is_empty()).then(|| format!("{}. Requests that match are answered with 500", reasons.join("; ")))
    }

    /// What is unresolved, and what the version of a plane's proxy does without.
    pub fn unresolved_on(&self, view: &View<'_>, plane: &PlaneRef) -> Vec<Problem> {
        let is_lacking = || view.derived::<Inspected>(&plane.key).is_some_and(|known| known.0.lacks_h2c_timeouts);
        let untimed = self.timed_h2c.iter().filter(|_| is_lacking()).map(|service| {
            let message =
                format!("Service {service} is sent h2c, whose time-outs Traefik keeps only from version 3.7.6 on");
            Problem::new("UnsupportedProtocol", message)
        });
        self.unresolved.iter().cloned().chain(untimed).collect()
    }

    /// With each rule that the engine cannot honour refusing its requests.
    pub fn fitted_to(&self, engine: EngineKind) -> Cow<'_, Self> {
        let mut fitted = Cow::Borrowed(self);
        let has_scheme =
            |rule: &Rule| rule.backends().iter().flat_map(|backend| &backend.tuning).any(|own| own.scheme().is_some());
        if let Some(service) =
            self.h2c.as_ref().filter(|_| engine == EngineKind::Apisix && !self.rules.iter().any(has_scheme))
        {
            let message = format!(
                "Service {service} asks for h2c, which APISIX speaks only for a GRPCRoute. It is sent HTTP/1.1"
            );
            fitted.to_mut().unresolved.push(Problem::new("UnsupportedProtocol", message));
        }
        if !engine.verifies_backends() && !self.unverifiable.is_empty() {
            fitted.to_mut().unresolved.extend(self.unverifiable.iter().cloned());
        }
        if self.mirrors_grpc && engine == EngineKind::Traefik {
            let message = "Traefik would hold up a gRPC stream in order to mirror it, so no call is mirrored";
            fitted.to_mut().unresolved.push(Problem::new("UnsupportedProtocol", message));
        }
        for (position, rule) in self.rules.iter().enumerate() {
            let place = || rule.title(position);
            if let Err(problem) = engine.check(rule) {
                fitted.to_mut().fault.get_or_insert(format!("{} {problem}", place()));
            }
            if let Some(feature) = engine.lacks(rule) {
                let (fitted, why) = (fitted.to_mut(), format!("{} uses {feature}, which {engine} cannot do", place()));
                let refusal = match engine {
                    EngineKind::Apisix => rule.refusing(),
                    EngineKind::Traefik => rule.refusing_by(|tests| *tests = Tests::default()),
                };
                match refusal.matches.is_empty() && !rule.matches.is_empty() {
                    true => fitted.unresolved.push(Problem::new("UnsupportedValue", format!("{why}, and is left out"))),
                    false => fitted.refused.push(why),
                }
                Arc::make_mut(&mut fitted.rules)[position] = refusal;
            }
        }
        fitted
    }
}

/// Resolves one route's references, and collects its problems.
pub struct Translator<'a> {
    pub(super) view: &'a View<'a>,
    pub(super) kind: Kind,
    pub(super) key: &'a Key,
    pub court: Court<'a>,
    translation: Translation,
}

/// The parts that the rules of HTTPRoutes and GRPCRoutes share.
pub struct Parts<'a> {
    pub position: usize,
    /// Or a match type that is not known.
    pub matches: Result<Box<[Match]>, Box<str>>,
    pub filters: &'a [Filter],
    pub backend_refs: &'a [BackendRef],
    /// The rule's other settings; or one that is not supported.
    pub rest: Result<Filters, String>,
}

impl<'a> Translator<'a> {
    pub fn new(view: &'a View<'a>, kind: Kind, key: &'a Key) -> Self {
        Self { view, kind, key, court: Court::new(view), translation: Translation::default() }
    }

    pub fn finish(mut self, rules: Vec<Rule>) -> Translation {
        let (view, kind, namespace) = (self.view, self.kind, self.key.namespace());
        let is_permitted = |service: &Key| backend::permit(view, kind, namespace, service).is_ok();
        for external in rules.iter().flat_map(|rule| External::of(view, rule, is_permitted)) {
            external.unlisted(view).into_iter().for_each(|problem| self.note_unresolved(problem));
            external.unverifiable(view).into_iter().for_each(|problem| self.note_unverifiable(problem));
        }
        let timed = rules.iter().filter(|rule| rule.filters().timeout_ms.is_some_and(|ms| ms > 0));
        let mut timed = timed.flat_map(Rule::backends).filter_map(|backend| backend.target.as_ref());
        let is_h2c = |target: &&ServicePort| {
            is_permitted(&target.service)
                && backend::find(view, target).is_ok_and(|found| found.protocol().0 == Protocol::H2c)
        };
        self.translation.timed_h2c = timed.find(is_h2c).map(|target| target.service.clone());
        self.translation.mirrors_grpc =
            kind == GrpcRoute::KIND && rules.iter().any(|rule| !rule.filters().mirrors.is_empty());
        Translation { rules: rules.into(), rulings: self.court.rulings, ..self.translation }
    }

    pub fn note_unresolved(&mut self, problem: Problem) {
        if !self.translation.unresolved.contains(&problem) {
            self.translation.unresolved.push(problem);
        }
    }

    fn note_unverifiable(&mut self, problem: Problem) {
        if !self.translation.unverifiable.contains(&problem) {
            self.translation.unverifiable.push(problem);
        }
    }

    /// Why the rules cannot be served at all. The first reason counts.
    pub fn note_fault(&mut self, why: String) {
        self.translation.fault.get_or_insert(why);
    }

    /// Closes every rule if the route has an Ingress's annotation that would keep somebody out.
    pub fn heed(&mut self, annotations: &Unhonoured<'_>, rules: &mut [Rule]) {
        let Some(name) = annotations.protection else { return };
        self.translation.refused = vec![format!("The annotation {name} is not honoured on a route"); rules.len()];
        rules.iter_mut().for_each(|rule| *rule = rule.closed());
    }

    /// A rule that refuses its requests, because it uses `feature`.
    pub(super) fn refuse(&mut self, position: usize, matches: Box<[Match]>, feature: &str) -> Rule {
        self.translation.refused.push(format!("spec.rules[{position}] uses {feature}, which is not supported"));
        Rule::new(matches, Action::Refuse)
    }

    pub(super) fn rule(&mut self, parts: Parts<'_>) -> Rule {
        let Parts { position, matches, filters, backend_refs, rest } = parts;
        let matches = matches.unwrap_or_else(|unknown| {
            self.note_fault(format!("spec.rules[{position}] has the unknown match type {unknown:?}"));
            Box::default()
        });
        // Every reference is resolved, even after a refusal, so that the status lists all that are wrong.
        let backends: Vec<_> = backend_refs.iter().map(|reference| self.backend(reference, false)).collect();
        let filtered = rest.and_then(|rest| self.filters(filters, &matches, rest));
        match filtered.and_then(|filtered| Ok((filtered, backends.into_iter().collect::<Result<_, _>>()?))) {
            Ok(((filters, redirect), backends)) => {
                let action = redirect.map_or(Action::Forward(backends), |redirect| Action::Redirect(redirect.into()));
                Rule { filters: (filters != *Filters::NONE).then(|| filters.into()), ..Rule::new(matches, action) }
            }
            Err(feature) => self.refuse(position, matches, &feature),
        }
    }

    /// Fails with a filter that a backend cannot have.
    pub(super) fn backend(&mut self, reference: &BackendRef, udp: bool) -> Result<Backend, String> {
        let target = self.service_port(&reference.target, udp);
        if let Some(other) = reference.filters.iter().find(|filter| !filter.r#type.ends_with("HeaderModifier")) {
            return Err(format!("the filter {} on a backend", other.r#type));
        }
        let (filters, _) = self.filters(&reference.filters, &[], Filters::default())?;
        let tuning = self.tuning(target.as_ref());
        let filters = (filters != *Filters::NONE).then(|| filters.into());
        Ok(Backend { filters, ..Backend::new(reference.weight.unwrap_or(1), target, tuning) })
    }

    /// That of the BackendTrafficPolicy for a Service port that this route may use.
    pub fn tuning(&mut self, target: Option<&ServicePort>) -> Tuning {
        let is_permitted = |target: &&ServicePort| {
            backend::permit(self.view, self.kind, self.key.namespace(), &target.service).is_ok()
        };
        target.filter(is_permitted).map(|target| self.court.tuning(target)).unwrap_or_default()
    }

    /// For the statuses of the route and the policies. What these ask is looked up whenever a proxy is configured.
    pub(super) fn weigh_backend_tls(&mut self, rules: &[Rule]) {
        for target in rules.iter().flat_map(Rule::targets) {
            if backend::permit(self.view, self.kind, self.key.namespace(), &target.service).is_err() {
                continue;
            }
            let problem = |why| {
                let message =
                    format!("The BackendTLSPolicy of Service {} {why}, so it gets no traffic", target.service);
                Problem::new("UnsupportedProtocol", message)
            };
            match self.court.trust(target) {
                Trust::Unasked => {}
                Trust::Verified(_) => self.note_unverifiable(problem("needs a proxy that verifies backends")),
                Trust::Impossible => self.note_unresolved(problem("cannot be used, as its status says")),
            }
        }
    }

    /// It is given even if it is missing or forbidden: both are looked at again whenever a proxy is configured.
    pub(super) fn service_port(&mut self, reference: &ObjectRef, udp: bool) -> Option<ServicePort> {
        let ObjectRef { name, group, kind, .. } = reference;
        let problem = match reference.port {
            _ if !reference.is(Service::KIND) => {
                let kind = kind.as_deref().unwrap_or(Service::KIND.name());
                Problem::new(
                    "InvalidKind",
                    format!("Backend {name} is a {kind} of group {group:?}; only Services are supported"),
                )
            }
            None => Problem::new("BackendNotFound", format!("Backend {name} has no port")),
            Some(port) => return Some(self.checked(ServicePort::new(reference.key(self.key.namespace()), port, udp))),
        };
        self.note_unresolved(problem);
        None
    }

    pub fn checked(&mut self, target: ServicePort) -> ServicePort {
        let permitted = backend::permit(self.view, self.kind, self.key.namespace(), &target.service);
        match permitted.and_then(|()| Ok(backend::find(self.view, &target)?.protocol().0)) {
            Ok(Protocol::H2c) if [HttpRoute::KIND, Ingress::KIND].contains(&self.kind) => {
                self.translation.h2c = Some(target.service.clone())
            }
            Ok(_) => {}
            Err(problem) => self.note_unresolved(problem),
        }
        target
    }
}
