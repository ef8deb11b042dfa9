# What the API server demands of built-in kinds beyond their fields and types, which come from k8s-openapi.
# An empty string counts as an absent field everywhere but in a CEL rule.

shared:
- &label
  title: lower-case letters, digits and dashes
  pattern: '^[a-z0-9]([a-z0-9-]*[a-z0-9])?$'
  maxLength: 63
- &host
  title: a lower-case hostname such as shop.example.com or *.example.com, with no scheme, port or path
  pattern: '^(\*\.)?([a-z0-9]([a-z0-9-]*[a-z0-9])?\.)*[a-z0-9]([a-z0-9-]*[a-z0-9])?$'
  maxLength: 253
- &key
  title: a key such as app or example.com/app
  pattern: '^([a-zA-Z0-9.-]{1,253}/)?[a-zA-Z0-9]([\w.-]{0,61}[a-zA-Z0-9])?$'
- &labels
  propertyNames: *key
  additionalProperties:
    title: a label's value, which has letters, digits, dashes, dots and underscores
    pattern: '^([a-zA-Z0-9]([\w.-]*[a-zA-Z0-9])?)?$'
    maxLength: 63
- &data {propertyNames: {title: 'a key of letters, digits, dashes, dots and underscores', pattern: '^[\w.-]+$', maxLength: 253}}
- &port {minimum: 1, maximum: 65535}
- &optionalPort {minimum: 0, maximum: 65535}
- &protocol {enum: [TCP, UDP, SCTP]}
- &namedByLabel {properties: {name: *label}}
- &namedFreely {properties: {name: {title: a name with no slash or percent sign, pattern: '^[^/%]+$'}}}
- &workload {required: [selector, template]}
- &selectsItsPods
  rule: >-
    !has(self.selector.matchLabels) || self.selector.matchLabels.all(key, has(self.template.metadata)
    && has(self.template.metadata.labels) && key in self.template.metadata.labels
    && self.template.metadata.labels[key] == self.selector.matchLabels[key])
  message: the selector does not match the template's labels
# A field that a Kubernetes later than k8s-openapi's has added.
- &later {x-kubernetes-preserve-unknown-fields: true}

