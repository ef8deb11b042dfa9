//! The intermediate representation (IR): what a proxy should do, in terms of no engine and no Kubernetes kind.
//!
//! Sources publish it and engines translate it. It holds data and pure functions of that data, and reads nothing.

mod access;
mod binding;
mod capabilities;
mod certificate;
mod changes;
mod config;
mod effective;
mod extension;
mod filter;
mod frontend;
pub mod hostname;
mod ip_rules;
mod managed;
mod matching;
mod origin;
mod pcre;
mod policy;
mod precedence;
mod processing;
mod published;
mod route;
mod rule;
mod service_port;
mod session_cookie;
mod settings;
mod sync;
mod template;
mod tuning;
mod unserved;

pub use access::{
    AccessPolicy, ApiKey, AuthCall, BasicAuth, ClaimPath, ClaimTest, ConsumerAuth, ExternalAuth, Jwt, Oidc, Sensitive,
    Subrequest, other_spellings,
};
pub use binding::{Binding, ListenerBinding, PortMap, Socket, Transport, WEB_PORTS, port_name};
pub use capabilities::{COMMON_FEATURES, Capabilities, ManagedCapabilities, can_be_told_apart};
pub use certificate::{ASSUMED_DOMAIN, Certificate, Presented, ServerCertificate};
pub use changes::{Changes, differences};
pub use config::{Config, DataPlaneInfo, PolicySet};
pub use effective::{EffectiveRoute, Restrictions, WeightedBackend};
pub use extension::{
    Conditions, Consumer, Credential, GlobalRule, Globals, InvalidCondition, Plugins, ProxyExtensions, Timeouts,
    UpstreamSettings, is_access_control,
};
pub use filter::{Cors, Filters, Headers, Mirror, NewPath, Redirect};
pub use frontend::{ClientValidation, Frontend, FrontendScope, Listeners};
pub use ip_rules::IpRules;
pub use managed::{
    ADMIN_PORT, FINISH_SECONDS, METRICS_PORT, MOUNT_PATH, ManagedProxy, PROBES_PORT, ProxyContainer, RESERVED_PORTS,
    XdsServer,
};
pub use matching::{
    Match, Path, RequestPart, StringMatch, Test, canonical, decoded, encoded, is_under, normalized, reserved_escapes,
};
pub use origin::{Labels, Origin, id_of};
pub use pcre::check_pcre;
pub use policy::{AttachedPolicy, Policies, Policy, PolicyScope};
pub use precedence::{RankedMatch, ServedMatch, Stream, drop_unreachable};
pub use processing::{
    BackendConnection, BlanketCors, CertificateCheck, CookieAttributes, ErrorPages, FixedAnswer, Forwarding,
    HASH_HEADER, HeaderChange, HeaderOperation, Processing, ReplacedPart, Replacement, UrlMirror,
};
pub use published::{
    PublishedConsumer, PublishedFrontend, PublishedGlobalRule, PublishedPasswords, PublishedRoute, PublishedSettings,
};
pub use route::{BackendProtocol, InlineSettings, Ports, Route, RoutePause, RouteProtocol, Semantics, Wildcard};
pub use rule::{Action, Backend, Rule, RuleHosts};
pub use service_port::{
    EndpointSelector, Protocol, Server, ServerAddress, ServicePort, SubjectAltName, Upstream, Verification,
};
pub use session_cookie::{SessionCookies, backend_id};
pub use settings::{ProxySettings, SettingsOverlay, TlsVersion, Tracing};
pub use sync::{AppliedPolicies, InitialSyncDone, Outage, ProxyFeatures, Rejection, SyncStatus};
pub use template::{Part, Template};
pub use tuning::{
    ClientLimits, HealthCheck, OutlierDetection, RateLimit, RateLimitKey, Retry, SessionAffinity, Tuning,
};
pub use unserved::Unserved;
