# Generated from the code. The chart fills in {name} and {namespace}.
clusterRules:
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
crds:
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: explanations.troupe.dev
  spec:
    group: troupe.dev
    names:
      kind: Explanation
      plural: explanations
      singular: explanation
    scope: Namespaced
    versions:
    - additionalPrinterColumns:
      - jsonPath: .spec.object.kind
        name: Kind
        type: string
      - jsonPath: .spec.object.name
        name: Object
        type: string
      - jsonPath: .metadata.creationTimestamp
        name: Age
        type: date
      name: v1alpha1
      schema:
        openAPIV3Schema:
          description: >-
            A question from `troupe explain`. The leader answers it, and deletes it after a
            minute.
          properties:
            spec:
              description: >-
                Outside the operator's own namespace, only that namespace's objects and URLs
                can be asked about.
              oneOf:
              - required:
                - object
              - required:
                - request
              properties:
                object:
                  description: Why an object is as it is.
                  properties:
                    kind:
                      maxLength: 320
                      type: string
                    name:
                      maxLength: 253
                      type: string
                    namespace:
                      maxLength: 63
                      type: string
                  required:
                  - kind
                  - name
                  - namespace
                  type: object
                request:
                  description: Where a request would go.
                  properties:
                    headers:
                      default: []
                      description: "Each as `NAME: VALUE`."
                      items:
                        maxLength: 512
                        type: string
                      maxItems: 16
                      type: array
                    method:
                      maxLength: 32
                      type: string
                    url:
                      maxLength: 2048
                      type: string
                  required:
                  - method
                  - url
                  type: object
              type: object
            status:
              nullable: true
              properties:
                answer:
                  description: For the command to print. Its form may change.
                  x-kubernetes-preserve-unknown-fields: true
              type: object
          required:
          - spec
          title: Whole
          type: object
      served: true
      storage: true
      subresources:
        status: {}
mutatingWebhooks: []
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
  - "{name}"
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
webhooks: []
