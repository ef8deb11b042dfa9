//! Who writes a `caBundle`. Webhook configurations and CRDs follow the same rules.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Map, Value as Json};
use troupe_actors::{Derived, Key, Needs, Resource, Unreadable, View};

use super::Endpoint;
use crate::api::Problem;
use crate::api::document::{Certificate, ClusterVersion, Metadata, TlsSecret, read};
use crate::config::Ca;
use crate::util::tls::ServingCertificate;

pub const CLUSTER_VERSION: &str = "version";

const CERT_MANAGER: &str = "cert-manager.io/inject-ca-from";
const OPENSHIFT: &str = "service.beta.openshift.io/inject-cabundle";
/// While any of these is present, the bundle is somebody else's to write.
const INJECTORS: [&str; 4] =
    [CERT_MANAGER, "cert-manager.io/inject-ca-from-secret", "cert-manager.io/inject-apiserver-ca", OPENSHIFT];
/// Names the annotation that troupe added, which it may therefore remove.
const ADDED: &str = "troupe.dev/added-injector";

pub enum CaBundleSource {
    /// In base64.
    Bundle(String),
    Injected {
        annotation: &'static str,
        value: String,
    },
}

/// What to make of one object.
pub struct CaBundleUpdate {
    /// Only those that must change. A null value removes one.
    pub annotations: Map<String, Json>,
    /// Absent if the field is another writer's.
    pub bundle: Option<String>,
}

/// A `caBundle` that the API server checks troupe's own certificate against. A rotation waits for all of them.
#[derive(PartialEq)]
pub struct CaBundle(pub Vec<u8>);

impl Derived for CaBundle {}

impl CaBundle {
    pub fn new(bundle: Option<&str>) -> Self {
        Self(bundle.and_then(|bundle| STANDARD.decode(bundle).ok()).unwrap_or_default())
    }

    /// What is wrong with a bundle that another writer keeps in `holder`.
    pub fn check(&self, view: &View<'_>, holder: &str, troupe_endpoint: Option<&Endpoint>) -> Option<Problem> {
        if self.0.is_empty() {
            return Some(Problem::new("NoCaBundle", format!("{holder} is waiting for its injector to set caBundle")));
        }
        let (endpoint, secret) =
            troupe_endpoint.and_then(|endpoint| Some((endpoint, view.get::<TlsSecret>(&endpoint.secret)?)))?;
        let (certificate, host) =
            (ServingCertificate::read(secret.pem("tls.crt"), secret.pem("tls.key")).ok()?, endpoint.address.host());
        let message = || format!("The caBundle of {holder} does not vouch for Secret {} as {host}", secret.key);
        (!certificate.is_trusted_by(&self.0, &host)).then(|| Problem::new("WrongCaBundle", message()))
    }
}

impl CaBundleSource {
    /// Declares what [`find`](Self::find) and [`CaBundle::check`] read.
    pub fn needs(needs: &mut Needs<'_>) {
        needs.read::<super::WebhookLocation>().watch::<TlsSecret>().watch::<Certificate>().watch::<ClusterVersion>();
    }

    /// Fails unless the CA's source exists.
    pub fn find(view: &View<'_>, ca: Ca, source: &Key) -> Result<Self, Problem> {
        let missing = |what: String| Problem::new("NoCa", what);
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

    /// The trust in troupe's own certificate. `None` while that is about to be made, or its CA is not known.
    pub fn for_troupe(view: &View<'_>, endpoint: &Endpoint) -> Result<Option<Self>, Problem> {
        match endpoint.ca {
            Some(Ca::Secret) if view.get::<TlsSecret>(&endpoint.secret).is_none() => Ok(None),
            ca => ca.map(|ca| Self::find(view, ca, &endpoint.secret)).transpose(),
        }
    }

    /// An injector that somebody else asked for always wins, since two writers would never rest.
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

/// A kind that is not installed has no objects.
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
