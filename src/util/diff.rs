//! The difference between two versions of an object, or of an item in a proxy.

use std::collections::BTreeSet;
use std::fmt;

use serde::Serialize;
use serde_json::Value as Json;

/// Longer text, such as a certificate, is cut when it is printed for people.
const MAX_TEXT_BYTES: usize = 200;

#[derive(Serialize)]
pub struct Change {
    pub action: Action,
    pub name: String,
    /// The whole object, if it is created.
    #[serde(skip_serializing_if = "Json::is_null")]
    content: Json,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub fields: Vec<Field>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Create,
    Change,
    Delete,
}

/// One field that differs. Null means that the field is absent.
#[derive(Serialize)]
pub struct Field {
    pub path: String,
    before: Json,
    after: Json,
}

/// One version of an object. The real values are compared, and the redacted ones are printed.
pub struct Side {
    real: Json,
    shown: Json,
}

impl Side {
    /// `hide` redacts a copy of `real`, and must keep its shape.
    pub fn new(real: Json, hide: impl FnOnce(&mut Json)) -> Self {
        let mut shown = real.clone();
        hide(&mut shown);
        Self { real, shown }
    }
}

impl Change {
    /// Describes a write. It is a change even if no field differs, as when only field ownership moves.
    pub fn new(name: String, before: Option<Side>, after: Option<Side>) -> Self {
        let (mut content, mut fields) = Default::default();
        let action = match (before, after) {
            (_, None) => Action::Delete,
            (None, Some(after)) => {
                content = after.shown;
                Action::Create
            }
            (Some(before), Some(after)) => {
                compare("", [&before.real, &after.real, &before.shown, &after.shown], &mut fields);
                Action::Change
            }
        };
        Self { action, name, content, fields }
    }
}

fn compare(path: &str, values @ [before, after, shown_before, shown_after]: [&Json; 4], fields: &mut Vec<Field>) {
    match (before, after) {
        _ if before == after => {}
        (Json::Object(before), Json::Object(after)) => {
            for name in before.keys().chain(after.keys()).collect::<BTreeSet<_>>() {
                let dot = if path.is_empty() { "" } else { "." };
                compare(&format!("{path}{dot}{name}"), values.map(|value| &value[name]), fields);
            }
        }
        (Json::Array(before), Json::Array(after)) if before.iter().map(label).eq(after.iter().map(label)) => {
            for position in 0..after.len() {
                let label = label(&shown_after[position]).map_or(position.to_string(), String::from);
                compare(&format!("{path}[{label}]"), values.map(|value| &value[position]), fields);
            }
        }
        _ => fields.push(Field { path: path.into(), before: shown_before.clone(), after: shown_after.clone() }),
    }
}

fn label(item: &Json) -> Option<&str> {
    item["name"].as_str().or(item["type"].as_str())
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = match self.action {
            Action::Create => '+',
            Action::Change => '~',
            Action::Delete => '-',
        };
        writeln!(f, "{sign} {}", self.name)?;
        let mut content = self.content.clone();
        shorten(&mut content);
        print(f, "    +", &content)?;
        for Field { path, before, after } in &self.fields {
            writeln!(f, "    {path}")?;
            print(f, "      -", &near_difference(before, after))?;
            print(f, "      +", &near_difference(after, before))?;
        }
        Ok(())
    }
}

fn print(f: &mut fmt::Formatter<'_>, margin: &str, value: &Json) -> fmt::Result {
    if value.is_null() {
        return Ok(());
    }
    let text = serde_saphyr::to_string(value).unwrap_or_else(|_| value.to_string());
    text.lines().try_for_each(|line| writeln!(f, "{margin} {line}"))
}

/// Cuts a long string down to the part where it begins to differ from `other`.
fn near_difference(value: &Json, other: &Json) -> Json {
    let Some((text, other)) = value.as_str().zip(other.as_str()) else { return value.clone() };
    let common = text.bytes().zip(other.bytes()).take_while(|(byte, other)| byte == other).count();
    let mut near = match text.floor_char_boundary(common.saturating_sub(MAX_TEXT_BYTES / 2)) {
        0 => value.clone(),
        start => format!("…{}", &text[start..]).into(),
    };
    shorten(&mut near);
    near
}

fn shorten(value: &mut Json) {
    match value {
        Json::Object(members) => members.values_mut().for_each(shorten),
        Json::Array(items) => items.iter_mut().for_each(shorten),
        Json::String(text) if text.len() > MAX_TEXT_BYTES => {
            *text = format!("{}…", &text[..text.floor_char_boundary(MAX_TEXT_BYTES)]);
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::util::redact;

    #[test]
    fn a_long_text_is_cut_around_its_change() {
        let side = |middle| Some(Side::new(json!({"rule": format!("{0}{middle}{0}", "é".repeat(999))}), |_| {}));
        let text = Change::new("it".into(), side("old"), side("new")).to_string();
        assert!(text.contains("éoldé") && text.contains("énewé") && text.len() < 600, "{text}");
    }

    #[test]
    fn a_hidden_value_is_compared_and_never_shown() {
        let side = |value| Some(Side::new(value, |value| redact::fields(value, "data")));
        let before = json!({"data": {"same": "1", "pin": "2"}, "ports": [{"name": "web", "port": 80}], "gone": [1]});
        let after = json!({"data": {"same": "1", "pin": "3"}, "ports": [{"name": "web", "port": 81}]});
        let text = Change::new("it".into(), side(before), side(after)).to_string();
        let expected = "~ it|data.pin|- (secret)|+ (secret)|gone|- - 1|ports[web].port|- 80|+ 81";
        assert_eq!(text.lines().map(str::trim).collect::<Vec<_>>().join("|"), expected);
    }
}
