//! Decides whether troupe or an injector writes a `caBundle`. Webhook configurations and CRDs follow the same rules.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Map, Value as Json};
use troupe_actors::{Derived, Key, Needs, Resource, Unreadable, View};

use super::Endpoint;
use crate::api::document::{Certificate, ClusterVersion, Metadata, TlsSecret, read};
use crate::api::{Problem, Reason};
use crate::config::Ca;
use crate::util::tls::ServingCertificate;

pub const CLUSTER_VERSION: &str = "version";

const CERT_MANAGER: &str = "cert-manager.io/inject-ca-from";
const OPENSHIFT: &str = "service.beta.openshift.io/inject-cabundle";
/// The annotations that ask an injector to write the `caBundle`. troupe does not write it while one is present.
const INJECTORS: [&str; 4] =
    [CERT_MANAGER, "cert-manager.io/inject-ca-from-secret", "cert-manager.io/inject-apiserver-ca", OPENSHIFT];
/// The annotation that names the injector annotation which troupe added, and may therefore remove.
const ADDED: &str = "troupe.dev/added-injector";

pub enum CaBundleSource {
    /// troupe writes this bundle, which is in base64.
    Bundle(String),
    Injected {
        annotation: &'static str,
        value: String,
    },
}

/// The changes that one webhook configuration or CRD needs.
pub struct CaBundleUpdate {
    /// The annotations that must change. A null value removes one.
    pub annotations: Map<String, Json>,
    /// The `caBundle` to write. `None` if an injector writes it.
    pub bundle: Option<String>,
}

/// A live `caBundle` against which the API server verifies troupe's certificate. A rotation waits until all of them
/// trust the next certificate.
#[derive(PartialEq)]
pub struct CaBundle(pub Vec<u8>);

impl Derived for CaBundle {}

impl CaBundle {
    pub fn new(bundle: Option<&str>) -> Self {
        Self(bundle.and_then(|bundle| STANDARD.decode(bundle).ok()).unwrap_or_default())
    }

    /// Checks a bundle that an injector writes in `holder`. It must be set, and for troupe's own webhook it must trust
    /// the served certificate.
    pub fn check(&self, view: &View<'_>, holder: &str, troupe_endpoint: Option<&Endpoint>) -> Option<Problem> {
        if self.0.is_empty() {
            return Some(Problem::new(
                Reason::NoCaBundle,
                format!("{holder} is waiting for its injector to set caBundle"),
            ));
        }
        let (endpoint, secret) =
            troupe_endpoint.and_then(|endpoint| Some((endpoint, view.get::<TlsSecret>(&endpoint.secret)?)))?;
        let (certificate, host) =
            (ServingCertificate::read(secret.pem("tls.crt"), secret.pem("tls.key")).ok()?, endpoint.address.host());
        let message = || format!("The caBundle of {holder} does not vouch for Secret {} as {host}", secret.key);
        (!certificate.is_trusted_by(&self.0, &host)).then(|| Problem::new(Reason::WrongCaBundle, message()))
    }
}

impl CaBundleSource {
    /// Declares what [`find`](Self::find) and [`CaBundle::check`] read.
    pub fn needs(needs: &mut Needs<'_>) {
        needs.read::<super::WebhookLocation>().watch::<TlsSecret>().watch::<Certificate>().watch::<ClusterVersion>();
    }

    /// Where the bundle of `ca` comes from. It fails if the Secret, the Certificate or OpenShift is missing.
    pub fn find(view: &View<'_>, ca: Ca, source: &Key) -> Result<Self, Problem> {
        let missing = |what: String| Problem::new(Reason::NoCa, what);
        let from_secret = |field| {
            let secret =
                read::<TlsSecret>(view, source)?.ok_or_else(|| missing(format!("Secret {source} does not exist")))?;
            match secret.pem(field) {
                [] => Err(missing(format!("Secret {source} has no {field}"))),
                bundle => Ok(Self::Bundle(STANDARD.encode(bundle))),
            }
        };
        match ca {
            Ca::Secret => from_secret("ca.crt"),
            Ca::Olm => from_secret("olmCAKey"),
            Ca::CertManager if exists::<Certificate>(view, source)? => {
                Ok(Self::Injected { annotation: CERT_MANAGER, value: source.to_string() })
            }
            Ca::CertManager => Err(missing(format!("cert-manager has no Certificate {source}"))),
            Ca::OpenShift if exists::<ClusterVersion>(view, &Key::global(CLUSTER_VERSION))? => {
                Ok(Self::Injected { annotation: OPENSHIFT, value: "true".into() })
            }
            Ca::OpenShift => Err(missing("OpenShift's service CA is asked for, and this is not OpenShift".into())),
        }
    }

