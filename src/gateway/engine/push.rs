//! Delivery to proxies that have an admin API: troupe polls each one, and pushes when it is behind.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::{Arc, Weak};

use async_trait::async_trait;
use parking_lot::Mutex;
use tokio::time::Instant;
use troupe_actors::{Permit, Worker};

use super::admin::Failure;
use super::delivery::{Connection, Delivery, Diff, Inspection, Update};
use super::endpoint::AdminEndpoint;
use super::translation::{Rejected, Translation, Translator};
use crate::gateway::ir::Config;

pub type ProxyInfoOf<C> = <<C as AdminClient>::Translator as Translator>::ProxyInfo;
pub type DocumentOf<C> = <<C as AdminClient>::Translator as Translator>::Document;

/// An engine's client for one proxy. Its methods are those of [`Connection`] and [`Update`], with the engine's types.
pub trait AdminClient: Sized + 'static {
    type Translator: Translator;

    fn new(endpoint: &AdminEndpoint) -> Result<Self, Failure>;

    async fn inspect(&mut self) -> Result<(Inspection, ProxyInfoOf<Self>), Failure>;

    fn is_in_sync(&mut self, document: &DocumentOf<Self>) -> bool;

    async fn diff(&self, config: &Config, document: &DocumentOf<Self>) -> Result<Diff, Failure>;

    async fn push(&mut self, document: &DocumentOf<Self>, permit: &Permit) -> Result<(), Failure>;

    async fn rejections(&mut self, config: &Config, document: &DocumentOf<Self>) -> Result<Rejected, Failure>;

    fn repeat_at(&self) -> Option<Instant> {
        None
    }

    fn served_at(&self) -> Option<Instant> {
        None
    }
}

type SharedTranslation<C> = Mutex<Translation<<C as AdminClient>::Translator>>;
/// One translation for each kind of proxy that is connected. It is dropped with the last connection that uses it.
type Translations<C> = Rc<RefCell<Vec<(ProxyInfoOf<C>, Weak<SharedTranslation<C>>)>>>;

/// The [`Delivery`] for an [`AdminClient`].
pub struct Push<C: AdminClient>(Translations<C>);

impl<C: AdminClient> Push<C> {
    pub fn boxed() -> Box<dyn Delivery> {
        Box::new(Self(Rc::default()))
    }
}

impl<C: AdminClient> Delivery for Push<C> {
    fn connect(&self, endpoint: &AdminEndpoint) -> Result<Box<dyn Connection>, Failure> {
        let (client, translations) = (C::new(endpoint)?, self.0.clone());
        Ok(Box::new(PushConnection { client, translations, translation: None, prepared: None }))
    }
}

struct PushConnection<C: AdminClient> {
    client: C,
    translations: Translations<C>,
    /// `None` until the proxy has been inspected.
    translation: Option<Arc<SharedTranslation<C>>>,
    /// Kept so that a poll which finds no change needs no work.
    prepared: Option<(Arc<Config>, Arc<DocumentOf<C>>)>,
}

impl<C: AdminClient> PushConnection<C> {
    fn translation_for(&self, proxy: ProxyInfoOf<C>) -> Arc<SharedTranslation<C>> {
        let mut translations = self.translations.borrow_mut();
        translations.retain(|(_, translation)| translation.strong_count() > 0);
        let existing = translations.iter().find(|(known, _)| *known == proxy).and_then(|(_, weak)| weak.upgrade());
        existing.unwrap_or_else(|| {
            let new = Arc::new(Mutex::new(Translation::new(proxy.clone())));
            translations.push((proxy, Arc::downgrade(&new)));
            new
        })
    }
}

#[async_trait(?Send)]
impl<C: AdminClient> Connection for PushConnection<C> {
    async fn inspect(&mut self) -> Result<Inspection, Failure> {
        let (inspection, proxy) = self.client.inspect().await?;
        let translation = self.translation_for(proxy);
        if !self.translation.as_ref().is_some_and(|old| Arc::ptr_eq(old, &translation)) {
            (self.translation, self.prepared) = (Some(translation), None);
        }
        Ok(inspection)
    }

    async fn prepare<'a>(
        &'a mut self,
        config: &Arc<Config>,
        worker: Option<&Worker>,
    ) -> Result<Box<dyn Update + 'a>, Failure> {
        let document = match self.prepared.take().filter(|(prepared, _)| Arc::ptr_eq(prepared, config)) {
            Some((_, document)) => document,
            None => {
                let unasked = || Failure::Unexpected("it has yet to answer".into());
                let (translation, config) = (self.translation.clone().ok_or_else(unasked)?, config.clone());
                let job = move || translation.lock().document(&config);
                match worker {
                    Some(worker) => worker.run(job).await.map_err(|panic| Failure::Unexpected(panic.to_string()))?,
                    None => job(),
                }
            }
        };
        let (config, document) = self.prepared.insert((config.clone(), document));
        Ok(Box::new(PushUpdate { client: &mut self.client, config, document }))
    }

    fn repeat_at(&self) -> Option<Instant> {
        self.client.repeat_at()
    }

    fn served_at(&self) -> Option<Instant> {
        self.client.served_at()
    }
}

struct PushUpdate<'a, C: AdminClient> {
    client: &'a mut C,
    config: &'a Config,
    document: &'a DocumentOf<C>,
}

#[async_trait(?Send)]
impl<C: AdminClient> Update for PushUpdate<'_, C> {
    fn is_in_sync(&mut self) -> bool {
        self.client.is_in_sync(self.document)
    }

    fn skipped(&self) -> Rejected {
        C::Translator::skipped(self.document)
    }

    async fn diff(&self) -> Result<Diff, Failure> {
        self.client.diff(self.config, self.document).await
    }

    async fn push(&mut self, permit: &Permit) -> Result<(), Failure> {
        self.client.push(self.document, permit).await
    }

    async fn rejections(&mut self) -> Result<Rejected, Failure> {
        self.client.rejections(self.config, self.document).await
    }
}
