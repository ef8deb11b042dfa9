# Generated from the chart, with its default values, for the namespace troupe-system.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: "troupe"
  namespace: "troupe-system"
  labels:
    app.kubernetes.io/name: troupe
    app.kubernetes.io/instance: "troupe"
    app.kubernetes.io/version: "0.1.0"
    helm.sh/chart: "troupe-0.1.0"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: troupe
      app.kubernetes.io/instance: "troupe"

---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "troupe"
  namespace: "troupe-system"
  labels:
    app.kubernetes.io/name: troupe
    app.kubernetes.io/instance: "troupe"
    app.kubernetes.io/version: "0.1.0"
    helm.sh/chart: "troupe-0.1.0"
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: "troupe"
  namespace: "troupe-system"
  labels:
    app.kubernetes.io/name: troupe
    app.kubernetes.io/instance: "troupe"
    app.kubernetes.io/version: "0.1.0"
    helm.sh/chart: "troupe-0.1.0"
data:
  config.yaml: |
    apiVersion: troupe.dev/v1
    kind: OperatorConfig
    spec:
      {}
---
# It grants nothing. It owns the policy bindings that the guard makes, so that they go when the guard does.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "troupe.troupe-system.guard"
  labels:
    app.kubernetes.io/name: troupe
    app.kubernetes.io/instance: "troupe"
    app.kubernetes.io/version: "0.1.0"
    helm.sh/chart: "troupe-0.1.0"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "troupe.troupe-system"
  labels:
    app.kubernetes.io/name: troupe
    app.kubernetes.io/instance: "troupe"
    app.kubernetes.io/version: "0.1.0"
    helm.sh/chart: "troupe-0.1.0"
