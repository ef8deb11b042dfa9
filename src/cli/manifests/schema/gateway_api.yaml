# The fields and limits of Gateway API 1.6. Its CRDs belong to the cluster, and `troupe render` has no cluster to ask.
# No default is filled in, so a rule must allow for an absent field. `structure.rs` describes the keywords.

values:
- &string {type: string}
- &name {type: string, minLength: 1, maxLength: 253}
- &namespace
  type: string
  title: lower-case letters, digits and dashes
  pattern: '^[a-z0-9]([a-z0-9-]*[a-z0-9])?$'
  maxLength: 63
- &dnsName
  type: string
  title: a lower-case DNS name, with no wildcard, scheme, port or path
  pattern: '^([a-z0-9]([a-z0-9-]*[a-z0-9])?\.)*[a-z0-9]([a-z0-9-]*[a-z0-9])?$'
  maxLength: 253
- &hostname
  type: string
  title: a lower-case hostname such as shop.example.com or *.example.com, with no scheme, port or path
  pattern: '^(\*\.)?([a-z0-9]([a-z0-9-]*[a-z0-9])?\.)*[a-z0-9]([a-z0-9-]*[a-z0-9])?$'
  maxLength: 253
- &group
  type: string
  title: an API group with no version, or "" for the core group
  pattern: '^(([a-z0-9]([a-z0-9-]*[a-z0-9])?\.)*[a-z0-9]([a-z0-9-]*[a-z0-9])?)?$'
  maxLength: 253
- &kind {type: string, title: a kind such as Service, pattern: '^[a-zA-Z]([a-zA-Z0-9-]*[a-zA-Z0-9])?$', maxLength: 63}
- &port {type: integer, minimum: 1, maximum: 65535}
- &header {type: string, title: 'a name with no space, colon or other separator', pattern: '^[\w!#$%&''*+.^`|~-]+$', maxLength: 256}
- &headerValue {type: string, minLength: 1, maxLength: 4096}
- &text {type: string, maxLength: 1024}
- &duration {type: string, title: a duration such as 30s or 1m30s, pattern: '^(\d{1,5}(ms|s|m|h)){1,4}$'}
- &options {type: object, maxProperties: 16, additionalProperties: {type: string, maxLength: 4096}}
- &metadataKey {title: a key such as app or example.com/app, pattern: '^([a-z0-9.-]{1,252}/)?([a-zA-Z0-9][\w.-]{0,61})?[a-zA-Z0-9]$'}
- &selector
  properties:
    matchLabels: {type: object, additionalProperties: *string}
    matchExpressions: {items: {required: [key, operator], properties: {key: *string, operator: *string, values: {items: *string}}}}
# Only the experimental channel has such a field. The reconcilers report those that troupe does not honour.
- &experimental {x-kubernetes-preserve-unknown-fields: true}

references:
- &localRef {required: [group, kind, name], properties: &localFields {group: *group, kind: *kind, name: *name}}
- &objectRef {required: [group, kind, name], properties: &refFields {<<: *localFields, namespace: *namespace}}
- &shortRef {required: [name], properties: *refFields}
- &backendRef
  required: [name]
  properties: &backendFields {<<: *refFields, port: *port}
  x-kubernetes-validations:
  - rule: has(self.port) || has(self.group) && self.group != '' || has(self.kind) && self.kind != 'Service'
    message: a reference to a Service needs a port
- &weightedFields {<<: *backendFields, weight: {type: integer, minimum: 0, maximum: 1000000}}
- &routeFields
  useDefaultGateways: *experimental
  parentRefs:
    maxItems: 32
    items: {required: [name], properties: {<<: *backendFields, sectionName: *dnsName}}
    x-kubernetes-validations:
    - rule: >-
        size(self) < 2 || self.all(one, self.exists_one(other, other.name == one.name
        && (has(one.__namespace__) ? one.__namespace__ : '') == (has(other.__namespace__) ? other.__namespace__ : '')
        && (has(one.kind) ? one.kind : 'Gateway') == (has(other.kind) ? other.kind : 'Gateway')
        && (!has(one.group) || !has(other.group) || one.group == other.group)
        && (!has(one.sectionName) || !has(other.sectionName) || one.sectionName == other.sectionName)
        && (!has(one.port) || !has(other.port) || one.port == other.port)))
      message: references to the same parent must each have a different sectionName

