//! Two data planes can reach one proxy under different URLs. Only the note that each leaves there shows that.

use troupe_actors::{Key, View};

use crate::gateway::data_plane::Target;
use crate::gateway::engine::Note;

/// An older data plane, whose note is in a proxy.
#[derive(Debug, PartialEq)]
pub enum Rival {
    /// It still names its proxy as it did when it wrote the note. The text is for the newer one's status.
    Current(String),
    /// It has been edited since. If it still reaches this proxy, it is about to write a new note.
    Edited,
}

pub fn find(view: &View<'_>, plane: &Key, note: &Note) -> Option<Rival> {
    let (namespace, name) = note.owner.split_once('/')?;
    let [own, theirs] = [plane, &Key::new(namespace, name)].map(|key| view.derived::<Target>(key)?.external.as_ref());
    let (own, theirs) = own.zip(theirs)?;
    ((theirs.created, &theirs.title) < (own.created, &own.title)).then(|| match theirs.digest == note.proxy_digest {
        true => Rival::Current(format!("it is already programmed by {}, under another URL", theirs.title)),
        false => Rival::Edited,
    })
}
