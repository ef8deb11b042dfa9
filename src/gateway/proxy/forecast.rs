//! What live proxies would be sent, given what they hold. They are only read.

use std::collections::BTreeMap;

use serde::Serialize;
use tokio::runtime::Runtime;
use troupe_actors::{Key, Simulation};

use super::assemble::{Assembly, assemble, needed};
use super::ledger::Ledger;
use super::record::Records;
use super::rival::{self, Rival};
use super::{Inspected, Refusal, Report, losses};
use crate::gateway::data_plane::Target;
use crate::gateway::engine::{Abilities, Admin, Apisix, Changes, Engine, EngineKind, Failure, Inspection, Traefik};
use crate::gateway::model::Config;
use crate::module::Installation;
use crate::util::diff::Change;
use crate::util::impact::Impact;

/// To one instance that is not in sync, or that cannot be read.
#[derive(Serialize)]
pub struct Push {
    pub plane: String,
    pub endpoint: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    pub items: Vec<Change>,
    #[serde(skip)]
    pub impacts: Vec<Impact>,
}

/// Assembles every data plane of a settled simulation, for the requirements that this records.
pub fn assemble_all(simulation: &mut Simulation, install: &Installation) {
    for (plane, target) in simulation.read(Target::all) {
        let ledger = Ledger::from_record(simulation.read(|view| Records::of(install).read(view, &plane)));
        simulation.read(|view| drop(assemble(&plane, &target, &ledger, view)));
    }
}

/// Does for a settled simulation what [`Proxies`](super::Proxies) does for a cluster, as if every push went through.
pub fn forecast(simulation: &mut Simulation, install: &Installation, runtime: &Runtime) -> Vec<Push> {
    let mut pushes = Vec::new();
    for (plane, target) in simulation.read(Target::all) {
        let ledger = Ledger::from_record(simulation.read(|view| Records::of(install).read(view, &plane)));
        pushes.extend(match target.engine {
            EngineKind::Traefik => of_plane::<Traefik>(&plane, &target, ledger, simulation, runtime),
            EngineKind::Apisix => of_plane::<Apisix>(&plane, &target, ledger, simulation, runtime),
        });
    }
    simulation.settle();
    pushes
}

fn of_plane<E: Engine>(
    plane: &Key,
    target: &Target,
    mut ledger: Ledger,
    simulation: &mut Simulation,
    runtime: &Runtime,
) -> Vec<Push> {
    let (mut outcomes, mut instances) = (BTreeMap::new(), Vec::new());
    for (url, access) in &target.instances {
        let inspected = runtime.block_on(async {
            let mut engine = E::new(Admin::new(access.clone())?);
            engine.inspect().await.map(|inspection| (url, engine, inspection))
        });
        let note = inspected.as_ref().ok().and_then(|(.., inspection)| inspection.note.as_ref());
        let inspected = match note.and_then(|note| simulation.read(|view| rival::find(view, plane, note))) {
            Some(Rival::Current(why)) => Err(Failure::Conflicted(why)),
            Some(Rival::Edited) | None => inspected,
        };
        match inspected {
            Ok(instance) => instances.push(instance),
            Err(failure) => _ = outcomes.insert(url, Err(failure)),
        }
    }
    let notes = instances.iter().filter_map(|(.., inspection)| inspection.note.as_ref());
    notes.filter(|note| note.owner == plane.to_string()).for_each(|note| ledger.recall(&note.memo));

    let (mut assembly, mut rejections) = (simulation.read(|view| assemble(plane, target, &ledger, view)), Vec::new());
    for (_, engine, Inspection { layout, .. }) in &mut instances {
        let own = runtime.block_on(foreseen_rejections(engine, &assembly.config, layout));
        if ledger.record(&assembly.config, &own) {
            assembly = simulation.read(|view| assemble(plane, target, &ledger, view));
        }
        rejections.extend(own);
    }
    let Assembly { config, mut refusals, owners } = assembly;
    ledger.owners = owners;
    simulation.publish(plane, ledger.to_record(needed(&config, &refusals)));
    refusals.extend(Refusal::of_parts(&config, &rejections));
    for (url, engine, Inspection { layout, .. }) in &mut instances {
        let payload = E::encode(&config, layout);
        if !engine.holds(&payload) {
            let changes = runtime.block_on(engine.changes(&config, &payload));
            let outcome = changes.map(|Changes { items, replaced, differences }| {
                let impacts =
                    [losses::of_routes(&config, replaced), losses::of_certificates(&config, &refusals), differences];
                (items, impacts.into_iter().flatten().collect())
            });
            outcomes.insert(url, outcome);
        }
    }

    let abilities = Abilities::shared_by(instances.iter().map(|(.., inspection)| &inspection.abilities));
    // Without a report, no status that depends on one is planned.
    if outcomes.values().all(Result::is_ok) {
        refusals.into_iter().for_each(|(id, refusal)| simulation.publish(&id, refusal));
        config.unserved.into_iter().for_each(|(id, unserved)| simulation.publish(&id, unserved));
        simulation.publish(plane, Report::in_sync(target, abilities.clone()));
        simulation.publish(plane, Inspected(abilities));
    }
    let push = |(url, outcome): (&String, Result<_, Failure>)| {
        let error = outcome.as_ref().err().map(Failure::to_string);
        let (items, impacts) = outcome.unwrap_or_default();
        Push { plane: plane.to_string(), endpoint: url.clone(), error, items, impacts }
    };
    outcomes.into_iter().map(push).collect()
}

/// Until a proxy has a configuration, all that is known is what troupe itself would withhold.
async fn foreseen_rejections<E: Engine>(engine: &mut E, config: &Config, layout: &E::Layout) -> Vec<(Key, String)> {
    let payload = E::encode(config, layout);
    if engine.holds(&payload) {
        engine.rejections(config, &payload).await.unwrap_or_default()
    } else {
        E::preview(config).1
    }
}
