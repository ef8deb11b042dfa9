//! TLS on both sides of Envoy. Keys and clients' CAs are secrets of their own, so that a rotation drains no connection.

use std::collections::BTreeMap;

use envoy_types::pb::envoy::config::core::v3::{DataSource, TransportSocket, data_source::Specifier, transport_socket};
use envoy_types::pb::envoy::extensions::transport_sockets::tls::v3::{
    CertificateValidationContext, CommonTlsContext, DownstreamTlsContext, SdsSecretConfig, Secret,
    SubjectAltNameMatcher, TlsCertificate, TlsParameters, UpstreamTlsContext,
    certificate_validation_context::TrustChainVerification, common_tls_context::ValidationContextType,
    downstream_tls_context::SessionTicketKeysType, secret, subject_alt_name_matcher::SanType,
    tls_parameters::TlsProtocol,
};
use envoy_types::pb::google::protobuf::Any;
use troupe_actors::Key;

use super::matching::exact;
use crate::gateway::engine::xds::proto::{ads, any, boolean, default, inline, uint};
use crate::gateway::engine::xds::{Name, Resource};
use crate::gateway::ir::{Certificate, ClientValidation, Config, SubjectAltName, TlsVersion, Verification};

pub const DEFAULT_CERTIFICATE: &str = "default-certificate";
const CLIENT_CERTIFICATE: &str = "client-certificate";
/// Where the official image, Debian and Alpine keep them.
const SYSTEM_ROOTS: &str = "/etc/ssl/certs/ca-certificates.crt";

pub fn name_of(secret: &Key) -> String {
    format!("Secret/{secret}")
}

fn ca_name(validation: &ClientValidation) -> String {
    format!("client-ca/{}/{}", validation.port, validation.hostname.as_deref().unwrap_or("*"))
}

