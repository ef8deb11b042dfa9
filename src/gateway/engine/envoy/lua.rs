//! Writes data as Lua's literals, so that it cannot inject anything.

use serde_json::Value;

pub fn quote(text: &str) -> String {
    let spell = |byte: u8| match byte {
        b' '..=b'~' if !br#""\"#.contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03}"),
    };
    format!("\"{}\"", text.bytes().map(spell).collect::<String>())
}

/// A field that is null, false or an empty list is left out, and so reads as nil.
pub fn literal(value: &Value) -> String {
    let table = |entries: Vec<String>| format!("{{{}}}", entries.join(","));
    match value {
        Value::Null => "nil".into(),
        Value::Bool(_) | Value::Number(_) => value.to_string(),
        Value::String(text) => quote(text),
        Value::Array(items) => table(items.iter().map(literal).collect()),
        Value::Object(fields) => {
            let is_absent = |value: &Value| match value {
                Value::Array(items) => items.iter().all(|item| *item == false),
                other => other.is_null() || *other == false,
            };
            let present = fields.iter().filter(|(_, value)| !is_absent(value));
            table(present.map(|(name, value)| format!("[{}]={}", quote(name), literal(value))).collect())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_end_its_string() {
        assert_eq!(quote("a\") os.exit(\\\n1é"), r#""a\034) os.exit(\092\0101\195\169""#);
    }
}
