# Objects have the release's name by default. Set this in a parent chart that has objects of that name too.
fullnameOverride: ""

image:
  # Built by deploy/build-image.
  repository: troupe
  # The chart's appVersion by default.
  tag: ""
  # Such as sha256:0123…. It decides which image is run, whatever the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# A module that is off brings no CRD, webhook or permission.
modules:
  gateway: true
  guard: true
  cloud-sql: false
  app-routing: false

# With `enabled`, a module writes only while it also holds the Lease of the operator that it replaces.
replace:
  gateway: {enabled: false, namespace: ingress-apisix, lease: apisix-ingress-gateway-leader}
  app-routing: {enabled: false, namespace: kube-system, lease: aks-app-routing-operator-leader}
  cloud-sql: {enabled: false, namespace: cloud-sql-proxy-operator-system, lease: 76941ffa.cloud.google.com}

# The spec of an OperatorConfig, given to troupe as --config. The object in the cluster is laid over it.
# Each entry of guard.crds also brings the permissions that guarding that CRD takes.
settings: {}

# Its Gateways get proxies of their own, as settings.gateway.proxyDefaults says. It is made if the cluster has Gateway
# API's CRDs, and no class of that name.
gatewayClass:
  enabled: true
  # The release's name by default.
  name: ""
  # Envoy, Traefik or APISIX, for all of its Gateways. By default a new one gets Envoy, and the others keep theirs.
  engine: ""

# Its Ingresses share one Envoy in this namespace, which starts with the first of them. It is not the cluster's default.
ingressClass:
  enabled: true
  # The release's name by default.
  name: ""

# Ingress classes to serve as ingress-nginx would. `troupe migrate ingress-nginx -o values` writes this list for a cluster.
# An entry has the fields of settings.gateway.ingressNginx. Without `gateway`, the chart makes a Gateway that is named after
# the class, and its Service gets the entry's `serviceAnnotations`.
#   - className: nginx
#     configMap: {namespace: ingress-nginx, name: ingress-nginx-controller}
#     publishStatus: false
ingressNginx: []

crds:
  # A CRD that exists and is not this release's is left as it is. None is ever deleted.
  install: true
  # The CRDs of apisix.apache.org. Turn them off unless you use APISIX's kinds.
  apisix: true

webhooks:
  # auto, self, cert-manager or openshift. With cert-manager, the chart makes the Certificate.
  ca: auto
  # cert-manager's issuer, such as {kind: ClusterIssuer, name: internal}. By default the chart makes a CA of its own.
  issuerRef: {}

tracing:
  # An OTLP endpoint, such as http://jaeger.observability:4318. Tracing is off without one.
  endpoint: ""
  # http/protobuf or grpc.
  protocol: http/protobuf
  # What `troupe explain` puts before a trace's id, such as https://jaeger.example/trace/.
  url: ""

logs:
  format: json
  level: info

serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}

# For the Prometheus operator and Grafana's sidecar.
monitoring:
  # Scrapes the proxies that troupe runs, in all namespaces. `serviceMonitor` scrapes troupe itself.
  podMonitor: false
  rules: false
  dashboards: false
  # Those by which your Prometheus selects its objects, such as {release: kube-prometheus-stack}. The ServiceMonitor gets them too.
  labels: {}

replicas: 2
resources:
  requests: {cpu: 50m, memory: 64Mi}
  limits: {cpu: "2", memory: 256Mi}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
podAnnotations: {}
podLabels: {}
# More variables for the container: any TROUPE_* flag that the chart does not set, and the other OTEL_* ones.
env: []
