//! Reads the default domain's certificate from two files or from a server. It is published only with a matching key.

use std::cell::Cell;
use std::path::Path;
use std::pin::pin;
use std::sync::LazyLock;
use std::time::Duration;

use futures::StreamExt;
use jiff::Timestamp;
use k8s_openapi::ByteString;
use reqwest::{Client, StatusCode};
use serde::Deserialize;
use tokio::runtime::Runtime;
use tokio::time::{Instant, timeout_at};
use troupe_actors::{
    Backoff, Derived, Error, Files, FolderWatch, Handle, Key, Needs, Operator, Runnable, Simulation, View,
};
use troupe_observability::metrics::{Counter, Family, Gauge, register};

use crate::config::{AppRoutingSettings, Section};
use crate::util::download::{self, failure};
use crate::util::tls::KeyPair;

const OFF: &str = "The operator's setting appRouting.enableDefaultDomain is off";
const TIME_LIMIT: Duration = Duration::from_secs(15);
const MAX_RETRY_DELAY: Duration = Duration::from_secs(30);

static FETCHES: LazyLock<Family<1, Counter>> = LazyLock::new(|| {
    Family::counters("default_domain_fetches", "Requests for the default domain's certificate", ["result"])
});
static EXPIRY: LazyLock<Gauge> = LazyLock::new(|| {
    register(
        "default_domain_expiry_timestamp_seconds",
        "When the default domain's certificate expires; 0 without one",
        Gauge::default(),
    )
});

/// The time until the default domain's certificate expires, or NaN while there is none.
pub fn seconds_to_expiry() -> f64 {
    if EXPIRY.get() == 0 { f64::NAN } else { (EXPIRY.get() - Timestamp::now().as_second()) as f64 }
}

/// The default domain's last good certificate, or why there has been none. It is not published before the first attempt
/// ends.
#[derive(PartialEq)]
pub struct Issued(pub Result<Certificate, String>);

impl Derived for Issued {}

impl Issued {
    fn key() -> Key {
        Key::global("default-domain")
    }

    pub fn of<'a>(view: &View<'a>) -> Option<&'a Self> {
        view.derived(&Self::key())
    }
}

/// Not `Debug`, because it holds a private key.
#[derive(PartialEq)]
pub struct Certificate {
    pub chain: Vec<u8>,
    pub key: Vec<u8>,
    pub domain: Option<String>,
    pub expires: Timestamp,
}

impl Certificate {
    fn read(chain: &[u8], key: &[u8]) -> Result<Self, &'static str> {
        let pair = KeyPair::read(chain, key)?;
        Ok(Self { chain: chain.into(), key: key.into(), domain: pair.first_dns_name(), expires: pair.not_after })
    }
}

/// A folder, and a file's name in it.
type FilePath = (String, String);

fn files_key(folder: &str) -> Key {
    Key::global(&format!("default-domain {folder}"))
}

fn files(at_start: &AppRoutingSettings) -> Option<[FilePath; 2]> {
    let file = |path: &String| {
        let (folder, name) = (Path::new(path).parent().filter(|folder| *folder != ""), Path::new(path).file_name());
        (folder.unwrap_or(Path::new(".")).display().to_string(), name.unwrap_or_default().display().to_string())
    };
    let paths = at_start.default_domain_cert_path.as_ref().zip(at_start.default_domain_key_path.as_ref());
    paths.map(|(chain, key)| [file(chain), file(key)])
}

/// Reads the certificate once and publishes it in a settled simulation, in place of the [`Source`] runnable. A file or
/// a server that cannot be reached is an error and publishes nothing, because the real operator might reach it.
pub fn fetch_certificate_once(
    simulation: &mut Simulation,
    at_start: &AppRoutingSettings,
    runtime: &Runtime,
) -> Result<(), String> {
    let failure = Cell::new(None);
    let read = |(folder, name): &FilePath| {
        let path = Path::new(folder).join(name);
        std::fs::read(&path)
            .map_err(|error| failure.set(Some(format!("cannot read {}: {error}", path.display()))))
            .unwrap_or_default()
    };
    let outcome = match simulation.read(|view| Source { files: files(at_start) }.find(view, read)) {
        Found::Off => Err(OFF.into()),
        Found::InFiles(outcome) => failure.take().map_or(Ok(outcome), Err)?,
        Found::At(url, _) => {
            served(Ok(runtime.block_on(fetch(&url)).map_err(|why| format!("the default domain's server {why}"))?))
        }
    };
    simulation.publish(&Issued::key(), Issued(outcome));
    simulation.settle();
    Ok(())
}

pub fn install(mut operator: Operator, at_start: &AppRoutingSettings) -> Operator {
    let files = files(at_start);
    let mut folders: Vec<_> = files.iter().flatten().map(|(folder, _)| folder).collect();
    folders.dedup();
    for folder in folders {
        let names = files.iter().flatten().filter(|(parent, _)| parent == folder).map(|(_, name)| name.clone());
        operator = operator.runnable(FolderWatch::new(files_key(folder), folder).only(names));
    }
    operator.runnable(Source { files })
}

