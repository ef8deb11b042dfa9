//! Translates an ApisixRoute's HTTP rules and stream rules.

use troupe_actors::{Index, Key, Object};

use super::context::RuleBuilder;
use super::{matching, plugins};
use crate::api::apisix::route::{ApisixRoute, HttpRule, StreamRule};
use crate::api::{Problem, Reason, non_empty};
use crate::gateway::ir::{Action, Binding, Filters, Rule, RuleHosts, Transport};
use crate::gateway::resolve::upstream_settings;
use crate::gateway::source::apisix::kind::{TranslationContext, data_plane_of_class};

/// Indexes ApisixRoutes by the protocol, port and host of their stream rules, so that conflicts can be found.
pub const BY_SOCKET: Index<Object<ApisixRoute>> =
    Index::new("socket", |route| route.spec.stream.iter().flatten().map(socket).collect());

fn socket(rule: &StreamRule) -> Key {
    let host = non_empty(&rule.r#match.host).unwrap_or_default().to_ascii_lowercase();
    Key::global(&format!("{} {} {host}", rule.protocol, rule.r#match.ingress_port))
}

impl RuleBuilder<'_> {
    pub fn http(&mut self, source: &HttpRule) -> Rule {
        let takes_extensions = self.context.data_plane.capabilities().extensions;
        let (hosts, matches, problem) = matching::translate(source.r#match.as_ref(), takes_extensions);
        let timeouts = source.timeout.as_ref().map(upstream_settings::timeouts).transpose();
        problem.iter().chain(timeouts.as_ref().err()).for_each(|why| self.note_invalid(&source.name, why));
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
        let servable =
            self.context.require_extensions("Stream rules").and_then(|()| self.check_socket(source, earlier));
        if let Err(problem) = servable {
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
        let filters = plugins::resolve_enabled(&source.plugins, self.context)
            .map(|plugins| Filters { plugins, ..Filters::default() });
        Some(self.with_filters(rule, filters))
    }

    /// Checks that a stream rule has a port, and that no earlier rule or older ApisixRoute has the same port and host.
    fn check_socket(&self, source: &StreamRule, earlier: &[StreamRule]) -> Result<(), Problem> {
        let TranslationContext { key, meta, data_plane, view } = *self.context;
        let term = socket(source);
        let takes_precedence = |(other_key, other): (&Key, &Object<ApisixRoute>)| {
            let shares_data_plane = || {
                let other_data_plane = data_plane_of_class(&other.spec.ingress_class_name, view);
                matches!(other_data_plane, Some(Ok(found)) if found.key == data_plane.key)
            };
            // Conflicts between namespaces are left to delivery, which decides ownership for the whole data plane.
            other_key != key
                && other_key.namespace() == key.namespace()
                && (other.meta.created, other_key) < (meta.created, key)
                && shares_data_plane()
        };
        let problem = |reason, why: &str| Err(Problem::new(reason, format!("Rule {} {why}", source.name)));
        if source.r#match.ingress_port == 0 {
            problem(Reason::InvalidSpec, "has no port, and would take the connections of all")
        } else if earlier.iter().any(|rule| socket(rule) == term) || view.find(&BY_SOCKET, &term).any(takes_precedence)
        {
            problem(Reason::Conflicted, "is not served, as an older rule has its port and host")
        } else {
            Ok(())
        }
    }

    /// Adds `filters` to the rule. If they could not be resolved, the rule fails closed, because a missing plugin may
    /// be access control.
    fn with_filters(&mut self, rule: Rule, filters: Result<Filters, Problem>) -> Rule {
        match filters {
            Ok(filters) => Rule { filters: filters.boxed(), ..rule },
            Err(Problem { reason, message }) => {
                let name = rule.hosts.as_ref().map_or("", |hosts| &hosts.name);
                self.translator
                    .note_unresolved(Problem::new(reason, format!("{message}, so rule {name} refuses its traffic")));
                rule.fail_closed()
            }
        }
    }
}
