//! What is accepted, in whole or in part, and gets no traffic. Only a whole data plane shows that.

use std::collections::BTreeMap;

use troupe_actors::{Derived, Key, View};

use super::ListenerBinding;
use crate::api::Problem;

/// Published under the id of a route, a listener or a certificate.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Unserved(pub Vec<Loss>);

impl Derived for Unserved {}

#[derive(Clone, Debug, PartialEq)]
pub struct Loss {
    /// Present if a Gateway API route loses only this binding.
    pub at: Option<ListenerBinding>,
    pub problem: Problem,
}

impl Loss {
    /// The reason for a rule that is valid and allowed, and that another rule outranks.
    pub const SHADOWED: &str = "Shadowed";

    pub fn record(all: &mut BTreeMap<Key, Unserved>, id: &Key, at: Option<&ListenerBinding>, problem: Problem) {
        let (Unserved(losses), loss) = (all.entry(id.clone()).or_default(), Self { at: at.cloned(), problem });
        if !losses.contains(&loss) {
            losses.push(loss);
        }
    }
}

impl Unserved {
    /// Why what has this id gets no traffic, or only a part of it.
    pub fn of<'a>(view: &View<'a>, id: &Key) -> impl Iterator<Item = &'a Problem> + use<'a> {
        view.derived::<Self>(id).into_iter().flat_map(Self::problems)
    }

    pub fn problems(&self) -> impl Iterator<Item = &Problem> {
        self.0.iter().map(|loss| &loss.problem)
    }
}