listeners:
- &listeners
  minItems: 1
  maxItems: 64
  x-kubernetes-list-map-keys: [name]
  x-kubernetes-validations:
  - rule: >-
      self.all(one, self.exists_one(other, one.port == other.port && one.protocol == other.protocol
      && (has(one.hostname) ? one.hostname : '') == (has(other.hostname) ? other.hostname : '')))
    message: two listeners have the same port, protocol and hostname
  items:
    required: [name, port, protocol]
    properties:
      name: *dnsName
      hostname: *hostname
      port: *port
      protocol: {type: string, title: a protocol such as HTTPS, pattern: '^[a-zA-Z0-9-]+$|/[a-zA-Z0-9]+$', maxLength: 255}
      allowedRoutes:
        properties:
          kinds: {maxItems: 8, items: {required: [kind], properties: {group: *group, kind: *kind}}}
          namespaces: {properties: {from: {enum: [Same, All, Selector]}, selector: *selector}}
      tls:
        properties:
          mode: {enum: [Terminate, Passthrough]}
          certificateRefs: {maxItems: 64, items: *shortRef}
          options: *options
        x-kubernetes-validations:
        - rule: >-
            has(self.mode) && self.mode == 'Passthrough'
            || has(self.certificateRefs) && size(self.certificateRefs) > 0 || has(self.options) && size(self.options) > 0
          message: a listener that terminates TLS needs certificateRefs or options
    x-kubernetes-validations:
    - rule: "has(self.tls) ? !(self.protocol in ['HTTP', 'TCP', 'UDP']) : self.protocol != 'TLS'"
      message: a TLS listener needs tls, and an HTTP, TCP or UDP listener cannot have it
    - rule: self.protocol != 'HTTPS' || !has(self.tls) || !has(self.tls.mode) || self.tls.mode == 'Terminate'
      message: an HTTPS listener cannot pass TLS through
    - rule: "!has(self.hostname) || !(self.protocol in ['TCP', 'UDP'])"
      message: a TCP or UDP listener cannot have a hostname
- &clientValidation
  properties:
    validation:
      required: [caCertificateRefs]
      properties:
        caCertificateRefs: {minItems: 1, maxItems: 16, items: *objectRef}
        mode: {enum: [AllowValidOnly, AllowInsecureFallback]}

filters:
- &headers
  maxItems: 16
  x-kubernetes-list-map-keys: [name]
  items: {required: [name, value], properties: {name: *header, value: *headerValue}}
- &headerModifier
  properties: {set: *headers, add: *headers, remove: {maxItems: 16, x-kubernetes-list-type: set, items: *string}}
- &pathModifier
  required: [type]
  x-union: true
  properties: {type: {enum: [ReplaceFullPath, ReplacePrefixMatch]}, replaceFullPath: *text, replacePrefixMatch: *text}
- &corsList
  maxItems: 64
  x-kubernetes-list-type: set
  x-kubernetes-validations: [{rule: "size(self) < 2 || !('*' in self)", message: '"*" must be the only item'}]
- &commonFilters
  requestHeaderModifier: *headerModifier
  responseHeaderModifier: *headerModifier
  extensionRef: *localRef
  requestMirror:
    required: [backendRef]
    properties:
      backendRef: *backendRef
      percent: {type: integer, minimum: 0, maximum: 100}
      fraction:
        required: [numerator]
        properties: {numerator: {type: integer, minimum: 0}, denominator: {type: integer, minimum: 1}}
        x-kubernetes-validations:
        - {rule: 'self.numerator <= (has(self.denominator) ? self.denominator : 100)', message: the fraction is more than 1}
    x-kubernetes-validations:
    - {rule: '!has(self.percent) || !has(self.fraction)', message: 'expected percent or fraction, not both'}
