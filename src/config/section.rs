//! How a module reads the settings that are in effect.

use std::sync::LazyLock;

use troupe_actors::{Derived, Key, Plan, View};

use super::app_routing::AppRoutingSettings;
use super::cloud_sql::CloudSqlSettings;
use super::spec::{GatewaySettings, GuardSettings};

static KEY: LazyLock<Key> = LazyLock::new(|| Key::global("settings"));

/// One section of the settings in effect. Each is a separate derived value, so that a change wakes only that section's
/// readers.
pub trait Section: Derived + Sized {
    fn of<'a>(view: &View<'a>) -> &'a Self {
        view.derived(&KEY).expect("every run publishes it, and its readers wait for the first")
    }

    fn publish(self, plan: &mut Plan) {
        plan.publish(KEY.clone(), self);
    }
}

impl Derived for GatewaySettings {}
impl Section for GatewaySettings {}
impl Derived for GuardSettings {}
impl Section for GuardSettings {}
impl Derived for CloudSqlSettings {}
impl Section for CloudSqlSettings {}
impl Derived for AppRoutingSettings {}
impl Section for AppRoutingSettings {}
impl Derived for ConfigState {}
impl Section for ConfigState {}

/// Whether the OperatorConfig in the cluster could be used.
#[derive(PartialEq)]
pub enum ConfigState {
    /// The OperatorConfig is valid, or there is none.
    Valid,
    Invalid(String),
    /// The OperatorConfig cannot be read, so no object may be deleted for being absent from the settings.
    Unknown,
}
