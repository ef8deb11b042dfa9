//! Translates the settings of ApisixUpstreams and BackendTrafficPolicies to the fields of an APISIX upstream.
//!
//! Each error completes the sentence "The object …", so that the caller can name the object.

use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::api::apisix::upstream::{self as api, Balancer};
use crate::api::{non_empty, parse_duration};
use crate::gateway::ir::{Timeouts, UpstreamSettings};

impl UpstreamSettings {
    /// Sets a field, unless `value` serializes to null.
    pub fn set(&mut self, name: &str, value: impl Serialize) {
        let value = json!(value);
        if !value.is_null() {
            self.fields.insert(name.into(), value);
        }
    }

    pub fn set_load_balancer(&mut self, balancer: Option<&Balancer>) {
        let Some(balancer) = balancer else { return };
        self.set("type", &balancer.r#type);
        if balancer.r#type == "chash" {
            self.set("hash_on", non_empty(&balancer.hash_on).unwrap_or("vars"));
            self.set("key", non_empty(&balancer.key));
        }
    }

    pub fn set_retries_and_timeouts(
        &mut self,
        retries: Option<i64>,
        timeouts: Option<&api::Timeouts>,
    ) -> Result<(), String> {
        if retries.is_some_and(i64::is_negative) {
            return Err("has a negative number of retries".into());
        }
        self.set("retries", retries);
        self.set("timeout", timeouts.map(self::timeouts).transpose()?);
        Ok(())
    }

    pub fn pass_host(&mut self, mode: &Option<String>, host: &Option<String>) -> Result<(), String> {
        if non_empty(mode) == Some("rewrite") && non_empty(host).is_none() {
            return Err("needs upstreamHost, as passHost is rewrite".into());
        }
        self.set("pass_host", non_empty(mode));
        self.set("upstream_host", non_empty(host));
        Ok(())
    }

    pub fn set_health_check(
        &mut self,
        check: Option<&impl Serialize>,
        short_interval: ShortInterval,
    ) -> Result<(), String> {
        let Some(mut check) = check.map(|check| json!(check)) else { return Ok(()) };
        let [active, passive] = ["active", "passive"].map(|part| check[part].take());
        let mut checks = json!({"active": to_apisix_check(active, "active", short_interval)?});
        // Probes verify certificates unless `strictTLS` is explicitly false.
        checks["active"]["https_verify_certificate"] = (checks["active"]["https_verify_certificate"] != false).into();
        if !passive.is_null() {
            checks["passive"] = to_apisix_check(passive, "passive", short_interval)?;
        }
        self.set("checks", checks);
        Ok(())
    }
}

/// What to do with a health check interval of under a second: return an error, or raise it to one second.
#[derive(Clone, Copy, PartialEq)]
pub enum ShortInterval {
    Reject,
    RoundUp,
}

pub fn timeouts(source: &api::Timeouts) -> Result<Timeouts, String> {
    let [connect, send, read] =
        [&source.connect, &source.send, &source.read].map(|text| non_empty(text).map(seconds).transpose());
    Ok(Timeouts::with_defaults([connect?, send?, read?]))
}

fn seconds(text: &str) -> Result<f64, String> {
    let duration = parse_duration(text).ok_or_else(|| format!("has {text:?} for a duration, such as 1.5s"))?;
    Ok(duration.as_secs_f64())
}

/// Converts the part of a health check at `path` to APISIX's field names and units.
fn to_apisix_check(part: Value, path: &str, short_interval: ShortInterval) -> Result<Value, String> {
    let Value::Object(fields) = part else { return Ok(json!({})) };
    let mut converted = Map::new();
    for (name, value) in fields {
        // Empty values mean "unset". So does zero, except in a passive check, where it switches that counter off.
        if value.is_null() || value == "" || value == json!([]) || (value == 0 && path.starts_with("active")) {
            continue;
        }
        let (name, value) = match name.as_str() {
            "healthy" | "unhealthy" => (&*name, to_apisix_check(value, &format!("{path}.{name}"), short_interval)?),
            "interval" => match seconds(value.as_str().unwrap_or_default())? {
                ..1.0 if short_interval == ShortInterval::Reject => {
                    return Err(format!("has a healthCheck.{path}.interval of under a second"));
                }
                interval => ("interval", (interval.max(1.0) as u64).into()),
            },
            "timeout" if path == "active" => match probe_timeout(&value)? {
                0.0 => continue,
                timeout => ("timeout", timeout.into()),
            },
            "timeout" => ("timeouts", value),
            "httpCodes" => ("http_statuses", value),
            "httpFailures" => ("http_failures", value),
            "tcpFailures" => ("tcp_failures", value),
            "httpPath" => ("http_path", value),
            "requestHeaders" => ("req_headers", value),
            "strictTLS" => ("https_verify_certificate", value),
            other => (other, value),
        };
        converted.insert(name.into(), value);
    }
    Ok(converted.into())
}

fn probe_timeout(value: &Value) -> Result<f64, String> {
    match value.as_f64() {
        None => seconds(value.as_str().unwrap_or_default()),
        Some(..0.0) => Err("has a negative healthCheck.active.timeout".into()),
        // A number this large was written for apisix-ingress-controller, which reads it as nanoseconds.
        Some(nanoseconds @ 1e6..) => Ok(nanoseconds / 1e9),
        Some(seconds) => Ok(seconds),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn checks(check: Value, short_interval: ShortInterval) -> Result<Value, String> {
        let mut settings = UpstreamSettings::default();
        settings.set_health_check(Some(&check), short_interval).map(|()| settings.fields["checks"].clone())
    }

    #[test]
    fn a_probe_timeout_is_converted_to_seconds() {
        for timeout in [json!(2), json!(2_000_000_000), json!("2000ms")] {
            assert_eq!(
                checks(json!({"active": {"timeout": timeout}}), ShortInterval::Reject).unwrap()["active"]["timeout"],
                2.0
            );
        }
    }

    #[test]
    fn false_is_kept_and_zero_only_where_apisix_takes_it() {
        let unhealthy = json!({"unhealthy": {"tcpFailures": 0, "timeout": 3}});
        let mut check = json!({"active": unhealthy, "passive": unhealthy});
        check["active"]["strictTLS"] = false.into();
        let expected = json!({
            "active": {"https_verify_certificate": false, "unhealthy": {"timeouts": 3}},
            "passive": {"unhealthy": {"tcp_failures": 0, "timeouts": 3}},
        });
        assert_eq!(checks(check, ShortInterval::Reject), Ok(expected));
    }

    #[test]
    fn an_interval_under_a_second_is_rejected_or_raised() {
        let check = json!({"active": {"healthy": {"interval": "500ms"}}});
        assert!(checks(check.clone(), ShortInterval::Reject).unwrap_err().contains("active.healthy.interval"));
        assert_eq!(checks(check, ShortInterval::RoundUp).unwrap()["active"]["healthy"]["interval"], 1);
    }
}
