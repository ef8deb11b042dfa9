# The tests' backends are local servers with certificates of their own, named in FQDN EndpointSlices.
apiVersion: troupe.dev/v1
kind: OperatorConfig
spec:
  gateway:
    externalNames: [127.0.0.1, localhost, "*.example.org"]
    unverifiedExternalNames: [127.0.0.1, "*.example.org"]
