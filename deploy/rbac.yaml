# What `troupe run` needs. Bind the ClusterRole cluster-wide, and the Role in troupe's own namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: troupe
rules:
  - apiGroups: [""]
    resources: [namespaces, services]
    verbs: [list, watch]
  # Secrets are watched as metadata. One is read only while a DataPlane names it.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [get, create, patch]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list, watch]
  - apiGroups: [gateway.networking.k8s.io]
    resources: [gatewayclasses, gateways, httproutes, referencegrants]
    verbs: [list, watch]
  - apiGroups: [gateway.networking.k8s.io]
    resources: [gatewayclasses/status, gateways/status, httproutes/status]
    verbs: [patch]
  - apiGroups: [troupe.dev]
    resources: [dataplanes]
    verbs: [list, watch]
  - apiGroups: [troupe.dev]
    resources: [dataplanes/status]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: troupe
  namespace: default
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, watch, create, update]
