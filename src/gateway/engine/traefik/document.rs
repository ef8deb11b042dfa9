//! Joins translated objects into the one document that Traefik takes.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use serde::{Serialize, Serializer};
use serde_json::json;
use serde_json::value::RawValue;
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use super::section::{Layer, ObjectName, Section};
use super::stamp::{STAMP, Stamp};
use super::tls::TlsSection;
use crate::gateway::engine::marker::OwnershipMarker;
use crate::gateway::engine::resources::to_json;

pub struct Document {
    pub revision: String,
    pub json: Bytes,
    pub tls: Arc<TlsSection>,
}

/// The HTTP routers, which are most of a document. They hold no endpoints, so they are joined once for many documents.
pub struct JoinedRouters {
    json: Box<RawValue>,
    digest: u128,
}

#[derive(Serialize)]
struct Whole<'a> {
    http: Http<'a>,
    tcp: Sections<'a>,
    udp: Sections<'a>,
    tls: &'a RawValue,
}

#[derive(Serialize)]
struct Http<'a> {
    routers: &'a RawValue,
    #[serde(flatten)]
    others: Sections<'a>,
}

type Sections<'a> = BTreeMap<Section, Members<'a>>;

/// Serialises as a map, without the cost of building one.
#[derive(Default)]
struct Members<'a>(Vec<(&'a str, &'a RawValue)>);

impl Serialize for Members<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().copied())
    }
}

fn is_http_router(name: &ObjectName) -> bool {
    (name.layer, name.section) == (Layer::Http, Section::Routers)
}

impl JoinedRouters {
    pub fn among<'a>(objects: impl Iterator<Item = (&'a ObjectName, &'a RawValue)>) -> Self {
        let routers = objects.filter(|(name, _)| is_http_router(name));
        let json = to_json(&Members(routers.map(|(name, json)| (&*name.name, json)).collect()));
        Self { digest: xxh3_128(json.get().as_bytes()), json }
    }
}

impl Document {
    pub fn join<'a>(
        routers: &JoinedRouters,
        objects: impl Iterator<Item = (&'a ObjectName, &'a RawValue)>,
        tls: &Arc<TlsSection>,
        marker: OwnershipMarker,
    ) -> Self {
        let others = [Section::Services, Section::ServersTransports].map(|it| (it, Members::default())).into();
        let http = Http { routers: &routers.json, others };
        let mut whole = Whole { http, tcp: Sections::new(), udp: Sections::new(), tls: &tls.json };
        let (mut digest, mut size) = (Xxh3::new(), routers.json.get().len());
        digest.update(&routers.digest.to_le_bytes());
        let mut count = |text: &str| {
            digest.update(text.as_bytes());
            // With room for the quotes and commas, so that the buffer never has to grow.
            size += text.len() + 2;
        };
        for (ObjectName { layer, section, name }, json) in objects.filter(|(name, _)| !is_http_router(name)) {
            let sections = match layer {
                Layer::Http => &mut whole.http.others,
                Layer::Tcp => &mut whole.tcp,
                Layer::Udp => &mut whole.udp,
            };
            sections.entry(*section).or_default().0.push((name, json));
            count(name);
            count(json.get());
        }
        count(tls.json.get());
        count(&json!(marker).to_string());

        let stamp = Stamp { revision: format!("{:032x}", digest.digest128()), marker };
        let middleware = to_json(&stamp.to_middleware());
        whole.http.others.entry(Section::Middlewares).or_default().0.push((STAMP, &middleware));
        let mut json = Vec::with_capacity(size + middleware.get().len() + 512);
        serde_json::to_writer(&mut json, &whole)
            .expect("the document has only string keys, and memory takes any write");
        Self { revision: stamp.revision, json: json.into(), tls: tls.clone() }
    }
}
