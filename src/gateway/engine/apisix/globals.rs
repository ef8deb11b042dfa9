//! Global rules and plugin metadata.

use std::collections::BTreeSet;

use serde_json::json;

use super::encoder::Encoder;
use super::item::{Id, List};
use crate::gateway::ir::ProxyExtensions;

fn is_plugin_name(name: &str) -> bool {
    (1..=64).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_')
}

/// The names of the global rules and plugin metadata that are troupe's. They have no labels, so the stamp lists them.
#[derive(Clone, Default)]
pub struct GlobalItems {
    pub global_rules: Vec<String>,
    pub plugin_metadata: Vec<String>,
    /// The global rules whose settings cannot be resolved.
    pub unresolved: Vec<Id>,
}

pub fn encode(encoder: &mut Encoder<'_, '_>) -> GlobalItems {
    let ProxyExtensions { globals, global_rules, consumers: _ } = &*encoder.config.extensions;
    let (data_plane, mut encoded) = (&encoder.config.data_plane.key, GlobalItems::default());
    let of_data_plane = [(List::GlobalRules, &globals.plugins), (List::PluginMetadata, &globals.metadata)].into_iter();
    let of_data_plane = of_data_plane
        .flat_map(|(list, all)| all.iter().map(move |(name, settings)| (list, data_plane, name, Some(settings))));
    let contributed = global_rules.iter().flat_map(|rule| {
        rule.plugins.iter().map(|(name, settings)| (List::GlobalRules, &rule.id, name, settings.as_ref()))
    });

    let mut taken = BTreeSet::new();
    for (list, owner, name, settings) in of_data_plane.chain(contributed) {
        let problem = match list {
            _ if !is_plugin_name(name) => Some("is not the name of a plugin"),
            _ if !taken.insert((list, name)) => Some("is already set by the GatewayProxy or an older ApisixGlobalRule"),
            List::PluginMetadata if !settings.is_some_and(|settings| settings.is_object()) => {
                Some("has settings that are not a map")
            }
            // APISIX runs a plugin that is in two global rules in neither of them.
            List::GlobalRules if encoder.ids.foreign().global_plugins.contains(name) => {
                Some("is already in a global rule that is not troupe's")
            }
            _ => None,
        };
        if let Some(problem) = problem {
            encoder.skipped.push((owner.clone(), format!("{name:?} {problem}")));
            continue;
        }
        let (id, is_rule) = (name.as_str().into(), list == List::GlobalRules);
        if is_rule { &mut encoded.global_rules } else { &mut encoded.plugin_metadata }.push(name.clone());
        match settings {
            Some(settings) if is_rule => encoder.add(list, &id, json!({"plugins": {name: settings}}), Some(owner)),
            Some(settings) => encoder.add(list, &id, settings.clone(), Some(owner)),
            None => encoded.unresolved.push((list, id)),
        }
    }
    encoded
}
