//! Resolves a data plane to the instances to push to.

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::json;
use troupe_actors::{Derived, Index, Key, Needs, Object, Plan, Reconciler, Resource, View};

use super::address::{Addresses, is_address, service_key};
use super::in_use::DataPlaneInUse;
use super::kind::{DataPlaneKind, admin_url};
use super::spec::DataPlane;
use super::{reference, settings};
use crate::api::apisix::gateway_proxy::GatewayProxy;
use crate::api::core::{EndpointConditions, Secret, Service};
use crate::api::{Problem, Reason};
use crate::config::{GatewaySettings, Section};
use crate::gateway::engine::{AdminEndpoint, Engine};
use crate::gateway::ir::{Certificate, Globals, PortMap, ProxySettings, ServicePort};
use crate::gateway::resolve::{backend, grant};

/// What delivery needs in order to program a data plane. It is published under the key of each one that is served.
#[derive(Clone, PartialEq)]
pub struct DataPlaneTarget {
    pub engine: &'static dyn Engine,
    /// The admin endpoint of each proxy instance, by URL.
    pub instances: BTreeMap<String, AdminEndpoint>,
    /// For an engine whose proxies subscribe, and so are no `instances`: the tokens that admit them.
    pub tokens: Vec<String>,
    /// The first mistake in the spec. One bad address or URL leaves the other instances served.
    pub problem: Option<Problem>,
    pub port_map: PortMap,
    pub settings: ProxySettings,
    pub globals: Globals,
    /// The certificate for clients whose server name matches no listener. Only a managed proxy has one.
    pub default_certificate: Option<Arc<Certificate>>,
    /// The object that names the proxy, or `None` if troupe runs the proxy.
    pub external: Option<ExternalProxy>,
}

/// The object that names an external proxy. If two objects reach the same proxy, only the older one programs it.
#[derive(Clone, PartialEq)]
pub struct ExternalProxy {
    pub title: String,
    pub created: Timestamp,
    /// A hash of the object's admin URLs and Service, which shows when it is pointed at another proxy.
    pub digest: String,
}

impl Derived for DataPlaneTarget {}

impl DataPlaneTarget {
    /// Indexes the data planes whose proxies subscribe over xDS, under one term.
    const SUBSCRIBING: Index<Self> =
        Index::new("xds", |target| Vec::from_iter(target.engine.xds().map(|_| Key::global("xds"))));

    /// Declares what [`any_subscribes`](Self::any_subscribes) reads.
    pub fn needs(needs: &mut Needs<'_>) {
        needs.read::<Self>().index(&Self::SUBSCRIBING);
    }

    pub fn any_subscribes(view: &View<'_>) -> bool {
        view.count(&Self::SUBSCRIBING, &Key::global("xds")) > 0
    }

    pub fn all(view: &View<'_>) -> BTreeMap<Key, Self> {
        view.all::<Self>().into_iter().map(|(key, target)| (key.clone(), target.clone())).collect()
    }
}

/// The reconciler that publishes the target and the addresses of each external data plane of kind `P`.
pub struct DataPlaneTargets<P>(pub PhantomData<P>);

impl<P: DataPlaneKind> DataPlaneTargets<P> {
    /// Finds data planes that name the same proxy. They conflict, because a push replaces all of troupe's configuration
    /// there.
    pub const BY_PROXY: Index<Object<P>> = Index::new("proxy", |data_plane| data_plane.proxies(&data_plane.key));

    fn is_served(view: &View<'_>, key: &Key) -> bool {
        P::IS_ALWAYS_OURS || DataPlaneInUse::is_in_use(view, &P::data_plane(key))
    }

    /// The creation time and title of the oldest served object of this kind that names `proxy`.
    fn oldest_for_proxy(view: &View<'_>, proxy: &Key) -> Option<(Timestamp, String)> {
        let served = view.find(&Self::BY_PROXY, proxy).filter(|(key, _)| Self::is_served(view, key));
        served.map(|(key, data_plane)| (data_plane.meta.created, format!("{} {key}", P::KIND))).min()
    }
}

impl<P: DataPlaneKind> Reconciler for DataPlaneTargets<P> {
    type Object = P;
    const NAME: &str = P::NAME;

