//! Exports troupe's metrics again under the replaced operators' names, so that their dashboards keep working.

use troupe_observability::metrics::{alias, computed};

use crate::app_routing;

/// Exports the counts of reconciles and of errors, for the reconcilers that `rename` has a name for.
fn alias_reconciles([runs, errors]: [&'static str; 2], rename: fn(&str) -> Option<&str>) {
    alias("reconciles", runs, move |label| {
        let result = match label("result") {
            "planned" => "success",
            "deferred" => "requeue",
            "failed" => "error",
            _ => "panic",
        };
        Some(vec![("controller", rename(label("reconciler"))?.into()), ("result", result.into())])
    });
    alias("reconciles", errors, move |label| {
        Some(vec![("controller", rename(label("reconciler")).filter(|_| label("result") == "failed")?.into())])
    });
}

/// Exports the metrics that every operator built on controller-runtime has.
pub fn as_controller_runtime(lease: String) {
    alias("leader", "leader_election_master_status", move |_| Some(vec![("name", lease.clone())]));
    alias_reconciles(["controller_runtime_reconcile", "controller_runtime_reconcile_errors"], |name| Some(name));
    alias("reconcile_duration_seconds", "controller_runtime_reconcile_time_seconds", |label| {
        Some(vec![("controller", label("reconciler").into())])
    });
    for (metric, go_name) in [
        ("queue_depth", "workqueue_depth"),
        ("queue_wait_seconds", "workqueue_queue_duration_seconds"),
        ("reconcile_duration_seconds", "workqueue_work_duration_seconds"),
    ] {
        alias(metric, go_name, |label| {
            Some(["controller", "name"].map(|name| (name, label("reconciler").into())).into())
        });
    }
    alias("webhook_review_duration_seconds", "controller_runtime_webhook_latency_seconds", |label| {
        Some(vec![("webhook", label("webhook").into())])
    });
}

pub fn as_apisix_ingress_controller() {
    fn config_name(plane: &str) -> (&'static str, String) {
        let name =
            plane.split_once("/gatewayproxy/").map(|(namespace, name)| format!("GatewayProxy/{namespace}/{name}"));
        ("config_name", name.unwrap_or_else(|| format!("DataPlane/{plane}")))
    }
    let sync = |plane: &str, status: &str| {
        vec![config_name(plane), ("resource_type", "all".into()), ("status", status.into())]
    };
    alias("pushes", "apisix_ingress_adc_sync", move |label| {
        Some(sync(label("dataplane"), if label("result") == "ok" { "success" } else { "failure" }))
    });
    alias("push_duration_seconds", "apisix_ingress_adc_sync_duration_seconds", move |label| {
        Some(sync(label("dataplane"), "success"))
    });
    alias("pushes", "apisix_ingress_adc_execution_errors", |label| {
        (label("result") != "ok").then(|| vec![config_name(label("dataplane")), ("error_type", "push".into())])
    });
    alias("status_queue_depth", "apisix_ingress_status_update_queue_length", |_| Some(Vec::new()));
}

pub fn as_aks_app_routing_operator() {
    alias_reconciles(["app_routing_reconcile", "app_routing_reconcile_errors"], |name| {
        Some(match name {
            "nginx" => "nginx_ingress_controller_reconciler",
            "nginx-default" => "default_nginx_ingress_controller_reconciler",
            "nginx-eviction" => "concurrency_watchdog",
            "service-ingress" => "service_ingress_reconciler",
            "keyvault-ingress" => "keyvault_ingress_secret_provider",
            "keyvault-nginx" => "keyvault_nginx_secret_provider",
            "keyvault-gateway" => "gateway_keyvault_secret_provider",
            "keyvault-placeholder" => "keyvault_placeholder_pod",
            "keyvault-event" => "keyvault_event_mirror",
            "osm-meshconfig" => "osm_ingress_cert_config",
            "osm-backend" => "osm_ingress_backend",
            "externaldns-settings" => "external_dns_reconciler",
            "clusterexternaldns" => "cluster_externaldns_crd",
            "externaldns" => "externaldns_crd",
            "default-domain-dns" => "default_domain_dns",
            "default-domain-certificate" => "default_domain_cert_reconciler",
            _ => return None,
        })
    });
    alias("default_domain_fetches", "app_routing_default_domain_client_calls", |label| {
        Some(vec![("result", label("result").into())])
    });
    alias("default_domain_fetches", "app_routing_default_domain_client_errors", |label| {
        (label("result") == "error").then(Vec::new)
    });
    let help = "How long the default domain's certificate has left";
    computed("app_routing_default_domain_cert_expiry_seconds", help, app_routing::seconds_to_expiry);
}
