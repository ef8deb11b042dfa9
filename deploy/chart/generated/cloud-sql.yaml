# Generated from the code. The chart fills in {name} and {namespace}.
clusterRules:
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - delete
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - admissionregistration.k8s.io
  resources:
  - mutatingwebhookconfigurations
  verbs:
  - create
- apiGroups:
  - admissionregistration.k8s.io
  resourceNames:
  - "{name}.{namespace}"
  resources:
  - mutatingwebhookconfigurations
  verbs:
  - list
  - watch
  - patch
- apiGroups:
  - apps
  resources:
  - replicasets
  - deployments
  - statefulsets
  - daemonsets
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - apps
  resources:
  - replicasets
  - deployments
  - statefulsets
  - daemonsets
  verbs:
  - patch
- apiGroups:
  - batch
  resources:
  - jobs
  - cronjobs
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - cloudsql.cloud.google.com
  resources:
  - authproxyworkloads
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - cloudsql.cloud.google.com
  resources:
  - authproxyworkloads
  - authproxyworkloads/status
  verbs:
  - patch
- apiGroups:
  - rbac.authorization.k8s.io
  resourceNames:
  - "{name}.{namespace}.mutating"
  resources:
  - clusterroles
  verbs:
  - list
  - watch
crds:
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: authproxyworkloads.cloudsql.cloud.google.com
  spec:
    group: cloudsql.cloud.google.com
    names:
      kind: AuthProxyWorkload
      plural: authproxyworkloads
      singular: authproxyworkload
    scope: Namespaced
    versions:
    - name: v1
      schema:
        openAPIV3Schema:
          description: A Cloud SQL Auth Proxy for the pods of some workloads in this namespace.
          properties:
            spec:
              description: Which pods get a proxy, and what it connects to.
              properties:
                authProxyContainer:
                  description: The proxy's container.
                  nullable: true
                  properties:
                    adminServer:
                      description: >-
                        The proxy's server for debugging and for being told to quit. It listens on
                        loopback only.
                      nullable: true
                      properties:
                        enableAPIs:
                          description: "`Debug` or `QuitQuitQuit`. The second is always on."
                          items:
                            type: string
                          minItems: 1
                          nullable: true
                          type: array
                        port:
                          format: int32
                          minimum: 1.0
                          nullable: true
                          type: integer
                      type: object
                    authentication:
                      description: Who the proxy is to Google.
                      nullable: true
                      properties:
                        credentialsFileSecret:
                          description: >-
                            One key of a Secret in this namespace, which only the proxy's container gets as
                            a file.
                          nullable: true
                          properties:
                            key:
                              type: string
                            name:
                              type: string
                          required:
                          - key
                          - name
                          type: object
                        impersonationChain:
                          description: The service account to act as, and then its delegates.
                          items:
                            type: string
                          nullable: true
                          type: array
                      type: object
                    container:
                      description: >-
                        A whole container, in place of the one that all other fields make. Only its
                        name is changed.
                      nullable: true
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    containerPatch:
                      description: Part of a container, merged into the one that the other fields make.
                      nullable: true
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    image:
                      description: In place of the operator's default.
                      nullable: true
                      type: string
                    maxConnections:
                      format: int64
                      minimum: 0.0
                      nullable: true
                      type: integer
                    maxSigtermDelay:
                      description: How many seconds to wait for connections to close, after SIGTERM.
                      format: int64
                      minimum: 0.0
                      nullable: true
                      type: integer
                    minSigtermDelay:
                      description: How many seconds to go on taking connections, after SIGTERM.
                      format: int64
                      minimum: 0.0
                      nullable: true
                      type: integer
                    quiet:
                      description: Logs only errors.
                      nullable: true
                      type: boolean
                    refreshStrategy:
                      default: background
                      description: When the proxy renews its certificates.
                      enum:
                      - lazy
                      - background
                      nullable: true
                      type: string
                    resources:
                      description: A container's `resources`, in place of the default.
                      nullable: true
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    rolloutStrategy:
                      default: Workload
                      description: Whether a change here has workloads replace their pods. It cannot be changed.
                      enum:
                      - Workload
                      - None
                      nullable: true
                      type: string
                    securityContext:
                      description: A container's `securityContext`, in place of the default.
                      nullable: true
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    sidecar:
                      description: Where in the pod it goes.
                      nullable: true
                      properties:
                        after:
                          description: >-
                            Init containers that a native sidecar must come after. By default it is the
                            first.
                          items:
                            type: string
                          nullable: true
                          type: array
                        mode:
                          description: By default the operator's setting.
                          enum:
                          - Auto
                          - Native
                          - Classic
                          - null
                          nullable: true
                          type: string
                      type: object
                    sqlAdminAPIEndpoint:
                      description: In place of Google's.
                      nullable: true
                      type: string
                    telemetry:
                      description: The proxy's health checks, metrics and traces.
                      nullable: true
                      properties:
                        disableMetrics:
                          nullable: true
                          type: boolean
                        disableTraces:
                          nullable: true
                          type: boolean
                        httpPort:
                          description: >-
                            For health checks and Prometheus. By default the first that is free from 9801
                            on.
                          format: int32
                          nullable: true
                          type: integer
                        prometheus:
                          nullable: true
                          type: boolean
                        prometheusNamespace:
                          description: It also switches Prometheus on.
                          nullable: true
                          type: string
                        quotaProject:
                          description: The project whose quota the proxy's API calls use.
                          nullable: true
                          type: string
                        telemetryPrefix:
                          nullable: true
                          type: string
                        telemetryProject:
                          description: The project that gets metrics and traces.
                          nullable: true
                          type: string
                        telemetrySampleRate:
                          description: One request in so many is traced.
                          format: int64
                          nullable: true
                          type: integer
                      type: object
                  type: object
                instances:
                  items:
                    description: One database instance.
                    properties:
                      autoIAMAuthN:
                        description: Whether the proxy logs in with its IAM identity.
                        nullable: true
                        type: boolean
                      connectionString:
                        description: "`PROJECT:REGION:INSTANCE`, or a DNS name."
                        nullable: true
                        type: string
                      hostEnvName:
                        description: A variable, in every container, for the proxy's address.
                        nullable: true
                        type: string
                      port:
                        description: Where the proxy listens for it. By default the first that is free from 5000 on.
                        format: int32
                        minimum: 1.0
                        nullable: true
                        type: integer
                      portEnvName:
                        description: A variable, in every container, for the port.
                        nullable: true
                        type: string
                      privateIP:
                        description: Whether it connects to the instance's private address.
                        nullable: true
                        type: boolean
                      psc:
                        description: Whether it connects through Private Service Connect.
                        nullable: true
                        type: boolean
                      unixSocketPath:
                        description: A socket in place of a port. Its folder is shared by every container.
                        nullable: true
                        type: string
                      unixSocketPathEnvName:
                        description: A variable, in every container, for that path.
                        nullable: true
                        type: string
                    type: object
                  minItems: 1
                  type: array
                workloadSelector:
                  description: Workloads of one kind, by their own name or labels. It cannot be changed.
                  properties:
                    kind:
                      description: >-
                        Deployment, StatefulSet, DaemonSet, ReplicaSet, Job, CronJob or Pod. Anything
                        from a dot on is ignored.
                      pattern: \w+(\.\w+)*
                      type: string
                    name:
                      nullable: true
                      type: string
                    selector:
                      nullable: true
                      properties:
                        matchExpressions:
                          items:
                            properties:
                              key:
                                type: string
                              operator:
                                type: string
                              values:
                                items:
                                  type: string
                                type: array
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                        matchLabels:
                          additionalProperties:
                            type: string
                          type: object
                      type: object
                      x-kubernetes-map-type: atomic
                  required:
                  - kind
                  type: object
              required:
              - instances
              - workloadSelector
              type: object
            status:
              nullable: true
              properties:
                WorkloadStatus:
                  description: At most 100, those that are not up to date among them.
                  items:
                    properties:
                      conditions:
                        items:
                          properties:
                            lastTransitionTime:
                              format: date-time
                              type: string
                            message:
                              maxLength: 32768
                              type: string
                            observedGeneration:
                              format: int64
                              minimum: 0.0
                              nullable: true
                              type: integer
                            reason:
                              maxLength: 1024
                              minLength: 1
                              pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                              type: string
                            status:
                              enum:
                              - "True"
                              - "False"
                              - Unknown
                              type: string
                            type:
                              maxLength: 316
                              pattern: >-
                                ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                              type: string
                          required:
                          - lastTransitionTime
                          - message
                          - reason
                          - status
                          - type
                          type: object
                        type: array
                      kind:
                        enum:
                        - Pod
                        - Deployment
                        - StatefulSet
                        - ReplicaSet
                        - DaemonSet
                        - Job
                        - CronJob
                        nullable: true
                        type: string
                      name:
                        nullable: true
                        type: string
                      namespace:
                        nullable: true
                        type: string
                      version:
                        nullable: true
                        type: string
                    required:
                    - conditions
                    type: object
                  nullable: true
                  type: array
                conditions:
                  description: "`UpToDate`: every pod of every workload has this proxy, as it now is."
                  items:
                    properties:
                      lastTransitionTime:
                        format: date-time
                        type: string
                      message:
                        maxLength: 32768
                        type: string
                      observedGeneration:
                        format: int64
                        minimum: 0.0
                        nullable: true
                        type: integer
                      reason:
                        maxLength: 1024
                        minLength: 1
                        pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                        type: string
                      status:
                        enum:
                        - "True"
                        - "False"
                        - Unknown
                        type: string
                      type:
                        maxLength: 316
                        pattern: >-
                          ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                        type: string
                    required:
                    - lastTransitionTime
                    - message
                    - reason
                    - status
                    - type
                    type: object
                  nullable: true
                  type: array
              type: object
          title: Whole
          type: object
      served: true
      storage: true
      subresources:
        status: {}
