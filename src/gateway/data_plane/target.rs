//! Resolves a DataPlane to the instances to push to.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use reqwest::Url;
use troupe_actors::{Fact, Index, Key, Needs, Object, Plan, Reconciler, View};

use super::DataPlane;
use crate::api::core::{Secret, Service};
use crate::api::is_dns_name;
use crate::gateway::engine::EngineKind;
use crate::gateway::model::ServicePort;
use crate::gateway::{Problem, backend};

/// Published under the key of every DataPlane.
#[derive(Clone, PartialEq)]
pub struct Target {
    pub instances: BTreeMap<String, Access>,
    /// The first mistake in the spec. One bad address or URL leaves the other instances served.
    pub problem: Option<Problem>,
    pub addresses: Vec<String>,
    pub port_map: BTreeMap<u16, u16>,
}

impl Fact for Target {}

/// How to talk to one instance. [`Target`] keys it by its URL.
#[derive(Clone, PartialEq)]
pub struct Access {
    pub engine: EngineKind,
    /// With no final slash.
    pub url: String,
    pub credentials: Option<Credentials>,
}

/// Deliberately not `Debug`.
#[derive(Clone, PartialEq)]
pub enum Credentials {
    Basic { username: String, password: String },
    Bearer(String),
}

/// A push replaces all that a proxy holds, so two DataPlanes must not name the same one.
const BY_PROXY: Index<Object<DataPlane>> = Index::new("proxy", proxies);

fn proxies(plane: &Object<DataPlane>) -> Vec<Key> {
    let external = &plane.spec.external;
    let urls = external.endpoints.iter().flatten().filter_map(|url| admin_url(url).ok()).map(|url| Key::global(&url));
    urls.chain(external.service.iter().map(|service| plane.key.sibling(&service.name))).collect()
}

pub struct Targets;

impl Reconciler for Targets {
    type Object = DataPlane;
    const NAME: &str = "dataplane";

    fn needs(&self, needs: &mut Needs<'_>) {
        backend::needs_endpoints(needs.index(&BY_PROXY).watch::<Secret>().watch::<Service>().publish::<Target>());
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        if let Some(plane) = view.get::<DataPlane>(key) {
            let external = &plane.spec.external;
            let (addresses, invalid): (BTreeSet<_>, _) =
                external.addresses.iter().cloned().partition(|address| is_address(address));
            let mut problem = invalid.first().map(|address| {
                Problem::new(
                    "InvalidAddress",
                    format!("{address:?} is neither an IP address nor a lower-case hostname"),
                )
            });
            let instances =
                instances(plane, view, &mut problem).map_err(|fatal| problem = Some(fatal)).unwrap_or_default();
            let port_map = external.ports.iter().map(|mapping| (mapping.port, mapping.target_port)).collect();
            plan.publish(
                key.clone(),
                Target { instances, problem, addresses: addresses.into_iter().collect(), port_map },
            );
        }
        plan
    }
}

/// Fails if no instance can be used, and notes in `problem` one that cannot.
fn instances(
    plane: &Object<DataPlane>,
    view: &View<'_>,
    problem: &mut Option<Problem>,
) -> Result<BTreeMap<String, Access>, Problem> {
    let (engine, external) = (plane.spec.engine, &plane.spec.external);
    for proxy in proxies(plane) {
        let senior = view.find(&BY_PROXY, &proxy).min_by_key(|(key, rival)| (rival.meta.created, *key));
        if let Some((senior, _)) = senior.filter(|(key, _)| **key != plane.key) {
            return Err(Problem::new("Conflicted", format!("{proxy} is already programmed by DataPlane {senior}")));
        }
    }

    let mut urls = Vec::new();
    for (position, url) in external.endpoints.iter().flatten().enumerate() {
        // The URL is not repeated, since the mistake may be a password in it.
        let invalid = |why| Problem::new("InvalidEndpoint", format!("spec.external.endpoints[{position}] {why}"));
        match admin_url(url) {
            Ok(url) => urls.push(url),
            Err(why) => _ = problem.get_or_insert(invalid(why)),
        }
    }
    if let Some(service) = &external.service {
        let target = ServicePort { service: plane.key.sibling(&service.name), port: service.port };
        // A new pod may only become ready once it is configured.
        let pods = backend::find(view, &target)?.endpoints(view, |conditions| !conditions.is_terminating());
        urls.extend(pods.iter().map(|address| format!("http://{address}")));
    }
    let secret = external.credentials_ref.as_ref().map(|secret| plane.key.sibling(&secret.name));
    let credentials = secret.map(|secret| credentials(&secret, view)).transpose()?;
    Ok(urls.into_iter().map(|url| (url.clone(), Access { engine, url, credentials: credentials.clone() })).collect())
}

fn is_address(text: &str) -> bool {
    text.parse::<IpAddr>().is_ok() || is_dns_name(text)
}

fn admin_url(text: &str) -> Result<String, String> {
    let url = Url::parse(text).map_err(|error| format!("is not a URL: {error}"))?;
    if !matches!(url.scheme(), "http" | "https") || url.query().is_some() || url.fragment().is_some() {
        Err("must be an http or https URL with no query".into())
    } else if !url.username().is_empty() || url.password().is_some() {
        Err("holds credentials; put them in a Secret, and name it in credentialsRef".into())
    } else {
        Ok(url.as_str().trim_end_matches('/').into())
    }
}

fn credentials(key: &Key, view: &View<'_>) -> Result<Credentials, Problem> {
    let invalid = |why| Problem::new("InvalidCredentials", format!("Secret {key} {why}"));
    let secret = view.get::<Secret>(key).ok_or_else(|| invalid("does not exist"))?;
    match (secret.text("username").zip(secret.text("password")), secret.text("token")) {
        (Some((username, password)), _) => {
            Ok(Credentials::Basic { username: username.into(), password: password.into() })
        }
        // A token that came from a file usually ends in a line break, which no header can carry.
        (None, Some(token)) => Ok(Credentials::Bearer(token.trim().into())),
        (None, None) => Err(invalid("has neither `username` and `password` nor `token`")),
    }
}