struct Source {
    /// The paths of the certificate chain and of the key.
    files: Option<[FilePath; 2]>,
}

enum Found {
    Off,
    InFiles(Result<Certificate, String>),
    /// The server's URL, and how long its answer may be cached.
    At(String, Duration),
}

impl Source {
    fn find(&self, view: &View<'_>, read: impl Fn(&FilePath) -> Vec<u8>) -> Found {
        let settings = AppRoutingSettings::of(view);
        match (&settings.default_domain_server_address, &self.files) {
            _ if !settings.enable_default_domain => Found::Off,
            (Some(url), _) => Found::At(url.to_string(), settings.default_domain_cert_cache_ttl.0),
            (None, None) => Found::InFiles(Err("The paths of the files count only in the operator's --config".into())),
            (None, Some(paths)) => {
                let [chain, key] = paths.each_ref().map(read);
                Found::InFiles(
                    Certificate::read(&chain, &key).map_err(|why| format!("The operator's pair of files {why}")),
                )
            }
        }
    }
}

fn watched(view: &View<'_>, (folder, name): &FilePath) -> Vec<u8> {
    view.derived::<Files>(&files_key(folder)).and_then(|files| files.get(name)).unwrap_or_default().into()
}

fn served(answer: Result<Option<Certificate>, String>) -> Result<Certificate, String> {
    let found = answer.and_then(|found| found.ok_or("has not issued it yet".into()));
    found.map_err(|why| format!("The certificate's server {why}"))
}

/// Gets the certificate from the server. `None` means that it has not been issued yet.
async fn fetch(url: &str) -> Result<Option<Certificate>, String> {
    #[derive(Deserialize)]
    struct Answer {
        cert: ByteString,
        key: ByteString,
    }
    let client = Client::builder().no_proxy().timeout(TIME_LIMIT).user_agent(crate::util::NAME);
    // Plain HTTP needs no root CAs, and loading the system's fails in an image that has none.
    let client = if url.starts_with("http://") { client.tls_certs_only([]) } else { client };
    let response = client.build().map_err(failure)?.get(url).send().await.map_err(failure)?;
    match response.status() {
        StatusCode::OK => {}
        StatusCode::NOT_FOUND => return Ok(None),
        status => return Err(format!("answers {status}")),
    }
    let body = download::body(response).await?;
    // The parser's error is dropped, because it could quote the key.
    let Answer { cert, key } =
        serde_json::from_slice(&body).map_err(|_| "does not answer with JSON that has cert and key in base64")?;
    Certificate::read(&cert.0, &key.0).map(Some).map_err(|why| format!("gives an answer that {why}"))
}

impl Runnable for Source {
    fn needs(&self, needs: &mut Needs<'_>) {
        needs.read::<AppRoutingSettings>().read::<Files>().publish::<Issued>();
    }

    fn start(self, runtime: Handle) -> Result<(), Error> {
        let (subscription, crash_guard) = (runtime.subscribe(), runtime.crash_guard("default domain"));
        ["success", "not_found", "error"].into_iter().for_each(|result| _ = FETCHES.with([result]));
        actix::spawn(async move {
            let (_crash_guard, mut changes, mut due, mut backoff) =
                (crash_guard, pin!(subscription.changes()), None, Backoff::default());
            loop {
                match due.take() {
                    Some(due) => _ = timeout_at(due, changes.next()).await,
                    None => _ = changes.next().await,
                }
                let outcome = match subscription.read(|view| self.find(view, |file| watched(view, file))) {
                    None => continue,
                    Some(Found::Off) => {
                        EXPIRY.set(0);
                        Err(OFF.into())
                    }
                    Some(Found::InFiles(outcome)) => outcome,
                    Some(Found::At(url, lifetime)) => {
                        let answer = fetch(&url).await;
                        FETCHES
                            .with([answer
                                .as_ref()
                                .map_or("error", |found| if found.is_some() { "success" } else { "not_found" })])
                            .inc();
                        let outcome = served(answer);
                        let wait = match &outcome {
                            Ok(certificate) => {
                                backoff.reset();
                                let left = Duration::try_from(certificate.expires.duration_since(Timestamp::now()))
                                    .unwrap_or_default();
                                lifetime.min((left / 2).max(MAX_RETRY_DELAY))
                            }
                            Err(_) => backoff.next(Duration::from_secs(1), MAX_RETRY_DELAY).min(lifetime),
                        };
                        due = Some(Instant::now() + wait);
                        outcome
                    }
                };
                match outcome {
                    Err(why) if EXPIRY.get() != 0 => {
                        tracing::warn!("{why}; the default domain keeps its last good certificate")
                    }
                    outcome => {
                        outcome.iter().for_each(|certificate| _ = EXPIRY.set(certificate.expires.as_second()));
                        runtime.publish(&Issued::key(), Some(Issued(outcome)), None);
                    }
                }
            }
        });
        Ok(())
    }
}