rules:
  - apiGroups:
    - ""
    resources:
    - events
    verbs:
    - get
    - create
    - patch
  - apiGroups:
    - troupe.dev
    resources:
    - explanations
    verbs:
    - list
    - watch
    - delete
  - apiGroups:
    - troupe.dev
    resources:
    - explanations/status
    verbs:
    - patch
  - apiGroups:
    - ""
    resources:
    - secrets
    - configmaps
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - ""
    resources:
    - namespaces
    - services
    - pods
    verbs:
    - list
    - watch
  - apiGroups:
    - apiextensions.k8s.io
    resourceNames:
    - gatewayclasses.gateway.networking.k8s.io
    resources:
    - customresourcedefinitions
    verbs:
    - list
    - watch
  - apiGroups:
    - apisix.apache.org
    resources:
    - gatewayproxies
    - pluginconfigs
    - apisixroutes
    - apisixupstreams
    - apisixtlses
    - apisixglobalrules
    - apisixpluginconfigs
    - apisixconsumers
    - consumers
    - backendtrafficpolicies
    - httproutepolicies
    - l4routepolicies
    verbs:
    - list
    - watch
  - apiGroups:
    - apisix.apache.org
    resources:
    - apisixroutes/status
    - apisixupstreams/status
    - apisixtlses/status
    - apisixglobalrules/status
    - apisixpluginconfigs/status
    - apisixconsumers/status
    - consumers/status
    - backendtrafficpolicies/status
    - httproutepolicies/status
    - l4routepolicies/status
    verbs:
    - patch
  - apiGroups:
    - discovery.k8s.io
    resources:
    - endpointslices
    verbs:
    - list
    - watch
  - apiGroups:
    - gateway.networking.k8s.io
    resources:
    - referencegrants
    - gatewayclasses
    - gateways
    - listenersets
    - httproutes
    - grpcroutes
    - tcproutes
    - udproutes
    - tlsroutes
    - backendtlspolicies
    verbs:
    - list
    - watch
  - apiGroups:
    - gateway.networking.k8s.io
    resources:
    - gatewayclasses/status
    - gateways/status
    - listenersets/status
    - httproutes/status
    - grpcroutes/status
    - tcproutes/status
    - udproutes/status
    - tlsroutes/status
    - backendtlspolicies/status
    - gatewayclasses
    verbs:
    - patch
  - apiGroups:
    - networking.k8s.io
    resources:
    - ingressclasses
    - ingresses
    verbs:
    - list
    - watch
  - apiGroups:
    - networking.k8s.io
    resources:
    - ingresses/status
    verbs:
    - patch
  - apiGroups:
    - troupe.dev
    resources:
    - dataplanes
    - routepolicies
    verbs:
    - list
    - watch
  - apiGroups:
    - troupe.dev
    resources:
    - dataplanes/status
    - routepolicies/status
    - dataplanes
    verbs:
    - patch
  - apiGroups:
    - admissionregistration.k8s.io
    resources:
    - validatingadmissionpolicies
    - validatingadmissionpolicybindings
    verbs:
    - get
    - list
    - watch
    - create
    - patch
    - delete
  - apiGroups:
    - apiextensions.k8s.io
    resourceNames:
    - operatorconfigs.troupe.dev
    resources:
    - customresourcedefinitions
    verbs:
    - list
    - watch
    - patch
  - apiGroups:
    - apiextensions.k8s.io
    resourceNames:
    - operatorconfigs.troupe.dev
    resources:
    - customresourcedefinitions/status
    verbs:
    - patch
  - apiGroups:
    - coordination.k8s.io
    resourceNames:
    - '*'
    resources:
    - leases
    verbs:
    - get
  - apiGroups:
    - rbac.authorization.k8s.io
    resourceNames:
    - troupe.troupe-system.guard
    resources:
    - clusterroles
    verbs:
    - list
    - watch
  - apiGroups:
    - troupe.dev
    resources:
    - operatorconfigs
    verbs:
    - list
    - watch
  - apiGroups:
    - troupe.dev
    resources:
    - operatorconfigs
    - operatorconfigs/status
    verbs:
    - patch
  - apiGroups:
    - ""
    resources:
    - secrets
    verbs:
    - create
  - apiGroups:
    - ""
    resources:
    - services
    verbs:
    - get
    - list
    - watch
    - create
    - patch
    - delete
  - apiGroups:
    - apps
    resources:
    - deployments
    verbs:
    - get
    - list
    - watch
    - create
    - patch
    - delete
  - apiGroups:
    - autoscaling
    resources:
    - horizontalpodautoscalers
    verbs:
    - get
    - list
    - watch
    - create
    - patch
    - delete
  - apiGroups:
    - policy
    resources:
    - poddisruptionbudgets
    verbs:
    - get
    - list
    - watch
    - create
    - patch
    - delete
  - apiGroups:
    - admissionregistration.k8s.io
    resources:
    - validatingwebhookconfigurations
    verbs:
    - create
  - apiGroups:
    - admissionregistration.k8s.io
    resourceNames:
    - troupe.troupe-system
    resources:
    - validatingwebhookconfigurations
    verbs:
    - list
    - watch
    - patch
  - apiGroups:
    - config.openshift.io
    resourceNames:
    - version
    resources:
    - clusterversions
    verbs:
    - list
    - watch
  - apiGroups:
    - rbac.authorization.k8s.io
    resourceNames:
    - troupe.troupe-system.validating
    resources:
    - clusterroles
    verbs:
    - list
    - watch
---
# To use `troupe explain` on a namespace's objects. Whoever may edit there has it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "troupe.troupe-system.explain"
  labels:
    app.kubernetes.io/name: troupe
    app.kubernetes.io/instance: "troupe"
    app.kubernetes.io/version: "0.1.0"
    helm.sh/chart: "troupe-0.1.0"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - {apiGroups: [troupe.dev], resources: [explanations], verbs: [create, get, delete]}

---
# It grants nothing. It owns a configuration that troupe has made again, so that this goes when the chart's would.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "troupe.troupe-system.validating"
  labels:
    app.kubernetes.io/name: troupe
    app.kubernetes.io/instance: "troupe"
    app.kubernetes.io/version: "0.1.0"
    helm.sh/chart: "troupe-0.1.0"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "troupe.troupe-system"
  labels:
    app.kubernetes.io/name: troupe
    app.kubernetes.io/instance: "troupe"
    app.kubernetes.io/version: "0.1.0"
    helm.sh/chart: "troupe-0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "troupe.troupe-system"}
