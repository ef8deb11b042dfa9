//! The Admin API that is backed by etcd: one request for each item.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::check::Rules;
use super::instance::{Reply, Request, now};
use super::items::{Items, REFERENCES, content, each, find, id_of, lists, round, split_ids, text};

#[derive(Default)]
pub struct Etcd {
    /// Each entry as a GET gives it, by list and id.
    entries: BTreeMap<(&'static str, String), Value>,
    revision: u64,
}

impl Etcd {
    pub fn items(&self) -> Items {
        let mut items = Items::new();
        for ((list, id), entry) in &self.entries {
            items.entry((*list).into()).or_default().insert(id.clone(), content(&entry["value"]));
        }
        items
    }

    pub fn answer(&mut self, request: &Request, rules: &Rules) -> Reply {
        let path = request.path.trim_start_matches('/');
        let (name, id) = path.split_once('/').unwrap_or((path, ""));
        let Some(list) = lists().find(|list| *list == name && name != "plugins") else {
            return Reply::error(404, &format!("Unsupported resource type: {name}"));
        };
        let mut reply = match request.method.as_str() {
            "GET" if id.is_empty() || id.ends_with("/credentials") => self.list(list, id, request),
            "GET" => self
                .entries
                .get(&(list, id.into()))
                .map_or_else(not_found, |entry| Reply::json(200, &without_private_key(list, entry))),
            "PUT" => self.put(list, id, request, rules).unwrap_or_else(|refusal| refusal),
            "DELETE" => self.delete(list, id, request.query("force").as_deref() == Some("true")),
            _ => return Reply::page(404),
        };
        reply.headers.push(("X-API-VERSION", "v3".into()));
        reply.touched = vec![list];
        reply
    }

    /// Lists the items of `list`. `folder` is empty, or is the path of one consumer's credentials.
    fn list(&self, list: &str, folder: &str, request: &Request) -> Reply {
        let is_inside =
            |id: &str| list != "consumers" || id.rsplit_once('/').map_or("", |(folder, _)| folder) == folder;
        let entries = self.entries.iter().filter(|((of, id), _)| *of == list && is_inside(id));
        let mut entries: Vec<_> = entries.map(|(_, entry)| without_private_key(list, entry)).collect();
        if let Some(label) = request.query("label") {
            entries.retain(|entry| entry["value"]["labels"].get(&label).is_some());
        }
        if let Some((field, id)) = request.query("filter").as_deref().and_then(|filter| filter.split_once('=')) {
            entries.retain(|entry| text(&entry["value"][field]).as_deref() == Some(id));
        }
        let number = |name| request.query(name).and_then(|value| value.parse::<usize>().ok());
        let Some((page, size)) = number("page").zip(number("page_size")) else {
            return Reply::json(200, &json!({"total": entries.len(), "list": entries}));
        };
        if !(10..=500).contains(&size) {
            return Reply::text(400, "page_size must be between 10 and 500");
        }
        entries.sort_by_key(|entry| entry["createdIndex"].as_u64());
        let page = entries.chunks(size).nth(page.saturating_sub(1)).map_or(json!({}), |page| json!(page));
        Reply::json(200, &json!({"total": entries.len(), "list": page}))
    }

    fn put(&mut self, list: &'static str, id: &str, request: &Request, rules: &Rules) -> Result<Reply, Reply> {
        let refuse = |message: String| Err(Reply::error(400, &message));
        let (mut item, items) = (request.document()?, self.items());
        let id = if id.is_empty() { id_of(&item).unwrap_or_default() } else { id.into() };
        let (consumer, item_id) = id.split_once("/credentials/").map_or((None, &*id), |(name, id)| (Some(name), id));
        if !item.is_object() || id.is_empty() || id_of(&item).is_some_and(|body_id| body_id != item_id) {
            return refuse(format!("wrong {} id", list.trim_end_matches('s')));
        } else if let Some(field) = ["create_time", "update_time"].into_iter().find(|field| item.get(field).is_some()) {
            return refuse(format!("the property is forbidden:  {field}"));
        } else if item.get("modifiedIndex").is_some() && list != "plugin_metadata" {
            return refuse("invalid configuration: additional properties forbidden, found modifiedIndex".into());
        } else if consumer.is_some_and(|name| find(&items, list, name).is_none()) {
            return Err(Reply::error(404, "consumer not found"));
        }
        if item["username"].is_null() {
            item["id"] = id.clone().into();
        }
        rules.check(list, &item, &items).map_err(|error| Reply::error(400, &error))?;
        for (field, target, name) in REFERENCES {
            if let Some(id) = text(&item[field]).filter(|id| find(&items, target, id).is_none()) {
                return refuse(format!("failed to fetch {name} info by {name} id [{id}], response code: 404"));
            }
        }
        if consumer.is_some() {
            item["id"] = item_id.into();
        }
        let status = if find(&items, list, &id).is_some() { 200 } else { 201 };
        let entry = without_private_key(list, self.set(list, &id, item));
        Ok(Reply::json(status, &json!({"key": entry["key"], "value": entry["value"]})))
    }

    pub fn set(&mut self, list: &'static str, id: &str, mut item: Value) -> &Value {
        self.revision += 1;
        let fresh = json!({"key": format!("/apisix/{list}/{id}"), "createdIndex": self.revision, "value": {"create_time": now()}});
        let entry = self.entries.entry((list, id.into())).or_insert(fresh);
        round(&mut item);
        if list != "plugin_metadata" {
            (item["create_time"], item["update_time"]) = (entry["value"]["create_time"].take(), now().into());
        }
        (entry["value"], entry["modifiedIndex"]) = (item, self.revision.into());
        entry
    }

    pub fn delete(&mut self, list: &'static str, id: &str, force: bool) -> Reply {
        if let Some(refusal) = self.in_use(list, id).filter(|_| !force) {
            return Reply::error(400, &refusal);
        }
        let Some(entry) = self.entries.remove(&(list, id.into())) else { return not_found() };
        self.entries.retain(|(of, other), _| *of != list || !other.starts_with(&format!("{id}/credentials/")));
        Reply::json(200, &json!({"key": entry["key"], "deleted": "1"}))
    }

    fn in_use(&self, list: &str, id: &str) -> Option<String> {
        let (field, _, name) = REFERENCES.into_iter().find(|(_, target, _)| *target == list)?;
        let name = if list == "services" { "service directly" } else { name };
        // APISIX does not check whether a stream route uses an upstream.
        each(&self.items()).filter(|(of, ..)| (*of, list) != ("stream_routes", "upstreams")).find_map(
            |(of, user, item)| {
                let in_plugin = (list == "upstreams" && split_ids(item).any(|used| used == id)).then_some("plugin in ");
                let place = (text(&item[field]).as_deref() == Some(id)).then_some("").or(in_plugin)?;
                Some(format!(
                    "can not delete this {name}, {place}{} [{user}] is still using it now",
                    of.trim_end_matches('s')
                ))
            },
        )
    }
}

fn not_found() -> Reply {
    Reply::json(404, &json!({"message": "Key not found"}))
}

/// APISIX never returns a certificate's private key.
fn without_private_key(list: &str, entry: &Value) -> Value {
    let mut entry = entry.clone();
    if let Some(ssl) = entry["value"].as_object_mut().filter(|_| list == "ssls") {
        ssl.remove("key");
    }
    entry
}
