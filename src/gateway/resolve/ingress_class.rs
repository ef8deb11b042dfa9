//! Resolves the IngressClass, and so the data plane, of an Ingress or of an object of one of APISIX's kinds.

use troupe_actors::{Derived, Index, Key, Needs, View};

use super::data_plane::DataPlaneRef;
use crate::api::Problem;
use crate::api::ingress::IngressClass;

/// The data plane that an IngressClass names. It is published under the key of each IngressClass that troupe controls.
#[derive(PartialEq)]
pub struct IngressClassBinding(pub Result<DataPlaneRef, Problem>);

impl Derived for IngressClassBinding {}

impl IngressClassBinding {
    pub const BY_DATA_PLANE: Index<Self> =
        Index::new("plane", |binding| binding.0.iter().map(|data_plane| data_plane.key.clone()).collect());

    /// Declares what [`of`](Self::of) reads.
    pub fn needs(needs: &mut Needs<'_>) {
        needs.read::<Self>().watch::<IngressClass>().index(&IngressClass::DEFAULTS);
    }

    /// The binding of the named IngressClass, or of the default one. Returns `None` if troupe does not control that
    /// class.
    pub fn of<'a>(view: &View<'a>, class: Option<&str>) -> Option<&'a Self> {
        view.derived(&Self::class(view, class)?)
    }

    /// Like [`of`](Self::of), but ignores other controllers' default classes, because they do not serve APISIX's kinds.
    pub fn of_apisix_kind<'a>(view: &View<'a>, class: Option<&str>) -> Option<&'a Self> {
        if class.is_some() {
            return Self::of(view, class);
        }
        let defaults = view.find(&IngressClass::DEFAULTS, &IngressClass::default_term());
        let controlled = defaults.filter_map(|(key, class)| Some((class.meta.created, view.derived(key)?)));
        controlled.min_by_key(|(created, _)| std::cmp::Reverse(*created)).map(|(_, binding)| binding)
    }

    /// The key of the named IngressClass, or else of the default. Of several defaults the newest wins, as in the API
    /// server.
    pub fn class(view: &View<'_>, name: Option<&str>) -> Option<Key> {
        name.filter(|name| !name.is_empty()).map(Key::global).or_else(|| {
            let defaults = view.find(&IngressClass::DEFAULTS, &IngressClass::default_term());
            defaults.min_by_key(|(_, class)| std::cmp::Reverse(class.meta.created)).map(|(key, _)| key.clone())
        })
    }
}
