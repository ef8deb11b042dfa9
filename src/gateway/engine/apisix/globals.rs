//! Global rules and plugin metadata, and the stamp that says which of them are ours.

use std::collections::BTreeSet;

use serde_json::json;

use super::encode::Encoder;
use super::held::Others;
use super::item::List;
use super::stamp::{self, Stamp};
use crate::gateway::engine::Note;
use crate::gateway::model::Config;

fn is_plugin_name(name: &str) -> bool {
    (1..=64).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_')
}

pub fn encode(encoder: &mut Encoder<'_>, others: &Others) {
    let Config { owner: plane, globals, global_rules, proxy_digest, .. } = encoder.config;
    let mut stamp = Stamp { note: Note::of(encoder.config), ..Stamp::default() };
    let own = [(List::GlobalRules, &globals.plugins), (List::PluginMetadata, &globals.metadata)].into_iter();
    let own = own.flat_map(|(list, all)| all.iter().map(move |(name, settings)| (list, plane, name, Some(settings))));
    let contributed = global_rules.iter().flat_map(|rule| {
        rule.plugins.iter().map(|(name, settings)| (List::GlobalRules, &rule.id, name, settings.as_ref()))
    });

    let mut taken = BTreeSet::new();
    for (list, owner, name, settings) in own.chain(contributed) {
        let problem = match list {
            _ if !is_plugin_name(name) => Some("is not the name of a plugin"),
            _ if !taken.insert((list, name)) => Some("is already set by the GatewayProxy or an older ApisixGlobalRule"),
            List::PluginMetadata if !settings.is_some_and(|settings| settings.is_object()) => {
                Some("has settings that are not a map")
            }
            // It would run in neither.
            List::GlobalRules if others.global_plugins.contains(name) => {
                Some("is already in a global rule that is not troupe's")
            }
            _ => None,
        };
        if let Some(problem) = problem {
            encoder.document.withheld.push((owner.clone(), format!("{name:?} {problem}")));
            continue;
        }
        let (id, is_rule) = (name.as_str().into(), list == List::GlobalRules);
        if is_rule { &mut stamp.global_rules } else { &mut stamp.plugin_metadata }.push(name.clone());
        match settings {
            Some(settings) if is_rule => encoder.add(list, &id, json!({"plugins": {name: settings}}), Some(owner)),
            Some(settings) => encoder.add(list, &id, settings.clone(), Some(owner)),
            None => encoder.document.unresolved.push((list, id)),
        }
    }
    // An external proxy is stamped even with no routes, so that a second data plane can tell that it is taken.
    if !proxy_digest.is_empty() || !encoder.document.items.is_empty() || !encoder.document.unresolved.is_empty() {
        encoder.add(List::PluginConfigs, &stamp::ID.into(), stamp.write(), None);
    }
}