- &onceEach
  rule: self.all(one, one.type in ['RequestMirror', 'ExtensionRef', 'ExternalAuth'] || self.exists_one(other, other.type == one.type))
  message: only mirrors and extensions can be repeated
- &grpcFilters
  maxItems: 16
  x-kubernetes-validations: [*onceEach]
  items:
    required: [type]
    x-union: true
    properties:
      <<: *commonFilters
      type: {enum: [RequestHeaderModifier, ResponseHeaderModifier, RequestMirror, ExtensionRef]}
- &httpFilters
  maxItems: 16
  x-kubernetes-validations:
  - *onceEach
  - rule: size(self.filter(one, one.type in ['RequestRedirect', 'URLRewrite'])) < 2
    message: expected at most one RequestRedirect or URLRewrite
  items:
    required: [type]
    x-union: true
    properties:
      <<: *commonFilters
      type:
        enum: [RequestHeaderModifier, ResponseHeaderModifier, RequestMirror, RequestRedirect, URLRewrite, CORS, ExtensionRef, ExternalAuth]
      externalAuth: *experimental
      urlRewrite: {properties: {hostname: *dnsName, path: *pathModifier}}
      requestRedirect:
        properties:
          scheme: {enum: [http, https]}
          hostname: *dnsName
          port: *port
          path: *pathModifier
          statusCode: {enum: [301, 302, 303, 307, 308]}
      cors:
        properties:
          allowCredentials: {type: boolean}
          allowHeaders: {<<: *corsList, items: *header}
          allowMethods: {<<: *corsList, items: {enum: [GET, HEAD, POST, PUT, PATCH, DELETE, OPTIONS, CONNECT, TRACE, '*']}}
          allowOrigins:
            <<: *corsList
            items:
              <<: *name
              title: '"*", or an origin such as https://shop.example.com, with no path'
              pattern: '^(\*|https?://(\*|(\*\.)?[a-zA-Z0-9-]+(\.[a-zA-Z0-9-]+)*)(:\d{1,5})?)$'
          exposeHeaders: {maxItems: 64, x-kubernetes-list-type: set, items: *header}
          maxAge: {type: integer, minimum: 1}

rules:
- &matchType {enum: [Exact, RegularExpression]}
- &headerMatches
  <<: *headers
  items: {required: [name, value], properties: {type: *matchType, name: *header, value: *headerValue}}
- &httpMatch
  properties:
    method: {enum: [GET, HEAD, POST, PUT, PATCH, DELETE, OPTIONS, CONNECT, TRACE]}
    headers: *headerMatches
    queryParams:
      <<: *headers
      items: {required: [name, value], properties: {type: *matchType, name: *header, value: {<<: *text, minLength: 1}}}
    path:
      properties: {type: {enum: [PathPrefix, Exact, RegularExpression]}, value: *text}
      x-kubernetes-validations:
      - rule: "!has(self.value) || has(self.type) && self.type == 'RegularExpression' || self.value.startsWith('/')"
        message: the path must start with a slash
      - rule: >-
          !has(self.value) || has(self.type) && self.type == 'RegularExpression'
          || !['//', '/./', '/../', '%2f', '%2F'].exists(part, self.value.contains(part))
          && !self.value.endsWith('/.') && !self.value.endsWith('/..')
        message: the path cannot have an empty segment, a dot segment or an encoded slash
      - rule: >-
          !has(self.value) || has(self.type) && self.type == 'RegularExpression'
          || !self.value.matches("[^a-zA-Z0-9_/.~!$&'()*+,;=:@%-]|%.?$|%.?[^0-9a-fA-F]")
        message: the path has a character that must be percent-encoded, or the type should be RegularExpression
