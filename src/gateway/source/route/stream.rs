//! Translates a TCPRoute, UDPRoute or TLSRoute to the IR.

use super::kind::Translate;
use crate::api::annotations::Annotated;
use crate::api::http_route::RouteSpec;
use crate::api::stream_route::{StreamRule, TcpRoute, TlsRoute, UdpRoute};
use crate::gateway::ir::{Action, Filters, RouteProtocol, Rule};
use crate::gateway::source::translator::RouteTranslator;

/// Merges all the rules into one. Older API versions allow several, but they have no matches to choose between them.
fn translate(rules: &[StreamRule], translator: &mut RouteTranslator<'_>, udp: bool) -> Vec<Rule> {
    let references = rules.iter().flat_map(|rule| &rule.backend_refs);
    let backends: Vec<_> = references.map(|reference| translator.backend(reference, udp)).collect();
    let unknown_field = rules.iter().find_map(|rule| rule.other.names().next()).map(str::to_owned);
    let plugins = translator.policies.stream_plugins(translator.kind, translator.key).map_err(|problem| {
        translator.note_unresolved(problem);
        "an L4RoutePolicy that cannot be resolved".to_owned()
    });
    let backends: Result<_, String> = backends.into_iter().collect();
    let rule = match (unknown_field, backends, plugins) {
        (None, Ok(backends), Ok(plugins)) => {
            let filters = (!plugins.is_empty()).then(|| Filters { plugins, ..Filters::default() }.into());
            Rule { filters, ..Rule::new(Box::default(), Action::Forward(backends)) }
        }
        (Some(feature), _, _) | (_, Err(feature), _) | (_, _, Err(feature)) => {
            translator.unsupported_rule(0, Box::default(), &feature)
        }
    };
    vec![rule]
}

macro_rules! translate {
    ($kind:ident, $name:literal, udp: $udp:literal) => {
        impl Translate for $kind {
            const NAME: &str = $name;
            const PROTOCOL: RouteProtocol = RouteProtocol::Stream;
            type Rule = StreamRule;

            fn spec(&self) -> &RouteSpec<StreamRule> {
                &self.spec
            }

            fn metadata(&self) -> &Annotated {
                &self.metadata
            }

            fn translate(rules: &[StreamRule], translator: &mut RouteTranslator<'_>) -> Vec<Rule> {
                translate(rules, translator, $udp)
            }
        }
    };
}

translate!(TcpRoute, "tcproute", udp: false);
translate!(UdpRoute, "udproute", udp: true);
translate!(TlsRoute, "tlsroute", udp: false);
