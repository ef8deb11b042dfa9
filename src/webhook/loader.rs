//! Hands the server its certificate, whoever issued it, and keeps the pod unready until it has one.

use std::path::PathBuf;
use std::pin::pin;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use futures::StreamExt;
use tokio::time::{Instant, timeout_at};
use troupe_actors::{Error, Files, FolderWatch, Handle, Key, Needs, Operator, Runnable, View};
use troupe_observability::metrics::{Family, Gauge};
use troupe_observability::{Health, NotReady};

use super::WebhookLocation;
use super::server::{CertResolver, Server};
use crate::api::document::{TlsSecret, read};
use crate::config::Ca;
use crate::util::tls::ServingCertificate;

/// How long to stay unready while waiting for the leader to create the Secret. The leader may be an older release that
/// never will, and a rolling update does not stop that leader until this pod is ready.
const WAIT_FOR_LEADER: Duration = Duration::from_secs(5);

static EXPIRY: LazyLock<Family<1, Gauge>> = LazyLock::new(|| {
    Family::gauges("certificate_expiry_timestamp_seconds", "When the certificate in use expires", ["certificate"])
});

/// A certificate in a folder, such as a mounted Secret's.
pub struct Mounted {
    pub folder: PathBuf,
    /// The names of the certificate's file and of the key's.
    pub chain: String,
    pub key: String,
}

impl Mounted {
    pub fn install(self, operator: Operator, server: &Server, health: &Health) -> Operator {
        operator.runnable(FolderWatch::new(self.derived(), &self.folder)).runnable(Loader::new(
            Some(self),
            server,
            health,
        ))
    }

    fn derived(&self) -> Key {
        Key::global("webhook-certificate")
    }

    fn find(&self, view: &View<'_>) -> Found {
        let file = |name| view.derived::<Files>(&self.derived()).and_then(|files| files.get(name)).unwrap_or_default();
        let unusable = |why| Found::Unusable(format!("The folder {} {why}", self.folder.display()));
        ServingCertificate::read(file(&self.chain), file(&self.key)).map_or_else(unusable, Found::Certificate)
    }
}

pub struct Loader {
    /// With `None`, the certificate is read from the webhooks' Secret.
    mounted: Option<Mounted>,
    resolver: Arc<CertResolver>,
    health: Health,
    unready: Option<NotReady>,
}

enum Found {
    Certificate(ServingCertificate),
    NotNeeded,
    NotYetIssued,
    Unusable(String),
}

fn find(view: &View<'_>) -> Found {
    let endpoint = match WebhookLocation::of(view) {
        Some(WebhookLocation::At(endpoint)) => endpoint,
        Some(WebhookLocation::Unknown(why)) => return Found::Unusable(why.clone()),
        Some(WebhookLocation::Nowhere) | None => return Found::NotNeeded,
    };
    let unusable = |why| Found::Unusable(format!("Secret {} {why}", endpoint.secret));
    match read::<TlsSecret>(view, &endpoint.secret) {
        Ok(Some(secret)) => ServingCertificate::read(secret.pem("tls.crt"), secret.pem("tls.key"))
            .map_or_else(unusable, Found::Certificate),
        Ok(None) if endpoint.ca == Some(Ca::Secret) => Found::NotYetIssued,
        Ok(None) => unusable("does not exist"),
        Err(problem) => Found::Unusable(problem.message),
    }
}

impl Loader {
    pub fn new(mounted: Option<Mounted>, server: &Server, health: &Health) -> Self {
        Self { mounted, resolver: server.certificate(), health: health.clone(), unready: None }
    }

    /// Updates the served certificate and the pod's readiness. Returns whether the pod is waiting for the leader to
    /// issue one.
    fn update(&mut self, found: Found) -> bool {
        let is_serving = self.resolver.0.lock().is_some();
        match found {
            Found::Certificate(ServingCertificate { certified_key, not_after, .. }) => {
                if self
                    .resolver
                    .0
                    .lock()
                    .replace(certified_key.clone())
                    .is_none_or(|before| before.cert != certified_key.cert)
                {
                    tracing::info!(expires = %not_after, "serving webhooks with a new certificate");
                }
                EXPIRY.with(["webhook"]).set(not_after.as_second());
                self.unready = None;
            }
            Found::Unusable(why) if is_serving => tracing::warn!("{why}; the last good certificate stays in use"),
            Found::Unusable(why) => self.unready = Some(self.health.not_ready(why)),
            Found::NotNeeded => self.unready = None,
            Found::NotYetIssued => return self.unready.is_some(),
        }
        false
    }
}

impl Runnable for Loader {
    fn needs(&self, needs: &mut Needs<'_>) {
        needs.read::<WebhookLocation>().watch::<TlsSecret>().read::<Files>();
    }

    fn start(mut self, runtime: Handle) -> Result<(), Error> {
        self.unready = Some(self.health.not_ready("loading the webhooks' certificate"));
        let (subscription, crash_guard) = (runtime.subscribe(), runtime.crash_guard("certificate loader"));
        actix::spawn(async move {
            let _crash_guard = crash_guard;
            let (mut changes, mut deadline) = (pin!(subscription.changes()), None);
            loop {
                match deadline {
                    Some(at) if timeout_at(at, changes.next()).await.is_err() => self.unready = None,
                    Some(_) => {}
                    None => _ = changes.next().await,
                }
                let found = subscription
                    .read(|view| self.mounted.as_ref().map_or_else(|| find(view), |mounted| mounted.find(view)));
                let is_waiting = found.is_some_and(|found| self.update(found));
                deadline = is_waiting.then(|| deadline.unwrap_or_else(|| Instant::now() + WAIT_FOR_LEADER));
            }
        });
        Ok(())
    }
}