# Each is merged into the schema of the struct of that name, wherever it appears.
types:
  ObjectMeta:
    properties: {namespace: *label, labels: *labels, annotations: {propertyNames: *key}}
  OwnerReference: {required: [apiVersion, kind, name, uid]}
  LabelSelectorRequirement:
    required: [key, operator]
    properties: {operator: {enum: [In, NotIn, Exists, DoesNotExist]}}
  Namespace: {properties: {metadata: *namedByLabel}}

  Ingress: {required: [spec]}
  IngressSpec:
    x-kubernetes-validations:
    - {rule: 'has(self.defaultBackend) || has(self.rules) && size(self.rules) > 0', message: expected rules or a defaultBackend}
  IngressRule:
    properties:
      host:
        <<: *host
        x-kubernetes-validations: [{rule: '!isIP(self)', message: 'expected a hostname, not an IP address'}]
  IngressTLS: {properties: {hosts: {items: *host}}}
  HTTPIngressRuleValue: {required: [paths], properties: {paths: {minItems: 1}}}
  HTTPIngressPath:
    required: [pathType, backend]
    properties:
      pathType: {enum: [Exact, Prefix, ImplementationSpecific]}
      path: {title: a path that starts with a slash, pattern: ^/}
    x-kubernetes-validations:
    - rule: self.pathType == 'ImplementationSpecific' || has(self.path) && self.path != ''
      message: this pathType needs a path
    - rule: >-
        self.pathType == 'ImplementationSpecific' || !has(self.path)
        || !['//', '/./', '/../', '%2f', '%2F'].exists(part, self.path.contains(part))
        && !self.path.endsWith('/.') && !self.path.endsWith('/..')
      message: a path of this pathType cannot have an empty segment, a dot segment or an encoded slash
  IngressBackend: {oneOf: [{required: [service]}, {required: [resource]}]}
  IngressServiceBackend: {required: [name, port], properties: {name: *label}}
  ServiceBackendPort:
    properties: {number: *optionalPort, name: {<<: *label, maxLength: 15}}
    x-kubernetes-validations:
    - rule: (has(self.name) && self.name != '') != (has(self.number) && self.number != 0)
      message: expected either name or number
  IngressClass: {required: [spec]}
  IngressClassSpec:
    required: [controller]
    properties: {controller: {title: a name such as example.com/ingress, pattern: '^[a-z0-9.-]+/.+$', maxLength: 250}}
  IngressClassParametersReference:
    required: [kind, name]
    properties: {scope: {enum: [Cluster, Namespace]}, namespace: *label}
    x-kubernetes-validations:
    - rule: (has(self.scope) && self.scope == 'Namespace') == has(self.__namespace__)
      message: 'namespace goes with `scope: Namespace`, and only with that'

  Service: {required: [spec], properties: {metadata: *namedByLabel}}
  ServiceSpec:
    properties:
      type: {enum: [ClusterIP, NodePort, LoadBalancer, ExternalName]}
      selector: *labels
      ports: {x-kubernetes-list-map-keys: [name]}
      externalName: {title: 'a lower-case hostname, with no scheme, port or path', pattern: '^[a-z0-9][a-z0-9.-]*$'}
      sessionAffinity: {enum: [None, ClientIP]}
      externalTrafficPolicy: {enum: [Cluster, Local]}
      internalTrafficPolicy: {enum: [Cluster, Local]}
      ipFamilyPolicy: {enum: [SingleStack, PreferDualStack, RequireDualStack]}
      ipFamilies: {items: {enum: [IPv4, IPv6]}}
    x-kubernetes-validations:
    - rule: >-
        has(self.ports) && size(self.ports) > 0 || has(self.type) && self.type == 'ExternalName'
        || has(self.clusterIP) && self.clusterIP == 'None'
      message: a Service needs ports, unless it is headless or an ExternalName
    - rule: "!has(self.ports) || size(self.ports) < 2 || self.ports.all(port, has(port.name) && port.name != '')"
      message: each of several ports needs a name
    - rule: "!has(self.type) || self.type != 'ExternalName' || has(self.externalName) && self.externalName != ''"
      message: this type needs an externalName
    - rule: >-
        has(self.type) && !(self.type in ['', 'ClusterIP']) || !has(self.ports)
        || self.ports.all(port, !has(port.nodePort) || port.nodePort == 0)
      message: a Service of the type ClusterIP cannot have a nodePort
  ServicePort:
    required: [port]
    properties: {name: *label, port: *port, targetPort: *optionalPort, nodePort: *optionalPort, protocol: *protocol}

  EndpointSlice:
    required: [addressType]
    properties:
      addressType: {enum: [IPv4, IPv6, FQDN]}
      endpoints: {maxItems: 1000}
      ports: {x-kubernetes-list-map-keys: [name]}
    x-kubernetes-validations:
    - rule: >-
        self.addressType == 'FQDN' || !has(self.endpoints) || self.endpoints.all(endpoint, endpoint.addresses.all(address,
        isIP(address) && address.contains(':') == (self.addressType == 'IPv6')))
      message: every address must be of the slice's addressType
  Endpoint: {required: [addresses], properties: {addresses: {minItems: 1, maxItems: 100}, hostname: *label}}
  EndpointPort: {properties: {name: *label, protocol: *protocol}}

  Secret:
    properties: {data: *data, stringData: *data}
    x-kubernetes-validations:
    - rule: >-
        !has(self.type) || self.type != 'kubernetes.io/tls' || ['tls.crt', 'tls.key'].all(key,
        has(self.data) && key in self.data || has(self.stringData) && key in self.stringData)
      message: a Secret of this type needs the keys tls.crt and tls.key
  ConfigMap: {properties: {data: *data, binaryData: *data}}

  Pod: {required: [spec]}
  Deployment: {required: [spec]}
  ReplicaSet: {required: [spec]}
  StatefulSet: {required: [spec]}
  DaemonSet: {required: [spec]}
  Job: {required: [spec]}
  CronJob: {required: [spec]}
  DeploymentSpec: {<<: *workload, x-kubernetes-validations: [*selectsItsPods]}
  ReplicaSetSpec: {<<: *workload, x-kubernetes-validations: [*selectsItsPods]}
  StatefulSetSpec: {<<: *workload, x-kubernetes-validations: [*selectsItsPods]}
  DaemonSetSpec: {<<: *workload, x-kubernetes-validations: [*selectsItsPods]}
  JobSpec: {required: [template], properties: {scheduling: *later}}
  CronJobSpec: {required: [schedule, jobTemplate]}
  PodTemplateSpec: {required: [spec]}
  PodSpec:
    required: [containers]
    properties:
      containers: {minItems: 1, x-kubernetes-list-map-keys: [name]}
      restartPolicy: {enum: [Always, OnFailure, Never]}
      evictionResponders: *later
      hostnameOverride: *later
      schedulingGroup: *later
  Container:
    required: [name]
    properties: {name: *label, imagePullPolicy: {enum: [Always, IfNotPresent, Never]}, restartPolicyRules: *later}
  ContainerPort: {required: [containerPort], properties: {containerPort: *port, protocol: *protocol}}
  EnvVar: {required: [name]}
  Volume: {required: [name], properties: {name: *label}}
  VolumeMount: {required: [name, mountPath], properties: {bindMountOptions: *later}}

  ClusterTrustBundleProjection: {properties: {user: *later}}
  ConfigMapVolumeSource: {properties: {defaultUser: *later}}
  DownwardAPIVolumeFile: {properties: {user: *later}}
  DownwardAPIVolumeSource: {properties: {defaultUser: *later}}
  EmptyDirVolumeSource: {properties: {mode: *later}}
  EnvVarSource: {properties: {fileKeyRef: *later}}
  EphemeralContainer: {properties: {restartPolicyRules: *later}}
  GRPCAction: {properties: {mode: *later}}
  HTTPGetAction: {properties: {protocol: *later}}
  KeyToPath: {properties: {user: *later}}
  ProjectedVolumeSource: {properties: {defaultUser: *later}}
  SecretVolumeSource: {properties: {defaultUser: *later}}
  ServiceAccountTokenProjection: {properties: {user: *later}}
  VolumeProjection: {properties: {podCertificate: *later}}

  Role: {properties: {metadata: *namedFreely}}
  ClusterRole: {properties: {metadata: *namedFreely}}
  RoleBinding: {required: [roleRef], properties: {metadata: *namedFreely}}
  ClusterRoleBinding: {required: [roleRef], properties: {metadata: *namedFreely}}
  PodDisruptionBudget: {properties: {metadata: *namedFreely}}
