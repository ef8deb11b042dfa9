# troupe under Flux. Set the repository and the image to your own.
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: troupe, namespace: flux-system}
spec:
  url: https://git.example.com/platform/troupe.git
  ref: {branch: main}
  interval: 10m
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: troupe, namespace: flux-system}
spec:
  releaseName: troupe
  targetNamespace: troupe-system
  interval: 10m
  chart:
    spec:
      chart: deploy/chart
      reconcileStrategy: Revision
      sourceRef: {kind: GitRepository, name: troupe}
  install: {createNamespace: true}
  # The chart sets no caBundle, so the one that is filled in is no drift.
  driftDetection: {mode: enabled}
  values:
    image: {repository: platform/troupe}