- &httpRule
  properties:
    name: *dnsName
    matches: {maxItems: 64, items: *httpMatch}
    filters: *httpFilters
    backendRefs: {maxItems: 16, items: {<<: *backendRef, properties: {<<: *weightedFields, filters: *httpFilters}}}
    retry: *experimental
    sessionPersistence: *experimental
    timeouts:
      properties: {request: *duration, backendRequest: *duration}
      x-kubernetes-validations:
      - rule: >-
          !has(self.request) || !has(self.backendRequest)
          || duration(self.request) == duration('0s') || duration(self.backendRequest) <= duration(self.request)
        message: backendRequest is longer than request
  x-kubernetes-validations:
  - rule: "!has(self.backendRefs) || size(self.backendRefs) == 0 || !has(self.filters) || !self.filters.exists(one, has(one.requestRedirect))"
    message: a rule that redirects cannot have backendRefs
  - rule: >-
      !has(self.matches) || !has(self.filters)
      || size(self.matches) == 1 && self.matches.all(one, !has(one.path) || !has(one.path.type) || one.path.type == 'PathPrefix')
      || !self.filters.exists(one, has(one.urlRewrite) && has(one.urlRewrite.path) && has(one.urlRewrite.path.replacePrefixMatch)
      || has(one.requestRedirect) && has(one.requestRedirect.path) && has(one.requestRedirect.path.replacePrefixMatch))
    message: ReplacePrefixMatch needs a rule with a single match, of the type PathPrefix
- &grpcRule
  properties:
    name: *dnsName
    filters: *grpcFilters
    backendRefs: {maxItems: 16, items: {<<: *backendRef, properties: {<<: *weightedFields, filters: *grpcFilters}}}
    sessionPersistence: *experimental
    matches:
      maxItems: 64
      items:
        properties:
          headers: *headerMatches
          method:
            properties: {type: *matchType, service: *text, method: *text}
            x-kubernetes-validations:
            - {rule: has(self.service) || has(self.method), message: expected a service or a method}
            - rule: >-
                has(self.type) && self.type != 'Exact'
                || (!has(self.service) || self.service.matches('^[.]?[a-zA-Z_][a-zA-Z0-9_]*([.][a-zA-Z_][a-zA-Z0-9_]*)*$'))
                && (!has(self.method) || self.method.matches('^[a-zA-Z_][a-zA-Z0-9_]*$'))
              message: expected a service such as shop.v1.Cart and a method such as Add, with no slash
- &matchLimit
  rule: size(self.map(one, has(one.matches), one.matches).flatten()) + size(self.filter(one, !has(one.matches))) <= 128
  message: a route can have at most 128 matches in all
- &streamRules
  minItems: 1
  maxItems: 1
  items:
    required: [backendRefs]
    properties:
      name: *dnsName
      backendRefs: {minItems: 1, maxItems: 16, items: {<<: *backendRef, properties: *weightedFields}}
- &streamRoute {required: [rules], properties: {<<: *routeFields, rules: *streamRules}}

kinds:
- kind: GatewayClass
  scope: Cluster
  versions: [v1, v1beta1]
  spec:
    required: [controllerName]
    properties:
      controllerName: {<<: *name, title: a name such as example.com/edge, pattern: '^[a-z0-9.-]+/[\w/.~%!$&''()*+,;=:-]+$'}
      description: {type: string, maxLength: 64}
      parametersRef: *objectRef
- kind: Gateway
  versions: [v1, v1beta1]
  spec:
    required: [gatewayClassName, listeners]
    properties:
      gatewayClassName: *name
      listeners: *listeners
      defaultScope: *experimental
      allowedListeners:
        properties: {namespaces: {properties: {from: {enum: [None, Same, All, Selector]}, selector: *selector}}}
      addresses:
        maxItems: 16
        items:
          properties:
            type: {<<: *name, title: 'IPAddress, Hostname or a name such as example.com/pool', pattern: 'IPAddress|^Hostname|NamedAddress|/.'}
            value: {type: string, maxLength: 253}
          x-kubernetes-validations:
          - rule: "!has(self.value) || has(self.type) && self.type != 'IPAddress' || isIP(self.value)"
            message: expected an IP address, or another type
          - rule: >-
              !has(self.value) || !has(self.type) || self.type != 'Hostname'
              || self.value.matches('^([*][.])?[a-z0-9]([a-z0-9-]*[a-z0-9])?([.][a-z0-9]([a-z0-9-]*[a-z0-9])?)*$')
            message: expected a lower-case hostname, or another type
        x-kubernetes-validations:
        - rule: >-
            self.all(one, !has(one.value) || has(one.type) && !(one.type in ['IPAddress', 'Hostname'])
            || size(self.filter(other, has(other.value) && other.value == one.value
            && (has(other.type) ? other.type : 'IPAddress') == (has(one.type) ? one.type : 'IPAddress'))) == 1)
          message: has the same address twice
      infrastructure:
        properties:
          parametersRef: *localRef
          annotations: {<<: *options, propertyNames: *metadataKey}
          labels:
            type: object
            maxProperties: 8
            propertyNames: *metadataKey
            additionalProperties:
              type: string
              title: a label's value, which has letters, digits, dashes, dots and underscores
              pattern: '^([a-zA-Z0-9]([\w.-]*[a-zA-Z0-9])?)?$'
              maxLength: 63
      tls:
        properties:
          backend: {properties: {clientCertificateRef: *shortRef}}
          frontend:
            required: [default]
            properties:
              default: *clientValidation
              perPort:
                maxItems: 64
                x-kubernetes-list-map-keys: [port]
                items: {required: [port, tls], properties: {port: *port, tls: *clientValidation}}
