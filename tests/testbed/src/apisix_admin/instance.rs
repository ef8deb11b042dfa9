//! What both admin modes share: authentication, validation, and the record of requests.

use axum::body::Bytes;
use axum::http::HeaderMap;
use serde_json::{Value, json};

use super::check::{INJECTED_REJECTION, Rules};
use super::etcd::Etcd;
use super::items::{Items, each, elements, find, id_of, lists, version_key};
use super::standalone::Standalone;
use super::{ApisixAdmin, defects};

/// The default size of the standalone API's shared dictionary, less its overhead.
const STORE_LIMIT: usize = 10_400_000;
const VALIDATE_LIMIT: usize = 1_572_864;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AdminMode {
    Standalone,
    Etcd,
}

/// A PUT or DELETE request that the stand-in has handled.
#[derive(Clone, Debug, PartialEq)]
pub struct AdminWrite {
    pub status: u16,
    /// The lists that were sent, or whose version moved.
    pub touched: Vec<&'static str>,
    /// The live items that the request added or changed, as `routes/id`.
    pub changed: Vec<String>,
    pub deleted: Vec<String>,
}

pub struct Request {
    pub method: String,
    /// The part of the path after `/apisix/admin`.
    pub path: String,
    pub query: Vec<(String, String)>,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn query(&self, name: &str) -> Option<String> {
        self.query.iter().find(|(key, _)| key == name).map(|(_, value)| value.clone())
    }

    pub fn document(&self) -> Result<Value, Reply> {
        if self.body.is_empty() {
            Err(Reply::error(400, "invalid request body: empty request body"))
        } else if self.header("content-type") == Some("application/yaml") {
            let options = serde_saphyr::options! { strict_booleans: true };
            serde_saphyr::from_slice_with_options(&self.body, options).map_err(|_| Reply::page(500))
        } else {
            serde_json::from_slice(&self.body)
                .map_err(|error| Reply::error(400, &format!("invalid request body: {error}")))
        }
    }
}

pub struct Reply {
    pub status: u16,
    pub content_type: &'static str,
    pub headers: Vec<(&'static str, String)>,
    pub body: String,
    pub touched: Vec<&'static str>,
    pub violations: Vec<String>,
}

impl Reply {
    /// A plain-text reply. APISIX labels even those as `application/json`.
    pub fn text(status: u16, body: &str) -> Self {
        let (headers, touched, violations) = Default::default();
        Self { status, content_type: "application/json", headers, body: body.into(), touched, violations }
    }

    pub fn json(status: u16, body: &Value) -> Self {
        Self::text(status, &body.to_string())
    }

    pub fn error(status: u16, message: &str) -> Self {
        Self::json(status, &json!({"error_msg": message}))
    }

    pub fn page(status: u16) -> Self {
        Self { content_type: "text/html; charset=utf-8", ..Self::text(status, &format!("<html>{status}</html>")) }
    }
}

pub fn now() -> u64 {
    jiff::Timestamp::now().as_second().unsigned_abs()
}

pub enum Store {
    Standalone(Box<Standalone>),
    Etcd(Etcd),
}

impl Store {
    pub fn load(&mut self, document: &Value) {
        for (list, item) in lists().flat_map(|list| elements(&document[list]).iter().map(move |item| (list, item))) {
            let id = id_of(item).unwrap_or_default();
            match self {
                Self::Standalone(store) => store.edit(list, &id, Some(item), document[version_key(list)].as_u64()),
                Self::Etcd(store) => _ = store.set(list, &id, item.clone()),
            }
        }
    }

    pub fn remove(&mut self, list: &str, id: &str) {
        for list in lists().filter(|known| *known == list) {
            match self {
                Self::Standalone(store) => store.edit(list, id, None, None),
                Self::Etcd(store) => _ = store.delete(list, id, true),
            }
        }
    }

