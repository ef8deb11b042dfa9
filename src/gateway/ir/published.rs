//! The IR values that sources publish. Each is indexed by its data plane.

use std::sync::Arc;

use troupe_actors::{Derived, Index};

use super::extension::{Consumer, GlobalRule};
use super::frontend::Frontend;
use super::route::Route;

macro_rules! published {
    ($name:ident, $value:ty) => {
        #[derive(PartialEq)]
        pub struct $name(pub Arc<$value>);

        impl Derived for $name {}

        impl $name {
            pub const BY_DATA_PLANE: Index<Self> = Index::new("data plane", |value| vec![value.0.data_plane.clone()]);
        }
    };
}

published!(PublishedRoute, Route);
published!(PublishedFrontend, Frontend);
published!(PublishedGlobalRule, GlobalRule);
published!(PublishedConsumer, Consumer);
