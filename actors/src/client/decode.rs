//! Decodes the API server's JSON one object at a time, so that an invalid object does not affect the others.

use std::borrow::Cow;

use jiff::Timestamp;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use crate::types::{Key, Kind, Meta, Object, ResourceVersion, Value};

/// An object whose metadata has been read, and whose other fields are still JSON.
pub(crate) struct RawObject<'a> {
    pub key: Key,
    pub version: ResourceVersion,
    pub meta: Meta,
    pub status: Option<&'a str>,
    pub json: &'a str,
}

impl<'a> RawObject<'a> {
    pub fn parse(json: &'a str) -> serde_json::Result<Self> {
        #[derive(Deserialize)]
        struct Envelope<'a> {
            #[serde(default, borrow)]
            metadata: Metadata<'a>,
            #[serde(borrow)]
            status: Option<&'a RawValue>,
        }

        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        struct Metadata<'a> {
            #[serde(borrow)]
            namespace: Cow<'a, str>,
            #[serde(borrow)]
            name: Cow<'a, str>,
            uid: Box<str>,
            resource_version: ResourceVersion,
            generation: i64,
            creation_timestamp: Option<Timestamp>,
            deletion_timestamp: Option<Timestamp>,
            finalizers: Box<[Box<str>]>,
            #[serde(borrow)]
            annotations: Option<Annotations<'a>>,
        }

        #[derive(Deserialize)]
        struct Annotations<'a> {
            #[serde(borrow, rename = "troupe.dev/paused")]
            paused: Option<&'a RawValue>,
        }

        let Envelope { metadata, status } = serde_json::from_str(json)?;
        let deleting = metadata.deletion_timestamp.is_some();
        let paused = metadata.annotations.and_then(|annotations| annotations.paused);
        let meta = Meta {
            uid: metadata.uid,
            generation: metadata.generation,
            created: metadata.creation_timestamp.unwrap_or_default(),
            deleting,
            deleted: metadata.deletion_timestamp,
            paused: !deleting && paused.is_some_and(|value| value.get() == r#""true""#),
            finalizers: metadata.finalizers,
        };
        let key = Key::new(&metadata.namespace, &metadata.name);
        Ok(Self { key, version: metadata.resource_version, meta, status: status.map(RawValue::get), json })
    }

    /// Decodes a projection, or says which field is wrong.
    pub fn decode<T: DeserializeOwned>(&self, kind: Kind) -> Result<T, String> {
        // A first attempt that tracks no path would be faster, and would put every kind's decoder in the program twice.
        serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(self.json)).map_err(|error| {
            let detail = without_position(error.inner());
            format!("{}: {}", error.path(), if kind.is_secret() { "not valid" } else { &detail })
        })
    }

    pub fn object<T: PartialEq + Send + Sync + 'static>(&self, data: T) -> Box<dyn Value> {
        Box::new(Object { key: self.key.clone(), meta: self.meta.clone(), data })
    }
}

/// The error's text without its line and column, which change with every unrelated edit and mean nothing to a user.
pub(crate) fn without_position(error: &serde_json::Error) -> String {
    let text = error.to_string();
    text.rsplit_once(" at line ").map_or(&*text, |(cause, _)| cause).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_names_the_field_but_never_a_secret_value() {
        #[derive(Debug, Deserialize)]
        struct Numbers {
            #[expect(dead_code, reason = "only decoded")]
            data: std::collections::BTreeMap<String, u8>,
        }
        let raw = RawObject::parse(r#"{"metadata": {"name": "a"}, "data": {"pin": "hunter2"}}"#).unwrap();
        let problem = |name| raw.decode::<Numbers>(Kind::namespaced("v1", name, "")).unwrap_err();

        assert_eq!(problem("ConfigMap"), r#"data.pin: invalid type: string "hunter2", expected u8"#);
        assert_eq!(problem("Secret"), "data.pin: not valid");
    }
}
