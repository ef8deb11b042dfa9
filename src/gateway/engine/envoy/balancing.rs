//! How a cluster picks among its pods, and which it leaves out.

use std::time::Duration;

use envoy_types::pb::envoy::config::cluster::v3::circuit_breakers::thresholds::RetryBudget;
use envoy_types::pb::envoy::config::cluster::v3::cluster::{CommonLbConfig, LbPolicy};
use envoy_types::pb::envoy::config::cluster::v3::{self as cluster, Cluster};
use envoy_types::pb::envoy::config::core::v3::{self as core, health_check};
use envoy_types::pb::envoy::r#type::v3::{CodecClientType, Int64Range, Percent};

use crate::gateway::engine::xds::proto::{boolean, default, duration, uint};
use crate::gateway::ir::{HealthCheck, OutlierDetection, Policies, ServicePort, SessionAffinity};

/// A backend with little traffic may have this many retries under way, whatever its budget.
const MIN_RETRIES: u32 = 3;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Balancing {
    by_hash: bool,
    retry_budget_percent: Option<u8>,
    health_check: Option<HealthCheck>,
    outlier_detection: Option<OutlierDetection>,
}

impl Balancing {
    pub fn of(policies: &Policies<'_>) -> Self {
        let affinity = policies.session_affinity();
        Self {
            by_hash: matches!(affinity, Some(SessionAffinity::Header(_) | SessionAffinity::ClientAddress)),
            retry_budget_percent: policies.retry().and_then(|retry| retry.budget_percent),
            health_check: policies.tuning(|it| it.health_check.clone()).map(|(_, check)| check),
            outlier_detection: policies.tuning(|it| it.outlier_detection.clone()).map(|(_, detection)| detection),
        }
    }

    pub fn apply(&self, cluster: &mut Cluster, target: &ServicePort, is_http2: bool) {
        let Self { by_hash, retry_budget_percent, health_check, outlier_detection } = self;
        if *by_hash {
            cluster.lb_policy = LbPolicy::RingHash.into();
        }
        for limits in cluster.circuit_breakers.iter_mut().flat_map(|breakers| &mut breakers.thresholds) {
            limits.retry_budget = retry_budget_percent.map(|percent| RetryBudget {
                budget_percent: Some(Percent { value: percent.into() }),
                min_retry_concurrency: uint(MIN_RETRIES),
                ..default()
            });
        }
        cluster.health_checks.extend(health_check.as_ref().map(|check| active_check(check, target, is_http2)));
        cluster.outlier_detection = outlier_detection.as_ref().map(ejection);
        if health_check.is_some() || outlier_detection.is_some() {
            // A pod that Kubernetes has taken out must go, even while it passes its checks.
            cluster.ignore_health_on_host_removal = true;
            // By default Envoy would send to failing pods again once they are over half. Now it does when all fail.
            let healthy_panic_threshold = Some(Percent { value: 1.0 });
            cluster.common_lb_config = Some(CommonLbConfig { healthy_panic_threshold, ..default() });
        }
    }
}

fn active_check(check: &HealthCheck, target: &ServicePort, is_http2: bool) -> core::HealthCheck {
    let HealthCheck { path, interval, timeout, unhealthy_threshold, healthy_threshold } = check;
    let request = health_check::HttpHealthCheck {
        host: format!("{}.{}.svc", target.service.name(), target.service.namespace()),
        path: path.clone(),
        // As for the kubelet's probes.
        expected_statuses: vec![Int64Range { start: 200, end: 400 }],
        codec_client_type: if is_http2 { CodecClientType::Http2 } else { CodecClientType::Http1 }.into(),
        ..default()
    };
    core::HealthCheck {
        interval: duration(*interval),
        no_traffic_interval: duration(*interval),
        timeout: duration(*timeout),
        unhealthy_threshold: uint(*unhealthy_threshold),
        healthy_threshold: uint(*healthy_threshold),
        health_checker: Some(health_check::HealthChecker::HttpHealthCheck(request)),
        ..default()
    }
}

fn ejection(detection: &OutlierDetection) -> cluster::OutlierDetection {
    let OutlierDetection { consecutive_errors, ejection_time, max_ejection_percent } = detection;
    cluster::OutlierDetection {
        consecutive_5xx: uint(*consecutive_errors),
        base_ejection_time: duration(*ejection_time),
        max_ejection_time: duration(*ejection_time * 10),
        max_ejection_percent: uint(*max_ejection_percent),
        // An ejected pod comes back only at one of these ticks.
        interval: duration(Duration::from_secs(1)),
        enforcing_success_rate: uint(0),
        successful_active_health_check_uneject_host: boolean(false),
        ..default()
    }
}
