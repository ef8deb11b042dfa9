//! Asks APISIX whether it would take one object, for the admission webhooks.

use std::sync::Arc;

use serde_json::Value;

use super::foreign::ForeignItems;
use super::item::{Item, List};
use super::rejection::explain;
use super::translator::ApisixTranslator;
use super::validate::{self, find_invalid};
use crate::gateway::engine::admin::{Admin, Failure};
use crate::gateway::engine::endpoint::AdminEndpoint;
use crate::gateway::engine::translation::Translation;
use crate::gateway::ir::Config;

/// The reasons for which the proxy would not take all of `config`.
pub async fn objections(endpoint: AdminEndpoint, config: Arc<Config>) -> Result<Vec<String>, Failure> {
    let document = Translation::<ApisixTranslator>::new(ForeignItems::default()).document(&config);
    let items: Vec<_> = document.items.iter().map(|(id, item)| (id, without_code(id.0, item))).collect();
    let admin = Admin::new(&endpoint, Some(validate::KEY_HEADER))?;
    let rejected = find_invalid(&admin, items.iter().map(|(id, item)| (*id, item)).collect()).await?;
    let with_secrets = config.ids_with_secrets();
    let rejected = rejected.iter().map(|(item, why)| {
        let has_secrets = item.owner.as_ref().is_some_and(|owner| with_secrets.contains(owner));
        format!("APISIX would reject it: {}", explain(why, has_secrets))
    });
    Ok(rejected.chain(document.skipped.iter().map(|(_, why)| why.clone())).collect())
}

/// APISIX runs Lua in order to validate it, and whoever can reach the webhooks can ask for a dry run. So code is left
/// out. Every setting that holds code has `function` in its name.
fn without_code(list: List, item: &Item) -> Item {
    let mut object = item.parsed();
    object.as_object_mut().and_then(|fields| fields.remove("filter_func"));
    if let Some(plugins) = object.get_mut("plugins").and_then(Value::as_object_mut) {
        plugins.retain(|_, settings| !settings.to_string().contains("function"));
    }
    Item::new(list, object, item.owner.clone())
}
