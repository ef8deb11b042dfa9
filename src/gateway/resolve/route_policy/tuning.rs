//! Checks the parts of a policy that are not access control, and fills in their defaults.

use std::time::Duration;

use super::fields::{self, invalid};
use crate::api::route_policy::{self as api, RoutePolicySpec};
use crate::api::{Anything, Problem, parse_bytes};
use crate::gateway::ir::{HealthCheck, OutlierDetection, RateLimit, RateLimitKey, Retry, SessionAffinity, Tuning};

const SECOND: u64 = 1000;
const HOUR: u64 = 3600 * SECOND;

pub fn resolve(spec: &RoutePolicySpec) -> Result<Tuning, Problem> {
    Ok(Tuning {
        client_limits: None,
        rate_limit: spec.rate_limit.as_ref().map(rate_limit).transpose()?,
        max_request_body: spec.max_request_body.as_ref().map(max_request_body).transpose()?,
        retry: spec.retry.as_ref().map(retry).transpose()?,
        session_affinity: spec.session_affinity.as_ref().map(session_affinity).transpose()?,
        health_check: spec.health_check.as_ref().map(health_check).transpose()?,
        outlier_detection: spec.outlier_detection.as_ref().map(outlier_detection).transpose()?,
    })
}

fn rate_limit(api::RateLimit { requests, per, by, header }: &api::RateLimit) -> Result<RateLimit, Problem> {
    let key = match (by.as_deref(), fields::optional_header("rateLimit.header", header)?) {
        (None | Some("Header"), Some(header)) => RateLimitKey::Header(header),
        (None | Some("ClientAddress"), None) => RateLimitKey::ClientAddress,
        (Some("Route"), None) => RateLimitKey::Route,
        _ => return Err(invalid("rateLimit.header", "must be set exactly if `by` is Header")),
    };
    let per = fields::duration("rateLimit.per", &Some(per.clone()), SECOND..=24 * HOUR)?.unwrap_or_default();
    Ok(RateLimit { requests: *requests, per, key })
}

fn max_request_body(Anything(size): &Anything) -> Result<u64, Problem> {
    let bytes = parse_bytes(&size.as_str().map_or_else(|| size.to_string(), String::from));
    bytes.ok_or_else(|| {
        invalid("maxRequestBody", format!("is {size}, and must be a size of a byte or more, such as 10Mi"))
    })
}

fn retry(api::Retry { attempts, codes, backoff, budget_percent }: &api::Retry) -> Result<Retry, Problem> {
    Ok(Retry {
        codes: codes.clone().unwrap_or_default(),
        attempts: attempts.unwrap_or(Retry::DEFAULT_ATTEMPTS),
        backoff_ms: fields::duration("retry.backoff", backoff, 1..=60 * SECOND)?.map(|it| it.as_millis() as u64),
        attempt_timeout_ms: None,
        only_unsent: false,
        budget_percent: Some(budget_percent.unwrap_or(20)),
    })
}

fn session_affinity(source: &api::SessionAffinity) -> Result<SessionAffinity, Problem> {
    match source {
        api::SessionAffinity { cookie: Some(cookie), header: None, client_address: None } => {
            let lifetime = fields::duration("sessionAffinity.cookie.lifetime", &cookie.lifetime, SECOND..=9600 * HOUR)?;
            let name = fields::name("sessionAffinity.cookie.name", &cookie.name)?;
            Ok(SessionAffinity::Cookie { name, lifetime_seconds: lifetime.map(|lifetime| lifetime.as_secs()) })
        }
        api::SessionAffinity { cookie: None, header: Some(header), client_address: None } => {
            fields::header("sessionAffinity.header.name", &header.name).map(SessionAffinity::Header)
        }
        api::SessionAffinity { cookie: None, header: None, client_address: Some(_) } => {
            Ok(SessionAffinity::ClientAddress)
        }
        _ => Err(invalid("sessionAffinity", "needs exactly one of cookie, header and clientAddress")),
    }
}

fn health_check(source: &api::HealthCheck) -> Result<HealthCheck, Problem> {
    let api::HealthCheck { path, interval, timeout, unhealthy_threshold, healthy_threshold } = source;
    Ok(HealthCheck {
        path: fields::request_path("healthCheck.path", path)?,
        interval: fields::duration("healthCheck.interval", interval, SECOND..=HOUR)?.unwrap_or(Duration::from_secs(5)),
        // Other changes to the proxy wait for a new backend's first check.
        timeout: fields::duration("healthCheck.timeout", timeout, 10..=5 * SECOND)?.unwrap_or(Duration::from_secs(2)),
        unhealthy_threshold: unhealthy_threshold.unwrap_or(2),
        healthy_threshold: healthy_threshold.unwrap_or(1),
    })
}

fn outlier_detection(source: &api::OutlierDetection) -> Result<OutlierDetection, Problem> {
    let api::OutlierDetection { consecutive_errors, ejection_time, max_ejection_percent } = source;
    let ejection_time = fields::duration("outlierDetection.ejectionTime", ejection_time, SECOND..=HOUR)?;
    Ok(OutlierDetection {
        consecutive_errors: consecutive_errors.unwrap_or(5),
        ejection_time: ejection_time.unwrap_or(Duration::from_secs(30)),
        max_ejection_percent: max_ejection_percent.unwrap_or(50),
    })
}
