//! The documented differences between the engines. A test takes its expectations from these, and never names an engine.

use testbed::Engine;

#[derive(Clone, Copy)]
pub enum Capability {
    /// Verifies a backend's certificate, as a BackendTLSPolicy asks.
    BackendTls,
    /// Speaks cleartext HTTP/2 to a backend, other than for gRPC.
    H2cBackends,
    /// Mirrors one rule to more than one backend.
    MultipleMirrors,
    /// Applies the filters of a single backendRef.
    BackendFilters,
    /// Adds a response header whose value has a colon.
    ColonInAddedHeader,
    /// Sends no X-Forwarded-For once a filter has removed it.
    RemoveForwardedFor,
    /// Treats an Ingress's ImplementationSpecific path as a string prefix.
    StringPrefixPaths,
    /// Ranks a regular expression path above a prefix.
    RegexBeforePrefix,
    /// Serves TCP and UDP listeners with the same port number.
    TcpAndUdpOnOnePort,
    /// Serves HTTPS and TLS listeners on one port.
    HttpsAndTlsOnOnePort,
    /// Routes TLS by server name without terminating it.
    TlsPassthrough,
    /// Runs APISIX's plugins, consumers and match expressions.
    Plugins,
    /// Serves the stream rules and L4 policies of APISIX's kinds.
    StreamRules,
    /// Applies ApisixUpstreams and BackendTrafficPolicies.
    UpstreamSettings,
    /// Picks a certificate by the configured hostname, and not by the certificate's names.
    CertificatePerHostname,
    /// Allows `*` as a CORS header together with credentials.
    CorsWildcardWithCredentials,
    /// Decodes reserved characters in a path before matching it.
    DecodedPathMatching,
    /// Redirects with 303, 307 and 308.
    AllRedirectCodes,
    /// Mirrors gRPC calls.
    GrpcMirror,
    /// Accepts a backend whose certificate has any one of a policy's `subjectAltNames`.
    AnySubjectAltName,
    /// Answers 421 to a request for another listener's host.
    MisdirectedRequests,
    /// Has a default certificate for each port.
    DefaultCertificatePerPort,
    /// Asks troupe for its configuration, and has no admin port for troupe to push to and read.
    Subscribes,
    /// Applies `basicAuth`, `externalAuth` over HTTP, affinity by a cookie, `exceptPaths` and a listener's policy.
    CommonPolicies,
    /// Applies every part of a RoutePolicy, and Gateway API's fields that mean the same.
    AllPolicies,
}

impl Capability {
    /// Whether the engine under test has this capability.
    pub fn is_supported(self) -> bool {
        let engines: &[_] = match self {
            Self::BackendTls
            | Self::H2cBackends
            | Self::MultipleMirrors
            | Self::BackendFilters
            | Self::ColonInAddedHeader
            | Self::RemoveForwardedFor
            | Self::StringPrefixPaths
            | Self::RegexBeforePrefix
            | Self::TcpAndUdpOnOnePort
            | Self::HttpsAndTlsOnOnePort
            | Self::TlsPassthrough
            | Self::CommonPolicies => &[Engine::Envoy, Engine::Traefik],
            Self::CertificatePerHostname
            | Self::CorsWildcardWithCredentials
            | Self::AllRedirectCodes
            | Self::GrpcMirror => &[Engine::Envoy, Engine::Apisix],
            Self::Plugins | Self::StreamRules | Self::UpstreamSettings | Self::DecodedPathMatching => &[Engine::Apisix],
            Self::AnySubjectAltName
            | Self::MisdirectedRequests
            | Self::DefaultCertificatePerPort
            | Self::Subscribes
            | Self::AllPolicies => &[Engine::Envoy],
        };
        engines.contains(&Engine::chosen())
    }

    /// Picks what to expect from the engine under test.
    pub fn pick<T>(self, supported: T, unsupported: T) -> T {
        if self.is_supported() { supported } else { unsupported }
    }
}
