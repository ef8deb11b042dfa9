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
use super::reference;
use super::spec::DataPlane;
use crate::api::apisix::gateway_proxy::GatewayProxy;
use crate::api::core::{EndpointConditions, Secret, Service};
use crate::api::{Problem, Reason};
use crate::config::{GatewaySettings, Section};
use crate::gateway::engine::{AdminEndpoint, Engine};
use crate::gateway::ir::{Certificate, Globals, PortMap, ServicePort};
use crate::gateway::resolve::{backend, grant};

/// Published under the key of every plane that is served.
#[derive(Clone, PartialEq)]
pub struct DataPlaneTarget {
    pub engine: &'static dyn Engine,
    pub instances: BTreeMap<String, AdminEndpoint>,
    /// The first mistake in the spec. One bad address or URL leaves the other instances served.
    pub problem: Option<Problem>,
    pub port_map: PortMap,
    pub globals: Globals,
    /// For clients that ask for a name which no listener has. Only a proxy that troupe runs has one.
    pub default_certificate: Option<Arc<Certificate>>,
    /// Absent if troupe runs the proxy.
    pub external: Option<ExternalProxy>,
}

/// The object that names an external proxy. Of two that reach the same proxy, the older has it.
#[derive(Clone, PartialEq)]
pub struct ExternalProxy {
    pub title: String,
    pub created: Timestamp,
    /// Changes when the object's URLs or Service do.
    pub digest: String,
}

impl Derived for DataPlaneTarget {}

impl DataPlaneTarget {
    pub fn all(view: &View<'_>) -> BTreeMap<Key, Self> {
        view.all::<Self>().into_iter().map(|(key, target)| (key.clone(), target.clone())).collect()
    }
}

pub struct DataPlaneTargets<P>(pub PhantomData<P>);

impl<P: DataPlaneKind> DataPlaneTargets<P> {
    /// A push replaces all of ours that a proxy holds, so two planes must not name the same one.
    pub const BY_PROXY: Index<Object<P>> = Index::new("proxy", |data_plane| data_plane.proxies(&data_plane.key));

    fn is_served(view: &View<'_>, key: &Key) -> bool {
        P::IS_ALWAYS_OURS || DataPlaneInUse::exists_of(view, &P::data_plane(key))
    }

    /// The oldest of this kind that programs `proxy`, and its title.
    fn senior(view: &View<'_>, proxy: &Key) -> Option<(Timestamp, String)> {
        let effective = view.find(&Self::BY_PROXY, proxy).filter(|(key, _)| Self::is_served(view, key));
        effective.map(|(key, data_plane)| (data_plane.meta.created, format!("{} {key}", P::KIND))).min()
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
        let Some(data_plane) =
            view.get::<P>(key).filter(|data_plane| Self::is_served(view, key) && data_plane.managed().is_none())
        else {
            return plan;
        };
        let (listed, service) = data_plane.addresses();
        let mut problem = listed.iter().find(|address| !is_address(address)).map(|address| {
            Problem::new(
                Reason::InvalidAddress,
                format!("{address:?} is neither an IP address nor a lower-case hostname"),
            )
        });
        let published = service.map(|name| service_key(name, key.namespace()));
        let refusal = published
            .and_then(|published| grant::check(view, (P::KIND, key.namespace()), (Service::KIND, &published)).err());
        let (service, port_map) = match &refusal {
            None => (service, data_plane.port_map(key, view)),
            Some(_) => (None, data_plane.declared_ports()),
        };
        problem = problem.or(refusal);
        let instances =
            instances(data_plane, view, &mut problem).map_err(|fatal| problem = Some(fatal)).unwrap_or_default();
        let digest =
            format!("{:016x}", xxhash_rust::xxh3::xxh3_64(json!(data_plane.proxies(key)).to_string().as_bytes()));
        let target = DataPlaneTarget {
            engine: data_plane.engine().engine(),
            instances,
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

/// Fails if no instance can be used, and notes in `problem` one that cannot.
fn instances<P: DataPlaneKind>(
    data_plane: &Object<P>,
    view: &View<'_>,
    problem: &mut Option<Problem>,
) -> Result<BTreeMap<String, AdminEndpoint>, Problem> {
    for proxy in data_plane.proxies(&data_plane.key) {
        let rivals = [
            DataPlaneTargets::<DataPlane>::senior(view, &proxy),
            DataPlaneTargets::<GatewayProxy>::senior(view, &proxy),
        ];
        if let Some((_, senior)) =
            rivals.into_iter().flatten().min().filter(|(_, title)| *title != format!("{} {}", P::KIND, data_plane.key))
        {
            return Err(Problem::new(Reason::Conflicted, format!("{proxy} is already programmed by {senior}")));
        }
    }

    let (admins, mut urls) = (data_plane.admins(), Vec::new());
    for (position, url) in admins.urls.iter().enumerate() {
        // The URL is not repeated, since the mistake may be a password in it.
        let invalid = |why| Problem::new(Reason::InvalidEndpoint, format!("{}[{position}] {why}", admins.field));
        match admin_url(url) {
            Ok(url) => urls.push(url),
            Err(why) => _ = problem.get_or_insert(invalid(why)),
        }
    }
    if let Some((name, port)) = admins.service {
        let target = ServicePort::new(data_plane.key.sibling(name), port, false);
        let found = backend::find(view, &target)?;
        let pods = match admins.are_linked {
            true => found.endpoints(view, EndpointConditions::is_ready).into_iter().take(1).collect(),
            // A new pod may only become ready once it is configured.
            false => found.endpoints(view, |conditions| !conditions.is_terminating()),
        };
        urls.extend(pods.iter().map(|address| format!("http://{address}")));
    }

    let credentials = data_plane.credentials(&data_plane.key, view)?;
    let controller = GatewaySettings::of(view).controller_name.shared();
    let access = |url| AdminEndpoint {
        url,
        credentials: credentials.clone(),
        verifies_tls: admins.verify_tls,
        pin: None,
        controller: controller.clone(),
    };
    Ok(urls.into_iter().map(|url| (url.clone(), access(url))).collect())
}
