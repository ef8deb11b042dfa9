//! Reads YAML and JSON as kubectl does, within limits, and remembers the line of every value.

use std::borrow::Cow;
use std::fmt;
use std::io::Read;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value as Json;
use serde_json::value::RawValue;
use serde_saphyr::{DuplicateKeyPolicy, NonFiniteFloatPolicy, Spanned, budget, options};

const VALUE_LIMIT: usize = 2_000_000;
const DEPTH_LIMIT: usize = 100;

/// A reader whose limits apply to all of its input together, with YAML aliases expanded.
pub struct Reader {
    byte_limit: usize,
    bytes_read: usize,
    parsed: Size,
    duplicate_keys: DuplicateKeyPolicy,
}

#[derive(Clone, Copy, Default)]
pub struct Size {
    /// The number of values. A map's key counts as one.
    pub values: usize,
    text: usize,
}

impl Reader {
    pub fn new(byte_limit: usize) -> Self {
        // Of two equal keys, the later one wins in `Node`, as it does for kubectl.
        Self { byte_limit, bytes_read: 0, parsed: Size::default(), duplicate_keys: DuplicateKeyPolicy::PassThrough }
    }

    pub fn with_unique_keys(self) -> Self {
        Self { duplicate_keys: DuplicateKeyPolicy::Error, ..self }
    }

    /// Reads UTF-8, or UTF-16 with a byte-order mark, which PowerShell writes when output is redirected.
    pub fn text(&mut self, source: impl Read) -> Result<String, String> {
        let (mut bytes, room) = (Vec::new(), self.byte_limit.saturating_sub(self.bytes_read));
        self.bytes_read += source.take(room as u64 + 1).read_to_end(&mut bytes).map_err(|error| error.to_string())?;
        if bytes.len() > room {
            return Err(format!("the input is larger than {} MiB", self.byte_limit >> 20));
        }
        match encoding_rs::UTF_8.decode(&bytes) {
            (_, encoding, true) => Err(format!("it is not valid {}", encoding.name())),
            (text, ..) => Ok(text.into_owned()),
        }
    }

    /// Parses `text`, and returns its documents that are not empty.
    pub fn documents(&mut self, text: &str) -> Result<Vec<Node>, String> {
        let (mut documents, mut lines_before) = (Vec::new(), 0);
        for stream in &streams(text) {
            let values = VALUE_LIMIT.saturating_sub(self.parsed.values);
            let options = options! {
                legacy_octal_numbers: true,
                duplicate_keys: self.duplicate_keys,
                non_finite_float_policy: NonFiniteFloatPolicy::PassThrough,
                with_snippet: false,
                budget: budget! {
                    max_depth: DEPTH_LIMIT,
                    max_nodes: values,
                    max_events: 4 * VALUE_LIMIT,
                    max_documents: VALUE_LIMIT,
                    max_total_scalar_bytes: self.byte_limit.saturating_sub(self.parsed.text),
                    enforce_alias_anchor_ratio: false,
                },
            };
            let parsed: Vec<Node> = serde_saphyr::from_multiple_with_options(stream, options).map_err(|error| {
                if lines_before == 0 { error.to_string() } else { format!("after line {lines_before}: {error}") }
            })?;
            for mut document in parsed {
                document.complete(stream, lines_before);
                document.add_size_to(&mut self.parsed);
                documents.push(document);
            }
            lines_before += stream.matches('\n').count() as u32;
        }
        Ok(documents)
    }
}

/// Splits a series of JSON objects, as `jq` writes them, into one text for each, because such a series is not valid
/// YAML. Any other text is returned whole.
fn streams(text: &str) -> Vec<Cow<'_, str>> {
    let (mut objects, mut start, mut streams) = (serde_json::Deserializer::from_str(text).into_iter(), 0, Vec::new());
    while let Some(object) = objects.next() {
        if !object.is_ok_and(|object: &RawValue| object.get().starts_with('{')) {
            return vec![text.into()];
        }
        streams.push(printable(&text[start..objects.byte_offset()]));
        start = objects.byte_offset();
    }
    streams
}

/// Escapes the characters that a string may hold in JSON, and not in YAML.
fn printable(json: &str) -> Cow<'_, str> {
    let is_forbidden = |c| matches!(c, '\u{7f}'..='\u{9f}' | '\u{fffe}' | '\u{ffff}');
    let escape = |c| if is_forbidden(c) { format!("\\u{:04x}", u32::from(c)) } else { c.into() };
    if json.contains(is_forbidden) { json.chars().map(escape).collect() } else { json.into() }
}

