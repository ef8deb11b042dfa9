//! A stored format. No name, order or default here may change.
//!
//! A new field must be optional, and left out when empty. It must not restrict access, since earlier releases ignore it.

use std::collections::BTreeMap;
use std::ops::Not;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use troupe_actors::Key;

use crate::gateway::ir::{Processing, Test};

#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub uid: Box<str>,
    pub good: Option<(i64, Vec<Rule>)>,
    pub rejected: Option<(i64, String)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digest: Option<u64>,
}

#[derive(Serialize, Deserialize)]
pub struct Rule {
    pub matches: Box<[Match]>,
    pub action: Action,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub filters: Option<Box<Filters>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scope: Option<Box<Scope>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub priority: Option<i64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<Box<str>>,
}

#[derive(Serialize, Deserialize)]
pub struct Scope {
    pub name: Box<str>,
    pub bindings: Box<[Binding]>,
}

#[derive(Serialize, Deserialize)]
pub struct Binding {
    pub hostname: Option<Box<str>>,
    pub port: u16,
    pub transport: Transport,
}

#[derive(Serialize, Deserialize)]
pub enum Transport {
    Http,
    Https,
    Tcp,
    Udp,
    Tls,
    Passthrough,
}

#[derive(Serialize, Deserialize)]
pub struct Match {
    pub path: Path,
    pub method: Option<Box<str>>,
    pub headers: Box<[(Box<str>, Text)]>,
    pub query: Box<[(Box<str>, Text)]>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tests: Option<Box<Tests>>,
    /// Only routes that follow nginx have these, and no earlier release serves those.
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    pub patterns: Box<[Test]>,
}

#[derive(Serialize, Deserialize)]
pub enum Path {
    Exact(Box<str>),
    Prefix(Box<str>),
    Regex(Box<str>),
    Starts(Box<str>),
    Method(Box<str>),
    Uris(Box<[Box<str>]>),
    Fallback,
}

#[derive(Serialize, Deserialize)]
pub enum Text {
    Exact(Box<str>),
    Regex(Box<str>),
}

#[derive(Serialize, Deserialize)]
pub struct Tests {
    pub methods: Vec<Box<str>>,
    pub addresses: Vec<String>,
    pub vars: Vec<Value>,
    pub function: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mistaken: Option<Mistaken>,
}

#[derive(Serialize, Deserialize)]
pub enum Mistaken {
    Addresses,
    Other,
}

#[derive(Serialize, Deserialize)]
pub enum Action {
    Forward(Box<[Backend]>),
    Refuse,
    Redirect(Box<Redirect>),
}

#[derive(Serialize, Deserialize)]
pub struct Backend {
    pub weight: u32,
    pub target: Option<ServicePort>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub filters: Option<Box<Filters>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tuning: Option<Box<Tuning>>,
}

#[derive(Serialize, Deserialize)]
pub struct ServicePort {
    pub service: Key,
    pub port: u16,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub udp: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pick: Option<Box<Pick>>,
}

#[derive(Serialize, Deserialize)]
pub enum Pick {
    ClusterIp,
    Pods(BTreeMap<Box<str>, Box<str>>),
}

#[derive(Serialize, Deserialize)]
pub struct Tuning {
    pub fields: Map<String, Value>,
    pub name: Option<Box<str>>,
}

#[derive(Serialize, Deserialize)]
pub struct Redirect {
    pub status: u16,
    pub https: Option<bool>,
    pub host: Option<Box<str>>,
    pub port: Option<u16>,
    pub path: Option<NewPath>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Filters {
    pub request_headers: Option<Headers>,
    pub response_headers: Option<Headers>,
    pub host: Option<Box<str>>,
    pub path: Option<NewPath>,
    pub mirrors: Vec<Mirror>,
    pub cors: Option<Cors>,
    pub timeout_ms: Option<u64>,
    #[serde(skip_serializing_if = "Plugins::is_empty")]
    pub plugins: Plugins,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub websocket: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeouts: Option<Timeouts>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry: Option<Retry>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_affinity: Option<SessionAffinity>,
    /// Only routes that follow nginx have this, and no earlier release serves those.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub processing: Option<Box<Processing>>,
}

#[derive(Serialize, Deserialize)]
pub struct Retry {
    pub codes: Vec<u16>,
    pub attempts: u32,
    pub backoff_ms: Option<u64>,
    pub attempt_timeout_ms: Option<u64>,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub only_unsent: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub budget_percent: Option<u8>,
}

#[derive(Serialize, Deserialize)]
pub enum SessionAffinity {
    Cookie { name: String, lifetime_seconds: Option<u64> },
    IssuedHeader(String),
    Header(String),
    ClientAddress,
}

#[derive(Serialize, Deserialize)]
pub struct Headers {
    pub set: Vec<(Box<str>, Box<str>)>,
    pub add: Vec<(Box<str>, Box<str>)>,
    pub remove: Vec<Box<str>>,
}

#[derive(Serialize, Deserialize)]
pub enum NewPath {
    Whole(Box<str>),
    Prefix(Box<str>),
}

#[derive(Serialize, Deserialize)]
pub struct Mirror {
    pub target: ServicePort,
    pub share: f64,
}

#[derive(Serialize, Deserialize)]
pub struct Cors {
    pub origins: Vec<String>,
    pub methods: Vec<Box<str>>,
    pub headers: Vec<Box<str>>,
    pub exposed: Vec<Box<str>>,
    pub credentials: bool,
    pub max_age: u32,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Plugins {
    pub settings: BTreeMap<String, Value>,
    pub holds_secrets: bool,
}

impl Plugins {
    fn is_empty(&self) -> bool {
        self.settings.is_empty()
    }
}

#[derive(Serialize, Deserialize)]
pub struct Timeouts {
    pub connect: f64,
    pub send: f64,
    pub read: f64,
}
