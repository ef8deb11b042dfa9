//! Merges a desired status into the one that an object has.

use jiff::Timestamp;
use serde_json::{Map, Value as Json, json};

use super::condition::Condition;
use super::status::{Status, StatusList, StatusPart};

type Fields = Map<String, Json>;

#[derive(Clone, Copy)]
struct ConditionContext {
    generation: i64,
    now: Timestamp,
}

impl Status {
    /// Returns the whole status to write, or `None` if `observed` already contains everything in this one.
    pub(crate) fn merged(&self, observed: Option<&str>, generation: i64, now: Timestamp) -> Option<Json> {
        let observed: Fields = observed.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
        let mut merged = observed.clone();
        self.merge_into(&mut merged, ConditionContext { generation, now });
        (merged != observed).then_some(Json::Object(merged))
    }

    fn merge_into(&self, target: &mut Fields, context: ConditionContext) {
        for part in &self.parts {
            match part {
                StatusPart::Field(name, json) => match parse(json) {
                    Json::Null => _ = target.remove(*name),
                    value => _ = target.insert((*name).into(), value),
                },
                StatusPart::Condition(condition) => {
                    edit_list(target, "conditions", |list| condition.merge_into(list, context))
                }
                StatusPart::NoCondition(kind) => {
                    edit_list(target, "conditions", |list| list.retain(|condition| condition["type"] != *kind));
                }
                StatusPart::List(desired) => edit_list(target, desired.name, |list| desired.merge_into(list, context)),
            }
        }
    }

    fn value_of(&self, field: &str) -> Json {
        let json = self.parts.iter().find_map(|part| match part {
            StatusPart::Field(name, json) if *name == field => Some(json),
            _ => None,
        });
        json.map_or(Json::Null, |json| parse(json))
    }
}

fn parse(json: &str) -> Json {
    serde_json::from_str(json).unwrap_or_default()
}

/// Edits a list field. An absent list that would be empty stays absent, or every other controller's object would get a
/// write.
fn edit_list(target: &mut Fields, name: &str, edit: impl FnOnce(&mut Vec<Json>)) {
    if let Some(Json::Array(list)) = target.get_mut(name) {
        return edit(list);
    }
    let mut list = Vec::new();
    edit(&mut list);
    if !list.is_empty() {
        target.insert(name.into(), list.into());
    }
}

impl Condition {
    fn merge_into(&self, conditions: &mut Vec<Json>, context: ConditionContext) {
        let status = self.is_true.map_or("Unknown", |is_true| if is_true { "True" } else { "False" });
        let position = conditions.iter().position(|condition| condition["type"] == self.kind);
        let old = position.map_or(&Json::Null, |position| &conditions[position]);
        let since = match old["lastTransitionTime"].as_str() {
            Some(since) if old["status"] == status => since.to_owned(),
            _ => format!("{:.0}", context.now),
        };
        let mut new = json!({
            "type": self.kind,
            "status": status,
            "reason": self.reason,
            "message": self.message,
            "lastTransitionTime": since,
        });
        if context.generation > 0 {
            new["observedGeneration"] = context.generation.into();
        }
        match position {
            Some(position) => conditions[position] = new,
            None => conditions.push(new),
        }
    }
}

impl StatusList {
    /// Merges our entries into `list`. Entries keep their positions, so that two controllers never rewrite each other's
    /// order.
    fn merge_into(&self, list: &mut Vec<Json>, context: ConditionContext) {
        let mut unplaced: Vec<_> = self.entries.iter().map(|entry| (entry.value_of(self.identity), entry)).collect();
        list.retain_mut(|existing| {
            if self.owner.as_ref().is_some_and(|(field, owner)| existing[*field] != **owner) {
                return true;
            }
            let desired = unplaced.iter().position(|(identity, _)| existing[self.identity] == *identity);
            let Some((desired, fields)) = desired.zip(existing.as_object_mut()) else { return false };
            unplaced.remove(desired).1.merge_into(fields, context);
            true
        });
        for (_, entry) in unplaced {
            let mut fields: Fields =
                self.owner.iter().map(|(field, owner)| ((*field).into(), (**owner).into())).collect();
            entry.merge_into(&mut fields, context);
            list.push(fields.into());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const THEN: &str = "2020-01-01T00:00:00Z";
    const NOW: &str = "2030-01-01T00:00:00Z";

    fn merged(status: &Status, observed: &Json) -> Option<Json> {
        status.merged(Some(&observed.to_string()), 2, NOW.parse().unwrap())
    }

    fn condition(kind: &str, status: &str, generation: i64, since: &str) -> Json {
        json!({
            "type": kind, "status": status, "reason": "Why", "message": "",
            "observedGeneration": generation, "lastTransitionTime": since,
        })
    }

    fn parents(names: &[&str]) -> Status {
        let entries = names.iter().map(|name| Status::new().field("ref", name).field("seen", true));
        Status::new().shared_list("parents", "ref", ("by", "us".into()), entries)
    }

    #[test]
    fn transition_times_move_only_with_the_status() {
        let desired = Status::new()
            .condition(Condition::yes("Same", "Why", ""))
            .condition(Condition::no("Flipped", "Why", ""))
            .without_condition("Gone");
        let before = ["Foreign", "Same", "Flipped", "Gone"].map(|kind| condition(kind, "True", 1, THEN));
        let after = json!({"theirs": 1, "conditions": [
            condition("Foreign", "True", 1, THEN),
            condition("Same", "True", 2, THEN),
            condition("Flipped", "False", 2, NOW),
        ]});

        assert_eq!(merged(&desired, &json!({"theirs": 1, "conditions": before})), Some(after.clone()));
        assert_eq!(merged(&desired, &after), None);
    }

    #[test]
    fn only_our_entries_of_a_shared_list_change_and_none_moves() {
        let before =
            json!({"parents": [{"ref": "a", "by": "us"}, {"ref": "a", "by": "them"}, {"ref": "b", "by": "us"}]});
        let after = json!({"parents": [
            {"ref": "a", "by": "us", "seen": true},
            {"ref": "a", "by": "them"},
            {"ref": "c", "by": "us", "seen": true},
        ]});
        assert_eq!(merged(&parents(&["c", "a"]), &before), Some(after));
    }

    #[test]
    fn an_object_with_none_of_our_entries_gets_no_write() {
        assert_eq!(parents(&[]).merged(None, 1, Timestamp::UNIX_EPOCH), None);
        assert_eq!(merged(&parents(&[]), &json!({"parents": [{"ref": "a", "by": "them"}]})), None);
    }

    #[test]
    fn a_status_of_the_wrong_shape_is_replaced() {
        let expected = json!({"parents": [{"ref": "a", "by": "us", "seen": true}]});
        for observed in [json!("text"), json!({"parents": 7})] {
            assert_eq!(merged(&parents(&["a"]), &observed), Some(expected.clone()));
        }
    }
}