    fn needs(&self, needs: &mut Needs<'_>) {
        reference::needs(needs);
        DataPlaneInUse::needs(needs);
        needs.index(&DataPlaneTargets::<DataPlane>::BY_PROXY).index(&DataPlaneTargets::<GatewayProxy>::BY_PROXY);
        backend::needs_services(needs);
        backend::needs_endpoints(needs.watch::<Secret>().publish::<DataPlaneTarget>().publish::<Addresses>());
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        let Some(data_plane) = view.get::<P>(key) else { return plan };
        if !Self::is_served(view, key) || data_plane.managed().is_some() {
            return plan;
        }
        let (listed, service) = data_plane.addresses();
        let mut problem = listed.iter().find(|address| !is_address(address)).map(|address| {
            Problem::new(
                Reason::InvalidAddress,
                format!("{address:?} is neither an IP address nor a lower-case hostname"),
            )
        });
        let publish_service = service.map(|name| service_key(name, key.namespace()));
        let grant_problem = publish_service
            .and_then(|service| grant::check(view, (P::KIND, key.namespace()), (Service::KIND, &service)).err());
        let (service, port_map) = match &grant_problem {
            None => (service, data_plane.port_map(key, view)),
            Some(_) => (None, data_plane.declared_ports()),
        };
        problem = problem.or(grant_problem);
        let (engine, spec) = (data_plane.engine().engine(), data_plane.proxy_settings());
        let invalid =
            spec.validation_error().map(|why| Problem::new(Reason::InvalidSpec, format!("spec.external.{why}")));
        problem = problem.or(invalid);
        let (instances, tokens) = match engine.xds() {
            Some(_) => (Ok(BTreeMap::new()), data_plane.tokens(key, view)),
            None => (instances(data_plane, view, &mut problem), Vec::new()),
        };
        let instances = instances.unwrap_or_else(|fatal| {
            problem = Some(fatal);
            BTreeMap::new()
        });
        let digest =
            format!("{:016x}", xxhash_rust::xxh3::xxh3_64(json!(data_plane.proxies(key)).to_string().as_bytes()));
        let target = DataPlaneTarget {
            engine,
            instances,
            tokens,
            settings: if engine.capabilities().proxy_settings {
                settings::translate(&spec)
            } else {
                Default::default()
            },
            problem,
            port_map,
            globals: data_plane.globals(),
            default_certificate: None,
            external: Some(ExternalProxy {
                title: format!("{} {key}", P::KIND),
                created: data_plane.meta.created,
                digest,
            }),
        };
        let addresses = Addresses { listed: listed.iter().cloned().collect(), service: service.map(String::from) };
        plan.publish(P::data_plane(key), target).publish(P::data_plane(key), addresses);
        plan
    }
}

/// The admin endpoints of a data plane's instances. An invalid URL is skipped and reported in `problem`. An error means
/// that no instance can be used.
fn instances<P: DataPlaneKind>(
    data_plane: &Object<P>,
    view: &View<'_>,
    problem: &mut Option<Problem>,
) -> Result<BTreeMap<String, AdminEndpoint>, Problem> {
    for proxy in data_plane.proxies(&data_plane.key) {
        let oldest_of_each_kind = [
            DataPlaneTargets::<DataPlane>::oldest_for_proxy(view, &proxy),
            DataPlaneTargets::<GatewayProxy>::oldest_for_proxy(view, &proxy),
        ];
        if let Some((_, oldest)) = oldest_of_each_kind.into_iter().flatten().min()
            && oldest != format!("{} {}", P::KIND, data_plane.key)
        {
            return Err(Problem::new(Reason::Conflicted, format!("{proxy} is already programmed by {oldest}")));
        }
    }

    let (admin_api, mut urls) = (data_plane.admin_api(), Vec::new());
    for (position, url) in admin_api.urls.iter().enumerate() {
        // The message leaves the URL out, because it may contain a password.
        let invalid = |why| Problem::new(Reason::InvalidEndpoint, format!("{}[{position}] {why}", admin_api.field));
        match admin_url(url) {
            Ok(url) => urls.push(url),
            Err(why) => _ = problem.get_or_insert(invalid(why)),
        }
    }
    if let Some((name, port)) = admin_api.service {
        let target = ServicePort::new(data_plane.key.sibling(name), port, false);
        let found = backend::find(view, &target)?;
        let pods = match admin_api.shares_storage {
            true => found.endpoints(view, EndpointConditions::is_ready).into_iter().take(1).collect(),
            // Unready pods are included, because a new pod may become ready only once it is configured.
            false => found.endpoints(view, |conditions| !conditions.is_terminating()),
        };
        urls.extend(pods.iter().map(|address| format!("http://{address}")));
    }

    let credentials = data_plane.credentials(&data_plane.key, view)?;
    let controller = GatewaySettings::of(view).controller_name.shared();
    let endpoint = |url| AdminEndpoint {
        url,
        credentials: credentials.clone(),
        verifies_tls: admin_api.verify_tls,
        pin: None,
        controller: controller.clone(),
    };
    Ok(urls.into_iter().map(|url| (url.clone(), endpoint(url))).collect())
}
