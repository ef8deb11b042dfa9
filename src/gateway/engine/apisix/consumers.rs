//! Consumers, each with its credential as a plugin.

use std::collections::HashSet;

use serde_json::json;

use super::encode::Encoder;
use super::held::Others;
use super::item::List;
use super::{RULE_LIMIT, naming};
use crate::gateway::model::Consumer;

/// The setting by which each plugin finds a consumer. APISIX takes two with one value, and lets either have the requests.
const IDENTITIES: [(&str, &str); 6] = [
    ("key-auth", "key"),
    ("basic-auth", "username"),
    ("jwt-auth", "key"),
    ("hmac-auth", "key_id"),
    ("ldap-auth", "user_dn"),
    ("wolf-rbac", "appid"),
];

pub fn encode(encoder: &mut Encoder<'_>, others: &Others) {
    let mut taken = HashSet::new();
    for consumer in &encoder.config.consumers {
        let Consumer { id: owner, kind, key, labels: own_labels, plugins, .. } = &**consumer;
        let username = naming::stem(key).into();
        let identities =
            IDENTITIES.iter().filter_map(|way @ (plugin, name)| Some((way, plugins.get(*plugin)?[name].as_str()?)));
        let problem = match identities.clone().find(|identity| taken.contains(identity)) {
            Some(((plugin, name), _)) => Some(format!("An older consumer has the same {name} for {plugin}")),
            None => others
                .ids
                .contains(&(List::Consumers, Clone::clone(&username)))
                .then(|| format!("The proxy has a consumer called {username} that is not troupe's")),
        };
        let size = json!(plugins).to_string().len();
        if let Some(problem) =
            problem.or_else(|| (size > RULE_LIMIT).then(|| format!("It would take {} KiB in APISIX", size >> 10)))
        {
            encoder.document.withheld.push((owner.clone(), problem));
            continue;
        }
        taken.extend(identities);

        let mut labels = encoder.labels(*kind, key);
        // APISIX refuses an empty one.
        for (name, value) in own_labels.iter().filter(|(_, value)| !value.is_empty()) {
            labels.as_object_mut().map(|labels| labels.entry(&**name).or_insert(json!(value)));
        }
        encoder.add(List::Consumers, &username, json!({"labels": labels, "plugins": plugins}), Some(owner));
    }
}
