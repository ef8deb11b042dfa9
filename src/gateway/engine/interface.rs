//! The trait that every engine implements.

use std::fmt;

use futures::future::BoxFuture;

use super::admin::Failure;
use super::delivery::Delivery;
use super::endpoint::{AdminEndpoint, Credentials};
use super::translation::Renderer;
use super::xds::XdsEngine;
use crate::gateway::ir::{
    AttachedPolicy, Capabilities, Config, Consumer, Filters, ManagedProxy, Presented, ProxyContainer, ProxySettings,
    Rule, ServedMatch,
};

/// What a proxy presents, by its own number for a port and by server name.
pub type Certificates<'a> = Box<dyn Fn(u16, &str) -> Presented<'a> + 'a>;

pub trait Engine: Sync {
    /// The name that users know it by.
    fn name(&self) -> &'static str;

    fn capabilities(&self) -> &'static Capabilities;

    /// Finds a match that the proxy would reject, or would never see. The error completes "the rule …".
    fn validate(&self, rule: &Rule) -> Result<(), String>;

    /// Names something that the rule does to its requests and that the proxy cannot. Such a rule fails closed.
    fn unsupported_feature(&self, rule: &Rule) -> Option<&'static str>;

    /// Names a part of a policy that the proxy cannot apply faithfully. Such a policy closes its targets.
    fn unsupported_policy(&self, attached: &AttachedPolicy, settings: &ProxySettings) -> Option<&'static str>;

    /// Names something in a rule that could get round a policy. With one, such a rule fails closed.
    fn conflict_with_policies(&self, _: &Rule) -> Option<&'static str> {
        None
    }

    /// Whether `old` is sure to refuse every client that the policies and plugins of `new` would.
    fn is_as_strict(&self, old: &Filters, new: &Filters) -> bool {
        new.access.iter().all(|policy| old.access.contains(policy))
    }

    /// Describes what a rule does that reaches beyond its own requests, such as running code in the proxy.
    fn privilege_of_rule(&self, _: &Rule) -> Option<String> {
        None
    }

    /// Describes what a consumer's plugins do that reaches beyond its own requests.
    fn privilege_of_consumer(&self, _: &Consumer) -> Option<String> {
        None
    }

    /// Takes one host's matches in Gateway API's order, and returns them as the proxy tries them.
    fn order<'a>(&self, served: Vec<ServedMatch<'a>>) -> Vec<ServedMatch<'a>> {
        served
    }

    fn certificates<'a>(&self, config: &'a Config) -> Certificates<'a>;

    /// The container of a proxy that troupe runs.
    fn pod(&self, proxy: &ManagedProxy<'_>) -> ProxyContainer;

    /// The credentials with which that container's admin API takes `token`.
    fn managed_credentials(&self, token: &str) -> Credentials {
        Credentials::Token(token.into())
    }

    /// Starts pushing to the proxies of one data plane. An engine has either this or [`xds`](Self::xds).
    fn delivery(&self) -> Option<Box<dyn Delivery>> {
        None
    }

    /// Present if its proxies have no admin URL, and subscribe to their configuration instead.
    fn xds(&self) -> Option<&'static dyn XdsEngine> {
        None
    }

    /// Starts translating for a proxy that is assumed to be empty.
    fn renderer(&self) -> Box<dyn Renderer>;

    /// Asks a proxy why it would reject `config`, without changing it. `None` if the proxy has no such API.
    fn dry_run(&self, _: &AdminEndpoint, _: Config) -> Option<BoxFuture<'static, Result<Vec<String>, Failure>>> {
        None
    }
}

impl PartialEq for dyn Engine {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl fmt::Display for dyn Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl fmt::Debug for dyn Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
