//! Traces the resources that Envoy has rejected to the objects that they were translated from.

use super::{cluster, listener, route, secret};
use crate::gateway::engine::translation::Rejected;
use crate::gateway::engine::xds::{Rejections, Traced};
use crate::gateway::ir::{Config, ProxyFeatures, ServicePort};

pub fn trace(config: &Config, Rejections { routes, clusters, secrets, listeners }: &Rejections) -> Traced {
    let (mut rejected, mut backends) = (Rejected::new(), Rejected::new());
    let of_backend = |target: &ServicePort| {
        let name = cluster::name_of(target);
        let is_its_cluster =
            |other: &str| other.strip_prefix(&name).is_some_and(|it| it.is_empty() || it.starts_with('/'));
        let (_, why) = clusters.iter().find(|(other, _)| is_its_cluster(other))?;
        Some(format!("Envoy has rejected the settings for Service {}, whose requests fail: {why}", target.service))
    };
    for effective in config.routes.iter().take_while(|_| !routes.is_empty() || !clusters.is_empty()) {
        let own = routes.get(&route::name(&effective.route)).map(|why| format!("Envoy has rejected it: {why}"));
        rejected.extend(own.map(|problem| (effective.id.clone(), problem)));
        let problem = effective.upstreams.iter().find_map(|(target, _)| of_backend(target));
        backends.extend(problem.map(|problem| (effective.id.clone(), problem)));
    }
    let certificates = config.frontends.iter().flat_map(|frontend| &frontend.certificates);
    for server in certificates.take_while(|_| !secrets.is_empty()) {
        let problem = |why| format!("Envoy has rejected the certificate in Secret {}: {why}", server.secret);
        rejected.extend(secrets.get(&secret::name_of(&server.secret)).map(|why| (server.id.clone(), problem(why))));
    }
    let ports = listeners.iter().filter_map(|(name, why)| Some((listener::socket_of(name)?, why.clone())));
    Traced {
        rejected,
        backends,
        features: ProxyFeatures { unavailable_ports: ports.collect(), ..ProxyFeatures::default() },
    }
}
