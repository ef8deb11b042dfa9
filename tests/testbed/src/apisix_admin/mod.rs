//! A strict stand-in for the admin API of APISIX 3.18, in either of its modes. It carries no traffic.
//!
//! It responds as APISIX does. It also records a violation for whatever APISIX would refuse, or accept and then
//! mishandle.

mod check;
mod defects;
mod etcd;
mod instance;
mod items;
mod schema;
mod serve;
mod standalone;
mod workers;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use serde_json::{Value, json};

use crate::net::Server;
pub use instance::{AdminMode, AdminWrite};
use instance::{Instance, Store};
use serve::{Shared, TlsTerminator};

/// How long a restart makes the API unavailable. APISIX takes longer, but an instant restart could go unnoticed by any
/// client.
const RESTART: Duration = Duration::from_millis(300);

pub struct ApisixAdmin {
    pub mode: AdminMode,
    server: Server,
    tls: TlsTerminator,
    shared: Arc<Shared>,
}

impl ApisixAdmin {
    pub const KEY: &str = "test-admin-key";
    pub const VIEWER_KEY: &str = "test-viewer-key";

    pub fn start(mode: AdminMode) -> Result<Self> {
        let shared = Arc::new(Shared { instance: Instance::new(mode).into(), stalled: Default::default() });
        let server = Server::start(axum::Router::new().fallback(serve::answer).with_state(shared.clone()))?;
        Ok(Self { mode, tls: TlsTerminator::start(server.port.to_string())?, server, shared })
    }

    pub fn port(&self) -> u16 {
        self.server.port.number
    }

    pub fn url(&self) -> String {
        self.server.port.url()
    }

    /// The URL of the same API over TLS, with an untrusted certificate.
    pub fn tls_url(&self) -> String {
        format!("https://{}", self.tls.port)
    }

    /// The items of a list such as `routes`, by id, that HTTP workers use. They may differ from the stored items.
    pub fn live(&self, list: &str) -> BTreeMap<String, Value> {
        self.shared.instance.lock().live().remove(list).unwrap_or_default()
    }

    /// The items of a list that TCP and UDP workers use. Those workers reload separately from the HTTP workers.
    pub fn live_for_streams(&self, list: &str) -> BTreeMap<String, Value> {
        self.shared.instance.lock().live_for_streams().remove(list).unwrap_or_default()
    }

    /// The document that a GET of the standalone API returns.
    pub fn document(&self) -> Result<Value> {
        self.standalone(|store| store.document())
    }

    /// Every authenticated write over HTTP, including those that were refused.
    pub fn writes(&self) -> Vec<AdminWrite> {
        self.shared.instance.lock().writes.clone()
    }

    /// Every request that was answered, as `GET /apisix/admin/routes 200`.
    pub fn requests(&self) -> Vec<String> {
        self.shared.instance.lock().requests.clone()
    }

    /// The mistakes that clients have made. Rejections that a test injected are not included.
    pub fn violations(&self) -> Vec<String> {
        self.shared.instance.lock().violations.clone()
    }

    /// Adds or replaces the items in a document's lists, and takes its versions, as another client's write would.
    pub fn load(&self, document: &Value) {
        self.shared.instance.lock().store.load(document);
    }

    pub fn put(&self, list: &str, item: Value) {
        self.load(&json!({list: [item]}));
    }

    pub fn delete(&self, list: &str, id: &str) {
        self.shared.instance.lock().store.remove(list, id);
    }

    /// Rejects the items for which `rejects(list, item)` is true, as an APISIX that lacks a plugin would.
    pub fn reject(&self, rejects: impl Fn(&str, &Value) -> bool + Send + 'static) {
        self.shared.instance.lock().rules.rejects = Box::new(rejects);
    }

    pub fn set_key(&self, key: &str) {
        self.shared.instance.lock().key = key.into();
    }

    /// Sets the size in bytes above which a document erases the standalone store.
    pub fn set_store_limit(&self, bytes: usize) -> Result<()> {
        self.standalone(|store| store.limit = bytes)
    }

    /// Gives the next accepted document the same timestamp as the last, so that the stream workers miss it.
    pub fn repeat_second(&self) -> Result<()> {
        self.standalone(|store| store.repeats_second = true)
    }

    /// Leaves requests unanswered, until [`resume`](Self::resume).
    pub fn stall(&self) {
        self.shared.stalled.send_replace(true);
    }

    pub fn resume(&self) {
        self.shared.stalled.send_replace(false);
    }

    /// Is unavailable for a moment, and loses all items. In etcd mode, that simulates a new etcd.
    pub fn restart(&self) {
        self.shared.instance.lock().is_down = true;
        std::thread::sleep(RESTART);
        let mut instance = self.shared.instance.lock();
        instance.store.clear();
        instance.is_down = false;
    }

    fn standalone<T>(&self, act: impl FnOnce(&mut standalone::Standalone) -> T) -> Result<T> {
        match &mut self.shared.instance.lock().store {
            Store::Standalone(store) => Ok(act(store)),
            Store::Etcd(_) => bail!("only the standalone API has that"),
        }
    }
}
