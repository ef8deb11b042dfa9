//! Traefik 3.7, through its REST provider.

mod certificates;
mod changes;
mod encode;
mod middleware;
mod names;
mod router;
mod rule;
mod service;
mod stream;
mod tls;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use bytes::Bytes;
use reqwest::Method;
use reqwest::header::HeaderMap;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};
use troupe_actors::{Key, Permit};

use super::{Abilities, Admin, Changes, Engine, Failure, Inspection, Note};
use crate::gateway::model::{Action, Config, Match, Path, Rule, Socket, Transport, port_name};
use crate::util::redact;

/// Traefik serves its own API on the entry point of this name, so no Gateway may listen there.
pub const ADMIN_ENTRY_POINT: &str = "traefik";
/// A Traefik that troupe runs has these as well.
pub const PROBES_ENTRY_POINT: &str = "troupe-probes";
pub const METRICS_ENTRY_POINT: &str = "troupe-metrics";
/// Its router comes with the configuration, so until then the answer is 404.
pub const READY_PATH: &str = "/ready";
const LONGEST_FIRST_WAIT: Duration = Duration::from_millis(250);
const APPLY_LIMIT: Duration = Duration::from_secs(30);

/// Traefik pages its lists by 100 unless told otherwise.
const ALL: &str = "per_page=1000000";

/// From this version on, the time-outs of a transport hold for h2c too.
const H2C_TIMEOUTS: [u32; 3] = [3, 7, 6];

type EntryPoints = BTreeMap<Socket, EntryPoint>;

#[derive(Clone, PartialEq)]
pub struct EntryPoint {
    name: String,
    /// Whether it resolves dot segments and merges slashes before it routes, as it does by default.
    sanitizes_paths: bool,
    /// Whether it passes on the forwarded headers of some clients.
    trusts_forwarded_headers: bool,
}

/// What a pushed configuration says about itself. This is a stored format.
#[derive(Deserialize, Serialize)]
struct Stamp {
    revision: String,
    #[serde(flatten)]
    note: Note,
}

pub struct Encoded {
    revision: String,
    json: Bytes,
    /// By fingerprint, the ids and Secrets that each certificate in it is for.
    certificates: BTreeMap<String, Vec<(Key, Key)>>,
    withheld: Vec<(Key, String)>,
}

pub struct Traefik {
    admin: Admin,
    /// The revision that the proxy held when its entry points were read. A restart would have cleared it.
    known: Option<(String, EntryPoints)>,
    /// How long the last push took to be served.
    apply_time: Duration,
    /// Absent until it has been read, and if it is not a release's.
    version: Option<[u32; 3]>,
    /// The fingerprints of the certificates that it had loaded when it was last asked.
    loaded: BTreeSet<String>,
}

impl Engine for Traefik {
    type Layout = EntryPoints;
    type Payload = Encoded;

    fn new(admin: Admin) -> Self {
        Self { admin, known: None, apply_time: Duration::ZERO, version: None, loaded: BTreeSet::new() }
    }

    fn check(rule: &Rule) -> Result<(), String> {
        // Go's syntax differs from Rust's at the edges, where Traefik has the last word.
        rule.matches.iter().flat_map(Match::regexes).try_for_each(|pattern| {
            let parsed = regex_syntax::ast::parse::ParserBuilder::new().octal(true).build().parse(pattern);
            parsed
                .map(drop)
                .map_err(|error| format!("has an invalid regular expression, {pattern:?}: {}", error.kind()))
        })?;
        match rule.matches.iter().flat_map(|matcher| &matcher.headers).any(|(name, _)| &**name == "host") {
            true => Err("matches on the Host header, which Traefik cannot do; use spec.hostnames".into()),
            false => Ok(()),
        }
    }

