//! What live proxies would be sent, given what they hold. They are only read.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;
use tokio::runtime::Runtime;
use troupe_actors::{Key, Simulation};

use super::conflict::{self, Conflict};
use super::impact;
use super::record::Records;
use super::simulated::SimulatedDataPlane;
use crate::gateway::engine::{AdminEndpoint, Connection, Delivery, Diff, Failure, Inspection, Rejected};
use crate::gateway::ir::{Config, ProxyFeatures};
use crate::module::Installation;
use crate::util::diff::Change;
use crate::util::impact::Impact;

/// A push to one proxy that is not in sync, or why that proxy cannot be read. Its JSON is an interface.
#[derive(Serialize)]
pub struct PlannedPush {
    #[serde(rename = "plane")]
    pub data_plane: String,
    pub endpoint: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    pub items: Vec<Change>,
    #[serde(skip)]
    pub impacts: Vec<Impact>,
}

/// Works out every data plane's configuration in a settled simulation, for the requirements that this records.
pub fn record_requirements(simulation: &mut Simulation, installation: &Installation) {
    for mut data_plane in SimulatedDataPlane::all(simulation, Some(&Records::of(installation))) {
        data_plane.config(simulation);
    }
}

#[derive(Default)]
pub struct PlannedDelivery {
    pub pushes: Vec<PlannedPush>,
    /// All that would be refused by proxies that subscribe. Those cannot be asked what they refuse already.
    pub refusals: Vec<Impact>,
}

/// Delivers in a settled simulation as if every push went through, and settles it again.
pub fn diff_live(simulation: &mut Simulation, installation: &Installation, runtime: &Runtime) -> PlannedDelivery {
    let mut planned = PlannedDelivery::default();
    for data_plane in SimulatedDataPlane::all(simulation, Some(&Records::of(installation))) {
        match data_plane.target.engine.delivery() {
            Some(delivery) => planned.pushes.extend(runtime.block_on(plan(data_plane, &*delivery, simulation))),
            None => planned.refusals.extend(plan_subscription(data_plane, simulation)),
        }
    }
    simulation.settle();
    planned
}

/// Nothing that depends on the proxies' answers is planned.
fn plan_subscription(mut data_plane: SimulatedDataPlane, simulation: &mut Simulation) -> Vec<Impact> {
    let (config, engine) = (data_plane.config(simulation), data_plane.target.engine);
    let skipped = engine.xds().map(|xds| xds.source().translate(&config).skipped.clone()).unwrap_or_default();
    data_plane.state.take_record().into_iter().for_each(|record| simulation.publish(&data_plane.key, record));
    data_plane.publish_outcomes(simulation, &skipped, ProxyFeatures::default());
    let origins = config.routes.iter().map(|effective| &effective.route.origin);
    let all = origins.map(|origin| ((origin.kind.name().into(), origin.key.clone()), Default::default()));
    impact::of_routes(&config, all.collect()).into_iter().chain(impact::of_certificates(&config, &skipped)).collect()
}

async fn plan(
    mut data_plane: SimulatedDataPlane,
    delivery: &dyn Delivery,
    simulation: &mut Simulation,
) -> Vec<PlannedPush> {
    let key = data_plane.key.clone();
    let (mut outcomes, mut proxies) = (BTreeMap::new(), Vec::new());
    for (url, endpoint) in data_plane.target.instances.clone() {
        match inspect(delivery, &endpoint, &key, simulation).await {
            Ok((connection, inspection)) => proxies.push((url, connection, inspection)),
            Err(failure) => _ = outcomes.insert(url, Err(failure)),
        }
    }
    let markers = proxies.iter().filter_map(|(.., inspection)| inspection.marker.as_ref());
    markers.filter(|marker| marker.owner == key.to_string()).for_each(|marker| data_plane.state.restore(&marker.memo));

    let mut rejected = Rejected::new();
    for (_, connection, _) in &mut proxies {
        let config = data_plane.config(simulation);
        let by_this_proxy = expected_rejections(&mut **connection, &config).await.unwrap_or_default();
        data_plane.state.applied(&config, &by_this_proxy);
        rejected.extend(by_this_proxy);
    }
    let config = data_plane.config(simulation);
    data_plane.state.take_record().into_iter().for_each(|record| simulation.publish(&key, record));
    for (url, connection, _) in &mut proxies {
        outcomes.extend(diff(&mut **connection, &config).await.transpose().map(|diff| (url.clone(), diff)));
    }
    // Without a sync status, no status that depends on one is planned.
    if outcomes.values().all(Result::is_ok) {
        let features = ProxyFeatures::common_to(proxies.iter().map(|(.., inspection)| &inspection.features));
        data_plane.publish_in_sync(simulation, &rejected, features);
    }
    let pushes = outcomes.into_iter().map(|(endpoint, outcome): (String, Result<Diff, Failure>)| {
        let error = outcome.as_ref().err().map(Failure::to_string);
        let (items, impacts) = outcome.map_or_else(
            |_| Default::default(),
            |Diff { items, replaced, impacts }| {
                let all = [impact::of_routes(&config, replaced), impact::of_certificates(&config, &rejected), impacts];
                (items, all.into_iter().flatten().collect())
            },
        );
        PlannedPush { data_plane: key.to_string(), endpoint, error, items, impacts }
    });
    pushes.collect()
}

async fn inspect(
    delivery: &dyn Delivery,
    endpoint: &AdminEndpoint,
    data_plane: &Key,
    simulation: &mut Simulation,
) -> Result<(Box<dyn Connection>, Inspection), Failure> {
    let mut connection = delivery.connect(endpoint)?;
    let inspection = connection.inspect().await?;
    match inspection.marker.as_ref().and_then(|marker| simulation.read(|view| conflict::find(view, data_plane, marker)))
    {
        Some(Conflict::Current(why)) => Err(Failure::Conflicted(why)),
        Some(Conflict::Edited) | None => Ok((connection, inspection)),
    }
}

/// Until a proxy holds a configuration, all that is known is what troupe itself leaves out of it.
async fn expected_rejections(connection: &mut dyn Connection, config: &Arc<Config>) -> Result<Rejected, Failure> {
    let mut update = connection.prepare(config, None).await?;
    if update.is_in_sync() { update.rejections().await } else { Ok(update.skipped()) }
}

/// Returns what a push of `config` would change, or `None` if the proxy is in sync.
async fn diff(connection: &mut dyn Connection, config: &Arc<Config>) -> Result<Option<Diff>, Failure> {
    let mut update = connection.prepare(config, None).await?;
    if update.is_in_sync() { Ok(None) } else { update.diff().await.map(Some) }
}
