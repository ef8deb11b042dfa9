//! Which data plane an Ingress, or an object of one of APISIX's kinds, is served on.

use troupe_actors::{Derived, Index, Key, Needs, View};

use super::data_plane::DataPlaneRef;
use crate::api::Problem;
use crate::api::ingress::IngressClass;

/// Published under the key of every IngressClass of ours.
#[derive(PartialEq)]
pub struct IngressClassBinding(pub Result<DataPlaneRef, Problem>);

impl Derived for IngressClassBinding {}

impl IngressClassBinding {
    pub const BY_DATA_PLANE: Index<Self> =
        Index::new("plane", |serving| serving.0.iter().map(|data_plane| data_plane.key.clone()).collect());

    /// Declares what [`of`](Self::of) reads.
    pub fn needs(needs: &mut Needs<'_>) {
        needs.read::<Self>().watch::<IngressClass>().index(&IngressClass::DEFAULTS);
    }

    pub fn of<'a>(view: &View<'a>, class: Option<&str>) -> Option<&'a Self> {
        view.derived(&Self::class(view, class)?)
    }

    /// For a kind that no other controller serves, so that another's default class does not count.
    pub fn of_apisix_kind<'a>(view: &View<'a>, class: Option<&str>) -> Option<&'a Self> {
        if class.is_some() {
            return Self::of(view, class);
        }
        let defaults = view.find(&IngressClass::DEFAULTS, &IngressClass::default_term());
        let own = defaults.filter_map(|(key, class)| Some((class.meta.created, view.derived(key)?)));
        own.min_by_key(|(created, _)| std::cmp::Reverse(*created)).map(|(_, serving)| serving)
    }

    /// The class that is named, or else the default. Of several the newest counts, as it does for the API server.
    pub fn class(view: &View<'_>, named: Option<&str>) -> Option<Key> {
        named.filter(|name| !name.is_empty()).map(Key::global).or_else(|| {
            let defaults = view.find(&IngressClass::DEFAULTS, &IngressClass::default_term());
            defaults.min_by_key(|(_, class)| std::cmp::Reverse(class.meta.created)).map(|(key, _)| key.clone())
        })
    }
}
