//! The data-plane actors, which turn routes' fragments into what proxies serve, and publish how that went.
//!
//! They run only on the leader: one [`fleet::Fleet`], one [`plane::Plane`] per DataPlane, and within it one
//! [`instance::Instance`] per proxy process, so that a slow one delays no other.

mod assemble;
mod fleet;
mod forecast;
mod instance;
mod ledger;
mod losses;
mod plane;
mod preview;
mod protection;
mod record;
mod rival;
mod shadowing;

use std::collections::BTreeMap;
use std::sync::Arc;

use actix::Actor;
use troupe_actors::{Derived, Error, Handle, Key, Needs, Runnable, Worker};

pub use assemble::add_route;
pub use forecast::{Push, assemble_all, forecast};
pub use preview::preview;
pub use record::Records;
#[cfg(test)]
pub use {assemble::assemble, ledger::Ledger};

use super::backend;
use super::data_plane::{Target, Use};
use super::engine::Abilities;
use super::model::{Config, Fragment, Offered, Unserved};
use crate::config::GatewaySettings;
use record::Record;

/// The state of a DataPlane's proxies, once each has been asked.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Report {
    /// By URL: why the instance does not hold the current configuration, if it does not.
    pub instances: BTreeMap<String, Option<String>>,
    /// What every instance that has ever answered can do.
    pub abilities: Abilities,
    /// Says which older data plane programs one of the instances, under another URL.
    pub conflict: Option<String>,
}

impl Derived for Report {}

impl Report {
    fn in_sync(target: &Target, abilities: Abilities) -> Self {
        Self { instances: target.instances.keys().map(|url| (url.clone(), None)).collect(), abilities, conflict: None }
    }

    pub fn is_serving(&self) -> bool {
        self.instances.values().any(Option::is_none)
    }
}

/// Says that a DataPlane has its first [`Report`], and so that its [`Refusal`]s are known. Routes read this instead of
/// the report, which changes with every outage.
#[derive(PartialEq)]
pub struct Inspected(pub Abilities);

impl Derived for Inspected {}

/// Says that none of a DataPlane's proxies has held its configuration for a while.
#[derive(PartialEq)]
pub struct Outage;

impl Derived for Outage {}

/// A route's current rules are not served, or a certificate or a plane's plugins are not. Published under its id.
#[derive(Clone, Debug, PartialEq)]
pub struct Refusal {
    pub generation: i64,
    pub problem: String,
    /// The generation whose rules are served instead.
    pub serving: Option<i64>,
}

impl Derived for Refusal {}

impl Refusal {
    /// For those of a proxy's rejections that are not about routes.
    fn of_parts(config: &Config, rejections: &[(Key, String)]) -> BTreeMap<Key, Self> {
        let parts = rejections.iter().filter(|(id, _)| config.route(id).is_none());
        parts
            .map(|(id, problem)| (id.clone(), Self { generation: 0, problem: problem.clone(), serving: None }))
            .collect()
    }

    /// For a route that has no conditions to say what is served in its place.
    pub fn told(&self) -> String {
        let consequence = if self.serving.is_some() { "Its last good rules are served" } else { "It is not served" };
        format!("{}. {consequence}", self.problem)
    }
}

/// The configuration that a DataPlane's proxies were last offered.
pub struct Assembled(pub Arc<Config>);

impl PartialEq for Assembled {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Derived for Assembled {}

pub struct Proxies(pub Records);

impl Runnable for Proxies {
    fn needs(&self, needs: &mut Needs<'_>) {
        backend::needs_services(needs);
        backend::needs_endpoints(needs);
        super::policy::needs(needs);
        needs.read::<Target>().read::<Fragment>().index(&Fragment::BY_PLANE);
        needs.read::<Offered>().index(&Offered::BY_PLANE).read::<GatewaySettings>();
        Use::needs(needs);
        Records::needs_to_read(needs);

        needs.publish::<Report>().publish::<Inspected>().publish::<Outage>().publish::<Assembled>();
        needs.publish::<Refusal>().publish::<Unserved>().publish::<Record>();
    }

    fn start(self, runtime: Handle) -> Result<(), Error> {
        fleet::Fleet::new(runtime, Worker::spawn("encoder")?, self.0).start();
        Ok(())
    }
}
