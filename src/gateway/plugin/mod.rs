//! APISIX's plugins, from the objects that list them to the routing model.

mod consumer;
mod credential;
mod global;
mod shared;

use serde_json::{Map, Value, json};
use troupe_actors::{Condition, Key, Needs, Plan, Resource, Status, View};

pub use consumer::Consumers;
pub use global::GlobalRules;
pub use shared::{SharedConfigs, named_by_annotation};

use super::Problem;
use super::data_plane::PlaneRef;
use super::engine::EngineKind;
use super::ingress::Serving;
use super::model::Plugins;
use crate::api::Anything;
use crate::api::core::Secret;
use crate::api::plugins::{ApisixPluginConfig, Plugin, PluginConfig, Switchable};

/// What a proxy holds is read back as one document, and a parser takes only so many levels.
const DEPTH_LIMIT: usize = 32;

/// Declares what [`named_by_filter`] and [`named_by_annotation`] read, besides IngressClasses.
pub fn needs(needs: &mut Needs<'_>) {
    needs.watch::<Secret>().watch::<PluginConfig>().watch::<ApisixPluginConfig>();
}

pub fn named_by_filter(view: &View<'_>, key: &Key) -> Result<Plugins, Problem> {
    let config = find::<PluginConfig>(view, key)?;
    resolve(view, key, config.spec.plugins.iter().map(Entry::from))
}

fn find<'a, R: Resource>(view: &View<'a>, key: &Key) -> Result<&'a R, Problem> {
    let found = view.get::<R>(key).map(|object| &**object);
    found.ok_or_else(|| Problem::new("PluginConfigNotFound", format!("{} {key} does not exist", R::KIND)))
}

/// One plugin, however its kind spells it.
struct Entry<'a> {
    name: &'a str,
    config: Option<&'a Anything>,
    secret: Option<&'a str>,
}

impl<'a> From<&'a Plugin> for Entry<'a> {
    fn from(Plugin { name, config, secret_ref }: &'a Plugin) -> Self {
        Self { name, config: config.as_ref(), secret: secret_ref.as_ref().map(|secret| &*secret.name) }
    }
}

fn enabled(plugins: &[Switchable]) -> impl Iterator<Item = Entry<'_>> {
    plugins.iter().filter(|plugin| plugin.enable).map(|Switchable { name, config, secret_ref, .. }| Entry {
        name,
        config: config.as_ref(),
        secret: secret_ref.as_deref().filter(|name| !name.is_empty()),
    })
}

fn resolve<'a>(view: &View<'_>, owner: &Key, entries: impl Iterator<Item = Entry<'a>>) -> Result<Plugins, Problem> {
    let mut plugins = Plugins::default();
    for entry in entries {
        plugins.settings.insert(entry.name.into(), entry.settings(view, owner)?);
        plugins.holds_secrets |= entry.secret.is_some();
    }
    Ok(plugins)
}

impl Entry<'_> {
    /// Its Secret is in the namespace of `owner`, whoever uses the plugin.
    fn settings(&self, view: &View<'_>, owner: &Key) -> Result<Value, Problem> {
        let problem = |reason, why: &str| Problem::new(reason, format!("Plugin {} of {owner} {why}", self.name));
        let mut settings = match self.config.map(|config| &config.0) {
            None | Some(Value::Null) => json!({}),
            Some(config @ Value::Object(_)) => config.clone(),
            Some(_) => return Err(problem("InvalidPlugin", "has a config that is not a map")),
        };
        if let Some(key) = self.secret.map(|name| owner.sibling(name)) {
            let secret = view.get::<Secret>(&key);
            let secret = secret
                .ok_or_else(|| problem("SecretNotFound", &format!("needs Secret {key}, which does not exist")))?;
            for name in secret.keys() {
                let text = secret
                    .text(name)
                    .ok_or_else(|| problem("InvalidPlugin", &format!("needs text in {name} of Secret {key}")))?;
                *at_path(&mut settings, name) = text.into();
            }
        }
        if depth(&settings) > DEPTH_LIMIT {
            return Err(problem("InvalidPlugin", &format!("has settings over {DEPTH_LIMIT} levels deep")));
        }
        Ok(settings)
    }
}

/// Whatever is in the way, and is not a map, is replaced.
fn at_path<'a>(settings: &'a mut Value, path: &str) -> &'a mut Value {
    path.split('.').fold(settings, |holder, name| {
        if !holder.is_object() {
            *holder = Map::new().into();
        }
        &mut holder[name]
    })
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

fn on_apisix(plane: &PlaneRef) -> Result<&PlaneRef, Problem> {
    let lacking =
        || Problem::new("InvalidSpec", format!("Plugins need APISIX, and {} is a {}", plane.title, plane.engine));
    (plane.engine == EngineKind::Apisix).then_some(plane).ok_or_else(lacking)
}

/// The APISIX of an IngressClass. For a class of ours that has none, `plan` gets the status that says so.
fn proxy_of<'a>(view: &View<'a>, class: Option<&str>, plan: &mut Plan) -> Option<&'a Key> {
    let plane = Serving::of(view, class)?.0.as_ref().map_err(Clone::clone).and_then(on_apisix);
    plane.map(|plane| &plane.key).map_err(|problem| plan.status(status(Some(problem.message), None))).ok()
}

/// The status of a `v2` kind, with the reasons that apisix-ingress-controller gives.
fn status(invalid: Option<String>, rejected: Option<String>) -> Status {
    Status::new().condition(match (invalid, rejected) {
        (Some(why), _) => Condition::no("Accepted", "InvalidSpec", why),
        (None, Some(why)) => Condition::no("Accepted", "SyncFailed", why),
        (None, None) => Condition::yes("Accepted", "Accepted", "The spec is valid"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dotted_key_is_a_path_that_keeps_its_neighbours() {
        let mut settings = json!({"session": {"cookie": "a"}, "auth": "text"});
        for path in ["session.secret", "auth.key", "top"] {
            *at_path(&mut settings, path) = "s".into();
        }
        assert_eq!(settings, json!({"session": {"cookie": "a", "secret": "s"}, "auth": {"key": "s"}, "top": "s"}));
        assert_eq!(depth(&settings), 2);
    }
}