mutatingWebhooks:
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: "{name}"
      namespace: "{namespace}"
      path: /mutate-pods
      port: 443
  failurePolicy: Ignore
  matchPolicy: Equivalent
  name: pods.cloud-sql.troupe.dev
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - "{namespace}"
  objectSelector: {}
  reinvocationPolicy: IfNeeded
  rules:
  - apiGroups:
    - ""
    apiVersions:
    - "*"
    operations:
    - CREATE
    resources:
    - pods
    scope: "*"
  sideEffects: None
  timeoutSeconds: 2
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: "{name}"
      namespace: "{namespace}"
      path: /mutate-cloudsql-cloud-google-com-v1-authproxyworkload
      port: 443
  failurePolicy: Fail
  matchConditions:
  - expression: >-
      oldObject == null || has(object.spec) != has(oldObject.spec) ||
      (has(object.spec) && object.spec != oldObject.spec)
    name: spec-changes
  matchPolicy: Equivalent
  name: authproxyworkloads.cloudsql.cloud.google.com
  namespaceSelector: {}
  objectSelector: {}
  reinvocationPolicy: Never
  rules:
  - apiGroups:
    - cloudsql.cloud.google.com
    apiVersions:
    - "*"
    operations:
    - CREATE
    - UPDATE
    resources:
    - authproxyworkloads
    scope: "*"
  sideEffects: None
  timeoutSeconds: 10
rules: []
webhooks:
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: "{name}"
      namespace: "{namespace}"
      path: /validate-cloudsql-cloud-google-com-v1-authproxyworkload
      port: 443
  failurePolicy: Fail
  matchConditions:
  - expression: >-
      oldObject == null || has(object.spec) != has(oldObject.spec) ||
      (has(object.spec) && object.spec != oldObject.spec)
    name: spec-changes
  matchPolicy: Equivalent
  name: authproxyworkloads.cloudsql.cloud.google.com
  namespaceSelector: {}
  objectSelector: {}
  rules:
  - apiGroups:
    - cloudsql.cloud.google.com
    apiVersions:
    - "*"
    operations:
    - CREATE
    - UPDATE
    resources:
    - authproxyworkloads
    scope: "*"
  sideEffects: None
  timeoutSeconds: 10
