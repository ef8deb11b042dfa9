//! ApisixRoute, translated to the routing model.

mod backends;
mod matching;
mod plugins;

use std::collections::BTreeSet;

use troupe_actors::{Index, Key, Needs, Object, Resource, View};

use super::{Native, Subject, Translated, plane_of_class};
use crate::api::apisix::route::{ApisixRoute, HttpRule, StreamRule};
use crate::api::apisix::upstream::ApisixUpstream;
use crate::api::non_empty;
use crate::gateway::data_plane::PlaneRef;
use crate::gateway::engine::EngineKind;
use crate::gateway::model::{Action, Binding, Filters, Plugins, Route, Rule, Scope, Transport};
use crate::gateway::route::Translator;
use crate::gateway::{Problem, tuning};

const BY_SOCKET: Index<Object<ApisixRoute>> =
    Index::new("socket", |route| route.spec.stream.iter().flatten().map(socket).collect());

fn socket(rule: &StreamRule) -> Key {
    let host = non_empty(&rule.r#match.host).unwrap_or_default().to_ascii_lowercase();
    Key::global(&format!("{} {} {host}", rule.protocol, rule.r#match.ingress_port))
}

impl Native for ApisixRoute {
    const NAME: &str = "apisixroute";

    fn needs(needs: &mut Needs<'_>) {
        needs.watch::<ApisixUpstream>().watch::<Self>().index(&BY_SOCKET);
    }

    fn plane(&self, _: &Key, view: &View<'_>) -> Option<Result<PlaneRef, Problem>> {
        plane_of_class(&self.spec.ingress_class_name, view)
    }

    fn translate(&self, subject @ Subject { key, meta, plane, view }: &Subject<'_>) -> Translated {
        let mut rules = Rules { subject, translator: Translator::new(view, Self::KIND, key) };
        let (http, stream) =
            (self.spec.http.as_deref().unwrap_or_default(), self.spec.stream.as_deref().unwrap_or_default());
        let mut names = BTreeSet::new();
        let all = http.iter().map(|rule| &rule.name).chain(stream.iter().map(|rule| &rule.name));
        all.filter(|name| !names.insert(*name)).for_each(|name| rules.fault(name, "is not the only one of its name"));

        let mut all: Vec<_> = http.iter().map(|rule| rules.http(rule)).collect();
        all.extend(stream.iter().enumerate().filter_map(|(position, rule)| rules.stream(rule, &stream[..position])));
        let translation = rules.translator.finish(all);
        let fitted = translation.fitted_to(plane.engine);

        let refused = fitted.refusal().map(|refused| Problem::new("UnsupportedValue", refused));
        let route =
            Route::new(plane.key.clone(), Self::KIND, key, meta, Scope::union(&fitted.rules), fitted.rules.clone());
        Translated {
            route: Some(Route { fault: fitted.fault.clone(), labels: self.metadata.labels.clone(), ..route }),
            problems: fitted.unresolved_on(view, plane).into_iter().chain(refused).collect(),
            ..Translated::default()
        }
    }
}

/// Translates the rules of one object.
struct Rules<'a> {
    subject: &'a Subject<'a>,
    translator: Translator<'a>,
}

impl Rules<'_> {
    /// The last good version of the whole object stays.
    fn fault(&mut self, rule: &str, why: &str) {
        self.translator.note_fault(format!("Rule {rule} {why}"));
    }

    fn http(&mut self, source: &HttpRule) -> Rule {
        let engine = self.subject.plane.engine;
        let (hosts, matches, problem) = matching::translate(source.r#match.as_ref(), engine);
        let timeouts = source.timeout.as_ref().map(tuning::timeouts).transpose();
        problem.iter().chain(timeouts.as_ref().err()).for_each(|why| self.fault(&source.name, why));
        let mut filters = Filters { websocket: source.websocket, ..Filters::default() };
        match timeouts.unwrap_or_default() {
            Some(timeouts) if engine == EngineKind::Traefik => {
                filters.timeout_ms = Some((timeouts.read * 1e3).ceil() as u64)
            }
            timeouts => filters.timeouts = timeouts,
        }
        let rule = Rule {
            scope: Some(Scope::web(&source.name, &hosts.iter().map(String::as_str).collect::<Vec<_>>())),
            priority: Some(source.priority.unwrap_or(0)),
            ..Rule::new(matches, Action::Forward(self.backends(source)))
        };
        self.complete(rule, filters, plugins::of_requests(source, self.subject))
    }

    fn stream(&mut self, source: &StreamRule, earlier: &[StreamRule]) -> Option<Rule> {
        if let Err(problem) = self.subject.demand_apisix("Stream rules").and_then(|()| self.claim(source, earlier)) {
            self.translator.note_unresolved(problem);
            return None;
        }
        let hostname = non_empty(&source.r#match.host).map(|host| host.to_ascii_lowercase().into());
        let transport = match (source.protocol.as_str(), &hostname) {
            ("UDP", _) => Transport::Udp,
            (_, Some(_)) => Transport::Tls,
            (_, None) => Transport::Tcp,
        };
        let bindings = [Binding { hostname, port: source.r#match.ingress_port, transport }].into();
        let backend = self.stream_backend(source, transport == Transport::Udp);
        let rule = Rule {
            scope: Some(Scope { name: source.name.as_str().into(), bindings }.into()),
            ..Rule::new(Box::default(), Action::Forward([backend].into()))
        };
        Some(self.complete(rule, Filters::default(), plugins::own(&source.plugins, self.subject)))
    }

    fn claim(&self, source: &StreamRule, earlier: &[StreamRule]) -> Result<(), Problem> {
        let (Subject { key, meta, plane, view }, term) = (*self.subject, socket(source));
        let is_senior = |(theirs, route): (&Key, &Object<ApisixRoute>)| {
            let is_beside = || matches!(route.plane(theirs, view), Some(Ok(its)) if its.key == plane.key);
            // Between namespaces, the data plane's owners decide.
            theirs != key
                && theirs.namespace() == key.namespace()
                && (route.meta.created, theirs) < (meta.created, key)
                && is_beside()
        };
        let problem = |reason, why: &str| Err(Problem::new(reason, format!("Rule {} {why}", source.name)));
        if source.r#match.ingress_port == 0 {
            problem("InvalidSpec", "has no port, and would take the connections of all")
        } else if earlier.iter().any(|rule| socket(rule) == term) || view.find(&BY_SOCKET, &term).any(is_senior) {
            problem("Conflicted", "is not served, as an older rule has its port and host")
        } else {
            Ok(())
        }
    }

    /// A rule is never served without its plugins.
    fn complete(&mut self, rule: Rule, filters: Filters, plugins: Result<Plugins, Problem>) -> Rule {
        match plugins.map(|plugins| Filters { plugins, ..filters }) {
            Ok(filters) => Rule { filters: (filters != *Filters::NONE).then(|| filters.into()), ..rule },
            Err(Problem { reason, message }) => {
                let name = rule.scope.as_ref().map_or("", |scope| &scope.name);
                self.translator
                    .note_unresolved(Problem::new(reason, format!("{message}, so rule {name} refuses its traffic")));
                // The plugins that cannot be had may be protections.
                rule.closed()
            }
        }
    }
}
