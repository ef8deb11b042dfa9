# Prometheus rules for troupe. A release is one `namespace` and `job`, and its replicas differ in `pod`.
# Scrape with `honor_labels` if targets have an `endpoint` label, as a ServiceMonitor's do: troupe has one of its own.
groups:
  - name: troupe
    rules:
      # Replicas that are down or gone report nothing, so a release is remembered for a day. After that, or if troupe
      # was never scraped, the last line fires without labels, unless another release is reporting.
      - alert: TroupeNoLeader
        expr: |
          group by (namespace, job) (last_over_time(troupe_leader[1d]))
            unless on (namespace, job) troupe_leader == 1
          or absent_over_time(troupe_leader[1d])
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica of troupe is seen to lead. Proxies keep what they have, but get no changes.
          action: Follow docs/guides/outages.md#troupenoleader.

      - alert: TroupeProxyStale
        expr: min by (namespace, job, dataplane, endpoint) (troupe_proxy_in_sync) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The proxy {{ $labels.endpoint }} of DataPlane {{ $labels.dataplane }} is unreachable or out of date.
          action: Follow docs/guides/outages.md#troupeproxystale.

      # A standby may count fewer than the leader, hence `max`.
      - alert: TroupeObjectsRefused
        expr: max by (namespace, job, kind) (troupe_refused_objects) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: troupe refuses {{ $value }} of kind {{ $labels.kind }}.
          action: Follow docs/guides/outages.md#troupeobjectsrefused.

      - alert: TroupeObjectsUndecodable
        expr: max by (namespace, job, kind) (troupe_undecodable_objects) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: troupe cannot read {{ $value }} of kind {{ $labels.kind }}. A restart loses their last good versions.
          action: Follow docs/guides/outages.md#troupeobjectsundecodable.

      # By default cert-manager renews with 30 days left, and troupe's own CA with four months. Lower both thresholds
      # for shorter-lived certificates. `min` catches a replica that still serves the old one.
      - alert: TroupeCertificateExpiring
        expr: min by (namespace, job, certificate) (troupe_certificate_expiry_timestamp_seconds) - time() < 21 * 86400
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: troupe's {{ $labels.certificate }} certificate was not renewed, and has less than 21 days left.
          action: Follow docs/guides/outages.md#troupecertificateexpiring.

      - alert: TroupeCertificateNearlyExpired
        expr: min by (namespace, job, certificate) (troupe_certificate_expiry_timestamp_seconds) - time() < 3 * 86400
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: troupe's {{ $labels.certificate }} certificate has expired, or will within 3 days.
          action: Follow docs/guides/outages.md#troupecertificatenearlyexpired.

      # A kind whose CRD is not installed has no watch either, but causes no errors.
      - alert: TroupeWatchDown
        expr: |
          max by (namespace, job, pod, kind) (troupe_watch_up) == 0
          and sum by (namespace, job, pod, kind) (rate(troupe_watch_errors_total[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pod }} cannot watch {{ $labels.kind }}, and misses its changes."
          action: Follow docs/guides/outages.md#troupewatchdown.

      # A failing object is retried at least every 5 minutes, so the window always holds an attempt. It is a share
      # because a write to an object that has just been deleted is an error too.
      - alert: TroupeWritesFailing
        expr: |
          sum by (namespace, job, kind) (rate(troupe_writes_total{verb!="event", result="error"}[10m]))
          / sum by (namespace, job, kind) (rate(troupe_writes_total{verb!="event"}[10m])) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ humanizePercentage $value }} of troupe's writes to {{ $labels.kind }} fail."
          action: Follow docs/guides/outages.md#troupewritesfailing.

      # `for` outlasts the window, so the burst of an install or an upgrade stays quiet.
      - alert: TroupeRepairsRepeating
        expr: sum by (namespace, job, kind) (increase(troupe_repairs_total[30m])) > 2
        for: 45m
        labels: {severity: warning}
        annotations:
          summary: Something keeps changing or deleting a {{ $labels.kind }} that troupe then puts right.
          action: Follow docs/guides/outages.md#trouperepairsrepeating.

      - alert: TroupeModulePaused
        expr: max by (namespace, job, module) (troupe_module_paused) == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: troupe's {{ $labels.module }} module has been paused for an hour.
          action: Follow docs/guides/outages.md#troupemodulepaused.

      - alert: TroupeObjectsPaused
        expr: max by (namespace, job, kind) (troupe_paused_objects) > 0
        for: 1d
        labels: {severity: info}
        annotations:
          summary: Objects of kind {{ $labels.kind }} have been paused for a day.
          action: Follow docs/guides/outages.md#troupeobjectspaused.

      # A denial is the webhook doing its job, and a malformed request is its sender's fault.
      - alert: TroupeReviewsFailing
        expr: sum by (namespace, job, webhook) (rate(troupe_webhook_reviews_total{result="failed"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: troupe's {{ $labels.webhook }} webhook keeps failing to review requests.
          action: Follow docs/guides/outages.md#troupereviewsfailing.

  - name: troupe-traffic
    rules:
      - alert: TroupeNoProxy
        expr: |
          max by (namespace, job, dataplane) (troupe_proxies{state="in_sync"}) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No proxy of {{ $labels.dataplane }} holds its configuration.
          action: Follow docs/guides/outages.md#troupenoproxy.

      # An Envoy that has lost its connection stays ready, and serves old endpoints.
      - alert: TroupeProxyMissing
        expr: |
          max by (namespace, job, dataplane) (troupe_proxies{state="missing"}) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Some pods of the proxy {{ $labels.dataplane }} are not connected to troupe, and get no changes.
          action: Follow docs/guides/outages.md#troupeproxymissing.

      - alert: TroupeRouteClosed
        expr: |
          max by (namespace, job, kind, object_namespace, reason) (
            troupe_failing_objects{kind=~".+Route", condition="ResolvedRefs", reason!="BackendNotFound"}
            or troupe_failing_objects{condition="troupe.dev/NoTraffic", reason="PolicyNotApplied"}
            or troupe_failing_objects{kind="Ingress", reason=~"PolicyNotApplied|RefNotPermitted"}
          ) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Objects of kind {{ $labels.kind }} in {{ $labels.object_namespace }} have a reference or a policy that cannot be used ({{ $labels.reason }}).
          action: Follow docs/guides/outages.md#trouperouteclosed.

      - alert: TroupeBackendMissing
        expr: |
          max by (namespace, job, kind, object_namespace) (troupe_failing_objects{reason="BackendNotFound"}) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Objects of kind {{ $labels.kind }} in {{ $labels.object_namespace }} name a Service or a port that does not exist.
          action: Follow docs/guides/outages.md#troupebackendmissing.

      - alert: TroupeBackendWithoutPods
        expr: |
          max by (namespace, job, dataplane, object_namespace) (troupe_backends_without_endpoints) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Services in {{ $labels.object_namespace }} have no ready pod, so their requests get 503.
          action: Follow docs/guides/outages.md#troupebackendwithoutpods.

      # A new certificate takes some minutes to be issued.
      - alert: TroupeCertificateMissing
        expr: |
          max by (namespace, job, kind, object_namespace) (troupe_failing_objects{reason="InvalidCertificateRef"}) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Objects of kind {{ $labels.kind }} in {{ $labels.object_namespace }} name a TLS Secret that is missing or unusable.
          action: Follow docs/guides/outages.md#troupecertificatemissing.

      - alert: TroupeServedCertificateExpiring
        expr: |
          min by (namespace, job, object_namespace, secret) (troupe_served_certificate_expiry_timestamp_seconds) - time() < 14 * 86400
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The certificate in Secret {{ $labels.object_namespace }}/{{ $labels.secret }} has less than 14 days left.
          action: Follow docs/guides/outages.md#troupeservedcertificateexpiring.

      - alert: TroupeServedCertificateNearlyExpired
        expr: |
          min by (namespace, job, object_namespace, secret) (troupe_served_certificate_expiry_timestamp_seconds) - time() < 3 * 86400
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: The certificate in Secret {{ $labels.object_namespace }}/{{ $labels.secret }} has less than 3 days left, or has expired.
          action: Follow docs/guides/outages.md#troupeservedcertificatenearlyexpired.

      - alert: TroupeRulesRejected
        expr: |
          max by (namespace, job, kind, object_namespace) (
            troupe_failing_objects{condition="PartiallyInvalid"} or troupe_failing_objects{reason="Rejected"}
          ) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Objects of kind {{ $labels.kind }} in {{ $labels.object_namespace }} are not served as they are written.
          action: Follow docs/guides/outages.md#trouperulesrejected.

      - alert: TroupeGatewayNotProgrammed
        expr: |
          max by (namespace, job, object_namespace, reason) (troupe_failing_objects{kind="Gateway", condition="Programmed"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A Gateway in {{ $labels.object_namespace }} or one of its listeners is not programmed ({{ $labels.reason }}).
          action: Follow docs/guides/outages.md#troupegatewaynotprogrammed.

      # This one reads the proxies' own metrics. A few requests say nothing about a share.
      - alert: TroupeErrorsRising
        expr: |
          sum by (namespace, gateway) (rate(envoy_http_downstream_rq_xx{envoy_http_conn_manager_prefix=~"tcp-.*", envoy_response_code_class="5", gateway!=""}[5m]))
          / (sum by (namespace, gateway) (rate(envoy_http_downstream_rq_xx{envoy_http_conn_manager_prefix=~"tcp-.*", gateway!=""}[5m])) > 0.5) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ humanizePercentage $value }} of the requests to {{ $labels.namespace }}/{{ $labels.gateway }} get a 5xx."
          action: Follow docs/guides/outages.md#troupeerrorsrising.
