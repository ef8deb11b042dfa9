//! Resolves APISIX plugins, and the Secrets that they name, to the IR.

use serde_json::{Map, Value, json};
use troupe_actors::{Key, Needs, Resource, View};

use super::ingress_class::IngressClassBinding;
use crate::api::apisix::plugins::{ApisixPluginConfig, Literal, Plugin, PluginConfig, Switchable};
use crate::api::core::Secret;
use crate::api::{Anything, Problem, Reason, non_empty};
use crate::gateway::ir::Plugins;

/// The deepest that a plugin's settings may nest. A proxy's configuration is read back as one JSON document, so one
/// plugin past the parser's recursion limit would make all of it unreadable.
const DEPTH_LIMIT: usize = 32;

/// Declares the objects that plugins come from.
pub fn needs(needs: &mut Needs<'_>) {
    needs.watch::<Secret>().watch::<PluginConfig>().watch::<ApisixPluginConfig>();
}

/// The plugins of an ApisixPluginConfig.
pub fn of_apisix_plugin_config(view: &View<'_>, key: &Key) -> Result<Plugins, Problem> {
    let spec = &find::<ApisixPluginConfig>(view, key)?.spec;
    if let Some(class) = non_empty(&spec.ingress_class_name)
        && IngressClassBinding::of(view, Some(class)).is_none()
    {
        let message = format!("ApisixPluginConfig {key} is for IngressClass {class}, which is not troupe's");
        return Err(Problem::new(Reason::PluginConfigNotFound, message));
    }
    resolve(view, key, enabled(&spec.plugins))
}

/// The plugins of a PluginConfig, which an `ExtensionRef` filter names.
pub fn of_plugin_config(view: &View<'_>, key: &Key) -> Result<Plugins, Problem> {
    let config = find::<PluginConfig>(view, key)?;
    resolve(view, key, config.spec.plugins.iter().map(Entry::from))
}

fn find<'a, R: Resource>(view: &View<'a>, key: &Key) -> Result<&'a R, Problem> {
    let found = view.get::<R>(key).map(|object| &**object);
    found.ok_or_else(|| Problem::new(Reason::PluginConfigNotFound, format!("{} {key} does not exist", R::KIND)))
}

/// One plugin, in a form common to all the kinds that list plugins.
pub struct Entry<'a> {
    pub name: &'a str,
    pub config: Option<&'a Anything>,
    pub secret: Option<&'a str>,
}

impl<'a> From<&'a Plugin> for Entry<'a> {
    fn from(Plugin { name, config, secret_ref }: &'a Plugin) -> Self {
        Self { name, config: config.as_ref(), secret: secret_ref.as_ref().map(|secret| &*secret.name) }
    }
}

impl<'a> From<&'a Literal> for Entry<'a> {
    fn from(Literal { name, config }: &'a Literal) -> Self {
        Self { name, config: config.as_ref(), secret: None }
    }
}

pub fn enabled(plugins: &[Switchable]) -> impl Iterator<Item = Entry<'_>> {
    plugins.iter().filter(|plugin| plugin.enable).map(|Switchable { name, config, secret_ref, .. }| Entry {
        name,
        config: config.as_ref(),
        secret: secret_ref.as_deref().filter(|name| !name.is_empty()),
    })
}

pub fn resolve<'a>(view: &View<'_>, owner: &Key, entries: impl Iterator<Item = Entry<'a>>) -> Result<Plugins, Problem> {
    let mut plugins = Plugins::default();
    for entry in entries {
        plugins.settings.insert(entry.name.into(), entry.settings(view, owner)?);
        plugins.holds_secrets |= entry.secret.is_some();
    }
    Ok(plugins)
}

impl Entry<'_> {
    /// The plugin's `config`, with its Secret's keys merged in as dotted paths. The Secret is read from the namespace
    /// of `owner`, the object that lists the plugin, even if a route in another namespace uses it.
    pub fn settings(&self, view: &View<'_>, owner: &Key) -> Result<Value, Problem> {
        let problem = |reason, why: &str| Problem::new(reason, format!("Plugin {} of {owner} {why}", self.name));
        let mut settings = match self.config.map(|config| &config.0) {
            None | Some(Value::Null) => json!({}),
            Some(config @ Value::Object(_)) => config.clone(),
            Some(_) => return Err(problem(Reason::InvalidPlugin, "has a config that is not a map")),
        };
        if let Some(key) = self.secret.map(|name| owner.sibling(name)) {
            let secret = view.get::<Secret>(&key);
            let secret = secret
                .ok_or_else(|| problem(Reason::SecretNotFound, &format!("needs Secret {key}, which does not exist")))?;
            for name in secret.keys() {
                let text = secret
                    .text(name)
                    .ok_or_else(|| problem(Reason::InvalidPlugin, &format!("needs text in {name} of Secret {key}")))?;
                *at_path(&mut settings, name) = text.into();
            }
        }
        if depth(&settings) > DEPTH_LIMIT {
            return Err(problem(Reason::InvalidPlugin, &format!("has settings over {DEPTH_LIMIT} levels deep")));
        }
        Ok(settings)
    }
}

/// Returns the value at a dotted path, creating it if needed. A value along the path that is not a map becomes one.
fn at_path<'a>(settings: &'a mut Value, path: &str) -> &'a mut Value {
    path.split('.').fold(settings, |parent, name| {
        if !parent.is_object() {
            *parent = Map::new().into();
        }
        &mut parent[name]
    })
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dotted_key_sets_a_nested_field_and_keeps_the_others() {
        let mut settings = json!({"session": {"cookie": "a"}, "auth": "text"});
        for path in ["session.secret", "auth.key", "top"] {
            *at_path(&mut settings, path) = "s".into();
        }
        assert_eq!(settings, json!({"session": {"cookie": "a", "secret": "s"}, "auth": {"key": "s"}, "top": "s"}));
        assert_eq!(depth(&settings), 2);
    }
}
