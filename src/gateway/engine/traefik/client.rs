//! Speaks to Traefik's API and its REST provider.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;
use tokio::time::{Instant, sleep};
use troupe_actors::{Key, Permit};

use super::document::Document;
use super::entry_point::{ADMIN_ENTRY_POINT, EntryPoint, EntryPoints, METRICS_ENTRY_POINT, PROBES_ENTRY_POINT};
use super::stamp::{STAMP, Stamp};
use super::translator::TraefikTranslator;
use super::{diff, names};
use crate::gateway::engine::admin::{Admin, Failure};
use crate::gateway::engine::delivery::{Diff, Inspection};
use crate::gateway::engine::endpoint::AdminEndpoint;
use crate::gateway::engine::push::AdminClient;
use crate::gateway::engine::translation::Rejected;
use crate::gateway::ir::{Config, ProxyFeatures};

const LONGEST_FIRST_WAIT: Duration = Duration::from_millis(250);
const APPLY_LIMIT: Duration = Duration::from_secs(30);

/// Traefik pages its lists by 100 unless told otherwise.
const ALL: &str = "per_page=1000000";

/// From this version on, the time-outs of a transport hold for h2c too.
const H2C_TIMEOUTS: ([u32; 3], &str) = ([3, 7, 6], "3.7.6");

pub struct TraefikClient {
    admin: Admin,
    /// The revision that the proxy held when its entry points were read. A restart would have cleared it.
    known: Option<(String, EntryPoints)>,
    /// How long the last push took to be served.
    apply_time: Duration,
    /// Traefik's version. It is `None` until it has been read, and for a build that is not a release.
    version: Option<[u32; 3]>,
    /// The fingerprints of the certificates that Traefik had loaded when it was last asked.
    loaded: BTreeSet<String>,
}

impl AdminClient for TraefikClient {
    type Translator = TraefikTranslator;

    fn new(endpoint: &AdminEndpoint) -> Result<Self, Failure> {
        let admin = Admin::new(endpoint, None)?;
        Ok(Self { admin, known: None, apply_time: Duration::ZERO, version: None, loaded: BTreeSet::new() })
    }

    async fn inspect(&mut self) -> Result<(Inspection, EntryPoints), Failure> {
        let stamp = self.stamp().await?;
        let revision = stamp.as_ref().map(|stamp| &stamp.revision);
        // If the proxy has no stamp now, or had none last time, it may have restarted as another version.
        if revision.is_none() || self.known.is_none() {
            (self.version, self.loaded) = (self.version().await?, BTreeSet::new());
        }
        let entry_points = match self.known.take() {
            Some((known, entry_points)) if Some(&known) == revision => entry_points,
            _ => self.entry_points().await?,
        };
        self.known = revision.map(|revision| (revision.clone(), entry_points.clone()));
        let (first_version, as_text) = H2C_TIMEOUTS;
        let h2c_timeouts_from = self.version.filter(|version| *version < first_version).map(|_| as_text);
        let features = ProxyFeatures {
            ports: Some(entry_points.keys().copied().collect()),
            h2c_timeouts_from,
            ..ProxyFeatures::default()
        };
        Ok((Inspection { marker: stamp.map(|stamp| stamp.marker), features }, entry_points))
    }

    fn is_in_sync(&mut self, document: &Document) -> bool {
        self.known.as_ref().is_some_and(|(revision, _)| *revision == document.revision)
    }

    async fn diff(&self, _: &Config, document: &Document) -> Result<Diff, Failure> {
        let running: Option<Value> = self.admin.get("/api/rawdata").await?;
        Ok(diff::between(&running.unwrap_or_default(), &serde_json::from_slice(&document.json).unwrap_or_default()))
    }

    /// Sends the document, and waits until its stamp shows in the running configuration. A 200 only means that Traefik
    /// has received it.
    async fn push(&mut self, document: &Document, permit: &Permit) -> Result<(), Failure> {
        let started = Instant::now();
        let mut patience = Duration::from_secs(1).max(self.apply_time * 3);
        while started.elapsed() < APPLY_LIMIT {
            let put = self.admin.put(permit, "/api/providers/rest", document.json.clone());
            put.await.map_err(explain_missing_provider)?;
            let sent = Instant::now();
            // The first poll is delayed, because polling takes CPU from a proxy that is busy applying the document.
            sleep((self.apply_time * 3 / 4).min(LONGEST_FIRST_WAIT)).await;
            // When the wait runs out, the proxy may have restarted and lost the push. Sending it twice is harmless.
            while sent.elapsed() < patience {
                sleep((sent.elapsed() / 8).clamp(Duration::from_millis(2), Duration::from_millis(50))).await;
                if self.stamp().await?.is_some_and(|stamp| stamp.revision == document.revision) {
                    self.apply_time = sent.elapsed();
                    return Ok(());
                }
            }
            patience *= 2;
        }
        Err(Failure::Unexpected("it accepts the configuration, but does not serve it".into()))
    }

