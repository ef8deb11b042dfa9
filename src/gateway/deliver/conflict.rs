//! Two data planes can reach one proxy under different URLs. Only the marker that each leaves there shows that.

use troupe_actors::{Key, View};

use crate::gateway::engine::OwnershipMarker;
use crate::gateway::resolve::data_plane::DataPlaneTarget;

/// An older data plane, whose marker is in a proxy.
#[derive(Debug, PartialEq)]
pub enum Conflict {
    /// It still names its proxy as it did when it wrote the marker. The text is for the newer data plane's status.
    Current(String),
    /// It has been edited since. If it still reaches this proxy, it is about to write a new marker.
    Edited,
}

pub fn find(view: &View<'_>, data_plane: &Key, marker: &OwnershipMarker) -> Option<Conflict> {
    let (namespace, name) = marker.owner.split_once('/')?;
    let external = |key: &Key| view.derived::<DataPlaneTarget>(key)?.external.as_ref();
    let (this, other) = external(data_plane).zip(external(&Key::new(namespace, name)))?;
    ((other.created, &other.title) < (this.created, &this.title)).then(|| match other.digest == marker.proxy_digest {
        true => Conflict::Current(format!("it is already programmed by {}, under another URL", other.title)),
        false => Conflict::Edited,
    })
}