subjects:
  - {kind: ServiceAccount, name: "troupe", namespace: "troupe-system"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: "troupe"
  namespace: "troupe-system"
  labels:
    app.kubernetes.io/name: troupe
    app.kubernetes.io/instance: "troupe"
    app.kubernetes.io/version: "0.1.0"
    helm.sh/chart: "troupe-0.1.0"
rules:
  - apiGroups:
    - coordination.k8s.io
    resources:
    - leases
    verbs:
    - create
  - apiGroups:
    - coordination.k8s.io
    resourceNames:
    - troupe
    resources:
    - leases
    verbs:
    - get
    - list
    - watch
    - update
  - apiGroups:
    - troupe.dev
    resourceNames:
    - troupe
    resources:
    - operatorconfigs
    verbs:
    - list
    - watch
  - apiGroups:
    - troupe.dev
    resourceNames:
    - troupe
    resources:
    - operatorconfigs/status
    verbs:
    - patch
  - apiGroups:
    - ""
    resources:
    - configmaps
    - secrets
    verbs:
    - create
    - patch
    - delete
  - apiGroups:
    - ""
    resources:
    - secrets
    verbs:
    - create
  - apiGroups:
    - ""
    resourceNames:
    - troupe
    resources:
    - services
    verbs:
    - list
    - watch
    - patch
  - apiGroups:
    - ""
    resourceNames:
    - troupe-cert
    resources:
    - secrets
    verbs:
    - list
    - watch
    - patch
  - apiGroups:
    - cert-manager.io
    resourceNames:
    - troupe-cert
    resources:
    - certificates
    verbs:
    - list
    - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: "troupe"
  namespace: "troupe-system"
  labels:
    app.kubernetes.io/name: troupe
    app.kubernetes.io/instance: "troupe"
    app.kubernetes.io/version: "0.1.0"
    helm.sh/chart: "troupe-0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "troupe"}
subjects:
  - {kind: ServiceAccount, name: "troupe", namespace: "troupe-system"}
---
apiVersion: v1
kind: Service
metadata:
  name: "troupe"
  namespace: "troupe-system"
  labels:
    app.kubernetes.io/name: troupe
    app.kubernetes.io/instance: "troupe"
    app.kubernetes.io/version: "0.1.0"
    helm.sh/chart: "troupe-0.1.0"
spec:
  selector:
    app.kubernetes.io/name: troupe
    app.kubernetes.io/instance: "troupe"
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
    - {name: xds, port: 18000, targetPort: xds}
    - {name: webhooks, port: 443, targetPort: webhooks}

---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: "troupe"
  namespace: "troupe-system"
  labels:
    app.kubernetes.io/name: troupe
    app.kubernetes.io/instance: "troupe"
    app.kubernetes.io/version: "0.1.0"
    helm.sh/chart: "troupe-0.1.0"
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: troupe
      app.kubernetes.io/instance: "troupe"
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: troupe
        app.kubernetes.io/name: troupe
        app.kubernetes.io/version: 0.1.0
        helm.sh/chart: troupe-0.1.0
      annotations:
        troupe.dev/config: b48e84e6bbe5c169ee77d3c38bb7353d2546120afd886a2a7e58337fc474b1e2
    spec:
      serviceAccountName: "troupe"
      # A Service called troupe would otherwise set TROUPE_* variables, which are flags.
      enableServiceLinks: false
      # The user is the image's, or the one that OpenShift assigns.
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: troupe
          image: "troupe:0.1.0"
          imagePullPolicy: IfNotPresent
          args: [run]
          # Variables in place of flags, so that `troupe plan` in this container has them too.
          env:
            - {name: TROUPE_MODULES, value: "gateway,guard"}
            - {name: TROUPE_LEASE_NAME, value: "troupe"}
            - {name: TROUPE_CONFIG, value: /etc/troupe/config.yaml}
            - {name: TROUPE_LOG_FORMAT, value: json}
            - {name: TROUPE_LOG_LEVEL, value: info}
            - {name: TROUPE_POD_IP, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: status.podIP}}}
            - {name: TROUPE_WEBHOOK_CA, value: auto}
            - {name: TROUPE_WEBHOOK_DRAIN, value: 5s}
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: probes, containerPort: 8081}
            - {name: xds, containerPort: 18000}
            - {name: webhooks, containerPort: 9443}
          readinessProbe:
            httpGet: {path: /readyz, port: probes}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: probes}
            timeoutSeconds: 5
          resources:
            limits:
              cpu: "2"
              memory: 256Mi
            requests:
              cpu: 50m
              memory: 64Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: config, mountPath: /etc/troupe, readOnly: true}
      volumes:
        - name: config
          configMap: {name: "troupe"}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: troupe
              app.kubernetes.io/instance: "troupe"
          matchLabelKeys: [pod-template-hash]
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: troupe
              app.kubernetes.io/instance: "troupe"
          matchLabelKeys: [pod-template-hash]
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata:
  name: "troupe"
  labels:
    app.kubernetes.io/name: troupe
    app.kubernetes.io/instance: "troupe"
    app.kubernetes.io/version: "0.1.0"
    helm.sh/chart: "troupe-0.1.0"
  # Annotations in place of a DataPlane, which Helm could not create in the same release as its CRD.
  annotations:
    troupe.dev/managed: Envoy
    troupe.dev/proxy-namespace: "troupe-system"
    troupe.dev/redirect-to-https: "true"