    /// The source for troupe's own certificate. `None` until troupe's CA has created the Secret, or while the CA is
    /// unknown.
    pub fn for_troupe(view: &View<'_>, endpoint: &Endpoint) -> Result<Option<Self>, Problem> {
        match endpoint.ca {
            Some(Ca::Secret) if view.get::<TlsSecret>(&endpoint.secret).is_none() => Ok(None),
            ca => ca.map(|ca| Self::find(view, ca, &endpoint.secret)).transpose(),
        }
    }

    /// The changes that `object` needs. An injector that somebody else configured always wins, because two writers
    /// would overwrite each other forever.
    pub fn update_for(&self, object: &Metadata) -> CaBundleUpdate {
        let desired = if let Self::Injected { annotation, .. } = self { Some(*annotation) } else { None };
        let mut others: Vec<_> = INJECTORS.into();
        others.retain(|name| Some(*name) != desired && object.annotation(name).is_some());

        let mut annotations = Map::new();
        if let Some(stale) = object.annotation(ADDED).filter(|added| Some(*added) != desired) {
            annotations.extend(others.extract_if(.., |name| *name == stale).map(|name| (name.into(), Json::Null)));
            annotations.insert(ADDED.into(), Json::Null);
        }
        let bundle = match self {
            _ if !others.is_empty() => None,
            Self::Bundle(bundle) => Some(bundle.clone()),
            Self::Injected { annotation, value } => {
                if object.annotation(annotation) != Some(value) {
                    annotations
                        .extend([((*annotation).into(), value.clone().into()), (ADDED.into(), (*annotation).into())]);
                }
                None
            }
        };
        CaBundleUpdate { annotations, bundle }
    }
}

/// Whether an object exists. It does not if its kind is not installed.
pub fn exists<R: Resource>(view: &View<'_>, key: &Key) -> Result<bool, Problem> {
    match view.try_get::<R>(key) {
        Ok(found) => Ok(found.is_some()),
        Err(Unreadable::NotServed) => Ok(false),
        Err(why) => Err(Problem::unreadable(R::KIND, key, &why)),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_bundle_has_one_writer_whatever_was_there_before() {
        let bundle_of_troupe = || CaBundleSource::Bundle("ours".into());
        let injected = || CaBundleSource::Injected { annotation: CERT_MANAGER, value: "a/b".into() };
        let add = json!({CERT_MANAGER: "a/b", ADDED: CERT_MANAGER});
        for (source, before, changes, bundle) in [
            (bundle_of_troupe(), json!({}), json!({}), Some("ours")),
            (bundle_of_troupe(), json!({"cert-manager.io/inject-ca-from-secret": "x/y"}), json!({}), None),
            (bundle_of_troupe(), add.clone(), json!({CERT_MANAGER: null, ADDED: null}), Some("ours")),
            (bundle_of_troupe(), json!({ADDED: "team", "team": "a"}), json!({ADDED: null}), Some("ours")),
            (injected(), json!({}), add.clone(), None),
            (injected(), json!({CERT_MANAGER: "a/b"}), json!({}), None),
            (injected(), json!({CERT_MANAGER: "a/wrong"}), add.clone(), None),
            (injected(), json!({OPENSHIFT: "true"}), json!({}), None),
            (
                injected(),
                json!({OPENSHIFT: "true", ADDED: OPENSHIFT}),
                json!({OPENSHIFT: null, CERT_MANAGER: "a/b", ADDED: CERT_MANAGER}),
                None,
            ),
        ] {
            let update = source.update_for(&serde_json::from_value(json!({"annotations": before})).unwrap());
            assert_eq!((update.annotations.into(), update.bundle.as_deref()), (changes, bundle), "{before}");
        }
    }
}
