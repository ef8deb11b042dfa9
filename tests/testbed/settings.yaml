# The tests' backends are local servers with certificates of their own, named in FQDN EndpointSlices.
# Their addresses on loopback end in 1.
apiVersion: troupe.dev/v1
kind: OperatorConfig
spec:
  gateway:
    externalNames: ["*.1", localhost, "*.example.org"]
    unverifiedExternalNames: ["*.1", "*.example.org"]
