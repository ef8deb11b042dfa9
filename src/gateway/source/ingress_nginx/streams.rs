//! The ports in a controller's TCP and UDP ConfigMaps.

use troupe_actors::{Key, Meta, Resource, View};

use super::class::SEMANTICS;
use super::config_map::namespaced;
use crate::api::core::ConfigMap;
use crate::api::document::Strings;
use crate::api::{Problem, Reason};
use crate::config::IngressNginx;
use crate::gateway::ir::{
    Action, Backend, Binding, Filters, InlineSettings, Processing, Route, RouteProtocol, Rule, RuleHosts, Semantics,
    ServicePort, Socket, Transport, WEB_PORTS,
};
use crate::gateway::resolve::backend;
use crate::gateway::resolve::data_plane::DataPlaneRef;

/// An entry that cannot be served is left out, and noted in `problems`.
pub fn route(
    view: &View<'_>,
    flags: &IngressNginx,
    data_plane: &DataPlaneRef,
    [tcp, udp]: [&Strings; 2],
    problems: &mut Vec<Problem>,
) -> Route {
    let entries = [(Transport::Tcp, tcp), (Transport::Udp, udp)].into_iter();
    let entries = entries.flat_map(|(transport, all)| all.iter().map(move |entry| (transport, entry)));
    let rules = entries.filter_map(|(transport, (port, text))| {
        let closed = |why| {
            Problem::new(
                Reason::PortUnavailable,
                format!("{} port {port} stays closed: {why}", format!("{transport:?}").to_uppercase()),
            )
        };
        rule(view, data_plane, (port, transport), text).map_err(|why| problems.push(closed(why))).ok()
    });
    let rules: Vec<_> = rules.collect();
    // Whoever may edit these ConfigMaps could always reach any Service.
    let granted = rules.iter().flat_map(Rule::targets).map(|target| target.service.clone()).collect();
    let name = flags.tcp_services_config_map.as_ref().or(flags.udp_services_config_map.as_ref());
    let key = name.map_or(Key::global(""), |name| name.key());
    let semantics = Semantics { protocol: RouteProtocol::Stream, ..SEMANTICS };
    let route = Route::new(data_plane.key.clone(), (ConfigMap::KIND, &key), &Meta::default(), semantics, rules.into());
    Route { inline: Some(InlineSettings { granted, ..InlineSettings::default() }.into()), ..route }
}

pub fn socket(binding: &Binding) -> (Socket, Transport) {
    ((binding.port, binding.transport == Transport::Udp), binding.transport)
}

fn rule(
    view: &View<'_>,
    data_plane: &DataPlaneRef,
    (port, transport): (&str, Transport),
    text: &str,
) -> Result<Rule, String> {
    let (port, udp) =
        (port.parse().ok().filter(|port| *port > 0).ok_or("that is no port's number")?, transport == Transport::Udp);
    if data_plane.reserves_port(port) || !udp && WEB_PORTS.iter().any(|(web, _)| *web == port) {
        return Err("the proxy needs it for itself".into());
    }
    let mut fields = text.trim().split(':');
    let (service, name) =
        fields.next().and_then(namespaced).zip(fields.next()).ok_or("its value must be NAMESPACE/SERVICE:PORT")?;
    let number = name.parse().or_else(|_| backend::named_port(view, &service, name)).map_err(|it| it.message)?;
    let target = ServicePort::new(service, number, udp);
    backend::find(view, &target).map_err(|problem| problem.message)?;

    let proxy_protocol =
        [(); 2].map(|()| !udp && fields.next().is_some_and(|field| field.eq_ignore_ascii_case("PROXY")));
    let processing =
        proxy_protocol.contains(&true).then(|| Processing { proxy_protocol, ..Processing::default() }.into());
    if processing.is_some() && !data_plane.capabilities().processing {
        return Err(format!("{} cannot speak the PROXY protocol on one port", data_plane.engine));
    }
    let hosts = RuleHosts {
        name: format!("{transport:?}-{port}").into(),
        bindings: [Binding { hostname: None, port, transport }].into(),
    };
    Ok(Rule {
        filters: Filters { processing, ..Filters::default() }.boxed(),
        hosts: Some(hosts.into()),
        ..Rule::new(Box::default(), Action::Forward([Backend::new(1, Some(target), Default::default())].into()))
    })
}
