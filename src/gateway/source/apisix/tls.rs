//! Translates an ApisixTls to a frontend: a certificate for its hosts and, with `spec.client`, mutual TLS.

use std::collections::BTreeSet;
use std::sync::Arc;

use troupe_actors::{Key, Resource, View};

use super::kind::{ApisixKind, IrValue, Translated, TranslationContext, data_plane_of_class};
use crate::api::apisix::SecretName;
use crate::api::apisix::tls::{ApisixTls, Clients};
use crate::api::core::Secret;
use crate::api::{Problem, Reason, is_hostname};
use crate::gateway::ir::{
    Binding, ClientValidation, Frontend, FrontendScope, Origin, ServerCertificate, Transport, check_pcre, id_of,
};
use crate::gateway::resolve::data_plane::DataPlaneRef;
use crate::gateway::resolve::{certificate, grant};

impl ApisixKind for ApisixTls {
    const NAME: &str = "apisixtls";

    fn data_plane(&self, _: &Key, view: &View<'_>) -> Option<Result<DataPlaneRef, Problem>> {
        data_plane_of_class(&self.spec.ingress_class_name, view)
    }

    fn translate(
        &self,
        context @ TranslationContext { key, meta, view, data_plane }: &TranslationContext<'_>,
    ) -> Translated {
        let hostnames: BTreeSet<_> =
            self.spec.hosts.iter().map(|host| host.to_ascii_lowercase().into_boxed_str()).collect();
        // The CRD admits `*shop.test`, which no namespace can own and Envoy rejects with its whole port.
        let (hostnames, invalid): (Vec<_>, Vec<_>) = hostnames.into_iter().partition(|name| is_hostname(name));
        let mut translated = Translated::default();
        let problem =
            |name| Problem::new(Reason::InvalidSpec, format!("spec.hosts has {name:?}, which is no hostname"));
        translated.problems.extend(invalid.iter().map(problem));
        let certificate =
            permitted_secret(&self.spec.secret, context).and_then(|key| certificate::from_either_pair(view, &key));
        let validations = self
            .spec
            .client
            .as_ref()
            .map_or(Ok(Vec::new()), |clients| client_validations(clients, &hostnames, context));
        let mut frontend =
            Frontend::new(&data_plane.key, Origin::new(Self::KIND, key, meta.created), FrontendScope::Hostnames);
        let id = id_of(Self::KIND, key);
        let https_binding = |name| Binding { hostname: Some(name), port: 443, transport: Transport::Https };
        frontend.claims = hostnames.iter().map(|name| (id.clone(), https_binding(name.clone()))).collect();
        match (certificate, validations) {
            (Ok(certificate), Ok(validations)) => {
                let server_certificate =
                    ServerCertificate::new(view, &id, String::new(), self.spec.secret.key(), hostnames, certificate);
                translated.warnings.extend(server_certificate.warning(view));
                // The certificate is served only for `spec.hosts`, even if it covers other names.
                frontend.certificates.push(ServerCertificate { covered_names: Vec::new(), ..server_certificate });
                frontend.client_validations = validations;
            }
            (certificate, validations) => {
                translated.problems.extend(certificate.err().into_iter().chain(validations.err()));
                // Hosts that need mutual TLS are blocked, because another certificate may cover them and would admit
                // clients without validation.
                frontend.blocked_hostnames = hostnames.into_iter().filter(|_| self.spec.client.is_some()).collect();
                frontend.isolated = frontend.blocked_hostnames.iter().cloned().map(https_binding).collect();
            }
        }
        if !data_plane.capabilities().limits_chain_depth
            && self.spec.client.as_ref().is_some_and(|clients| clients.depth.is_some())
        {
            translated.warnings.push(Problem::new(
                Reason::UnsupportedField,
                format!("spec.client.depth has no effect on {}", data_plane.engine),
            ));
        }
        Translated { value: Some(IrValue::Frontend(frontend)), ..translated }
    }
}

/// Returns the Secret's key, if the ApisixTls may refer to it. A Secret in another namespace needs a ReferenceGrant.
fn permitted_secret(secret: &SecretName, context: &TranslationContext<'_>) -> Result<Key, Problem> {
    let key = secret.key();
    grant::check(context.view, (ApisixTls::KIND, context.key.namespace()), (Secret::KIND, &key)).map(|()| key)
}

fn client_validations(
    clients: &Clients,
    hostnames: &[Box<str>],
    context: &TranslationContext<'_>,
) -> Result<Vec<ClientValidation>, Problem> {
    let invalid = |why: String| Problem::new(Reason::InvalidSpec, why);
    let exempt = Vec::from_iter(clients.skip_mtls_uri_regex.iter().flatten().cloned().collect::<BTreeSet<_>>());
    exempt.iter().try_for_each(|pattern| check_pcre(pattern)).map_err(|why| invalid(format!("spec.client {why}")))?;
    if !exempt.is_empty() || hostnames.iter().any(|name| name.starts_with('*')) {
        context.require_extensions("Client certificates for a wildcard, or for some paths only,")?;
    }
    let depth = u8::try_from(clients.depth.filter(|depth| *depth != 0).unwrap_or(1));
    let depth = Some(depth.map_err(|_| invalid("spec.client.depth is not between 0 and 255".into()))?);

    let ca_secret = clients.ca_secret.as_ref().ok_or_else(|| invalid("spec.client has no caSecret".into()))?;
    let key = permitted_secret(ca_secret, context)?;
    let secret = certificate::secret(context.view, &key)?;
    let ca = ["cert", "tls.crt", "ca.crt"].into_iter().find_map(|name| secret.text(name)).unwrap_or_default();
    let ca =
        certificate::bundle(ca).map_err(|why| invalid(format!("Secret {key} has {why} in cert, tls.crt or ca.crt")));
    let ca: Arc<str> = ca?.into();
    let validation = |hostname: &_| ClientValidation {
        hostname: Some(Box::clone(hostname)),
        port: 443,
        ca: ca.clone(),
        depth,
        exempt: exempt.clone(),
        is_lenient: false,
    };
    Ok(hostnames.iter().map(validation).collect())
}
