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
          action: >-
            Run `kubectl -n {{ or $labels.namespace "NAMESPACE" }} get pods,leases`. If the Lease is being renewed, fix
            the scrape. Otherwise read
            `kubectl -n {{ or $labels.namespace "NAMESPACE" }} logs -l app.kubernetes.io/name=troupe --prefix`.

      - alert: TroupeProxyStale
        expr: min by (namespace, job, dataplane, endpoint) (troupe_proxy_in_sync) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The proxy {{ $labels.endpoint }} of DataPlane {{ $labels.dataplane }} is unreachable or out of date.
          action: >-
            The Ready condition in `kubectl describe dataplane -n {{ reReplaceAll "/" " " $labels.dataplane }}` says
            why. Check that the proxy is running, and that troupe can reach and log in to its admin port.

      # A standby may count fewer than the leader, hence `max`.
      - alert: TroupeObjectsRefused
        expr: max by (namespace, job, kind) (troupe_refused_objects) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: troupe refuses {{ $value }} of kind {{ $labels.kind }}.
          action: >-
            Find them with `kubectl get {{ $labels.kind }} -A -o json | jq '.items[] | select(any(.status | .. |
            objects; .type == "Accepted" and .status == "False")) | .metadata | {namespace, name}'`, and fix what each
            one's Accepted condition names.

      - alert: TroupeObjectsUndecodable
        expr: max by (namespace, job, kind) (troupe_undecodable_objects) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: troupe cannot read {{ $value }} of kind {{ $labels.kind }}. A restart loses their last good versions.
          action: >-
            Fix the objects that `kubectl get events -A --field-selector reason=Undecodable` names. If those Events have
            expired, look for "cannot decode an object" in troupe's log.

      # By default cert-manager renews with 30 days left, and troupe's own CA with four months. Lower both thresholds
      # for shorter-lived certificates. `min` catches a replica that still serves the old one.
      - alert: TroupeCertificateExpiring
        expr: min by (namespace, job, certificate) (troupe_certificate_expiry_timestamp_seconds) - time() < 21 * 86400
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: troupe's {{ $labels.certificate }} certificate was not renewed, and has less than 21 days left.
          action: &renew >-
            Read the GuardReady condition in `kubectl describe operatorconfig troupe`. With troupe's own CA, run
            `kubectl -n {{ $labels.namespace }} annotate secret RELEASE-cert troupe.dev/rotate=true`. With cert-manager,
            read `kubectl -n {{ $labels.namespace }} describe certificates`.

      - alert: TroupeCertificateNearlyExpired
        expr: min by (namespace, job, certificate) (troupe_certificate_expiry_timestamp_seconds) - time() < 3 * 86400
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: troupe's {{ $labels.certificate }} certificate has expired, or will within 3 days.
          action: *renew

      # A kind whose CRD is not installed has no watch either, but causes no errors.
      - alert: TroupeWatchDown
        expr: |
          max by (namespace, job, pod, kind) (troupe_watch_up) == 0
          and sum by (namespace, job, pod, kind) (rate(troupe_watch_errors_total[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pod }} cannot watch {{ $labels.kind }}, and misses its changes."
          action: >-
            `kubectl -n {{ $labels.namespace }} logs {{ $labels.pod }}` has the error. Check troupe's permissions to
            list and watch the kind, and any conversion webhook that it has.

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
          action: >-
            Read `kubectl get events -A --field-selector reason=WriteFailed` and
            `kubectl -n {{ $labels.namespace }} logs -l app.kubernetes.io/name=troupe --prefix`. Look for a missing
            permission, a quota or an admission policy.

      # `for` outlasts the window, so the burst of an install or an upgrade stays quiet.
      - alert: TroupeRepairsRepeating
        expr: sum by (namespace, job, kind) (increase(troupe_repairs_total[30m])) > 2
        for: 45m
        labels: {severity: warning}
        annotations:
          summary: Something keeps changing or deleting a {{ $labels.kind }} that troupe then puts right.
          action: >-
            Look for the other writer in
            `kubectl get {{ $labels.kind }} -A --watch -o yaml --show-managed-fields | grep manager:`, or in the audit
            log for deletions, and make it leave troupe's objects alone.

      - alert: TroupeModulePaused
        expr: max by (namespace, job, module) (troupe_module_paused) == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: troupe's {{ $labels.module }} module has been paused for an hour.
          action: >-
            Run `kubectl patch operatorconfig troupe --type=merge -p
            '{"spec": {"{{ $labels.module }}": {"paused": false} } }'`. If it was not paused there, troupe cannot read
            the OperatorConfig: see `kubectl describe operatorconfig troupe`.

      - alert: TroupeObjectsPaused
        expr: max by (namespace, job, kind) (troupe_paused_objects) > 0
        for: 1d
        labels: {severity: info}
        annotations:
          summary: Objects of kind {{ $labels.kind }} have been paused for a day.
          action: >-
            Find them with `kubectl get {{ $labels.kind }} -A -o json | jq '.items[].metadata |
            select(.annotations["troupe.dev/paused"] == "true") | {namespace, name}'`, and resume each with
            `kubectl -n NAMESPACE annotate {{ $labels.kind }} NAME troupe.dev/paused-`.

      # A denial is the webhook doing its job, and a malformed request is its sender's fault.
      - alert: TroupeReviewsFailing
        expr: sum by (namespace, job, webhook) (rate(troupe_webhook_reviews_total{result="failed"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: troupe's {{ $labels.webhook }} webhook keeps failing to review requests.
          action: >-
            Read `kubectl -n {{ $labels.namespace }} logs -l app.kubernetes.io/name=troupe --prefix`. Repeating a failed
            request with `--dry-run=server` shows the webhook's message.
