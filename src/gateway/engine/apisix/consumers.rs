//! Consumers, and their credentials.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use serde_json::{Value, json};

use super::encoder::Encoder;
use super::item::{List, SIZE_LIMIT};
use super::naming;
use crate::gateway::ir::{Consumer, Credential};

pub fn encode(encoder: &mut Encoder<'_, '_>) {
    let (mut usernames, mut taken) = (BTreeSet::new(), HashSet::new());
    for consumer in &encoder.config.extensions.consumers {
        let Consumer { id: owner, origin, labels: object_labels, plugins, credentials, data_plane: _ } = &**consumer;
        let username: Arc<str> = naming::stem(&origin.key).into();
        let identities = plugins.iter().filter_map(|(plugin, settings)| identity(plugin, settings));
        let sizes = plugins.values().chain(credentials.iter().map(|credential| &credential.settings));
        let size: usize = sizes.map(|settings| settings.to_string().len()).sum();
        let problem = if let Some((plugin, name, _)) = identities.clone().find(|found| taken.contains(found)) {
            Some(format!("An older consumer has the same {name} for {plugin}"))
        } else if encoder.ids.foreign().ids.contains(&(List::Consumers, username.clone())) {
            Some(format!("The proxy has a consumer called {username} that is not troupe's"))
        } else if size > SIZE_LIMIT {
            Some(format!("It would take {} KiB in APISIX", size >> 10))
        } else {
            (!usernames.insert(username.clone())).then(|| format!("An older consumer is called {username}"))
        };
        if let Some(problem) = problem {
            encoder.skipped.push((owner.clone(), problem));
            continue;
        }
        taken.extend(identities);
        let labels = encoder.labels(origin);
        let mut object = json!({"labels": naming::with_object_labels(labels, object_labels)});
        if !plugins.is_empty() {
            object["plugins"] = json!(plugins);
        }
        encoder.add(List::Consumers, &username, object, Some(owner));

        for (position, Credential { name, plugin, settings }) in credentials.iter().enumerate() {
            if let Some((_, field, _)) = identity(plugin, settings).filter(|found| !taken.insert(*found)) {
                let problem = format!("An older credential has the same {field} for {plugin} as {name:?}");
                encoder.skipped.push((owner.clone(), problem));
                continue;
            }
            let same_name = credentials[..position].iter().filter(|earlier| earlier.name == *name).count();
            let mut object =
                json!({"plugins": {plugin: settings}, "labels": naming::owner_labels(&encoder.data_plane)});
            if !name.is_empty() {
                object["name"] = Value::from(naming::cut(name));
            }
            encoder.add(List::Consumers, &naming::credential(&username, name, same_name), object, Some(owner));
        }
    }
}

/// Returns what a plugin identifies a consumer by: the plugin, the setting and its value. No two consumers may share
/// these.
fn identity<'a>(plugin: &'a str, settings: &'a Value) -> Option<(&'a str, &'static str, &'a str)> {
    let name = match plugin {
        "key-auth" | "jwt-auth" => "key",
        "basic-auth" => "username",
        "hmac-auth" => "key_id",
        "ldap-auth" => "user_dn",
        "wolf-rbac" => "appid",
        _ => return None,
    };
    Some((plugin, name, settings[name].as_str()?))
}
