//! Turns the reasons for which APISIX refuses a write into messages for a status.

use serde_json::Value;
use troupe_actors::Key;

use super::item::Item;
use crate::gateway::engine::admin::Answer;
use crate::gateway::engine::translation::Rejected;

/// The items that a write was refused for, each with the reason.
pub type RejectedItems = Vec<(Item, String)>;

/// Joins the reasons that are about the same route, certificate or plugin.
pub fn by_owner(reasons: impl Iterator<Item = (Key, String)>) -> Rejected {
    let mut joined = Rejected::new();
    for (owner, reason) in reasons {
        joined.entry(owner).and_modify(|earlier| *earlier = format!("{earlier}; {reason}")).or_insert(reason);
    }
    joined
}

/// Why APISIX refused a write, short enough for a status.
pub fn reason(text: &str) -> String {
    text[..text.floor_char_boundary(300)].into()
}

pub fn is_clash(reason: &str) -> bool {
    reason.starts_with("duplicate ") && reason.contains(" found with ")
}

/// Makes a reason safe to show in a status. `has_secrets` says that the item has a setting from a Secret, which the
/// reason could quote.
pub fn explain(reason: &str, has_secrets: bool) -> String {
    if is_clash(reason) {
        // APISIX's reason names the other consumer, which may belong to another tenant.
        "another consumer has the same credential".into()
    } else if has_secrets {
        without_values(reason)
    } else {
        reason.into()
    }
}

/// The part of a reason that names the plugin and its setting. What follows can quote the value.
fn without_values(reason: &str) -> String {
    let detail = reason.split_once(" err: ").map_or("", |(_, detail)| detail);
    let setting = detail.strip_prefix("property \"").and_then(|rest| rest.split_once('"'));
    let quotes_nothing =
        reason.starts_with("unknown plugin") || setting.is_some_and(|(_, rest)| rest == " is required");
    if quotes_nothing {
        return reason.into();
    }
    let plugin = reason.split_once(" err: ").map_or("a plugin is invalid", |(plugin, _)| plugin);
    let setting = setting.map_or(String::new(), |(name, _)| format!(", in {name:?}"));
    format!("{plugin}{setting} (the rest could quote a Secret)")
}

pub fn error_message(answer: &Answer) -> Option<String> {
    answer.json::<Value>().ok()?.get("error_msg")?.as_str().map(reason)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reason_loses_what_could_be_a_secret() {
        let failed = "failed to check the configuration of plugin a";
        for (reason, expected) in [
            (
                format!(r#"{failed} err: property "key" validation failed: no match with "hunter2""#),
                format!(r#"{failed}, in "key" ("#),
            ),
            (format!("{failed} err: cannot parse hunter2"), format!("{failed} (")),
            ("hunter2 is wrong".into(), "a plugin is invalid (".into()),
            (
                format!(r#"{failed} err: property "key" is required"#),
                format!(r#"{failed} err: property "key" is required"#),
            ),
            ("unknown plugin [a]".into(), "unknown plugin [a]".into()),
        ] {
            let message = without_values(&reason);
            assert!(message.starts_with(&expected) && !message.contains("hunter2"), "{message}");
        }
    }
}
