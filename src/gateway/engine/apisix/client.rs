//! Speaks to one APISIX. It finds out which of the two admin APIs the proxy has.

use std::cell::LazyCell;
use std::collections::HashMap;

use reqwest::{Method, StatusCode};
use tokio::time::Instant;
use troupe_actors::Permit;

use super::etcd::Etcd;
use super::foreign::ForeignItems;
use super::item::{Document, Items};
use super::live::LiveConfig;
use super::rejection::{RejectedItems, by_owner, explain, is_clash};
use super::standalone::{self, Standalone};
use super::translator::ApisixTranslator;
use super::{output, takeover, validate};
use crate::gateway::engine::admin::{Admin, Failure};
use crate::gateway::engine::delivery::{Diff, Inspection};
use crate::gateway::engine::endpoint::AdminEndpoint;
use crate::gateway::engine::push::AdminClient;
use crate::gateway::engine::translation::Rejected;
use crate::gateway::ir::{Config, ProxyFeatures};

/// The most writes in one push. Each write finds every invalid item in it, so needing more means that the proxy's
/// answers are inconsistent.
const MOST_ROUNDS: usize = 8;

pub struct ApisixClient {
    admin: Admin,
    /// Which admin API the proxy has. It is `None` until the proxy has answered, and again after a failed read.
    mode: Option<Mode>,
    live: LiveConfig,
    /// Why the proxy rejected an item, by the item's hash.
    bad: HashMap<u64, String>,
    /// The revision of the last document that `live` was found to satisfy.
    satisfied: Option<u64>,
    /// When the last write ended.
    written_at: Option<Instant>,
}

enum Mode {
    Standalone(Standalone),
    Etcd(Etcd),
}

impl AdminClient for ApisixClient {
    type Translator = ApisixTranslator;

    fn new(endpoint: &AdminEndpoint) -> Result<Self, Failure> {
        let admin = Admin::new(endpoint, Some(validate::KEY_HEADER))?;
        Ok(Self {
            admin,
            mode: None,
            live: LiveConfig::default(),
            bad: HashMap::new(),
            satisfied: None,
            written_at: None,
        })
    }

    async fn inspect(&mut self) -> Result<(Inspection, ForeignItems), Failure> {
        let mut mode = match self.mode.take() {
            Some(mode) => mode,
            None => {
                // The proxy may have restarted with other plugins, so its earlier rejections no longer hold.
                self.bad.clear();
                self.detect().await?
            }
        };
        let changed_lists = match &mut mode {
            Mode::Standalone(api) => api.read_if_changed(&self.admin).await?,
            Mode::Etcd(api) => api.read_if_changed(&self.admin, &self.live).await?,
        };
        self.mode = Some(mode);
        if let Some(lists) = changed_lists {
            let live = LiveConfig::classify(lists, self.admin.controller());
            if live.ours.is_empty() {
                self.bad.clear();
            }
            (self.live, self.satisfied) = (live, None);
        }
        let inspection = Inspection { marker: self.live.marker(), features: ProxyFeatures::default() };
        Ok((inspection, self.live.foreign_items.clone()))
    }

    fn is_in_sync(&mut self, document: &Document) -> bool {
        if self.satisfied != Some(document.revision) {
            let is_met = self.live.differences(&self.live.next(document, &self.bad)).next().is_none();
            self.satisfied = is_met.then_some(document.revision);
        }
        self.satisfied.is_some() && !matches!(&self.mode, Some(Mode::Standalone(api)) if api.needs_a_put())
    }

    async fn diff(&self, config: &Config, document: &Document) -> Result<Diff, Failure> {
        let (live, next) = (&self.live, self.live.next(document, &self.bad));
        Ok(Diff {
            items: output::changes(config, live, &next),
            replaced: takeover::replaced(live, &next),
            impacts: takeover::differences(config, live, &next),
        })
    }

    async fn push(&mut self, document: &Document, permit: &Permit) -> Result<(), Failure> {
        self.satisfied = None;
        let mut before = Some((self.live.consumers(), self.clashes()));
        for _ in 0..MOST_ROUNDS {
            let next = self.live.next(document, &self.bad);
            let rejected = self.write(permit, next).await;
            self.written_at = Some(Instant::now());
            let rejected = rejected?;
            if rejected.is_empty() {
                let still_wanted = document.items.values().filter_map(|item| self.bad.remove_entry(&item.hash));
                self.bad = still_wanted.collect();
                // APISIX compares a credential with those that it is running, so one that moves needs a second try.
                if self.clashes() == 0
                    || before.take().is_none_or(|before| before == (self.live.consumers(), self.clashes()))
                {
                    return Ok(());
                }
                tokio::time::sleep(standalone::APPLIED_AFTER * 2).await;
                self.bad.retain(|_, why| !is_clash(why));
            }
            self.bad.extend(rejected.into_iter().map(|(item, why)| (item.hash, why)));
        }
        Err(Failure::Unexpected("it keeps rejecting what is left of the configuration".into()))
    }

    fn repeat_at(&self) -> Option<Instant> {
        if let Some(Mode::Standalone(api)) = &self.mode { api.repeat_at } else { None }
    }

    /// APISIX answers a write before its workers have it, and cannot be asked whether they do.
    fn served_at(&self) -> Option<Instant> {
        let polled_at = if let Some(Mode::Standalone(api)) = &self.mode { api.polled_at } else { None };
        self.written_at.max(polled_at).map(|at| at + standalone::APPLIED_AFTER * 2)
    }

    async fn rejections(&mut self, config: &Config, document: &Document) -> Result<Rejected, Failure> {
        let (with_secrets, mut reasons) = (LazyCell::new(|| config.ids_with_secrets()), Vec::new());
        for ((list, id), item) in document.items.iter().filter(|_| !self.bad.is_empty()) {
            let Some(why) = self.bad.get(&item.hash) else { continue };
            // No status would report an item that has no owner, so it fails the whole push.
            let shared = || Failure::Unexpected(format!("it rejects a shared item: {why}"));
            let owner = item.owner.clone().ok_or_else(shared)?;
            let why = explain(why, with_secrets.contains(&owner));
            reasons.push((owner, format!("APISIX rejected {} {id}: {why}", list.noun())));
        }
        Ok(by_owner(reasons.into_iter().chain(document.skipped.iter().cloned())))
    }
}

impl ApisixClient {
    fn clashes(&self) -> usize {
        self.bad.values().filter(|why| is_clash(why)).count()
    }

    async fn write(&mut self, permit: &Permit, next: Items) -> Result<RejectedItems, Failure> {
        match &mut self.mode {
            Some(Mode::Standalone(api)) => api.write(&self.admin, permit, &mut self.live, next).await,
            Some(Mode::Etcd(api)) => api.write(&self.admin, permit, &mut self.live, next).await,
            None => Err(Failure::Unexpected("it has yet to answer".into())),
        }
    }

    async fn detect(&self) -> Result<Mode, Failure> {
        let answer = self.admin.ask(Method::HEAD, standalone::PATH, None).await?;
        match answer.status {
            StatusCode::NOT_FOUND => Ok(Mode::Etcd(Etcd::default())),
            _ => answer.ok().map(|_| Mode::Standalone(Standalone::default())),
        }
    }
}