pub fn all(config: &Config) -> BTreeMap<Name, Resource> {
    let servers = config.frontends.iter().flat_map(|frontend| &frontend.certificates);
    let servers = servers.map(|server| (name_of(&server.secret), &server.certificate));
    let own = [
        (DEFAULT_CERTIFICATE, config.data_plane.default_certificate.as_ref()),
        (CLIENT_CERTIFICATE, config.listeners.client_certificates.first()),
    ];
    let own = own.into_iter().filter_map(|(name, certificate)| Some((name.to_owned(), certificate?)));
    let key_pairs = servers.chain(own).map(|(name, certificate)| (name, key_pair(certificate)));
    // Of two validations for one name, the first counts.
    let cas = config.listeners.client_validations.iter().rev().map(|it| (ca_name(it), client_ca(it)));
    let secrets = key_pairs.chain(cas).map(|(name, content)| Secret { name, r#type: Some(content) });
    secrets.map(|secret| (Name::from(&*secret.name), Resource::of(&secret))).collect()
}

fn key_pair(certificate: &Certificate) -> secret::Type {
    let (certificate_chain, private_key) = (inline(&certificate.chain), inline(&certificate.key));
    secret::Type::TlsCertificate(TlsCertificate { certificate_chain, private_key, ..default() })
}

fn client_ca(validation: &ClientValidation) -> secret::Type {
    // Filter chains apply the hostname and the port. Sources refuse exempt paths for this engine.
    let ClientValidation { ca, depth, is_lenient, hostname: _, port: _, exempt: _ } = validation;
    let verification =
        if *is_lenient { TrustChainVerification::AcceptUntrusted } else { TrustChainVerification::VerifyTrustChain };
    secret::Type::ValidationContext(CertificateValidationContext {
        trusted_ca: inline(ca),
        // Envoy counts the client's own certificate too.
        max_verify_depth: depth.and_then(|depth| uint(u32::from(depth) + 1)),
        trust_chain_verification: verification.into(),
        ..default()
    })
}

/// TLS towards clients, with the secrets that have these names.
pub fn towards_clients(
    config: &Config,
    certificates: &[String],
    validation: Option<&ClientValidation>,
    alpn: &[&str],
) -> TransportSocket {
    let common = CommonTlsContext {
        tls_certificate_sds_secret_configs: certificates.iter().map(|name| by_sds(name)).collect(),
        validation_context_type: validation
            .map(|validation| ValidationContextType::ValidationContextSdsSecretConfig(by_sds(&ca_name(validation)))),
        ..common(config.data_plane.settings.tls_versions, alpn)
    };
    let is_lenient = validation.is_some_and(|validation| validation.is_lenient);
    tls(any(&DownstreamTlsContext {
        common_tls_context: Some(common),
        require_client_certificate: validation.and_then(|validation| boolean(!validation.is_lenient)),
        // A resumed session does not say whether its certificate was trusted, which a route may have to know.
        disable_stateful_session_resumption: is_lenient,
        session_ticket_keys_type: is_lenient.then_some(SessionTicketKeysType::DisableStatelessSessionResumption(true)),
        ..default()
    }))
}

/// TLS towards a backend. With no `verification`, any certificate is accepted.
pub fn towards_backend(config: &Config, verification: Option<&Verification>, alpn: &[&str]) -> TransportSocket {
    let mut context = UpstreamTlsContext { auto_host_sni: true, ..default() };
    let mut common = common([TlsVersion::V1_2, TlsVersion::V1_3], alpn);
    if let Some(Verification { ca, hostname, subject_alt_names }) = verification {
        let (own_name, uses_endpoint_name) = ([SubjectAltName::Hostname(hostname.clone())], hostname.is_empty());
        let names =
            if subject_alt_names.is_empty() && !uses_endpoint_name { &own_name } else { &subject_alt_names[..] };
        let system = || Some(DataSource { specifier: Some(Specifier::Filename(SYSTEM_ROOTS.into())), ..default() });
        common.validation_context_type = Some(ValidationContextType::ValidationContext(CertificateValidationContext {
            trusted_ca: ca.as_deref().map_or_else(system, inline),
            match_typed_subject_alt_names: names.iter().map(name_matcher).collect(),
            ..default()
        }));
        let own = config.listeners.client_certificates.first().map(|_| by_sds(CLIENT_CERTIFICATE));
        common.tls_certificate_sds_secret_configs.extend(own);
        (context.sni, context.auto_host_sni) = (hostname.to_string(), uses_endpoint_name);
        context.auto_sni_san_validation = uses_endpoint_name;
    }
    tls(any(&UpstreamTlsContext { common_tls_context: Some(common), ..context }))
}

fn name_matcher(name: &SubjectAltName) -> SubjectAltNameMatcher {
    let (san_type, text) = match name {
        SubjectAltName::Hostname(hostname) => (SanType::Dns, hostname),
        SubjectAltName::Uri(uri) => (SanType::Uri, uri),
    };
    SubjectAltNameMatcher { san_type: san_type.into(), matcher: Some(exact(text)), ..default() }
}

fn common(versions: [TlsVersion; 2], alpn: &[&str]) -> CommonTlsContext {
    let [tls_minimum_protocol_version, tls_maximum_protocol_version] = versions.map(|version| match version {
        TlsVersion::V1_2 => TlsProtocol::TlSv12.into(),
        TlsVersion::V1_3 => TlsProtocol::TlSv13.into(),
    });
    // TLS 1.2 takes a certificate only if its curve is among these, and Envoy's default has the first two alone.
    let ecdh_curves = ["X25519", "P-256", "P-384", "P-521"].map(String::from).into();
    let parameters =
        TlsParameters { tls_minimum_protocol_version, tls_maximum_protocol_version, ecdh_curves, ..default() };
    CommonTlsContext {
        tls_params: Some(parameters),
        alpn_protocols: alpn.iter().map(|protocol| protocol.to_string()).collect(),
        ..default()
    }
}

fn tls(context: Any) -> TransportSocket {
    TransportSocket { name: "tls".into(), config_type: Some(transport_socket::ConfigType::TypedConfig(context)) }
}

pub fn by_sds(name: &str) -> SdsSecretConfig {
    SdsSecretConfig { name: name.into(), sds_config: ads() }
}