    async fn rejections(&mut self, config: &Config, document: &Document) -> Result<Rejected, Failure> {
        let mut rejected = self.disabled_routes(config).await?;
        rejected.extend(self.unloaded_certificates(document).await?);
        rejected.extend(document.tls.skipped.clone());
        Ok(rejected)
    }
}

impl TraefikClient {
    /// Finds the certificates that are missing from Traefik's list, since it reports a failure to load one only in its
    /// log.
    async fn unloaded_certificates(&mut self, document: &Document) -> Result<Rejected, Failure> {
        #[derive(Deserialize)]
        struct Loaded {
            name: String,
        }

        if !document.tls.users.keys().all(|fingerprint| self.loaded.contains(fingerprint)) {
            let listed: Option<Vec<Loaded>> = self.admin.get(&format!("/api/certificates?{ALL}")).await?;
            let Some(listed) = listed else { return Ok(Rejected::new()) };
            self.loaded = listed.into_iter().map(|certificate| certificate.name).collect();
        }
        let unloaded = document.tls.users.iter().filter(|(fingerprint, _)| !self.loaded.contains(*fingerprint));
        let to_rejection = |(id, secret): &(Key, Key)| {
            (
                id.clone(),
                format!(
                    "Traefik has not loaded the certificate in Secret {secret}. It cannot read it, or has one of its own for those names"
                ),
            )
        };
        Ok(unloaded.flat_map(|(_, users)| users).map(to_rejection).collect())
    }

    async fn disabled_routes(&self, config: &Config) -> Result<Rejected, Failure> {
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
            let Some(route) = name.strip_suffix("@rest").and_then(names::route_of_router) else { continue };
            // Only a rule that does not parse is the route's fault. Any other error fails the attempt, because a
            // rejection would stay with the route until it is edited.
            let problem = error.iter().find(|problem| problem.contains("error while parsing rule"));
            // Traefik's message quotes the whole rule and then gives the cause, so only its end is kept.
            let problem = problem
                .and_then(|problem| problem.rsplit_once("error while "))
                .map(|(_, cause)| format!("Traefik failed {cause}"));
            let disabled = || Failure::Unexpected(format!("it disabled router {name}: {}", error.join("; ")));
            problems.insert(route, problem.ok_or_else(disabled)?);
        }
        let rejected = config.routes.iter().filter(|_| !problems.is_empty()).filter_map(|effective| {
            let problem = problems.get(&*names::route_name(&effective.route))?;
            Some((effective.id.clone(), problem.clone()))
        });
        Ok(rejected.collect())
    }

    async fn version(&self) -> Result<Option<[u32; 3]>, Failure> {
        let about: Option<Value> = self.admin.get("/api/version").await?;
        let numbers = |text: &str| {
            text.trim_start_matches('v').split('.').map(|part| part.parse().ok()).collect::<Option<Vec<_>>>()
        };
        Ok(about.and_then(|about| numbers(about["Version"].as_str()?)?.try_into().ok()))
    }

    async fn stamp(&self) -> Result<Option<Stamp>, Failure> {
        let middleware: Option<Value> = self.admin.get(&format!("/api/http/middlewares/{STAMP}@rest")).await?;
        Ok(middleware.as_ref().and_then(Stamp::from_middleware))
    }

    async fn entry_points(&self) -> Result<EntryPoints, Failure> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Listed {
            name: String,
            address: String,
            #[serde(default)]
            http: Value,
            #[serde(default)]
            forwarded_headers: Value,
        }

        let listed: Option<Vec<Listed>> = self.admin.get(&format!("/api/entrypoints?{ALL}")).await?;
        let listed =
            listed.ok_or_else(|| Failure::Unexpected("it has no /api/entrypoints; is Traefik's API on?".into()))?;
        let reserved = [ADMIN_ENTRY_POINT, PROBES_ENTRY_POINT, METRICS_ENTRY_POINT];
        let usable = listed.into_iter().filter(|entry| !reserved.contains(&&*entry.name)).filter_map(|entry| {
            let (address, protocol) = entry.address.split_once('/').unwrap_or((&entry.address, "tcp"));
            let socket = (address.rsplit_once(':')?.1.parse().ok()?, protocol.eq_ignore_ascii_case("udp"));
            let trusts_forwarded_headers = entry.forwarded_headers["trustedIPs"][0].is_string();
            Some((
                socket,
                EntryPoint {
                    name: entry.name,
                    sanitizes_paths: entry.http["sanitizePath"] != false,
                    trusts_forwarded_headers,
                },
            ))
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
