//! The parts of a policy that are not access control. Of each, only one applies to a request.

use std::fmt;
use std::time::Duration;

use ipnet::IpNet;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tuning {
    pub rate_limit: Option<RateLimit>,
    pub client_limits: Option<ClientLimits>,
    pub max_request_body: Option<u64>,
    pub retry: Option<Retry>,
    pub session_affinity: Option<SessionAffinity>,
    pub health_check: Option<HealthCheck>,
    pub outlier_detection: Option<OutlierDetection>,
}

impl Tuning {
    /// The fields of a RoutePolicy that are set.
    pub fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        let Self {
            rate_limit,
            client_limits,
            max_request_body,
            retry,
            session_affinity,
            health_check,
            outlier_detection,
        } = self;
        let parts = [
            (rate_limit.is_some() || client_limits.is_some()).then_some("rateLimit"),
            max_request_body.is_some().then_some("maxRequestBody"),
            retry.is_some().then_some("retry"),
            session_affinity.is_some().then_some("sessionAffinity"),
            health_check.is_some().then_some("healthCheck"),
            outlier_detection.is_some().then_some("outlierDetection"),
        ];
        parts.into_iter().flatten()
    }
}

/// Limits for each client address, all of which apply. Only an inline policy has them.
#[derive(Clone, Debug, PartialEq)]
pub struct ClientLimits {
    pub rates: Vec<RateLimit>,
    /// The status for a request beyond one of `rates`.
    pub rate_status: u16,
    /// How many requests may wait for their answer, and the status for one more.
    pub in_progress: Option<(u32, u16)>,
    pub exempt: Vec<IpNet>,
}

/// A bucket of `requests` tokens for each key, which fills evenly within `per`.
#[derive(Clone, Debug, PartialEq)]
pub struct RateLimit {
    pub requests: u32,
    pub per: Duration,
    pub key: RateLimitKey,
}

impl RateLimit {
    /// How many keys a replica of the proxy counts for one policy. Beyond that, it forgets the one that is idle longest.
    pub const MAX_KEYS: u32 = 10_000;
}

impl fmt::Display for RateLimit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let key = match &self.key {
            RateLimitKey::ClientAddress => "client address",
            RateLimitKey::Header(name) => &format!("value of {name}"),
            RateLimitKey::Route => "route",
        };
        write!(
            f,
            "{} in {} for each {key}, counted in each replica of the proxy",
            crate::util::counted(self.requests as usize, "request"),
            humantime::format_duration(self.per)
        )
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum RateLimitKey {
    ClientAddress,
    /// A request without the header is counted by its client's address.
    Header(String),
    Route,
}

/// Sends a request again when its connection fails, or its answer has one of `codes`.
#[derive(Clone, Debug, PartialEq)]
pub struct Retry {
    pub codes: Vec<u16>,
    /// How many times a request may be sent again.
    pub attempts: u32,
    /// The least time before it is.
    pub backoff_ms: Option<u64>,
    /// How long to wait for each attempt's answer. The rule's time-out is for all of them together.
    pub attempt_timeout_ms: Option<u64>,
    /// Whether a connection that breaks counts only while the backend has seen nothing of the request.
    pub only_unsent: bool,
    /// How many retries may be under way, as a share of a backend's requests.
    pub budget_percent: Option<u8>,
}

impl Retry {
    /// Gateway API leaves this to the implementation.
    pub const DEFAULT_ATTEMPTS: u32 = 2;
}

#[derive(Clone, Debug, PartialEq)]
pub enum SessionAffinity {
    /// The proxy names the pod in a cookie. Without a lifetime, that lasts until the browser closes.
    Cookie {
        name: String,
        lifetime_seconds: Option<u64>,
    },
    /// The proxy names the pod in a response header, which the client sends back.
    IssuedHeader(String),
    /// The value of a request header picks the pod.
    Header(String),
    ClientAddress,
}

#[derive(Clone, Debug, PartialEq)]
pub struct HealthCheck {
    pub path: String,
    pub interval: Duration,
    pub timeout: Duration,
    pub unhealthy_threshold: u32,
    pub healthy_threshold: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct OutlierDetection {
    pub consecutive_errors: u32,
    pub ejection_time: Duration,
    pub max_ejection_percent: u32,
}
