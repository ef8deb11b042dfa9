//! The standalone API: one document, with a version for each list.

use serde_json::{Value, json};

use super::check::Rules;
use super::instance::{Reply, Request, now};
use super::items::{content, elements, empty_arrays_to_objects, find, id_of, lists, round, version_key};
use super::workers::{Workers, identified};

const DIGEST: &str = "X-Digest";
const MODIFIED: &str = "X-Last-Modified";

pub struct Standalone {
    stored: Option<Value>,
    pub http: Workers,
    pub streams: Workers,
    /// The `X-Last-Modified` that the stream workers last saw. They poll after every write, which is the worst case.
    polled: Option<u64>,
    pub limit: usize,
    pub repeats_second: bool,
}

impl Standalone {
    pub fn new(limit: usize) -> Self {
        let (http, streams) = Default::default();
        Self { stored: None, http, streams, polled: None, limit, repeats_second: false }
    }

    pub fn document(&self) -> Value {
        self.stored.clone().unwrap_or_else(|| lists().map(|list| (version_key(list), 0)).collect())
    }

    pub fn answer(&mut self, request: &Request, rules: &Rules) -> Reply {
        match (request.method.as_str(), request.path.as_str()) {
            ("HEAD", "/configs") => self.with_digest_headers(Reply::text(200, "")),
            ("GET", "/configs") if request.header("accept") == Some("application/yaml") => {
                let mut reply = Reply::text(200, &serde_saphyr::to_string(&self.document()).unwrap_or_default());
                reply.content_type = "application/yaml";
                self.with_digest_headers(reply)
            }
            ("GET", "/configs") => self.with_digest_headers(Reply::json(200, &self.document())),
            ("PUT", "/configs") => self.put(request, rules).unwrap_or_else(|refusal| refusal),
            _ => Reply::page(404),
        }
    }

    fn with_digest_headers(&self, mut reply: Reply) -> Reply {
        if let Some(stored) = &self.stored {
            let digest = stored[DIGEST].as_str().unwrap_or_default();
            reply.headers = vec![(DIGEST, digest.into()), (MODIFIED, stored[MODIFIED].to_string())];
        }
        reply
    }

    fn put(&mut self, request: &Request, rules: &Rules) -> Result<Reply, Reply> {
        let digest = request.header("x-digest").ok_or_else(|| Reply::error(400, "missing digest header"))?;
        let (mut sent, current) = (request.document()?, self.document());
        if current[DIGEST] == digest {
            return Ok(Reply::text(204, ""));
        } else if lists().any(|list| sent.get(list).is_some_and(Value::is_null)) {
            return Err(Reply::page(500));
        }
        let mut next = json!({DIGEST: digest});
        for key in lists().map(version_key) {
            let floor = current[&key].as_f64().unwrap_or_default();
            next[&key] = match sent.get(&key).map(Value::as_f64) {
                None => json!(floor as u64 + 1),
                Some(None) => return Err(Reply::error(400, &format!("{key} must be a number"))),
                Some(Some(version)) if version < floor => {
                    return Err(Reply::error(400, &format!("{key} must be greater than or equal to ({floor})")));
                }
                Some(Some(version)) => json!(version as u64),
            };
        }
        if let Some(first) = rules.errors(&sent, &self.http.items).first() {
            return Err(Reply::error(400, first["error"].as_str().unwrap_or_default()));
        }

        round(&mut next);
        round(&mut sent);
        empty_arrays_to_objects(&mut sent);
        let is_pinned = |list: &&str| next[version_key(list)].as_f64() == current[version_key(list)].as_f64();
        let (pinned, moved): (Vec<_>, Vec<_>) = lists().partition(is_pinned);
        for list in lists() {
            let items = if pinned.contains(&list) { &current[list] } else { &sent[list] };
            if !elements(items).is_empty() {
                next[list] = items.clone();
            }
        }
        let repeated = current[MODIFIED].as_u64().filter(|_| std::mem::take(&mut self.repeats_second));
        next[MODIFIED] = repeated.unwrap_or_else(now).into();
        if next.to_string().len() > self.limit {
            self.stored = None;
            return Err(Reply::text(500, "failed to save config to shared dict: no memory"));
        }
        self.store(next);

        let mut reply = self.with_digest_headers(Reply::text(202, ""));
        reply.touched = lists().filter(|list| moved.contains(list) || sent.get(list).is_some()).collect();
        for list in lists() {
            let stale =
                identified(&sent[list]).filter(|(id, item)| find(&self.http.items, list, id) != Some(&content(item)));
            reply
                .violations
                .extend(stale.map(|(id, _)| format!("{list}/{id} is ignored: its version or index is old")));
        }
        Ok(reply)
    }

    fn store(&mut self, document: Value) {
        self.http.apply(&document);
        if std::mem::replace(&mut self.polled, document[MODIFIED].as_u64()) != self.polled {
            self.streams.apply(&document);
        }
        self.stored = Some(document);
    }

    /// Simulates another client's write, which replaces the item with this id, or deletes it if `item` is `None`.
    pub fn edit(&mut self, list: &str, id: &str, item: Option<&Value>, version: Option<u64>) {
        let mut document = self.document();
        let others = elements(&document[list]).iter().filter(|other| id_of(other).as_deref() != Some(id));
        document[list] = others.chain(item).cloned().collect();
        let key = version_key(list);
        document[&key] = (document[&key].as_u64().unwrap_or_default() + 1).max(version.unwrap_or_default()).into();
        (document[DIGEST], document[MODIFIED]) = (format!("foreign-{:x}", fastrand::u64(..)).into(), now().into());
        empty_arrays_to_objects(&mut document);
        if let Some(lists) = document.as_object_mut() {
            lists.retain(|_, list| *list != json!({}));
        }
        // The other client is not under test, so the stream workers never miss its writes.
        self.polled = None;
        self.store(document);
    }
}
