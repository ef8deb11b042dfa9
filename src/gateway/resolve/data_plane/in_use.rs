//! Tracks which data planes are named by the Gateways and IngressClasses that troupe controls.

use std::collections::BTreeSet;

use troupe_actors::{Derived, Index, Key, Needs, View};

use super::kind::DataPlaneKind;
use super::spec::DataPlane;
use crate::api::apisix::gateway_proxy::GatewayProxy;
use crate::api::gateway::ParametersRef;

/// Says that one of troupe's Gateways or IngressClasses names a DataPlane or a GatewayProxy, which may not exist.
#[derive(PartialEq)]
pub struct DataPlaneInUse {
    data_plane: Key,
    exists: bool,
}

impl Derived for DataPlaneInUse {}

const BY_DATA_PLANE: Index<DataPlaneInUse> = Index::new("plane", |in_use| vec![in_use.data_plane.clone()]);
const MISSING: Index<DataPlaneInUse> =
    Index::new("missing", |in_use| Vec::from_iter((!in_use.exists).then(missing_term)));

fn missing_term() -> Key {
    Key::global("missing")
}

impl DataPlaneInUse {
    /// Returns `None` if `reference` cannot name a data plane. `namespace` has the same meaning as in
    /// [`find`](super::find).
    pub fn of(view: &View<'_>, reference: &ParametersRef, namespace: Option<&str>) -> Option<Self> {
        let key = Key::new(namespace.or(reference.namespace.as_deref())?, &reference.name);
        Self::of_kind::<DataPlane>(view, reference, &key)
            .or_else(|| Self::of_kind::<GatewayProxy>(view, reference, &key))
    }

    fn of_kind<P: DataPlaneKind>(view: &View<'_>, reference: &ParametersRef, key: &Key) -> Option<Self> {
        reference.is(P::KIND).then(|| Self { data_plane: P::data_plane(key), exists: view.get::<P>(key).is_some() })
    }

    /// Declares what [`is_in_use`](Self::is_in_use) and [`awaited`](Self::awaited) read.
    pub fn needs(needs: &mut Needs<'_>) {
        needs.read::<Self>().index(&BY_DATA_PLANE).index(&MISSING);
    }

    /// Whether any Gateway or IngressClass names `data_plane`.
    pub fn is_in_use(view: &View<'_>, data_plane: &Key) -> bool {
        view.count(&BY_DATA_PLANE, data_plane) > 0
    }

    /// The data planes that are named but do not exist.
    pub fn missing(view: &View<'_>) -> BTreeSet<Key> {
        view.find(&MISSING, &missing_term()).map(|(_, in_use)| in_use.data_plane.clone()).collect()
    }

    pub fn is_missing(view: &View<'_>, data_plane: &Key) -> bool {
        Self::missing(view).contains(data_plane)
    }
}
