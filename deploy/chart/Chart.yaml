apiVersion: v2
name: troupe
description: An actor-based Kubernetes operator for a cluster's application edge
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.28.0-0"
