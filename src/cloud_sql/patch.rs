//! A JSON patch that names only what it changes, so that fields of a later Kubernetes are left alone.

use serde_json::{Value as Json, json};

pub struct Patch {
    /// The object after the operations so far.
    pub object: Json,
    pub operations: Vec<Json>,
}

impl Patch {
    pub fn new(object: Json) -> Self {
        Self { object, operations: Vec::new() }
    }

    /// The list at `path`, which is empty if it is absent.
    pub fn list(&self, path: &str) -> &[Json] {
        self.object.pointer(path).and_then(Json::as_array).map_or(&[], Vec::as_slice)
    }

    pub fn position(&self, list: &str, name: &Json) -> Option<usize> {
        self.list(list).iter().position(|entry| entry["name"] == *name)
    }

    pub fn insert(&mut self, list: &str, position: usize, entry: Json) {
        match self.list(list) {
            [] => self.apply(json!({"op": "add", "path": list, "value": [entry]})),
            _ => self.apply(json!({"op": "add", "path": format!("{list}/{position}"), "value": entry})),
        }
    }

    pub fn remove(&mut self, list: &str, position: usize) {
        self.apply(json!({"op": "remove", "path": format!("{list}/{position}")}));
    }

    /// Leaves only the last entry of this name.
    pub fn remove_repeats(&mut self, list: &str, name: &Json) {
        let positions = self.list(list).iter().enumerate().filter(|(_, entry)| entry["name"] == *name);
        let positions: Vec<_> = positions.map(|(position, _)| position).collect();
        positions.into_iter().rev().skip(1).for_each(|position| self.remove(list, position));
    }

    /// Puts `entries` in a list. Each replaces the entries of the same name. New ones go, in order, to the front or to
    /// the end.
    pub fn put_all(&mut self, list: &str, entries: &[Json], in_front: bool) {
        if self.list(list).is_empty() && !entries.is_empty() {
            return self.apply(json!({"op": "add", "path": list, "value": entries}));
        }
        let mut next = if in_front { 0 } else { self.list(list).len() };
        for entry in entries {
            let same_name: Vec<_> = self
                .list(list)
                .iter()
                .enumerate()
                .filter(|(_, existing)| existing["name"] == entry["name"])
                .map(|(position, existing)| (position, existing == entry))
                .collect();
            if same_name.is_empty() {
                self.insert(list, next, entry.clone());
                next += 1;
            }
            for (position, _) in same_name.into_iter().filter(|(_, is_same)| !is_same) {
                self.apply(json!({"op": "replace", "path": format!("{list}/{position}"), "value": entry}));
            }
        }
    }

    pub fn annotate(&mut self, name: &str, value: &str) {
        let (annotations, path) = (&self.object["metadata"]["annotations"], "/metadata/annotations");
        if !annotations.is_object() {
            self.apply(json!({"op": "add", "path": path, "value": {name: value}}));
        } else if annotations[name] != value {
            let name = name.replace('~', "~0").replace('/', "~1");
            self.apply(json!({"op": "add", "path": format!("{path}/{name}"), "value": value}));
        }
    }

    /// Applies and records an operation. One that fails is left out: the object is then no valid pod, and the API
    /// server will reject it.
    fn apply(&mut self, operation: Json) {
        let parsed = serde::Deserialize::deserialize(&operation);
        if parsed.is_ok_and(|parsed| json_patch::patch(&mut self.object, &[parsed]).is_ok()) {
            self.operations.push(operation);
        }
    }
}
