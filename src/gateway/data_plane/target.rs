//! Resolves a data plane to the instances to push to.

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::sync::Arc;

use jiff::Timestamp;
use reqwest::Url;
use serde_json::json;
use troupe_actors::{Derived, Index, Key, Needs, Object, Plan, Reconciler, Resource, View};

use super::address::{is_address, service_key};
use super::{Addresses, DataPlane, Named, Use};
use crate::api::apisix::gateway_proxy::GatewayProxy;
use crate::api::core::{EndpointConditions, Secret, Service};
use crate::config::{GatewaySettings, Section};
use crate::gateway::engine::EngineKind;
use crate::gateway::model::{Certificate, Globals, PortMap, ServicePort};
use crate::gateway::{Problem, backend, grant};

/// Published under the key of every plane that is served.
#[derive(Clone, PartialEq)]
pub struct Target {
    pub engine: EngineKind,
    pub instances: BTreeMap<String, Access>,
    /// The first mistake in the spec. One bad address or URL leaves the other instances served.
    pub problem: Option<Problem>,
    pub port_map: PortMap,
    pub globals: Globals,
    /// For clients that ask for a name which no listener has. Only a proxy that troupe runs has one.
    pub placeholder: Option<Arc<Certificate>>,
    /// Absent if troupe runs the proxy.
    pub external: Option<Origin>,
}

/// The object that names an external proxy. Of two that reach the same proxy, the older has it.
#[derive(Clone, PartialEq)]
pub struct Origin {
    pub title: String,
    pub created: Timestamp,
    /// Changes when the object's URLs or Service do.
    pub digest: String,
}

impl Derived for Target {}

impl Target {
    pub fn all(view: &View<'_>) -> BTreeMap<Key, Self> {
        view.all::<Self>().into_iter().map(|(key, target)| (key.clone(), target.clone())).collect()
    }
}

/// How to talk to one instance. [`Target`] keys it by its URL.
#[derive(Clone, PartialEq)]
pub struct Access {
    pub engine: EngineKind,
    /// With no final slash.
    pub url: String,
    pub credentials: Option<Credentials>,
    pub verifies_tls: bool,
    /// Present if troupe runs the proxy.
    pub pin: Option<Arc<Pin>>,
    pub controller: Arc<str>,
}

/// The name that an instance's certificate must have, and the only CA that it may be from.
#[derive(PartialEq)]
pub struct Pin {
    pub name: String,
    pub ca: String,
}

/// Deliberately not `Debug`.
#[derive(Clone, PartialEq)]
pub enum Credentials {
    Basic { username: String, password: String },
    Token(String),
}

pub struct Targets<P>(pub PhantomData<P>);

impl<P: Named> Targets<P> {
    /// A push replaces all of ours that a proxy holds, so two planes must not name the same one.
    pub const BY_PROXY: Index<Object<P>> = Index::new("proxy", |plane| plane.proxies(&plane.key));

    fn is_served(view: &View<'_>, key: &Key) -> bool {
        P::IS_ALWAYS_OURS || Use::exists_of(view, &P::plane(key))
    }

    /// The oldest of this kind that programs `proxy`, and its title.
    fn senior(view: &View<'_>, proxy: &Key) -> Option<(Timestamp, String)> {
        let served = view.find(&Self::BY_PROXY, proxy).filter(|(key, _)| Self::is_served(view, key));
        served.map(|(key, plane)| (plane.meta.created, format!("{} {key}", P::KIND))).min()
    }
}

impl<P: Named> Reconciler for Targets<P> {
    type Object = P;
    const NAME: &str = P::NAME;