/// A value and its line. A member of a map has the line of its key. A tree of these is a tenth of the size of a [`Json`].
pub struct Node {
    pub line: u32,
    value: Value,
}

enum Value {
    Scalar(Json),
    /// The byte range of a number that no float can hold, such as the commit id `1234e567`. kubectl reads that as a
    /// string, and the parser does not return its text.
    Overflow(std::ops::Range<usize>),
    List(Box<[Node]>),
    Map(Box<[(Box<str>, Node)]>),
}

impl Node {
    pub fn to_json(&self) -> Json {
        match &self.value {
            Value::Scalar(scalar) => scalar.clone(),
            Value::Overflow(_) => Json::Null,
            Value::List(items) => items.iter().map(Self::to_json).collect(),
            Value::Map(members) => members.iter().map(|(key, member)| (&**key, member.to_json())).collect(),
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Value::Scalar(scalar) = &self.value { scalar.as_str() } else { None }
    }

    pub fn is_map(&self) -> bool {
        matches!(self.value, Value::Map(_))
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        let Value::Map(members) = &self.value else { return None };
        members.iter().rfind(|(name, _)| **name == *key).map(|(_, member)| member)
    }

    /// Empties the list at `key`, and returns its items.
    pub fn take_list(&mut self, key: &str) -> Option<Vec<Self>> {
        let Value::Map(members) = &mut self.value else { return None };
        let Value::List(items) = &mut members.iter_mut().rfind(|(name, _)| **name == *key)?.1.value else {
            return None;
        };
        Some(std::mem::take(items).into())
    }

    /// The line of a field such as `spec.rules[0].name` or `spec.rules.0.name`, or of its nearest parent that is there.
    pub fn line_of(&self, path: &str) -> u32 {
        let path = path.trim_start_matches(['.', '[', ']']);
        let child = match &self.value {
            Value::List(items) => {
                let (position, rest) = path.split_at(path.find(['.', ']']).unwrap_or(path.len()));
                position.parse().ok().and_then(|position: usize| Some((items.get(position)?, rest)))
            }
            // A key can hold dots, so the longest one that fits is taken.
            Value::Map(members) => {
                let children = members.iter().filter_map(|(key, member)| Some((member, path.strip_prefix(&**key)?)));
                let whole = children.filter(|(_, rest)| rest.is_empty() || rest.starts_with(['.', '[']));
                whole.rev().min_by_key(|(_, rest)| rest.len())
            }
            _ => None,
        };
        child.map_or(self.line, |(child, rest)| child.line_of(rest))
    }

    pub fn size(&self) -> Size {
        let mut size = Size::default();
        self.add_size_to(&mut size);
        size
    }

    fn add_size_to(&self, size: &mut Size) {
        size.values += 1;
        match &self.value {
            Value::List(items) => items.iter().for_each(|item| item.add_size_to(size)),
            Value::Map(members) => members.iter().for_each(|(key, member)| {
                (size.values, size.text) = (size.values + 1, size.text + key.len());
                member.add_size_to(size);
            }),
            _ => size.text += self.as_str().map_or(0, str::len),
        }
    }

    /// Fills in the text of each [`Value::Overflow`], and adds `lines_before` to each line number.
    fn complete(&mut self, text: &str, lines_before: u32) {
        self.line += lines_before;
        match &mut self.value {
            Value::Scalar(_) => {}
            Value::Overflow(span) => self.value = Value::Scalar(text.get(span.clone()).into()),
            Value::List(items) => items.iter_mut().for_each(|item| item.complete(text, lines_before)),
            Value::Map(members) => members.iter_mut().for_each(|(_, member)| member.complete(text, lines_before)),
        }
    }
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Spanned { mut value, referenced, defined } = Spanned::deserialize(deserializer)?;
        if let Value::Overflow(span) = &mut value {
            let [start, length] =
                [defined.span().byte_offset(), defined.span().byte_len()].map(Option::unwrap_or_default);
            *span = start as usize..(start + length) as usize;
        }
        Ok(Self { line: referenced.line() as u32, value })
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ValueVisitor)
    }
}

struct ValueVisitor;

