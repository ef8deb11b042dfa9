//! Keeps secrets out of what is printed.

use serde_json::Value as Json;

pub const HIDDEN: &str = "(secret)";

/// Hides every value under a field of this name, at any depth. Names and shapes stay.
pub fn fields(value: &mut Json, name: &str) {
    match value {
        Json::Object(members) => {
            members.iter_mut().for_each(|(key, member)| if key == name { all(member) } else { fields(member, name) });
        }
        Json::Array(items) => items.iter_mut().for_each(|item| fields(item, name)),
        _ => {}
    }
}

/// Hides the values of fields that are named like credentials. It is for free-form settings, such as a plugin's.
pub fn credentials(value: &mut Json) {
    match value {
        Json::Object(members) => members.iter_mut().for_each(|(name, member)| {
            if !member.is_object() && is_credential(name) { all(member) } else { credentials(member) }
        }),
        Json::Array(items) => items.iter_mut().for_each(credentials),
        _ => {}
    }
}

pub fn is_credential(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    ["secret", "password", "passwd", "token", "key", "authorization", "users"].iter().any(|sign| name.contains(sign))
}

fn all(value: &mut Json) {
    match value {
        Json::Object(members) => members.values_mut().for_each(all),
        Json::Array(items) => items.iter_mut().for_each(all),
        Json::Null => {}
        _ => *value = HIDDEN.into(),
    }
}
