//! The stamp: a plugin config that no route uses, and that holds troupe's ownership marker. This is a stored format.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::item::{Id, List};
use super::naming;
use crate::gateway::engine::marker::OwnershipMarker;

pub const ID: &str = "troupe-stamp";

#[derive(Default, Deserialize, Serialize)]
pub struct Stamp {
    #[serde(flatten)]
    pub marker: OwnershipMarker,
    /// The ids of troupe's global rules. They and plugin metadata have no labels to mark their owner, so the stamp
    /// lists them.
    pub global_rules: Vec<String>,
    pub plugin_metadata: Vec<String>,
}

impl Stamp {
    pub fn lists(&self, (list, id): &Id) -> bool {
        let ids = if *list == List::GlobalRules { &self.global_rules } else { &self.plugin_metadata };
        ids.iter().any(|listed| **listed == **id)
    }

    /// A label holds at most 256 characters and no space, so the text is encoded and split.
    pub fn write(&self) -> Value {
        let mut labels = naming::owner_labels(&self.marker.owner);
        for (position, part) in json!(self).to_string().as_bytes().chunks(192).enumerate() {
            labels[format!("note-{position}")] = URL_SAFE_NO_PAD.encode(part).into();
        }
        json!({"id": ID, "labels": labels, "plugins": {}})
    }

    pub fn read(object: &Value) -> Option<Self> {
        let labels = &Some(object).filter(|object| object["id"] == ID)?["labels"];
        let text: String = (0..).map_while(|position| labels[format!("note-{position}")].as_str()).collect();
        serde_json::from_slice(&URL_SAFE_NO_PAD.decode(text).ok()?).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Proxies hold stamps across upgrades, so every later release must read this one.
    #[test]
    fn a_stored_stamp_is_read_and_a_long_one_fits_its_labels() {
        let stored = "eyJvd25lciI6ImEvYiIsIm1lbW8iOiIiLCJnbG9iYWxfcnVsZXMiOlsiY29ycyJdLCJwbHVnaW5fbWV0YWRhdGEiOltdfQ";
        let mut stamp = Stamp::read(&json!({"id": ID, "labels": {"note-0": stored}})).unwrap();
        assert!(stamp.marker.owner == "a/b" && stamp.lists(&(List::GlobalRules, "cors".into())));

        stamp.marker.memo = "a long memo, é ".repeat(500);
        let written = stamp.write();
        assert!(written["labels"].as_object().unwrap().values().all(|value| value.as_str().unwrap().len() <= 256));
        assert_eq!(Stamp::read(&written).unwrap().marker.memo, stamp.marker.memo);
    }
}
