//! The parts of Traefik's dynamic configuration, and the named objects in them.

use std::sync::Arc;

use serde::Serialize;
use serde_json::value::RawValue;

use crate::gateway::engine::resources::{Batch, to_json};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Layer {
    Http,
    Tcp,
    Udp,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Section {
    Routers,
    Services,
    ServersTransports,
    Middlewares,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct ObjectName {
    pub layer: Layer,
    pub section: Section,
    pub name: Arc<str>,
}

impl ObjectName {
    pub fn new(layer: Layer, section: Section, name: &str) -> Self {
        Self { layer, section, name: name.into() }
    }

    pub fn http(section: Section, name: &str) -> Self {
        Self::new(Layer::Http, section, name)
    }
}

pub type Objects = Batch<ObjectName, Box<RawValue>>;

/// Adds an object that holds no endpoints, and that other virtual hosts may define in the same way.
pub fn add_shared(objects: &mut Objects, name: ObjectName, object: &impl Serialize) {
    if !objects.has_shared(&name) {
        let json = to_json(object);
        objects.add_shared(name, &[], move |_| json.clone());
    }
}
