//! The IR values that sources publish. Each is indexed by its data plane.

use std::sync::Arc;

use troupe_actors::{Derived, Index, Key};

use super::access::BasicAuth;
use super::extension::{Consumer, GlobalRule};
use super::frontend::Frontend;
use super::route::Route;
use super::settings::SettingsOverlay;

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

/// Settings for the data plane with this key.
#[derive(PartialEq)]
pub struct PublishedSettings(pub Key, pub SettingsOverlay);

impl Derived for PublishedSettings {}

impl PublishedSettings {
    pub const BY_DATA_PLANE: Index<Self> = Index::new("data plane", |value| vec![value.0.clone()]);
}

/// The passwords of an inline policy, which proxies may ask troupe to check.
#[derive(PartialEq)]
pub struct PublishedPasswords(pub Arc<BasicAuth>);

impl Derived for PublishedPasswords {}