- kind: ListenerSet
  versions: [v1]
  spec: {required: [parentRef, listeners], properties: {parentRef: *shortRef, listeners: *listeners}}
- kind: HTTPRoute
  versions: [v1, v1beta1]
  spec:
    properties:
      <<: *routeFields
      hostnames: {maxItems: 16, items: *hostname}
      rules: {minItems: 1, maxItems: 16, items: *httpRule, x-kubernetes-validations: [*matchLimit]}
- kind: GRPCRoute
  versions: [v1]
  superseded: [v1alpha2]
  spec:
    properties:
      <<: *routeFields
      hostnames: {maxItems: 16, items: *hostname}
      rules: {maxItems: 16, items: *grpcRule, x-kubernetes-validations: [*matchLimit]}
- {kind: TCPRoute, versions: [v1], superseded: [v1alpha2], spec: *streamRoute}
- {kind: UDPRoute, versions: [v1], superseded: [v1alpha2], spec: *streamRoute}
- kind: TLSRoute
  versions: [v1]
  superseded: [v1alpha2, v1alpha3]
  spec:
    required: [hostnames, rules]
    properties:
      <<: *routeFields
      rules: *streamRules
      hostnames:
        minItems: 1
        maxItems: 1024
        items: {<<: *hostname, x-kubernetes-validations: [{rule: '!isIP(self)', message: 'expected a hostname, not an IP address'}]}
- kind: ReferenceGrant
  versions: [v1, v1beta1]
  spec:
    required: [from, to]
    properties:
      from:
        minItems: 1
        maxItems: 16
        items: {required: [group, kind, namespace], properties: {group: *group, kind: *kind, namespace: *namespace}}
      to: {minItems: 1, maxItems: 16, items: {required: [group, kind], properties: *localFields}}
- kind: BackendTLSPolicy
  versions: [v1]
  superseded: [v1alpha3]
  spec:
    required: [targetRefs, validation]
    properties:
      options: *options
      targetRefs:
        minItems: 1
        maxItems: 16
        x-kubernetes-list-type: set
        items: {<<: *localRef, properties: {<<: *localFields, sectionName: *dnsName}}
      validation:
        required: [hostname]
        properties:
          hostname: *dnsName
          caCertificateRefs: {maxItems: 8, items: *localRef}
          wellKnownCACertificates: {<<: *name, title: 'System, or a name such as example.com/roots', pattern: '^(System|[a-z0-9.-]+/[\w.-]+)$'}
          subjectAltNames:
            maxItems: 5
            items:
              required: [type]
              x-union: true
              properties: {type: {enum: [Hostname, URI]}, hostname: *hostname, uri: {<<: *name, title: an absolute URI, pattern: '^[^:/?#]+://'}}
        x-kubernetes-validations:
        - rule: (has(self.caCertificateRefs) && size(self.caCertificateRefs) > 0) != has(self.wellKnownCACertificates)
          message: expected either caCertificateRefs or wellKnownCACertificates