spec:
  controller: "apisix.apache.org/apisix-ingress-controller"

---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: "troupe.troupe-system"
  labels:
    app.kubernetes.io/name: troupe
    app.kubernetes.io/instance: "troupe"
    app.kubernetes.io/version: "0.1.0"
    helm.sh/chart: "troupe-0.1.0"
  annotations:
    admissions.enforcer/disabled: "true"
webhooks:
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: troupe
        namespace: troupe-system
        path: /validate-gateway-networking-k8s-io-v1-gateway
        port: 443
    failurePolicy: Ignore
    matchPolicy: Equivalent
    name: gateways.gateway.networking.k8s.io
    namespaceSelector: {}
    objectSelector: {}
    rules:
    - apiGroups:
      - gateway.networking.k8s.io
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      resources:
      - gateways
      scope: '*'
    sideEffects: None
    timeoutSeconds: 5
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: troupe
        namespace: troupe-system
        path: /validate-apisix-apache-org-v1alpha1-gatewayproxy
        port: 443
    failurePolicy: Ignore
    matchPolicy: Equivalent
    name: gatewayproxies.apisix.apache.org
    namespaceSelector: {}
    objectSelector: {}
    rules:
    - apiGroups:
      - apisix.apache.org
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      resources:
      - gatewayproxies
      scope: '*'
    sideEffects: None
    timeoutSeconds: 5
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: troupe
        namespace: troupe-system
        path: /validate-networking-k8s-io-v1-ingress
        port: 443
    failurePolicy: Ignore
    matchPolicy: Equivalent
    name: ingresses.networking.k8s.io
    namespaceSelector: {}
    objectSelector: {}
    rules:
    - apiGroups:
      - networking.k8s.io
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      resources:
      - ingresses
      scope: '*'
    sideEffects: None
    timeoutSeconds: 5
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: troupe
        namespace: troupe-system
        path: /validate-networking-k8s-io-v1-ingressclass
        port: 443
    failurePolicy: Ignore
    matchPolicy: Equivalent
    name: ingressclasses.networking.k8s.io
    namespaceSelector: {}
    objectSelector: {}
    rules:
    - apiGroups:
      - networking.k8s.io
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      resources:
      - ingressclasses
      scope: '*'
    sideEffects: None
    timeoutSeconds: 5
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: troupe
        namespace: troupe-system
        path: /validate-troupe-dev-v1alpha1-routepolicy
        port: 443
    failurePolicy: Ignore
    matchPolicy: Equivalent
    name: routepolicies.troupe.dev
    namespaceSelector: {}
    objectSelector: {}
    rules:
    - apiGroups:
      - troupe.dev
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      resources:
      - routepolicies
      scope: '*'
    sideEffects: None
    timeoutSeconds: 5
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: troupe
        namespace: troupe-system
        path: /validate-gateway-networking-k8s-io-v1-httproute
        port: 443
    failurePolicy: Ignore
    matchPolicy: Equivalent
    name: httproutes.gateway.networking.k8s.io
    namespaceSelector: {}
    objectSelector: {}
    rules:
    - apiGroups:
      - gateway.networking.k8s.io
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      resources:
      - httproutes
      scope: '*'
    sideEffects: None
    timeoutSeconds: 5
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: troupe
        namespace: troupe-system
        path: /validate-gateway-networking-k8s-io-v1-grpcroute
        port: 443
    failurePolicy: Ignore
    matchPolicy: Equivalent
    name: grpcroutes.gateway.networking.k8s.io
    namespaceSelector: {}
    objectSelector: {}
    rules:
    - apiGroups:
      - gateway.networking.k8s.io
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      resources:
      - grpcroutes
      scope: '*'
    sideEffects: None
    timeoutSeconds: 5
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: troupe
        namespace: troupe-system
        path: /validate-gateway-networking-k8s-io-v1-tcproute
        port: 443
    failurePolicy: Ignore
    matchPolicy: Equivalent
    name: tcproutes.gateway.networking.k8s.io
    namespaceSelector: {}
    objectSelector: {}
    rules:
    - apiGroups:
      - gateway.networking.k8s.io
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      resources:
      - tcproutes
      scope: '*'
    sideEffects: None
    timeoutSeconds: 5
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: troupe
        namespace: troupe-system
        path: /validate-gateway-networking-k8s-io-v1-udproute
        port: 443
    failurePolicy: Ignore
    matchPolicy: Equivalent
    name: udproutes.gateway.networking.k8s.io
    namespaceSelector: {}
    objectSelector: {}
    rules:
    - apiGroups:
      - gateway.networking.k8s.io
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      resources:
      - udproutes
      scope: '*'
    sideEffects: None
    timeoutSeconds: 5
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: troupe
        namespace: troupe-system
        path: /validate-gateway-networking-k8s-io-v1-tlsroute
        port: 443
    failurePolicy: Ignore
    matchPolicy: Equivalent
    name: tlsroutes.gateway.networking.k8s.io
    namespaceSelector: {}
    objectSelector: {}
    rules:
    - apiGroups:
      - gateway.networking.k8s.io
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      resources:
      - tlsroutes
      scope: '*'
    sideEffects: None
    timeoutSeconds: 5
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: troupe
        namespace: troupe-system
        path: /validate-apisix-apache-org-v2-apisixroute
        port: 443
    failurePolicy: Ignore
    matchPolicy: Equivalent
    name: apisixroutes.apisix.apache.org
    namespaceSelector: {}
    objectSelector: {}
    rules:
    - apiGroups:
      - apisix.apache.org
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      resources:
      - apisixroutes
      scope: '*'
    sideEffects: None
    timeoutSeconds: 5
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: troupe
        namespace: troupe-system
        path: /validate-apisix-apache-org-v2-apisixtls
        port: 443
    failurePolicy: Ignore
    matchPolicy: Equivalent
    name: apisixtlses.apisix.apache.org
    namespaceSelector: {}
    objectSelector: {}
    rules:
    - apiGroups:
      - apisix.apache.org
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      resources:
      - apisixtlses
      scope: '*'
    sideEffects: None
    timeoutSeconds: 5
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: troupe
        namespace: troupe-system
        path: /validate-apisix-apache-org-v2-apisixconsumer
        port: 443
    failurePolicy: Ignore
    matchPolicy: Equivalent
    name: apisixconsumers.apisix.apache.org
    namespaceSelector: {}
    objectSelector: {}
    rules:
    - apiGroups:
      - apisix.apache.org
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      resources:
      - apisixconsumers
      scope: '*'
    sideEffects: None
    timeoutSeconds: 5
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: troupe
        namespace: troupe-system
        path: /validate-apisix-apache-org-v1alpha1-consumer
        port: 443
    failurePolicy: Ignore
    matchPolicy: Equivalent
    name: consumers.apisix.apache.org
    namespaceSelector: {}
    objectSelector: {}
    rules:
    - apiGroups:
      - apisix.apache.org
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      resources:
      - consumers
      scope: '*'
    sideEffects: None
    timeoutSeconds: 5
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: troupe
        namespace: troupe-system
        path: /validate/operatorconfigs
        port: 443
    failurePolicy: Ignore
    matchPolicy: Equivalent
    name: operatorconfigs.troupe.dev
    namespaceSelector: {}
    objectSelector: {}
    rules:
    - apiGroups:
      - troupe.dev
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      resources:
      - operatorconfigs
      scope: '*'
    sideEffects: None
    timeoutSeconds: 5
