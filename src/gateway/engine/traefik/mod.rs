//! Traefik 3.7, through its REST provider.

mod encode;
mod rule;

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use bytes::Bytes;
use serde::Deserialize;
use serde_json::Value;
use tokio::time::{Instant, sleep};
use troupe_actors::{Key, Permit};

use super::{Admin, Encoded, Engine, Failure, Inspection, Stamp};
use crate::gateway::model::{Config, Rule};

/// Traefik serves its own API on the entry point of this name, so no Gateway may listen there.
const ADMIN_ENTRY_POINT: &str = "traefik";
const LONGEST_FIRST_WAIT: Duration = Duration::from_millis(250);
const APPLY_LIMIT: Duration = Duration::from_secs(30);
/// Traefik pages its lists by 100 unless told otherwise.
const ALL: &str = "per_page=1000000";

/// Entry points by port.
type EntryPoints = BTreeMap<u16, String>;

pub struct Traefik {
    admin: Admin,
    /// The revision that the proxy held when its entry points were read. A restart would have cleared it.
    known: Option<(String, EntryPoints)>,
    /// How long the last push took to be served.
    apply_time: Duration,
}

impl Engine for Traefik {
    type Layout = EntryPoints;
    type Payload = Bytes;

    fn new(admin: Admin) -> Self {
        Self { admin, known: None, apply_time: Duration::ZERO }
    }

    fn check(rules: &[Rule]) -> Result<(), String> {
        rules.iter().enumerate().try_for_each(|(position, Rule { matches, .. })| {
            matches.iter().try_for_each(rule::check).map_err(|problem| format!("spec.rules[{position}] {problem}"))
        })
    }

    async fn inspect(&mut self) -> Result<Inspection<EntryPoints>, Failure> {
        let stamp = self.stamp().await?;
        let revision = stamp.as_ref().map(|stamp| &stamp.revision);
        let layout = match self.known.take() {
            Some((known, layout)) if Some(&known) == revision => layout,
            _ => self.entry_points().await?,
        };
        self.known = revision.map(|revision| (revision.clone(), layout.clone()));
        Ok(Inspection { stamp, ports: layout.keys().copied().collect(), layout })
    }

    fn encode(config: &Config, layout: &EntryPoints) -> Encoded<Bytes> {
        encode::encode(config, layout)
    }

    /// A 200 only means received, so this waits for the new stamp to show in the running configuration.
    async fn push(&mut self, encoded: &Encoded<Bytes>, permit: &Permit) -> Result<(), Failure> {
        let started = Instant::now();
        let mut patience = Duration::from_secs(1).max(self.apply_time * 3);
        while started.elapsed() < APPLY_LIMIT {
            self.admin
                .put(permit, "/api/providers/rest", encoded.payload.clone())
                .await
                .map_err(explain_missing_provider)?;
            let sent = Instant::now();
            // Asking takes CPU from a proxy that is busy applying.
            sleep((self.apply_time * 3 / 4).min(LONGEST_FIRST_WAIT)).await;
            // Past this, the proxy may have restarted and lost the push. Sending it twice is harmless.
            while sent.elapsed() < patience {
                sleep((sent.elapsed() / 8).clamp(Duration::from_millis(2), Duration::from_millis(50))).await;
                if self.stamp().await?.is_some_and(|stamp| stamp.revision == encoded.revision) {
                    self.apply_time = sent.elapsed();
                    return Ok(());
                }
            }
            patience *= 2;
        }
        Err(Failure::Unexpected("it accepts the configuration, but does not serve it".into()))
    }

    async fn rejections(&self, config: &Config) -> Result<Vec<(Key, String)>, Failure> {
        #[derive(Deserialize)]
        struct Disabled {
            name: String,
            #[serde(default)]
            error: Vec<String>,
        }

        let disabled: Option<Vec<Disabled>> =
            self.admin.get(&format!("/api/http/routers?status=disabled&{ALL}")).await?;
        let mut problems = HashMap::new();
        for Disabled { name, error } in disabled.iter().flatten() {
            let Some(route) = name.strip_suffix("@rest").and_then(encode::route_of_router) else { continue };
            // Only a bad rule is the route's own fault. Anything else would be blamed on it for good.
            let Some(problem) = error.iter().find(|problem| problem.contains("error while parsing rule")) else {
                return Err(Failure::Unexpected(format!("it disabled router {name}: {}", error.join("; "))));
            };
            // The cause comes last, after the whole rule.
            problems.insert(route, problem.rsplit_once("error while ").map_or(&**problem, |(_, cause)| cause));
        }
        let rejected = config.routes.iter().filter(|_| !problems.is_empty()).filter_map(|served| {
            let problem = problems.get(&*encode::route_name(&served.route))?;
            Some((served.id.clone(), format!("Traefik failed {problem}")))
        });
        Ok(rejected.collect())
    }
}

impl Traefik {
    async fn stamp(&self) -> Result<Option<Stamp>, Failure> {
        let middleware: Option<Value> =
            self.admin.get(&format!("/api/http/middlewares/{}@rest", encode::STAMP)).await?;
        Ok(middleware.as_ref().and_then(encode::read_stamp))
    }

    async fn entry_points(&self) -> Result<EntryPoints, Failure> {
        #[derive(Deserialize)]
        struct EntryPoint {
            name: String,
            address: String,
        }

        let listed: Option<Vec<EntryPoint>> = self.admin.get(&format!("/api/entrypoints?{ALL}")).await?;
        let listed =
            listed.ok_or_else(|| Failure::Unexpected("it has no /api/entrypoints; is Traefik's API on?".into()))?;
        let usable = listed.into_iter().filter(|entry| entry.name != ADMIN_ENTRY_POINT).filter_map(|entry| {
            // A port that ends in `/udp` does not parse, and is rightly left out.
            let port = entry.address.trim_end_matches("/tcp").rsplit_once(':')?.1.parse().ok()?;
            Some((port, entry.name))
        });
        Ok(usable.collect())
    }
}

fn explain_missing_provider(failure: Failure) -> Failure {
    match &failure {
        Failure::Status { status, .. } if matches!(status.as_u16(), 404 | 405) => {
            Failure::Unexpected(format!("{failure}; is Traefik's REST provider on?"))
        }
        _ => failure,
    }
}
