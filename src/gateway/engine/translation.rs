//! Keeps a data plane's translation up to date, from one snapshot of its IR to the next.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;
use troupe_actors::Key;

use crate::gateway::ir::{Changes, Config};

/// What a proxy does not serve, by the id of the route, certificate or plugin, with the reason.
pub type Rejected = BTreeMap<Key, String>;

/// Translates the IR to one engine's resources.
///
/// The result must depend only on the configuration and the `ProxyInfo`, and not on the changes that led to them, or a
/// new leader would push where nothing has changed.
pub trait Translator: Send + 'static {
    /// What the translation needs to know about a running proxy. It seldom changes.
    type ProxyInfo: Clone + PartialEq + Send;
    /// A whole configuration, ready to send.
    type Document: Send + Sync;

    fn new(proxy: Self::ProxyInfo) -> Self;

    /// Translates what has changed, and returns how many resources that took.
    fn update(&mut self, config: &Config, changes: &Changes) -> usize;

    /// Joins the translated resources.
    fn document(&self, config: &Config) -> Self::Document;

    /// What was left out of `document`, because the proxy would take it and then serve it wrongly.
    fn skipped(document: &Self::Document) -> Rejected;

    /// The proxy to assume when there is none to ask.
    fn assumed_proxy(config: &Config) -> Self::ProxyInfo;

    /// `document` as it is printed: without secrets or the ownership marker.
    fn printable(config: &Config, document: &Self::Document) -> Value;
}

/// A [`Translator`], with the snapshot that it has last been given.
pub struct Translation<T: Translator> {
    pub proxy: T::ProxyInfo,
    translator: T,
    config: Option<Arc<Config>>,
    document: Option<Arc<T::Document>>,
}

impl<T: Translator> Translation<T> {
    pub fn new(proxy: T::ProxyInfo) -> Self {
        Self { translator: T::new(proxy.clone()), proxy, config: None, document: None }
    }

    /// Moves on to `config`, and returns how many resources were translated for that.
    pub fn update(&mut self, config: &Arc<Config>) -> usize {
        // The snapshot is taken out meanwhile, so that after a panic the next call starts afresh.
        let old = self.config.take();
        let mut translated = 0;
        if !old.as_ref().is_some_and(|old| Arc::ptr_eq(old, config)) {
            let changes = Changes::between(old.as_deref(), config);
            if changes.is_reset {
                self.translator = T::new(self.proxy.clone());
            }
            self.document = None;
            translated = self.translator.update(config, &changes);
        }
        self.config = Some(config.clone());
        translated
    }

    pub fn document(&mut self, config: &Arc<Config>) -> Arc<T::Document> {
        self.update(config);
        self.document.get_or_insert_with(|| self.translator.document(config).into()).clone()
    }
}

/// Translates for no proxy in particular, as `troupe render` does.
pub trait Renderer {
    /// Translates what has changed since the last call, and returns how many resources that took.
    #[cfg(test)]
    fn update(&mut self, config: &Arc<Config>) -> usize;

    /// The configuration as it is printed, and what is left out of it.
    fn render(&mut self, config: &Arc<Config>) -> (Value, Rejected);
}

/// The [`Renderer`] for a [`Translator`].
pub struct Offline<T: Translator>(Option<Translation<T>>);

impl<T: Translator> Offline<T> {
    pub fn boxed() -> Box<dyn Renderer> {
        Box::new(Self(None))
    }

    fn translation(&mut self, config: &Config) -> &mut Translation<T> {
        let proxy = T::assumed_proxy(config);
        self.0.take_if(|translation| translation.proxy != proxy);
        self.0.get_or_insert_with(|| Translation::new(proxy))
    }
}

impl<T: Translator> Renderer for Offline<T> {
    #[cfg(test)]
    fn update(&mut self, config: &Arc<Config>) -> usize {
        self.translation(config).update(config)
    }

    fn render(&mut self, config: &Arc<Config>) -> (Value, Rejected) {
        let document = self.translation(config).document(config);
        (T::printable(config, &document), T::skipped(&document))
    }
}
