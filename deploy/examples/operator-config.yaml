# Every setting, at its default. One that is left out has the value from the chart's `settings`.
apiVersion: troupe.dev/v1
kind: OperatorConfig
metadata: {name: troupe, namespace: troupe-system}
spec:
  gateway:
    paused: false
    controllerName: apisix.apache.org/apisix-ingress-controller
    strictReferences: true
    sharedHostnames: []
    externalNames: []
    unverifiedExternalNames: []
    trustedNamespaces: []
  guard:
    paused: false
    fence: true
    crds: []
