apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "troupe.metadata" . | nindent 2 }}
data:
  config.yaml: |
    {{- include "troupe.config" . | nindent 4 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "troupe.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "troupe.selector" . | nindent 6 }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      labels:
        {{- merge (include "troupe.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        {{- merge (dict "troupe.dev/config" (include "troupe.config" . | sha256sum)) .Values.podAnnotations | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ include "troupe.name" $ | quote }}
      # A Service called troupe would otherwise set TROUPE_* variables, which are flags.
      enableServiceLinks: false
      # The user is the image's, or the one that OpenShift assigns.
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: troupe
          {{- $image := printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) }}
          image: {{ list $image .Values.image.digest | compact | join "@" | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [run]
          # Variables in place of flags, so that `troupe plan` in this container has them too.
          env:
            - {name: TROUPE_MODULES, value: {{ include "troupe.modules" . | quote }}}
            - {name: TROUPE_LEASE_NAME, value: {{ quote (include "troupe.name" $) }}}
            - {name: TROUPE_CONFIG, value: /etc/troupe/config.yaml}
            - {name: TROUPE_LOG_FORMAT, value: {{ .Values.logs.format }}}
            - {name: TROUPE_LOG_LEVEL, value: {{ .Values.logs.level }}}
            - {name: TROUPE_POD_IP, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: status.podIP}}}
            {{- $replaced := list }}
            {{- range $module, $old := .Values.replace }}
            {{- if and $old.enabled (get $.Values.modules $module) }}
            {{- $replaced = append $replaced (printf "%s=%s/%s" $module $old.namespace $old.lease) }}
            {{- end }}
            {{- end }}
            {{- with $replaced }}
            - {name: TROUPE_REPLACE, value: {{ join "," . | quote }}}
            {{- end }}
            {{- if include "troupe.hasWebhooks" . }}
            - {name: TROUPE_WEBHOOK_CA, value: {{ .Values.webhooks.ca }}}
            - {name: TROUPE_WEBHOOK_DRAIN, value: 5s}
            {{- end }}
            {{- with .Values.tracing.url }}
            - {name: TROUPE_TRACE_URL, value: {{ quote . }}}
            {{- end }}
            {{- with .Values.tracing.endpoint }}
            - {name: OTEL_EXPORTER_OTLP_ENDPOINT, value: {{ quote . }}}
            - {name: OTEL_EXPORTER_OTLP_PROTOCOL, value: {{ quote $.Values.tracing.protocol }}}
            {{- end }}
            {{- with .Values.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: probes, containerPort: 8081}
            {{- if .Values.modules.gateway }}
            - {name: xds, containerPort: 18000}
            {{- end }}
            {{- if include "troupe.hasWebhooks" . }}
            - {name: webhooks, containerPort: 9443}
            {{- end }}
          readinessProbe:
            httpGet: {path: /readyz, port: probes}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: probes}
            timeoutSeconds: 5
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: config, mountPath: /etc/troupe, readOnly: true}
      volumes:
        - name: config
          configMap: {name: {{ include "troupe.name" $ | quote }}}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "troupe.selector" $ | nindent 14 }}
          matchLabelKeys: [pod-template-hash]
        {{- end }}
      {{- range $name := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- with get $.Values $name }}
      {{- dict $name . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
{{- if gt (int .Values.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "troupe.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "troupe.selector" . | nindent 6 }}
{{- end }}
