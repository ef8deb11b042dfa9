//! TCPRoute, UDPRoute and TLSRoute, translated to the routing model.

use super::kind::Translate;
use crate::api::annotations::Annotated;
use crate::api::http_route::RouteSpec;
use crate::api::stream_route::{StreamRule, TcpRoute, TlsRoute, UdpRoute};
use crate::gateway::ir::{Action, Filters, RouteProtocol, Rule};
use crate::gateway::source::translator::RouteTranslator;

/// Nothing tells a stream's rules apart, so where an older version allows several, they become one.
fn translate(rules: &[StreamRule], translator: &mut RouteTranslator<'_>, udp: bool) -> Vec<Rule> {
    let references = rules.iter().flat_map(|rule| &rule.backend_refs);
    let backends: Vec<_> = references.map(|reference| translator.backend(reference, udp)).collect();
    let unknown = rules.iter().find_map(|rule| rule.other.names().next()).map_or(Ok(()), |name| Err(name.to_owned()));
    let plugins = translator.policies.stream_plugins(translator.kind, translator.key).map_err(|problem| {
        translator.note_unresolved(problem);
        "an L4RoutePolicy that cannot be resolved".to_owned()
    });
    vec![match unknown.and_then(|()| Ok((backends.into_iter().collect::<Result<_, _>>()?, plugins?))) {
        Ok((backends, plugins)) => {
            let filters = (!plugins.is_empty()).then(|| Filters { plugins, ..Filters::default() }.into());
            Rule { filters, ..Rule::new(Box::default(), Action::Forward(backends)) }
        }
        Err(feature) => translator.refuse(0, Box::default(), &feature),
    }]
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
