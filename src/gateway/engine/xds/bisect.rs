//! Finds the routes for which a proxy has rejected a route configuration.
//!
//! The proxy's message names no route. So it is offered halves of the routes, in a listener that binds no port and
//! therefore gets no traffic, until single routes are left.

use std::collections::BTreeMap;

use envoy_types::pb::envoy::config::listener::v3::{FilterChain, Listener};
use envoy_types::pb::envoy::config::route::v3::{Route, RouteConfiguration, VirtualHost};
use envoy_types::pb::envoy::extensions::filters::http::router::v3::Router;
use envoy_types::pb::envoy::extensions::filters::network::http_connection_manager::v3::{
    HttpConnectionManager, http_connection_manager::RouteSpecifier,
};
use prost::Message;

use super::proto::{address, boolean, default, http_filter, network_filter, socket};
use super::snapshot::Resource;

pub const TRIAL_LISTENER: &str = "troupe-trial";

/// The routes that have one name, which is that of the object that they were translated from.
type NamedRoutes = (String, Vec<Route>);

pub struct Bisection {
    /// The groups that have yet to be tried. The last is being tried.
    groups: Vec<Vec<NamedRoutes>>,
    /// Why the proxy rejects each route, by the route's name.
    pub rejected: BTreeMap<String, String>,
}

impl Bisection {
    pub fn of(rejected: &Resource) -> Self {
        let configuration = RouteConfiguration::decode(&*rejected.bytes).unwrap_or_default();
        let mut by_name = BTreeMap::<_, Vec<_>>::new();
        let routes = configuration.virtual_hosts.into_iter().flat_map(|host| host.routes);
        for route in routes.filter(|route| !route.name.is_empty()) {
            by_name.entry(route.name.clone()).or_default().push(route);
        }
        Self { groups: vec![by_name.into_iter().collect()], rejected: BTreeMap::new() }
    }

    pub fn has_ended(&self) -> bool {
        self.groups.is_empty()
    }

    /// The listener to offer next. `None` once the search has ended.
    pub fn trial(&self) -> Option<Resource> {
        let routes = self.groups.last()?.iter().flat_map(|(_, routes)| routes.clone()).collect();
        let host = VirtualHost { name: TRIAL_LISTENER.into(), domains: vec!["*".into()], routes, ..default() };
        let configuration =
            RouteConfiguration { virtual_hosts: vec![host], validate_clusters: boolean(false), ..default() };
        let manager = HttpConnectionManager {
            stat_prefix: TRIAL_LISTENER.into(),
            route_specifier: Some(RouteSpecifier::RouteConfig(configuration)),
            http_filters: vec![http_filter("router", &Router::default())],
            ..default()
        };
        Some(Resource::of(&Listener {
            name: TRIAL_LISTENER.into(),
            address: address(socket("127.0.0.1", 1)),
            bind_to_port: boolean(false),
            filter_chains: vec![FilterChain { filters: vec![network_filter("http", &manager)], ..default() }],
            ..default()
        }))
    }

    /// Takes the proxy's answer to the last trial.
    pub fn answered(&mut self, error: Option<String>) {
        let Some((mut group, error)) = self.groups.pop().zip(error) else { return };
        if group.len() > 1 {
            let half = group.split_off(group.len() / 2);
            self.groups.extend([group, half]);
        } else {
            let reason = error.split_once(&format!("{TRIAL_LISTENER}: ")).map_or(&*error, |(_, reason)| reason);
            self.rejected.extend(group.pop().map(|(name, _)| (name, reason.to_owned())));
        }
    }
}