    pub fn clear(&mut self) {
        match self {
            Self::Standalone(store) => **store = Standalone::new(store.limit),
            Self::Etcd(store) => *store = Etcd::default(),
        }
    }
}

pub struct Instance {
    pub store: Store,
    pub rules: Rules,
    pub key: String,
    pub is_down: bool,
    pub requests: Vec<String>,
    pub writes: Vec<AdminWrite>,
    pub violations: Vec<String>,
}

impl Instance {
    pub fn new(mode: AdminMode) -> Self {
        let store = match mode {
            AdminMode::Standalone => Store::Standalone(Standalone::new(STORE_LIMIT).into()),
            AdminMode::Etcd => Store::Etcd(Etcd::default()),
        };
        let (rules, (requests, writes, violations)) = (Rules { rejects: Box::new(|_, _| false) }, Default::default());
        Self { store, rules, key: ApisixAdmin::KEY.into(), is_down: false, requests, writes, violations }
    }

    pub fn live(&self) -> Items {
        match &self.store {
            Store::Standalone(store) => store.http.items.clone(),
            Store::Etcd(store) => store.items(),
        }
    }

    pub fn live_for_streams(&self) -> Items {
        match &self.store {
            Store::Standalone(store) => store.streams.items.clone(),
            Store::Etcd(store) => store.items(),
        }
    }

    pub fn answer(&mut self, request: &Request) -> Reply {
        let reply = match (request.method.as_str(), request.path.as_str(), self.denial(request)) {
            _ if self.is_down => Reply::page(503),
            ("HEAD", "", _) => Reply::text(200, ""),
            ("HEAD", ..) if matches!(self.store, Store::Etcd(_)) => Reply::page(404),
            (.., Some(why)) => Reply::json(401, &json!({"error_msg": "failed to check token", "description": why})),
            ("POST", "/configs/validate", _) => self.validate(request),
            ("PUT" | "DELETE", ..) => self.write(request),
            _ => self.forward_to_store(request),
        };
        self.requests.push(format!("{} /apisix/admin{} {}", request.method, request.path, reply.status));
        reply
    }

    fn denial(&self, request: &Request) -> Option<&'static str> {
        match request.header("x-api-key") {
            None => Some("missing apikey"),
            Some(ApisixAdmin::VIEWER_KEY) => (request.method != "GET").then_some("invalid method for role viewer"),
            Some(key) => (key != self.key).then_some("wrong apikey"),
        }
    }

    fn forward_to_store(&mut self, request: &Request) -> Reply {
        match &mut self.store {
            Store::Standalone(store) => store.answer(request, &self.rules),
            Store::Etcd(store) => store.answer(request, &self.rules),
        }
    }

    fn validate(&mut self, request: &Request) -> Reply {
        let size = request.body.len();
        if size > VALIDATE_LIMIT {
            let why = format!("request size {size} is greater than the maximum size {VALIDATE_LIMIT} allowed");
            self.violations.push(format!("a validation was refused: {why}"));
            return Reply::error(400, &format!("invalid request body: {why}"));
        }
        match request.document().map(|document| self.rules.errors(&document, &self.live())) {
            Ok(errors) if errors.is_empty() => Reply::json(200, &json!({})),
            Ok(errors) => Reply::json(400, &json!({"error_msg": "Configuration validation failed", "errors": errors})),
            Err(refusal) => refusal,
        }
    }

    fn write(&mut self, request: &Request) -> Reply {
        let before = self.live();
        let mut reply = self.forward_to_store(request);
        let after = self.live();

        if reply.status == 400 && !reply.body.contains(INJECTED_REJECTION) {
            self.violations.push(format!("{} {} was refused: {}", request.method, request.path, reply.body));
        }
        self.violations.append(&mut reply.violations);
        // Only new defects count, because the client did not cause those that were already there.
        self.violations.extend(defects::defects(&after).difference(&defects::defects(&before)).cloned());
        self.violations.extend(defects::races(&before, &after));

        let name = |(list, id, _): (&str, &str, &Value)| format!("{list}/{id}");
        self.writes.push(AdminWrite {
            status: reply.status,
            touched: reply.touched.clone(),
            changed: each(&after).filter(|(list, id, item)| find(&before, list, id) != Some(item)).map(name).collect(),
            deleted: each(&before).filter(|(list, id, _)| find(&after, list, id).is_none()).map(name).collect(),
        });
        reply
    }
}