impl<'de> Visitor<'de> for ValueVisitor {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value that JSON can hold")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Scalar(Json::Null))
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(Value::Scalar(value.into()))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(Value::Scalar(value.into()))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(Value::Scalar(value.into()))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(match value {
            _ if !value.is_finite() => Value::Overflow(0..0),
            // kubectl sends `80.0` as `80`.
            _ if value == value as i64 as f64 => Value::Scalar((value as i64).into()),
            _ => Value::Scalar(value.into()),
        })
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(Value::Scalar(value.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| list.next_element().transpose()).collect::<Result<_, _>>().map(Value::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let mut members = Vec::new();
        while let Some((key, member)) = map.next_entry::<Spanned<String>, Node>()? {
            members.push((key.value.into(), Node { line: key.referenced.line() as u32, ..member }));
        }
        Ok(Value::Map(members.into()))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn documents(text: &str) -> Result<Vec<Node>, String> {
        // A test's thread has a quarter of the main thread's stack, which is too little for the deepest input.
        std::thread::scope(|scope| {
            let parser = std::thread::Builder::new().stack_size(8 << 20);
            parser.spawn_scoped(scope, || Reader::new(32 << 20).documents(text)).unwrap().join().unwrap()
        })
    }

    #[test]
    fn scalars_and_anchors_are_read_as_kubectl_reads_them() {
        let text = "é: &a {mode: 0644, flag: yes, port: 80.0, twice: 1, twice: 2, commit: &c 1234e567}\n\
                    b: {<<: *a, flag: 'no', again: *c}\n";
        let json = documents(text).unwrap()[0].to_json();
        assert_eq!(json["é"], json!({"mode": 420, "flag": true, "port": 80, "twice": 2, "commit": "1234e567"}));
        assert_eq!([&json["b"]["flag"], &json["b"]["commit"], &json["b"]["again"]], ["no", "1234e567", "1234e567"]);
    }

    #[test]
    fn json_means_what_it_does_to_a_json_parser() {
        let text = "{\n\t\"a\":\"\\ud83d\\ude00\\/\\u0000 #\u{7f}\u{85}\",\n\t\"<<\": [1e3, -0.5, null, \"yes\"]\n}";
        let expected = json!({"a": "😀/\0 #\u{7f}\u{85}", "<<": [1000, -0.5, null, "yes"]});
        let read: Vec<_> = documents(&format!("{text}{text}\n")).unwrap().iter().map(Node::to_json).collect();
        assert_eq!(read, [expected.clone(), expected]);
    }

    #[test]
    fn a_field_has_its_own_line_or_its_parents() {
        let document = &documents("a:\n  b: 1\n  b.c/d:\n  - x\n  - e: 1\n    f: 2\n").unwrap()[0];
        let paths = ["", "a.b", "a.b.c/d", "a.b.c/d[1].f", "a.b.c/d.1.f", "a.b.c/d[1].g", "a.bb"];
        assert_eq!(paths.map(|path| document.line_of(path)), [1, 2, 3, 6, 6, 5, 1]);
    }

    #[test]
    fn invalid_or_oversized_input_is_refused_with_its_line() {
        let layer = |n: usize| format!("a{}: &a{} [{}]\n", n + 1, n + 1, vec![format!("*a{n}"); 9].join(","));
        let nested = |depth| format!("{}1{}", "{\"a\":".repeat(depth), "}".repeat(depth));
        for (text, expected) in [
            ("kind: A\nspec: [\n  a: b: c\n".into(), "line 3"),
            (format!("a0: &a0 x\n{}", (0..12).map(layer).collect::<String>()), "line"),
            (format!("a: &a {}\nb: [{}]", "x".repeat(1 << 20), vec!["*a"; 10_000].join(",")), "line 2"),
            (nested(DEPTH_LIMIT + 1), "line 1"),
            (nested(100_000), "line 1"),
        ] {
            let refusal = documents(&text).err().unwrap();
            assert!(refusal.contains(expected), "{refusal}");
        }
        assert!(documents(&nested(DEPTH_LIMIT)).is_ok());
    }

    #[test]
    fn json_and_yaml_share_one_limit_on_values() {
        for last in ["{\"a\": [1, 2]}", "a: [1, 2]"] {
            let mut reader = Reader { parsed: Size { values: VALUE_LIMIT - 9, text: 0 }, ..Reader::new(1 << 20) };
            assert!(reader.documents("{\"a\": [1, 2]}").is_ok() && reader.documents(last).is_err(), "{last}");
        }
    }
}
