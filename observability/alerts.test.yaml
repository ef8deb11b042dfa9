# promtool test rules observability/alerts.test.yaml
#
# Each check lists every alert that fires. The clock starts at 0, so a certificate's expiry is also its seconds left.
rule_files: [alerts.yaml]
tests:
  - name: a handover is quiet
    interval: 1m
    input_series:
      - {series: 'troupe_leader{namespace="ops", job="troupe", pod="a"}', values: 1x4 stale}
      - {series: 'troupe_leader{namespace="ops", job="troupe", pod="b"}', values: 0x6 1x10}
    promql_expr_test:
      - expr: &firing sum without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 6m
        exp_samples: []
      - {expr: *firing, eval_time: 7m, exp_samples: []}
      - {expr: *firing, eval_time: 15m, exp_samples: []}

  - name: nobody leads one release of two
    interval: 1m
    input_series:
      - {series: 'troupe_leader{namespace="ops", job="troupe", pod="a"}', values: 1x4 0x5 1x5}
      - {series: 'troupe_leader{namespace="ops", job="troupe", pod="b"}', values: 0x15}
      - {series: 'troupe_leader{namespace="ops", job="other", pod="c"}', values: 1x15}
    promql_expr_test:
      - {expr: *firing, eval_time: 6m, exp_samples: []}
      - expr: *firing
        eval_time: 7m
        exp_samples:
          - {labels: '{alertname="TroupeNoLeader", namespace="ops", job="troupe"}', value: 1}
      - {expr: *firing, eval_time: 11m, exp_samples: []}

  - name: every replica is down or gone
    interval: 1m
    input_series:
      - {series: 'troupe_leader{namespace="ops", job="troupe", pod="a"}', values: 1x4 stale}
      - {series: 'troupe_leader{namespace="ops", job="troupe", pod="b"}', values: 0x4 stale}
    promql_expr_test:
      - {expr: *firing, eval_time: 6m, exp_samples: []}
      - expr: *firing
        eval_time: 7m
        exp_samples:
          - {labels: '{alertname="TroupeNoLeader", namespace="ops", job="troupe"}', value: 1}
      - expr: *firing
        eval_time: 23h
        exp_samples:
          - {labels: '{alertname="TroupeNoLeader", namespace="ops", job="troupe"}', value: 1}
      - expr: *firing
        eval_time: 25h
        exp_samples:
          - {labels: '{alertname="TroupeNoLeader"}', value: 1}

  - name: troupe was never scraped
    interval: 1m
    input_series: []
    promql_expr_test:
      - {expr: *firing, eval_time: 1m, exp_samples: []}
      - expr: *firing
        eval_time: 2m
        exp_samples:
          - {labels: '{alertname="TroupeNoLeader"}', value: 1}

  - name: a proxy that stays stale fires across a handover, and one that restarts does not
    interval: 1m
    input_series:
      - &leader {series: 'troupe_leader{namespace="ops", job="troupe", pod="a"}', values: 1x1500}
      - series: 'troupe_proxy_in_sync{namespace="ops", job="troupe", pod="a", dataplane="web/edge", endpoint="http://x"}'
        values: 0x2 stale
      - series: 'troupe_proxy_in_sync{namespace="ops", job="troupe", pod="b", dataplane="web/edge", endpoint="http://x"}'
        values: _x3 0x10
      - series: 'troupe_proxy_in_sync{namespace="ops", job="troupe", pod="a", dataplane="web/edge", endpoint="http://y"}'
        values: 0x2 stale
      - series: 'troupe_proxy_in_sync{namespace="ops", job="troupe", pod="b", dataplane="web/edge", endpoint="http://y"}'
        values: _x3 0x1 1x8
    promql_expr_test:
      - {expr: *firing, eval_time: 4m, exp_samples: []}
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - labels: '{alertname="TroupeProxyStale", namespace="ops", job="troupe", dataplane="web/edge", endpoint="http://x"}'
            value: 1
    alert_rule_test:
      - alertname: TroupeProxyStale
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: ops, job: troupe, dataplane: web/edge, endpoint: "http://x"}
            exp_annotations:
              summary: The proxy http://x of DataPlane web/edge is unreachable or out of date.
              action: Follow docs/guides/outages.md#troupeproxystale.

  - name: refused objects fire though the standby counts none, unless they are soon fixed
    interval: 1m
    input_series:
      - *leader
      - {series: 'troupe_refused_objects{namespace="ops", job="troupe", pod="a", kind="HTTPRoute"}', values: 2x20}
      - {series: 'troupe_refused_objects{namespace="ops", job="troupe", pod="b", kind="HTTPRoute"}', values: 0x20}
      - {series: 'troupe_refused_objects{namespace="ops", job="troupe", pod="a", kind="Gateway"}', values: 1x14 0x5}
    promql_expr_test:
      - {expr: *firing, eval_time: 14m, exp_samples: []}
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="TroupeObjectsRefused", namespace="ops", job="troupe", kind="HTTPRoute"}', value: 1}

  - name: undecodable objects fire once for both replicas, unless they are soon fixed
    interval: 1m
    input_series:
      - *leader
      - {series: 'troupe_undecodable_objects{namespace="ops", job="troupe", pod="a", kind="HTTPRoute"}', values: 1x20}
      - {series: 'troupe_undecodable_objects{namespace="ops", job="troupe", pod="b", kind="HTTPRoute"}', values: 1x20}
      - {series: 'troupe_undecodable_objects{namespace="ops", job="troupe", pod="a", kind="Gateway"}', values: 1x14 0x5}
    promql_expr_test:
      - {expr: *firing, eval_time: 14m, exp_samples: []}
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - labels: '{alertname="TroupeObjectsUndecodable", namespace="ops", job="troupe", kind="HTTPRoute"}'
            value: 1

  - name: a certificate that is renewed with 30 days left is quiet
    interval: 1m
    input_series:
      - *leader
      - series: 'troupe_certificate_expiry_timestamp_seconds{namespace="ops", job="troupe", pod="a", certificate="webhook"}'
        values: 2599200x119 7783200x60
    promql_expr_test:
      - {expr: *firing, eval_time: 119m, exp_samples: []}
      - {expr: *firing, eval_time: 3h, exp_samples: []}

  - name: one replica keeps a certificate with 21 days left
    interval: 1m
    input_series:
      - *leader
      - series: 'troupe_certificate_expiry_timestamp_seconds{namespace="ops", job="troupe", pod="a", certificate="webhook"}'
        values: 7776000x70
      - series: 'troupe_certificate_expiry_timestamp_seconds{namespace="ops", job="troupe", pod="b", certificate="webhook"}'
        values: 1814400x70
    promql_expr_test:
      - {expr: *firing, eval_time: 1h, exp_samples: []}
      - expr: *firing
        eval_time: 61m
        exp_samples:
          - labels: '{alertname="TroupeCertificateExpiring", namespace="ops", job="troupe", certificate="webhook"}'
            value: 1

  - name: a certificate has 3 days left
    interval: 1m
    input_series:
      - *leader
      - series: 'troupe_certificate_expiry_timestamp_seconds{namespace="ops", job="troupe", pod="a", certificate="webhook"}'
        values: 259200x20
    promql_expr_test:
      - {expr: *firing, eval_time: 10m, exp_samples: []}
      - expr: *firing
        eval_time: 11m
        exp_samples:
          - labels: '{alertname="TroupeCertificateNearlyExpired", namespace="ops", job="troupe", certificate="webhook"}'
            value: 1

  - name: a failing watch fires, but not one that recovers or whose CRD is missing
    interval: 1m
    input_series:
      - *leader
      - {series: 'troupe_watch_up{namespace="ops", job="troupe", pod="a", kind="HTTPRoute"}', values: 0x20}
      - {series: 'troupe_watch_errors_total{namespace="ops", job="troupe", pod="a", kind="HTTPRoute"}', values: 1+12x20}
      - {series: 'troupe_watch_up{namespace="ops", job="troupe", pod="a", kind="Service"}', values: 0x8 1x11}
      - series: 'troupe_watch_errors_total{namespace="ops", job="troupe", pod="a", kind="Service"}'
        values: 1+12x8 97x11
      - {series: 'troupe_watch_up{namespace="ops", job="troupe", pod="a", kind="Gateway"}', values: 0x20}
      - {series: 'troupe_watch_errors_total{namespace="ops", job="troupe", pod="a", kind="Gateway"}', values: 3x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 10m, exp_samples: []}
      - expr: *firing
        eval_time: 11m
        exp_samples:
          - labels: '{alertname="TroupeWatchDown", namespace="ops", job="troupe", pod="a", kind="HTTPRoute"}'
            value: 1

  - name: one write that fails every 5 minutes fires
    interval: 1m
    input_series:
      - *leader
      - series: 'troupe_writes_total{namespace="ops", job="troupe", pod="a", kind="HTTPRoute", verb="status", result="error"}'
        values: 1x4 2x4 3x4 4x4 5x4
    promql_expr_test:
      - {expr: *firing, eval_time: 19m, exp_samples: []}
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="TroupeWritesFailing", namespace="ops", job="troupe", kind="HTTPRoute"}', value: 1}

  - name: a short outage, rare errors, conflicts and lost Events are quiet
    interval: 1m
    input_series:
      - *leader
      - series: 'troupe_writes_total{namespace="ops", job="troupe", pod="a", kind="Service", verb="status", result="error"}'
        values: 0+50x3 150x30
      - series: 'troupe_writes_total{namespace="ops", job="troupe", pod="a", kind="HTTPRoute", verb="status", result="error"}'
        values: 0+1x30
      - series: 'troupe_writes_total{namespace="ops", job="troupe", pod="a", kind="HTTPRoute", verb="status", result="ok"}'
        values: 0+20x30
      - series: 'troupe_writes_total{namespace="ops", job="troupe", pod="a", kind="Gateway", verb="status", result="conflict"}'
        values: 0+5x30
      - series: 'troupe_writes_total{namespace="ops", job="troupe", pod="a", kind="Event", verb="event", result="error"}'
        values: 0+5x30
    promql_expr_test:
      - {expr: *firing, eval_time: 16m, exp_samples: []}
      - {expr: *firing, eval_time: 30m, exp_samples: []}

  - name: a repair every 10 minutes fires, but not a burst
    interval: 1m
    input_series:
      - *leader
      - series: 'troupe_repairs_total{namespace="ops", job="troupe", pod="a", kind="Secret", cause="drift"}'
        values: 1x9 2x9 3x9 4x9 5x9 6x9 7x9 8x9 9x9
      - series: 'troupe_repairs_total{namespace="ops", job="troupe", pod="a", kind="Service", cause="missing"}'
        values: 1 20x90
    promql_expr_test:
      - {expr: *firing, eval_time: 46m, exp_samples: []}
      - expr: *firing
        eval_time: 80m
        exp_samples:
          - {labels: '{alertname="TroupeRepairsRepeating", namespace="ops", job="troupe", kind="Secret"}', value: 1}

  - name: a module that stays paused fires, and one that is resumed does not
    interval: 1m
    input_series:
      - *leader
      - {series: 'troupe_module_paused{namespace="ops", job="troupe", pod="a", module="gateway"}', values: 1x70}
      - {series: 'troupe_module_paused{namespace="ops", job="troupe", pod="a", module="guard"}', values: 1x59 0x10}
    promql_expr_test:
      - {expr: *firing, eval_time: 59m, exp_samples: []}
      - expr: *firing
        eval_time: 1h
        exp_samples:
          - {labels: '{alertname="TroupeModulePaused", namespace="ops", job="troupe", module="gateway"}', value: 1}

  - name: objects paused for a day fire across a restart, and those paused for a night do not
    interval: 1m
    input_series:
      - *leader
      - {series: 'troupe_paused_objects{namespace="ops", job="troupe", pod="a", kind="HTTPRoute"}', values: 1x600 stale}
      - {series: 'troupe_paused_objects{namespace="ops", job="troupe", pod="b", kind="HTTPRoute"}', values: _x601 1x899}
      - {series: 'troupe_paused_objects{namespace="ops", job="troupe", pod="a", kind="Gateway"}', values: 1x720 0x779}
    promql_expr_test:
      - {expr: *firing, eval_time: 12h, exp_samples: []}
      - {expr: *firing, eval_time: 23h59m, exp_samples: []}
      - expr: *firing
        eval_time: 24h
        exp_samples:
          - {labels: '{alertname="TroupeObjectsPaused", namespace="ops", job="troupe", kind="HTTPRoute"}', value: 1}

  - name: reviews that keep failing fire, but not one failure, denials or malformed requests
    interval: 1m
    input_series:
      - *leader
      - series: 'troupe_webhook_reviews_total{namespace="ops", job="troupe", pod="a", webhook="x", result="failed"}'
        values: 0+1x20
      - series: 'troupe_webhook_reviews_total{namespace="ops", job="troupe", pod="a", webhook="y", result="failed"}'
        values: 0 1x20
      - series: 'troupe_webhook_reviews_total{namespace="ops", job="troupe", pod="a", webhook="y", result="denied"}'
        values: 0+9x20
      - series: 'troupe_webhook_reviews_total{namespace="ops", job="troupe", pod="a", webhook="y", result="malformed"}'
        values: 0+9x20
    promql_expr_test:
      - {expr: *firing, eval_time: 10m, exp_samples: []}
      - expr: *firing
        eval_time: 11m
        exp_samples:
          - {labels: '{alertname="TroupeReviewsFailing", namespace="ops", job="troupe", webhook="x"}', value: 1}

  - name: a proxy's pod that stays disconnected fires, and one that is starting does not
    interval: 1m
    input_series:
      - *leader
      - {series: 'troupe_proxies{namespace="ops", job="troupe", dataplane="web/gateway/edge", state="missing"}', values: 1x10}
      - {series: 'troupe_proxies{namespace="ops", job="troupe", dataplane="web/gateway/new", state="missing"}', values: 1x2 0x8}
    promql_expr_test:
      - {expr: *firing, eval_time: 4m, exp_samples: []}
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="TroupeProxyMissing", namespace="ops", job="troupe", dataplane="web/gateway/edge"}', value: 1}
