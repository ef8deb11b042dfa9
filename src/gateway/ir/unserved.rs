//! Why an accepted object gets no traffic, or only a part. Delivery finds this out, since it depends on other objects.

use troupe_actors::{Derived, Key, View};

use super::binding::ListenerBinding;
use crate::api::Problem;

/// The traffic that an object loses. It is published under the id of a route, a listener, a certificate or a consumer.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Unserved(pub Vec<Loss>);

impl Derived for Unserved {}

#[derive(Clone, Debug, PartialEq)]
pub struct Loss {
    /// The one binding that a Gateway API route loses. It is `None` if the loss is not tied to a listener.
    pub at: Option<ListenerBinding>,
    pub problem: Problem,
}

impl Unserved {
    /// Adds a loss, unless it is there already.
    pub fn add(&mut self, at: Option<&ListenerBinding>, problem: Problem) {
        let loss = Loss { at: at.cloned(), problem };
        if !self.0.contains(&loss) {
            self.0.push(loss);
        }
    }

    /// Reads why the object with this id gets no traffic, or only a part of it.
    pub fn of<'a>(view: &View<'a>, id: &Key) -> impl Iterator<Item = &'a Problem> + use<'a> {
        view.derived::<Self>(id).into_iter().flat_map(Self::problems)
    }

    pub fn problems(&self) -> impl Iterator<Item = &Problem> {
        self.0.iter().map(|loss| &loss.problem)
    }
}
