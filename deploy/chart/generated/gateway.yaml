# Generated from the code. The chart fills in {name} and {namespace}.
clusterRules:
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - namespaces
  - services
  verbs:
  - list
  - watch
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
  - httproutes
  verbs:
  - list
  - watch
- apiGroups:
  - gateway.networking.k8s.io
  resources:
  - gatewayclasses/status
  - gateways/status
  - httproutes/status
  verbs:
  - patch
- apiGroups:
  - troupe.dev
  resources:
  - dataplanes
  verbs:
  - list
  - watch
- apiGroups:
  - troupe.dev
  resources:
  - dataplanes/status
  verbs:
  - patch
crds:
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: dataplanes.troupe.dev
  spec:
    group: troupe.dev
    names:
      kind: DataPlane
      plural: dataplanes
      singular: dataplane
    scope: Namespaced
    versions:
    - additionalPrinterColumns:
      - jsonPath: .spec.engine
        name: Engine
        type: string
      - jsonPath: .status.conditions[?(@.type=="Ready")].status
        name: Ready
        type: string
      - jsonPath: .metadata.creationTimestamp
        name: Age
        type: date
      name: v1alpha1
      schema:
        openAPIV3Schema:
          description: A proxy that serves the Gateways whose parametersRef names it.
          properties:
            spec:
              description: Which proxy to program, and how to reach it.
              properties:
                engine:
                  description: The kind of proxy.
                  enum:
                  - Traefik
                  type: string
                external:
                  description: A proxy that somebody else runs.
                  properties:
                    addresses:
                      description: >-
                        The IP addresses or hostnames at which clients reach the proxy. Gateways report
                        them in their status.
                      items:
                        maxLength: 253
                        minLength: 1
                        type: string
                      maxItems: 16
                      type: array
                    credentialsRef:
                      description: >-
                        A Secret in this namespace, with `username` and `password`, or with a bearer
                        `token`.
                      nullable: true
                      properties:
                        name:
                          maxLength: 253
                          minLength: 1
                          type: string
                      required:
                      - name
                      type: object
                    endpoints:
                      description: The admin URL of each instance, such as `http://10.0.0.7:8080`.
                      items:
                        maxLength: 2048
                        pattern: ^https?://
                        type: string
                      maxItems: 64
                      minItems: 1
                      nullable: true
                      type: array
                    ports:
                      description: >-
                        Listener ports that reach the proxy on another port, as behind a Service that
                        maps 80 to 8000.
                      items:
                        properties:
                          port:
                            description: The port in a Gateway's listener.
                            format: int32
                            maximum: 65535.0
                            minimum: 1.0
                            type: integer
                          targetPort:
                            description: The port that the proxy listens on.
                            format: int32
                            maximum: 65535.0
                            minimum: 1.0
                            type: integer
                        required:
                        - port
                        - targetPort
                        type: object
                      maxItems: 64
                      type: array
                      x-kubernetes-list-map-keys:
                      - port
                      x-kubernetes-list-type: map
                    service:
                      description: >-
                        A Service in this namespace whose pods are the instances. Unready pods are
                        configured too, over plain HTTP.
                      nullable: true
                      properties:
                        name:
                          maxLength: 63
                          minLength: 1
                          type: string
                        port:
                          description: The Service's port for the admin API.
                          format: int32
                          maximum: 65535.0
                          minimum: 1.0
                          type: integer
                      required:
                      - name
                      - port
                      type: object
                  type: object
                  x-kubernetes-validations:
                  - message: set either endpoints or service
                    rule: has(self.endpoints) != has(self.service)
              required:
              - engine
              - external
              type: object
            status:
              description: What troupe last saw of the proxy.
              nullable: true
              properties:
                conditions:
                  description: "`Accepted`: the spec is usable. `Ready`: every instance holds the current configuration."
                  items:
                    properties:
                      lastTransitionTime:
                        format: date-time
                        type: string
                      message:
                        type: string
                      observedGeneration:
                        format: int64
                        nullable: true
                        type: integer
                      reason:
                        type: string
                      status:
                        type: string
                      type:
                        type: string
                    required:
                    - lastTransitionTime
                    - message
                    - reason
                    - status
                    - type
                    type: object
                  type: array
                  x-kubernetes-list-map-keys:
                  - type
                  x-kubernetes-list-type: map
              type: object
          required:
          - spec
          title: Whole
          type: object
      served: true
      storage: true
      subresources:
        status: {}
rules: []
webhooks: []