    fn needs(&self, needs: &mut Needs<'_>) {
        super::needs(needs);
        Use::needs(needs);
        needs.index(&Targets::<DataPlane>::BY_PROXY).index(&Targets::<GatewayProxy>::BY_PROXY);
        backend::needs_services(needs);
        backend::needs_endpoints(needs.watch::<Secret>().publish::<Target>().publish::<Addresses>());
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        let Some(plane) = view.get::<P>(key).filter(|plane| Self::is_served(view, key) && plane.managed().is_none())
        else {
            return plan;
        };
        let (listed, service) = plane.addresses();
        let mut problem = listed.iter().find(|address| !is_address(address)).map(|address| {
            Problem::new("InvalidAddress", format!("{address:?} is neither an IP address nor a lower-case hostname"))
        });
        let published = service.map(|name| service_key(name, key.namespace()));
        let refusal = published
            .and_then(|published| grant::check(view, (P::KIND, key.namespace()), (Service::KIND, &published)).err());
        let (service, port_map) = match &refusal {
            None => (service, plane.port_map(key, view)),
            Some(_) => (None, plane.declared_ports()),
        };
        problem = problem.or(refusal);
        let instances = instances(plane, view, &mut problem).map_err(|fatal| problem = Some(fatal)).unwrap_or_default();
        let digest = format!("{:016x}", xxhash_rust::xxh3::xxh3_64(json!(plane.proxies(key)).to_string().as_bytes()));
        let target = Target {
            engine: plane.engine(),
            instances,
            problem,
            port_map,
            globals: plane.globals(),
            placeholder: None,
            external: Some(Origin { title: format!("{} {key}", P::KIND), created: plane.meta.created, digest }),
        };
        let addresses = Addresses { listed: listed.iter().cloned().collect(), service: service.map(String::from) };
        plan.publish(P::plane(key), target).publish(P::plane(key), addresses);
        plan
    }
}

/// Fails if no instance can be used, and notes in `problem` one that cannot.
fn instances<P: Named>(
    plane: &Object<P>,
    view: &View<'_>,
    problem: &mut Option<Problem>,
) -> Result<BTreeMap<String, Access>, Problem> {
    for proxy in plane.proxies(&plane.key) {
        let rivals = [Targets::<DataPlane>::senior(view, &proxy), Targets::<GatewayProxy>::senior(view, &proxy)];
        if let Some((_, senior)) =
            rivals.into_iter().flatten().min().filter(|(_, title)| *title != format!("{} {}", P::KIND, plane.key))
        {
            return Err(Problem::new("Conflicted", format!("{proxy} is already programmed by {senior}")));
        }
    }

    let (admins, mut urls) = (plane.admins(), Vec::new());
    for (position, url) in admins.urls.iter().enumerate() {
        // The URL is not repeated, since the mistake may be a password in it.
        let invalid = |why| Problem::new("InvalidEndpoint", format!("{}[{position}] {why}", admins.field));
        match admin_url(url) {
            Ok(url) => urls.push(url),
            Err(why) => _ = problem.get_or_insert(invalid(why)),
        }
    }
    if let Some((name, port)) = admins.service {
        let target = ServicePort::new(plane.key.sibling(name), port, false);
        let found = backend::find(view, &target)?;
        let pods = match admins.are_linked {
            true => found.endpoints(view, EndpointConditions::is_ready).into_iter().take(1).collect(),
            // A new pod may only become ready once it is configured.
            false => found.endpoints(view, |conditions| !conditions.is_terminating()),
        };
        urls.extend(pods.iter().map(|address| format!("http://{address}")));
    }

    let (engine, credentials) = (plane.engine(), plane.credentials(&plane.key, view)?);
    let controller = GatewaySettings::of(view).controller_name.shared();
    let access = |url| Access {
        engine,
        url,
        credentials: credentials.clone(),
        verifies_tls: admins.verify_tls,
        pin: None,
        controller: controller.clone(),
    };
    Ok(urls.into_iter().map(|url| (url.clone(), access(url))).collect())
}

pub(super) fn admin_url(text: &str) -> Result<String, String> {
    let url = Url::parse(text).map_err(|error| format!("is not a URL: {error}"))?;
    if !matches!(url.scheme(), "http" | "https") || url.query().is_some() || url.fragment().is_some() {
        Err("must be an http or https URL with no query".into())
    } else if !url.username().is_empty() || url.password().is_some() {
        Err("holds credentials; put them in a Secret, and name it in credentialsRef".into())
    } else {
        Ok(url.as_str().trim_end_matches('/').into())
    }
}
