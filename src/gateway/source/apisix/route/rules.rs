//! An ApisixRoute's HTTP rules and stream rules.

use troupe_actors::{Index, Key, Object};

use super::context::Rules;
use super::{matching, plugins};
use crate::api::apisix::route::{ApisixRoute, HttpRule, StreamRule};
use crate::api::{Problem, Reason, non_empty};
use crate::gateway::ir::{Action, Binding, Filters, Rule, RuleHosts, Transport};
use crate::gateway::resolve::upstream_settings;
use crate::gateway::source::apisix::kind::{TranslationContext, data_plane_of_class};

pub const BY_SOCKET: Index<Object<ApisixRoute>> =
    Index::new("socket", |route| route.spec.stream.iter().flatten().map(socket).collect());

fn socket(rule: &StreamRule) -> Key {
    let host = non_empty(&rule.r#match.host).unwrap_or_default().to_ascii_lowercase();
    Key::global(&format!("{} {} {host}", rule.protocol, rule.r#match.ingress_port))
}

impl Rules<'_> {
    pub fn http(&mut self, source: &HttpRule) -> Rule {
        let takes_extensions = self.context.data_plane.capabilities().extensions;
        let (hosts, matches, problem) = matching::translate(source.r#match.as_ref(), takes_extensions);
        let timeouts = source.timeout.as_ref().map(upstream_settings::timeouts).transpose();
        problem.iter().chain(timeouts.as_ref().err()).for_each(|why| self.invalid(&source.name, why));
        let mut filters = Filters { websocket: source.websocket, ..Filters::default() };
        match timeouts.unwrap_or_default() {
            Some(timeouts) if !takes_extensions => filters.timeout_ms = Some((timeouts.read * 1e3).ceil() as u64),
            timeouts => filters.timeouts = timeouts,
        }
        let rule = Rule {
            hosts: Some(RuleHosts::web(&source.name, &hosts.iter().map(String::as_str).collect::<Vec<_>>())),
            priority: Some(source.priority.unwrap_or(0)),
            ..Rule::new(matches, Action::Forward(self.backends(source)))
        };
        self.with_filters(rule, plugins::add_to(filters, source, self.context))
    }

    pub fn stream(&mut self, source: &StreamRule, earlier: &[StreamRule]) -> Option<Rule> {
        if let Err(problem) = self.context.require_extensions("Stream rules").and_then(|()| self.claim(source, earlier))
        {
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
            hosts: Some(RuleHosts { name: source.name.as_str().into(), bindings }.into()),
            ..Rule::new(Box::default(), Action::Forward([backend].into()))
        };
        let filters =
            plugins::listed(&source.plugins, self.context).map(|plugins| Filters { plugins, ..Filters::default() });
        Some(self.with_filters(rule, filters))
    }

    fn claim(&self, source: &StreamRule, earlier: &[StreamRule]) -> Result<(), Problem> {
        let (TranslationContext { key, meta, data_plane, view }, term) = (*self.context, socket(source));
        let is_senior = |(theirs, route): (&Key, &Object<ApisixRoute>)| {
            let is_beside = || matches!(data_plane_of_class(&route.spec.ingress_class_name, view), Some(Ok(its)) if its.key == data_plane.key);
            // Between namespaces, the data plane's owners decide.
            theirs != key
                && theirs.namespace() == key.namespace()
                && (route.meta.created, theirs) < (meta.created, key)
                && is_beside()
        };
        let problem = |reason, why: &str| Err(Problem::new(reason, format!("Rule {} {why}", source.name)));
        if source.r#match.ingress_port == 0 {
            problem(Reason::InvalidSpec, "has no port, and would take the connections of all")
        } else if earlier.iter().any(|rule| socket(rule) == term) || view.find(&BY_SOCKET, &term).any(is_senior) {
            problem(Reason::Conflicted, "is not served, as an older rule has its port and host")
        } else {
            Ok(())
        }
    }

    /// A rule is never served without its plugins.
    fn with_filters(&mut self, rule: Rule, filters: Result<Filters, Problem>) -> Rule {
        match filters {
            Ok(filters) => Rule { filters: filters.boxed(), ..rule },
            Err(Problem { reason, message }) => {
                let name = rule.hosts.as_ref().map_or("", |scope| &scope.name);
                self.translator
                    .note_unresolved(Problem::new(reason, format!("{message}, so rule {name} refuses its traffic")));
                // The plugins that cannot be had may be protections.
                rule.fail_closed()
            }
        }
    }
}
