//! Items as they are printed, with no secrets and no stamp.

use std::collections::{BTreeMap, HashSet};

use serde_json::{Value, json};
use troupe_actors::Key;

use super::item::{Item, Items, List};
use super::live::LiveConfig;
use super::stamp;
use crate::gateway::ir::Config;
use crate::util::diff::{Change, Side};
use crate::util::redact;

pub fn document(config: &Config, items: &Items) -> Value {
    let (with_secrets, mut lists) = (config.ids_with_secrets(), BTreeMap::<_, Vec<_>>::new());
    for ((list, _), item) in items.iter().filter(|((_, id), _)| &**id != stamp::ID) {
        let mut object = item.parsed();
        hide(&mut object, *list, holds_secrets(&with_secrets, item));
        lists.entry(list.name()).or_default().push(object);
    }
    json!(lists)
}

pub fn changes(config: &Config, live: &LiveConfig, next: &Items) -> Vec<Change> {
    let with_secrets = config.ids_with_secrets();
    let differences = live.differences(next).filter(|((_, id), _)| &**id != stamp::ID);
    let changes = differences.map(|(id @ (list, name), item)| {
        let side = |item: &Item, has_secrets| Side::new(item.parsed(), |object| hide(object, *list, has_secrets));
        // An item that was read back does not show whether a setting came from a Secret, so its plugins are always
        // redacted.
        let before = live.ours.get(id).map(|old| side(old, true));
        Change::new(
            format!("{} {name}", list.noun()),
            before,
            item.map(|new| side(new, holds_secrets(&with_secrets, new))),
        )
    });
    changes.collect()
}

fn holds_secrets(with_secrets: &HashSet<&Key>, item: &Item) -> bool {
    item.owner.as_ref().is_some_and(|owner| with_secrets.contains(owner))
}

fn hide(object: &mut Value, list: List, has_secrets: bool) {
    match list {
        List::Ssls => ["key", "keys"].into_iter().for_each(|name| redact::fields(object, name)),
        List::PluginMetadata => redact::credentials(object),
        _ => redact::fields(object, "client_key"),
    }
    if has_secrets {
        redact::fields(object, "plugins");
    }
    object.get_mut("plugins").into_iter().for_each(redact::credentials);
}