    fn lacks(rule: &Rule) -> Option<&'static str> {
        if !rule.filters().plugins.is_empty() {
            return Some("an APISIX plugin");
        }
        if rule.matches.iter().any(|matcher| matcher.tests.is_some() || matches!(matcher.path, Path::Uris(_))) {
            return Some("a test in APISIX's terms");
        }
        // It does without a backend's other settings.
        let mut tunings = rule.backends().iter().filter_map(|backend| backend.tuning.as_deref());
        if tunings.any(|tuning| tuning.name.is_some() || tuning.scheme().is_some_and(|scheme| scheme.ends_with('s'))) {
            return Some("APISIX's settings for a backend's nodes or its TLS");
        }
        // Later versions than 3.7.5 can, and one that cannot would let the requests fall through to other routes.
        if matches!(&rule.action, Action::Redirect(redirect) if redirect.status > 302) {
            return Some("a redirect status other than 301 and 302");
        }
        let any_header = rule.filters().cors.as_ref().filter(|cors| cors.headers == ["*".into()]);
        any_header.is_some_and(|cors| cors.credentials).then_some("CORS with credentials and any header")
    }

    async fn inspect(&mut self) -> Result<Inspection<EntryPoints>, Failure> {
        let stamp = self.stamp().await?;
        let revision = stamp.as_ref().map(|stamp| &stamp.revision);
        // With no stamp on one side or the other, this may be a new process.
        if revision.is_none() || self.known.is_none() {
            (self.version, self.loaded) = (self.version().await?, BTreeSet::new());
        }
        let layout = match self.known.take() {
            Some((known, layout)) if Some(&known) == revision => layout,
            _ => self.entry_points().await?,
        };
        self.known = revision.map(|revision| (revision.clone(), layout.clone()));
        let lacks_h2c_timeouts = self.version.is_some_and(|version| version < H2C_TIMEOUTS);
        let abilities = Abilities { ports: Some(layout.keys().copied().collect()), lacks_h2c_timeouts };
        Ok(Inspection { note: stamp.map(|stamp| stamp.note), abilities, layout })
    }

    fn encode(config: &Config, layout: &EntryPoints) -> Encoded {
        encode::encode(config, layout)
    }

    fn preview(config: &Config) -> (Value, Vec<(Key, String)>) {
        let bindings = config.routes.iter().flat_map(|served| &served.route.bindings).chain(config.isolated());
        let tls = config.frontages.iter().flat_map(|frontage| &frontage.tls_ports).map(|port| (*port, false));
        let sockets = bindings.map(|binding| (binding.port, binding.transport == Transport::Udp)).chain(tls);
        let sockets = sockets.map(|(port, udp)| (config.port_map.real(port), udp));
        let usual =
            |socket| EntryPoint { name: port_name(socket), sanitizes_paths: true, trusts_forwarded_headers: false };
        let encoded = encode::encode(config, &sockets.map(|socket| (socket, usual(socket))).collect());
        let mut document: Value = serde_json::from_slice(&encoded.json).unwrap_or_default();
        json_patch::merge(&mut document, &json!({"http": {"middlewares": {encode::STAMP: null}}}));
        redact::fields(&mut document, "keyFile");
        (document, encoded.withheld)
    }

    fn holds(&mut self, encoded: &Encoded) -> bool {
        self.known.as_ref().is_some_and(|(revision, _)| *revision == encoded.revision)
    }

    async fn changes(&self, _: &Config, encoded: &Encoded) -> Result<Changes, Failure> {
        let running: Option<Value> = self.admin.get("/api/rawdata").await?;
        Ok(changes::between(&running.unwrap_or_default(), &serde_json::from_slice(&encoded.json).unwrap_or_default()))
    }

    /// A 200 only means received, so this waits for the new stamp to show in the running configuration.
    async fn push(&mut self, encoded: &Encoded, permit: &Permit) -> Result<(), Failure> {
        let started = Instant::now();
        let mut patience = Duration::from_secs(1).max(self.apply_time * 3);
        while started.elapsed() < APPLY_LIMIT {
            let json = Some(encoded.json.clone());
            let answer = self.admin.write(permit, Method::PUT, "/api/providers/rest", json, HeaderMap::new()).await?;
            answer.ok().map_err(explain_missing_provider)?;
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

    async fn rejections(&mut self, config: &Config, encoded: &Encoded) -> Result<Vec<(Key, String)>, Failure> {
        Ok([self.disabled_routes(config).await?, self.unloaded_certificates(encoded).await?, encoded.withheld.clone()]
            .concat())
    }
}

impl Traefik {
    /// Traefik only logs a certificate that it cannot load.
    async fn unloaded_certificates(&mut self, encoded: &Encoded) -> Result<Vec<(Key, String)>, Failure> {
        #[derive(Deserialize)]
        struct Loaded {
            name: String,
        }

        if !encoded.certificates.keys().all(|fingerprint| self.loaded.contains(fingerprint)) {
            let listed: Option<Vec<Loaded>> = self.admin.get(&format!("/api/certificates?{ALL}")).await?;
            let Some(listed) = listed else { return Ok(Vec::new()) };
            self.loaded = listed.into_iter().map(|certificate| certificate.name).collect();
        }
        let unloaded = encoded.certificates.iter().filter(|(fingerprint, _)| !self.loaded.contains(*fingerprint));
        let told = |(id, secret): &(Key, Key)| {
            (
                id.clone(),
                format!(
                    "Traefik has not loaded the certificate in Secret {secret}. It cannot read it, or has one of its own for those names"
                ),
            )
        };
        Ok(unloaded.flat_map(|(_, users)| users).map(told).collect())
    }

    async fn disabled_routes(&self, config: &Config) -> Result<Vec<(Key, String)>, Failure> {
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
            // Only a bad rule is the route's own fault. Anything else would be blamed on it for good.
            let problem = error.iter().find(|problem| problem.contains("error while parsing rule"));
            // The cause comes last, after the whole rule.
            let problem = problem
                .and_then(|problem| problem.rsplit_once("error while "))
                .map(|(_, cause)| format!("Traefik failed {cause}"));
            let disabled = || Failure::Unexpected(format!("it disabled router {name}: {}", error.join("; ")));
            problems.insert(route, problem.ok_or_else(disabled)?);
        }
        let rejected = config.routes.iter().filter(|_| !problems.is_empty()).filter_map(|served| {
            let problem = problems.get(&*names::route_name(&served.route))?;
            Some((served.id.clone(), problem.clone()))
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
        let middleware: Option<Value> =
            self.admin.get(&format!("/api/http/middlewares/{}@rest", encode::STAMP)).await?;
        Ok(middleware.as_ref().and_then(encode::read_stamp))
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
